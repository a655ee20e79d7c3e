#include "errors.h"

#include <stdarg.h>

static const char *const class_names[] = {
    [THAW_OK] = "Error",
    [THAW_ERROR_ARGUMENT] = "ArgumentError",
    [THAW_ERROR_NOT_FOUND] = "NotFoundError",
    [THAW_ERROR_IO] = "FileError",
    [THAW_ERROR_MODEL] = "ModelError",
    [THAW_ERROR_UNSUPPORTED] = "UnsupportedError",
    [THAW_ERROR_DATA] = "DataError",
    [THAW_ERROR_MEMORY] = "OutOfMemoryError",
    [THAW_ERROR_CANCELLED] = "CancelledError",
};

static PyObject *find_class(const char *name) {
    PyObject *module = PyImport_ImportModule("thaw._errors");
    PyObject *class = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return class;
}

static PyObject *explain_flags(const char *message) {
    PyObject *module = PyImport_ImportModule("thaw._flags");
    PyObject *text = module ? PyObject_CallMethod(module, "explain_flags", "N",
                                                  PyUnicode_FromFormat("%s", message))
                            : NULL;
    Py_XDECREF(module);
    return text;
}

PyObject *raise_error(const thaw_error *error) {
    bool is_known = (size_t)error->status < sizeof class_names / sizeof *class_names;
    PyObject *class = find_class(class_names[is_known ? error->status : THAW_OK]);
    PyObject *message = class ? explain_flags(error->message) : NULL;
    if (message)
        PyErr_SetObject(class, message);
    Py_XDECREF(message);
    Py_XDECREF(class);
    return NULL;
}

PyObject *raise_state(const char *format, ...) {
    PyObject *class = find_class("StateError");
    va_list arguments;
    va_start(arguments, format);
    if (class)
        PyErr_FormatV(class, format, arguments);
    va_end(arguments);
    Py_XDECREF(class);
    return NULL;
}
