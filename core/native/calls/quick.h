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
    loans_add(loans, hold, holds_pointers);
    memcpy(place_of(parameter, frame), &hold.start, sizeof(char *));
    return true;
}

/* Lends `size` bytes of `element`s, once their type and their number are known to be right. */
static ALWAYS_INLINE bool lend_memory(Parameter *parameter, Block *block, char *start,
                                      Py_ssize_t size, Codec *element, char *frame, Loans *loans) {
    if (UNLIKELY(((uintptr_t)start & parameter->misalignment) || block->closed || start == NULL ||
                 (block->readonly == true && parameter->written))) {
        return false;
    }
    return lend(parameter, frame, loans, (Hold){start, size, block_pin(block), NULL},
                element->holds_pointers | parameter->target_holds_pointers);
}

/* An opaque type has the size 0, and one of its objects an UNKNOWN size. */
static ALWAYS_INLINE Py_ssize_t size_of_one(const Codec *codec) {
    return codec->size - (codec->kind == KIND_OPAQUE);
}

static ALWAYS_INLINE bool lend_view(Parameter *parameter, View *view, char *frame, Loans *loans) {
    HOLD_VIEW(view);
    Codec *codec = view->codec;
    if (LIKELY(codec == parameter->accepted[0])) {
        return lend_memory(parameter, view->block, view->data, size_of_one(codec), codec, frame,
                           loans);
    }
    if (codec != parameter->accepted[1] && !(parameter->takes_any_view && codec->has_no_counts)) {
        return false;
    }
    if (!is_span(view)) {
        return !codec->open_ended && lend_memory(parameter, view->block, view->data,
                                                 size_of_one(codec), codec, frame, loans);
    }
    Span *span = (Span *)view;
    Py_ssize_t size =
        span->limit == UNKNOWN ? UNKNOWN : (span->limit - span->position) * span->stride;
    /* A column has gaps, and a vector of three has room for four. */
    if (codec->kind == KIND_ARRAY && (span->stride != span->element->size || size < codec->size)) {
        return false;
    }
    /* An empty window may be a struct buffer at its limit, which put_value refuses. */
    if (size == 0 && span->element->kind == KIND_STRUCT) {
        return false;
    }
    bool long_enough =
        size == UNKNOWN ? view->block->size == UNKNOWN : size >= parameter->least_bytes;
    char *start = view->data + span->position * span->stride;
    return long_enough &&
           lend_memory(parameter, view->block, start, size, span->element, frame, loans);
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

/* Copies a struct or a vector of the type that last passed. With `loans`, it lends the struct too.
 */
static ALWAYS_INLINE bool copy_aggregate(Parameter *parameter, PyObject *value, char *frame,
                                         Loans *loans) {
    View *view = as_view_quickly(value);
    if (view == NULL || view->codec != parameter->accepted[0]) {
        return false;
    }
    HOLD_VIEW(view);
    /* put_value holds what its fields do, before another argument can change them. */
    if (view->block->closed ||
        (loans && (view->block->storage != ALLOCATED || view->block->keeps))) {
        return false;
    }
    scatter(parameter, view->data, frame);
    if (loans) {
        loans_add(loans, (Hold){view->data, view->codec->size, block_pin(view->block), NULL},
                  false);
    }
    return true;
}

/* For the values that hold no address. */
static ALWAYS_INLINE bool put_plain_quickly(Parameter *parameter, PyObject *value, char *frame) {
    Quick quick = parameter->quick;
    Py_ssize_t whole;
    if (LIKELY(quick == QUICK_INTEGER)) {
        if (UNLIKELY(!PyLong_CheckExact(value)) && Py_IS_TYPE(value, &IdType)) {
            return false;
        }
        if (UNLIKELY(!as_small_int(value, &whole))) {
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
        return copy_aggregate(parameter, value, frame, NULL);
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
    if (LIKELY(quick == QUICK_POINTER)) {
        View *view = as_view_quickly(value);
        if (LIKELY(view)) {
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
        return quick == QUICK_LENT_STRUCT && copy_aggregate(parameter, value, frame, loans);
    }
    return value == Py_None && !parameter->not_null &&
           lend(parameter, frame, loans, (Hold){NULL, UNKNOWN, NULL, NULL}, false);
}

/* For a parameter or a result that has `value_bits`. C leaves the rest of the word undefined. */
static ALWAYS_INLINE PyObject *take_integer(const Parameter *parameter, const char *place) {
    uint64_t bits = READ(uint64_t, place) & parameter->value_bits;
    if (UNLIKELY(bits > INT64_MAX) && parameter->sign_bit == 0) {
        return PyLong_FromUnsignedLongLong(bits);
    }
    /* Flipping the sign bit and then subtracting it copies it into all the higher bits. */
    return int_from((int64_t)((bits ^ parameter->sign_bit) - parameter->sign_bit));
}

#endif
