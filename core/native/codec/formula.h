/* The text of an sb.Length, such as "n" or "count * size", in a form that C evaluates.
 *
 * Its names are integers at known places from a base, which is a struct for a field, and a frame
 * for a parameter or a result. Evaluating takes two steps, because a call's result overwrites its
 * frame: formula_capture before the call, and formula_evaluate before it, after it, or both. */
#ifndef STRUCTBIND_CODEC_FORMULA_H
#define STRUCTBIND_CODEC_FORMULA_H

#include "codec/codec.h"

/* _declare/lengths.py refuses a formula with more names, integers and operators than this. */
#define MAX_STEPS 31
#define MAX_OPERANDS ((MAX_STEPS + 1) / 2)

/* In the order of _declare/lengths.py. */
typedef enum {
    AT_PLACE,       /* The integer is at its place. */
    IN_COPY,        /* The place has the address of a struct that is passed by value. */
    BEHIND_POINTER, /* The place has a pointer, which may be NULL, to memory that C may change. */
} Reach;

typedef struct {
    PyObject *name;
    Codec *codec;
    Reach reach;
    Py_ssize_t source; /* The index of the parameter or field that the name starts with. */
    Py_ssize_t place;
    Py_ssize_t offset; /* From the address that the place has. */
} Operand;

/* In postfix order. `action` is an operator, '#' for a constant, or '$' for an operand's index. */
typedef struct {
    char action;
    int64_t value;
} Step;

struct Formula {
    PyObject_HEAD
    PyObject *text;
    /* If the formula is `name * times / over`, so that the name can be derived from a length. Both
     * are 1 for a bare name, and 0 for any other formula. The name is then `operands[0]`. */
    Py_ssize_t times, over;
    int operand_count, step_count;
    Operand *operands;
    Step *steps;
};

extern PyTypeObject FormulaType;

/* Each operand's value, or its address if it is behind a pointer. */
typedef struct {
    uint64_t words[MAX_OPERANDS];
} Captured;

typedef struct {
    enum {
        COUNT_NUMBER,   /* `value`, which is PY_SSIZE_T_MAX for any that is too large. */
        COUNT_ALL_ONES, /* One name that is -1, or all ones in 32 bits or more: "up to the NUL".
                           `value` is what an unsigned one says if it is taken as a number. */
        COUNT_ABSENT,   /* A name is behind a pointer that is NULL. */
        COUNT_INVALID,  /* It is negative, multiplies two negative values, or divides by zero. */
    } kind;
    Py_ssize_t value;
} Count;

/* These three raise nothing and run no Python code. */
void formula_capture(const Formula *self, const char *base, Captured *captured);
Count formula_evaluate(const Formula *self, const Captured *captured);
/* The value of the formula's one name that makes it `length`, or UNKNOWN if there is none. */
Py_ssize_t formula_derive(const Formula *self, Py_ssize_t length);

/* For a message: "n is 5", or "count * size is 12, where count is 3 and size is 4". */
PyObject *formula_explain(const Formula *self, const Captured *captured);

static inline bool formula_is_bare_name(const Formula *self) {
    return self->times == 1 && self->over == 1;
}

#endif
