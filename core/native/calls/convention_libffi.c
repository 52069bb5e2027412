/* For machines that have no convention here: _calls/libffi.py passes the frame's numbers and
 * pointers to the libffi inside ctypes, and makes the entry points of callbacks. */
#include "calls/calls.h"

#ifdef CONVENTION_LIBFFI

int libffi_call(Function *self, void *address, Signature *signature, char *frame) {
    PyObject *where = Py_BuildValue("NN", PyLong_FromVoidPtr(address), PyLong_FromVoidPtr(frame));
    PyObject *release_gil = self->pointer.release_gil ? Py_True : Py_False;
    PyObject *done = where ? call_python(PYTHON_INVOKE, signature, where, release_gil) : NULL;
    Py_XDECREF(where);
    Py_XDECREF(done);
    return done ? 0 : -1;
}

int entry_claim(Function *function) {
    PyObject *address = call_python(PYTHON_SERVE, signature_of(function), function);
    bool parsed = address && parse_address(address, (char **)&function->pointer.address);
    Py_XDECREF(address);
    return parsed ? 0 : -1;
}

void entry_retire(Function *Py_UNUSED(function)) {
}

/* For a callback that libffi could not hand over: one that is gone, or an exception on the way. */
static PyObject *fail_callback(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *function, *error;
    if (!PyArg_ParseTuple(args, "OO", &function, &error)) {
        return NULL;
    }
    if (function == Py_None) {
        report_dead_callback();
    } else {
        raise_exception(Py_NewRef(error));
        callback_fail(current_thread()->call, (Function *)function);
    }
    Py_RETURN_NONE;
}

static PyObject *run_callback(PyObject *Py_UNUSED(module), PyObject *args) {
    Function *function;
    char *frame;
    if (!PyArg_ParseTuple(args, "O!O&", &FunctionType, &function, parse_address, &frame)) {
        return NULL;
    }
    callback_run(function, current_thread(), frame);
    Py_RETURN_NONE;
}

#endif

PyMethodDef libffi_functions[] = {
#ifdef CONVENTION_LIBFFI
    {"run_callback", run_callback, METH_VARARGS, NULL},
    {"fail_callback", fail_callback, METH_VARARGS, NULL},
#endif
    {0},
};
