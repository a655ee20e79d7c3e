#include "graph/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

bool shape_is_valid(const shape *s) {
    if (s->rank < 0 || s->rank > THAW_MAX_RANK)
        return false;
    int64_t count = 1;
    for (int axis = 0; axis < s->rank; axis++) {
        int64_t size = s->dims[axis];
        if (size < 0 || !CHECKED_MUL(&count, count, size > 0 ? size : 1) || count > MAX_ELEMENTS)
            return false;
    }
    return true;
}

size_t shape_span(const shape *s, int first, int end) {
    size_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= (size_t)s->dims[axis];
    return count;
}

size_t shape_count(const shape *s) {
    return shape_span(s, 0, s->rank);
}

bool shape_equal(const shape *a, const shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

shape_string shape_text(const shape *s) {
    shape_string out = {"["};
    size_t used = 1;
    for (int axis = 0; axis < s->rank && axis < THAW_MAX_RANK; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 axis ? ", " : "", s->dims[axis]);
    out.text[used] = ']';
    return out;
}

size_t tensor_count(const tensor *t) {
    return shape_count(&t->shape);
}

size_t tensor_bytes(const tensor *t) {
    return tensor_count(t) * dtype_size(t->dtype);
}

thaw_status tensor_create(thaw_tensor **out, meter *m, thaw_dtype dtype, const shape *s,
                          thaw_error *err) {
    *out = NULL;
    if (dtype_size(dtype) == 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "%d is not a type of element", (int)dtype);
    if (!shape_is_valid(s))
        return FAIL(err, THAW_ERROR_DATA, INVALID_SHAPE, shape_text(s).text);
    size_t header = size_round_up(sizeof(thaw_tensor), METER_ALIGNMENT);
    size_t bytes = shape_count(s) * dtype_size(dtype);
    thaw_tensor *t = meter_alloc(m, THAW_MEMORY_RESULTS, header + bytes, err);
    if (!t)
        return THAW_ERROR_MEMORY;
    *t = (thaw_tensor){.view = {dtype, *s, memset((char *)t + header, 0, bytes)},
                       .strings = {.meter = m, .use = THAW_MEMORY_RESULTS}};
    *out = t;
    return THAW_OK;
}

static thaw_status copy_elements(thaw_tensor *to, const tensor *from, thaw_error *err) {
    if (from->dtype != THAW_STRING) {
        dtype_convert(to->view.data, from->dtype, from->data, from->dtype, tensor_count(from));
        return THAW_OK;
    }
    const byte_string *strings = from->data;
    for (size_t i = 0, count = tensor_count(from); i < count; i++)
        TRY(tensor_set_string(to, i, strings[i].data, strings[i].size, err));
    return THAW_OK;
}

thaw_status tensor_clone(thaw_tensor **out, meter *m, const tensor *source, thaw_error *err) {
    TRY(tensor_create(out, m, source->dtype, &source->shape, err));
    thaw_status status = copy_elements(*out, source, err);
    if (status != THAW_OK) {
        tensor_free(*out);
        *out = NULL;
    }
    return status;
}

thaw_status tensor_set_string(thaw_tensor *t, size_t index, const char *bytes, size_t size,
                              thaw_error *err) {
    if (t->view.dtype != THAW_STRING || index >= tensor_count(&t->view))
        return FAIL(err, THAW_ERROR_ARGUMENT, "a %s tensor of shape %s has no string %zu",
                    dtype_name(t->view.dtype), shape_text(&t->view.shape).text, index);
    const char *copy = arena_copy(&t->strings, bytes, size);
    if (!copy)
        return arena_fail(&t->strings, err);
    ((byte_string *)t->view.data)[index] = (byte_string){copy, size};
    return THAW_OK;
}

void tensor_free(thaw_tensor *t) {
    if (t)
        arena_free(&t->strings);
    meter_free(t);
}

thaw_status tensors_create(thaw_tensors **out, thaw_error *err) {
    *out = calloc(1, sizeof **out);
    return *out ? THAW_OK : FAIL_MEMORY(err);
}

thaw_status tensors_add(thaw_tensors *set, const char *name, thaw_tensor *t, thaw_error *err) {
    if (tensors_find(set, name)) {
        tensor_free(t);
        return FAIL(err, THAW_ERROR_DATA, "the tensor \"%s\" is given twice", name);
    }
    char *copy = strdup(name);
    if (copy && VEC_RESERVE(&set->entries, set->entries.count + 1) &&
        name_table_put(&set->index, copy, strlen(copy), set->entries.count)) {
        set->entries.items[set->entries.count++] = (named_tensor){copy, t};
        return THAW_OK;
    }
    free(copy);
    tensor_free(t);
    return FAIL_MEMORY(err);
}

thaw_tensor *tensors_find(const thaw_tensors *set, const char *name) {
    size_t index = name_table_get(&set->index, name, strlen(name));
    return index == NAME_ABSENT ? NULL : set->entries.items[index].tensor;
}

void tensors_free(thaw_tensors *set) {
    if (!set)
        return;
    for (size_t i = 0; i < set->entries.count; i++) {
        free(set->entries.items[i].name);
        tensor_free(set->entries.items[i].tensor);
    }
    name_table_free(&set->index);
    free(set->entries.items);
    free(set);
}
