/* Attention's driver. A task packs one head's keys and values, which then stay in the cache. For a
 * tile of queries at a time it scores all the keys, weighs them, and sums the values. The division
 * that ends the softmax is left until then, when there are fewer numbers to divide.
 *
 * A head's rows are short and far apart, which processors do not foresee. So a thread claims its
 * next task early, and prefetches a share of it with each tile. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "kernels/set.h"

enum {
    TASKS_PER_THREAD = 4,
    LEAST_QUERIES = 4 * TILE_ROWS, /* Fewer would not pay for packing the head again. */
    MOST_PREFETCHED = 160,         /* More rows would push the head at hand out of the cache. */
    LEAST_SHARE = 128 << 10        /* Multiply-adds that pay for waking a thread. */
};

typedef struct attention {
    const kernel_set *kernels;
    const attention_job *job;
    float *scratch;
    size_t longest;
    size_t blocks, block_queries; /* How each head's queries are shared between tasks. */
    size_t tasks;
    atomic_size_t next_task;
} attention;

/* Some queries of one head of one sequence. No queries mark the end. */
typedef struct task {
    size_t sequence, column;
    size_t first_query, queries;
} task;

/* One seat's scratch memory, holding one head of one sequence. */
typedef struct head {
    packed_matrix keys; /* Transposed. */
    packed_matrix values;
    float *bias; /* What the mask adds to each key's score. */
    float *scores;
    size_t score_stride;
} head;

/* Sizes in floats, each a whole number of cache lines. */
static size_t packed_room(size_t keys, size_t head_size) {
    return size_mul(size_round_up(keys, LINE_FLOATS), size_round_up(head_size, LINE_FLOATS));
}

/* One line more than the scores need, so that rows for 1,024 keys do not lie 4 KiB apart. */
static size_t row_room(size_t keys) {
    return size_add(size_round_up(keys, LINE_FLOATS), LINE_FLOATS);
}

static size_t seat_room(size_t keys, size_t head_size) {
    return size_add(size_mul(2, packed_room(keys, head_size)),
                    size_mul(1 + TILE_ROWS, row_room(keys)));
}

static head place_head(float *memory, size_t keys, size_t head_size) {
    size_t packed = packed_room(keys, head_size);
    return (head){.keys = {memory, head_size, keys},
                  .values = {memory + packed, keys, head_size},
                  .bias = memory + 2 * packed,
                  .scores = memory + 2 * packed + row_room(keys),
                  .score_stride = row_room(keys)};
}

size_t attention_scratch_bytes(compute on, size_t longest, size_t head_size) {
    size_t seats = (size_t)threads_for(on, POOL_MAX_THREADS, 1);
    return size_mul(seat_room(longest, head_size), seats * sizeof(float));
}

static size_t length_of(const int32_t *offsets, size_t sequence) {
    return (size_t)(offsets[sequence + 1] - offsets[sequence]);
}

/* How many keys the mask lets through, if it does nothing but hide the others; otherwise 0. */
static size_t count_unmasked(const float *mask, size_t keys, float mask_value) {
    if (!(mask_value <= ATTENTION_HIDING_VALUE))
        return 0;
    size_t ones = 0, zeros = 0;
    for (size_t i = 0; i < keys; i++) {
        ones += mask[i] == 1;
        zeros += mask[i] == 0;
    }
    return ones + zeros == keys ? ones : 0;
}

/* Packs `count` keys and values, from the job's row `row`, as the head's from `first` on. */
static void pack_keys(const attention *a, const head *h, size_t first, size_t count, size_t row,
                      size_t column) {
    const attention_job *job = a->job;
    gemm_pack_columns(a->kernels, &h->keys, first, count, job->k + row * job->k_stride + column,
                      job->k_stride);
    gemm_pack_rows(a->kernels, &h->values, first, count, job->v + row * job->v_stride + column,
                   job->v_stride);
}

static void pack_unmasked_keys(const attention *a, const head *h, const float *mask, size_t keys,
                               size_t row, size_t column) {
    size_t packed = 0;
    for (size_t start = 0, end; start < keys; start = end + 1) {
        for (end = start; end < keys && mask[end] == 1;)
            end++;
        pack_keys(a, h, packed, end - start, row + start, column);
        packed += end - start;
    }
}

static head load_head(const attention *a, size_t sequence, size_t column, int seat) {
    const attention_job *job = a->job;
    size_t row = (size_t)job->key_offsets[sequence], keys = length_of(job->key_offsets, sequence);
    const float *mask = job->mask ? job->mask + row : NULL;
    size_t unmasked = mask ? count_unmasked(mask, keys, job->mask_value) : 0;
    size_t kept = unmasked > 0 ? unmasked : keys;
    float *memory = a->scratch + (size_t)seat * seat_room(a->longest, job->head_size);
    head h = place_head(memory, kept, job->head_size);

    if (unmasked > 0)
        pack_unmasked_keys(a, &h, mask, keys, row, column);
    else
        pack_keys(a, &h, 0, keys, row, column);

    for (size_t i = 0; i < kept; i++)
        h.bias[i] = mask && unmasked == 0 ? (1 - mask[i]) * job->mask_value : 0;
    for (size_t i = kept; i < h.score_stride; i++)
        h.bias[i] = -INFINITY;
    return h;
}

