/* From a model's scores to findings. Rows arrive in order, so a text's windows come together. */
#ifndef THAW_TEXT_DECODE_H
#define THAW_TEXT_DECODE_H

#include "base/name_table.h"
#include "text/predictions.h"
#include "text/rows.h"
#include "text/unicode.h"

typedef struct scored_row {
    const char *text;         /* The one that findings point into: for answer, the context. */
    const text_token *tokens; /* The whole row, with [CLS] and [SEP]. */
    size_t count;
    token_range own;     /* The tokens to find entities or an answer in. */
    const float *values; /* From those of the row's first token, or first pick. */
    bool last;
} scored_row;

/* The entity that the tokens so far end in. */
typedef struct open_entity {
    const char *type; /* NULL if there is none. */
    text_span span;
    double total_score;
    size_t scored;
    bool ended; /* A label has said so; only the rest of the word may still join. */
} open_entity;

/* The answers from the windows so far. Those that read the same in lower case are one. */
typedef struct answer_pool {
    VEC(struct pooled_answer) answers;
    name_table places;
    arena keys;
    buffer key; /* The one in hand. */
} answer_pool;

/* A zeroed one is ready for decoder_start(). */
typedef struct decoder {
    const text_task *task;
    thaw_predictions *results;
    size_t width;
    label_list labels; /* Copies, which belong to the results. */
    VEC(float) scores; /* Room for `width` of them. */
    VEC(size_t) ranks;

    size_t texts_done;
    VEC(finding) found; /* In the text in hand. */
    point_counter counter;

    struct tag_meaning *tags; /* One for each label, beside them. */
    open_entity entity;
    answer_pool pool;
} decoder;

/* Forgets any earlier texts, but keeps the working memory that they needed. */
void decoder_start(decoder *d, const text_task *task, thaw_predictions *results);

/* Before each batch: checks that the model gives as many numbers as the task needs. */
thaw_status decoder_expect(decoder *d, size_t width, thaw_error *err);
thaw_status decode_row(decoder *d, const scored_row *row, thaw_error *err);
void decoder_free(decoder *d);

/* For the decoders of the tasks. */

/* Turns `count` values into the scores to report. `out` may be `values`. */
thaw_status to_scores(float *out, const float *values, size_t count, score_kind kind,
                      thaw_error *err);

/* The best of the labels that `width` values score, or the one whose index they give. */
thaw_status best_label(size_t *label, float *score, decoder *d, const float *values,
                       thaw_error *err);

/* `label` must live as long as the results. */
thaw_status add_finding(decoder *d, const char *label, float score, text_span span,
                        thaw_error *err);

thaw_status prepare_tags(decoder *d, thaw_error *err);
thaw_status decode_tags(decoder *d, const scored_row *row, thaw_error *err);

thaw_status decode_answer(decoder *d, const scored_row *row, thaw_error *err);
void answer_pool_clear(answer_pool *pool);
void answer_pool_free(answer_pool *pool);

#endif
