/* Choosing an answer as the question-answering pipeline of `transformers` does: each window offers
 * its best spans, these are widened to whole words, and those that then read the same add up. */
#include <stdlib.h>

#include "base/checked.h"
#include "base/utf8.h"
#include "text/decode.h"

enum { MAX_ANSWER_TOKENS = 15, SPANS_PER_WINDOW = 12 };
enum { FINAL_SIGMA = 0x3c2, SIGMA = 0x3c3 };

typedef struct pooled_answer {
    text_span span;
    double score;
} pooled_answer;

typedef struct scored_span {
    size_t first, last; /* Counted from the first token of the window's context. */
    float score;
} scored_span;

/* One of the two scores, for each token of the context. [CLS], where a model puts "no answer",
 * takes its share of the softmax, and so follows them in `out`. */
static thaw_status edge_scores(float *out, const scored_row *row, size_t edge, score_kind kind,
                               thaw_error *err) {
    size_t count = range_size(row->own);
    for (size_t i = 0; i < count; i++)
        out[i] = row->values[2 * (row->own.from + i) + edge];
    out[count] = row->values[edge];
    return to_scores(out, out, count + 1, kind, err);
}

static size_t best_spans(scored_span best[SPANS_PER_WINDOW + 1], const float *starts,
                         const float *ends, size_t tokens) {
    size_t count = 0;
    for (size_t first = 0; first < tokens; first++)
        for (size_t last = first; last < size_min(first + MAX_ANSWER_TOKENS, tokens); last++) {
            scored_span span = {first, last, starts[first] * ends[last]};
            size_t at = count;
            for (; at > 0 && span.score > best[at - 1].score; at--)
                best[at] = best[at - 1];
            best[at] = span;
            count = size_min(count + 1, SPANS_PER_WINDOW);
        }
    return count;
}

static text_span widen(const scored_row *row, scored_span span) {
    size_t first = row->own.from + span.first, last = row->own.from + span.last;
    while (first > row->own.from && row->tokens[first].continues)
        first--;
    while (last + 1 < row->own.to && row->tokens[last + 1].continues)
        last++;
    return (text_span){row->tokens[first].span.start, row->tokens[last].span.end};
}

static void put_lower_case(buffer *out, const char *text, text_span span) {
    for (size_t at = span.start, length; at < span.end; at += length) {
        int32_t parts[UNICODE_MAX_PARTS];
        size_t count = unicode_lower(parts, utf8_decode(text + at, span.end - at, &length));
        for (size_t i = 0; i < count; i++) {
            char bytes[4];
            int32_t point = parts[i] == FINAL_SIGMA ? SIGMA : parts[i];
            buffer_append(out, bytes, unicode_encode(bytes, point));
        }
    }
}

static bool pool_add(answer_pool *pool, const char *text, pooled_answer answer) {
    buffer *key = &pool->key;
    key->size = 0;
    key->failed = false;
    put_lower_case(key, text, answer.span);
    if (key->failed)
        return false;
    size_t place = name_table_get(&pool->places, key->data, key->size);
    if (place != NAME_ABSENT) {
        pool->answers.items[place].score += answer.score;
        return true;
    }
    const char *kept = arena_copy(&pool->keys, key->data, key->size);
    return kept && VEC_PUSH(&pool->answers, answer) &&
           name_table_put(&pool->places, kept, key->size, pool->answers.count - 1);
}

static thaw_status offer_spans(decoder *d, const scored_row *row, thaw_error *err) {
    size_t tokens = range_size(row->own);
    if (!VEC_RESERVE(&d->scores, 2 * (tokens + 1)))
        return FAIL_MEMORY(err);
    float *starts = d->scores.items, *ends = starts + tokens + 1;
    TRY(edge_scores(starts, row, 0, d->task->scores, err));
    TRY(edge_scores(ends, row, 1, d->task->scores, err));

    scored_span best[SPANS_PER_WINDOW + 1];
    size_t count = best_spans(best, starts, ends, tokens);
    for (size_t i = 0; i < count; i++)
        if (!pool_add(&d->pool, row->text, (pooled_answer){widen(row, best[i]), best[i].score}))
            return FAIL_MEMORY(err);
    return THAW_OK;
}

thaw_status decode_answer(decoder *d, const scored_row *row, thaw_error *err) {
    TRY(offer_spans(d, row, err));
    if (!row->last || d->pool.answers.count == 0)
        return THAW_OK;
    pooled_answer best = d->pool.answers.items[0];
    for (size_t i = 1; i < d->pool.answers.count; i++)
        if (d->pool.answers.items[i].score > best.score)
            best = d->pool.answers.items[i];
    answer_pool_clear(&d->pool);
    return add_finding(d, "", (float)best.score, best.span, err);
}

void answer_pool_clear(answer_pool *pool) {
    pool->answers.count = 0;
    name_table_clear(&pool->places);
    arena_recycle(&pool->keys);
}

void answer_pool_free(answer_pool *pool) {
    free(pool->answers.items);
    name_table_free(&pool->places);
    arena_free(&pool->keys);
    buffer_free(&pool->key);
}
