/* A model's config as a tree of layers, and the table of the kinds of layer that thaw knows. */
#ifndef THAW_FORMATS_KERAS_LAYER_H
#define THAW_FORMATS_KERAS_LAYER_H

#include "formats/keras/source.h"

typedef struct keras_call keras_call;
typedef struct keras_layer keras_layer;

typedef struct keras_importer {
    thaw_model *model;
    const keras_source *source;
    const reporter *reporter;
    builder b;
    arena memory;  /* For as long as the import lasts. */
    size_t budget; /* Shared layers multiply the work, so it is limited; see keras_spend(). */
    bool said_precision;
    bool never_trains; /* The call in hand, or one around it, was made with training=False. */
} keras_importer;

enum {
    KEEPS_MASK = 1,      /* The first output has the first input's mask. */
    ANY_OPTIONS = 2,     /* None of its options bears on prediction. */
    IS_NETWORK = 4,      /* A model: its parts are its layers. */
    IDLE_IN_TRAINING = 8 /* It acts only in Keras's training, and not in thaw's. */
};

/* The three lists are of words, and a word may be several spellings: "units|output_dim". An option
 * that is in neither `arguments` nor `options`, and is not null or false, makes a layer opaque. */
typedef struct keras_kind {
    const char *names; /* NULL ends a table. */
    void (*lower)(keras_call *c);
    const char *options; /* All that `lower` follows, or that only training does. May be NULL. */
    void (*declare)(keras_layer *layer); /* Its weights, if it has any. */
    uint64_t traits;
    const char *arguments; /* Of a call, in order. NULL is "inputs". */
    const op_def *op;      /* These two are for `lower`. */
    int variant;
} keras_kind;

typedef struct keras_family {
    const char *name; /* NULL ends the list. */
    const keras_kind *kinds;
} keras_family;

/* All but the functions. */
extern const keras_family keras_families[];

extern const keras_kind keras_activation_layers[], keras_attention_layers[], keras_core_layers[],
    keras_image_layers[], keras_merge_layers[], keras_network_layers[], keras_norm_layers[],
    keras_recurrent_layers[], keras_window_layers[];

/* Functions applied to a model's tensors: Keras 3's ops, and TensorFlow's in Keras 2. */
extern const keras_kind keras_functions[];

/* A weight that a layer should have. */
typedef struct keras_slot {
    const char *name;
    const char *group; /* Below the layer's own, in a `.keras` file; "" for that itself. */
    bool is_learnt;
    const weight *weight;
} keras_slot;

enum { MAX_SLOTS = 8, LAYER_COST = 16 /* Of the budget. */ };

struct keras_layer {
    json_object *record, *config;
    const char *class_name, *name;
    const char *path;       /* Unique, and lasting: "encoder/dense". */
    const char *type;       /* For the list of what is unsupported. */
    const char *group;      /* Where a wrapper keeps it in a `.keras` file. */
    const keras_kind *kind; /* NULL if thaw has none. */
    const char *problem;    /* Why it cannot run although it has one, or NULL. */
    keras_layer *parts;     /* The layers of a model, or those that a wrapper holds. */
    size_t part_count;
    keras_slot slots[MAX_SLOTS]; /* In the order of the files. */
    size_t slot_count;
    size_t named_outputs;
    bool is_frozen;         /* It, or a layer around it, is not trainable. */
    bool tracks_statistics; /* Training moves the weights that it does not learn. */
};

/* ---- layer.c ---- */

thaw_status keras_read_layers(keras_layer *root, keras_importer *im, thaw_error *err);

bool keras_is_a(const keras_layer *layer, const char *class_name);

/* The part that a wrapper keeps in `group`, or NULL. */
keras_layer *keras_part(const keras_layer *layer, const char *group);

/* ---- options.c ---- */

/* The position of the word that has `name` as a spelling, or -1. `words` may be NULL. */
int keras_word_index(const char *words, const char *name);

/* What a tuple, an array or a constant holds, without the object that says which it is. */
json_object *keras_plain(json_object *json);

/* The member of `object` that is option `name` of that kind, in any spelling; or NULL. */
json_object *keras_member(const json_object *object, const keras_kind *kind, const char *name);

bool keras_setting(const keras_layer *layer, const char *name, bool fallback);

/* The name of a member of `object` that thaw would not follow, or NULL. */
const char *keras_unknown_option(json_object *object, const keras_kind *kind);

const char *keras_arguments(const keras_kind *kind);

/* ---- training.c ---- */

/* Fills the model's training_hints, once its layers have been called. */
thaw_status keras_read_training(keras_importer *im, const keras_layer *root, thaw_error *err);

/* ---- weights.c ---- */

/* For a kind's `declare`. */
void keras_declare(keras_layer *layer, const char *name, const char *group, bool is_learnt);
void keras_declare_bias(keras_layer *layer, const char *name, const char *group);
void keras_declare_kernel_and_bias(keras_layer *layer);

/* Fills the slots of the tree, and lists all datasets in the model. `root` may be NULL. */
thaw_status keras_bind_weights(keras_importer *im, keras_layer *root, thaw_error *err);

#endif
