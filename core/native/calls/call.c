/* The one routine that carries out a call: convert, check the contracts, run C, read the result.
 *
 * Every step that can refuse the call comes before C runs. Once C has run, every step is taken even
 * if an earlier one failed, so that what C handed over is still freed. */
#include "base/system.h"
#include "calls/jump.h"
#include "calls/quick.h"

/* What the function that is called, and a signal handler, may still need. */
#define STACK_MARGIN (32 * 1024)

/* What the compiler may assume of a signature, and so leave out of the routine. */
typedef enum {
    NO_LOANS,      /* No argument holds an address. */
    WITH_LOANS,    /* There is no check, and the result has no length and keeps nothing. */
    WORD_FOR_WORD, /* The same, and the signature is `word_for_word`. */
    ANYTHING,
} Form;

static ALWAYS_INLINE PyObject *take_result(Parameter *result, char *frame, Py_ssize_t length,
                                           Call *call) {
    char *place = place_of(result, frame);
    switch (result->quick) {
    case QUICK_INTEGER:
    case QUICK_DOUBLE:
    case QUICK_FLOAT:
        return read_value(result->codec, NULL, place);
    case QUICK_POINTER:
    case QUICK_TEXT:
        break;
    default:
        if (!is_address(result->codec)) {
            return take_value(result, frame, length, call->loans);
        }
    }
    return take_address(result->codec, READ(char *, place), length, result->deallocator,
                        call->loans);
}

/* C writes a large result where a hidden argument points. A struct is written in its own memory. */
static ALWAYS_INLINE int prepare_result(Parameter *result, char *frame, Call *call) {
    char *place = frame + result->copy_place;
    if (result->codec->kind == KIND_STRUCT) {
        if ((call->written = struct_allocate(result->codec->type, result->codec, 0)) == NULL) {
            return -1;
        }
        place = call->written->data;
    }
    memcpy(place_of(result, frame), &place, sizeof(place));
    return 0;
}

static ALWAYS_INLINE PyObject *take_written(Parameter *result, char *frame, Call *call) {
    View *written = call->written;
    if (written == NULL) {
        memcpy(place_of(result, frame), &(char *){frame + result->copy_place}, sizeof(char *));
        return take_value(result, frame, UNKNOWN, call->loans);
    }
    if (result->codec->holds_pointers && loans_adopt(call->loans, written->block) < 0) {
        Py_CLEAR(written);
    }
    return (PyObject *)written;
}

static ALWAYS_INLINE PyObject *take_any_result(Signature *signature, char *frame, Py_ssize_t length,
                                               Call *call) {
    Parameter *result = signature->result;
    if (result == NULL) {
        Py_RETURN_NONE;
    }
    if (LIKELY(result->value_bits)) {
        return take_integer(result, place_of(result, frame));
    }
    return UNLIKELY(result->by_address) ? take_written(result, frame, call)
                                        : take_result(result, frame, length, call);
}

static void end_loans(Call *call) {
    if (call->loans) {
        loans_end(call->loans, call->loans->count);
    }
}

/* The end of a call that has an exception, guards, or an owner that it has freed. */
static __attribute__((noinline)) PyObject *finish(Signature *signature, char *frame,
                                                  const char *length_argument, Call *call) {
    if (call->failure) {
        failure_end(call);
    }
    guards_end(call, true);
    if (call->loans) {
        loans_settle(call->loans, call->loans->count);
    }
    Parameter *returned = signature->result;
    Py_ssize_t length = returned ? declared_length(signature, returned, length_argument) : UNKNOWN;
    PyObject *result = take_any_result(signature, frame, length, call);
    if (result && signature->result_keeps &&
        keep_for_owner(signature, returned, result, call) < 0) {
        Py_CLEAR(result);
    }
    if (call->error) {
        PyErr_Clear();
        Py_CLEAR(result);
    }
    end_loans(call);
    if (call->freed) {
        block_unpin(call->freed);
    }
    return call->error ? raise_exception(call->error) : result;
}

static __attribute__((noinline)) PyObject *refuse(Call *call) {
    guards_end(call, false);
    end_loans(call);
    Py_XDECREF(call->written);
    return NULL;
}

/* The usual case of check_length: a window of known size, and an integer that it satisfies. */
static ALWAYS_INLINE bool lengths_fit(Parameter **parameters, Py_ssize_t count, char *frame,
                                      const Loans *loans) {
    for (Py_ssize_t i = 0; i < count; i++) {
        Parameter *parameter = parameters[i];
        if (parameter->length_unit) {
            uint64_t length = READ(uint64_t, frame + parameter->length_place);
            int64_t room = loans->items[parameter->loan].hold.size;
            if (length > INT32_MAX || (int64_t)(length * parameter->length_unit) > room) {
                return false;
            }
        }
    }
    return true;
}

