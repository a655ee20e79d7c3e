/* Recognising tf.nn.dropout, which has been written in three ways, with u uniform in [0, 1):
 *
 *     x / keep * floor(keep + u)
 *     x * scale * cast(u >= rate)        where scale = 1 / (1 - rate)
 *     select(u >= rate, x * scale, 0)
 */
#include <math.h>
#include <string.h>

#include "formats/saved_model/meta_graph.h"

static value *plain(value *v) {
    while (value_is(v, &op_identity))
        v = value_input(v, 0);
    return v;
}

/* Input `index` of `v` if `op` makes it; otherwise, or if `v` is, NULL. */
static value *operand(value *v, const op_def *op, size_t index) {
    v = plain(v);
    return value_is(v, op) ? plain(value_input(v, index)) : NULL;
}

/* NaN unless `v` is one known number. */
static double number_in(const value *v) {
    if (!v || !v->type.data || !dtype_is_float(v->type.dtype) || !dim_is(type_count(&v->type), 1))
        return NAN;
    return dtype_read_double(v->type.data, v->type.dtype, 0);
}

/* TensorFlow 1 writes u * (1 - 0) + 0. */
static bool is_uniform(value *v) {
    if (number_in(operand(v, &op_add, 1)) == 0)
        v = operand(v, &op_add, 0);
    if (number_in(operand(v, &op_mul, 1)) == 1)
        v = operand(v, &op_mul, 0);
    if (value_is(v, &op_cast))
        v = operand(v, &op_cast, 0);
    return value_is(v, &op_random_uniform);
}

static value *match_floor(value *scaled, value *mask) {
    value *sum = operand(mask, &op_floor, 0), *keep = operand(sum, &op_add, 0);
    if (!is_uniform(operand(sum, &op_add, 1)) || operand(scaled, &op_div, 1) != keep)
        return NULL;
    return value_input(plain(scaled), 0);
}

static value *match_comparison(value *scaled, value *kept) {
    value *rate = operand(kept, &op_greater_equal, 1), *scale = operand(scaled, &op_mul, 1);
    value *keep = number_in(operand(scale, &op_div, 0)) == 1 ? operand(scale, &op_div, 1)
                                                             : operand(scaled, &op_div, 1);
    bool makes_up =
        fabs(number_in(scale) * (1 - number_in(rate)) - 1) < 1e-3 ||
        (number_in(operand(keep, &op_sub, 0)) == 1 && operand(keep, &op_sub, 1) == rate);
    if (!is_uniform(operand(kept, &op_greater_equal, 0)) || !makes_up)
        return NULL;
    return value_input(plain(scaled), 0);
}

value *dropout_input(const tf_lowering *l) {
    value *const *in = l->inputs.items;
    if (strcmp(l->node->op, "SelectV2") == 0 && l->inputs.count == 3)
        return number_in(plain(in[2])) == 0 ? match_comparison(in[1], in[0]) : NULL;
    if (strcmp(l->node->op, "Mul") != 0 || l->inputs.count != 2)
        return NULL;
    value *kept = operand(in[1], &op_cast, 0);
    return kept ? match_comparison(in[0], kept) : match_floor(in[0], in[1]);
}
