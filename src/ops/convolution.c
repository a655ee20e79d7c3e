/* The ops conv and conv_transpose: their shape rules and gradients. */
#include "ops/convolve.h"
#include "ops/gradients.h"

static dim filter_inputs(const tensor_type *filter) {
    return filter->dims[filter->rank - 2];
}

static thaw_status refuse_filter(const op_typing *t) {
    return MISFIT(t, "a filter of shape %s does not fit the channels of a tensor of shape %s",
                  type_text(t->in[WINDOW_KERNEL]).text, type_text(t->in[WINDOW_X]).text);
}

static bool splits_into_groups(dim channels, dim in, dim out) {
    if (!dim_is_number(channels) || !dim_is_number(in) || !dim_is_number(out))
        return true;
    int64_t groups = channels.factor / in.factor;
    return groups > 0 && channels.factor % in.factor == 0 && out.factor % groups == 0;
}

static thaw_status infer_conv(const op_typing *t) {
    const tensor_type *x = t->in[WINDOW_X], *filter = t->in[WINDOW_KERNEL];
    bool depthwise = t->attrs[CONV_DEPTHWISE].i;
    window_typing w;
    TRY(window_read(&w, t, true));
    dim in = filter_inputs(filter), out = type_width(filter);
    if (depthwise ? dim_differs(type_width(x), in) : !splits_into_groups(type_width(x), in, out))
        return refuse_filter(t);
    if ((uint64_t)t->attrs[CONV_ACTIVATION].i >= ACTIVATION_COUNT)
        return FAIL(t->err, THAW_ERROR_MODEL, "conv needs a known activation");
    if (t->in[CONV_BIAS] || t->attrs[CONV_ACTIVATION].i != ACTIVATION_NONE)
        TRY(expect_dtype(t, WINDOW_X, THAW_FLOAT32));
    TRY(window_slide(t->out, t, &w, x));
    t->out->dims[x->rank - 1] = depthwise ? dim_mul(in, out) : out;
    return expect_floats_like(t, CONV_BIAS,
                              &(tensor_type){.rank = 1, .dims = {type_width(t->out)}});
}

static dim usual_size(const window_typing *w, int axis, dim positions) {
    dim stride = w->strides[axis], size = dim_mul(positions, stride);
    if (w->same)
        return size;
    dim reach = dim_mul(dim_add(w->sizes[axis], dim_of(-1)), w->dilations[axis]);
    if (!dim_is_number(reach) || !dim_is_number(stride))
        return dim_unknown();
    int64_t overhang = reach.factor + 1 - stride.factor;
    return dim_add(size, dim_of(overhang > 0 ? overhang : 0));
}

static thaw_status read_transposed_sizes(const op_typing *t, const window_typing *w) {
    int_list sizes;
    TRY(read_int_list(&sizes, t, CONV_TRANSPOSE_SIZES));
    bool whole = sizes.count == w->axes + 2;
    if (sizes.count >= 0 && !whole && sizes.count != w->axes)
        return MISFIT(t, "conv_transpose is given %d sizes for a tensor of shape %s", sizes.count,
                      type_text(t->in[WINDOW_X]).text);
    for (int axis = 0; axis < w->axes; axis++)
        t->out->dims[axis + 1] = sizes.count < 0 ? dim_unknown() : sizes.items[axis + whole];
    if (whole && (dim_differs(sizes.items[0], t->out->dims[0]) ||
                  dim_differs(sizes.items[w->axes + 1], type_width(t->out))))
        return MISFIT(t, "conv_transpose is asked for a batch or channels other than those of %s",
                      type_text(t->out).text);
    return THAW_OK;
}

static thaw_status infer_conv_transpose(const op_typing *t) {
    const tensor_type *x = t->in[WINDOW_X], *filter = t->in[WINDOW_KERNEL];
    window_typing w;
    TRY(window_read(&w, t, true));
    if (dim_differs(type_width(x), type_width(filter)))
        return refuse_filter(t);
    type_copy_shape(t->out, x);
    t->out->dims[x->rank - 1] = filter_inputs(filter);
    for (int axis = 0; axis < w.axes; axis++)
        t->out->dims[axis + 1] = usual_size(&w, axis, x->dims[axis + 1]);
    if (t->in[CONV_TRANSPOSE_SIZES])
        TRY(read_transposed_sizes(t, &w));
    tensor_type back;
    TRY(window_slide(&back, t, &w, t->out));
    back.dims[x->rank - 1] = type_width(x);
    if (type_shapes_differ(&back, x))
        return MISFIT(t, "this conv_transpose cannot make the shape %s from %s",
                      type_text(t->out).text, type_text(x).text);
    return THAW_OK;
}

