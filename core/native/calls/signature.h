/* A signature as C carries it out: each value's type, its contracts, and its place in a frame. */
#ifndef STRUCTBIND_CALLS_SIGNATURE_H
#define STRUCTBIND_CALLS_SIGNATURE_H

#include "views/access.h"
#include "views/counted.h"

/* The most pieces of a value that travels in registers. */
#define MAX_PIECES 4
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
    ATOMIC(PyObject *) type;
    PyObject *contents; /* A numpy array's dtype, or any other buffer's format as bytes. */
} KnownBuffer;

/* sb.Fails. The status fails if it is one of `values`, or with `outside` if it is none of them; or
 * if `count` is 0, if it is from `values[0]` to `values[1]`. */
typedef struct {
    PyObject_VAR_HEAD
    PyObject *message; /* A function, the name of a table's member, or NULL. */
    PyObject *raises;
    Py_ssize_t count;
    bool outside;
    uint64_t values[]; /* Extended to 64 bits as the status's type says. */
} Fails;

/* Values of `until`, beside NO_INDEX and the index of the function that C calls. */
#define UNTIL_REPLACED (-2)
#define UNTIL_CALLED (-3)
/* The `borrowed_from` of sb.Borrowed(), which names no lender. */
#define FOR_GOOD (-2)

/* A parameter, a result, or what C stores in an output. */
typedef struct Parameter {
    PyObject_HEAD
    Quick quick;
    int piece_count;
    Piece pieces[MAX_PIECES];
    Py_ssize_t low, high; /* The small ints that fit. */
    /* For a plain integer, the bits of its word that count, and its sign bit if any; or else 0. */
    uint64_t value_bits, sign_bit;
    Codec *codec;

    /* What earlier calls have shown to be right, so that it is decided once. */
    ATOMIC(Codec *) accepted[2]; /* The codec of a struct or a function, and that of a span. */
    uintptr_t misalignment;      /* The bits that an address must not have. */
    Py_ssize_t least_bytes;
    ATOMIC(PyTypeObject *) array_type; /* numpy.ndarray, once one has passed. It is never freed. */
    PyObject *array_dtype;
    Py_ssize_t array_itemsize;
    ATOMIC(bool) knows_target; /* `misalignment`, `least_bytes` and the next four are set. */
    bool target_holds_pointers;
    ATOMIC(bool) takes_any_view, takes_bytes, takes_bytearray;

    bool by_address;       /* The pieces carry the address of the value, not the value. */
    Py_ssize_t copy_place; /* For such a value, where in the frame a call puts it. */
    Py_ssize_t loan;       /* Its index among the call's loans, or NO_INDEX. */

    bool written;    /* sb.Mut */
    bool reads_only; /* sb.Ref */
    bool not_null;   /* sb.NotNull */
    bool constant;   /* sb.Const */
    bool is_id;      /* sb.Id */
    bool kept, consumed, unless_failed;
    bool notifies; /* It is the function that an sb.Kept names as `until`. */
    /* These are indexes of parameters, their count for the result, or NO_INDEX. */
    Py_ssize_t kept_by, until, consumed_by, borrowed_from;
    bool names_new_owner; /* One of the last two is the result, or an output, and is sb.Owned. */
    /* sb.Recorded: the indexes of `by` and `at`, and the offset of the member that `by` names. */
    Py_ssize_t recorded_by, recorded_at, recorded_member;
    int ends;                  /* sb.Ends; see records.h. */
    Field *borrowed_member;    /* The member of that parameter, or NULL. */
    Py_ssize_t length;         /* sb.Length as a number, or UNKNOWN. */
    Formula *formula;          /* sb.Length as text, whose places are in the frame; or NULL. */
    PyObject *length_function; /* sb.Length as a function with the same parameters, or NULL. */
    uint32_t length_place;     /* Where in the frame an integer gives that length. */
    uint32_t length_unit;      /* The bytes of one element if there is such a place, or else 0. */
    /* sb.Owned. The first two are functions, or the names of a table's members. On a parameter the
     * deallocator clears the struct that C fills. */
    PyObject *deallocator, *retain;
    Codec *parent_type;
    Fails *fails;
    struct Parameter *target; /* For an output that has a contract, what C stores there. */
    Py_ssize_t handover;      /* Its index among the call's handovers, or NO_INDEX. */

    PyObject *name; /* Interned. */
    PyObject *label;
    PyObject *default_value;       /* Or NULL. */
    ATOMIC(KnownBuffer *) buffers; /* REMEMBERED_BUFFERS of them, oldest first; or NULL. */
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
    Py_ssize_t handover_count;
    /* A contract needs steps.c, whatever the handovers, lengths and callbacks do. */
    bool needs_steps;
    bool is_plain;    /* Its contracts need nothing before C runs, but for `has_lengths`. */
    bool has_lengths; /* Some parameter has a `length_unit`. */
    bool has_kept, has_consumed, has_callbacks, has_records;
    bool names_new_owner; /* As one of its values does. */
    bool reads_arguments; /* A length is worked out after the result has overwritten the frame. */
    bool frees_at_zero;   /* It is C's realloc, whose NULL for a size of 0 is no failure. */
    bool is_bare;         /* As a deallocator it needs no more than words in a frame. */
    bool can_fail;        /* The result has sb.Fails. */
    PyObject *name;
    ATOMIC(vectorcallfunc) caller; /* Chosen at the first call. */
    PyObject *check;               /* Or NULL. */
    PyObject *parameter_tuple;
    PyObject *variants; /* The kinds of a variadic call's extra arguments -> its signature. */
} Signature;

#define STACK_FRAME_BYTES 512

extern PyTypeObject ParameterType, SignatureType, FailsType;

/* Whether a deallocator needs nothing of a call but the address. */
bool is_simple_deallocator(PyObject *deallocator);

/* Whether a contract's index names an owner that does not exist until C has returned. */
static inline bool is_new_owner(const Signature *signature, Py_ssize_t index) {
    const Parameter *target =
        index >= 0 && index < signature->count ? signature->parameters[index]->target : NULL;
    return index == signature->count || (target && target->deallocator);
}

static inline bool is_address(const Codec *codec) {
    return !codec->is_number && codec->kind != KIND_STRUCT && codec->kind != KIND_ARRAY;
}

static inline bool is_text(const Codec *codec) {
    return codec->kind == KIND_STRING;
}

static inline bool has_length(const Parameter *parameter) {
    return parameter->length != UNKNOWN || parameter->formula;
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
