/* A recurrent layer over whole sequences. Sequences do not depend on each other, so a large batch
 * is cut into bands, and each thread takes one through all its steps without waiting for another.
 */
#include <string.h>

#include "base/pool.h"
#include "ops/cell.h"
#include "ops/operands.h"

/* Thinner bands would spend their time reading the weight. */
enum { LEAST_BAND = 4 };

static int64_t count_outputs(const attr *attrs) {
    return attrs[RECURRENT_EVERY_C].i ? 4 : 3;
}

static thaw_status expect_matrix(const op_typing *t, size_t input, dim rows, dim columns) {
    return expect_floats_like(t, input, &(tensor_type){.rank = 2, .dims = {rows, columns}});
}

static thaw_status check_mask(const op_typing *t, dim batch, dim steps) {
    const tensor_type *mask = t->in[RECURRENT_MASK];
    if (mask && type_shapes_differ(mask, &(tensor_type){.rank = 2, .dims = {batch, steps}}))
        return MISFIT(t, "a mask of shape %s does not fit sequences of shape %s",
                      type_text(mask).text, type_text(t->in[RECURRENT_GATES]).text);
    return mask ? expect_dtype(t, RECURRENT_MASK, THAW_BOOL) : THAW_OK;
}

static thaw_status infer_recurrent(const op_typing *t) {
    if ((uint64_t)t->attrs[RECURRENT_CELL].i >= CELL_KIND_COUNT ||
        (uint64_t)t->attrs[RECURRENT_FUNCTION].i >= CELL_FUNCTION_COUNT ||
        (uint64_t)t->attrs[RECURRENT_GATE_FUNCTION].i >= CELL_FUNCTION_COUNT)
        return FAIL(t->err, THAW_ERROR_MODEL, "recurrent needs a known cell and functions");
    TRY(expect_rank(t, RECURRENT_GATES, 3, 3));
    TRY(expect_rank(t, RECURRENT_WEIGHT, 2, 2));
    dim batch = t->in[RECURRENT_GATES]->dims[0], steps = t->in[RECURRENT_GATES]->dims[1];
    dim units = t->in[RECURRENT_WEIGHT]->dims[0];
    if (dim_is(units, 0))
        return MISFIT(t, "recurrent needs at least one unit");
    size_t gates = cell_gate_count((cell_kind)t->attrs[RECURRENT_CELL].i);
    dim width = dim_mul(units, dim_of((int64_t)gates));
    TRY(expect_floats_like(t, RECURRENT_GATES,
                           &(tensor_type){.rank = 3, .dims = {batch, steps, width}}));
    TRY(expect_matrix(t, RECURRENT_WEIGHT, units, width));
    TRY(expect_floats_like(t, RECURRENT_BIAS, &(tensor_type){.rank = 1, .dims = {width}}));
    TRY(expect_matrix(t, RECURRENT_H, batch, units));
    TRY(expect_matrix(t, RECURRENT_C, batch, units));
    TRY(expect_matrix(t, RECURRENT_PEEPHOLES, dim_of(3), units));
    t->out[RECURRENT_OUTPUTS] = (tensor_type){THAW_FLOAT32, 3, {batch, steps, units}};
    t->out[RECURRENT_LAST_H] = (tensor_type){THAW_FLOAT32, 2, {batch, units}};
    t->out[RECURRENT_LAST_C] = t->out[RECURRENT_LAST_H];
    if (t->attrs[RECURRENT_EVERY_C].i)
        t->out[RECURRENT_ALL_C] = t->out[RECURRENT_OUTPUTS];
    return check_mask(t, batch, steps);
}

/* CELL_GRU multiplies by two parts of its weight in turn, so those are packed in each run. */
static weight_form recurrent_form(const node *n, size_t input) {
    const value *w = n->inputs[RECURRENT_WEIGHT];
    bool packs = input == RECURRENT_WEIGHT && value_is(w, &op_constant) &&
                 w->type.dtype == THAW_FLOAT32 && w->type.rank == 2 &&
                 !dim_is(type_count(&w->type), 0) && n->attrs[RECURRENT_CELL].i != CELL_GRU;
    return packs ? FORM_PACKED : FORM_PLAIN;
}

