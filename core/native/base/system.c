/* The part of system.h that Python uses. */
#include "base/system.h"

/* A library is never unloaded, since anything may still point into it. */
static PyObject *open_library(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *path;
    int global_symbols = false, lazy = false;
    if (!PyArg_ParseTuple(args, "O|pp", &path, &global_symbols, &lazy)) {
        return NULL;
    }
    void *handle = system_open_library(path, global_symbols, lazy);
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

static PyObject *physical_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PhysicalMemory memory;
    if (system_physical_memory(&memory) < 0) {
        return NULL;
    }
    return Py_BuildValue("KKK", (unsigned long long)memory.process,
                         (unsigned long long)memory.total, (unsigned long long)memory.available);
}

static PyObject *get_last_error(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    uint32_t *code = system_last_error();
    return code ? PyLong_FromUnsignedLong(*code) : NULL;
}

static PyObject *set_last_error(PyObject *Py_UNUSED(module), PyObject *value) {
    uint32_t *code = system_last_error();
    long long number;
    if (code == NULL || !PyArg_Parse(value, "L:set_last_error", &number)) {
        return NULL;
    }
    if (number < 0 || number > UINT32_MAX) {
        return PyErr_Format(PyExc_OverflowError, "an error code is 0 to 4294967295; got %R", value);
    }
    *code = (uint32_t)number;
    Py_RETURN_NONE;
}

PyMethodDef system_functions[] = {
    {"open_library", open_library, METH_VARARGS, NULL},
    {"find_symbol", find_symbol, METH_VARARGS, NULL},
    {"physical_memory", physical_memory, METH_NOARGS, NULL},
    {"get_last_error", get_last_error, METH_NOARGS,
     "get_last_error()\n--\n\nThe `GetLastError()` that this thread's last call through structbind "
     "left.\n\nRaises OSError except on Windows."},
    {"set_last_error", set_last_error, METH_O,
     "set_last_error(value, /)\n--\n\nSet the `GetLastError()` that this thread's next call starts "
     "with.\n\nRaises OSError except on Windows."},
    {0},
};
