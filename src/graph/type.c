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
