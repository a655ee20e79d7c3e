#include "values.h"

#include <string.h>

#include "errors.h"
#include "handle.h"

static const size_t element_sizes[THAW_STRING] = {
    [THAW_FLOAT32] = 4, [THAW_FLOAT64] = 8, [THAW_FLOAT16] = 2, [THAW_BFLOAT16] = 2,
    [THAW_INT8] = 1,    [THAW_INT16] = 2,   [THAW_INT32] = 4,   [THAW_INT64] = 8,
    [THAW_UINT8] = 1,   [THAW_UINT16] = 2,  [THAW_UINT32] = 4,  [THAW_UINT64] = 8,
    [THAW_BOOL] = 1};

static size_t numeric_bytes(const thaw_tensor *tensor) {
    return thaw_tensor_count(tensor) * element_sizes[thaw_tensor_dtype(tensor)];
}

/* ---- To Python ---- */

PyObject *text_to_python(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *take_string(bool succeeded, char *string) {
    PyObject *text = succeeded ? text_to_python(string) : NULL;
    thaw_string_free(string);
    return text;
}

PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

void list_put(PyObject **list, size_t index, PyObject *item) {
    if (!item || PyList_SetItem(*list, (Py_ssize_t)index, item) != 0)
        Py_CLEAR(*list);
}

PyObject *shape_to_python(const int64_t *shape, int rank) {
    PyObject *sizes = PyList_New(rank);
    for (size_t axis = 0; sizes && axis < (size_t)rank; axis++)
        list_put(&sizes, axis, PyLong_FromLongLong(shape[axis]));
    return sizes;
}

PyObject *evaluation_to_python(const thaw_evaluation *evaluation) {
    char *json;
    thaw_error error;
    if (thaw_evaluation_json(&json, evaluation, &error) != THAW_OK)
        return raise_error(&error);
    return take_string(true, json);
}

static PyObject *elements_to_python(const thaw_tensor *tensor) {
    if (thaw_tensor_dtype(tensor) != THAW_STRING)
        return PyByteArray_FromStringAndSize(thaw_tensor_data(tensor),
                                             (Py_ssize_t)numeric_bytes(tensor));
    PyObject *strings = PyList_New((Py_ssize_t)thaw_tensor_count(tensor));
    for (size_t i = 0, size; strings && i < thaw_tensor_count(tensor); i++) {
        const char *bytes = thaw_tensor_string(tensor, i, &size);
        list_put(&strings, i, PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size));
    }
    return strings;
}

static PyObject *tensor_to_python(const char *name, const thaw_tensor *t) {
    return Py_BuildValue("(NsNN)", text_to_python(name), thaw_dtype_name(thaw_tensor_dtype(t)),
                         shape_to_python(thaw_tensor_shape(t), thaw_tensor_rank(t)),
                         elements_to_python(t));
}

PyObject *tensors_to_python(const thaw_tensors *set) {
    PyObject *tensors = PyList_New((Py_ssize_t)thaw_tensors_count(set));
    for (size_t i = 0; tensors && i < thaw_tensors_count(set); i++)
        list_put(&tensors, i, tensor_to_python(thaw_tensors_name(set, i), thaw_tensors_at(set, i)));
    return tensors;
}

/* ---- From Python ---- */

/* A tuple, which no other thread can change while the library reads its items. */
static PyObject *freeze(size_t *count, call *c, PyObject *iterable) {
    PyObject *items = call_keep(c, PySequence_Tuple(iterable));
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    return items;
}

static PyObject *item_at(PyObject *tuple, size_t index) {
    return PyTuple_GetItem(tuple, (Py_ssize_t)index);
}

/* Refuses a NUL, at which the library would stop reading. */
static const char *keep_string(call *c, PyObject *bytes) {
    char *string;
    return call_keep(c, bytes) && PyBytes_AsStringAndSize(bytes, &string, NULL) == 0 ? string
                                                                                     : NULL;
}

const char *name_from_python(call *c, PyObject *name) {
    if (PyUnicode_Check(name))
        return keep_string(c, PyUnicode_AsEncodedString(name, "utf-8", "surrogateescape"));
    PyErr_Format(PyExc_TypeError, "a name must be a str, not %.100R", name);
    return NULL;
}

const char *path_from_python(call *c, PyObject *path) {
    PyObject *bytes;
    return PyUnicode_FSConverter(path, &bytes) ? keep_string(c, bytes) : NULL;
}

