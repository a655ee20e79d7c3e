#include "workbench.h"

#include <math.h>

workbench bench;

void bench_start(void) {
    bench = (workbench){.seed = 7, .threads = 2};
    builder_start(&bench.b, &bench.source, &bench.memory, &test_error);
}

void bench_end(void) {
    assert_ok(builder_finish(&bench.b));
    graph_free(&bench.source);
    graph_free(&bench.passed);
    arena_free(&bench.memory);
}

value *number(double x) {
    return build_scalar(&bench.b, THAW_FLOAT32, x);
}

static float *random_floats(const shape *s) {
    float *numbers = arena_alloc(&bench.memory, shape_count(s), sizeof *numbers);
    for (size_t i = 0; i < shape_count(s); i++)
        numbers[i] = random_float(&bench.seed);
    return numbers;
}

value *random_weight(shape s) {
    weight w = {.name = "w", .dtype = THAW_FLOAT32, .shape = s, .data = random_floats(&s)};
    return build_constant(&bench.b, arena_copy(&bench.memory, &w, sizeof w), THAW_FLOAT32);
}

value *input(thaw_dtype dtype, shape s, const void *elements, int open) {
    tensor_type type = type_of_shape(dtype, &s), declared = type;
    for (int axis = 0; axis < open; axis++) {
        type.dims[axis] = dim_symbol(1 + axis);
        declared.dims[axis] = dim_unknown();
    }
    value *v = build_input(&bench.b, &declared);
    bench.inputs[bench.input_count] =
        (tensor){dtype, s, elements ? (void *)elements : random_floats(&s)};
    bench.feeds[bench.input_count++] = (feed){v, type};
    return v;
}

void bench_compile(value *output, bool optimize) {
    assert_ok(bench.b.status);
    graph_free(&bench.passed);
    graph_cut cut = {bench.feeds, bench.input_count, &output, 1};
    assert_ok(passes_specialize(&bench.passed, &bench.source, &cut, &bench.memory, &test_error));
    if (optimize)
        assert_ok(passes_optimize(&bench.passed, &bench.memory, &test_error));
}

tensor bench_run(const tensor *inputs) {
    weight_store store = {0};
    program *p;
    size_t need;
    assert_ok(kernels_choose(&store.kernels, &test_error));
    executor e = {.on = {store.kernels, bench.threads}};
    assert_ok(program_create(&p, &bench.passed, &store, &test_error));
    assert_ok(weight_store_load(&store, &p->weights, 1, &test_error));
    assert_ok(executor_bind(&need, &e, p, inputs, &test_error));
    assert_ok(executor_run(&e, p, &test_error));
    tensor result = *executor_output(&e, p, 0);
    result.data = arena_copy(&bench.memory, result.data, tensor_bytes(&result));
    executor_free(&e);
    program_free(p);
    weight_store_free(&store);
    return result;
}

void assert_close(const float *got, const float *wanted, size_t count) {
    assert_true(count > 0);
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(got[i] - wanted[i]) <= 2e-5f + 2e-5f * fabsf(wanted[i])))
            fail_msg("element %zu is %.9g, not %.9g", i, got[i], wanted[i]);
}

void assert_same_after_passes(value *output) {
    bench_compile(output, false);
    tensor before = bench_run(bench.inputs);
    bench_compile(output, true);
    tensor after = bench_run(bench.inputs);
    assert_true(shape_equal(&before.shape, &after.shape));
    assert_close(after.data, before.data, tensor_count(&before));
    bench_compile(output, true);
}

size_t count_of(const op_def *op) {
    size_t count = 0;
    for (size_t i = 0; i < bench.passed.nodes.count; i++)
        count += bench.passed.nodes.items[i]->op == op;
    return count;
}
