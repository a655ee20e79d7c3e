/* A model that many threads may call. It keeps a session for each call that has run at once. */
#ifndef THAW_PYTHON_MODEL_H
#define THAW_PYTHON_MODEL_H

#include "call.h"

/* Frees the model that a call gave unless it `succeeded`, and otherwise returns its handle. */
PyObject *take_model(bool succeeded, thaw_model *model);

/* For as long as the call lasts; or NULL, with an exception. */
thaw_model *model_enter(call *c, PyObject *handle);
thaw_session *model_enter_session(call *c, PyObject *handle);

bool save_options_from_python(thaw_save_options *out, call *c, PyObject *keywords);
bool open_options_from_python(thaw_open_options *out, call *c, PyObject *keywords);

#endif
