#include <math.h>
#include <string.h>

#include "ops/layers.h"
#include "unit/passes/workbench.h"

enum { BATCH = 9, STEPS = 4, IN = 2, UNITS = 5 };

typedef struct {
    recurrent_layer layer;
    size_t width;
    float *x, *input_weight, *state_weight, *state_bias, *h, *c;
    bool mask[BATCH][STEPS];
} example;

static double apply(cell_function f, double x) {
    double sigmoid = 1 / (1 + exp(-x));
    const double results[CELL_FUNCTION_COUNT] = {
        [CELL_LINEAR] = x,
        [CELL_TANH] = tanh(x),
        [CELL_SIGMOID] = sigmoid,
        [CELL_HARD_SIGMOID_FIFTH] = fmin(fmax(x + 2.5, 0), 5) / 5,
        [CELL_HARD_SIGMOID_SIXTH] = fmin(fmax(x + 3, 0), 6) / 6,
        [CELL_RELU] = fmax(x, 0),
        [CELL_RELU6] = fmin(fmax(x, 0), 6),
        [CELL_ELU] = x > 0 ? x : exp(x) - 1,
        [CELL_SELU] = 1.05070098 * (x > 0 ? x : 1.67326324 * (exp(x) - 1)),
        [CELL_GELU] = x * (1 + erf(x / sqrt(2))) / 2,
        [CELL_SWISH] = x * sigmoid,
        [CELL_SOFTSIGN] = x / (1 + fabs(x)),
        [CELL_SOFTPLUS] = log(1 + exp(x))};
    return results[f];
}

static double input_share(const example *e, const float *x, size_t gate, size_t unit) {
    double sum = 0;
    for (size_t i = 0; i < IN; i++)
        sum += x[i] * e->input_weight[i * e->width + gate * UNITS + unit];
    return sum;
}

static double state_share(const example *e, const float *h, size_t gate, size_t unit) {
    double sum = e->state_bias[gate * UNITS + unit];
    for (size_t i = 0; i < UNITS; i++)
        sum += h[i] * e->state_weight[i * e->width + gate * UNITS + unit];
    return sum;
}

static double gate_of(const example *e, const float *x, const float *h, size_t gate, size_t unit) {
    return apply(e->layer.gate_function,
                 input_share(e, x, gate, unit) + state_share(e, h, gate, unit));
}

static double candidate_of(const example *e, const float *x, const float *h, size_t gate,
                           size_t unit) {
    return apply(e->layer.function, input_share(e, x, gate, unit) + state_share(e, h, gate, unit));
}

static double next_gru(const example *e, const float *x, const float *h, size_t unit) {
    float reset[UNITS];
    for (size_t i = 0; i < UNITS; i++)
        reset[i] = (float)(h[i] * gate_of(e, x, h, 1, i));
    double share = e->layer.cell == CELL_GRU
                       ? state_share(e, reset, 2, unit)
                       : state_share(e, h, 2, unit) * gate_of(e, x, h, 1, unit);
    double update = gate_of(e, x, h, 0, unit);
    return update * h[unit] +
           (1 - update) * apply(e->layer.function, input_share(e, x, 2, unit) + share);
}

static double next_h(const example *e, const float *x, const float *h, float *c, size_t unit) {
    if (e->layer.cell == CELL_SIMPLE)
        return candidate_of(e, x, h, 0, unit);
    if (e->layer.cell == CELL_GRU || e->layer.cell == CELL_GRU_RESET_AFTER)
        return next_gru(e, x, h, unit);
    size_t forget = e->layer.cell == CELL_LSTM ? 1 : 2;
    c[unit] = (float)(c[unit] * gate_of(e, x, h, forget, unit) +
                      gate_of(e, x, h, 0, unit) * candidate_of(e, x, h, 3 - forget, unit));
    return gate_of(e, x, h, 3, unit) * apply(e->layer.function, c[unit]);
}