/* Multiplies one tile of rows by every panel of `b`. */
static void multiply(const kernel_set *kernels, gemm_tile tile, const packed_matrix *b) {
    float *c = tile.c;
    tile.depth = b->depth;
    for (size_t column = 0; column < b->columns; column += kernels->panel_columns) {
        panel p = panel_at(kernels, b, column);
        tile.columns = p.columns;
        tile.b = p.data;
        tile.c = c + column;
        kernels->multiply(&tile);
    }
}

static void attend(const attention *a, const head *h, size_t row, size_t rows, size_t column) {
    const attention_job *job = a->job;
    const kernel_set *kernels = a->kernels;
    size_t out_stride = job->heads * job->head_size;
    float *out = job->out + row * out_stride + column;

    /* The zeros after the keys are scored too, since whole vectors are quicker. */
    packed_matrix keys = h->keys;
    keys.columns = size_round_up(keys.columns, kernels->lanes);
    multiply(kernels,
             (gemm_tile){.rows = rows,
                         .a = job->q + row * job->q_stride + column,
                         .a_stride = job->q_stride,
                         .c = h->scores,
                         .c_stride = h->score_stride},
             &keys);

    float sums[TILE_ROWS];
    for (size_t i = 0; i < rows; i++)
        sums[i] = kernels->weigh_scores(h->scores + i * h->score_stride, h->bias, keys.columns,
                                        job->scale);
    multiply(kernels,
             (gemm_tile){.rows = rows,
                         .a = h->scores,
                         .a_stride = h->score_stride,
                         .c = out,
                         .c_stride = out_stride},
             &h->values);
    if (keys.columns == 0) /* The sums of no values are zeros already. */
        return;
    for (size_t i = 0; i < rows; i++)
        kernels->scale(out + i * out_stride, job->head_size, 1 / sums[i]);
}

static task claim_task(attention *a) {
    const attention_job *job = a->job;
    for (size_t index; (index = atomic_fetch_add(&a->next_task, 1)) < a->tasks;) {
        size_t head_index = index / a->blocks, sequence = head_index / job->heads;
        size_t row = (size_t)job->query_offsets[sequence] + index % a->blocks * a->block_queries;
        size_t end = size_min(row + a->block_queries, (size_t)job->query_offsets[sequence + 1]);
        if (row < end)
            return (task){sequence, head_index % job->heads * job->head_size, row, end - row};
    }
    return (task){0};
}

/* Asks for part `part` of `parts` of the rows that a task reads and writes. */
static void prefetch_task(const attention_job *job, const task *t, size_t part, size_t parts) {
    size_t keys = length_of(job->key_offsets, t->sequence), width = job->head_size;
    if (t->queries == 0 || keys > MOST_PREFETCHED)
        return;
    size_t share = size_divide_up(size_max(keys, t->queries), parts), first = part * share;
    if (first < keys) {
        size_t row = (size_t)job->key_offsets[t->sequence] + first;
        size_t rows = size_min(share, keys - first);
        prefetch_block(job->k + row * job->k_stride + t->column, job->k_stride, rows, width);
        prefetch_block(job->v + row * job->v_stride + t->column, job->v_stride, rows, width);
    }
    if (first < t->queries) {
        size_t row = t->first_query + first, rows = size_min(share, t->queries - first);
        size_t out_stride = job->heads * width;
        prefetch_block(job->q + row * job->q_stride + t->column, job->q_stride, rows, width);
        prefetch_block(job->out + row * out_stride + t->column, out_stride, rows, width);
    }
}

static void work(void *context, size_t index, int seat) {
    (void)index;
    attention *a = context;
    for (task now = claim_task(a), next; now.queries > 0; now = next) {
        next = claim_task(a);
        head h = load_head(a, now.sequence, now.column, seat);
        size_t count = size_divide_up(now.queries, TILE_ROWS);
        row_tiles tiles = {count, now.queries / count, now.queries % count};
        for (size_t i = 0; i < count; i++) {
            size_t top = tile_top(&tiles, i);
            prefetch_task(a->job, &next, i, count);
            attend(a, &h, now.first_query + top, tile_top(&tiles, i + 1) - top, now.column);
        }
    }
}

void attention_run(compute on, const attention_job *job, void *scratch) {
    attention a = {.kernels = on.kernels, .job = job, .scratch = scratch};
    size_t most_queries = 0, pairs = 0;
    for (size_t s = 0; s < job->sequences; s++) {
        size_t queries = length_of(job->query_offsets, s), keys = length_of(job->key_offsets, s);
        most_queries = size_max(most_queries, queries);
        a.longest = size_max(a.longest, keys);
        pairs += queries * keys;
    }
    if (most_queries == 0 || job->heads == 0 || job->head_size == 0)
        return;

    /* Heads are split only as far as it takes to keep the threads evenly busy. */
    size_t all_pairs = size_mul(pairs, job->heads);
    int threads = threads_for(on, size_mul(all_pairs, 2 * job->head_size), LEAST_SHARE);
    size_t task_pairs = all_pairs / (threads > 1 ? (size_t)threads * TASKS_PER_THREAD : 1);
    size_t task_queries = size_max(task_pairs / size_max(a.longest, 1), LEAST_QUERIES);
    a.blocks = size_divide_up(most_queries, task_queries);
    a.block_queries = size_divide_up(most_queries, a.blocks);
    a.tasks = job->sequences * job->heads * a.blocks;
    pool_run(threads, (size_t)threads, work, &a);
}
