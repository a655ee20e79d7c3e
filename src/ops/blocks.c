/* Ops that trade spatial size for batch or channels, a block of neighbouring pixels at a time. */
#include <string.h>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/walk.h"

static thaw_status check_block(const op_typing *t, dim size) {
    if (!dim_is_number(size) || (size.factor >= 1 && size.factor <= INT32_MAX))
        return THAW_OK;
    return MISFIT(t, "%s cannot take a block size of %" PRId64, t->node->op->name, size.factor);
}

static thaw_status divide_axis(const op_typing *t, int axis, dim by) {
    dim size = t->out->dims[axis];
    t->out->dims[axis] = dim_divide_exactly(size, by);
    if (t->out->dims[axis].unknown && dim_is_number(size) && dim_is_number(by))
        return MISFIT(t, "in %s, a size of %" PRId64 " cannot be cut into blocks of %" PRId64,
                      t->node->op->name, size.factor, by.factor);
    return THAW_OK;
}

static thaw_status infer_depth_blocks(const op_typing *t) {
    dim block = dim_of(t->attrs[BLOCK_SIZE].i), area = dim_mul(block, block);
    TRY(expect_rank(t, 0, 4, 4));
    TRY(check_block(t, block));
    type_copy_shape(t->out, t->in[0]);
    dim *sizes = t->out->dims;
    if (t->node->op == &op_depth_to_space) {
        sizes[1] = dim_mul(sizes[1], block);
        sizes[2] = dim_mul(sizes[2], block);
        return divide_axis(t, 3, area);
    }
    sizes[3] = dim_mul(sizes[3], area);
    TRY(divide_axis(t, 1, block));
    return divide_axis(t, 2, block);
}

/* Either way, it swaps the columns of blocks with the rows inside a block. */
static thaw_status eval_depth_blocks(const op_call *c) {
    bool to_space = c->node->op == &op_depth_to_space;
    const shape *deep = to_space ? &c->in[0]->shape : &c->out->shape;
    size_t block = (size_t)c->attrs[BLOCK_SIZE].i, run = (size_t)deep->dims[3] / block;
    size_t outer = to_space ? (size_t)deep->dims[2] : block;
    size_t inner = to_space ? block : (size_t)deep->dims[2];
    walk w = {0};
    walk_add_axis(&w, (walk_axis){shape_span(deep, 0, 2), {(ptrdiff_t)shape_span(deep, 2, 4)}});
    walk_add_axis(&w, (walk_axis){inner, {(ptrdiff_t)run}});
    walk_add_axis(&w, (walk_axis){outer, {(ptrdiff_t)(inner * run)}});
    walk_add_axis(&w, (walk_axis){run, {1}});
    walk_copy(&w, c->out->data, c->in[0]->data, dtype_size(c->out->dtype));
    return THAW_OK;
}

/* The `row` of each op is its opposite. */
static void gradient(const op_backward *g) {
    const value *y = g->node->outputs;
    g->in[0] = BUILD_WITH(g->b, g->node->op->row, g->node->attrs, g->out[0], value_input(y, 1),
                          value_input(y, 2));
}

#define DEPTH_OP(op, opposite)                                                                     \
    const op_def op_##op = {.name = #op,                                                           \
                            .min_inputs = 1,                                                       \
                            .max_inputs = 1,                                                       \
                            .attrs = {{"block_size", ATTR_INT}},                                   \
                            .infer = infer_depth_blocks,                                           \
                            .eval = eval_depth_blocks,                                             \
                            .gradient = gradient,                                                  \
                            .row = &op_##opposite}

DEPTH_OP(depth_to_space, space_to_depth);
DEPTH_OP(space_to_depth, depth_to_space);

enum { BATCH_X, BATCH_BLOCK, BATCH_MARGINS };

/* Both margins of one axis together. */
static thaw_status read_margin(dim *out, const op_typing *t, size_t axis) {
    *out = dim_of(0);
    for (size_t side = 0; side < 2; side++) {
        dim margin = type_element(t->in[BATCH_MARGINS], 2 * axis + side);
        if (dim_is_number(margin) && (margin.factor < 0 || margin.factor > INT32_MAX))
            return MISFIT(t, "%s cannot take a margin of %" PRId64, t->node->op->name,
                          margin.factor);
        *out = dim_add(*out, margin);
    }
    return THAW_OK;
}