typedef struct {
    const op_call *call;
    cell cell;
    size_t batch, steps, width, band_rows;
    compute within_band;
    packed_matrix weight, candidate_weight; /* The second is empty but for CELL_GRU. */
    float *state_shares, *reset_h;
    char *gemm_scratch;
    size_t gemm_bytes; /* For each band. */
} layer;

/* Some sequences of the batch, at one step. */
typedef struct {
    size_t first, end, step;
    void *gemm_scratch;
} band;

static const void *data_of(const tensor *t) {
    return t ? t->data : NULL;
}

static float *state(const layer *l, size_t output, size_t row) {
    return (float *)l->call->out[output].data + row * l->cell.units;
}

static bool is_live(const layer *l, size_t row, size_t step) {
    const uint8_t *mask = data_of(l->call->in[RECURRENT_MASK]);
    return !mask || mask[row * l->steps + step];
}

static cell_step step_of(const layer *l, size_t row, size_t step) {
    const float *gates = l->call->in[RECURRENT_GATES]->data;
    return (cell_step){gates + (row * l->steps + step) * l->width, l->state_shares + row * l->width,
                       state(l, RECURRENT_LAST_H, row), state(l, RECURRENT_LAST_C, row)};
}

/* Fills the state's shares from `column` on, from a vector for each sequence of the batch. */
static void multiply(const layer *l, const band *b, const float *vectors, packed_matrix by,
                     size_t column) {
    const float *bias = data_of(l->call->in[RECURRENT_BIAS]);
    gemm_job job = {.rows = b->end - b->first,
                    .a = vectors + b->first * l->cell.units,
                    .a_stride = l->cell.units,
                    .b = by,
                    .bias = bias ? bias + column : NULL,
                    .c = l->state_shares + b->first * l->width + column,
                    .c_stride = l->width};
    gemm_run(l->within_band, &job, b->gemm_scratch);
}

static void advance(const layer *l, band b) {
    while (b.first < b.end && !is_live(l, b.first, b.step))
        b.first++;
    while (b.first < b.end && !is_live(l, b.end - 1, b.step))
        b.end--;
    multiply(l, &b, state(l, RECURRENT_LAST_H, 0), l->weight, 0);
    if (l->cell.kind == CELL_GRU) {
        for (size_t row = b.first; row < b.end; row++) {
            cell_step step = step_of(l, row, b.step);
            cell_reset(&l->cell, &step, l->reset_h + row * l->cell.units);
        }
        multiply(l, &b, l->reset_h, l->candidate_weight, l->weight.columns);
    }
    for (size_t row = b.first; row < b.end; row++) {
        cell_step step = step_of(l, row, b.step);
        if (is_live(l, row, b.step))
            cell_advance(&l->cell, &step);
    }
}

/* Copies a state into its sequence. `before` is the step that ran last, or this one if none has. */
static void record(const layer *l, const band *b, size_t sequence, size_t output, size_t before) {
    size_t size = l->cell.units * sizeof(float);
    for (size_t row = b->first; row < b->end; row++) {
        float *to = state(l, sequence, row * l->steps + b->step);
        if (is_live(l, row, b->step))
            memcpy(to, state(l, output, row), size);
        else if (l->call->attrs[RECURRENT_ZERO_MASKED].i || before == b->step)
            memset(to, 0, size);
        else
            memcpy(to, state(l, sequence, row * l->steps + before), size);
    }
}

static void run_band(void *context, size_t index, int seat) {
    (void)seat;
    const layer *l = context;
    band b = {.first = index * l->band_rows,
              .end = size_min((index + 1) * l->band_rows, l->batch),
              .gemm_scratch = l->gemm_scratch + index * l->gemm_bytes};
    for (size_t done = 0; done < l->steps; done++) {
        size_t step = l->call->attrs[RECURRENT_REVERSE].i ? l->steps - 1 - done : done;
        size_t before = done > 0 ? b.step : step;
        b.step = step;
        advance(l, b);
        record(l, &b, RECURRENT_OUTPUTS, RECURRENT_LAST_H, before);
        if (l->call->attrs[RECURRENT_EVERY_C].i)
            record(l, &b, RECURRENT_ALL_C, RECURRENT_LAST_C, before);
    }
}

