/* The matrix product's driver: who does which tiles, in what order, and what they prefetch.
 *
 * The output is cut into bands of rows, each band into strips of columns, and each strip into tiles
 * of nearly equal height. Threads claim runs of a strip's tiles: whole strips at first, and shorter
 * runs near the end, so that they finish together. A run is swept once for each slice, which is a
 * range of one panel's depth and is small enough to stay in the cache meanwhile.
 *
 * Weights are too large for any cache. So while a thread sweeps one slice it prefetches the next,
 * and it claims its next run one slice early in order to know which that is.
 *
 * One thread takes each sum from start to end, in pieces that depend on the depth alone, so no cut
 * into rows or columns changes a bit of it. */
#include <stdatomic.h>

#include "base/pool.h"
#include "kernels/left.h"
#include "kernels/scheme.h"

enum {
    BAND_TILES = 32,
    STRIP_COLUMNS = 64, /* A multiple of every set's `panel_columns`. */
    SLICE_DEPTH = 768,
    LEAST_RUN = 4,          /* Fewer tiles would wait for their weights. */
    LEAST_SHARE = 256 << 10 /* Multiply-adds that pay for waking a thread. */
};

typedef struct product {
    const kernel_set *kernels;
    const gemm_job *job;
    void (*multiply)(const gemm_tile *tile);
    left_rows a;
    packed_matrix b; /* For a scheme, its words. */
    const float *column_scales;
    size_t threads;
    size_t band_tiles, strips;
    row_tiles rows;
    size_t slice_depth, slice_inputs; /* In words: of a panel, and of a left row. */
    size_t tiles; /* Numbered down each strip, then across each band, then band by band. */
    atomic_size_t next_tile;
} product;

/* A run of tiles, and the slice that they are to be swept with. No tiles mark the end. */
typedef struct sweep {
    size_t first_tile, tiles; /* Counted from the top of the output. */
    size_t strip_start, strip_end;
    size_t column, depth, input; /* Where the slice starts, and its part of a left row. */
} sweep;

static sweep claim_run(product *p) {
    size_t first = atomic_load(&p->next_tile), count;
    do {
        if (first == p->tiles)
            return (sweep){0};
        size_t left_in_strip = p->band_tiles - first % p->band_tiles;
        count = size_max((p->tiles - first) / (2 * p->threads - 1), LEAST_RUN);
        if (count + LEAST_RUN > left_in_strip)
            count = left_in_strip;
    } while (!atomic_compare_exchange_weak(&p->next_tile, &first, first + count));

    size_t strip = first / p->band_tiles, column = strip % p->strips * STRIP_COLUMNS;
    return (sweep){.first_tile = strip / p->strips * p->band_tiles + first % p->band_tiles,
                   .tiles = count,
                   .strip_start = column,
                   .strip_end = size_min(column + STRIP_COLUMNS, p->job->b.columns),
                   .column = column};
}

/* Across the strip before down it, so that its panels meet the same part of `a` in the cache. */
static sweep next_sweep(product *p, sweep s) {
    s.column += p->kernels->panel_columns;
    if (s.column < s.strip_end)
        return s;
    s.column = s.strip_start;
    s.depth += p->slice_depth;
    s.input += p->slice_inputs;
    return s.depth < p->b.depth ? s : claim_run(p);
}

typedef struct slice {
    const float *data;
    size_t columns, depth, floats;
} slice;

static slice slice_of(const product *p, const sweep *s) {
    if (s->tiles == 0)
        return (slice){.data = p->b.data};
    panel whole = panel_at(p->kernels, &p->b, s->column);
    size_t columns = size_min(whole.columns, p->job->b.columns - s->column);
    size_t depth = size_min(p->slice_depth, p->b.depth - s->depth);
    return (slice){whole.data + s->depth * whole.stride, columns, depth, depth * whole.stride};
}

/* Multiplies the last slice of a strip, and then applies the job's epilogue to these rows of it. */
static void finish_tile(const product *p, const gemm_tile *tile, const sweep *s, size_t row) {
    const gemm_job *job = p->job;
    size_t at = row * job->c_stride + s->strip_start;
    map_block block = {.rows = tile->rows,
                       .columns = s->strip_end - s->strip_start,
                       .stride = job->c_stride,
                       .x = job->c + at,
                       .bias = job->bias ? job->bias + s->strip_start : NULL,
                       .activation = job->activation,
                       .residual = job->residual ? job->residual + at : NULL,
                       .y = job->c + at};
    prefetch_block(block.y, block.stride, block.rows, block.columns);
    if (block.residual)
        prefetch_block(block.residual, block.stride, block.rows, block.columns);
    p->multiply(tile);
    if (block.bias || block.residual || block.activation != ACTIVATION_NONE)
        p->kernels->map(&block);
}

