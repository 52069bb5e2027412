/* The address of code, as a value. The calls room's subtype can call it. */
#ifndef STRUCTBIND_VIEWS_FUNCTION_POINTER_H
#define STRUCTBIND_VIEWS_FUNCTION_POINTER_H

#include "codec/codec.h"
#include "memory/lifetimes.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Codec *codec;
    ATOMIC(void *) address;
    PyObject *resolver; /* Gives the address on first use. */
    PyObject *owner;    /* What keeps the code at `address` valid. */
    PyObject *table;    /* The struct that it was read from, if it names other members of that. */
    PyObject *member;   /* Its name there. */
    bool release_gil;
    ATOMIC(bool) is_noted; /* As a deallocator; see calls/consumed.c. */
} FunctionPointer;

extern PyTypeObject FunctionPointerType;
/* How every function pointer is called. The calls room sets it. */
extern vectorcallfunc call_function_pointer;

FunctionPointer *function_new(PyTypeObject *type, Codec *codec, void *address);
int function_resolve(FunctionPointer *function);
PyObject *function_of_table(PyObject *function, PyObject *table, PyObject *name);

/* Marks, by a hash of its address, each C function that has been somebody's deallocator. Nearly
 * every call can so skip asking whether it frees an owner's memory. */
extern ATOMIC(bool) deallocator_marks[1024];

static inline ATOMIC(bool) * deallocator_mark(const void *address) {
    return &deallocator_marks[(uintptr_t)address / 16 % Py_ARRAY_LENGTH(deallocator_marks)];
}

/* It writes only once, since every call on every thread reads the marks. */
static inline void mark_deallocator(const void *address) {
    if (!*deallocator_mark(address)) {
        *deallocator_mark(address) = true;
    }
}

static inline bool is_function(PyObject *object) {
    /* No other type has this test of truth, and asking for it is cheaper than a subtype walk. */
    PyNumberMethods *methods = Py_TYPE(object)->tp_as_number;
    return (methods && methods->nb_bool == FunctionPointerType.tp_as_number->nb_bool) ||
           PyObject_TypeCheck(object, &FunctionPointerType);
}

/* A C function with all its arguments but one, which is `subject`; see calls/helpers.c. */
typedef struct {
    PyObject_VAR_HEAD
    FunctionPointer *function;
    void *address;
    Py_ssize_t subject;
    struct Bound {
        Parent argument;   /* With no type, the parameter gets its default. */
        Py_ssize_t output; /* The parameter whose output it will be, or -1. */
    } items[];
} Helper;

extern PyTypeObject HelperType;

static inline PyObject *function_of_helper(PyObject *callable) {
    return Py_IS_TYPE(callable, &HelperType) ? (PyObject *)((Helper *)callable)->function
                                             : callable;
}

/* The address of a deallocator that is a C function, or NULL. */
static inline void *code_of(PyObject *deallocator) {
    if (deallocator && Py_IS_TYPE(deallocator, &HelperType)) {
        return ((Helper *)deallocator)->address;
    }
    return deallocator && is_function(deallocator) ? ((FunctionPointer *)deallocator)->address
                                                   : NULL;
}

/* Which parameter of a deallocator that is a C function gets the object. */
static inline Py_ssize_t subject_of(PyObject *deallocator) {
    return Py_IS_TYPE(deallocator, &HelperType) ? ((Helper *)deallocator)->subject : 0;
}

#endif
