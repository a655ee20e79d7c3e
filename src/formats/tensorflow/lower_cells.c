/* TensorFlow's fused recurrent cells. Each weight has the input's rows above the state's. */
#include "formats/tensorflow/lower.h"
#include "ops/layers.h"

static value *dense(builder *b, value *x, value *h, value *matrix, value *bias) {
    value *both = BUILD(b, &op_concat, x, h, build_int(b, -1));
    return BUILD(b, &op_add, BUILD(b, &op_matmul, both, matrix), bias);
}

static value *split_gates(builder *b, value *gates, int64_t count) {
    return BUILD_WITH(b, &op_split, ATTRS({.i = count}), gates, build_int(b, -1));
}

static void lower_gru_cell(tf_lowering *l) {
    enum { X, H, GATE_WEIGHT, CANDIDATE_WEIGHT, GATE_BIAS, CANDIDATE_BIAS };
    builder *b = l->b;
    value *x = tf_input(l, X), *h = tf_input(l, H);
    value *gates = dense(b, x, h, tf_input(l, GATE_WEIGHT), tf_input(l, GATE_BIAS));
    value *reset = split_gates(b, BUILD(b, &op_sigmoid, gates), 2);
    value *update = build_output(b, reset, 1);
    value *candidate = BUILD(b, &op_tanh,
                             dense(b, x, BUILD(b, &op_mul, h, reset), tf_input(l, CANDIDATE_WEIGHT),
                                   tf_input(l, CANDIDATE_BIAS)));
    value *kept = BUILD(b, &op_mul, update, BUILD(b, &op_sub, h, candidate));
    tf_give(l, reset);
    tf_give(l, update);
    tf_give(l, candidate);
    tf_give(l, BUILD(b, &op_add, kept, candidate));
}

enum { LSTM_X, LSTM_C, LSTM_H, LSTM_WEIGHT, LSTM_PEEPHOLES, LSTM_BIAS = 7, LSTM_INPUTS };
enum { OUT_INPUT, OUT_C, OUT_FORGET, OUT_OUTPUT, OUT_CANDIDATE, OUT_TANH_C, OUT_H, LSTM_OUTPUTS };

typedef struct {
    value *in[LSTM_INPUTS], *out[LSTM_OUTPUTS];
    thaw_dtype dtype;
    cell_kind cell;
    double forget_bias, clip;
    bool peeps;
} lstm;

/* The second version has the gates in Keras's order, and neither default. */
static lstm read_lstm(tf_lowering *l, size_t first_input, bool second_version) {
    lstm m = {.dtype = tf_attr_dtype(l->node, "T", THAW_FLOAT32),
              .cell = second_version ? CELL_LSTM : CELL_LSTM_ICFO,
              .forget_bias = tf_attr_float(l->node, "forget_bias", second_version ? 0 : 1),
              .clip = tf_attr_float(l->node, "cell_clip", second_version ? 0 : 3),
              .peeps = tf_attr_bool(l->node, "use_peephole", false)};
    for (size_t i = 0; i < LSTM_INPUTS; i++) {
        m.in[i] = tf_input(l, first_input + i);
        if (m.dtype != THAW_FLOAT32)
            m.in[i] = build_cast(l->b, m.in[i], THAW_FLOAT32);
    }
    return m;
}

static void give_lstm(tf_lowering *l, const lstm *m) {
    for (size_t i = 0; i < LSTM_OUTPUTS; i++)
        tf_give(l, m->dtype == THAW_FLOAT32 ? m->out[i] : build_cast(l->b, m->out[i], m->dtype));
}

static value *open_gate(builder *b, const lstm *m, value *gate, value *c, size_t peephole) {
    if (m->peeps)
        gate = BUILD(b, &op_add, gate, BUILD(b, &op_mul, c, m->in[LSTM_PEEPHOLES + peephole]));
    return BUILD(b, &op_sigmoid, gate);
}

/* One step from the states `h` and `c`, or as many at once as they have. */
static void step_lstm(builder *b, lstm *m, value *h, value *c) {
    value **out = m->out;
    value *gates =
        split_gates(b, dense(b, m->in[LSTM_X], h, m->in[LSTM_WEIGHT], m->in[LSTM_BIAS]), 4);
    value *forget = BUILD(b, &op_add, build_output(b, gates, m->cell == CELL_LSTM ? 1 : 2),
                          build_scalar(b, THAW_FLOAT32, m->forget_bias));
    out[OUT_INPUT] = open_gate(b, m, gates, c, 0);
    out[OUT_FORGET] = open_gate(b, m, forget, c, 1);
    out[OUT_CANDIDATE] = BUILD(b, &op_tanh, build_output(b, gates, m->cell == CELL_LSTM ? 2 : 1));
    c = BUILD(b, &op_add, BUILD(b, &op_mul, out[OUT_INPUT], out[OUT_CANDIDATE]),
              BUILD(b, &op_mul, out[OUT_FORGET], c));
    if (m->clip > 0)
        c = BUILD(b, &op_maximum, BUILD(b, &op_minimum, c, build_scalar(b, THAW_FLOAT32, m->clip)),
                  build_scalar(b, THAW_FLOAT32, -m->clip));
    out[OUT_C] = c;
    out[OUT_OUTPUT] = open_gate(b, m, build_output(b, gates, 3), c, 2);
    out[OUT_TANH_C] = BUILD(b, &op_tanh, c);
    out[OUT_H] = BUILD(b, &op_mul, out[OUT_TANH_C], out[OUT_OUTPUT]);
}

