/* The start of the one routine that carries out a call: its arguments go into a frame. routine.h
 * has the rest. */
#include "base/system.h"
#include "calls/routine.h"

/* What the function that is called, and a signal handler, may still need. */
#define STACK_MARGIN (32 * 1024)

static ALWAYS_INLINE int convert(Call *call, Parameter **parameters, PyObject *const *args,
                                 Py_ssize_t count, char *frame, Route route) {
#pragma GCC unroll 4
    for (Py_ssize_t i = 0; i < count; i++) {
        Parameter *parameter = parameters[i];
        bool done = route == NO_LOANS ? put_plain_quickly(parameter, args[i], frame)
                                      : put_quickly(parameter, args[i], frame, &call->loans);
        if (UNLIKELY(!done) &&
            put_value(parameter, args[i], frame, frame + parameter->copy_place, call) < 0) {
            return -1;
        }
    }
    return 0;
}

void *call_make_room(const Signature *signature, char **frame, Loan **loans) {
    size_t needed = signature->stack_size + signature->stack_alignment;
    size_t left = needed > STACK_FRAME_BYTES ? system_stack_left() : SIZE_MAX;
    if (needed + STACK_MARGIN > left) {
        return PyErr_Format(LayoutError,
                            "%S passes %zu bytes on the stack, and this thread has %zu left; pass "
                            "pointers, or call it from a thread with a larger stack",
                            signature, signature->stack_size, left);
    }
    size_t alignment = signature->frame_alignment;
    size_t loan_bytes = (size_t)signature->loan_count * sizeof(Loan);
    char *room = PyMem_Malloc(loan_bytes + alignment + signature->frame_size);
    if (room == NULL) {
        return PyErr_NoMemory();
    }
    *loans = (Loan *)(void *)room;
    *frame = room + loan_bytes + (alignment - (uintptr_t)(room + loan_bytes) % alignment);
    return room;
}

PyObject *call_anything(Function *self, Signature *signature, PyObject *const *args,
                        bool is_helper) {
    _Alignas(16) char small_frame[STACK_FRAME_BYTES];
    Loan few_loans[USUAL_LOANS], *loans = few_loans;
    char *frame = small_frame;
    void *room = NULL;
    if ((self->signature == NULL && function_prepare(self) < 0) ||
        ((!signature->fits_stack || signature->loan_count > USUAL_LOANS) &&
         (room = call_make_room(signature, &frame, &loans)) == NULL)) {
        return NULL;
    }
    Call call;
    call_begin(&call, self, signature, args, loans);
    call.is_helper = is_helper;
    Py_ssize_t count = signature->count;
    PyObject *result = convert(&call, signature->parameters, args, count, frame, WITH_LOANS) < 0
                           ? call_refuse(&call)
                       : signature->is_plain && self->loader == NULL
                           ? run_plain_call(&call, self, signature, loans, count, frame, WITH_LOANS)
                           : call_in_steps(&call, frame, NULL);
    if (room) {
        PyMem_Free(room);
    }
    return result;
}

static PyObject *call_by_any_route(PyObject *callable, PyObject *const *args, size_t nargsf,
                                   PyObject *names) {
    Function *self = (Function *)callable;
    FENCE(acquire);
    if (names || PyVectorcall_NARGS(nargsf) != self->signature->count) {
        return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);
    }
    return call_anything(self, self->signature, args, false);
}

#define UNROLLED 4