/* Groups take columns from the middle of a filter, so those are packed in each run. */
static weight_form conv_form(const node *n, size_t input) {
    const tensor_type *filter = &n->inputs[WINDOW_KERNEL]->type;
    if (input != WINDOW_KERNEL || !value_is(n->inputs[input], &op_constant) ||
        filter->dtype != THAW_FLOAT32 || filter->rank < 3 || dim_is(type_count(filter), 0))
        return FORM_PLAIN;
    if (n->op != &op_conv)
        return n->op == &op_conv_transpose ? FORM_PACKED_TRANSPOSED : FORM_PLAIN;
    bool one_group = dim_equal(type_width(&n->inputs[WINDOW_X]->type), filter_inputs(filter));
    return one_group && !n->attrs[CONV_DEPTHWISE].i ? FORM_PACKED : FORM_PLAIN;
}

/* ---- Gradients ---- */

static thaw_status infer_input_gradient(const op_typing *t) {
    return infer_from_sizes(t, INPUT_GRADIENT_SIZES);
}

/* A conv's window inputs, with the gradient of its output for `x`; then the sizes of `x`. */
static const op_def op_conv_input_gradient = {
    .name = "conv_input_gradient",
    .min_inputs = 3,
    .max_inputs = 6,
    .attrs = {{"same", ATTR_INT}, {"depthwise", ATTR_INT}},
    .infer = infer_input_gradient,
    .eval = eval_conv_transpose,
    .form_of = conv_form};

static thaw_status infer_filter_gradient(const op_typing *t) {
    type_copy_shape(t->out, t->in[WINDOW_KERNEL]);
    return expect_dtype(t, WINDOW_X, THAW_FLOAT32);
}

/* A conv's window inputs, and then the gradient of its output. */
static const op_def op_conv_filter_gradient = {
    .name = "conv_filter_gradient",
    .min_inputs = 3,
    .max_inputs = 6,
    .attrs = {{"same", ATTR_INT}, {"depthwise", ATTR_INT}},
    .infer = infer_filter_gradient,
    .eval = eval_conv_filter_gradient};

static void conv_gradient(const op_backward *g) {
    builder *b = g->b;
    value *y = g->node->outputs, *x = value_input(y, WINDOW_X), *bias = value_input(y, CONV_BIAS);
    const attr *plain = ATTRS(g->node->attrs[WINDOW_SAME], g->node->attrs[CONV_DEPTHWISE]);
    value *sum = BUILD_WITH(b, &op_conv, plain, x, WINDOW_OF(y), bias);
    value *d = build_activation_gradient(b, (activation)g->node->attrs[CONV_ACTIVATION].i, sum, y,
                                         g->out[0]);
    if (g->wanted[CONV_BIAS])
        g->in[CONV_BIAS] = build_unbroadcast(b, d, bias);
    if (g->wanted[WINDOW_KERNEL])
        g->in[WINDOW_KERNEL] = BUILD_WITH(b, &op_conv_filter_gradient, plain, x, WINDOW_OF(y), d);
    if (g->wanted[WINDOW_X])
        g->in[WINDOW_X] =
            BUILD_WITH(b, &op_conv_input_gradient, plain, d, WINDOW_OF(y), build_shape_of(b, x));
}

static void conv_transpose_gradient(const op_backward *g) {
    value *y = g->node->outputs, *x = value_input(y, WINDOW_X), *d = g->out[0];
    const attr *plain = ATTRS(g->node->attrs[WINDOW_SAME]);
    if (g->wanted[WINDOW_KERNEL])
        g->in[WINDOW_KERNEL] =
            BUILD_WITH(g->b, &op_conv_filter_gradient, plain, d, WINDOW_OF(y), x);
    if (g->wanted[WINDOW_X])
        g->in[WINDOW_X] = BUILD_WITH(g->b, &op_conv, plain, d, WINDOW_OF(y));
}

const op_def op_conv = {
    .name = "conv",
    .min_inputs = 3,
    .max_inputs = 6,
    .attrs = {{"same", ATTR_INT}, {"depthwise", ATTR_INT}, {"activation", ATTR_INT}},
    .infer = infer_conv,
    .eval = eval_conv,
    .form_of = conv_form,
    .gradient = conv_gradient};

const op_def op_conv_transpose = {.name = "conv_transpose",
                                  .min_inputs = 3,
                                  .max_inputs = 6,
                                  .attrs = {{"same", ATTR_INT}},
                                  .infer = infer_conv_transpose,
                                  .eval = eval_conv_transpose,
                                  .form_of = conv_form,
                                  .gradient = conv_transpose_gradient};
