/* dlopen and dlsym. A library is never unloaded, since anything may still point into it. */
#include "native.h"

#include <dlfcn.h>

static PyObject *open_library(PyObject *Py_UNUSED(module), PyObject *name) {
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(name, &path)) {
        return NULL;
    }
    void *handle = dlopen(PyBytes_AS_STRING(path), RTLD_NOW | RTLD_LOCAL);
    Py_DECREF(path);
    if (handle) {
        return PyLong_FromVoidPtr(handle);
    }
    const char *reason = dlerror();
    PyObject *message = PyUnicode_DecodeFSDefault(reason ? reason : "cannot be opened");
    if (message) {
        PyErr_SetObject(PyExc_OSError, message);
        Py_DECREF(message);
    }
    return NULL;
}

/* 0 if there is no such symbol. */
static PyObject *find_symbol(PyObject *Py_UNUSED(module), PyObject *args) {
    char *handle;
    const char *symbol;
    if (!PyArg_ParseTuple(args, "O&s", parse_address, &handle, &symbol)) {
        return NULL;
    }
    return PyLong_FromVoidPtr(dlsym(handle, symbol));
}

PyMethodDef loader_functions[] = {
    {"open_library", open_library, METH_O, NULL},
    {"find_symbol", find_symbol, METH_VARARGS, NULL},
    {0},
};
