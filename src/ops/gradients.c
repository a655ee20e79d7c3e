#include "ops/gradients.h"

#include <string.h>

#include "base/pool.h"
#include "ops/operands.h"

enum { CLEARED_IN_TASK = 1 << 20 };

value *build_shape_of(builder *b, value *like) {
    return type_is_sized(&like->type) ? build_sizes(b, &like->type) : BUILD(b, &op_shape, like);
}

static value *build_as(builder *b, const op_def *op, value *x, value *like) {
    return type_same_shape(&x->type, &like->type) ? x : BUILD(b, op, x, build_shape_of(b, like));
}

value *build_reshape_as(builder *b, value *x, value *like) {
    return build_as(b, &op_reshape, x, like);
}

value *build_broadcast_as(builder *b, value *x, value *like) {
    return build_as(b, &op_broadcast, x, like);
}

value *build_unbroadcast(builder *b, value *x, value *like) {
    return build_as(b, &op_unbroadcast, x, like);
}

void gradient_of_view(const op_backward *g) {
    if (g->wanted[0])
        g->in[0] = build_reshape_as(g->b, g->out[0], g->node->inputs[0]);
}

/* Given each element's position in its place, the op itself tells where its output came from. */
void gradient_of_moves(const op_backward *g) {
    builder *b = g->b;
    value *x = g->node->inputs[0];
    value *count = BUILD(b, &op_reduce_prod, build_shape_of(b, x), build_int(b, 0));
    value *positions = build_reshape_as(b, build_positions(b, count), x);
    value *sources = build_with_input(b, g->node->outputs, 0, positions);
    value *flat = build_rows_gradient(b, g->out[0], sources, build_flatten(b, x));
    g->in[0] = build_reshape_as(b, flat, x);
}

thaw_status infer_from_sizes(const op_typing *t, size_t input) {
    int_list sizes;
    TRY(read_int_list(&sizes, t, input));
    t->out->rank = sizes.count < 0 ? RANK_UNKNOWN : sizes.count;
    memcpy(t->out->dims, sizes.items, sizeof sizes.items);
    return expect_dtype(t, 0, THAW_FLOAT32);
}

static void clear_part(void *context, size_t index, int seat) {
    (void)seat;
    const tensor *out = context;
    size_t first = index * CLEARED_IN_TASK;
    memset((char *)out->data + first, 0, size_min(tensor_bytes(out) - first, CLEARED_IN_TASK));
}

void clear_output(const op_call *c) {
    pool_run(c->on.threads, size_divide_up(tensor_bytes(c->out), CLEARED_IN_TASK), clear_part,
             c->out);
}
