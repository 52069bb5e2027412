/* Calls into C, and callbacks from it. */
#ifndef STRUCTBIND_CALLS_CALLS_H
#define STRUCTBIND_CALLS_CALLS_H

#include "calls/convention.h"
#include "calls/signature.h"
#include "calls/thread.h"
#include "memory/loans.h"

int calls_setup(PyObject *module);

/* A list of up to this many Python arguments is kept on the stack. */
#define FEW_ARGUMENTS 16
/* So are this many loans. */
#define USUAL_LOANS 12

/* function.c: a function pointer that can be called, or that runs a Python callable. */

typedef struct {
    FunctionPointer pointer;
    /* Borrowed from the codec, and set by the first call, as is `mark`. */
    ATOMIC(Signature *) signature;
    ATOMIC(ATOMIC(bool) *) mark; /* See deallocator_marks. */
    PyObject *callable;          /* What a callback runs; NULL for a C function. */
    PyObject *on_error;          /* Or NULL. */
    PyObject *results;           /* Thread -> what a callback's last result points to. */
    PyObject *shapes;          /* For a form's callable, a tuple: each argument's Shape, or None. */
    PyObject *promises;        /* A list of what is kept until it has run; see kept.c. */
    Py_ssize_t runs_due;       /* The calls that have kept it until it is called, less its runs. */
    PyObject *lent_results;    /* What it has given to other threads while `lendings` is not 0. */
    Py_ssize_t lendings;       /* The running calls that have it as an argument that is not kept. */
    bool is_wrapper;           /* A call made it from a plain callable. */
    bool is_notice;            /* structbind made it, for C to say that it is done. */
    PyObject *loader, *symbol; /* What finds the code for each call's arguments; or NULL. */
    uint64_t loaded_for;       /* The serial of the object for which that last gave `loaded`. */
    void *loaded;
    PyObject *dict;
    PyObject *weak_references;
    struct Entry *entry; /* The entry point that a callback has claimed, or NULL. */
} Function;

extern PyTypeObject FunctionType;

static inline Signature *signature_of(const Function *function) {
    return (Signature *)function->pointer.codec->signature;
}

/* A new callback for a callable that is known to suit the type. `shapes` may be NULL. */
Function *callback_new(Codec *codec, PyObject *callable, PyObject *shapes);

/* A C call that is running on this thread. */
typedef struct Call {
    Function *function;
    Signature *signature;
    PyObject *const *args; /* One for each parameter; NULL where a form made the value itself. */
    Loans loans;
    PyObject *error;          /* The exception that the call raises when it returns. */
    struct Failure *failures; /* The callbacks that have raised. */
    struct Guard *guards;     /* What to look at again, or to let go, when C has returned. */
    View *written;            /* A struct result that C writes in place. */
    struct Steps *steps;      /* NULL unless it goes through call_in_steps. */
    bool has_counts;          /* An argument may lead to a field that has a count. */
    bool is_helper;           /* structbind makes it, so it consumes nothing. */
} Call;

static ALWAYS_INLINE void call_begin(Call *call, Function *function, Signature *signature,
                                     PyObject *const *args, Loan *loans) {
    call->function = function;
    call->signature = signature;
    call->args = args;
    call->loans = (Loans){0, loans};
    /* One fill takes fewer stores than an assignment to each of the remaining members. */
    memset(&call->error, 0, sizeof(Call) - offsetof(Call, error));
}

static inline Hold *hold_of(const Call *call, const Parameter *parameter) {
    return &call->loans.items[parameter->loan].hold;
}

/* call.c */

PyObject *function_first_call(PyObject *self, PyObject *const *args, size_t nargsf,
                              PyObject *names);
/* Finds the code, and checks that the signature's deallocators exist. */
int function_prepare(Function *self);
/* For these two, `args` has one value for each parameter. */
PyObject *call_in_order(Function *self, PyObject *const *args);
PyObject *call_anything(Function *self, Signature *signature, PyObject *const *args,
                        bool is_helper);

/* Memory for the frame and the loans of a call that is too large for the stack. */
void *call_make_room(const Signature *signature, char **frame, Loan **loans);

/* steps.c. `outputs` gets, by parameter, the outputs that have no memory of their own; it may be
 * NULL. Each of these ends the call. */

PyObject *call_in_steps(Call *call, char *frame, PyObject **outputs);
PyObject *call_conclude(Call *call, char *frame);
PyObject *call_refuse(Call *call);

/* binding.c: keywords, defaults and variadic arguments. */

/* Raises TypeError with the message that `wording.misfit` gives. */
PyObject *refuse_arguments(void *wording, Py_ssize_t given, PyObject *names);
PyObject *bind_and_call(Function *self, PyObject *const *args, Py_ssize_t given, PyObject *names);

/* arguments.c: a Python value goes into a frame. `copy` is where a value goes that travels by
 * address. A parameter that has a loan adds it to the call. */

int put_value(Parameter *parameter, PyObject *value, char *frame, char *copy, Call *call);

/* buffers.c */

int hold_buffer(Parameter *parameter, PyObject *value, Hold *hold);
/* As put_quickly, for a bytearray, or a numpy array of the dtype that last passed. */
bool lend_buffer(Parameter *parameter, PyObject *value, char *frame, Loans *loans);

#include "calls/contracts.h"

/* checks.c */

/* `arguments` is a tuple, or NULL for sb.check_errno. */
int run_check(Signature *signature, PyObject *result, const char *frame, PyObject *arguments);
bool is_check_errno(PyObject *check);

extern PyMethodDef check_functions[];

/* callback.c and entries.c */

/* Runs a callback under the GIL, and leaves its result, or zero, in the frame. */
void callback_run(Function *self, Thread *thread, char *frame);
void report_dead_callback(void);
int entry_claim(Function *function);
void entry_retire(Function *function);

/* Where a result travels, in a form that outlives its signature. */
typedef struct {
    int piece_count;
    Piece pieces[MAX_PIECES];
    Py_ssize_t size_by_address; /* Or UNKNOWN if the pieces carry the value itself. */
} ResultPlace;

ResultPlace result_place(const Signature *signature);
void zero_result(const ResultPlace *result, char *frame);

/* failures.c: the exceptions of a call and of its callbacks. */

PyObject *take_exception(void);
/* Takes the reference, and gives NULL. */
PyObject *raise_exception(PyObject *error);
/* Makes the current exception the call's. An earlier one stands, unless this is a Ctrl-C. */
void call_fail(Call *call);
/* For a callback that raised. With no call to raise it, the exception is reported. */
void callback_fail(Call *call, Function *callback);
bool is_skipped(Call *call, Function *callback);
void failures_end(Call *call);

/* addresses.c */

extern PyMethodDef address_functions[];

/* convention_libffi.c */

int libffi_call(Function *self, void *address, Signature *signature, char *frame);

extern PyMethodDef libffi_functions[];

#endif
