/* `check=`: a function that looks at each result, and the one for errno. */
#include "calls/calls.h"

static PyObject *raise_errno(void) {
    errno = current_thread()->errors.number;
    return PyErr_SetFromErrno(PyExc_OSError);
}

/* For a check that the user wrote around this one. It sees no C type, only the value. */
static PyObject *check_errno(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count == 0) {
        return PyErr_Format(PyExc_TypeError, "check_errno takes a result, and then any arguments");
    }
    PyObject *result = args[0];
    bool failed = result == Py_None;
    if (PyLong_Check(result)) {
        unsigned long long word = PyLong_AsUnsignedLongLongMask(result);
        failed = word == ULLONG_MAX || word == SIZE_MAX;
    } else if (PyObject_TypeCheck(result, &PointerType)) {
        failed = ((View *)result)->data == NULL || ((View *)result)->data == (char *)-1;
    } else if (is_function(result)) {
        FunctionPointer *function = (FunctionPointer *)result;
        failed = function->address == NULL || function->address == (void *)-1;
    }
    return failed ? raise_errno() : Py_NewRef(Py_None);
}

/* With the C type at hand, -1 is all ones at any width, and (void *)-1 as mmap returns it. */
static bool is_failure(const Parameter *result, const char *frame) {
    const char *bytes = frame + result->pieces[0].place;
    bool all_ones = true;
    for (Py_ssize_t i = 0; i < result->codec->size; i++) {
        all_ones &= bytes[i] == (char)0xFF;
    }
    return all_ones || (is_address(result->codec) && READ(char *, bytes) == NULL);
}

bool is_check_errno(PyObject *check) {
    return PyCFunction_Check(check) && PyCFunction_GET_FUNCTION(check) == METHOD(check_errno);
}

int run_check(Signature *signature, PyObject *result, const char *frame, PyObject *arguments) {
    if (arguments == NULL) {
        return is_failure(signature->result, frame) ? (raise_errno(), -1) : 0;
    }
    PyObject *ignored = call_with_first(signature->check, result, arguments);
    Py_XDECREF(ignored);
    return ignored ? 0 : -1;
}

PyMethodDef check_functions[] = {
    {"check_errno", METHOD(check_errno), METH_FASTCALL,
     "check_errno(result, /, *arguments)\n--\n\n"
     "For `check=`: raise the OSError for `errno` if the result is -1 or NULL."},
    {0},
};