static void lower_lstm_cell(tf_lowering *l) {
    lstm m = read_lstm(l, 0, false);
    step_lstm(l->b, &m, m.in[LSTM_H], m.in[LSTM_C]);
    give_lstm(l, &m);
}

static value *swap_time_and_batch(builder *b, value *x) {
    return BUILD(b, &op_transpose, x, BUILD_INTS(b, 1, 0, 2));
}

/* x[:cut] or x[cut:]. */
static value *rows_of(builder *b, value *x, value *cut, bool before) {
    return BUILD_WITH(b, &op_strided_slice, ATTRS({.i = before}, {.i = !before}), x, cut, cut,
                      BUILD_INTS(b, 1));
}

/* True for each sequence of `x`, [batch, steps, in], in the steps before `length`. */
static value *mask_of(builder *b, value *x, value *length) {
    value *sizes = rows_of(b, BUILD(b, &op_shape, x), BUILD_INTS(b, 2), true);
    value *steps =
        BUILD(b, &op_range, build_int(b, 0), build_take(b, sizes, 0, 1), build_int(b, 1));
    return BUILD(b, &op_broadcast, BUILD(b, &op_less, steps, length), sizes);
}

static value *run_sequences(builder *b, const lstm *m, value *length) {
    value *x = swap_time_and_batch(b, m->in[LSTM_X]), *zero = build_int(b, 0);
    value *cut = BUILD(b, &op_div, BUILD(b, &op_shape, m->in[LSTM_BIAS]), build_int(b, -4));
    recurrent_layer layer = {.cell = m->cell,
                             .function = CELL_TANH,
                             .gate_function = CELL_SIGMOID,
                             .input_weight = rows_of(b, m->in[LSTM_WEIGHT], cut, true),
                             .input_bias = m->in[LSTM_BIAS],
                             .state_weight = rows_of(b, m->in[LSTM_WEIGHT], cut, false),
                             .mask = mask_of(b, x, length),
                             .h = m->in[LSTM_H],
                             .c = m->in[LSTM_C],
                             .zero_masked = true,
                             .every_c = true,
                             .forget_bias = m->forget_bias,
                             .clip = m->clip};
    value *const *holes = m->in + LSTM_PEEPHOLES;
    if (m->peeps)
        layer.peepholes =
            BUILD(b, &op_reshape, BUILD(b, &op_concat, holes[0], holes[1], holes[2], zero),
                  BUILD_INTS(b, 3, -1));
    return build_recurrent(b, x, &layer);
}

/* The state that each step started from. */
static value *delayed(builder *b, value *start, value *states) {
    value *zero = build_int(b, 0);
    value *all = BUILD(b, &op_concat, BUILD(b, &op_expand_dims, start, zero), states, zero);
    return rows_of(b, all, BUILD_INTS(b, -1), true);
}

/* The gates are outputs too. Only gradients read them, so they are worked out again if wanted. */
static void give_sequences(tf_lowering *l, bool second_version) {
    builder *b = l->b;
    lstm m = read_lstm(l, 1, second_version);
    value *first = run_sequences(b, &m, tf_input(l, 0));
    value *h = swap_time_and_batch(b, first);
    value *c = swap_time_and_batch(b, build_output(b, first, RECURRENT_ALL_C));
    step_lstm(b, &m, delayed(b, m.in[LSTM_H], h), delayed(b, m.in[LSTM_C], c));
    m.out[OUT_H] = h;
    m.out[OUT_C] = c;
    give_lstm(l, &m);
}

static void lower_block_lstm(tf_lowering *l) {
    give_sequences(l, false);
}

static void lower_block_lstm_v2(tf_lowering *l) {
    give_sequences(l, true);
}

const tf_op tf_cell_ops[] = {
    {"GRUBlockCell", lower_gru_cell},
    {"LSTMBlockCell", lower_lstm_cell},
    {"BlockLSTM", lower_block_lstm},
    {"BlockLSTMV2", lower_block_lstm_v2},
    {0},
};