/* `form` is a constant, and so is `count` for the signatures that have few parameters. */
static ALWAYS_INLINE PyObject *carry_out(Function *self, Signature *signature,
                                         PyObject *const *args, Py_ssize_t count, char *frame,
                                         Form form) {
    Loans *loans = NULL;
    if (form == ANYTHING ? signature->loan_count > 0 : form != NO_LOANS) {
        loans = loans_begin(form == ANYTHING ? signature->loan_count : USUAL_LOANS);
        if (loans == NULL) {
            return NULL;
        }
    }
    Call call = {.loans = loans};
    Parameter **parameters = signature->parameters;
#pragma GCC unroll 4
    for (Py_ssize_t i = 0; i < count; i++) {
        Parameter *parameter = parameters[i];
        bool done = form == NO_LOANS ? put_plain_quickly(parameter, args[i], frame)
                                     : put_quickly(parameter, args[i], frame, loans);
        if (UNLIKELY(!done) &&
            put_value(parameter, args[i], frame, frame + parameter->copy_place, &call) < 0) {
            return refuse(&call);
        }
    }
    if (form != WORD_FOR_WORD && UNLIKELY(signature->result_by_address) &&
        prepare_result(signature->result, frame, &call) < 0) {
        return refuse(&call);
    }
    if (form != NO_LOANS && UNLIKELY(signature->has_contracts) &&
        !(signature->has_only_lengths && lengths_fit(parameters, count, frame, loans)) &&
        contracts_before(signature, frame, &call) < 0) {
        return refuse(&call);
    }
    /* The result registers will overwrite the argument that gives the result's length. */
    char length_argument[8];
    if (form == ANYTHING && signature->result && signature->result->length_from != NO_INDEX) {
        memcpy(length_argument, length_slot(signature, signature->result, frame), 8);
    }
    if (count > 0 && UNLIKELY(*self->mark)) {
        close_freed_owner(self, parameters[0], frame, &call);
    }

    run_c(self, signature, frame, &call, form == WORD_FOR_WORD ? count : UNKNOWN, true);

    if (form == ANYTHING) {
        PyObject *result = finish(signature, frame, length_argument, &call);
        if (result && signature->check && run_check(signature, result, frame, args) < 0) {
            Py_CLEAR(result);
        }
        return result;
    }
    if (UNLIKELY((uintptr_t)call.error | (uintptr_t)call.guards | (uintptr_t)call.freed)) {
        return finish(signature, frame, NULL, &call);
    }
    if (form == NO_LOANS) {
        return take_any_result(signature, frame, UNKNOWN, &call);
    }
    Py_ssize_t lent = count == 1 ? 1 : loans->count;
    if (form == WORD_FOR_WORD) {
        loans_settle_and_end(loans, lent);
        return signature->result ? take_integer(signature->result, frame) : Py_NewRef(Py_None);
    }
    loans_settle(loans, lent);
    PyObject *result = take_any_result(signature, frame, UNKNOWN, &call);
    loans_end(loans, lent);
    return result;
}

static int check_stack(Signature *signature) {
    size_t needed = signature->stack_size + signature->stack_alignment;
    size_t left = needed > STACK_FRAME_BYTES ? system_stack_left() : SIZE_MAX;
    if (needed + STACK_MARGIN <= left) {
        return 0;
    }
    PyErr_Format(LayoutError,
                 "%S passes %zu bytes on the stack, and this thread has %zu left; pass pointers, "
                 "or call it from a thread with a larger stack",
                 signature, signature->stack_size, left);
    return -1;
}

/* For any signature. `args` has one value for each parameter. */
static __attribute__((noinline)) PyObject *call_anything(Function *self, Signature *signature,
                                                         PyObject *const *args) {
    _Alignas(16) char small_frame[STACK_FRAME_BYTES];
    char *frame = small_frame;
    char *large_frame = NULL;
    if (!signature->fits_stack) {
        if (check_stack(signature) < 0) {
            return NULL;
        }
        size_t alignment = signature->frame_alignment;
        if ((large_frame = PyMem_Malloc(alignment + signature->frame_size)) == NULL) {
            return PyErr_NoMemory();
        }
        frame = large_frame + (alignment - (uintptr_t)large_frame % alignment);
    }
    PyObject *result = carry_out(self, signature, args, signature->count, frame, ANYTHING);
    if (large_frame) {
        PyMem_Free(large_frame);
    }
    return result;
}

