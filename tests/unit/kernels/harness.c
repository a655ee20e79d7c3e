#define _DEFAULT_SOURCE
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/set.h"

static const kernel_set *emulated_set(size_t index) {
#ifdef WITH_EMULATED_SETS
    extern const kernel_set emulated_set_avx512, emulated_set_avx512_vnni, emulated_set_avx512_bf16;
    const kernel_set *const sets[] = {&emulated_set_avx512, &emulated_set_avx512_vnni,
                                      &emulated_set_avx512_bf16};
    if (index < COUNT_OF(sets))
        return sets[index];
#ifdef __x86_64__
    extern const gemm_scheme emulated_avx2_fixed16_vnni, emulated_avx2_int8_vnni;
    static kernel_set avx2_vnni;
    avx2_vnni = kernel_set_avx2_vnni;
    avx2_vnni.bf16 = &emulated_avx2_fixed16_vnni;
    avx2_vnni.int8 = &emulated_avx2_int8_vnni;
    if (index == COUNT_OF(sets) && kernels_can_run(&kernel_set_avx2))
        return &avx2_vnni;
#endif
#endif
    (void)index;
    return NULL;
}

const kernel_set *set_under_test(size_t index) {
    if (index-- == 0)
        return kernels_portable();
    for (size_t i = 0; kernels_at(i) != kernels_portable(); i++)
        if (kernels_can_run(kernels_at(i)) && index-- == 0)
            return kernels_at(i);
    return emulated_set(index);
}

enum { UNTOUCHED = 0xff, MARGIN = 256 }; /* Four such bytes are a NaN. */

static struct guarded { unsigned char *mapping, *start, *end, *guard; } blocks[128];
static size_t block_count;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static float *guarded(size_t bytes, size_t alignment) {
    assert_true(block_count < COUNT_OF(blocks));
    size_t room = size_round_up(bytes + MARGIN, page_size());
    unsigned char *mapping =
        mmap(NULL, room + page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapping != MAP_FAILED);
    memset(mapping, UNTOUCHED, room);
    assert_int_equal(mprotect(mapping + room, page_size(), PROT_NONE), 0);
    unsigned char *start = mapping + room - size_round_up(bytes, alignment);
    blocks[block_count++] = (struct guarded){mapping, start, start + bytes, mapping + room};
    return (float *)start;
}

float *guarded_floats(size_t count) {
    return guarded(count * sizeof(float), sizeof(float));
}

float *guarded_random(size_t count, float size, uint64_t *seed) {
    float *numbers = guarded_floats(count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = size * random_float(seed);
    return numbers;
}

float *guarded_aligned(size_t bytes) {
    return guarded(bytes, CACHE_LINE);
}

static bool is_untouched(const unsigned char *from, const unsigned char *to) {
    while (from < to && *from == UNTOUCHED)
        from++;
    return from == to;
}

void release_guarded(void) {
    while (block_count > 0) {
        struct guarded b = blocks[--block_count];
        assert_true(is_untouched(b.mapping, b.start) && is_untouched(b.end, b.guard));
        munmap(b.mapping, (size_t)(b.guard - b.mapping) + page_size());
    }
}

size_t matrix_floats(size_t rows, size_t columns, size_t stride) {
    return rows == 0 ? 0 : (rows - 1) * stride + columns;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

expectation expect(size_t count) {
    expectation e = {count, allocate(count, sizeof(double)), allocate(count, sizeof(double)),
                     allocate(count, sizeof(float))};
    for (size_t i = 0; i < count; i++)
        e.values[i] = NAN;
    return e;
}

void expectation_free(expectation *e) {
    free(e->values);
    free(e->tolerances);
    free(e->portable);
}

static bool is_near(float got, double wanted, double tolerance) {
    if (isnan(wanted))
        return isnan(got);
    if (isinf((float)wanted))
        return got == (float)wanted;
    return fabs(got - wanted) <= tolerance;
}

void check_output(expectation *e, const kernel_set *kernels, const float *got, const char *what) {
    if (kernels == kernels_portable())
        memcpy(e->portable, got, e->count * sizeof(float));
    for (size_t i = 0; i < e->count; i++) {
        if (!is_near(got[i], e->values[i], e->tolerances[i]) ||
            !is_near(got[i], e->portable[i], e->tolerances[i]))
            fail_msg("%s, %s: output %zu is %.9g; wanted %.9g within %.2g, and portable gave %.9g",
                     kernels_name(kernels), what, i, got[i], e->values[i], e->tolerances[i],
                     e->portable[i]);
    }
}

double reference_activation(activation f, double x) {
    switch (f) {
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_GELU:
        return x * (1 + erf(x / sqrt(2))) / 2;
    case ACTIVATION_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case ACTIVATION_TANH:
        return tanh(x);
    case ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-x));
    case ACTIVATION_EXP:
        return exp(x);
    case ACTIVATION_ERF:
        return erf(x);
    default:
        return x;
    }
}
