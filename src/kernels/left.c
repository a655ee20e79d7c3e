#include "kernels/left.h"

#include "base/pool.h"
#include "kernels/scheme.h"

enum {
    TURNED_TILES = 8, /* In one task: three cache lines of each row in memory. */
    ENCODED_TILES = 2,
    LEAST_SHARE = 6 << 10 /* Elements that pay for waking a thread. */
};

typedef struct preparation {
    const kernel_set *kernels;
    const gemm_job *job;
    const gemm_scheme *scheme;
    narrow_matrix matrix;
    const row_tiles *tiles;
    size_t block_tiles;
    float *turned, *encoded;
    size_t turned_stride, encoded_stride; /* 0 where that step is not needed. */
} preparation;

/* An odd number of cache lines, so that rows do not compete for the same sets of the cache. */
static size_t spread(size_t words) {
    return size_mul(size_divide_up(words, LINE_FLOATS) | 1, LINE_FLOATS);
}

static preparation plan(const kernel_set *kernels, const gemm_job *job) {
    preparation p = {.kernels = kernels, .job = job, .scheme = scheme_for(kernels, job->b.format)};
    if (job->a_transposed)
        p.turned_stride = spread(job->b.depth);
    if (p.scheme) {
        size_t words = narrow_sizes_of(kernels, &job->b).word_rows;
        size_t groups = size_divide_up(words, p.scheme->group_words);
        p.encoded_stride = size_mul(groups, p.scheme->group_stride);
    }
    p.block_tiles = job->a_transposed ? TURNED_TILES : ENCODED_TILES;
    return p;
}

size_t gemm_scratch_bytes(compute on, const gemm_job *job) {
    preparation p = plan(on.kernels, job);
    return size_mul(size_mul(job->rows, sizeof(float)),
                    size_add(p.turned_stride, p.encoded_stride));
}

static void encode_tile(const preparation *p, left_rows from, size_t tile) {
    size_t top = tile_top(p->tiles, tile), height = tile_top(p->tiles, tile + 1) - top;
    size_t group = p->scheme->group_stride;
    for (size_t i = 0; i < height; i++)
        p->scheme->encode_row(p->encoded + top * p->encoded_stride + i * group, height * group,
                              from.words + (top + i) * from.stride, &p->matrix);
}

static void prepare_block(void *context, size_t index, int seat) {
    (void)seat;
    const preparation *p = context;
    const gemm_job *job = p->job;
    size_t first = index * p->block_tiles, end = size_min(first + p->block_tiles, p->tiles->count);
    left_rows from = {job->a, job->a_stride};
    if (job->a_transposed) {
        size_t top = tile_top(p->tiles, first);
        p->kernels->transpose(p->turned + top * p->turned_stride, p->turned_stride, job->a + top,
                              job->a_stride, tile_top(p->tiles, end) - top, job->b.depth);
        from = (left_rows){p->turned, p->turned_stride};
    }
    for (size_t tile = first; p->scheme && tile < end; tile++)
        encode_tile(p, from, tile);
}

left_rows left_prepare(compute on, const gemm_job *job, const row_tiles *tiles, void *scratch) {
    preparation p = plan(on.kernels, job);
    if (!p.scheme && !job->a_transposed)
        return (left_rows){job->a, job->a_stride};
    if (p.scheme)
        p.matrix = narrow_matrix_of(on.kernels, &job->b);
    p.tiles = tiles;
    p.turned = scratch;
    p.encoded = p.turned + job->rows * p.turned_stride;
    pool_run(threads_for(on, job->rows * job->b.depth, LEAST_SHARE),
             size_divide_up(tiles->count, p.block_tiles), prepare_block, &p);
    return p.scheme ? (left_rows){p.encoded, p.encoded_stride, true}
                    : (left_rows){p.turned, p.turned_stride};
}
