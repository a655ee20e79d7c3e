/* The usual layers of neural networks, built from ops. Images have their channels last. */
#ifndef THAW_OPS_LAYERS_H
#define THAW_OPS_LAYERS_H

#include "ops/build.h"

/* The lists have `axes` numbers, and `pads` twice that. `dilations` and `pads` may be NULL. */
typedef struct window_options {
    size_t axes;
    const int64_t *strides, *dilations, *pads;
    bool same;
} window_options;

value *build_conv(builder *b, value *x, value *filter, const window_options *window);
value *build_depthwise_conv(builder *b, value *x, value *filter, const window_options *window);

/* The filter is [spatial..., out, in]. `sizes` may be NULL; see op_conv_transpose. */
value *build_conv_transpose(builder *b, value *x, value *filter, value *sizes,
                            const window_options *window);

/* `op` is op_max_pool, op_average_pool or op_patches. */
value *build_pool(builder *b, const op_def *op, value *x, const int64_t *sizes,
                  const window_options *window);

/* Between [batch, channels, spatial...] and [batch, spatial..., channels]. */
value *build_channels_last(builder *b, value *x, size_t spatial_axes);
value *build_channels_first(builder *b, value *x, size_t spatial_axes);

/* (x - mean) / sqrt(variance + epsilon) * gamma + beta, broadcast. The last two may be NULL. */
value *build_batch_norm(builder *b, value *x, value *mean, value *variance, value *gamma,
                        value *beta, double epsilon);

/* What an op of phase.c comes to in inference, in plain ops; NULL if `v` is made by another. */
value *build_inference_form(builder *b, value *v);

value *build_elu(builder *b, value *x, thaw_dtype dtype, double alpha);
value *build_selu(builder *b, value *x, thaw_dtype dtype);
value *build_softsign(builder *b, value *x, thaw_dtype dtype);

/* See op_recurrent. Of the values, only the two weights are needed. */
typedef struct recurrent_layer {
    cell_kind cell;
    cell_function function, gate_function;
    value *input_weight, *input_bias; /* [in, gates * units] and [gates * units]. */
    value *state_weight, *state_bias; /* [units, gates * units] and [gates * units]. */
    value *mask, *h, *c, *peepholes;
    bool reverse, zero_masked, every_c;
    double forget_bias, clip;
} recurrent_layer;

/* `x` is [batch, steps, in]. Returns the first output; build_output() gives the others. */
value *build_recurrent(builder *b, value *x, const recurrent_layer *layer);

#endif
