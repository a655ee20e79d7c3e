/* Builds a small graph with seeded weights and inputs, and runs it op by op and after the passes.
 */
#ifndef THAW_TESTS_WORKBENCH_H
#define THAW_TESTS_WORKBENCH_H

#include "ops/build.h"
#include "passes/passes.h"
#include "runtime/executor.h"
#include "support/support.h"

enum { MOST_INPUTS = 6 };

typedef struct workbench {
    arena memory;
    graph source;
    builder b;
    uint64_t seed;
    int threads;
    feed feeds[MOST_INPUTS];
    tensor inputs[MOST_INPUTS];
    size_t input_count;
    graph passed; /* What the passes last made. */
} workbench;

/* The workbench of the test in hand, which the rest of these use. */
extern workbench bench;
void bench_start(void);
void bench_end(void);

#define OP(name, ...) BUILD(&bench.b, &op_##name, __VA_ARGS__)
#define INTS(...) BUILD_INTS(&bench.b, __VA_ARGS__)
#define SHAPE(...) ((shape){(int)COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

value *number(double x);
value *random_weight(shape s);

/* An input with these elements, or with random floats if `elements` is NULL. Its first `open` axes
 * are symbols. */
value *input(thaw_dtype dtype, shape s, const void *elements, int open);

/* Leaves in `bench.passed` what `output` needs, optimised or not. */
void bench_compile(value *output, bool optimize);

/* Runs `bench.passed`, which it uses up. The result lasts until bench_end(). */
tensor bench_run(const tensor *inputs);

void assert_close(const float *got, const float *wanted, size_t count);

/* Checks that the passes keep the answer, and leaves their graph in `bench.passed`. */
void assert_same_after_passes(value *output);

/* The nodes of that op in `bench.passed`. */
size_t count_of(const op_def *op);

#endif
