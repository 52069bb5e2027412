/* The short way through a form: its steps again, as moves that each suit one everyday case. */
#ifndef STRUCTBIND_CALLS_FORM_SHORT_H
#define STRUCTBIND_CALLS_FORM_SHORT_H

#include "calls/forms.h"

/* In the order in which they are made. `source` is the form's argument, unless a line says more. */
typedef enum {
    PUT_OBJECT,     /* A struct or an opaque object. */
    PUT_INTEGER,    /* From `word` to `high`. */
    PUT_BYTES,      /* For a pointer to bytes that C only reads. */
    PUT_WORD,       /* A fixed integer, `word`. */
    PUT_ANY,        /* Any other argument, or else `value`. */
    PUT_CALLABLE,   /* The same, for a function. */
    PUT_TOKEN,      /* It stands for the loan `source`. */
    PUT_COUNT,      /* The size of the loan `source`, in elements of `word` bytes; up to `high`. */
    PUT_ZERO,       /* A count that C is asked for, up to `high`. */
    PUT_NUMBER_OUT, /* A number, or an address that C hands over. */
    PUT_STRUCT_OUT,
    PUT_ROOM, /* Zeros, as many as `counter` says or else `word`; up to `high`. */
    PUT_NULL, /* The same, once C has been asked how many. */
    CHECK_LENGTHS,
} MoveKind;

typedef struct {
    MoveKind kind;
    Parameter *parameter;
    Py_ssize_t index, loan, place; /* The parameter's. */
    size_t loan_offset;            /* In bytes, among the loans. */
    Py_ssize_t size;               /* That of the element that it points to. */
    Py_ssize_t source;
    int64_t word, high;
    PyObject *value, *detail; /* The step's. */
    const Operand *counter;
} Move;

#define NO_MORE_LOANS UINT8_MAX

typedef struct ShortWay {
    const Move *last; /* Just past the moves. */
    Form *form;
    Place place; /* The form's first, if it has any. */
    Parameter *result;
    Py_ssize_t result_place;
    /* A result can only be a failure if it is one of `count` values from `first` on, in the bits of
     * `mask`. */
    struct {
        uint64_t first, mask, count;
    } suspect;
    uint8_t held[USUAL_LOANS + 1]; /* The loans that can hold something, and NO_MORE_LOANS. */

    /* The integer that says how much of the output C filled, or NULL. It is C's result if
     * `used_index` is NO_INDEX. */
    const Codec *used_codec;
    Py_ssize_t used_index;
    const Move *asked; /* The PUT_ZERO, or NULL. The last move is then its output. */
    bool adds_nul;
    const Parameter *handed; /* What C stores in an output that has a contract, or NULL. */
    Move moves[];
} ShortWay;

#endif
