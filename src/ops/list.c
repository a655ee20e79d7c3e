/* Lists of tensors. What a read gives depends on the store, so those ops measure their outputs in
 * the run; their shape rules tell the passes what the list's type says about its items. */
#include <string.h>

#include "ops/list_store.h"
#include "ops/operands.h"

static thaw_status expect_number(const op_typing *t, size_t input) {
    TRY(expect_integers(t, input));
    return expect_single(t, input);
}

/* A vector gives the sizes, with -1 for an open one. A scalar, or nothing, leaves the rank open. */
static thaw_status read_item_shape(tensor_type *out, const tensor_type *sizes, thaw_error *err) {
    *out = (tensor_type){.rank = RANK_UNKNOWN};
    if (!sizes || sizes->rank != 1 || !dim_is_number(sizes->dims[0]))
        return THAW_OK;
    if (sizes->dims[0].factor > THAW_MAX_RANK)
        return FAIL(err, THAW_ERROR_DATA, "the items of a list have too many axes");
    out->rank = (int)sizes->dims[0].factor;
    for (int axis = 0; axis < out->rank; axis++) {
        dim size = type_element(sizes, (size_t)axis);
        out->dims[axis] = size.factor < 0 ? dim_unknown() : size;
    }
    return THAW_OK;
}

static thaw_status item_shape_at(tensor_type *out, const op_call *c, size_t input) {
    tensor_type sizes = c->in[input] ? type_of_tensor(c->in[input]) : (tensor_type){0};
    return read_item_shape(out, &sizes, c->err);
}

/* Takes from `more` what `t` leaves open. */
static void fill_in(tensor_type *t, const tensor_type *more) {
    if (t->rank == RANK_UNKNOWN)
        type_copy_shape(t, more);
    for (int axis = 0; t->rank == more->rank && axis < t->rank; axis++)
        t->dims[axis] = t->dims[axis].unknown ? more->dims[axis] : t->dims[axis];
}

static thaw_status infer_list(const op_typing *t) {
    tensor_type item;
    TRY(expect_number(t, 0));
    TRY(read_item_shape(&item, t->in[1], t->err));
    dim length = t->in[0]->rank == RANK_UNKNOWN ? dim_unknown() : type_element(t->in[0], 0);
    bool is_open = t->attrs[LIST_GROWS].i || length.factor < 0;
    *t->out = type_of_list(LIST_UNWRITTEN, is_open ? dim_unknown() : length, &item);
    return THAW_OK;
}

static thaw_status eval_list(const op_call *c) {
    list l;
    tensor_type declared;
    TRY(item_shape_at(&declared, c, 1));
    TRY(list_start(&l, c, &declared, c->attrs[LIST_GROWS].i));
    TRY(list_resize(&l, c, int_at(c->in[0], 0)));
    return list_publish(c, &l);
}

const op_def op_list = {.name = "list",
                        .min_inputs = 1,
                        .max_inputs = 2,
                        .attrs = {{"grows", ATTR_INT}},
                        .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
                        .infer = infer_list,
                        .eval = eval_list};

static thaw_status expect_list_and_indices(const op_typing *t, size_t input) {
    TRY(expect_number(t, 0));
    TRY(expect_integers(t, input));
    return expect_rank(t, input, 0, 1);
}

static void type_after_write(const op_typing *t, const tensor_type *item, bool may_grow) {
    dim length = type_list_length(t->in[0]);
    tensor_type written = type_of_list(LIST_WRITTEN, may_grow ? dim_unknown() : length, item);
    *t->out = written;
    type_widen(t->out, t->in[0]);
    t->out->dtype = written.dtype;
    t->out->rank = written.rank;
}

static thaw_status infer_write(const op_typing *t) {
    const tensor_type *indices = t->in[1], *x = t->in[2];
    tensor_type item = {.rank = RANK_UNKNOWN};
    TRY(expect_list_and_indices(t, 1));
    if (indices->rank != RANK_UNKNOWN && x->rank != RANK_UNKNOWN) {
        if (indices->rank == 1 && (x->rank == 0 || dim_differs(x->dims[0], indices->dims[0])))
            return MISFIT(t, "indices of shape %s do not fit items of shape %s",
                          type_text(indices).text, type_text(x).text);
        item.rank = 0;
        TRY(append_axes(t, &item, x, indices->rank, x->rank));
    }
    type_after_write(t, &item, t->attrs[LIST_GROWS].i);
    return THAW_OK;
}

static thaw_status refuse_index(const op_call *c, int64_t index, const list *l) {
    return MISFIT(c, "a list of %zu items has no item %" PRId64, l->length, index);
}

static thaw_status refuse_item(const op_call *c, const tensor *item, const tensor_type *wanted) {
    return MISFIT(c, "an item of a list is %s %s, which does not fit the shape %s or the type",
                  dtype_name(item->dtype), shape_text(&item->shape).text, type_text(wanted).text);
}