static void do_sweep(const product *p, const sweep *s, slice next) {
    const gemm_job *job = p->job;
    slice now = slice_of(p, s);
    /* The next slice is asked for evenly, so that the requests never hold up the arithmetic. */
    size_t pace_left = now.depth > 0 ? next.floats / now.depth : 0;
    size_t pace = size_divide_up(pace_left, s->tiles);
    gemm_tile tile = {.columns = now.columns,
                      .depth = now.depth,
                      .a_stride = p->a.stride,
                      .b = now.data,
                      .c_stride = job->c_stride,
                      .column_scales = p->column_scales ? p->column_scales + s->column : NULL,
                      .resume = s->depth > 0,
                      .ahead = next.data};

    bool ends_strip = s->depth + now.depth == p->b.depth && s->column + now.columns == s->strip_end;
    size_t row = tile_top(&p->rows, s->first_tile);
    for (size_t i = 1; i <= s->tiles; i++, row += tile.rows) {
        tile.rows = tile_top(&p->rows, s->first_tile + i) - row;
        tile.a = p->a.words + row * p->a.stride + s->input * (p->a.interleaved ? tile.rows : 1);
        tile.c = job->c + row * job->c_stride + s->column;
        tile.ahead_pace = size_min(pace, pace_left);
        if (ends_strip) {
            finish_tile(p, &tile, s, row);
        } else {
            prefetch_block(tile.c, tile.c_stride, tile.rows, tile.columns);
            p->multiply(&tile);
        }
        tile.ahead += tile.ahead_pace * now.depth;
        pace_left -= tile.ahead_pace;
    }
}

static void work(void *context, size_t index, int seat) {
    (void)index, (void)seat;
    product *p = context;
    for (sweep now = claim_run(p); now.tiles > 0;) {
        sweep next = next_sweep(p, now);
        do_sweep(p, &now, slice_of(p, &next));
        now = next;
    }
}

/* Slices are of even depth, and start at one of the scheme's groups. */
static void cut_slices(product *p) {
    const gemm_scheme *scheme = scheme_for(p->kernels, p->b.format);
    size_t group = LINE_FLOATS, group_inputs = LINE_FLOATS;
    p->multiply = p->kernels->multiply;
    if (scheme) {
        narrow_matrix m = narrow_matrix_of(p->kernels, &p->b);
        p->b = (packed_matrix){m.words, m.word_rows, m.padded_columns};
        p->column_scales = m.column_scales;
        p->multiply = scheme->multiply;
        group = scheme->group_words;
        group_inputs = scheme->group_stride;
    }
    size_t slices = size_max(size_divide_up(p->b.depth, SLICE_DEPTH), 1);
    size_t groups = size_divide_up(size_divide_up(p->b.depth, slices), group);
    p->slice_depth = groups * group;
    p->slice_inputs = groups * group_inputs;
}

static void cut_tiles(product *p) {
    size_t rows = p->job->rows, tiles = size_divide_up(rows, TILE_ROWS);
    size_t bands = size_divide_up(tiles, BAND_TILES);
    p->band_tiles = size_divide_up(tiles, bands);
    tiles = bands * p->band_tiles;
    p->rows = (row_tiles){tiles, rows / tiles, rows % tiles};
    p->strips = size_divide_up(p->job->b.columns, STRIP_COLUMNS);
    p->tiles = bands * p->strips * p->band_tiles;
}

void gemm_run(compute on, const gemm_job *job, void *scratch) {
    if (job->rows == 0 || job->b.columns == 0)
        return;
    /* Even one row costs as much as a full tile: it waits for the same weights. */
    size_t cost = size_mul(size_max(job->rows, TILE_ROWS), job->b.depth * job->b.columns);
    int threads = threads_for(on, cost, LEAST_SHARE);
    product p = {.kernels = on.kernels, .job = job, .b = job->b, .threads = (size_t)threads};
    cut_slices(&p);
    cut_tiles(&p);
    p.a = left_prepare(on, job, &p.rows, scratch);
    pool_run(threads, p.threads, work, &p);
}
