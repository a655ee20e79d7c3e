/* Attention in training: with dropout, and its gradient.
 *
 * A task is one head of one sequence, and owns that head's columns of every output, so no sum is
 * split across threads. The forward pass keeps nothing. The backward pass weighs the keys again, a
 * tile of queries at a time, and with S the shares and G the gradient for q k' it finds
 *
 *     dq = G k        dk = G' q        dv = S' dout
 *
 * S and G are held for one block of queries, and each block adds its part to dk and dv. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "kernels/backward_set.h"

enum {
    BLOCK_QUERIES = 80,     /* With 512 keys, S and G then take 330 KB. */
    LEAST_SHARE = 128 << 10 /* Multiply-adds that pay for waking a thread. */
};

typedef struct training_pass {
    const kernel_set *kernels;
    const attention_job *job;
    const drop_pattern *pattern;
    const attention_gradients *gradients; /* NULL in the forward pass. */
    size_t width;                         /* Of a row with no gaps. */
    float *scratch;
    size_t seat_floats;
} training_pass;

/* Where the parts of a seat's scratch memory start, in floats. Each starts a cache line. */
typedef struct seat_layout {
    size_t stride; /* Of the rows that have a float for each key. */
    size_t keys_across, values_across, down, bias, weights, shares, slopes, turned, block, end;
} seat_layout;

static size_t reserve(seat_layout *layout, size_t rows, size_t columns) {
    size_t start = layout->end;
    layout->end = size_add(start, size_mul(rows, size_round_up(columns, LINE_FLOATS)));
    return start;
}

static seat_layout lay_out(size_t keys, size_t head_size) {
    /* An odd number of lines, so that a column's floats fall in different sets of the cache. */
    seat_layout l = {.stride = size_round_up(keys, LINE_FLOATS) | LINE_FLOATS};
    l.keys_across = reserve(&l, head_size, keys);
    l.values_across = reserve(&l, head_size, keys);
    l.down = reserve(&l, keys, head_size);
    l.bias = reserve(&l, 1, l.stride);
    l.weights = reserve(&l, TILE_ROWS, l.stride);
    l.shares = reserve(&l, BLOCK_QUERIES, l.stride);
    l.slopes = reserve(&l, BLOCK_QUERIES, l.stride);
    l.turned = reserve(&l, keys, BLOCK_QUERIES);
    l.block = reserve(&l, BLOCK_QUERIES, head_size);
    return l;
}

size_t drop_attention_scratch_bytes(compute on, size_t longest, size_t head_size) {
    size_t seats = (size_t)threads_for(on, POOL_MAX_THREADS, 1);
    return size_mul(lay_out(longest, head_size).end, seats * sizeof(float));
}

/* One head of one sequence, in a seat. */
typedef struct head {
    const training_pass *pass;
    size_t index, column;
    size_t first_query, queries, first_key;
    size_t all_keys, keys; /* The second leaves out those that are hidden at the end. */
    size_t scored;         /* `keys`, up to whole vectors. */
    float *memory;
    seat_layout at;
} head;

static size_t length_of(const int32_t *offsets, size_t sequence) {
    return (size_t)(offsets[sequence + 1] - offsets[sequence]);
}

/* The end of the keys that the mask lets through, if it only hides the others; otherwise 0. */
static size_t end_of_unmasked(const float *mask, size_t keys, float mask_value) {
    if (!(mask_value <= ATTENTION_HIDING_VALUE))
        return 0;
    size_t end = 0;
    for (size_t i = 0; i < keys; i++) {
        if (mask[i] == 1)
            end = i + 1;
        else if (mask[i] != 0)
            return 0;
    }
    return end;
}

static head start_head(const training_pass *pass, size_t task, int seat) {
    const attention_job *job = pass->job;
    size_t sequence = task / job->heads;
    head h = {.pass = pass,
              .index = task % job->heads,
              .column = task % job->heads * job->head_size,
              .first_query = (size_t)job->query_offsets[sequence],
              .queries = length_of(job->query_offsets, sequence),
              .first_key = (size_t)job->key_offsets[sequence],
              .all_keys = length_of(job->key_offsets, sequence),
              .memory = pass->scratch + (size_t)seat * pass->seat_floats};
    const float *mask = job->mask ? job->mask + h.first_key : NULL;
    size_t unmasked = mask ? end_of_unmasked(mask, h.all_keys, job->mask_value) : 0;
    h.keys = unmasked > 0 ? unmasked : h.all_keys;
    h.scored = size_round_up(h.keys, pass->kernels->lanes);
    h.at = lay_out(h.keys, job->head_size);

    float *bias = h.memory + h.at.bias;
    for (size_t i = 0; i < h.scored; i++) {
        if (i >= h.keys || (unmasked > 0 && mask[i] == 0))
            bias[i] = -INFINITY;
        else
            bias[i] = mask && unmasked == 0 ? (1 - mask[i]) * job->mask_value : 0;
    }
    return h;
}

/* The head's part of some rows of a matrix. */
typedef struct rows {
    float *data;
    size_t stride;
} rows;

