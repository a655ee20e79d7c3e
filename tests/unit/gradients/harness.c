#include "harness.h"

#include <math.h>
#include <string.h>

#include "ops/gradients.h"
#include "passes/gradient.h"

/* A long step may cross a kink, and a short one drowns in rounding, so any of them may agree. */
static const float steps[] = {0x1p-7f, 0x1p-9f, 0x1p-11f};
static const double tolerance = 1e-4;

value *floats(shape s, int open) {
    return input(THAW_FLOAT32, s, NULL, open);
}

/* The elements that runs read for `x`. */
static tensor elements_of(const value *x) {
    for (size_t i = 0; i < bench.input_count; i++)
        if (bench.feeds[i].source == x)
            return bench.inputs[i];
    tensor constant = {.dtype = THAW_FLOAT32, .data = (void *)x->type.data};
    assert_true(value_is(x, &op_constant) && type_to_shape(&constant.shape, &x->type));
    return constant;
}

static tensor run(value *output) {
    bench_compile(output, false);
    return bench_run(bench.inputs);
}

static double loss_of(value *output) {
    tensor y = run(output);
    uint64_t seed = 1;
    double sum = 0;
    for (size_t i = 0; i < tensor_count(&y); i++)
        sum += (double)random_float(&seed) * ((const float *)y.data)[i];
    return sum;
}

/* Its sum is loss_of() an output of `count` elements. */
static value *build_loss(builder *b, value *output, size_t count) {
    float *factors = arena_alloc(&bench.memory, count, sizeof *factors);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++)
        factors[i] = random_float(&seed);
    value *flat = build_literal(b, &(tensor){THAW_FLOAT32, {1, {(int64_t)count}}, factors});
    return BUILD(b, &op_mul, output, build_reshape_as(b, flat, output));
}

static tensor run_gradient(value *output, value *x, bool optimize, int threads) {
    tensor y = run(output);
    graph *g = &bench.passed;
    graph_cut cut = {bench.feeds, bench.input_count, (value *[]){output, x}, 2};
    assert_ok(passes_specialize(g, &bench.source, &cut, &bench.memory, &test_error));

    builder b;
    builder_start(&b, g, &bench.memory, &test_error);
    value *loss = build_loss(&b, g->outputs.items[0], tensor_count(&y));
    value *wanted = g->outputs.items[1], *gradient;
    passes_differentiate(&gradient, &b, loss, &wanted, 1);
    g->outputs.items[0] = gradient ? gradient : build_full_like(&b, wanted, THAW_FLOAT32, 0);
    assert_ok(builder_finish(&b));
    if (optimize)
        assert_ok(passes_optimize(g, &bench.memory, &test_error));

    int usual_threads = bench.threads;
    bench.threads = threads;
    tensor result = bench_run(bench.inputs);
    bench.threads = usual_threads;
    return result;
}

tensor gradient_for(value *output, value *x) {
    tensor at = elements_of(x);
    tensor alone = run_gradient(output, x, false, 1), shared = run_gradient(output, x, false, 3);
    assert_string_equal(shape_text(&alone.shape).text, shape_text(&at.shape).text);
    assert_memory_equal(alone.data, shared.data, tensor_bytes(&alone));
    return alone;
}

static double central_difference(value *output, float *element, float stride) {
    float middle = *element, above = middle + stride, below = middle - stride;
    *element = above;
    double rise = loss_of(output);
    *element = below;
    rise -= loss_of(output);
    *element = middle;
    return rise / ((double)above - below);
}

static void assert_matches_differences(value *output, value *x, const float *gradient) {
    tensor at = elements_of(x);
    for (size_t i = 0; i < tensor_count(&at); i++) {
        double slope = NAN;
        bool agrees = false;
        for (size_t k = 0; !agrees && k < COUNT_OF(steps); k++) {
            slope = central_difference(output, (float *)at.data + i, steps[k]);
            agrees = fabs(gradient[i] - slope) <= tolerance * (1 + fabs(slope));
        }
        if (!agrees)
            fail_msg("through %s, element %zu of %s has the gradient %.6g, but the slope %.6g",
                     output->producer->op->name, i, shape_text(&at.shape).text, gradient[i], slope);
    }
}

void assert_gradients(value *output, value *const *wanted, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tensor gradient = gradient_for(output, wanted[i]);
        assert_matches_differences(output, wanted[i], gradient.data);
        tensor optimized = run_gradient(output, wanted[i], true, 1);
        assert_close(optimized.data, gradient.data, tensor_count(&gradient));
    }
}

void assert_linear_gradient(value *output, value *x) {
    tensor at = elements_of(x);
    const float *gradient = gradient_for(output, x).data;
    double before = loss_of(output), expected = 0, squares = 0;
    for (size_t i = 0; i < tensor_count(&at); i++) {
        float move = random_float(&bench.seed);
        ((float *)at.data)[i] += move;
        expected += (double)gradient[i] * move;
        squares += (double)gradient[i] * gradient[i];
    }
    double rise = loss_of(output) - before;
    if (!(fabs(rise - expected) < 1e-4 * sqrt(squares)))
        fail_msg("the gradient foretells a rise of %.9g, not %.9g", expected, rise);
}