/* The routine again, compiled for one route and one number of parameters. */
#define CALLER(name, route, parameter_count, most_loans)                                           \
    static PyObject *name(PyObject *callable, PyObject *const *args, size_t nargsf,                \
                          PyObject *names) {                                                       \
        Function *self = (Function *)callable;                                                     \
        FENCE(acquire);                                                                            \
        Signature *signature = self->signature;                                                    \
        if (UNLIKELY(names || PyVectorcall_NARGS(nargsf) != (parameter_count))) {                  \
            return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);                   \
        }                                                                                          \
        _Alignas(16) char frame[STACK_FRAME_BYTES];                                                \
        Loan loans[most_loans];                                                                    \
        Call call;                                                                                 \
        call_begin(&call, self, signature, args, loans);                                           \
        if (convert(&call, signature->parameters, args, parameter_count, frame, route) < 0) {      \
            return call_refuse(&call);                                                             \
        }                                                                                          \
        return run_plain_call(&call, self, signature, loans, parameter_count, frame, route);       \
    }

CALLER(call_0, NO_LOANS, 0, 1)
CALLER(call_1, NO_LOANS, 1, 1)
CALLER(call_2, NO_LOANS, 2, 1)
CALLER(call_3, NO_LOANS, 3, 1)
CALLER(call_many, NO_LOANS, signature->count, 1)
CALLER(lend_1, WITH_LOANS, 1, 1)
CALLER(lend_2, WITH_LOANS, 2, 2)
CALLER(lend_3, WITH_LOANS, 3, 3)
CALLER(lend_many, WITH_LOANS, signature->count, USUAL_LOANS)
CALLER(words_1, WORD_FOR_WORD, 1, 1)
CALLER(words_2, WORD_FOR_WORD, 2, 2)
CALLER(words_3, WORD_FOR_WORD, 3, 3)

static vectorcallfunc choose_caller(const Signature *signature) {
    static const vectorcallfunc callers[][UNROLLED + 1] = {
        [NO_LOANS] = {call_0, call_1, call_2, call_3, call_many},
        [WITH_LOANS] = {NULL, lend_1, lend_2, lend_3, lend_many},
        [WORD_FOR_WORD] = {NULL, words_1, words_2, words_3, lend_many},
    };
    if (!signature->fits_stack || signature->loan_count > USUAL_LOANS || !signature->is_plain) {
        return call_by_any_route;
    }
    Route route = signature->word_for_word ? WORD_FOR_WORD : WITH_LOANS;
    return callers[signature->loan_count > 0 ? route : NO_LOANS]
                  [Py_MIN(signature->count, UNROLLED)];
}

int function_prepare(Function *self) {
    Signature *signature = signature_of(self);
    if (self->loader == NULL && function_resolve(&self->pointer) < 0) {
        return -1;
    }
    if (self->loader == NULL && self->pointer.address == NULL) {
        PyErr_Format(NullPointerError, "cannot call %S, which is NULL", self->pointer.codec);
        return -1;
    }
    if (signature->caller == NULL) {
        /* A missing deallocator must refuse the call, not leak its result. The others are looked
         * up when a call binds them. */
        Parameter *result = signature->result;
        PyObject *free = result && result->handover == NO_INDEX ? result->deallocator : NULL;
        if (free && is_function(free) && function_resolve((FunctionPointer *)free) < 0) {
            return -1;
        }
        signature->caller = choose_caller(signature);
    }
    self->mark = deallocator_mark(self->pointer.address);
    /* A thread that sees either of these two must see all that was written before it. */
    self->signature = signature;
    POKE(self->pointer.vectorcall, self->loader ? call_by_any_route : signature->caller);
    return 0;
}

PyObject *call_in_order(Function *self, PyObject *const *args) {
    if (UNLIKELY(self->signature == NULL) && function_prepare(self) < 0) {
        return NULL;
    }
    return PEEK(self->pointer.vectorcall)((PyObject *)self, args, (size_t)self->signature->count,
                                          NULL);
}

PyObject *function_first_call(PyObject *callable, PyObject *const *args, size_t nargsf,
                              PyObject *names) {
    Function *self = (Function *)callable;
    if (names || PyVectorcall_NARGS(nargsf) != signature_of(self)->count) {
        return bind_and_call(self, args, PyVectorcall_NARGS(nargsf), names);
    }
    return call_in_order(self, args);
}
