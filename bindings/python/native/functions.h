/* The module's functions, a table for each file. thaw/_lib/_native.pyi gives their types. */
#ifndef THAW_PYTHON_FUNCTIONS_H
#define THAW_PYTHON_FUNCTIONS_H

#include <Python.h>

#define FUNCTION(name)                                                                             \
    { #name, name, METH_VARARGS }

extern PyMethodDef model_functions[], inference_functions[], examples_functions[],
    training_functions[], sequential_functions[], records_functions[];

#endif
