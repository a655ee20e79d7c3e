/* The inner kernel of every scheme. It needs:
 *
 *   GROUP_WORDS
 *   WORD_PARTS                 the words of an encoded row that go with one word of the matrix
 *   word_part(words, part)     what of the matrix's words goes with that one
 *   dot(sums, weights, input)  the sums, and the products of the values in each lane;
 *                              or HAS_DOT_ROW, and dot_row() as below
 *   dot_total(sums)            them, as floats */
#ifndef THAW_KERNELS_TEMPLATES_WORD_TILE_H
#define THAW_KERNELS_TEMPLATES_WORD_TILE_H

#include "kernels/templates/words.h"

enum { GROUP_STRIDE = GROUP_HEAD + GROUP_WORDS * WORD_PARTS };

#ifndef HAS_DOT_ROW
SIMD_INLINE void dot_row(simd sums[TILE_VECTORS], const simd weights[TILE_VECTORS], simd input) {
    UNROLLED
    for (size_t v = 0; v < TILE_VECTORS; v++)
        sums[v] = dot(sums[v], weights[v], input);
    UNROLLED
    for (size_t v = 0; v < TILE_VECTORS; v++)
        sums[v] = simd_in_register(sums[v]);
}
#endif

SIMD_INLINE void word_step(tile_sums sums, const float *a, const float *b, size_t rows) {
    UNROLLED
    for (size_t part = 0; part < WORD_PARTS; part++) {
        simd weights[TILE_VECTORS];
        UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++)
            weights[v] = word_part(simd_load(b + v * LANES), part);
        UNROLLED
        for (size_t row = 0; row < rows; row++)
            dot_row(sums[row], weights, simd_all(a[row * GROUP_STRIDE + part]));
    }
}

/* TILE_UNROLL steps. They ask for at most half as much as they read, as tile.h's do. */
SIMD_INLINE void multiply_turn(tile_sums sums, const float *a, gemm_tile *t, size_t rows) {
    UNROLLED
    for (size_t i = 0; i < TILE_UNROLL; i++, t->b += PANEL_COLUMNS, t->ahead += t->ahead_pace) {
        if (i % 2 == 0 || (size_t)PANEL_COLUMNS > LINE_FLOATS)
            prefetch_to_l2(t->ahead);
        if ((size_t)PANEL_COLUMNS > LINE_FLOATS)
            prefetch_to_l2(t->ahead + t->ahead_pace / 2);
        word_step(sums, a + i * WORD_PARTS, t->b, rows);
    }
}

/* Adds the tile's first group to the totals, and moves the tile on. The totals stay in memory,
 * since the sums fill the registers. */
SIMD_INLINE void multiply_group(float *totals, gemm_tile *t, size_t rows) {
    tile_sums sums;
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++)
            sums[row][v] = simd_all(t->a[row * GROUP_STRIDE + GROUP_START]);
    }

    size_t steps =
        (size_t)GROUP_WORDS == CHUNK_WORDS ? CHUNK_WORDS : size_min(t->depth, GROUP_WORDS);
    const float *a = t->a + GROUP_HEAD, *end = a + steps * WORD_PARTS;
    t->depth -= steps;
#pragma GCC unroll 1
    do
        multiply_turn(sums, a, t, rows);
    while ((a += (size_t)TILE_UNROLL * WORD_PARTS) != end);

    __asm__ volatile("" : : : "memory"); /* Or the compiler would try to hold the totals too. */
    UNROLLED
    for (size_t row = 0; row < rows; row++, t->a += GROUP_STRIDE) {
        simd scale = simd_all(t->a[GROUP_SCALE]);
        UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            float *total = totals + row * PANEL_COLUMNS + v * LANES;
            simd_store(total, simd_fma(dot_total(sums[row][v]), scale, simd_load(total)));
        }
    }
    __asm__ volatile("" : : : "memory");
}

#define DEFINE_HEIGHT(rows)                                                                        \
    static void sum_##rows(float *totals, const gemm_tile *tile) {                                 \
        const simd zero = simd_in_register(simd_all(0)); /* Not memset, which is slow to start. */ \
        UNROLLED                                                                                   \
        for (size_t v = 0; v < (size_t)(rows)*TILE_VECTORS; v++)                                   \
            simd_store(totals + v * LANES, zero);                                                  \
        for (gemm_tile rest = *tile; rest.depth > 0;)                                              \
            multiply_group(totals, &rest, rows);                                                   \
    }
DEFINE_HEIGHT(1)
DEFINE_HEIGHT(2)
DEFINE_HEIGHT(3)
DEFINE_HEIGHT(4)
DEFINE_HEIGHT(5)
DEFINE_HEIGHT(6)

static void (*const heights[])(float *, const gemm_tile *) = {sum_1, sum_2, sum_3,
                                                              sum_4, sum_5, sum_6};
_Static_assert(COUNT_OF(heights) == TILE_ROWS, "every height needs a variant");

SIMD_INLINE void store_totals(const gemm_tile *tile, const float *totals, size_t columns) {
    const gemm_tile t = *tile; /* A copy, which the stores cannot alias. */
    for (size_t row = 0; row < t.rows; row++, totals += PANEL_COLUMNS) {
        float *c = t.c + row * t.c_stride;
        EACH_VECTOR(i, n, columns, {
            simd v = simd_mul(simd_load(totals + i), simd_load(t.column_scales + i));
            simd_store_up_to(c + i, n, t.resume ? simd_add(simd_load_up_to(c + i, n, 0), v) : v);
        });
    }
}

static void multiply_words(const gemm_tile *tile) {
    _Alignas(CACHE_LINE) float totals[TILE_ROWS * PANEL_COLUMNS];
    heights[tile->rows - 1](totals, tile);
    if (tile->columns == PANEL_COLUMNS)
        store_totals(tile, totals, PANEL_COLUMNS);
    else
        store_totals(tile, totals, tile->columns);
}

/* The members of a gemm_scheme that this template supplies. */
#define WORD_TILE                                                                                  \
    .group_words = GROUP_WORDS, .group_stride = GROUP_STRIDE, .multiply = multiply_words

#endif
