/* Reading and setting the copies of errno. */
#include "calls/thread.h"

static PyObject *get_errno(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromLong(current_thread()->errors.number);
}

static PyObject *set_errno(PyObject *Py_UNUSED(module), PyObject *value) {
    int number;
    if (!PyArg_Parse(value, "i:set_errno", &number)) {
        return NULL;
    }
    current_thread()->errors.number = number;
    Py_RETURN_NONE;
}

PyMethodDef error_number_functions[] = {
    {"get_errno", get_errno, METH_NOARGS,
     "get_errno()\n--\n\nThe `errno` that this thread's last call through structbind left."},
    {"set_errno", set_errno, METH_O,
     "set_errno(value, /)\n--\n\nSet the `errno` that this thread's next call starts with.\n\n"
     "Inside a callback, set the one that C sees when the callback returns."},
    {0},
};