static void run_plainly(float outputs[STEPS][UNITS], float *h, float *c, const example *e,
                        size_t row) {
    float last[UNITS] = {0};
    for (size_t done = 0; done < STEPS; done++) {
        size_t at = e->layer.reverse ? STEPS - 1 - done : done;
        if (e->mask[row][at]) {
            for (size_t unit = 0; unit < UNITS; unit++)
                last[unit] = (float)next_h(e, e->x + (row * STEPS + at) * IN, h, c, unit);
            memcpy(h, last, sizeof last);
        } else if (e->layer.zero_masked) {
            memset(last, 0, sizeof last);
        }
        memcpy(outputs[at], last, sizeof last);
    }
}

static value *random_value(float **elements, shape s, bool fed) {
    *elements = arena_alloc(&bench.memory, shape_count(&s), sizeof(float));
    for (size_t i = 0; i < shape_count(&s); i++)
        (*elements)[i] = random_float(&bench.seed) * 0.7f;
    return fed ? input(THAW_FLOAT32, s, *elements, 0)
               : build_literal(&bench.b, &(tensor){THAW_FLOAT32, s, *elements});
}

static value *build_example(example *e) {
    static const int64_t gates[CELL_KIND_COUNT] = {1, 4, 4, 3, 3};
    int64_t width = gates[e->layer.cell] * UNITS;
    e->width = (size_t)width;
    for (size_t i = 0; i < (size_t)BATCH * STEPS; i++)
        e->mask[i / STEPS][i % STEPS] = random_below(&bench.seed, 3) > 0;
    recurrent_layer *l = &e->layer;
    l->input_weight = random_value(&e->input_weight, SHAPE(IN, width), false);
    l->state_weight =
        random_value(&e->state_weight, SHAPE(UNITS, width), random_below(&bench.seed, 2));
    l->state_bias = random_value(&e->state_bias, SHAPE(width), false);
    l->h = random_value(&e->h, SHAPE(BATCH, UNITS), false);
    l->c = random_value(&e->c, SHAPE(BATCH, UNITS), false);
    l->mask = input(THAW_BOOL, SHAPE(BATCH, STEPS), e->mask, 0);
    return build_recurrent(&bench.b, random_value(&e->x, SHAPE(BATCH, STEPS, IN), true), l);
}

static void assert_output(value *first, size_t index, const float *wanted, size_t count) {
    bench_compile(build_output(&bench.b, first, index), true);
    tensor got = bench_run(bench.inputs);
    assert_int_equal(tensor_count(&got), count);
    assert_close(got.data, wanted, count);
}

TEST(every_cell_agrees_with_plain_loops) {
    for (uint64_t seed = 0; seed < (uint64_t)CELL_KIND_COUNT * CELL_FUNCTION_COUNT; seed++) {
        bench_start();
        bench.seed = seed;
        example e = {{.cell = (cell_kind)(seed / CELL_FUNCTION_COUNT),
                      .function = (cell_function)(seed % CELL_FUNCTION_COUNT),
                      .gate_function = seed % 3 ? CELL_SIGMOID : CELL_HARD_SIGMOID_FIFTH,
                      .reverse = seed & 1,
                      .zero_masked = seed & 2}};
        value *first = build_example(&e);
        float outputs[BATCH][STEPS][UNITS];
        for (size_t row = 0; row < BATCH; row++)
            run_plainly(outputs[row], e.h + row * UNITS, e.c + row * UNITS, &e, row);
        assert_output(first, RECURRENT_OUTPUTS, (const float *)outputs,
                      (size_t)BATCH * STEPS * UNITS);
        assert_output(first, RECURRENT_LAST_H, e.h, (size_t)BATCH * UNITS);
        assert_output(first, RECURRENT_LAST_C, e.c, (size_t)BATCH * UNITS);
        bench_end();
    }
}

TEST(a_weight_of_another_cell_is_refused) {
    bench_start();
    recurrent_layer layer = {.cell = CELL_LSTM,
                             .input_weight = random_weight(SHAPE(IN, 4 * UNITS)),
                             .state_weight = random_weight(SHAPE(UNITS, 3 * UNITS))};
    build_recurrent(&bench.b, input(THAW_FLOAT32, SHAPE(BATCH, STEPS, IN), NULL, 2), &layer);
    assert_fails(bench.b.status, THAW_ERROR_DATA, "needs [5, 20]");
    bench.b.status = THAW_OK;
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cell_agrees_with_plain_loops),
        cmocka_unit_test(a_weight_of_another_cell_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
