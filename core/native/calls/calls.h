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

/* function.c: a function pointer that can be called, or that runs a Python callable. */

typedef struct {
    FunctionPointer pointer;
    Signature *signature; /* Borrowed from the codec, and set by the first call, as is `mark`. */
    const bool *mark;     /* See deallocator_marks. */
    PyObject *callable;   /* What a callback runs; NULL for a C function. */
    PyObject *on_error;   /* Or NULL. */
    PyObject *results;    /* Thread -> what a callback's last result points to. */
    PyObject *dict;
    PyObject *weak_references;
    struct Entry *entry; /* The entry point that a callback has claimed, or NULL. */
} Function;

extern PyTypeObject FunctionType;

static inline Signature *signature_of(const Function *function) {
    return (Signature *)function->pointer.codec->signature;
}

/* The address of a deallocator that is a C function, or NULL. */
static inline void *code_of(PyObject *deallocator) {
    return deallocator && is_function(deallocator) ? ((FunctionPointer *)deallocator)->address
                                                   : NULL;
}

/* A C call that is running on this thread. */
typedef struct Call {
    Loans *loans;            /* NULL if no parameter holds an address. */
    PyObject *error;         /* The first exception, which the call raises when it returns. */
    struct Failure *failure; /* Set if that came from a callback, which is then skipped. */
    struct Guard *guards;    /* The memory to look at again when C has returned. */
    Block *freed;            /* Pinned: the owner whose deallocator this call is. */
    View *written;           /* A struct result that C writes in place. */
} Call;

/* call.c */

PyObject *function_first_call(PyObject *self, PyObject *const *args, size_t nargsf,
                              PyObject *names);
/* For these two, `args` has one value for each parameter. */
PyObject *call_in_order(Function *self, PyObject *const *args);
PyObject *call_variant(Function *self, Signature *variant, PyObject *const *args);

/* deallocators.c */

PyObject *deallocate(PyObject *deallocator, char *data);
void close_freed_owner(Function *self, Parameter *first, char *frame, Call *call);

/* binding.c: keywords, defaults and variadic arguments. */

PyObject *bind_and_call(Function *self, PyObject *const *args, Py_ssize_t given, PyObject *names);

/* arguments.c: a Python value goes into a frame. `copy` is where a value goes that travels by
 * address. A parameter that has a loan adds it to the call. */

int put_value(Parameter *parameter, PyObject *value, char *frame, char *copy, Call *call);
/* Whether a value stands for text: a str, or an os.PathLike. */
bool is_str_or_path(PyObject *value);
/* The bytes that C may use from a hold's address on, or UNKNOWN. */
Py_ssize_t room_of(const Hold *hold);

/* buffers.c */

int hold_buffer(Parameter *parameter, PyObject *value, Hold *hold);
/* As put_quickly, for a bytearray, or a numpy array of the dtype that last passed. */
bool lend_buffer(Parameter *parameter, PyObject *value, char *frame, Loans *loans);

/* results.c: a value comes out of a frame. `length` may be UNKNOWN, and `loans` NULL. */

PyObject *take_value(Parameter *parameter, char *frame, Py_ssize_t length, const Loans *loans);
PyObject *take_address(Codec *codec, char *address, Py_ssize_t length, PyObject *deallocator,
                       const Loans *loans);
/* Functions such as mmap and iconv_open report a failure as -1, and most others as NULL. */
static inline bool is_allocation(const char *address) {
    return address != NULL && address != (char *)-1;
}

/* Whether structbind decides when the memory of a hold is freed. */
bool is_ours(const Hold *hold);

/* contracts.c */

/* What sb.Length gives for a parameter or a result, or UNKNOWN. `slot` holds the argument that it
 * names, as it is in a frame. */
Py_ssize_t declared_length(const Signature *signature, const Parameter *parameter,
                           const char *slot);
int check_length(const Signature *signature, const Parameter *parameter, const Hold *hold,
                 Py_ssize_t length);
int contracts_before(Signature *signature, char *frame, Call *call);
/* Makes the new owner of a result or an out-parameter keep the arguments that name it in sb.Kept.
 */
int keep_for_owner(const Signature *signature, const Parameter *keeper, PyObject *owner,
                   Call *call);

/* guards.c */

int guard_out_parameter(Call *call, Signature *signature, Parameter *parameter, const Hold *hold,
                        Py_ssize_t count);
/* The last step before C runs, which cannot fail. */
void guards_begin(Call *call);
int guard_readonly(Call *call, Parameter *parameter, const Hold *hold);
/* Ends the guards. If C has run, it first does what they are for. */
void guards_end(Call *call, bool ran);

/* checks.c */

int run_check(Signature *signature, PyObject *result, const char *frame, PyObject *const *args);

extern PyMethodDef check_functions[];

static inline const char *length_slot(const Signature *signature, const Parameter *parameter,
                                      char *frame) {
    Py_ssize_t index = parameter->length_from;
    return index == NO_INDEX ? NULL : place_of(signature->parameters[index], frame);
}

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
/* Makes the current exception the call's. If the call already has one, that one stands. */
void call_fail(Call *call);
/* For a callback that raised. With no call to raise it, the exception is reported. */
void callback_fail(Call *call, Function *callback);
bool is_skipped(Call *call, Function *callback);
void failure_end(Call *call);

/* addresses.c */

extern PyMethodDef address_functions[];

/* convention_libffi.c */

int libffi_call(Function *self, Signature *signature, char *frame);

extern PyMethodDef libffi_functions[];

#endif
