#include "graph/tensor.h"
#include "api/options.h"

const char *thaw_dtype_name(thaw_dtype dtype) {
    return dtype_name(dtype);
}

thaw_status thaw_tensor_create(thaw_tensor **out, thaw_dtype dtype, const int64_t *dims, int rank,
                               thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(dims || rank <= 0, err);
    if (rank < 0 || rank > THAW_MAX_RANK)
        return FAIL(err, THAW_ERROR_ARGUMENT, "a tensor has 0 to %d axes, not %d", THAW_MAX_RANK,
                    rank);
    shape s = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        s.dims[axis] = dims[axis];
    if (!shape_is_valid(&s))
        return FAIL(err, THAW_ERROR_ARGUMENT, INVALID_SHAPE, shape_text(&s).text);
    return tensor_create(out, NULL, dtype, &s, err);
}

void thaw_tensor_free(thaw_tensor *t) {
    tensor_free(t);
}

thaw_dtype thaw_tensor_dtype(const thaw_tensor *t) {
    return t ? t->view.dtype : THAW_DTYPE_UNKNOWN;
}

int thaw_tensor_rank(const thaw_tensor *t) {
    return t ? t->view.shape.rank : 0;
}

const int64_t *thaw_tensor_shape(const thaw_tensor *t) {
    return t ? t->view.shape.dims : NULL;
}

size_t thaw_tensor_count(const thaw_tensor *t) {
    return t ? tensor_count(&t->view) : 0;
}

void *thaw_tensor_data(const thaw_tensor *t) {
    return t && t->view.dtype != THAW_STRING ? t->view.data : NULL;
}

const char *thaw_tensor_string(const thaw_tensor *t, size_t index, size_t *size) {
    byte_string s = {0};
    if (t && t->view.dtype == THAW_STRING && index < tensor_count(&t->view)) {
        s = ((const byte_string *)t->view.data)[index];
        s.data = s.data ? s.data : ""; /* One that was never set. */
    }
    if (size)
        *size = s.size;
    return s.data;
}

thaw_status thaw_tensor_set_string(thaw_tensor *t, size_t index, const char *bytes, size_t size,
                                   thaw_error *err) {
    REQUIRE(t && (bytes || size == 0), err);
    return tensor_set_string(t, index, bytes ? bytes : "", size, err);
}

thaw_status thaw_tensors_create(thaw_tensors **out, thaw_error *err) {
    REQUIRE_OUT(out, err);
    return tensors_create(out, err);
}

void thaw_tensors_free(thaw_tensors *set) {
    tensors_free(set);
}

thaw_status thaw_tensors_add(thaw_tensors *set, const char *name, thaw_tensor *t, thaw_error *err) {
    if (set && name && t)
        return tensors_add(set, name, t, err);
    tensor_free(t);
    return FAIL(err, THAW_ERROR_ARGUMENT, "%s: an argument is NULL", __func__);
}

size_t thaw_tensors_count(const thaw_tensors *set) {
    return set ? set->entries.count : 0;
}

const char *thaw_tensors_name(const thaw_tensors *set, size_t index) {
    return set && index < set->entries.count ? set->entries.items[index].name : NULL;
}

thaw_tensor *thaw_tensors_at(const thaw_tensors *set, size_t index) {
    return set && index < set->entries.count ? set->entries.items[index].tensor : NULL;
}

thaw_tensor *thaw_tensors_find(const thaw_tensors *set, const char *name) {
    return set && name ? tensors_find(set, name) : NULL;
}
