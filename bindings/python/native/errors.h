/* Raising the exceptions of thaw/_errors.py. Both functions return NULL. */
#ifndef THAW_PYTHON_ERRORS_H
#define THAW_PYTHON_ERRORS_H

#include <Python.h>
#include <thaw/common.h>

PyObject *raise_error(const thaw_error *error);

/* The format is PyErr_Format()'s. */
PyObject *raise_state(const char *format, ...);

#endif
