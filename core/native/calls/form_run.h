/* A form's call while it runs. Only the form_*.c files include this header. */
#ifndef STRUCTBIND_CALLS_FORM_RUN_H
#define STRUCTBIND_CALLS_FORM_RUN_H

#include "calls/forms.h"

/* What a form has for one of C's parameters. */
typedef struct {
    Number number;       /* What a pointer to one number or address aims at. */
    char *data;          /* A COPIED_OUT output's memory. */
    Py_ssize_t capacity; /* An output's elements, or what C answered for an asked count. */
} Scratch;

typedef struct {
    Call call;
    Form *form;
    PyObject *const *given;
    /* These three have an item for each of C's parameters. */
    PyObject **args; /* Borrowed, or NULL. */
    PyObject **made; /* The object that the form made for it, or NULL. */
    Scratch *scratch;
    char *frame;
    bool asking; /* This call of C only asks for the capacities. */
} Run;

/* form_arguments.c. A parameter that has a loan adds it to the call. */

int form_take_step(Run *run, const FormStep *step);
/* The count that makes a buffer's sb.Length come to `length`; -1 for an exception. */
Py_ssize_t count_for_length(const Parameter *buffer, Py_ssize_t length);

/* The struct that the program gave for an output, or NULL. */
static inline PyObject *given_struct(const Run *run, const FormStep *step) {
    PyObject *given = step->source == NO_INDEX ? Py_None : run->given[step->source];
    return given == Py_None ? NULL : given;
}

/* form_results.c */

/* Notes what C answered for each asked count. Gives whether any room is needed, or -1. */
int form_note_answers(Run *run);
/* What the form gives, once C has given `result`. */
PyObject *form_take_places(Run *run, PyObject *result);

#endif
