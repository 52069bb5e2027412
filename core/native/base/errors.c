/* The exception classes, and the errors that several rooms raise. */
#include "base/base.h"

PyObject *ClosedError, *NullPointerError, *LayoutError, *SymbolNotFoundError;

int errors_setup(void) {
    PyObject *errors = PyImport_ImportModule("structbind._errors");
    bool found = errors && (ClosedError = PyObject_GetAttrString(errors, "ClosedError")) &&
                 (NullPointerError = PyObject_GetAttrString(errors, "NullPointerError")) &&
                 (LayoutError = PyObject_GetAttrString(errors, "LayoutError")) &&
                 (SymbolNotFoundError = PyObject_GetAttrString(errors, "SymbolNotFoundError"));
    Py_XDECREF(errors);
    return found ? 0 : -1;
}

int raise_closed(PyObject *label) {
    PyErr_Format(ClosedError, "%S is closed, or the owner of its memory is", label);
    return -1;
}

int raise_readonly(PyObject *label) {
    PyErr_Format(PyExc_TypeError,
                 "%S is in read-only memory, or behind a const pointer; make a copy, or wrap a "
                 "writable buffer",
                 label);
    return -1;
}

int raise_wrong_type(PyObject *label, const char *wanted, PyObject *value) {
    PyErr_Format(PyExc_TypeError, "%S takes %s; got %s", label, wanted,
                 value == Py_None ? "None" : Py_TYPE(value)->tp_name);
    return -1;
}