static rows rows_at(const head *h, const float *matrix, size_t stride, size_t first) {
    return (rows){(float *)matrix + first * stride + h->column, stride};
}

static rows rows_from(rows r, size_t first) {
    return (rows){r.data + first * r.stride, r.stride};
}

static rows rows_by_key(const head *h, size_t place) {
    return (rows){h->memory + place, h->at.stride};
}

static void clear_rows(const head *h, rows r, size_t first, size_t end) {
    for (size_t row = first; row < end; row++)
        memset(r.data + row * r.stride, 0, h->pass->job->head_size * sizeof(float));
}

/* A head has only a few lines of each row, which the processor's own prefetcher cannot follow. */
static void prefetch_rows(const head *h, rows r, size_t first, size_t end) {
    for (size_t row = first; row < end; row++)
        for (size_t i = 0; i < h->pass->job->head_size; i += LINE_FLOATS)
            __builtin_prefetch(r.data + row * r.stride + i, 0, 2);
}

static void prefetch_for_next_tile(const head *h, rows by_query, size_t query) {
    prefetch_rows(h, by_query, query + TILE_ROWS, size_min(query + TILE_ROWS + 1, h->queries));
}

static packed_matrix pack_down(const head *h, size_t place, rows source, size_t count) {
    packed_matrix m = {h->memory + place, count, h->pass->job->head_size, MATRIX_FLOAT32};
    gemm_pack_rows(h->pass->kernels, &m, 0, count, source.data, source.stride);
    return m;
}

/* With a column for each key. The zeros after them count too, since whole vectors are quicker. */
static packed_matrix pack_across(const head *h, size_t place, rows source) {
    packed_matrix m = {h->memory + place, h->pass->job->head_size, h->keys, MATRIX_FLOAT32};
    gemm_pack_columns(h->pass->kernels, &m, 0, h->keys, source.data, source.stride);
    m.columns = h->scored;
    return m;
}

/* The size of the first of the nearly equal pieces, of at most `most`, that `left` is cut into. */
static size_t next_piece(size_t left, size_t most) {
    return size_divide_up(left, size_divide_up(left, most));
}

/* c = a b, or if `resume` c += a b, for `count` rows. */
static void multiply(const head *h, rows c, rows a, size_t count, const packed_matrix *b,
                     bool resume) {
    const kernel_set *kernels = h->pass->kernels;
    gemm_tile tile = {
        .depth = b->depth, .a_stride = a.stride, .c_stride = c.stride, .resume = resume};
    for (size_t row = 0; row < count; row += tile.rows) {
        tile.rows = next_piece(count - row, TILE_ROWS);
        tile.a = a.data + row * a.stride;
        for (size_t column = 0; column < b->columns; column += kernels->panel_columns) {
            panel p = panel_at(kernels, b, column);
            tile.columns = p.columns;
            tile.b = p.data;
            tile.c = c.data + row * c.stride + column;
            kernels->multiply(&tile);
        }
    }
}

/* Turns one query's scores into weights, and returns their sum. */
static float weigh(const head *h, float *scores) {
    return h->pass->kernels->weigh_scores(scores, h->memory + h->at.bias, h->scored,
                                          h->pass->job->scale);
}

static drop_line line_of_query(const head *h, size_t query) {
    return drop_line_of(h->pass->pattern,
                        (h->first_query + query) * h->pass->job->heads + h->index);
}

static void forward_task(void *context, size_t task, int seat) {
    const training_pass *pass = context;
    const attention_job *job = pass->job;
    const head h = start_head(pass, task, seat);
    rows q = rows_at(&h, job->q, job->q_stride, h.first_query);
    rows out = rows_at(&h, job->out, pass->width, h.first_query);
    if (h.keys == 0 || h.queries == 0) {
        clear_rows(&h, out, 0, h.queries);
        return;
    }
    rows k = rows_at(&h, job->k, job->k_stride, h.first_key);
    rows v = rows_at(&h, job->v, job->v_stride, h.first_key);
    rows weights = rows_by_key(&h, h.at.weights);
    packed_matrix keys = pack_across(&h, h.at.keys_across, k);
    packed_matrix values = pack_down(&h, h.at.down, v, h.keys);

    for (size_t query = 0, count; query < h.queries; query += count) {
        count = next_piece(h.queries - query, TILE_ROWS);
        multiply(&h, weights, rows_from(q, query), count, &keys, false);
        for (size_t i = 0; i < count; i++) {
            float *row = rows_from(weights, i).data;
            drop_line line = line_of_query(&h, query + i);
            prefetch_for_next_tile(&h, q, query + i);
            prefetch_for_next_tile(&h, out, query + i);
            line.scale /= weigh(&h, row);
            pass->kernels->backward->drop(&line, row, row, NULL, h.scored);
        }
        multiply(&h, rows_from(out, query), weights, count, &values, false);
    }
}

/* What the backward pass reads and writes of one head. */
typedef struct head_operands {
    rows q, dout, dq, dk, dv;
    packed_matrix keys_across, values_across, keys_down;
} head_operands;

