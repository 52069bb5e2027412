/* Reading the arguments that Python passes to C. */
#include "base/base.h"

/* A converter for "O&": gives 1, or 0 with an exception. */
int parse_address(PyObject *value, char **address) {
    if (!PyIndex_Check(value) || PyBool_Check(value)) {
        PyErr_Format(PyExc_TypeError, "an address is an int; got %s", Py_TYPE(value)->tp_name);
        return 0;
    }
    PyObject *integer = PyNumber_Index(value);
    size_t bits = integer ? PyLong_AsSize_t(integer) : 0;
    if (integer && PyErr_Occurred()) {
        PyErr_Format(PyExc_OverflowError, "an address is from 0 to %zu", SIZE_MAX);
    }
    Py_XDECREF(integer);
    *address = (char *)bits;
    return !PyErr_Occurred();
}

PyObject *arguments_as_tuple(PyObject *const *args, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(args[i]));
    }
    return tuple;
}

PyObject *keywords_as_dict(PyObject *const *values, PyObject *names) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && names && i < PyTuple_GET_SIZE(names); i++) {
        if (PyDict_SetItem(dict, PyTuple_GET_ITEM(names, i), values[i]) < 0) {
            Py_CLEAR(dict);
        }
    }
    return dict;
}
