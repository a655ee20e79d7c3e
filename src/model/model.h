/* A model: a graph before any pass, with its weights, its signatures and what it needs for text.
 * An importer fills one in; after that it never changes, but for its cache of programs. */
#ifndef THAW_MODEL_MODEL_H
#define THAW_MODEL_MODEL_H

#include <stdatomic.h>

#include <thaw/train.h>

#include "graph/builder.h"
#include "text/predict.h"

/* What a SavedModel's signature says of a tensor. It is shown, and never relied on. */
typedef struct declaration {
    const char *tensor_name;
    tensor_type type;
} declaration;

/* A tensor of the graph, under the name that callers use. */
typedef struct port {
    const char *name;
    value *value;
    const declaration *declared; /* Or NULL. */
} port;

typedef VEC(port) port_list;

typedef struct signature {
    const char *name; /* NULL where the format has no signatures. */
    port_list inputs, outputs;
    const char *method; /* A SavedModel's, as "tensorflow/serving/predict"; or NULL. */
} signature;

typedef enum input_role { INPUT_IDS, INPUT_MASK, INPUT_SEGMENTS, INPUT_ROLES } input_role;

/* What the source or the user said about using the model on text. What is zero or NULL here is
 * worked out from the graph when it is needed. */
typedef struct text_settings {
    thaw_tokenizer *tokenizer; /* Owned, unless it is that of the model's `source`. */
    label_list labels;
    thaw_task task;
    thaw_pooling pooling;
    const char *roles[INPUT_ROLES]; /* Names of tensors. */
    score_kind scores;              /* Of a classifier whose graph ends in no softmax or sigmoid. */
    bool outputs_are_vectors;       /* They were chosen for embedding, so none is a head. */
    int max_tokens;
} text_settings;

/* What the source said about training the model. Zero or NULL where it said nothing. */
typedef struct training_hints {
    bool states_dropout; /* The rates are the source's; otherwise an encoder's are BERT's, 0.1. */
    float hidden_dropout, attention_dropout, head_dropout;
    bool spares_attention_output; /* No dropout comes between it and its residual. */
    float initial_deviation;      /* Of the weights of a new head. */
    VEC(const char *) frozen;     /* The weights of layers that are not trainable. */
    thaw_loss loss;               /* What Keras compiled it with. */
    thaw_optimizer optimizer;
    double learning_rate;
    const char *unfollowed; /* What it asks for and training does not do, as a list in words. */
    const char *run;        /* The record of the fit that gave exactly this model, as JSON. */
} training_hints;

struct thaw_model {
    atomic_size_t holders;
    meter *meter;
    arena memory;         /* Names, weights' records, literals and labels. */
    const char *name;     /* As the user gave it, for messages. */
    const char *format;   /* As `inspect` shows it. */
    const char *obstacle; /* Why weights that were recognised got no graph, or NULL. */
    VEC(file *) files;
    VEC(const weight *) weights; /* Every named tensor in the files, used or not. */
    bool may_repeat_weights;     /* Keras writes each into a SavedModel twice, and reads one. */
    graph graph;
    VEC(signature) signatures; /* The first is in use. A nameless one before others means none. */
    port_list features; /* Those that it parses from tf.Examples, which may be fed instead. */
    text_settings text;
    thaw_precision precision; /* Never THAW_PRECISION_AUTO once the model is open. */
    training_hints training;
    struct program_cache *programs;
    /* Held by a derived model: the one it is a copy of, and one that gave it weights; or NULL. */
    thaw_model *source, *donor;
};

/* Makes an empty model with one empty signature. */
thaw_status model_create(thaw_model **out, const char *name, uint64_t max_memory, thaw_error *err);

/* The same with the name and the meter of `source`, which it holds. */
thaw_status model_create_from(thaw_model **out, thaw_model *source, thaw_error *err);

void model_hold(thaw_model *m);
void model_release(thaw_model *m);

/* Opens a file that stays open as long as the model lives. */
thaw_status model_open_file(const file **out, thaw_model *m, const char *path, thaw_error *err);

/* Whether `path` is one of its files, or of a model that it holds. */
bool model_reads_file(const thaw_model *m, const char *path);

/* Keeps a copy of the record, and lists it if it has a name, which must be in the model's memory.
 * Checks the type, the shape, and that the elements lie inside the file. */
thaw_status model_add_weight(const weight **out, thaw_model *m, const weight *w, thaw_error *err);

/* Fails for a model that is weights and nothing else, as a bare checkpoint is. */
thaw_status model_check_graph(const thaw_model *m, thaw_error *err);

static inline signature *model_signature(const thaw_model *m) {
    return &m->signatures.items[0];
}

/* Puts the signature of that name in use. For NULL, where none is yet, takes the only one or
 * "serving_default"; failing that the model can still be inspected and converted. */
thaw_status model_choose_signature(thaw_model *m, const char *name, thaw_error *err);

/* The signature of that name, or for NULL the one in use. Failing, it lists them. */
thaw_status model_find_signature(const signature **out, const thaw_model *m, const char *name,
                                 thaw_error *err);

/* Fails, listing the signatures, if one has still to be chosen. */
thaw_status model_require_signature(const thaw_model *m, thaw_error *err);

/* Appends to a signature's list, reporting to the builder. The name is borrowed. */
void model_add_port(builder *b, port_list *ports, const char *name, value *v);

/* Keeps a copy of `said` for the port, reporting to the builder. The tensor's name is borrowed. */
void model_declare_port(builder *b, port *p, const declaration *said);

/* Ends a message with the first few names. */
void port_list_append_names(thaw_error *err, const port_list *ports);

/* The graph's tensor of that name, with or without ":0"; or NULL. */
value *model_find_tensor(const thaw_model *m, const char *name);

/* The tensor that a caller means by `name`: one of `ports`, or else a feature, or any of the
 * graph's. `side` is "input" or "output", for the message. */
thaw_status model_find(value **out, const thaw_model *m, const port_list *ports, const char *side,
                       const char *name, thaw_error *err);

#endif