/* Returns the end of the memory that it took. */
static char *pack_part(const layer *l, packed_matrix *part, size_t column, char *memory) {
    size_t bytes = bytes_to_pack(l->call, RECURRENT_WEIGHT, part);
    float *whole = l->call->in[RECURRENT_WEIGHT]->data;
    part->data = bytes > 0 ? (float *)memory : whole;
    if (bytes > 0)
        gemm_pack_rows(l->call->on.kernels, part, 0, part->depth, whole + column, l->width);
    return memory + bytes;
}

static thaw_status take_scratch(layer *l, size_t bands) {
    const op_call *c = l->call;
    gemm_job largest = {.rows = l->band_rows, .b = l->weight};
    l->gemm_bytes = scratch_part(gemm_scratch_bytes(l->within_band, &largest));
    size_t weights = bytes_to_pack(c, RECURRENT_WEIGHT, &l->weight) +
                     bytes_to_pack(c, RECURRENT_WEIGHT, &l->candidate_weight);
    size_t floats = l->batch * (l->width + l->cell.units);
    char *memory = op_scratch(c, weights + bands * l->gemm_bytes + floats * sizeof(float));
    if (!memory)
        return THAW_ERROR_MEMORY;
    memory = pack_part(l, &l->weight, 0, memory);
    l->gemm_scratch = pack_part(l, &l->candidate_weight, l->weight.columns, memory);
    l->state_shares = (float *)(l->gemm_scratch + bands * l->gemm_bytes);
    l->reset_h = l->state_shares + l->batch * l->width;
    return THAW_OK;
}

static void start_state(tensor *to, const tensor *given) {
    if (given)
        memcpy(to->data, given->data, tensor_bytes(to));
    else
        memset(to->data, 0, tensor_bytes(to));
}

static cell cell_of(const op_call *c) {
    return (cell){.kernels = c->on.kernels,
                  .kind = (cell_kind)c->attrs[RECURRENT_CELL].i,
                  .function = (cell_function)c->attrs[RECURRENT_FUNCTION].i,
                  .gate_function = (cell_function)c->attrs[RECURRENT_GATE_FUNCTION].i,
                  .units = (size_t)c->in[RECURRENT_WEIGHT]->shape.dims[0],
                  .forget_bias = (float)c->attrs[RECURRENT_FORGET_BIAS].f,
                  .clip = (float)c->attrs[RECURRENT_CLIP].f,
                  .peepholes = data_of(c->in[RECURRENT_PEEPHOLES])};
}

static thaw_status eval_recurrent(const op_call *c) {
    const int64_t *sizes = c->in[RECURRENT_GATES]->shape.dims;
    layer l = {c, cell_of(c), (size_t)sizes[0], (size_t)sizes[1], (size_t)sizes[2]};
    if (l.batch == 0)
        return THAW_OK;
    size_t threads = (size_t)c->on.threads, units = l.cell.units;
    l.band_rows = size_divide_up(l.batch, size_max(size_min(l.batch / LEAST_BAND, threads), 1));
    size_t bands = size_divide_up(l.batch, l.band_rows);
    l.within_band = (compute){c->on.kernels, (int)size_max(threads / bands, 1)};
    l.candidate_weight = (packed_matrix){NULL, units, l.cell.kind == CELL_GRU ? units : 0};
    l.weight = (packed_matrix){NULL, units, l.width - l.candidate_weight.columns};
    TRY(take_scratch(&l, bands));
    start_state(&c->out[RECURRENT_LAST_H], c->in[RECURRENT_H]);
    start_state(&c->out[RECURRENT_LAST_C], c->in[RECURRENT_C]);
    pool_run((int)bands, bands, run_band, &l);
    return THAW_OK;
}

const op_def op_recurrent = {.name = "recurrent",
                             .min_inputs = 2,
                             .max_inputs = 7,
                             .attrs = {{"cell", ATTR_INT},
                                       {"function", ATTR_INT},
                                       {"gate_function", ATTR_INT},
                                       {"reverse", ATTR_INT},
                                       {"zero_masked", ATTR_INT},
                                       {"forget_bias", ATTR_FLOAT},
                                       {"clip", ATTR_FLOAT},
                                       {"every_c", ATTR_INT}},
                             .infer = infer_recurrent,
                             .eval = eval_recurrent,
                             .output_count = count_outputs,
                             .form_of = recurrent_form};
