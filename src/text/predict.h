/* From texts to findings. This layer tokenizes, windows, batches and decodes; the model in the
 * middle is a callback. */
#ifndef THAW_TEXT_PREDICT_H
#define THAW_TEXT_PREDICT_H

#include <thaw/session.h>

#include "text/labels.h"
#include "text/tokenizer.h"

/* What the numbers that a head gives are. */
typedef enum score_kind {
    SCORES_LOGITS,        /* To go through a softmax. */
    SCORES_BINARY_LOGITS, /* To go through a sigmoid, each alone. */
    SCORES_FINAL,         /* Probabilities, regressed values or vectors, to report as they are. */
    SCORES_LABEL_IDS      /* One number, the label's index. It has no score, and is given 1. */
} score_kind;

typedef struct text_task {
    thaw_task task;
    const thaw_tokenizer *tokenizer;
    label_list labels; /* For classify and tag: one for each score. None gives LABEL_0 and on. */
    score_kind scores;
    bool per_token;         /* For embed: a vector for each token, not one for the text. */
    size_t max_tokens;      /* In a row, special tokens included. */
    bool max_tokens_chosen; /* By the user. Otherwise answering reads at most 384 at a time. */
} text_task;

/* Rows of tokens, end to end, with no padding. Row r is from offsets[r] to offsets[r + 1].
 * `picks` are the tokens that scores are wanted for, in order, with `pick_offsets` dividing them
 * by row: each [MASK] for fill, and otherwise each row's first token. */
typedef struct token_batch {
    size_t rows, tokens, pick_count;
    const int32_t *ids, *segments, *positions;
    const int32_t *offsets;
    const int32_t *picks, *pick_offsets;
} token_batch;

/* `width` numbers for each token (tag, answer, embed by token) or for each pick (the rest).
 * For answer, they are the start and the end score. Valid until the next batch. */
typedef struct batch_scores {
    const float *values;
    size_t width;
} batch_scores;

/* The tokens that a batch holds; only a single row passes it. With fewer, reading the weights takes
 * a larger share of the time, and with more the activations leave the cache. */
enum { BATCH_TOKENS = 1024 };

typedef struct text_workspace text_workspace;
void text_workspace_free(text_workspace *w);

typedef struct text_model {
    thaw_status (*run)(void *context, const token_batch *batch, batch_scores *out, thaw_error *err);
    void *context;
    meter *meter;
    const reporter *reporter;
    /* Gains the texts, the tokens and the time to tokenize and decode. May be NULL. */
    thaw_session_stats *stats;
    text_workspace **workspace; /* Where working memory is kept between calls. May be NULL. */
} text_model;

thaw_status text_predict(thaw_predictions **out, const text_task *task, const text_model *model,
                         const thaw_text *texts, size_t count, thaw_error *err);

#endif
