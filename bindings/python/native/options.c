#include "options.h"

#include <stdio.h>
#include <string.h>

#include "errors.h"
#include "values.h"

const char *const task_names[] = {
    [THAW_TASK_CLASSIFY] = "classify", [THAW_TASK_TAG] = "tag",
    [THAW_TASK_ANSWER] = "answer",     [THAW_TASK_FILL] = "fill",
    [THAW_TASK_EMBED] = "embed",       [THAW_TASK_REGRESS] = "regress"};

const char *const precision_names[] = {
    [THAW_PRECISION_FP32] = "fp32", [THAW_PRECISION_BF16] = "bf16", [THAW_PRECISION_INT8] = "int8"};

const char *const loss_names[] = {[THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY] =
                                      "sparse_categorical_crossentropy",
                                  [THAW_LOSS_CATEGORICAL_CROSSENTROPY] = "categorical_crossentropy",
                                  [THAW_LOSS_BINARY_CROSSENTROPY] = "binary_crossentropy",
                                  [THAW_LOSS_MEAN_SQUARED_ERROR] = "mean_squared_error",
                                  [THAW_LOSS_MEAN_ABSOLUTE_ERROR] = "mean_absolute_error"};

static bool refuse(const field *f, const char *wanted, PyObject *value) {
    thaw_error error = {THAW_ERROR_ARGUMENT};
    PyObject *shown = PyObject_Repr(value);
    const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
    if (text) {
        snprintf(error.message, sizeof error.message, "%s takes %s, not %.200s", f->name, wanted,
                 text);
        raise_error(&error);
    }
    Py_XDECREF(shown);
    return false;
}

/* Python's own message would not name the option. */
static bool explain(bool succeeded, const field *f, const char *wanted, PyObject *value) {
    if (succeeded)
        return true;
    if (PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyErr_Clear();
        return refuse(f, "a smaller number", value);
    }
    if (PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        PyErr_Format(PyExc_TypeError, "%s takes %s, not %.200R", f->name, wanted, value);
    }
    return false;
}

bool read_bool(void *options, const field *f, call *Py_UNUSED(c), PyObject *value) {
    int truth = PyObject_IsTrue(value);
    *(bool *)field_place(options, f->offset) = truth > 0;
    return truth >= 0;
}

bool read_int(void *options, const field *f, call *Py_UNUSED(c), PyObject *value) {
    return explain(PyArg_Parse(value, "i", field_place(options, f->offset)), f, "an int", value);
}

bool read_long(void *options, const field *f, call *Py_UNUSED(c), PyObject *value) {
    return explain(PyArg_Parse(value, "l", field_place(options, f->offset)), f, "an int", value);
}

bool read_unsigned(void *options, const field *f, call *c, PyObject *value) {
    return read_long(options, f, c, value) &&
           (*(long *)field_place(options, f->offset) >= 0 || refuse(f, "0 or more", value));
}

bool read_double(void *options, const field *f, call *Py_UNUSED(c), PyObject *value) {
    return explain(PyArg_Parse(value, "d", field_place(options, f->offset)), f, "a number", value);
}

bool read_name(void *options, const field *f, call *c, PyObject *value) {
    const char *name = name_from_python(c, value);
    *(const char **)field_place(options, f->offset) = name;
    return explain(name, f, "a str", value);
}

bool read_path(void *options, const field *f, call *c, PyObject *value) {
    const char *path = path_from_python(c, value);
    *(const char **)field_place(options, f->offset) = path;
    return explain(path, f, "a path", value);
}

bool read_names(void *options, const field *f, call *c, PyObject *value) {
    const char **names = names_from_python(field_place(options, f->count_offset), c, value);
    *(const char ***)field_place(options, f->offset) = names;
    return explain(names, f, "a str or several", value);
}

bool read_choice(void *options, const field *f, call *Py_UNUSED(c), PyObject *value) {
    char wanted[512] = "one of";
    const char *separator = " ";
    for (unsigned i = 0; i < f->choice_count; i++) {
        if (!f->choices[i])
            continue;
        if (PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, f->choices[i]) == 0) {
            *(unsigned *)field_place(options, f->offset) = i;
            return true;
        }
        size_t size = strlen(wanted);
        snprintf(wanted + size, sizeof wanted - size, "%s'%s'", separator, f->choices[i]);
        separator = ", ";
    }
    return refuse(f, wanted, value);
}

static bool read_field(void *options, const field *f, call *c, PyObject *value) {
    if (!f->read(options, f, c, value))
        return false;
    if (!f->above_zero && !f->not_negative)
        return true;
    double number = PyFloat_AsDouble(value);
    if (f->above_zero ? number > 0 : number >= 0)
        return true;
    return !PyErr_Occurred() && refuse(f, f->above_zero ? "a number above 0" : "0 or more", value);
}

bool options_from_python(void *options, const field *fields, call *c, PyObject *keywords) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(keywords, &at, &key, &value);) {
        const field *f = fields;
        while (f->name && PyUnicode_CompareWithASCIIString(key, f->name) != 0)
            f++;
        if (!f->name) {
            PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R", key);
            return false;
        }
        if (value != Py_None && !read_field(options, f, c, value))
            return false;
    }
    return true;
}