static thaw_status write_item(list *l, const op_call *c, int64_t index, const tensor *item,
                              bool grows) {
    tensor_type type = type_of_tensor(item);
    if (type_shapes_differ(&type, &l->declared))
        return refuse_item(c, item, &l->declared);
    if ((uint64_t)index >= l->length && (grows || l->grows) && index >= 0 && index < LIST_LIMIT)
        TRY(list_resize(l, c, index + 1));
    if ((uint64_t)index >= l->length)
        return refuse_index(c, index, l);
    return list_put(l, c, (size_t)index, item);
}

static thaw_status eval_write(const op_call *c) {
    const tensor *indices = c->in[1], *x = c->in[2];
    list l;
    TRY(list_find(&l, c));
    tensor item = {x->dtype, {x->shape.rank - indices->shape.rank}, list_keep(c, x)};
    if (!item.data)
        return THAW_ERROR_MEMORY;
    memcpy(item.shape.dims, x->shape.dims + indices->shape.rank,
           (size_t)item.shape.rank * sizeof(int64_t));
    for (size_t i = 0, count = tensor_count(indices); i < count; i++) {
        TRY(write_item(&l, c, int_at(indices, i), &item, c->attrs[LIST_GROWS].i));
        item.data = (char *)item.data + tensor_bytes(&item);
    }
    return list_publish(c, &l);
}

const op_def op_list_write = {.name = "list_write",
                              .min_inputs = 3,
                              .max_inputs = 3,
                              .attrs = {{"grows", ATTR_INT}},
                              .flags = OP_TAKES_UNRANKED,
                              .infer = infer_write,
                              .eval = eval_write};

static thaw_status infer_split(const op_typing *t) {
    tensor_type item = *t->in[1];
    TRY(expect_list_and_indices(t, 2));
    if (item.rank == 0)
        return MISFIT(t, "a scalar cannot be split");
    item.dims[0] = dim_unknown();
    type_after_write(t, &item, false);
    return THAW_OK;
}

static thaw_status eval_split(const op_call *c) {
    const tensor *x = c->in[1], *lengths = c->in[2];
    list l;
    TRY(list_find(&l, c));
    tensor item = {x->dtype, x->shape, list_keep(c, x)};
    if (!item.data)
        return THAW_ERROR_MEMORY;
    int64_t left = x->shape.dims[0];
    for (size_t i = 0, count = tensor_count(lengths); i < count && left >= 0; i++) {
        int64_t rows = item.shape.dims[0] = int_at(lengths, i);
        left = rows < 0 || rows > left ? -1 : left - rows;
        if (left >= 0) {
            TRY(write_item(&l, c, (int64_t)i, &item, false));
            item.data = (char *)item.data + tensor_bytes(&item);
        }
    }
    if (left != 0)
        return MISFIT(c, "the lengths do not add up to the %" PRId64 " rows", x->shape.dims[0]);
    return list_publish(c, &l);
}

const op_def op_list_split = {.name = "list_split",
                              .min_inputs = 3,
                              .max_inputs = 3,
                              .flags = OP_TAKES_UNRANKED,
                              .infer = infer_split,
                              .eval = eval_split};

static thaw_status infer_resize(const op_typing *t) {
    TRY(expect_number(t, 0));
    TRY(expect_number(t, 1));
    tensor_type item = type_list_item(t->in[0]);
    *t->out = type_of_list(t->in[0]->list, dim_unknown(), &item);
    return THAW_OK;
}

static thaw_status eval_resize(const op_call *c) {
    list l;
    TRY(list_find(&l, c));
    TRY(list_resize(&l, c, int_at(c->in[1], 0)));
    return list_publish(c, &l);
}

const op_def op_list_resize = {.name = "list_resize",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_resize,
                               .eval = eval_resize};

static thaw_status infer_length(const op_typing *t) {
    *t->out = (tensor_type){.dtype = THAW_INT64};
    return expect_number(t, 0);
}

static thaw_status eval_length(const op_call *c) {
    list l;
    TRY(list_find(&l, c));
    *(int64_t *)c->out->data = (int64_t)l.length;
    return THAW_OK;
}

static void carry_length(const op_typing *t, dim *out, size_t count) {
    (void)count;
    *out = type_list_length(t->in[0]);
}

const op_def op_list_length = {.name = "list_length",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_length,
                               .eval = eval_length,
                               .carry_sizes = carry_length};

static thaw_status infer_item_dtype(const op_typing *t) {
    t->out->dtype = t->attrs[LIST_ITEM_TYPE].type->dtype;
    return dtype_size(t->out->dtype) > 0 ? THAW_OK : refuse_dtype(t, t->out->dtype);
}

