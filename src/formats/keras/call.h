/* One call of a layer, lowered to thaw's ops. Each family of layers has a file with a table.
 *
 * A lowering that fails the builder leaves the layer opaque, with that message. Like the builder,
 * all of these functions may be called after a failure, and then give harmless results. */
#ifndef THAW_FORMATS_KERAS_CALL_H
#define THAW_FORMATS_KERAS_CALL_H

#include "formats/keras/layer.h"
#include "ops/layers.h"

typedef struct keras_tensor {
    value *value;
    value *mask;    /* Which positions are not padding, as Keras passes it along; or NULL. */
    value *blocker; /* An opaque node that it comes from, or NULL. */
} keras_tensor;

/* In the importer's memory. */
typedef struct keras_tensors {
    keras_tensor *items;
    size_t count, capacity;
} keras_tensors;

typedef struct keras_scope keras_scope;

struct keras_call {
    keras_importer *im;
    builder *b;
    keras_layer *layer;
    keras_scope *scope;                 /* Where the tensors that the JSON names are. */
    json_object *first, *args, *kwargs; /* The arguments; any may be NULL. */
    keras_tensors inputs;               /* Those in the first argument. */
    keras_tensors reads;                /* Those in all of them. */
    keras_tensors outputs;
    bool takes_masks; /* Later readers of its arguments find them without masks. */
    bool is_blocked;  /* It failed for want of something that an opaque layer hides. */
};

#define OP(c, name, ...) BUILD((c)->b, &op_##name, __VA_ARGS__)
#define REFUSE(c, ...) builder_fail((c)->b, THAW_ERROR_UNSUPPORTED, __VA_ARGS__)

static inline bool keras_is_3(const keras_call *c) {
    return c->im->source->version >= 3;
}

/* Releases of Keras 3 that changed what masks do. A model does what it did where it was saved. */
enum {
    MERGES_KEEP_ANY = 4,
    ATTENTION_TAKES_MASKS = 8,
    SOFTMAX_ZEROES_MASKED = 10,
    ATTENTION_ZEROES_MASKED = 16,
    SEQUENCES_DROP_MASKS = 16
};

static inline bool keras_since(const keras_call *c, long release) {
    return keras_is_3(c) && c->im->source->release >= release;
}

/* ---- call.c ---- */

/* Lowers the call, or keeps it opaque. Unless the builder has failed, there is then an output. */
void keras_apply(keras_call *c);

/* Calls a part of the layer of `outer` on those tensors. */
keras_tensors keras_apply_part(keras_call *outer, keras_layer *part, keras_tensors inputs);

/* Takes from the budget, and fails the import when it is gone. Returns whether all is well. */
bool keras_spend(keras_importer *im, size_t steps);

void keras_append(keras_importer *im, keras_tensors *list, keras_tensor t);

/* Its absence is a failure. */
keras_tensor keras_input(keras_call *c, size_t index);

/* The first input, as float32. */
value *keras_floats(keras_call *c);

/* Adds the next output. */
void keras_give(keras_call *c, value *v);
void keras_give_masked(keras_call *c, value *v, value *mask);

/* As float32; NULL if the layer declared none of that name. */
value *keras_weight(keras_call *c, const char *name);

/* Fails unless the rank of `x` is known, and within those. */
bool keras_expect_rank(keras_call *c, const value *x, int least, int most);

/* Fails unless the last axis of a weight has the size that option `name` gives, if it does. */
void keras_expect_width(keras_call *c, const value *w, const char *name);

/* ---- arguments.c: options, from the call's arguments or else from the layer's config ---- */

typedef struct keras_ints {
    int64_t items[2 * THAW_MAX_RANK];
    size_t count;
} keras_ints;

/* NULL if it is absent or null. */
json_object *keras_option(const keras_call *c, const char *name);
bool keras_flag(const keras_call *c, const char *name, bool fallback);
double keras_real(keras_call *c, const char *name, double fallback);
int64_t keras_int(keras_call *c, const char *name, int64_t fallback);

/* The position of its value among `words`; 0 if it is absent. */
int keras_choice(keras_call *c, const char *name, const char *words);

