/* Between the library's values and plain Python ones, whose forms thaw/_lib/_native.pyi gives.
 * A function that fails returns NULL or false, with an exception set. */
#ifndef THAW_PYTHON_VALUES_H
#define THAW_PYTHON_VALUES_H

#include "call.h"

/* Names come from files, so bytes that are not UTF-8 are kept as surrogate escapes. */
PyObject *text_to_python(const char *text);

/* Frees the string that a call gave, and returns it if the call `succeeded`. */
PyObject *take_string(bool succeeded, char *string);

PyObject *none_if(bool succeeded);
PyObject *shape_to_python(const int64_t *shape, int rank);
PyObject *evaluation_to_python(const thaw_evaluation *evaluation);
PyObject *tensors_to_python(const thaw_tensors *set);

/* Takes over `item`, which may be NULL. On failure it releases the list and sets it to NULL. */
void list_put(PyObject **list, size_t index, PyObject *item);

/* It lasts as long as `text`. */
bool text_from_python(thaw_text *out, PyObject *text);

/* What these give lasts as long as the call. */
const char *name_from_python(call *c, PyObject *name);
const char *path_from_python(call *c, PyObject *path);
const char **names_from_python(size_t *count, call *c, PyObject *names); /* Or one str. */
int64_t *shape_from_python(int *rank, call *c, PyObject *shape);
thaw_text *texts_from_python(size_t *count, call *c, PyObject *texts);
thaw_tensors *tensors_from_python(call *c, PyObject *tensors);

#endif
