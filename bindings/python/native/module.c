/* thaw._lib._native: the library's functions on plain Python values. It keeps to the stable ABI, so
 * one build serves every later CPython. It is C and not ctypes because only C can carry an
 * exception, such as Ctrl-C's, out of a callback, and can answer a poll without the GIL. */
#include "functions.h"

#include <thaw/common.h>

#include "handle.h"

static PyObject *after_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    handle_after_fork();
    Py_RETURN_NONE;
}

static bool fill_module(PyObject *module) {
    PyMethodDef *tables[] = {model_functions,    inference_functions,  examples_functions,
                             training_functions, sequential_functions, records_functions};
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        if (PyModule_AddFunctions(module, tables[i]) != 0)
            return false;
    return handle_add_type(module) &&
           PyModule_AddStringConstant(module, "version", thaw_version()) == 0;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef functions[] = {FUNCTION(after_fork), {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "thaw._lib._native", NULL, -1,
                                     functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
    return module;
}
