/* Converting numbers, with the everyday ones handled inline. */
#ifndef STRUCTBIND_CODEC_NUMBERS_H
#define STRUCTBIND_CODEC_NUMBERS_H

#include "codec/codec.h"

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
/* An integer, perhaps a bitfield or in the other byte order, extended to 64 bits as its type says.
 */
uint64_t number_read_integer(const Codec *codec, const char *data);

/* Python has one object for each of these ints, and taking it from here saves a call. */
#define LEAST_SHARED_INT (-5)
extern PyObject *shared_ints[262] HIDDEN;

int numbers_setup(void);

static ALWAYS_INLINE PyObject *int_from(int64_t value) {
    uint64_t index = (uint64_t)value - (uint64_t)LEAST_SHARED_INT;
    return index < Py_ARRAY_LENGTH(shared_ints) ? Py_NewRef(shared_ints[index])
                                                : PyLong_FromLongLong(value);
}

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
    const Codec *stored = codec->kind == KIND_ENUM ? codec->element : codec;
    Kind kind = stored->kind;
    Py_ssize_t small;
    if (stored->is_integer && as_small_int(value, &small)) {
        number->word = (uint64_t)(int64_t)small;
        switch (kind) {
        case KIND_INT8:
            return small == (int8_t)small;
        case KIND_INT16:
            return small == (int16_t)small;
        case KIND_UINT8:
            return small == (uint8_t)small;
        case KIND_UINT16:
            return small == (uint16_t)small;
        case KIND_UINT32:
        case KIND_UINT64:
            return small >= 0;
        default:
            return true;
        }
    }
    if (kind == KIND_FLOAT64 && PyFloat_CheckExact(value)) {
        number->real = PyFloat_AS_DOUBLE(value);
        return true;
    }
    if (kind == KIND_FLOAT32 && PyFloat_CheckExact(value) &&
        fabs(PyFloat_AS_DOUBLE(value)) <= FLT_MAX) {
        number->word = 0;
        number->single = (float)PyFloat_AS_DOUBLE(value);
        return true;
    }
    return false;
}

#endif
