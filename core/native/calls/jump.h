/* The moment of a call: leaving Python, running C with a filled frame, and coming back. */
#ifndef STRUCTBIND_CALLS_JUMP_H
#define STRUCTBIND_CALLS_JUMP_H

#include "calls/calls.h"

#define ALL_WORDS 6

#ifndef CONVENTION_LIBFFI
/* Calls with the first `words` integer registers of the frame: one, two, three, or else all six.
 * The callee ignores the words that it has no parameter for. */
static ALWAYS_INLINE uint64_t jump_with_words(void *address, const char *frame, Py_ssize_t words) {
    typedef uint64_t Word;
#ifdef __x86_64__
    /* This prototype also tells a variadic callee that there are no floats. */
#define TAKES(...) ((Word (*)(Word, ...))address)
#else
#define TAKES(...) ((Word (*)(__VA_ARGS__))address)
#endif
#define WORD(i) READ(Word, frame + 8 * (i))
    switch (words) {
    case 1:
        return TAKES(Word)(WORD(0));
    case 2:
        return TAKES(Word, Word)(WORD(0), WORD(1));
    case 3:
        return TAKES(Word, Word, Word)(WORD(0), WORD(1), WORD(2));
    default:
        return TAKES(Word, Word, Word, Word, Word, Word)(WORD(0), WORD(1), WORD(2), WORD(3),
                                                         WORD(4), WORD(5));
    }
#undef WORD
#undef TAKES
}

/* A plan that uses only the first integer registers needs no assembly. */
static ALWAYS_INLINE void jump(const Signature *signature, void *address, char *frame,
                               Py_ssize_t words) {
    if (words == UNKNOWN && !signature->in_words) {
        convention_call(frame, address, signature->stack_size, signature->detail,
                        signature->stack_alignment);
        return;
    }
    uint64_t result = jump_with_words(address, frame, words);
    memcpy(frame, &result, 8);
}
#endif

/* The last two are constants. `words` is the count of a signature that is `word_for_word`, or
 * ALL_WORDS for one that is `in_words`, or else UNKNOWN. Without `with_errno`, the thread's saved
 * errno is left alone. */
static ALWAYS_INLINE void run_c(Function *self, void *address, Signature *signature, char *frame,
                                Call *call, Py_ssize_t words, bool with_errno) {
    Thread *thread = current_thread();
    Call *outer = thread->call;
    thread->call = call;
#ifdef CONVENTION_LIBFFI
    (void)words;
    ErrorNumbers saved = thread->errors;
    if (libffi_call(self, address, signature, frame) < 0) {
        call_fail(call);
    }
    thread->errors = with_errno ? thread->errors : saved;
#else
    PyThreadState *state = self->pointer.release_gil ? PyEval_SaveThread() : NULL;
    thread->released = state;
    if (with_errno) {
        errors_give_to_c(&thread->errors);
    }
    jump(signature, address, frame, words);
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
