/* The moment of a call: leaving Python, running C with a filled frame, and coming back. */
#ifndef STRUCTBIND_CALLS_JUMP_H
#define STRUCTBIND_CALLS_JUMP_H

#include "calls/calls.h"

#ifndef CONVENTION_LIBFFI
/* A plan that uses only the first integer registers needs no assembly. The callee ignores the words
 * that it has no parameter for. */
static ALWAYS_INLINE void jump(const Signature *signature, void *address, char *frame) {
#ifdef __x86_64__
    /* This prototype also tells a variadic callee that there are no floats. */
    typedef uint64_t (*TakesWords)(uint64_t, ...);
#else
    typedef uint64_t (*TakesWords)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
#endif
    if (!signature->in_words) {
        convention_call(frame, address, signature->stack_size, signature->detail,
                        signature->stack_alignment);
        return;
    }
    uint64_t word = ((TakesWords)address)(READ(uint64_t, frame), READ(uint64_t, frame + 8),
                                          READ(uint64_t, frame + 16), READ(uint64_t, frame + 24),
                                          READ(uint64_t, frame + 32), READ(uint64_t, frame + 40));
    memcpy(frame, &word, 8);
}
#endif

/* `with_errno` is a constant. Without it, the thread's saved errno is left alone. */
static ALWAYS_INLINE void run_c(Function *self, Signature *signature, char *frame, Call *call,
                                bool with_errno) {
    Thread *thread = current_thread();
    Call *outer = thread->call;
    thread->call = call;
#ifdef CONVENTION_LIBFFI
    ErrorNumbers saved = thread->errors;
    if (libffi_call(self, signature, frame) < 0) {
        call_fail(call);
    }
    thread->errors = with_errno ? thread->errors : saved;
#else
    PyThreadState *state = self->pointer.release_gil ? PyEval_SaveThread() : NULL;
    if (with_errno) {
        errors_give_to_c(&thread->errors);
    }
    jump(signature, self->pointer.address, frame);
    if (with_errno) {
        errors_take_from_c(&thread->errors);
    }
    if (state) {
        PyEval_RestoreThread(state);
    }
#endif
    thread->call = outer;
}

#endif