/* Finds dq for a tile of queries, and leaves their S and G in the block, from its row `row` on. */
static void backward_tile(const head *h, const head_operands *o, size_t query, size_t count,
                          size_t row) {
    rows weights = rows_by_key(h, h->at.weights);
    rows shares = rows_from(rows_by_key(h, h->at.shares), row);
    rows slopes = rows_from(rows_by_key(h, h->at.slopes), row);
    multiply(h, weights, rows_from(o->q, query), count, &o->keys_across, false);
    multiply(h, slopes, rows_from(o->dout, query), count, &o->values_across, false);
    for (size_t i = 0; i < count; i++) {
        float *scores = rows_from(weights, i).data;
        prefetch_for_next_tile(h, o->q, query + i);
        prefetch_for_next_tile(h, o->dout, query + i);
        prefetch_for_next_tile(h, o->dq, query + i);
        h->pass->kernels->backward->score_gradient(
            &(score_row){.count = h->scored,
                         .weights = scores,
                         .sum = weigh(h, scores),
                         .scale = h->pass->job->scale,
                         .drop = line_of_query(h, query + i),
                         .shares = rows_from(shares, i).data,
                         .slopes = rows_from(slopes, i).data});
    }
    multiply(h, rows_from(o->dq, query), slopes, count, &o->keys_down, false);
}

/* Adds to `sums`, which the first block sets, the transpose of S or G times the block's rows. */
static void add_block(const head *h, rows sums, size_t place, rows by_query, size_t first,
                      size_t count) {
    rows turned = {h->memory + h->at.turned, BLOCK_QUERIES};
    h->pass->kernels->transpose(turned.data, turned.stride, h->memory + place, h->at.stride,
                                h->keys, count);
    packed_matrix block = pack_down(h, h->at.block, rows_from(by_query, first), count);
    multiply(h, sums, turned, h->keys, &block, first > 0);
}

static void backward_block(const head *h, const head_operands *o, size_t first, size_t count) {
    for (size_t row = 0, height; row < count; row += height) {
        height = next_piece(count - row, TILE_ROWS);
        backward_tile(h, o, first + row, height, row);
    }
    add_block(h, o->dk, h->at.slopes, o->q, first, count);
    add_block(h, o->dv, h->at.shares, o->dout, first, count);
}

static void backward_task(void *context, size_t task, int seat) {
    const training_pass *pass = context;
    const attention_job *job = pass->job;
    const attention_gradients *g = pass->gradients;
    const head h = start_head(pass, task, seat);
    head_operands o = {.q = rows_at(&h, job->q, job->q_stride, h.first_query),
                       .dout = rows_at(&h, g->dout, pass->width, h.first_query),
                       .dq = rows_at(&h, g->dq, pass->width, h.first_query),
                       .dk = rows_at(&h, g->dk, pass->width, h.first_key),
                       .dv = rows_at(&h, g->dv, pass->width, h.first_key)};
    size_t used_keys = h.queries > 0 ? h.keys : 0;
    clear_rows(&h, o.dk, used_keys, h.all_keys);
    clear_rows(&h, o.dv, used_keys, h.all_keys);
    if (used_keys == 0) {
        clear_rows(&h, o.dq, 0, h.queries);
        return;
    }
    rows k = rows_at(&h, job->k, job->k_stride, h.first_key);
    rows v = rows_at(&h, job->v, job->v_stride, h.first_key);
    o.keys_down = pack_down(&h, h.at.down, k, h.keys);
    o.keys_across = pack_across(&h, h.at.keys_across, k);
    o.values_across = pack_across(&h, h.at.values_across, v);

    for (size_t query = 0, count; query < h.queries; query += count) {
        count = next_piece(h.queries - query, BLOCK_QUERIES);
        backward_block(&h, &o, query, count);
    }
}

static void run_pass(compute on, training_pass pass, pool_task task) {
    const attention_job *job = pass.job;
    size_t longest = 0, pairs = 0;
    for (size_t s = 0; s < job->sequences; s++) {
        size_t keys = length_of(job->key_offsets, s);
        longest = size_max(longest, keys);
        pairs += length_of(job->query_offsets, s) * keys;
    }
    pass.width = job->heads * job->head_size;
    pass.seat_floats = lay_out(longest, job->head_size).end;
    if (pass.width > 0)
        pool_run(threads_for(on, size_mul(pairs, 2 * pass.width), LEAST_SHARE),
                 job->sequences * job->heads, task, &pass);
}

void drop_attention_run(compute on, const attention_job *job, const drop_pattern *pattern,
                        void *scratch) {
    run_pass(on, (training_pass){on.kernels, job, pattern, .scratch = scratch}, forward_task);
}

void drop_attention_gradient(compute on, const attention_job *job, const drop_pattern *pattern,
                             const attention_gradients *gradients, void *scratch) {
    run_pass(on, (training_pass){on.kernels, job, pattern, gradients, .scratch = scratch},
             backward_task);
}
