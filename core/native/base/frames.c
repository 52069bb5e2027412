/* Reading one variable of a running function, for a name in an annotation.
 *
 * Before Python 3.13, `frame.f_locals` leaves a copy of every variable in the frame. Memory that
 * the function deletes afterwards would then stay allocated until the function returns.
 */
#include "base/frames.h"

#if PY_VERSION_HEX < 0x030C0000
#include <internal/pycore_frame.h>

/* Python 3.12's function of this name. A set bit in CELL_OR_FREE says that a slot holds a cell. */
#define CELL_OR_FREE 0xC0
static PyObject *PyFrame_GetVar(PyFrameObject *frame, PyObject *name) {
    PyCodeObject *code = frame->f_frame->f_code;
    Py_ssize_t slot = PySequence_Index(code->co_localsplusnames, name);
    if (slot < 0) {
        return NULL;
    }
    PyObject *value = frame->f_frame->localsplus[slot];
    if (value && PyCell_Check(value) &&
        (PyBytes_AS_STRING(code->co_localspluskinds)[slot] & CELL_OR_FREE)) {
        value = PyCell_GET(value);
    }
    return value ? Py_NewRef(value) : PyErr_Format(PyExc_NameError, "%U has no value", name);
}
#endif

/* The frame must be running. `missing` is the result for a variable that has no value. */
static PyObject *frame_variable(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *frame, *name, *missing;
    if (!PyArg_ParseTuple(args, "O!UO", &PyFrame_Type, &frame, &name, &missing)) {
        return NULL;
    }
    PyObject *value = PyFrame_GetVar((PyFrameObject *)frame, name);
    if (value == NULL && PyErr_ExceptionMatches(PyExc_NameError)) {
        PyErr_Clear();
        return Py_NewRef(missing);
    }
    return value;
}

PyMethodDef frame_functions[] = {
    {"frame_variable", frame_variable, METH_VARARGS, NULL},
    {0},
};