/* A number or nested lists of them, in order. They fit in 32 bits, and a null is -1. */
keras_ints keras_int_list(keras_call *c, const char *name);

/* Exactly `count` numbers; a single one, or the fallback, stands for all. */
keras_ints keras_int_each(keras_call *c, const char *name, size_t count, int64_t fallback);

/* Distinct axes of `x`, counted from 0 and sorted. If the option is absent, the last. */
keras_ints keras_axes(keras_call *c, const value *x, const char *name);

/* A tensor of the model, a constant, or a list that mixes both. */
keras_tensor keras_tensor_of(keras_call *c, json_object *json);

/* The same for an option; its `value` is NULL if that is absent. */
keras_tensor keras_argument(keras_call *c, const char *name);

/* ---- references.c, network.c and ports.c ---- */

bool keras_is_reference(json_object *json);

/* Appends the tensors that `json` names, a dictionary's in the order of its keys. */
void keras_gather(keras_call *c, keras_tensors *into, json_object *json);

/* Calls the outermost model on new inputs, and fills the signature. */
void keras_build_model(keras_importer *im, keras_layer *root);

/* ---- formulas.c: what several families build ---- */

/* A float32 scalar. */
value *keras_number(keras_call *c, double number);
value *keras_vector(keras_call *c, keras_ints numbers);
value *keras_expand(keras_call *c, value *x, int64_t axis);
value *keras_reduce(keras_call *c, const op_def *op, value *x, value *axes, bool keep);
value *keras_clip(keras_call *c, value *x, double least, double most);

/* Joins or stacks the values of `parts`. */
value *keras_concat(keras_call *c, keras_tensors parts, int64_t axis);
value *keras_stack(keras_call *c, keras_tensors parts, int64_t axis);

/* The sizes of the axes of `x` from `first` to before `end`; an `end` of 0 is its rank. */
value *keras_sizes(keras_call *c, value *x, int64_t first, int64_t end);

/* Keeps the first `kept` axes of `x`, and gives the rest those sizes. */
value *keras_reshape_tail(keras_call *c, value *x, int kept, keras_ints sizes);

/* `x` where a mask of its leading axes holds, and `otherwise` elsewhere. */
value *keras_where(keras_call *c, value *mask, value *x, value *otherwise);

/* A parameter for those axes of `x`, shaped so that it broadcasts. NULL stays NULL. */
value *keras_along(keras_call *c, value *parameter, const value *x, keras_ints axes);

/* Over those axes together. */
value *keras_softmax(keras_call *c, const op_def *op, value *x, keras_ints axes);
value *keras_unit_length(keras_call *c, value *x, value *axes, double least_square);

/* ---- lower_activation.c ---- */

/* Adds the layer's bias, if it has one, and applies its activation. */
value *keras_bias_and_activation(keras_call *c, value *x);
value *keras_activation(keras_call *c, value *x);

/* The name of the function that an option stands for. */
const char *keras_function_name(keras_call *c, const char *option);

/* One of Keras's activation functions, by name. */
value *keras_activate(keras_call *c, value *x, const char *name);

/* These serve for a layer and for the function of the same name. */
void keras_lower_relu(keras_call *c);
void keras_lower_leaky_relu(keras_call *c);
void keras_lower_elu(keras_call *c);

/* ---- lower_image.c: the layers whose `variant` is their number of spatial axes ---- */

/* clang-format off */
#define IN_1D_TO_3D(name, ...)                                                                     \
    {name "1D", __VA_ARGS__, .variant = 1}, {name "2D", __VA_ARGS__, .variant = 2},                \
        {name "3D", __VA_ARGS__, .variant = 3}
/* clang-format on */
#define DATA_FORMAT "data_format|dim_ordering"

/* An input with its channels last, and the way back for the output. */
value *keras_image(keras_call *c, value *x);
void keras_give_image(keras_call *c, value *y);
bool keras_has_channels_first(keras_call *c);

/* ---- lower_slice.c ---- */

/* x[key]. */
void keras_lower_subscript(keras_call *c);

#endif
