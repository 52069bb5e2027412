/* Puts a call's arguments in the order of its parameters: keywords, defaults and C's `...`. */
#include "calls/calls.h"

#define REMEMBERED_VARIANTS 64

/* Keywords usually come in the parameters' order, and are interned as the parameters' names are. */
static inline Py_ssize_t index_of(Signature *signature, PyObject *name, Py_ssize_t guess) {
    Parameter **parameters = signature->parameters;
    if (guess < signature->count && parameters[guess]->name == name) {
        return guess;
    }
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        if (parameters[i]->name == name) {
            return i;
        }
    }
    for (Py_ssize_t i = 0; i < signature->count && PyUnicode_Check(name); i++) {
        if (PyUnicode_Compare(parameters[i]->name, name) == 0) {
            return i;
        }
    }
    return NO_INDEX;
}

/* False if an argument is unknown, given twice or missing. */
static inline bool bind(Signature *signature, PyObject *const *args, Py_ssize_t given,
                        PyObject *names, PyObject **bound) {
    Py_ssize_t count = signature->count;
    for (Py_ssize_t i = 0; i < count; i++) {
        bound[i] = i < given ? args[i] : signature->parameters[i]->default_value;
    }
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        Py_ssize_t index = index_of(signature, PyTuple_GET_ITEM(names, i), given + i);
        if (index < given) {
            return false;
        }
        bound[index] = args[given + i];
    }
    for (Py_ssize_t i = given; i < count; i++) {
        if (bound[i] == NULL) {
            return false;
        }
    }
    return true;
}

PyObject *refuse_arguments(void *wording, Py_ssize_t given, PyObject *names) {
    PyObject *count = PyLong_FromSsize_t(given);
    PyObject *message =
        count ? call_python(PYTHON_MISFIT, wording, count, names ? names : Py_None) : NULL;
    if (message) {
        PyErr_SetObject(PyExc_TypeError, message);
    }
    Py_XDECREF(count);
    Py_XDECREF(message);
    return NULL;
}

static bool is_negative(PyObject *integer) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return overflow ? overflow < 0 : value < 0;
}

/* How a variadic argument is passed, as a letter that Signature.variant knows; 0 if unusual. */
static char kind_of_extra(PyObject *value) {
    if (PyLong_Check(value)) {
        return is_negative(value) ? 'i' : 'u';
    }
    if (PyFloat_Check(value)) {
        return 'd';
    }
    if (PyBytes_Check(value) || is_str_or_path(value)) {
        return 's';
    }
    bool is_pointer = value == Py_None || PyByteArray_Check(value) ||
                      (is_view(value) && ((View *)value)->codec->kind != KIND_STRUCT) ||
                      is_function(value);
    return is_pointer ? 'p' : 0;
}

/* Python turns an unusual value, such as a numpy number, into a usual one, or refuses it. */
static PyObject *promote(Signature *signature, PyObject *value, Py_ssize_t index) {
    PyObject *position = PyLong_FromSsize_t(index + 1);
    PyObject *promoted = position ? call_python(PYTHON_PROMOTE, signature, value, position) : NULL;
    Py_XDECREF(position);
    return promoted;
}

static PyObject *variant_of(Signature *signature, PyObject *kinds) {
    LOCK_OBJECT(signature);
    if (signature->variants == NULL && (signature->variants = PyDict_New()) == NULL) {
        return NULL;
    }
    PyObject *variant = Py_XNewRef(PyDict_GetItem(signature->variants, kinds));
    if (variant == NULL && (variant = call_python(PYTHON_VARIANT, signature, kinds))) {
        if (PyDict_GET_SIZE(signature->variants) >= REMEMBERED_VARIANTS) {
            PyDict_Clear(signature->variants);
        }
        if (PyDict_SetItem(signature->variants, kinds, variant) < 0) {
            Py_CLEAR(variant);
        }
    }
    return variant;
}

/* The kinds of the extra arguments select a fixed signature, which is then called as any other. */
static PyObject *call_variadic(Function *self, PyObject *const *args, Py_ssize_t given) {
    Signature *signature = signature_of(self);
    Py_ssize_t extras = given - signature->count;
    PyObject *values = arguments_as_tuple(args, given);
    PyObject *kinds = values ? PyBytes_FromStringAndSize(NULL, extras) : NULL;
    for (Py_ssize_t i = signature->count; kinds && i < given; i++) {
        char kind = kind_of_extra(args[i]);
        if (kind == 0) {
            PyObject *promoted = promote(signature, args[i], i);
            if (promoted == NULL) {
                Py_CLEAR(kinds);
                break;
            }
            kind = kind_of_extra(promoted);
            PyTuple_SetItem(values, i, promoted);
        }
        PyBytes_AS_STRING(kinds)[i - signature->count] = kind ? kind : 'p';
    }
    PyObject *variant = kinds ? variant_of(signature, kinds) : NULL;
    PyObject *result =
        variant ? call_anything(self, (Signature *)variant, PySequence_Fast_ITEMS(values), false)
                : NULL;
    Py_XDECREF(variant);
    Py_XDECREF(kinds);
    Py_XDECREF(values);
    return result;
}

PyObject *bind_and_call(Function *self, PyObject *const *args, Py_ssize_t given, PyObject *names) {
    Signature *signature = signature_of(self);
    if (given > signature->count) {
        bool named = names && PyTuple_GET_SIZE(names) > 0;
        return signature->variadic && !named ? call_variadic(self, args, given)
                                             : refuse_arguments(signature, given, names);
    }
    PyObject *few[FEW_ARGUMENTS];
    PyObject **bound =
        signature->count <= FEW_ARGUMENTS ? few : PyMem_New(PyObject *, signature->count);
    if (bound == NULL) {
        return PyErr_NoMemory();
    }
    PyObject *result = bind(signature, args, given, names, bound)
                           ? call_in_order(self, bound)
                           : refuse_arguments(signature, given, names);
    if (bound != few) {
        PyMem_Free(bound);
    }
    return result;
}
