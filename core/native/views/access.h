/* Reading and writing one value, with the everyday numbers handled inline. */
#ifndef STRUCTBIND_ACCESS_H
#define STRUCTBIND_ACCESS_H

#include "codec/numbers.h"
#include "views/views.h"

/* Reads from an open block, which need not be pinned. */
static ALWAYS_INLINE PyObject *read_value(Codec *codec, Block *block, char *data) {
    switch (codec->kind) {
    case KIND_INT32:
        return PyLong_FromLong(READ(int32_t, data));
    case KIND_UINT32:
        return PyLong_FromLongLong(READ(uint32_t, data));
    case KIND_INT64:
        return PyLong_FromLongLong(READ(int64_t, data));
    case KIND_FLOAT32:
        return PyFloat_FromDouble(READ(float, data));
    case KIND_FLOAT64:
        return PyFloat_FromDouble(READ(double, data));
    case KIND_STRUCT:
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
