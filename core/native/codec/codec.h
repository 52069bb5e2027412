/* How one C type is described, and how numbers and text are read and written. */
#ifndef STRUCTBIND_CODEC_CODEC_H
#define STRUCTBIND_CODEC_CODEC_H

#include "memory/memory.h"

int codec_setup(PyObject *module);

/* codec.c: how one C type is read and written. Python's subclass adds the slow paths. */

typedef enum {
    KIND_INT8,
    KIND_INT16,
    KIND_INT32,
    KIND_INT64,
    KIND_UINT8,
    KIND_UINT16,
    KIND_UINT32,
    KIND_UINT64,
    KIND_FLOAT32,
    KIND_FLOAT64,
    KIND_FLOAT16,
    KIND_LONG_DOUBLE,
    KIND_BOOL,
    KIND_BITS,
    KIND_SWAPPED,
    KIND_ENUM,
    KIND_TEXT,
    KIND_BYTES,
    KIND_STRING,
    KIND_POINTER,
    KIND_FUNCTION,
    KIND_STRUCT,
    KIND_ARRAY,
    KIND_VOID,
    KIND_OPAQUE,
} Kind;

typedef struct Codec Codec;

/* A struct's member, or a parameter and its place in a call frame. */
typedef struct {
    PyObject_HEAD
    PyObject *name; /* Interned. */
    PyObject *label;
    Codec *codec;
    Py_ssize_t offset;
} Field;

struct Codec {
    PyObject_HEAD
    Kind kind;
    bool is_number;  /* It reads as an int, a float, a bool or an enum's member. */
    bool is_integer; /* These three are only for a whole number or float of this machine, */
    bool is_signed;  /* not for the enums, bitfields and byte orders that wrap one. */
    bool is_float;
    Py_ssize_t size;
    Py_ssize_t alignment;
    Py_ssize_t length;  /* Elements (UNKNOWN if flexible; the least, for a pointer), bits, or frame
                           bytes. */
    PyTypeObject *type; /* The class of the values read. */
    Codec *element;   /* What an array holds, a pointer aims at, a number wraps or a call gives. */
    PyObject *fields; /* A tuple of Field. */
    Field **table;    /* The same fields, hashed by the identity of their names. */
    size_t mask;
    Field *flexible;   /* The struct's flexible array member. */
    Block *defaults;   /* One struct as new memory gets it; NULL for zeros. */
    PyObject *members; /* An enum's members by value. */
    PyObject *derived; /* Generic class -> that class over this type. */
    int shift;         /* A bitfield's first bit in its first byte. */
    bool big_endian;   /* A bitfield counts from the high bit. */
    bool holds_pointers;
    bool open_ended; /* A struct that ends in a flexible array, at any depth. */
    bool direct;     /* A signature that needs no libffi. */
    bool variadic;
};

extern PyTypeObject CodecType;

Codec *codec_of_class(PyTypeObject *type, Kind kind);
Codec *codec_resolve(Codec *pointer);
int codec_accepts(Codec *wanted, Codec *given);
PyObject *codec_class_getitem(PyObject *generic, PyObject *item);

static inline Codec *codec_element(Codec *codec) {
    return codec->element ? codec->element : codec_resolve(codec);
}

static inline bool codec_is_byte(const Codec *codec) {
    return codec->kind == KIND_INT8 || codec->kind == KIND_UINT8 || codec->kind == KIND_VOID;
}

static inline Field *codec_find_field(const Codec *codec, const PyObject *name) {
    for (size_t i = name_hash(name);; i++) {
        Field *field = codec->table[i & codec->mask];
        if (field == NULL || field->name == name) {
            return field;
        }
    }
}

/* text.c */

PyObject *decode_text(const char *data, Py_ssize_t limit);
PyObject *encode_text(PyObject *text, PyObject *label);

#endif
