/* What must be known of a BERT besides its weights. */
#ifndef THAW_FORMATS_BERT_CONFIG_H
#define THAW_FORMATS_BERT_CONFIG_H

#include "ops/build.h"
#include "text/predict.h"

typedef enum bert_size {
    BERT_WORDS,
    BERT_POSITIONS,
    BERT_SEGMENTS,
    BERT_WIDTH,
    BERT_INNER_WIDTH,
    BERT_LAYERS,
    BERT_HEADS,
    BERT_SIZES
} bert_size;

enum { BERT_MAX_LAYERS = 4096 };

#define BERT_EPSILON 1e-12
#define BERT_DROPOUT 0.1
#define BERT_DEVIATION 0.02 /* Of new weights. */

typedef struct bert_activation {
    const char *name;
    const op_def *op; /* NULL for none at all. */
    bool gates;       /* x op(x), not op(x). */
} bert_activation;

/* By the name that `transformers` gives it, or that of its torch class; NULL if it is unknown. */
const bert_activation *bert_find_activation(const char *name);

/* The first name of that function that starts with `prefix`, or NULL. */
const char *bert_name_activation(const op_def *op, bool gates, const char *prefix);

value *bert_activate(builder *b, const bert_activation *f, value *x);

/* What a config says of training. */
typedef struct bert_recipe {
    bool is_stated;
    float hidden_dropout, attention_dropout, classifier_dropout, tagger_dropout;
    float initial_deviation;
} bert_recipe;

/* A source that does not know a size or the activation leaves it zero. */
typedef struct bert_config {
    int64_t sizes[BERT_SIZES];
    const bert_activation *activation;
    double epsilon, mask_value;
    int64_t labels;    /* 0 for as many as the head's weights have. */
    score_kind scores; /* Of a classifier. */
    bool untied;       /* Words are scored by a matrix of their own, not by their embeddings. */
    bert_recipe recipe;
} bert_config;

#endif
