/* Calls into C, and callbacks from it. */
#ifndef STRUCTBIND_CALLS_CALLS_H
#define STRUCTBIND_CALLS_CALLS_H

#include "memory/loans.h"
#include "views/access.h"

int calls_setup(PyObject *module);

/* function.c, call.c, callback.c and loader.c */

typedef struct {
    FunctionPointer pointer;
    vectorcallfunc vectorcall;
    PyObject *callable; /* What a callback runs. */
    PyObject *results;  /* Thread -> what a callback's last result points to. */
    PyObject *dict;
    PyObject *weak_references;
    int trampoline; /* Its number plus one, or 0. */
    bool called;    /* The first call finds the address, and then chooses `vectorcall`. */
} Function;

/* A C call that is running on this thread. */
typedef struct Call {
    PyObject *error; /* The first exception that one of its callbacks raised. */
    Function *failed;
    struct Call *outer;
} Call;

typedef struct {
    Call *call;
    int error_number;
    int *errno_place; /* &errno, which is a call to find. */
} Thread;

#if defined(__x86_64__) && defined(__linux__) && !defined(__ILP32__)
#define INTEGER_REGISTERS 6
#elif defined(__aarch64__) && defined(__linux__)
#define INTEGER_REGISTERS 8
#else
#define INTEGER_REGISTERS 0 /* No direct calls. */
#endif
#define FLOAT_REGISTERS 8
#define STACK_WORDS 16
#define REGISTER_BYTES (8 * (INTEGER_REGISTERS + FLOAT_REGISTERS))

extern PyTypeObject FunctionType;
extern PyMethodDef call_functions[], callback_functions[];
extern _Thread_local Thread this_thread;

static inline Thread *current_thread(void) {
    Thread *thread = &this_thread;
    /* Hides where the address came from, or the compiler asks the loader for it at every use. */
    __asm__("" : "+r"(thread));
    if (thread->errno_place == NULL) {
        thread->errno_place = &errno;
    }
    return thread;
}

PyObject *deallocate(PyObject *deallocator, char *data);
PyObject *function_call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *names);
int frame_put(Codec *codec, PyObject *value, PyObject *label, char *slot, Hold *target);
PyObject *frame_take(Codec *codec, char *slot, const Loans *loans);
bool trampoline_claim(Function *function);
void trampoline_retire(Function *function);

#endif
