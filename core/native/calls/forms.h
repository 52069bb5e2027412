/* Forms: a call in Python's shape. Python derives the steps once, from the contracts. */
#ifndef STRUCTBIND_CALLS_FORMS_H
#define STRUCTBIND_CALLS_FORMS_H

#include "calls/calls.h"

/* shapes.c: what an annotation makes of a value from C. In the order of _calls/shapes.py. */
typedef struct Shape {
    PyObject_HEAD
    enum {
        AS_IT_IS,
        AS_BYTES,
        AS_TEXT_BYTES, /* Characters that have no sb.Length, and so end at a NUL. */
        AS_STR,
        AS_LIST,
        AS_OBJECT,
        AS_POINTER,
        AS_CAST,
    } kind;
    bool takes_null; /* NULL comes back as None. */
    /* A list's Shape for its items; an object's codec, or None for Self; a pointer's codec; or a
     * cast's class. */
    PyObject *detail;
    PyObject *label;
} Shape;

extern PyTypeObject ShapeType;

/* Takes over the value. `receiver` is a method's object or class, which only Self needs. */
PyObject *shape_value(Shape *shape, PyObject *value, PyObject *receiver);

/* How a form gets one of C's arguments. Steps are taken in this order, which is also that of
 * _calls/form_steps.py. */
typedef enum {
    GIVEN,      /* The form's argument `source`, or else `value`. */
    CALLABLE,   /* The same, as a callback whose own arguments get the shapes in `detail`. */
    TOKEN,      /* Something that stands for the callback that is C's parameter `source`. */
    COUNTED,    /* The length of the buffers that are C's parameters in the tuple `detail`. */
    CAPACITY,   /* The form's argument `source`, behind a pointer. */
    ASKED,      /* Zero, and then what C answered for the outputs that it counts. */
    NUMBER_OUT, /* A number on the stack. */
    HANDED_OUT, /* A pointer on the stack, or any other value that has a contract. */
    STRUCT_OUT, /* A new struct of the codec `detail`, or the form's argument `source` if given. */
    ONE_OUT,    /* One new element. */
    SPAN_OUT,   /* New elements. */
    COPIED_OUT, /* New numbers, of which only a copy is given, and to which no pointer outlives C.
                 */
} Source;

/* The objects are borrowed from the plan. */
typedef struct FormStep {
    Source kind;
    Parameter *parameter;
    Py_ssize_t index; /* Of that parameter. */
    Py_ssize_t source;
    PyObject *value; /* Or NULL. */
    PyObject *detail;

    /* For an output: the parameter, or their count for the result, that says how much C filled; or
     * NO_INDEX. */
    Py_ssize_t used;
    bool is_asked; /* It is NULL while C is asked for its capacity. */
    bool is_text;  /* It needs room for a NUL that C's answer may leave out. */
} FormStep;

/* How the short way makes what a form gives. */
typedef enum {
    TAKE_NOTHING,
    TAKE_INTEGER, /* C's result. */
    TAKE_NUMBER,  /* An output, as are the next two. */
    TAKE_STRUCT,
    TAKE_COPY,
    TAKE_ADDRESS, /* C's result or an output. */
    TAKE_TUPLE,
    TAKE_ANY,
} Take;

/* One thing that a form gives. */
typedef struct {
    const FormStep *step; /* NULL for C's result. */
    Shape *shape;
    /* These two are for the short way. `codec` is an output's element, or the opaque class that an
     * address becomes, or NULL. */
    Take take;
    Codec *codec;
} Place;

typedef struct Form Form;

/* `given` has one value for each of the form's parameters. */
typedef PyObject *FormRoute(Form *form, PyObject *const *given, PyObject *callee);

struct Form {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    ATOMIC(FormRoute *) route; /* Chosen at the first call. */
    PyObject *source;          /* What derives it, and words its errors. */
    PyObject *dict, *weak_references;

    /* What `source` gave. All that follows is borrowed from it, or lies in `steps`. */
    PyObject *plan;
    /* A function. For a table's member it is a tuple: the member's codec, and the names of the
     * fields that lead to it from the first argument. */
    PyObject *callee;
    Signature *signature;
    PyObject *names, *defaults; /* Tuples. A parameter with no default has `source` in its place. */
    Py_ssize_t count, by_position_only, by_position;
    /* How many arguments a call has that needs no binding. It is `count`, unless some parameter is
     * keyword-only: then no call from Python has this many. */
    Py_ssize_t arity;

    FormStep *steps, *end; /* One for each of C's parameters. */
    Place *places;
    Py_ssize_t place_count;
    bool asks;
    bool shows_arguments;       /* Python code looks at the arguments that the form derives. */
    struct ShortWay *short_way; /* Or NULL. It is the form's own. */
};

extern PyTypeObject FormType;

/* form.c: keywords and defaults. */

PyObject *form_bind_and_call(Form *self, PyObject *const *args, Py_ssize_t given, PyObject *names);

/* form_plan.c */

int form_read_plan(Form *self, PyObject *plan);
const FormStep *form_step_of(const Form *self, Py_ssize_t index);
/* Finds the code that the form will call, and gives its route; or NULL for an exception. */
FormRoute *form_prepare(Form *self);

/* form_moves.c */

int form_find_short_way(Form *self);

/* form_call.c and form_short.c */

FormRoute form_call_in_steps, form_call_member, form_call_shortly;
/* form_call_shortly, compiled for just this kind of form; or NULL. */
vectorcallfunc form_short_caller(const Form *self);

static inline FormRoute *form_route_to(const Form *self, const Function *function) {
    return self->short_way && function->loader == NULL ? form_call_shortly : form_call_in_steps;
}

/* form_arguments.c */

PyObject *zeroed_bytes(Py_ssize_t size);

/* form_results.c */

/* Gives NULL. `length` is what C says that it filled of an output. */
PyObject *raise_false_length(const Parameter *output, int64_t length, Py_ssize_t capacity);
PyObject *list_of_numbers(Shape *item, Codec *element, char *data, Py_ssize_t length);

/* What a COPIED_OUT output becomes. `whole` is a bytes object that has just those elements, or
 * NULL. */
static ALWAYS_INLINE PyObject *copy_output(Shape *shape, Codec *element, char *data,
                                           Py_ssize_t length, PyObject *whole) {
    if (shape->kind == AS_BYTES) {
        return whole ? Py_NewRef(whole) : PyBytes_FromStringAndSize(data, length * element->size);
    }
    return shape->kind == AS_STR ? decode_text(data, length)
                                 : list_of_numbers((Shape *)shape->detail, element, data, length);
}

/* An unsigned count that is too large comes out negative. */
static ALWAYS_INLINE int64_t read_count(const Codec *integer, const char *data) {
    if (integer->kind == KIND_INT32) {
        return READ(int32_t, data);
    }
    if (integer->kind == KIND_UINT32) {
        return READ(uint32_t, data);
    }
    bool is_word = integer->kind == KIND_INT64 || integer->kind == KIND_UINT64;
    return is_word ? READ(int64_t, data) : (int64_t)number_read_integer(integer, data);
}

#endif
