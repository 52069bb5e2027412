/* The everyday values, converted inline. These raise nothing: whatever they decline goes to
 * put_value, which has every check and every message. */
#ifndef STRUCTBIND_CALLS_QUICK_H
#define STRUCTBIND_CALLS_QUICK_H

#include "calls/calls.h"

/* The test of is_view that is cheap for every object. It misses a class with its own __buffer__. */
static ALWAYS_INLINE View *as_view_quickly(PyObject *value) {
    PyBufferProcs *procs = Py_TYPE(value)->tp_as_buffer;
    return procs && procs->bf_getbuffer == export_procs.bf_getbuffer ? (View *)value : NULL;
}

static ALWAYS_INLINE bool lend(Parameter *parameter, char *frame, Loans *loans, Hold hold,
                               bool holds_pointers) {
    memcpy(place_of(parameter, frame), &hold.start, sizeof(char *));
    *loans_next(loans) = hold;
    loans_add(loans, holds_pointers);
    return true;
}

static ALWAYS_INLINE bool lend_view(Parameter *parameter, View *view, char *frame, Loans *loans) {
    Codec *codec = view->codec;
    Block *block = view->block;
    char *start = view->data;
    Py_ssize_t size = codec->size;
    if (codec != parameter->accepted[is_span(view)] && !parameter->takes_any_view) {
        return false;
    }
    if (is_span(view)) {
        Span *span = (Span *)view;
        start += span->position * span->stride;
        size = span->limit == UNKNOWN ? UNKNOWN : (span->limit - span->position) * span->stride;
        /* A column has gaps, and a vector of three has room for four. */
        if (codec->kind == KIND_ARRAY &&
            (span->stride != span->element->size || size < codec->size)) {
            return false;
        }
        codec = span->element;
    } else if (codec->open_ended) {
        return false;
    }
    bool long_enough = size == UNKNOWN ? block->size == UNKNOWN : size >= parameter->least_bytes;
    if (!long_enough || ((uintptr_t)start & parameter->misalignment) || block->closed ||
        (block->readonly && parameter->written)) {
        return false;
    }
    return lend(parameter, frame, loans, (Hold){start, size, block_pin(block), NULL},
                codec->holds_pointers || parameter->target_holds_pointers);
}

static ALWAYS_INLINE bool lend_text(Parameter *parameter, PyObject *value, char *frame,
                                    Loans *loans) {
    char *start;
    Py_ssize_t size;
    if (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)) {
        start = PyUnicode_DATA(value);
        size = PyUnicode_GET_LENGTH(value);
    } else if (PyUnicode_CheckExact(value)) {
        Py_ssize_t encoded;
        if ((start = (char *)PyUnicode_AsUTF8AndSize(value, &encoded)) == NULL) {
            PyErr_Clear();
            return false;
        }
        size = encoded;
    } else if (PyBytes_CheckExact(value)) {
        start = PyBytes_AS_STRING(value);
        size = PyBytes_GET_SIZE(value);
    } else {
        return false;
    }
    return (has_length(parameter) || strlen(start) == (size_t)size) &&
           lend(parameter, frame, loans, (Hold){start, size, NULL, Py_NewRef(value)}, false);
}

/* An int of more than one digit, such as a hash or an offset in a large file. */
static inline bool as_large_int(PyObject *value, Py_ssize_t *result) {
    int overflow = 1;
    long long large = PyLong_Check(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    *result = (Py_ssize_t)large;
    return overflow == 0 && *result == large;
}

/* Copies a struct or a vector of the type that last passed, and gives it; or else NULL. */
static ALWAYS_INLINE View *copy_aggregate(Parameter *parameter, PyObject *value, char *frame) {
    View *view = as_view_quickly(value);
    if (view == NULL || view->codec != parameter->accepted[0] || view->block->closed) {
        return NULL;
    }
    scatter(parameter, view->data, frame);
    return view;
}

/* For the values that hold no address. */
static ALWAYS_INLINE bool put_plain_quickly(Parameter *parameter, PyObject *value, char *frame) {
    Quick quick = parameter->quick;
    Py_ssize_t whole;
    if (__builtin_expect(quick == QUICK_INTEGER, 1)) {
        if (__builtin_expect(!as_small_int(value, &whole), 0)) {
            Py_ssize_t large;
            if (!as_large_int(value, &large)) {
                return false;
            }
            whole = large;
        }
        memcpy(place_of(parameter, frame), &(int64_t){whole}, 8);
        return whole >= parameter->low && whole <= parameter->high;
    }
    if (quick == QUICK_AGGREGATE) {
        return copy_aggregate(parameter, value, frame) != NULL;
    }
    double real;
    if (PyFloat_CheckExact(value)) {
        real = PyFloat_AS_DOUBLE(value);
    } else if (PyLong_CheckExact(value) && as_small_int(value, &whole)) {
        real = (double)whole;
    } else {
        return false;
    }
    if (quick == QUICK_DOUBLE) {
        memcpy(place_of(parameter, frame), &real, 8);
        return true;
    }
    if (quick != QUICK_FLOAT || !(fabs(real) <= FLT_MAX)) {
        return false;
    }
    memcpy(place_of(parameter, frame), &(uint64_t){READ(uint32_t, &(float){(float)real})}, 8);
    return true;
}

static ALWAYS_INLINE bool put_quickly(Parameter *parameter, PyObject *value, char *frame,
                                      Loans *loans) {
    Quick quick = parameter->quick;
    if (quick == QUICK_POINTER) {
        View *view = as_view_quickly(value);
        if (view) {
            return lend_view(parameter, view, frame, loans);
        }
        if (PyBytes_CheckExact(value) && parameter->takes_bytes) {
            Hold hold = {PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value), NULL, Py_NewRef(value)};
            return lend(parameter, frame, loans, hold, false);
        }
        if (value != Py_None) {
            return lend_buffer(parameter, value, frame, loans);
        }
    } else if (parameter->loan == NO_INDEX) {
        return put_plain_quickly(parameter, value, frame);
    } else if (quick == QUICK_TEXT) {
        if (lend_text(parameter, value, frame, loans)) {
            return true;
        }
    } else if (quick == QUICK_FUNCTION) {
        FunctionPointer *function = (FunctionPointer *)value;
        if (is_function(value) && function->codec == parameter->accepted[0] && function->address) {
            Hold hold = {function->address, UNKNOWN, NULL, Py_NewRef(value)};
            return lend(parameter, frame, loans, hold, false);
        }
    } else {
        View *view = quick == QUICK_LENT_STRUCT ? copy_aggregate(parameter, value, frame) : NULL;
        if (view) {
            *loans_next(loans) =
                (Hold){view->data, view->codec->size, block_pin(view->block), NULL};
            loans_add(loans, false);
        }
        return view != NULL;
    }
    return value == Py_None &&
           lend(parameter, frame, loans, (Hold){NULL, UNKNOWN, NULL, NULL}, false);
}

/* For a parameter or a result whose `quick` is that of a number. */
static ALWAYS_INLINE PyObject *take_number(Parameter *parameter, char *place) {
    Codec *codec = parameter->codec;
    if (codec->kind == KIND_INT32) {
        return PyLong_FromLong(READ(int32_t, place));
    }
    if (codec->kind == KIND_UINT64 && READ(int64_t, place) >= 0) {
        return PyLong_FromLongLong(READ(int64_t, place));
    }
    return read_value(codec, NULL, place);
}

#endif
