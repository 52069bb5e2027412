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
    KIND_COMPLEX64,
    KIND_COMPLEX128,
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
typedef struct Formula Formula;

/* A struct's member. */
typedef struct Field {
    PyObject_HEAD
    PyObject *name; /* Interned. */
    PyObject *label;
    Codec *codec;
    Py_ssize_t offset;
    Formula *length; /* Its sb.Length, or NULL. */
    /* The member that is derived from this one's length, or NULL. Borrowed from the struct. */
    struct Field *count;
    bool constant; /* sb.Const */
} Field;

struct Codec {
    PyObject_HEAD
    Kind kind;
    bool is_number;  /* It reads as an int, a float, a complex, a bool or an enum's member. */
    bool is_integer; /* These three are only for a whole number or float of this machine, */
    bool is_signed;  /* not for the enums, bitfields and byte orders that wrap one. */
    bool is_float;
    Py_ssize_t size;
    Py_ssize_t alignment;
    Py_ssize_t length;       /* An array's elements; UNKNOWN if it is flexible. */
    PyTypeObject *type;      /* The class of the values read. */
    ATOMIC(Codec *) element; /* What an array holds, a pointer aims at or a number wraps. */
    PyObject *fields;        /* A tuple of Field. */
    Field **table;           /* The same fields, hashed by the identity of their names. */
    size_t mask;
    Field *flexible;     /* The struct's flexible array member. */
    Block *defaults;     /* One struct as new memory gets it; NULL for zeros. */
    PyObject *members;   /* An enum's members by value. */
    PyObject *derived;   /* Generic class -> that class over this type. */
    PyObject *signature; /* A function's parameters and result, which only the calls room reads. */
    ATOMIC(PyObject *) export; /* What Codec.export() gave, or NULL before it is first called. */
    /* A tuple of the fields that are counted or lead to one that is; see codec_leads_to_counts. */
    ATOMIC(PyObject *) leading_fields;
#if WITHOUT_GIL
    /* Views hold the codec through one of these, so that threads write to different counts. */
    PyObject *holders[STRIPES];
#endif
    uint64_t serial; /* No other codec has this number, even after this one is collected. */
    int bit_width;
    int shift;       /* A bitfield's first bit in its first byte. */
    bool big_endian; /* A bitfield counts from the high bit. */
    bool holds_pointers;
    bool packed_pointers;    /* It, or an array of it, can hold a pointer at an unaligned offset. */
    bool open_ended;         /* A struct that ends in a flexible array, at any depth. */
    bool has_counted_fields; /* One of the struct's own fields has a `length`. */
    bool has_no_counts;      /* It is known to lead to no such field, by members or by pointers. */
    bool has_siblings;       /* A function whose contracts name other members of its table. */
    bool is_object;    /* An opaque class that extends another, and so has instances to read. */
    bool keeps_gil;    /* A function type that says release_gil=False. */
    bool is_char;      /* C spells it `char`, `signed char` or `unsigned char`. */
    bool is_text_char; /* Plain `char`. */
};

extern PyTypeObject CodecType;

Codec *codec_of_class(PyTypeObject *type, Kind kind);
Codec *codec_resolve(Codec *pointer);
/* Without the GIL: a new reference that keeps the codec alive. It never fails. */
PyObject *codec_holder(Codec *codec);
PyObject *codec_class_getitem(PyObject *generic, PyObject *item);

static inline Codec *codec_element(Codec *codec) {
    return codec->element ? codec->element : codec_resolve(codec);
}

static inline bool codec_is_byte(const Codec *codec) {
    return codec->kind == KIND_INT8 || codec->kind == KIND_UINT8 || codec->kind == KIND_VOID;
}

static inline bool codec_points_to_char(const Codec *codec) {
    return codec->kind == KIND_POINTER && codec->element && codec->element->is_char;
}

int codec_find_counts(Codec *codec);

/* Whether a value of this type can lead to a counted field; -1 for an exception. Python works that
 * out on the first use, since a pointer's target may be declared after it. */
static inline int codec_leads_to_counts(Codec *codec) {
    return codec->has_no_counts ? 0 : codec->leading_fields ? 1 : codec_find_counts(codec);
}

/* Whether this is `const wchar_t *`, given that it is a string. */
static inline bool codec_is_wide(const Codec *string) {
    return string->element->size > 1;
}

static inline Field *codec_find_field(const Codec *codec, const PyObject *name) {
    for (size_t i = name_hash(name);; i++) {
        Field *field = codec->table[i & codec->mask];
        if (field == NULL || field->name == name) {
            return field;
        }
    }
}

/* compatibility.c */

/* Whether memory that holds `given` may be used as `wanted`; -1 for an exception. */
int codec_accepts(Codec *wanted, Codec *given);
/* Raises TypeError for a value of the type `given`, and gives -1. */
int raise_type_mismatch(PyObject *label, Codec *wanted, Codec *given);

/* text.c. `string` is the codec of a CString or a WString. */

PyObject *decode_text(const char *data, Py_ssize_t limit);
int hold_counted_text(PyObject *text, Hold *hold);
int hold_terminated_text(PyObject *text, PyObject *label, Hold *hold);
PyObject *encode_text(PyObject *text, PyObject *label);
Py_ssize_t wide_text_length(const char *data, Py_ssize_t limit);
PyObject *decode_string(const Codec *string, const char *data, Py_ssize_t limit);
PyObject *decode_characters(const Codec *string, const char *data, Py_ssize_t count);

#endif
