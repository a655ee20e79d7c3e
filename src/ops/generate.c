/* Ops that make a tensor from a few numbers. */
#include <math.h>
#include <string.h>

#include "ops/operands.h"

static double number_in(const tensor_type *t) {
    return dtype_read_double(t->data, t->dtype, 0);
}

/* Worked in the elements' own precision, since that decides whether the last step fits. */
static double count_steps(const op_typing *t) {
    double start = number_in(t->in[0]), limit = number_in(t->in[1]), step = number_in(t->in[2]);
    if (t->out->dtype == THAW_FLOAT32)
        return ceilf((float)(limit - start) / (float)step);
    if (dtype_is_float(t->out->dtype))
        return ceil((limit - start) / step);
    long double span = (long double)type_element(t->in[1], 0).factor -
                       (long double)type_element(t->in[0], 0).factor;
    return (double)ceill(span / (long double)type_element(t->in[2], 0).factor);
}

static thaw_status infer_range(const op_typing *t) {
    if (!dtype_is_numeric(t->out->dtype))
        return refuse_dtype(t, t->out->dtype);
    for (size_t input = 0; input < 3; input++) {
        TRY(expect_dtype(t, input, t->out->dtype));
        TRY(expect_single(t, input));
    }
    set_unknown_sizes(t->out, 1);
    if (t->in[0]->data && t->in[1]->data && t->in[2]->data) {
        double steps = count_steps(t);
        if (!(steps >= 0 && steps <= (double)MAX_ELEMENTS))
            return MISFIT(t, "there is no range from %g to %g in steps of %g", number_in(t->in[0]),
                          number_in(t->in[1]), number_in(t->in[2]));
        t->out->dims[0] = dim_of((int64_t)steps);
    } else if (dim_is(type_element(t->in[0], 0), 0) && dim_is(type_element(t->in[2], 0), 1)) {
        t->out->dims[0] = type_element(t->in[1], 0);
    }
    return THAW_OK;
}

static thaw_status eval_range(const op_call *c) {
    const tensor *start = c->in[0], *step = c->in[2];
    thaw_dtype dtype = c->out->dtype;
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++) {
        char *out = (char *)c->out->data + i * dtype_size(dtype);
        if (dtype_is_float(dtype)) {
            double x = dtype_read_double(start->data, dtype, 0) +
                       (double)i * dtype_read_double(step->data, dtype, 0);
            dtype_convert(out, dtype, &x, THAW_FLOAT64, 1);
        } else {
            uint64_t x = (uint64_t)int_at(start, 0) + i * (uint64_t)int_at(step, 0);
            dtype_convert(out, dtype, &x, THAW_UINT64, 1);
        }
    }
    return THAW_OK;
}

const op_def op_range = {
    .name = "range", .min_inputs = 3, .max_inputs = 3, .infer = infer_range, .eval = eval_range};

static thaw_status infer_random(const op_typing *t) {
    int_list sizes;
    TRY(read_int_list(&sizes, t, 0));
    t->out->dtype = t->node->op == &op_random_integer ? THAW_INT64 : THAW_FLOAT32;
    t->out->rank = sizes.count < 0 ? RANK_UNKNOWN : sizes.count;
    memcpy(t->out->dims, sizes.items, sizeof sizes.items);
    return THAW_OK;
}

/* The high `bits` of a congruential generator's next state, which are its good ones. */
static uint64_t draw_bits(const op_call *c, int bits) {
    uint64_t *state = &c->workspace->random_state;
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> (64 - bits);
}

/* Old dropout at a keep rate of 1 is floor(1 + u), which needs 1 + u < 2 in float32. */
static float draw_uniform(const op_call *c) {
    return (float)draw_bits(c, 23) * 0x1p-23f;
}

/* By Box and Muller's transform. */
static float draw_normal(const op_call *c) {
    float radius = sqrtf(-2 * logf(1 - draw_uniform(c)));
    return radius * cosf(2 * (float)M_PI * draw_uniform(c));
}

static float draw_truncated_normal(const op_call *c) {
    float x = draw_normal(c);
    while (fabsf(x) >= 2)
        x = draw_normal(c);
    return x;
}

static int64_t draw_integer(const op_call *c) {
    uint64_t high = draw_bits(c, 31);
    return (int64_t)(high << 32 | draw_bits(c, 32));
}

#define RANDOM(id, type)                                                                           \
    static thaw_status eval_##id(const op_call *c) {                                               \
        for (size_t i = 0, count = tensor_count(c->out); i < count; i++)                           \
            ((type *)c->out->data)[i] = draw_##id(c);                                              \
        return THAW_OK;                                                                            \
    }                                                                                              \
    const op_def op_random_##id = {.name = "random_" #id,                                          \
                                   .min_inputs = 1,                                                \
                                   .max_inputs = 1,                                                \
                                   .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,                  \
                                   .infer = infer_random,                                          \
                                   .eval = eval_##id}
RANDOM(uniform, float);
RANDOM(normal, float);
RANDOM(truncated_normal, float);
RANDOM(integer, int64_t);
