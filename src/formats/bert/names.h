/* What each library calls the weights and the tensors of a BERT. A weight's name is that of its
 * module, a separator, and that of its part. */
#ifndef THAW_FORMATS_BERT_NAMES_H
#define THAW_FORMATS_BERT_NAMES_H

#include "model/model.h"

typedef enum bert_part {
    BERT_MATRIX, /* [out, in]; but [in, out] under the name "kernel". */
    BERT_BIAS,
    BERT_TABLE,
    BERT_SCALE,
    BERT_SHIFT,
    BERT_PARTS
} bert_part;

enum { BERT_SPELLINGS = 3 };

/* What holds for all the models of one library. */
typedef struct bert_dialect {
    const char *separator;
    const char *parts[BERT_PARTS][BERT_SPELLINGS]; /* The usual one first. */
    const char *inputs[INPUT_ROLES], *states, *pooled;
    thaw_dtype input_type;
    bool lists_all_outputs; /* With a head, the encoder's and `probabilities` too. */
} bert_dialect;

/* A NULL name is a module that the model does not have. */
typedef struct bert_names {
    const bert_dialect *dialect;
    const char *scope;    /* Before the encoder's names. PyTorch omits it if there is no head. */
    bool mask_is_boolean; /* All but 0 counts as 1. */
    bool spares_attention_output; /* As in training_hints. */
    double tensorflow_mask;       /* What TensorFlow's form of the model adds to a masked score. */

    /* The encoder's modules. A layer's are under `layer` and its number. */
    const char *words, *positions, *segments, *embedding_norm, *pooler, *layer;
    const char *query, *key, *value, *attention_out, *attention_norm, *expand, *contract, *out_norm;

    /* The heads' modules. A `pre_classifier` takes the pooler's place. */
    const char *pre_classifier;
    const op_def *pre_classifier_op;
    const char *classifier, *tagger, *answerer, *next_sentence;
    const char *fill_transform, *fill_norm, *fill_decoder, *fill_bias;
} bert_names;

/* transformers' two families, Google's modeling.py, and the TensorFlow Model Garden. */
extern const bert_names names_of_bert, names_of_distilbert, names_of_google, names_of_garden;

#endif
