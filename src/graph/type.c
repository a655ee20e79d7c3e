#include "graph/type.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

tensor_type type_of_shape(thaw_dtype dtype, const shape *s) {
    tensor_type t = {.dtype = dtype, .rank = s->rank};
    for (int axis = 0; axis < s->rank; axis++)
        t.dims[axis] = dim_of(s->dims[axis]);
    return t;
}

tensor_type type_of_tensor(const tensor *t) {
    tensor_type type = type_of_shape(t->dtype, &t->shape);
    type.data = t->data;
    return type;
}

tensor_type type_without_contents(const tensor_type *t) {
    tensor_type bare = *t;
    bare.data = NULL;
    bare.sizes = NULL;
    return bare;
}

tensor_type type_of_list(list_kind kind, dim length, const tensor_type *item) {
    tensor_type t = {THAW_INT64, 0, {length}, .list = kind};
    t.item_rank = item->rank < THAW_MAX_RANK ? item->rank : RANK_UNKNOWN;
    for (int axis = 0; axis < t.item_rank; axis++)
        t.dims[axis + 1] = item->dims[axis];
    return t;
}

dim type_list_length(const tensor_type *list) {
    return list->list ? list->dims[0] : dim_unknown();
}

tensor_type type_list_item(const tensor_type *list) {
    tensor_type item = {.rank = list->list ? list->item_rank : RANK_UNKNOWN};
    for (int axis = 0; axis < item.rank; axis++)
        item.dims[axis] = list->dims[axis + 1];
    return item;
}

static bool widen_size(dim *size, dim other) {
    if (size->unknown || dim_equal(*size, other))
        return false;
    *size = dim_unknown();
    return true;
}

static bool widen_shape(tensor_type *t, const tensor_type *other) {
    bool changed = t->rank != RANK_UNKNOWN && t->rank != other->rank;
    t->rank = changed ? RANK_UNKNOWN : t->rank;
    for (int axis = 0; axis < t->rank; axis++)
        changed |= widen_size(&t->dims[axis], other->dims[axis]);
    return changed;
}

/* A list with no items has none that could differ from the other's. */
static bool widen_list(tensor_type *t, const tensor_type *other) {
    dim length = type_list_length(t);
    tensor_type item = type_list_item(t), other_item = type_list_item(other);
    bool gets_items = t->list == LIST_UNWRITTEN && other->list == LIST_WRITTEN;
    bool changed = widen_size(&length, type_list_length(other));
    if (t->list == other->list)
        changed |= widen_shape(&item, &other_item);
    *t =
        type_of_list(gets_items ? LIST_WRITTEN : t->list, length, gets_items ? &other_item : &item);
    return changed || gets_items;
}

bool type_widen(tensor_type *t, const tensor_type *other) {
    if (t->list && other->list)
        return widen_list(t, other);
    bool was_list = t->list != LIST_UNKNOWN;
    t->list = LIST_UNKNOWN;
    return widen_shape(t, other) || was_list;
}

void type_copy_shape(tensor_type *to, const tensor_type *from) {
    to->rank = from->rank;
    memmove(to->dims, from->dims, sizeof to->dims);
}

bool type_to_shape(shape *out, const tensor_type *t) {
    *out = (shape){.rank = t->rank};
    for (int axis = 0; axis < t->rank; axis++)
        out->dims[axis] = dim_is_number(t->dims[axis]) ? t->dims[axis].factor : -1;
    return shape_is_valid(out);
}

dim type_span(const tensor_type *t, int first, int end) {
    dim count = dim_of(1);
    for (int axis = first; axis < end; axis++)
        count = dim_mul(count, t->dims[axis]);
    return count;
}

dim type_count(const tensor_type *t) {
    return t->rank == RANK_UNKNOWN ? dim_unknown() : type_span(t, 0, t->rank);
}

dim type_width(const tensor_type *t) {
    return t->rank > 0 ? t->dims[t->rank - 1] : dim_unknown();
}

bool type_is_sized(const tensor_type *t) {
    return type_same_shape(t, t);
}

bool type_same_shape(const tensor_type *a, const tensor_type *b) {
    if (a->rank == RANK_UNKNOWN || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (!dim_equal(a->dims[axis], b->dims[axis]))
            return false;
    return true;
}

bool type_shapes_differ(const tensor_type *a, const tensor_type *b) {
    if (a->rank == RANK_UNKNOWN || b->rank == RANK_UNKNOWN)
        return false;
    if (a->rank != b->rank)
        return true;
    for (int axis = 0; axis < a->rank; axis++)
        if (dim_differs(a->dims[axis], b->dims[axis]))
            return true;
    return false;
}

dim type_element(const tensor_type *t, size_t index) {
    if (t->data && dtype_is_integer(t->dtype))
        return dim_of(dtype_read_int(t->data, t->dtype, index));
    return t->sizes ? t->sizes[index] : dim_unknown();
}

shape_string type_text(const tensor_type *t) {
    if (t->rank == RANK_UNKNOWN)
        return (shape_string){"of unknown rank"};
    shape_string out = {"["};
    size_t used = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        char size[24] = "?";
        if (dim_is_number(t->dims[axis]))
            snprintf(size, sizeof size, "%" PRId64, t->dims[axis].factor);
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%s", axis ? ", " : "",
                                 size);
    }
    out.text[used] = ']';
    return out;
}
