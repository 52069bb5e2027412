/* Opening libraries and finding symbols. A library is never unloaded, since anything may still
 * point into it. */
#include "base/system.h"

static PyObject *open_library(PyObject *Py_UNUSED(module), PyObject *name) {
    void *handle = system_open_library(name);
    return handle ? PyLong_FromVoidPtr(handle) : NULL;
}

/* 0 if there is no such symbol. */
static PyObject *find_symbol(PyObject *Py_UNUSED(module), PyObject *args) {
    char *handle;
    const char *symbol;
    if (!PyArg_ParseTuple(args, "O&s", parse_address, &handle, &symbol)) {
        return NULL;
    }
    return PyLong_FromVoidPtr(system_find_symbol(handle, symbol));
}

PyMethodDef loader_functions[] = {
    {"open_library", open_library, METH_O, NULL},
    {"find_symbol", find_symbol, METH_VARARGS, NULL},
    {0},
};