const char **names_from_python(size_t *count, call *c, PyObject *names) {
    PyObject *all = PyUnicode_Check(names) ? call_keep(c, PyTuple_Pack(1, names)) : names;
    PyObject *items = all ? freeze(count, c, all) : NULL;
    const char **out = items ? call_alloc(c, *count, sizeof *out) : NULL;
    for (size_t i = 0; out && i < *count; i++) {
        out[i] = name_from_python(c, item_at(items, i));
        if (!out[i])
            return NULL;
    }
    return out;
}

int64_t *shape_from_python(int *rank, call *c, PyObject *shape) {
    size_t count;
    PyObject *items = freeze(&count, c, shape);
    int64_t *out = items ? call_alloc(c, count, sizeof *out) : NULL;
    for (size_t i = 0; out && i < count; i++)
        if (!PyArg_Parse(item_at(items, i), "l", &out[i]))
            return NULL;
    *rank = count < INT_MAX ? (int)count : INT_MAX;
    return out;
}

bool text_from_python(thaw_text *out, PyObject *text) {
    Py_ssize_t text_size, pair_size;
    if (!PyArg_ParseTuple(text, "y#z#", &out->text, &text_size, &out->pair, &pair_size))
        return false;
    out->text_size = (size_t)text_size;
    out->pair_size = (size_t)pair_size;
    return true;
}

thaw_text *texts_from_python(size_t *count, call *c, PyObject *texts) {
    PyObject *items = freeze(count, c, texts);
    thaw_text *out = items ? call_alloc(c, *count, sizeof *out) : NULL;
    for (size_t i = 0; out && i < *count; i++)
        if (!text_from_python(&out[i], item_at(items, i)))
            return NULL;
    return out;
}

static bool fill_strings(thaw_tensor *tensor, call *c, PyObject *strings) {
    for (size_t i = 0; i < thaw_tensor_count(tensor); i++) {
        PyObject *string = PyList_GetItem(strings, (Py_ssize_t)i);
        char *bytes;
        Py_ssize_t size;
        if (!string || PyBytes_AsStringAndSize(string, &bytes, &size) != 0 ||
            !call_check(c, thaw_tensor_set_string(tensor, i, bytes, (size_t)size, &c->error)))
            return false;
    }
    return true;
}

static bool fill_numbers(thaw_tensor *tensor, PyObject *array) {
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_Parse(array, "y#", &bytes, &size))
        return false;
    if ((size_t)size != numeric_bytes(tensor)) {
        PyErr_SetString(PyExc_ValueError, "an array's bytes do not fit its shape");
        return false;
    }
    if (size > 0)
        memcpy(thaw_tensor_data(tensor), bytes, (size_t)size);
    return true;
}

static thaw_dtype dtype_named(const char *name) {
    for (thaw_dtype dtype = THAW_FLOAT32; dtype <= THAW_STRING; dtype++)
        if (strcmp(name, thaw_dtype_name(dtype)) == 0)
            return dtype;
    return THAW_DTYPE_UNKNOWN;
}

static bool add_tensor(thaw_tensors *set, call *c, PyObject *entry) {
    PyObject *key, *sizes, *elements;
    const char *type_name;
    if (!PyArg_ParseTuple(entry, "OsOO", &key, &type_name, &sizes, &elements))
        return false;
    thaw_dtype dtype = dtype_named(type_name);
    if (dtype == THAW_DTYPE_UNKNOWN) {
        PyErr_Format(PyExc_TypeError, "%R is of %s, which no tensor can hold", key, type_name);
        return false;
    }
    int rank;
    const char *name = name_from_python(c, key);
    const int64_t *shape = name ? shape_from_python(&rank, c, sizes) : NULL;
    thaw_tensor *tensor;
    return shape && call_check(c, thaw_tensor_create(&tensor, dtype, shape, rank, &c->error)) &&
           call_check(c, thaw_tensors_add(set, name, tensor, &c->error)) &&
           (dtype == THAW_STRING ? fill_strings(tensor, c, elements)
                                 : fill_numbers(tensor, elements));
}

static void free_tensors(void *set) {
    thaw_tensors_free(set);
}

thaw_tensors *tensors_from_python(call *c, PyObject *tensors) {
    static const handle_kind kind = {"set of tensors", free_tensors};
    size_t count;
    PyObject *items = freeze(&count, c, tensors);
    thaw_tensors *set;
    if (!items || !call_check(c, thaw_tensors_create(&set, &c->error)) ||
        !call_keep(c, handle_create(&kind, set)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!add_tensor(set, c, item_at(items, i)))
            return NULL;
    return set;
}
