#include "ops/operands.h"

thaw_status refuse_dtype(const op_typing *t, thaw_dtype dtype) {
    return FAIL(t->err, THAW_ERROR_UNSUPPORTED, "%s does not take %s", t->node->op->name,
                dtype_name(dtype));
}

thaw_status expect_dtype(const op_typing *t, size_t input, thaw_dtype dtype) {
    thaw_dtype got = t->in[input]->dtype;
    if (got == dtype || got == THAW_DTYPE_UNKNOWN || dtype == THAW_DTYPE_UNKNOWN)
        return THAW_OK;
    return MISFIT(t, "input %zu of %s is %s, but must be %s", input, t->node->op->name,
                  dtype_name(got), dtype_name(dtype));
}

thaw_status expect_integers(const op_typing *t, size_t input) {
    return dtype_is_integer(t->in[input]->dtype) ? THAW_OK : expect_dtype(t, input, THAW_INT64);
}

thaw_status expect_rank(const op_typing *t, size_t input, int least, int most) {
    int rank = t->in[input]->rank;
    if (rank == RANK_UNKNOWN || (rank >= least && rank <= most))
        return THAW_OK;
    return MISFIT(t, "input %zu of %s has the shape %s, but needs a rank of at %s %d", input,
                  t->node->op->name, type_text(t->in[input]).text, rank < least ? "least" : "most",
                  rank < least ? least : most);
}

thaw_status expect_single(const op_typing *t, size_t input) {
    if (!dim_differs(type_count(t->in[input]), dim_of(1)))
        return THAW_OK;
    return MISFIT(t, "input %zu of %s has the shape %s, but must be one element", input,
                  t->node->op->name, type_text(t->in[input]).text);
}

thaw_status expect_shape(const op_typing *t, size_t input, const tensor_type *like) {
    if (!type_shapes_differ(t->in[input], like))
        return THAW_OK;
    return MISFIT(t, "input %zu of %s has the shape %s, but needs %s", input, t->node->op->name,
                  type_text(t->in[input]).text, type_text(like).text);
}

thaw_status expect_floats_like(const op_typing *t, size_t input, const tensor_type *like) {
    if (!t->in[input])
        return THAW_OK;
    TRY(expect_shape(t, input, like));
    return expect_dtype(t, input, THAW_FLOAT32);
}

thaw_status read_int_list(int_list *out, const op_typing *t, size_t input) {
    *out = (int_list){.count = -1};
    TRY(expect_integers(t, input));
    TRY(expect_rank(t, input, 0, 1));
    dim count = type_count(t->in[input]);
    if (!dim_is_number(count))
        return THAW_OK;
    if (count.factor > THAW_MAX_RANK)
        return FAIL(t->err, THAW_ERROR_UNSUPPORTED, "%s is given %" PRId64 " axes; the most is %d",
                    t->node->op->name, count.factor, THAW_MAX_RANK);
    *out = (int_list){.count = (int)count.factor, .all_numbers = true};
    for (int i = 0; i < out->count; i++) {
        out->items[i] = type_element(t->in[input], (size_t)i);
        out->all_numbers &= dim_is_number(out->items[i]);
    }
    return THAW_OK;
}

thaw_status resolve_axis(int *out, const op_typing *t, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        return MISFIT(t, "%s is given axis %" PRId64 ", but there are %d axes", t->node->op->name,
                      axis, rank);
    *out = (int)(axis < 0 ? axis + rank : axis);
    return THAW_OK;
}

thaw_status read_axis(int *out, const op_typing *t, size_t input, int rank) {
    *out = AXIS_UNKNOWN;
    TRY(expect_integers(t, input));
    TRY(expect_single(t, input));
    dim axis = type_element(t->in[input], 0);
    return dim_is_number(axis) ? resolve_axis(out, t, axis.factor, rank) : THAW_OK;
}

int64_t int_at(const tensor *t, size_t index) {
    return dtype_read_int(t->data, t->dtype, index);
}

int axis_at(const tensor *t, size_t index, int rank) {
    int axis = (int)int_at(t, index);
    return axis < 0 ? axis + rank : axis;
}

size_t scratch_part(size_t bytes) {
    return size_round_up(bytes, METER_ALIGNMENT);
}

size_t bytes_to_pack(const op_call *c, size_t input, const packed_matrix *m) {
    if (c->node->op->form_of(c->node, input) != FORM_PLAIN)
        return 0;
    return scratch_part(gemm_packed_bytes(c->on.kernels, m));
}

thaw_status append_axis(const op_typing *t, tensor_type *to, dim size) {
    if (to->rank == THAW_MAX_RANK)
        return FAIL(t->err, THAW_ERROR_UNSUPPORTED, "%s would give more than %d axes",
                    t->node->op->name, THAW_MAX_RANK);
    to->dims[to->rank++] = size;
    return THAW_OK;
}

thaw_status append_axes(const op_typing *t, tensor_type *to, const tensor_type *from, int first,
                        int end) {
    for (int axis = first; axis < end; axis++)
        TRY(append_axis(t, to, from->dims[axis]));
    return THAW_OK;
}

void set_unknown_sizes(tensor_type *to, int rank) {
    to->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        to->dims[axis] = dim_unknown();
}

/* Either of two different symbols might be 1, so nothing is known of their result. */
static dim broadcast_dims(dim a, dim b) {
    if (dim_is(a, 1) || dim_is(b, 1))
        return dim_is(a, 1) ? b : a;
    if (dim_is_number(a) || dim_is_number(b))
        return dim_merge(a, b);
    return dim_equal(a, b) ? a : dim_unknown();
}

thaw_status broadcast_into(const op_typing *t, tensor_type *to, const tensor_type *other) {
    if (to->rank == RANK_UNKNOWN || other->rank == RANK_UNKNOWN) {
        to->rank = RANK_UNKNOWN;
        return THAW_OK;
    }
    tensor_type both = {.rank = to->rank > other->rank ? to->rank : other->rank};
    for (int back = 1; back <= both.rank; back++) {
        dim a = back <= to->rank ? to->dims[to->rank - back] : dim_of(1);
        dim b = back <= other->rank ? other->dims[other->rank - back] : dim_of(1);
        if (dim_differs(a, b) && !dim_is(a, 1) && !dim_is(b, 1))
            return MISFIT(t, "the shapes %s and %s do not fit each other in %s", type_text(to).text,
                          type_text(other).text, t->node->op->name);
        both.dims[both.rank - back] = broadcast_dims(a, b);
    }
    type_copy_shape(to, &both);
    return THAW_OK;
}
