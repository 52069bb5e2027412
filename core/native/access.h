/* Reading and writing one value, with the everyday numbers handled inline. */
#ifndef STRUCTBIND_ACCESS_H
#define STRUCTBIND_ACCESS_H

#include "native.h"

#include <float.h>
#include <math.h>

/* A converted number. Integers are extended to 64 bits, as C's calling conventions want. */
typedef union {
    uint64_t word;
    float single;
    double real;
    unsigned char bytes[16];
} Number;

/* number.c */
PyObject *number_decode(Codec *codec, const char *data);
int number_encode(Codec *codec, PyObject *value, PyObject *label, Number *number);
void number_write(Codec *codec, char *data, const Number *number);

/* Packed fields are unaligned, so every access goes through memcpy. */
#define READ(type, data) (*(type *)memcpy(&(type){0}, (data), sizeof(type)))

static inline bool as_small_int(PyObject *value, Py_ssize_t *result) {
    if (!PyLong_Check(value)) {
        return false;
    }
    PyLongObject *integer = (PyLongObject *)value;
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact(integer)) {
        return false;
    }
    *result = PyUnstable_Long_CompactValue(integer);
#else
    Py_ssize_t digits = Py_SIZE(integer);
    if (digits < -1 || digits > 1) {
        return false;
    }
    *result = digits ? digits * (Py_ssize_t)integer->ob_digit[0] : 0;
#endif
    return true;
}

/* Converts what needs no Python code and no error message, and declines the rest. A small int is
 * below 2**30, so it fits every type of 32 bits or more that takes its sign. */
static ALWAYS_INLINE bool number_encode_quickly(const Codec *codec, PyObject *value,
                                                Number *number) {
    Kind kind = codec->kind == ENUM ? codec->element->kind : codec->kind;
    Py_ssize_t small;
    if (kind <= UINT64 && as_small_int(value, &small)) {
        number->word = (uint64_t)(int64_t)small;
        switch (kind) {
        case INT8:
            return small == (int8_t)small;
        case INT16:
            return small == (int16_t)small;
        case UINT8:
            return small == (uint8_t)small;
        case UINT16:
            return small == (uint16_t)small;
        case UINT32:
        case UINT64:
            return small >= 0;
        default:
            return true;
        }
    }
    if (kind == FLOAT64 && PyFloat_CheckExact(value)) {
        number->real = PyFloat_AS_DOUBLE(value);
        return true;
    }
    if (kind == FLOAT32 && PyFloat_CheckExact(value) && fabs(PyFloat_AS_DOUBLE(value)) <= FLT_MAX) {
        number->word = 0;
        number->single = (float)PyFloat_AS_DOUBLE(value);
        return true;
    }
    return false;
}

/* Reads from an open block, which need not be pinned. */
static ALWAYS_INLINE PyObject *read_value(Codec *codec, Block *block, char *data) {
    switch (codec->kind) {
    case INT32:
        return PyLong_FromLong(READ(int32_t, data));
    case UINT32:
        return PyLong_FromLongLong(READ(uint32_t, data));
    case INT64:
        return PyLong_FromLongLong(READ(int64_t, data));
    case FLOAT32:
        return PyFloat_FromDouble(READ(float, data));
    case FLOAT64:
        return PyFloat_FromDouble(READ(double, data));
    case STRUCT:
        return (PyObject *)view_new(codec->type, codec, block, data);
    default:
        return value_load(codec, block, data);
    }
}

/* Writes to an open block, which need not be pinned. `label` names the place in an error. */
static ALWAYS_INLINE int write_value(Codec *codec, Block *block, char *data, PyObject *value,
                                     PyObject *label) {
    Number number;
    if (block->readonly) {
        return raise_readonly(label);
    }
    if (!number_encode_quickly(codec, value, &number)) {
        return value_store(codec, block, data, value, label);
    }
    if (codec->size == 4) {
        memcpy(data, &number, 4);
    } else if (codec->size == 8) {
        memcpy(data, &number, 8);
    } else if (codec->size == 2) {
        memcpy(data, &number, 2);
    } else {
        memcpy(data, &number, 1);
    }
    return 0;
}

#endif
