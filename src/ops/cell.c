#include "ops/cell.h"

#include <math.h>
#include <string.h>

size_t cell_gate_count(cell_kind kind) {
    return kind == CELL_SIMPLE ? 1 : kind == CELL_GRU || kind == CELL_GRU_RESET_AFTER ? 3 : 4;
}

/* NaN passes through. */
static float clamp(float x, float least, float most) {
    return x < least ? least : x > most ? most : x;
}

static float apply_to_one(cell_function f, float x) {
    switch (f) {
    case CELL_HARD_SIGMOID_FIFTH:
        return clamp(x * 0.2f + 0.5f, 0, 1);
    case CELL_HARD_SIGMOID_SIXTH:
        return clamp(x / 6 + 0.5f, 0, 1);
    case CELL_RELU6:
        return clamp(x, 0, 6);
    case CELL_ELU:
        return x < 0 ? expm1f(x) : x;
    case CELL_SELU:
        return (float)SELU_SCALE * (x < 0 ? (float)SELU_ALPHA * expm1f(x) : x);
    case CELL_SWISH:
        return x / (1 + expf(-x));
    case CELL_SOFTSIGN:
        return x / (1 + fabsf(x));
    case CELL_SOFTPLUS:
        return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
    default:
        return x;
    }
}

static void apply(const cell *k, cell_function f, float *x, size_t count) {
    static const activation vector_forms[CELL_FUNCTION_COUNT] = {[CELL_TANH] = ACTIVATION_TANH,
                                                                 [CELL_SIGMOID] =
                                                                     ACTIVATION_SIGMOID,
                                                                 [CELL_RELU] = ACTIVATION_RELU,
                                                                 [CELL_GELU] = ACTIVATION_GELU};
    if (vector_forms[f] != ACTIVATION_NONE) {
        kernel_activate((compute){k->kernels, 1}, vector_forms[f], x, x, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        x[i] = apply_to_one(f, x[i]);
}

static void add(float *restrict sum, const float *restrict x, size_t count) {
    for (size_t i = 0; i < count; i++)
        sum[i] += x[i];
}

static void advance_simple(const cell *k, const cell_step *s) {
    add(s->state_share, s->input_share, k->units);
    apply(k, k->function, s->state_share, k->units);
    memcpy(s->h, s->state_share, k->units * sizeof *s->h);
}

static void open_lstm_gate(const cell *k, float *gate, const float *c, size_t peephole) {
    for (size_t i = 0; k->peepholes && i < k->units; i++)
        gate[i] += c[i] * k->peepholes[peephole * k->units + i];
    apply(k, k->gate_function, gate, k->units);
}

static void advance_lstm(const cell *k, const cell_step *s) {
    size_t n = k->units;
    float *input = s->state_share, *output = input + 3 * n;
    float *forget = input + (k->kind == CELL_LSTM ? n : 2 * n);
    float *candidate = input + (k->kind == CELL_LSTM ? 2 * n : n);
    add(s->state_share, s->input_share, 4 * n);
    for (size_t i = 0; i < n; i++)
        forget[i] += k->forget_bias;
    open_lstm_gate(k, input, s->c, 0);
    open_lstm_gate(k, forget, s->c, 1);
    apply(k, k->function, candidate, n);
    float bound = k->clip > 0 ? k->clip : INFINITY;
    for (size_t i = 0; i < n; i++)
        s->c[i] = clamp(forget[i] * s->c[i] + input[i] * candidate[i], -bound, bound);
    open_lstm_gate(k, output, s->c, 2);
    memcpy(s->h, s->c, n * sizeof *s->h);
    apply(k, k->function, s->h, n);
    for (size_t i = 0; i < n; i++)
        s->h[i] *= output[i];
}

/* Opens the update and reset gates, and scales `x` by the second. */
static void reset(const cell *k, const cell_step *s, float *scaled, const float *x) {
    add(s->state_share, s->input_share, 2 * k->units);
    apply(k, k->gate_function, s->state_share, 2 * k->units);
    for (size_t i = 0; i < k->units; i++)
        scaled[i] = x[i] * s->state_share[k->units + i];
}

void cell_reset(const cell *k, const cell_step *step, float *reset_h) {
    reset(k, step, reset_h, step->h);
}

static void advance_gru(const cell *k, const cell_step *s) {
    size_t n = k->units;
    float *update = s->state_share, *candidate = update + 2 * n;
    if (k->kind == CELL_GRU_RESET_AFTER)
        reset(k, s, candidate, candidate);
    add(candidate, s->input_share + 2 * n, n);
    apply(k, k->function, candidate, n);
    for (size_t i = 0; i < n; i++)
        s->h[i] = update[i] * s->h[i] + (1 - update[i]) * candidate[i];
}

void cell_advance(const cell *k, const cell_step *step) {
    if (k->kind == CELL_SIMPLE)
        advance_simple(k, step);
    else if (k->kind == CELL_LSTM || k->kind == CELL_LSTM_ICFO)
        advance_lstm(k, step);
    else
        advance_gru(k, step);
}
