/* Addresses that are not ordinary memory: those of handles, and of a library's constants. */
#include "base/system.h"
#include "calls/calls.h"

/* Nothing writes to these bytes, so the system never gives them physical memory. */
static PyObject *reserve_addresses(PyObject *Py_UNUSED(module), PyObject *argument) {
    size_t size = PyLong_AsSize_t(argument);
    void *start = PyErr_Occurred() ? NULL : calloc(1, size);
    return start ? PyLong_FromVoidPtr(start) : PyErr_NoMemory();
}

/* Makes a pointer to a variable read-only if the system would not let it be written. */
static PyObject *protect_if_constant(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    if (!PyArg_ParseTuple(args, "O!", &PointerType, &view)) {
        return NULL;
    }
    HOLD_VIEW(view);
    if (view->owns && !system_is_writable(view->data)) {
        view->block->readonly = true;
    }
    Py_RETURN_NONE;
}

PyMethodDef address_functions[] = {
    {"reserve_addresses", reserve_addresses, METH_O, NULL},
    {"protect_if_constant", protect_if_constant, METH_VARARGS, NULL},
    {0},
};
