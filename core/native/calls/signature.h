/* A signature as C carries it out: each value's type, its contracts, and its place in a frame. */
#ifndef STRUCTBIND_CALLS_SIGNATURE_H
#define STRUCTBIND_CALLS_SIGNATURE_H

#include "views/access.h"

/* The most pieces, and the most bytes, of a value that travels in registers. */
#define MAX_PIECES 4
#define MAX_SPLIT_BYTES 64
#define NO_INDEX (-1)
#define REMEMBERED_BUFFERS 4

/* `size` bytes from offset `from` in a value travel at offset `place` in the frame. */
typedef struct {
    uint32_t from, size, place;
} Piece;

/* Which everyday values a parameter converts inline. */
typedef enum {
    QUICK_NONE,
    QUICK_INTEGER,
    QUICK_DOUBLE,
    QUICK_FLOAT,
    QUICK_POINTER,
    QUICK_TEXT,
    QUICK_FUNCTION,
    QUICK_AGGREGATE,
    QUICK_LENT_STRUCT, /* A struct by value that holds pointers. */
} Quick;

/* A kind of other libraries' buffer that a pointer parameter is known to take. */
typedef struct {
    PyObject *type;
    PyObject *contents; /* A numpy array's dtype, or any other buffer's format as bytes. */
} KnownBuffer;

/* A parameter or a result. */
typedef struct {
    PyObject_HEAD
    Quick quick;
    int piece_count;
    Piece pieces[MAX_PIECES];
    Py_ssize_t low, high; /* The small ints that fit. */
    /* For a plain integer, the bits of its word that count, and its sign bit if any; or else 0. */
    uint64_t value_bits, sign_bit;
    Codec *codec;

    /* What earlier calls have shown to be right, so that it is decided once. */
    Codec *accepted[2];     /* The codec of a struct or a function, and that of a span. */
    uintptr_t misalignment; /* The bits that an address must not have. */
    Py_ssize_t least_bytes;
    PyTypeObject *array_type; /* numpy.ndarray, once one has passed. It is never freed. */
    PyObject *array_dtype;
    Py_ssize_t array_itemsize;
    bool takes_any_view, takes_bytes, takes_bytearray, target_holds_pointers;

    bool takes_str;        /* A pointer to char. */
    bool takes_strs;       /* A pointer to those, or to text. */
    bool by_address;       /* The pieces carry the address of the value, not the value. */
    Py_ssize_t copy_place; /* For such a value, where in the frame a call puts it. */
    Py_ssize_t loan;       /* Its index among the call's loans, or NO_INDEX. */

    bool written;           /* sb.Mut */
    bool kept;              /* sb.Kept */
    Py_ssize_t kept_by;     /* A parameter's index, their count for the result, or NO_INDEX. */
    Py_ssize_t length;      /* sb.Length as a number, or UNKNOWN. */
    Py_ssize_t length_from; /* sb.Length as a parameter's index, or NO_INDEX. */
    uint32_t length_place;  /* Where in the frame an integer gives that length. */
    uint32_t length_unit;   /* The bytes of one element if there is such a place, or else 0. */
    PyObject *deallocator;  /* sb.Owned: of a result, or of what a parameter points to. */

    PyObject *name; /* Interned. */
    PyObject *label;
    PyObject *default_value; /* Or NULL. */
    KnownBuffer *buffers;    /* REMEMBERED_BUFFERS of them, newest first; or NULL. */
} Parameter;

typedef struct {
    PyObject_HEAD
    Py_ssize_t count;
    Parameter **parameters; /* The items of `parameter_tuple`. */
    Parameter *result;      /* NULL for void. */
    size_t stack_size, stack_alignment, detail;
    size_t frame_size, frame_alignment;
    Py_ssize_t loan_count;
    bool variadic;
    /* The plan needs only the first six integer registers, and the first for the result. */
    bool in_words;
    /* Moreover each argument takes the next of them, and the result is a plain integer or void. */
    bool word_for_word;
    bool fits_stack; /* A call can keep its frame in a fixed array. */
    bool result_by_address;
    bool result_keeps;       /* An argument must outlive the result. */
    bool has_contracts;      /* contracts_before has something to do. */
    bool has_only_lengths;   /* That is only to check the parameters that have a `length_unit`. */
    bool takes_bare_address; /* All that a call would do with an address is put it in the frame. */
    vectorcallfunc caller;   /* Chosen at the first call. */
    PyObject *check;         /* Or NULL. */
    PyObject *parameter_tuple;
    PyObject *variants; /* The kinds of a variadic call's extra arguments -> its signature. */
} Signature;

#define STACK_FRAME_BYTES 512

extern PyTypeObject ParameterType, SignatureType;

static inline bool is_address(const Codec *codec) {
    return !codec->is_number && codec->kind != KIND_STRUCT && codec->kind != KIND_ARRAY;
}

static inline bool is_text(const Codec *codec) {
    return codec->kind == KIND_STRING;
}

static inline bool has_length(const Parameter *parameter) {
    return parameter->length != UNKNOWN || parameter->length_from != NO_INDEX;
}

/* The place of a value that travels in one piece. */
static inline char *place_of(const Parameter *parameter, char *frame) {
    return frame + parameter->pieces[0].place;
}

/* Nearly every piece is a word or half of one, for which a call to memcpy costs too much. */
static ALWAYS_INLINE void copy_piece(char *to, const char *from, size_t size) {
    if (size == 8) {
        memcpy(to, from, 8);
    } else if (size == 4) {
        memcpy(to, from, 4);
    } else {
        memcpy(to, from, size);
    }
}

static ALWAYS_INLINE void scatter(const Parameter *parameter, const void *value, char *frame) {
    const Piece *end = parameter->pieces + parameter->piece_count;
    for (const Piece *piece = parameter->pieces; piece < end; piece++) {
        copy_piece(frame + piece->place, (const char *)value + piece->from, piece->size);
    }
}

static ALWAYS_INLINE void gather(const Parameter *parameter, void *value, const char *frame) {
    const Piece *end = parameter->pieces + parameter->piece_count;
    for (const Piece *piece = parameter->pieces; piece < end; piece++) {
        copy_piece((char *)value + piece->from, frame + piece->place, piece->size);
    }
}

#endif