static PyObject *call_in_any_form(PyObject *callable, PyObject *const *args, size_t nargsf,
                                  PyObject *names) {
    Function *self = (Function *)callable;
    if (names || PyVectorcall_NARGS(nargsf) != self->signature->count) {
        return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);
    }
    return call_anything(self, self->signature, args);
}

/* The routine again, compiled for one form and one number of parameters. */
#define CALLER(name, form, parameter_count)                                                        \
    static PyObject *name(PyObject *callable, PyObject *const *args, size_t nargsf,                \
                          PyObject *names) {                                                       \
        Function *self = (Function *)callable;                                                     \
        Signature *signature = self->signature;                                                    \
        if (UNLIKELY(names || PyVectorcall_NARGS(nargsf) != (parameter_count))) {                  \
            return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);                   \
        }                                                                                          \
        _Alignas(16) char frame[STACK_FRAME_BYTES];                                                \
        return carry_out(self, signature, args, parameter_count, frame, form);                     \
    }

#define UNROLLED 4

CALLER(call_0, NO_LOANS, 0)
CALLER(call_1, NO_LOANS, 1)
CALLER(call_2, NO_LOANS, 2)
CALLER(call_3, NO_LOANS, 3)
CALLER(call_many, NO_LOANS, signature->count)
CALLER(lend_1, WITH_LOANS, 1)
CALLER(lend_2, WITH_LOANS, 2)
CALLER(lend_3, WITH_LOANS, 3)
CALLER(lend_many, WITH_LOANS, signature->count)
CALLER(words_1, WORD_FOR_WORD, 1)
CALLER(words_2, WORD_FOR_WORD, 2)
CALLER(words_3, WORD_FOR_WORD, 3)

static vectorcallfunc choose_caller(const Signature *signature) {
    static const vectorcallfunc callers[][UNROLLED + 1] = {
        [NO_LOANS] = {call_0, call_1, call_2, call_3, call_many},
        [WITH_LOANS] = {NULL, lend_1, lend_2, lend_3, lend_many},
        [WORD_FOR_WORD] = {NULL, words_1, words_2, words_3, lend_many},
    };
    if (!signature->fits_stack || signature->loan_count > USUAL_LOANS || signature->check ||
        signature->result_keeps || (signature->result && has_length(signature->result))) {
        return call_in_any_form;
    }
    Form form = signature->word_for_word ? WORD_FOR_WORD : WITH_LOANS;
    return callers[signature->loan_count > 0 ? form : NO_LOANS][Py_MIN(signature->count, UNROLLED)];
}

/* A missing deallocator must refuse the call, not leak its result. */
static int resolve_deallocators(Signature *signature) {
    for (Py_ssize_t i = 0; i <= signature->count; i++) {
        Parameter *each = i < signature->count ? signature->parameters[i] : signature->result;
        if (each && each->deallocator && is_function(each->deallocator) &&
            function_resolve((FunctionPointer *)each->deallocator) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Finds the code, and the caller that serves this function from now on. */
static int prepare(Function *self) {
    Signature *signature = signature_of(self);
    if (function_resolve(&self->pointer) < 0) {
        return -1;
    }
    if (self->pointer.address == NULL) {
        PyErr_Format(NullPointerError, "cannot call %S, which is NULL", self->pointer.codec);
        return -1;
    }
    if (signature->caller == NULL) {
        if (resolve_deallocators(signature) < 0) {
            return -1;
        }
        signature->caller = choose_caller(signature);
    }
    self->signature = signature;
    self->mark = deallocator_mark(self->pointer.address);
    self->pointer.vectorcall = signature->caller;
    return 0;
}

PyObject *call_in_order(Function *self, PyObject *const *args) {
    if (UNLIKELY(self->signature == NULL) && prepare(self) < 0) {
        return NULL;
    }
    return self->pointer.vectorcall((PyObject *)self, args, (size_t)self->signature->count, NULL);
}

PyObject *call_variant(Function *self, Signature *variant, PyObject *const *args) {
    return self->signature == NULL && prepare(self) < 0 ? NULL : call_anything(self, variant, args);
}

PyObject *function_first_call(PyObject *callable, PyObject *const *args, size_t nargsf,
                              PyObject *names) {
    Function *self = (Function *)callable;
    if (names || PyVectorcall_NARGS(nargsf) != signature_of(self)->count) {
        return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);
    }
    return call_in_order(self, args);
}
