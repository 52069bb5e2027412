/* What a call holds beside its loans, and the memory that it looks at again once C has returned. */
#include "calls/calls.h"

/* Of a larger argument, only the pointers in this much, or in one element, learn their owners. */
#define WATCHED_BYTES 4096

typedef struct Guard {
    struct Guard *next;
    enum {
        HOLDS,    /* It only holds something. */
        RESULTS,  /* Its object is a dict of what lent callbacks have returned. */
        COPY,     /* C must not have changed this private copy of read-only memory. */
        POINTERS, /* C may have stored pointers here that lead into the call's owners. */
    } kind;
    Parameter *parameter;
    Hold hold;
    char before[]; /* The hold's bytes, for the last two. */
} Guard;

static Guard *add_guard(Call *call, int kind, Parameter *parameter, Hold hold) {
    size_t size = kind >= COPY ? (size_t)hold.size : 0;
    Guard *guard = PyMem_Malloc(sizeof(Guard) + size);
    if (guard == NULL) {
        hold_release(&hold);
        return (Guard *)PyErr_NoMemory();
    }
    *guard = (Guard){call->guards, kind, parameter, hold};
    memcpy(guard->before, size ? hold.start : "", size);
    return call->guards = guard;
}

int guard_hold(Call *call, Hold hold) {
    return add_guard(call, HOLDS, NULL, hold) ? 0 : -1;
}

int guard_result(Call *call, PyObject *pin, const Hold *hold) {
    Guard *guard = call->guards;
    while (guard && guard->kind != RESULTS) {
        guard = guard->next;
    }
    PyObject *made = guard ? NULL : PyDict_New();
    guard = made ? add_guard(call, RESULTS, NULL, (Hold){.object = made}) : guard;
    PyObject *key = guard ? PyLong_FromVoidPtr(hold->start) : NULL;
    int status = key ? PyDict_SetItem(guard->hold.object, key, pin) : -1;
    Py_XDECREF(key);
    Py_DECREF(pin);
    return status;
}

int guard_readonly(Call *call, Parameter *parameter, Hold *hold, bool is_private) {
    Py_ssize_t size = room_of(hold);
    if (size <= 0) {
        return 0;
    }
    if (!is_private) {
        /* A NUL follows the copy, as one follows bytes. */
        Block *copy =
            block_scratch_aligned(size + 1, Py_MAX(parameter->codec->element->alignment, 16));
        if (copy == NULL) {
            return -1;
        }
        Hold original = *hold;
        *hold = (Hold){copy->data, size, copy, NULL};
        copy->pins++;
        /* The original stays held, so that it can be neither resized nor freed during the call. */
        if (guard_hold(call, original) < 0 ||
            (original.block &&
             keeps_copy(copy, copy->data, original.block, original.start, size) < 0)) {
            return -1;
        }
        memcpy(copy->data, original.start, original.block ? 0 : (size_t)size);
        copy->readonly = true;
    }
    Hold watched = {hold->start, size, block_pin(hold->block), NULL};
    return add_guard(call, COPY, parameter, watched) ? 0 : -1;
}

int guard_pointers(Call *call, Parameter *parameter, const Hold *hold) {
    Py_ssize_t step = parameter->codec->element->size, room = room_of(hold);
    Py_ssize_t size = parameter->borrowed_from != NO_INDEX ? room
                      : parameter->reads_only              ? step
                                                           : Py_MAX(step, WATCHED_BYTES);
    /* The call may free foreign memory, so that is not read afterwards. */
    if (hold->start == NULL || hold->block->readonly || hold->block->storage == FOREIGN ||
        room < step) {
        return 0;
    }
    Hold watched = {hold->start, Py_MIN(size, room) / step * step, block_pin(hold->block), NULL};
    return add_guard(call, POINTERS, parameter, watched) ? 0 : -1;
}

int keep_copies(const Call *call, Block *pointer) {
    for (const Guard *guard = call->guards; guard; guard = guard->next) {
        if (guard->kind == COPY &&
            block_tie(pointer, (Parent){guard->hold.block, NULL, NULL}, KEEPS) < 0) {
            return -1;
        }
    }
    return 0;
}

void guards_check(Call *call, Round round) {
    for (Guard *guard = call->guards; guard; guard = guard->next) {
        const Hold *hold = &guard->hold;
        Parameter *parameter = guard->parameter;
        if (guard->kind < COPY || hold->block->closed || round_of(parameter) != round) {
            continue;
        }
        if (guard->kind == COPY && memcmp(guard->before, hold->start, (size_t)hold->size) != 0) {
            PyErr_Format(
                PyExc_TypeError,
                "C wrote to %S, which is read-only, so it got a copy; pass memory that may "
                "change, such as a bytearray or an sb.Pointer",
                parameter->label);
            call_fail(call);
        } else if (guard->kind == POINTERS &&
                   adopt_pointers(call, parameter, parameter->codec->element, hold->block,
                                  hold->start, hold->size, guard->before) < 0) {
            call_fail(call);
        }
    }
}

void guards_end(Call *call) {
    while (call->guards) {
        Guard *guard = call->guards;
        call->guards = guard->next;
        hold_release(&guard->hold);
        PyMem_Free(guard);
    }
}
