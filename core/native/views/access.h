/* Reading and writing one value, with the everyday numbers handled inline. */
#ifndef STRUCTBIND_ACCESS_H
#define STRUCTBIND_ACCESS_H

#include "codec/numbers.h"
#include "views/views.h"

/* Reads an everyday number or a struct, and declines the rest. `value` is NULL after an error. */
static ALWAYS_INLINE bool read_quickly(Codec *codec, Block *block, char *data, PyObject **value) {
    switch (codec->kind) {
    case KIND_INT32:
        *value = int_from(READ(int32_t, data));
        return true;
    case KIND_UINT32:
        *value = int_from(READ(uint32_t, data));
        return true;
    case KIND_INT64:
        *value = int_from(READ(int64_t, data));
        return true;
    case KIND_FLOAT32:
        *value = PyFloat_FromDouble(READ(float, data));
        return true;
    case KIND_FLOAT64:
        *value = PyFloat_FromDouble(READ(double, data));
        return true;
    case KIND_STRUCT:
        *value = (PyObject *)view_new(codec->type, codec, block, data);
        return true;
    default:
        return false;
    }
}

/* Reads from an open block, which need not be pinned. */
static ALWAYS_INLINE PyObject *read_value(Codec *codec, Block *block, char *data) {
    PyObject *value;
    return read_quickly(codec, block, data, &value) ? value : value_load(codec, block, data);
}

/* The same for an element of a span, where C may have stored an sb.Id. */
static ALWAYS_INLINE PyObject *read_element(Codec *codec, Block *block, char *data) {
    if (UNLIKELY(block->extras) && codec->is_integer) {
        return id_in_slot(block, data, number_decode(codec, data));
    }
    return read_value(codec, block, data);
}

/* Writes an everyday number to memory that may be written, and declines the rest. */
static ALWAYS_INLINE bool write_quickly(Codec *codec, char *data, PyObject *value) {
    Number number;
    if (!number_encode_quickly(codec, value, &number)) {
        return false;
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
    return true;
}

/* Writes to an open block, which need not be pinned. `label` names the place in an error. */
static ALWAYS_INLINE int write_value(Codec *codec, Block *block, char *data, PyObject *value,
                                     PyObject *label) {
    if (block->readonly) {
        return raise_readonly(label);
    }
    return write_quickly(codec, data, value) ? 0 : value_store(codec, block, data, value, label);
}

#endif