static thaw_status infer_batch_blocks(const op_typing *t) {
    bool to_space = t->node->op == &op_batch_to_space;
    int_list block;
    TRY(read_int_list(&block, t, BATCH_BLOCK));
    TRY(expect_integers(t, BATCH_MARGINS));
    if (block.count < 0)
        return THAW_OK;
    TRY(expect_rank(t, BATCH_X, block.count + 1, THAW_MAX_RANK));
    tensor_type pairs = {.rank = 2, .dims = {dim_of(block.count), dim_of(2)}};
    if (type_shapes_differ(t->in[BATCH_MARGINS], &pairs))
        return MISFIT(t, "%s needs two margins for each of %d axes", t->node->op->name,
                      block.count);
    type_copy_shape(t->out, t->in[BATCH_X]);
    for (int i = 0; i < block.count; i++) {
        dim *sizes = t->out->dims, size = block.items[i], margin;
        TRY(check_block(t, size));
        TRY(read_margin(&margin, t, (size_t)i));
        if (to_space) {
            sizes[i + 1] = dim_add(dim_mul(sizes[i + 1], size), dim_mul(margin, dim_of(-1)));
        } else {
            sizes[i + 1] = dim_add(sizes[i + 1], margin);
            sizes[0] = dim_mul(sizes[0], size);
        }
        TRY(divide_axis(t, to_space ? 0 : i + 1, size));
    }
    return THAW_OK;
}

/* Which pixel of `spatial` a pixel of `batched` is. False if it lies in a margin. */
static bool find_pixel(size_t *out, const op_call *c, const shape *spatial, const shape *batched,
                       size_t pixel) {
    int axes = (int)tensor_count(c->in[BATCH_BLOCK]);
    int64_t image = (int64_t)(pixel / shape_span(batched, 1, axes + 1));
    int64_t in_block = image / spatial->dims[0], rest = (int64_t)pixel, found = 0, stride = 1;
    for (int axis = axes; axis >= 1; axis--) {
        int64_t block = int_at(c->in[BATCH_BLOCK], (size_t)axis - 1);
        int64_t place = rest % batched->dims[axis] * block + in_block % block -
                        int_at(c->in[BATCH_MARGINS], 2 * ((size_t)axis - 1));
        if (place < 0 || place >= spatial->dims[axis])
            return false;
        found += place * stride;
        stride *= spatial->dims[axis];
        rest /= batched->dims[axis];
        in_block /= block;
    }
    *out = (size_t)(image % spatial->dims[0] * stride + found);
    return true;
}

static thaw_status eval_batch_blocks(const op_call *c) {
    bool to_space = c->node->op == &op_batch_to_space;
    const tensor *x = c->in[BATCH_X];
    const shape *spatial = to_space ? &c->out->shape : &x->shape;
    const shape *batched = to_space ? &x->shape : &c->out->shape;
    int leading = (int)tensor_count(c->in[BATCH_BLOCK]) + 1;
    size_t size = shape_span(batched, leading, batched->rank) * dtype_size(x->dtype);
    size_t pixels = size > 0 ? shape_span(batched, 0, leading) : 0;
    for (size_t pixel = 0, found; pixel < pixels; pixel++) {
        if (find_pixel(&found, c, spatial, batched, pixel))
            memcpy((char *)c->out->data + (to_space ? found : pixel) * size,
                   (const char *)x->data + (to_space ? pixel : found) * size, size);
        else if (!to_space)
            memset((char *)c->out->data + pixel * size, 0, size);
    }
    return THAW_OK;
}

#define BATCH_OP(op, opposite)                                                                     \
    const op_def op_##op = {.name = #op,                                                           \
                            .min_inputs = 3,                                                       \
                            .max_inputs = 3,                                                       \
                            .infer = infer_batch_blocks,                                           \
                            .eval = eval_batch_blocks,                                             \
                            .gradient = gradient,                                                  \
                            .row = &op_##opposite}

BATCH_OP(space_to_batch, batch_to_space);
BATCH_OP(batch_to_space, space_to_batch);