static thaw_status infer_read(const op_typing *t) {
    tensor_type item = type_list_item(t->in[0]), stated;
    TRY(infer_item_dtype(t));
    TRY(expect_list_and_indices(t, 1));
    TRY(read_item_shape(&stated, t->in[2], t->err));
    fill_in(&item, &stated);
    if (item.rank == RANK_UNKNOWN || t->in[1]->rank == RANK_UNKNOWN)
        return THAW_OK;
    type_copy_shape(t->out, t->in[1]);
    return append_axes(t, t->out, &item, 0, item.rank);
}

/* All that is read must have one shape. Empty slots read as zeros, in the best shape to be had. */
static thaw_status find_item_shape(tensor_type *out, const op_call *c, const list *l) {
    TRY(item_shape_at(out, c, 2));
    fill_in(out, &l->declared);
    for (size_t i = 0, count = tensor_count(c->in[1]); i < count; i++) {
        int64_t index = int_at(c->in[1], i);
        if ((uint64_t)index >= l->length)
            return refuse_index(c, index, l);
        const tensor *item = list_item(l, (size_t)index);
        if (!item)
            continue;
        tensor_type type = type_of_tensor(item);
        if (item->dtype != c->out->dtype || type_shapes_differ(&type, out))
            return refuse_item(c, item, out);
        *out = type;
    }
    if (l->sample) {
        tensor_type sample = type_of_tensor(l->sample);
        fill_in(out, &sample);
    }
    return THAW_OK;
}

static thaw_status measure_read(const op_call *c) {
    list l;
    tensor_type item, whole = type_of_tensor(c->in[1]);
    TRY(list_find(&l, c));
    TRY(find_item_shape(&item, c, &l));
    TRY(append_axes(&(op_typing){c->node, .err = c->err}, &whole, &item, 0, item.rank));
    if (item.rank == RANK_UNKNOWN || !type_to_shape(&c->out->shape, &whole))
        return MISFIT(c, "a list is read where nothing was written, and its items have no shape");
    return THAW_OK;
}

static thaw_status eval_read(const op_call *c) {
    list l;
    TRY(list_find(&l, c));
    size_t count = tensor_count(c->in[1]), size = tensor_bytes(c->out) / size_max(count, 1);
    for (size_t i = 0; i < count; i++) {
        const tensor *item = list_item(&l, (size_t)int_at(c->in[1], i));
        if (item)
            memcpy((char *)c->out->data + i * size, item->data, size);
        else
            memset((char *)c->out->data + i * size, 0, size);
    }
    return THAW_OK;
}

const op_def op_list_read = {.name = "list_read",
                             .min_inputs = 2,
                             .max_inputs = 3,
                             .attrs = {{"type", ATTR_TYPE}},
                             .flags = OP_TAKES_UNRANKED,
                             .infer = infer_read,
                             .measure = measure_read,
                             .eval = eval_read};

static thaw_status infer_concat(const op_typing *t) {
    tensor_type item = type_list_item(t->in[0]);
    TRY(infer_item_dtype(t));
    TRY(expect_number(t, 0));
    if (item.rank > 0) {
        type_copy_shape(t->out, &item);
        t->out->dims[0] = dim_unknown();
    }
    t->out[1] = (tensor_type){THAW_INT64, 1, {type_list_length(t->in[0])}};
    return THAW_OK;
}

static thaw_status measure_concat(const op_call *c) {
    list l;
    TRY(list_find(&l, c));
    tensor_type whole = l.sample ? type_of_tensor(l.sample) : l.declared;
    dim rows = dim_of(0);
    whole.dims[0] = dim_unknown();
    for (size_t i = 0; i < l.length && whole.rank > 0; i++) {
        const tensor *item = list_item(&l, i);
        if (!item)
            return MISFIT(c, "item %zu of a list was never written", i);
        tensor_type type = type_of_tensor(item);
        if (item->dtype != c->out->dtype || type_shapes_differ(&type, &whole))
            return refuse_item(c, item, &whole);
        rows = dim_add(rows, type.dims[0]);
    }
    whole.dims[0] = rows;
    c->out[1].shape = (shape){1, {(int64_t)l.length}};
    if (whole.rank < 1 || !type_to_shape(&c->out->shape, &whole))
        return MISFIT(c, "items of shape %s cannot be joined", type_text(&whole).text);
    return THAW_OK;
}

static thaw_status eval_concat(const op_call *c) {
    list l;
    TRY(list_find(&l, c));
    char *to = c->out->data;
    for (size_t i = 0; i < l.length; i++) {
        const tensor *item = list_item(&l, i);
        memcpy(to, item->data, tensor_bytes(item));
        to += tensor_bytes(item);
        ((int64_t *)c->out[1].data)[i] = item->shape.dims[0];
    }
    return THAW_OK;
}

static int64_t count_concat_outputs(const attr *attrs) {
    (void)attrs;
    return 2;
}

const op_def op_list_concat = {.name = "list_concat",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .attrs = {{"type", ATTR_TYPE}},
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_concat,
                               .measure = measure_concat,
                               .eval = eval_concat,
                               .output_count = count_concat_outputs};
