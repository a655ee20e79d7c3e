/* Finding a BERT in a model of any source: by the structure of its fused graph, never by names.
 *
 * What is found is a description: which weight plays which part, and the settings that the graph
 * implies. A graph that departs from the pattern is THAW_ERROR_UNSUPPORTED, and the message names
 * the op at which it does. The weights belong to the model or to the fused_model. */
#ifndef THAW_MODEL_ANATOMY_ANATOMY_H
#define THAW_MODEL_ANATOMY_ANATOMY_H

#include "model/fused.h"

/* `return ANATOMY_REFUSE(v, "a layer norm", err)`: the graph has `v` where that should be. */
#define ANATOMY_REFUSE(v, expected, err)                                                           \
    (anatomy_describe_refusal((v), (expected), (err)), THAW_ERROR_UNSUPPORTED)
void anatomy_describe_refusal(const value *v, const char *expected, thaw_error *err);

typedef struct anatomy_activation {
    const op_def *op; /* NULL for none. */
    bool gates;       /* x op(x), not op(x). */
} anatomy_activation;

typedef struct anatomy_dense {
    const weight *matrix; /* NULL where there is no such layer. */
    const weight *bias;   /* May be NULL. */
    int64_t in, out;
    bool transposed; /* The matrix is [out, in]. */
    anatomy_activation activation;
    const value *value; /* Where it stands in the graph. */
} anatomy_dense;

typedef struct anatomy_norm {
    const weight *gamma, *beta; /* Either may be NULL. */
} anatomy_norm;

typedef struct anatomy_table {
    const weight *weight; /* NULL where there is no such table. */
    int64_t rows;
} anatomy_table;

typedef struct anatomy_layer {
    anatomy_dense query, key, value, attention_out, expand, contract;
    anatomy_norm attention_norm, out_norm;
    double query_gain; /* Of the scores, beyond the usual 1 / sqrt(head size). */
    const value *output;
} anatomy_layer;

enum { EVERY_SEGMENT = -1 };

typedef struct anatomy_encoder {
    anatomy_table words, positions, segments;
    int64_t only_segment; /* The one row that a graph with no segment input uses. */
    anatomy_norm embedding_norm;
    anatomy_layer *layers;
    size_t layer_count;
    int64_t width, inner_width, heads;
    double epsilon;
    anatomy_activation activation;
    const value *embedded; /* What the first layer reads. */
    value *states;         /* What the last gives: a vector for each token, in some shape. */
} anatomy_encoder;

/* What the last layer of a fused graph gives: the second layer norm after the last attention. */
thaw_status anatomy_find_states(value **out, const graph *g, thaw_error *err);

/* `f` was made for text from `m`, and holds the layers' records. */
thaw_status anatomy_find_encoder(anatomy_encoder *out, fused_model *f, const thaw_model *m,
                                 thaw_error *err);

/* In the order in which sentence-transformers joins their vectors. */
typedef enum anatomy_pooling {
    ANATOMY_POOL_FIRST,
    ANATOMY_POOL_MAX,
    ANATOMY_POOL_MEAN,
    ANATOMY_POOL_SUM_OVER_ROOT,
    ANATOMY_POOLINGS
} anatomy_pooling;

enum { ANATOMY_MAX_STEPS = 8 };

/* Layers in a row, on pooled vectors or on every token's. */
typedef struct anatomy_chain {
    unsigned poolings; /* A bit for each anatomy_pooling; none for every token. */
    anatomy_dense steps[ANATOMY_MAX_STEPS]; /* One with no matrix scales a vector to length 1. */
    size_t count;
} anatomy_chain;

/* What the outputs put on the encoder. All of it may be absent. */
typedef struct anatomy_heads {
    anatomy_dense pooler, pre_classifier; /* On the first token: with tanh, and with ReLU. */
    anatomy_dense classifier;             /* On either of those. */
    anatomy_dense tagger, spans;
    anatomy_dense fill_transform, fill_decoder;
    anatomy_norm fill_norm;
    anatomy_chain sentence;
    score_kind scores; /* Of the classifier. */
} anatomy_heads;

/* The heads that `transformers` and sentence-transformers have. A softmax, a sigmoid or an argmax
 * after a head is no part of it. */
thaw_status anatomy_find_heads(anatomy_heads *out, const anatomy_encoder *e, const fused_model *f,
                               const thaw_model *m, thaw_error *err);

/* Whether `v` is a dense layer with tanh on the first token's vector. Of `e`, only the states and
 * the width are needed. */
bool anatomy_is_pooler(value *v, const anatomy_encoder *e, const fused_model *f);

typedef struct anatomy {
    fused_model fused;
    anatomy_encoder encoder;
    anatomy_heads heads;
} anatomy;

/* All three steps. Free `out->fused` whatever the outcome. */
thaw_status anatomy_find(anatomy *out, const thaw_model *m, thaw_error *err);

#endif
