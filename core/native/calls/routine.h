/* The end of the one routine that carries out a call, from where its arguments are in the frame.
 *
 * This is the short way, for a call that needs no step but running C. Any other goes on in steps.c.
 */
#ifndef STRUCTBIND_CALLS_ROUTINE_H
#define STRUCTBIND_CALLS_ROUTINE_H

#include "calls/jump.h"
#include "calls/quick.h"

/* What the compiler may assume of a signature, and so leave out of the routine. */
typedef enum {
    NO_LOANS,      /* It is plain, and no argument holds an address. */
    WITH_LOANS,    /* It is plain. */
    WORD_FOR_WORD, /* The same, and the signature is `word_for_word`. */
} Route;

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

static ALWAYS_INLINE PyObject *take_result(Call *call, Parameter *result, char *frame,
                                           Py_ssize_t length, Handover *handover) {
    if (result == NULL) {
        Py_RETURN_NONE;
    }
    char *place = place_of(result, frame);
    if (LIKELY(result->value_bits)) {
        return UNLIKELY(result->is_id) ? take_id(result, place, call, handover)
                                       : take_integer(result, place);
    }
    if (result->quick == QUICK_DOUBLE || result->quick == QUICK_FLOAT ||
        result->quick == QUICK_INTEGER) {
        return read_value(result->codec, NULL, place);
    }
    if (is_address(result->codec)) {
        return take_address(result, result->codec, READ(char *, place), length, call, handover);
    }
    View *written = call->written;
    if (written == NULL) {
        if (result->by_address) {
            memcpy(place, &(char *){frame + result->copy_place}, sizeof(char *));
        }
        return take_value(result, frame, length, call);
    }
    call->written = NULL;
    if (result->codec->holds_pointers &&
        adopt_pointers(call, result, result->codec, written->block, written->data,
                       result->codec->size, NULL) < 0) {
        Py_CLEAR(written);
    }
    return (PyObject *)written;
}

/* The usual case of check_lengths: a window of known size, and an integer that it satisfies. */
static ALWAYS_INLINE bool lengths_fit(const Call *call, Py_ssize_t count, char *frame) {
    for (Py_ssize_t i = 0; i < count; i++) {
        Parameter *parameter = call->signature->parameters[i];
        if (parameter->length_unit) {
            uint64_t length = READ(uint64_t, frame + parameter->length_place);
            int64_t room = hold_of(call, parameter)->size;
            if (length > INT32_MAX || (int64_t)(length * parameter->length_unit) > room) {
                return false;
            }
        }
    }
    return true;
}

/* `route` is a constant, and so is `count` for the signatures that have few parameters. */
static ALWAYS_INLINE PyObject *run_plain_call(Call *call, Function *self, Signature *signature,
                                              Loan *loans, Py_ssize_t count, char *frame,
                                              Route route) {
    Py_ssize_t lent = route == NO_LOANS ? 0
                      : count == 1      ? signature->loan_count > 0
                                        : call->loans.count;
    bool unusual = call->guards || (count > 0 && *self->mark);
    if (route != NO_LOANS) {
        unusual |= call->has_counts;
        for (Py_ssize_t i = 0; i < lent; i++) {
            unusual |= loan_needs_care(&loans[i], lent == 1);
        }
    }
    if (UNLIKELY(unusual) ||
        (route != NO_LOANS && signature->has_lengths && !lengths_fit(call, count, frame))) {
        return call_in_steps(call, frame, NULL);
    }
    if (route != WORD_FOR_WORD && UNLIKELY(signature->result_by_address) &&
        prepare_result(signature->result, frame, call) < 0) {
        return call_refuse(call);
    }

    run_c(self, self->pointer.address, signature, frame, call,
          route == WORD_FOR_WORD ? count : UNKNOWN, true);

    Parameter *returned = signature->result;
    if (UNLIKELY(call->error || call->guards ||
                 (signature->can_fail && is_failure_of(returned, place_of(returned, frame))))) {
        return call_conclude(call, frame);
    }
    PyObject *result = route != WORD_FOR_WORD ? take_result(call, returned, frame, UNKNOWN, NULL)
                       : returned             ? take_integer(returned, frame)
                                              : Py_NewRef(Py_None);
    while (lent > 0) {
        loan_end(&loans[--lent]);
    }
    return result;
}

#endif
