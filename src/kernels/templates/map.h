/* The element-wise kernel: an activation by itself, or a matrix product's epilogue. */
#ifndef THAW_KERNELS_TEMPLATES_MAP_H
#define THAW_KERNELS_TEMPLATES_MAP_H

#include "kernels/templates/functions.h"

SIMD_INLINE void map_vector(const map_block *b, activation f, size_t row, size_t column,
                            size_t count) {
    size_t at = row * b->stride + column;
    simd v = simd_load_up_to(b->x + at, count, 0);
    if (b->bias)
        v = simd_add(v, simd_load_up_to(b->bias + column, count, 0));
    v = simd_activate(f, v);
    if (b->residual)
        v = simd_add(v, simd_load_up_to(b->residual + at, count, 0));
    simd_store_up_to(b->y + at, count, v);
}

SIMD_INLINE void map_with(const map_block *block, activation f) {
    const map_block b = *block; /* A copy, which the stores cannot alias. */
    for (size_t row = 0; row < b.rows; row++)
        EACH_VECTOR(column, count, b.columns, map_vector(&b, f, row, column, count));
}

static void map(const map_block *block) {
#define MAP_CASE(f)                                                                                \
    case f:                                                                                        \
        map_with(block, f);                                                                        \
        break
    switch (block->activation) {
        MAP_CASE(ACTIVATION_NONE);
        MAP_CASE(ACTIVATION_RELU);
        MAP_CASE(ACTIVATION_GELU);
        MAP_CASE(ACTIVATION_GELU_TANH);
        MAP_CASE(ACTIVATION_TANH);
        MAP_CASE(ACTIVATION_SIGMOID);
        MAP_CASE(ACTIVATION_EXP);
        MAP_CASE(ACTIVATION_ERF);
    case ACTIVATION_COUNT:
        break;
    }
#undef MAP_CASE
}

#endif
