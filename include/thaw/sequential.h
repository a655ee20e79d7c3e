/* Building a model from layers, as Keras's Sequential does. docs/sequential.md describes them.
 * Use a list of layers from one thread at a time. */
#ifndef THAW_SEQUENTIAL_H
#define THAW_SEQUENTIAL_H

#include <thaw/examples.h>
#include <thaw/model.h>

/* Layers in order, without weights: those are made when the size of the input is known. */
typedef struct thaw_sequential thaw_sequential;

/* Beside each, the fields of thaw_layer that it needs, and in brackets those that it may have. */
typedef enum thaw_layer_kind {
    THAW_LAYER_ENCODER = 1, /* encoder, [per_token]. Only as the first layer. */
    THAW_LAYER_DENSE = 2,   /* units, [activation, no_bias] */
    THAW_LAYER_FLATTEN = 3,
    THAW_LAYER_DROPOUT = 4,    /* [rate] */
    THAW_LAYER_ACTIVATION = 5, /* activation */
    THAW_LAYER_EMBEDDING = 6,  /* vocabulary, units */
    THAW_LAYER_CONV_1D = 7,    /* units, window, [strides, same_padding, activation, no_bias] */
    THAW_LAYER_CONV_2D = 8,
    THAW_LAYER_MAX_POOLING_1D = 9, /* [window, strides, same_padding] */
    THAW_LAYER_MAX_POOLING_2D = 10,
    THAW_LAYER_AVERAGE_POOLING_1D = 11,
    THAW_LAYER_AVERAGE_POOLING_2D = 12,
    THAW_LAYER_GLOBAL_MAX_POOLING_1D = 13,
    THAW_LAYER_GLOBAL_MAX_POOLING_2D = 14,
    THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D = 15,
    THAW_LAYER_GLOBAL_AVERAGE_POOLING_2D = 16,
    THAW_LAYER_BATCH_NORMALIZATION = 17, /* [epsilon, momentum] */
    THAW_LAYER_LAYER_NORMALIZATION = 18, /* [epsilon] */
    THAW_LAYER_RESCALING = 19            /* scale, [offset] */
} thaw_layer_kind;

/* Zero or NULL in any field is Keras's default. One that the kind does not have is an error. */
typedef struct thaw_layer {
    size_t struct_size;
    thaw_layer_kind kind;
    const char *name; /* By default Keras's: "dense", "dense_1" and so on. */
    int units;        /* The size of the output's last axis; Keras's `filters` or `output_dim`. */
    const char *activation; /* By Keras's name: "relu", "softmax". */
    bool no_bias;
    int vocabulary; /* Keras's `input_dim`. */
    int window[2];  /* `kernel_size` or `pool_size`. In both, a second 0 repeats the first size. */
    int strides[2];
    bool same_padding;
    double rate, epsilon, momentum, scale, offset;
    thaw_model *encoder; /* Any that thaw can train; its heads are left out. */
    bool per_token;      /* It gives a vector for each token, not one for the text. */
} thaw_layer;

#define THAW_LAYER_INIT                                                                            \
    { .struct_size = sizeof(thaw_layer) }

/* In C, a pointer to a layer: THAW_LAYER(THAW_LAYER_DENSE, .units = 64, .activation = "relu"). */
#define THAW_LAYER(...) (&(thaw_layer){.struct_size = sizeof(thaw_layer), .kind = __VA_ARGS__})

THAW_API thaw_status thaw_sequential_create(thaw_sequential **out, thaw_error *err);
THAW_API void thaw_sequential_free(thaw_sequential *layers);

/* Appends a copy of `layer`, and keeps its encoder alive. A failure changes nothing. */
THAW_API thaw_status thaw_sequential_add(thaw_sequential *layers, const thaw_layer *layer,
                                         thaw_error *err);

/* Give the input's shape or the examples; with an encoder, neither is needed. */
typedef struct thaw_build_options {
    size_t struct_size;
    const int64_t *input_shape; /* Of one example, without the batch. -1 leaves a size open. */
    int input_rank;
    const thaw_examples *examples; /* Whose one input has that shape. */
    uint64_t seed;                 /* Of the weights. */

    /* In bytes, for the model with its sessions and trainers; 0 is the machine's memory. Not for
     * layers on an encoder, which share the limit that it was opened with. */
    uint64_t max_memory;
} thaw_build_options;

#define THAW_BUILD_OPTIONS_INIT                                                                    \
    { .struct_size = sizeof(thaw_build_options) }

/* Makes a model with new weights, to compile, run and save like any other. It does not depend on
 * `layers`, which may be built again. */
THAW_API thaw_status thaw_sequential_build(thaw_model **out, const thaw_sequential *layers,
                                           const thaw_build_options *options, thaw_error *err);

#endif
