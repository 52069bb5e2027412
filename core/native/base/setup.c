/* Adds this room, and helps to add the others, to the module. */
#include "base/frames.h"

int module_add(PyObject *module, PyTypeObject *const *types, PyMethodDef *const *functions) {
    for (; *types; types++) {
        if (PyModule_AddType(module, *types) < 0) {
            return -1;
        }
    }
    for (; *functions; functions++) {
        if (PyModule_AddFunctions(module, *functions) < 0) {
            return -1;
        }
    }
    return 0;
}

int call_at_exit(PyObject *function) {
    PyObject *atexit = function ? PyImport_ImportModule("atexit") : NULL;
    PyObject *add = atexit ? PyObject_GetAttrString(atexit, "register") : NULL;
    PyObject *done = add ? PyObject_CallOneArg(add, function) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(atexit);
    Py_XDECREF(add);
    Py_XDECREF(done);
    return done ? 0 : -1;
}

int base_setup(PyObject *module) {
    PyTypeObject *types[] = {&AttributeCacheType, NULL};
    PyMethodDef *functions[] = {system_functions, frame_functions, NULL};
    if (errors_setup() < 0 || python_calls_setup() < 0) {
        return -1;
    }
    return module_add(module, types, functions);
}
