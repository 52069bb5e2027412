/* Memory that a call looks at again once C has returned: read-only arguments, which C must not have
 * changed, and the out-parameters of sb.Owned, whose new pointers get their owners. */
#include "base/system.h"
#include "calls/calls.h"

typedef struct Guard {
    struct Guard *next;
    Parameter *parameter;
    char *start;
    Signature *signature; /* Only for an out-parameter. */
    Block *slots;  /* The block of an out-parameter, which the call has pinned; otherwise NULL. */
    Hold previous; /* What that out-parameter pointed to. */
    size_t size;
    char before[]; /* The bytes of read-only memory. */
} Guard;

static Guard *add_guard(Call *call, Parameter *parameter, char *start, size_t size) {
    Guard *guard = PyMem_Malloc(sizeof(Guard) + size);
    if (guard == NULL) {
        return (Guard *)PyErr_NoMemory();
    }
    *guard = (Guard){.next = call->guards, .parameter = parameter, .start = start, .size = size};
    call->guards = guard;
    return guard;
}

int guard_readonly(Call *call, Parameter *parameter, const Hold *hold) {
    Py_ssize_t size = room_of(hold);
    if (size <= 0) {
        return 0;
    }
    Guard *guard = add_guard(call, parameter, hold->start, (size_t)size);
    if (guard) {
        memcpy(guard->before, hold->start, (size_t)size);
    }
    return guard ? 0 : -1;
}

static int restore_readonly(Guard *guard) {
    /* C cannot have written to a read-only mapping, so there the file has changed. */
    if (memcmp(guard->before, guard->start, guard->size) == 0 ||
        !system_is_writable(guard->start)) {
        return 0;
    }
    memcpy(guard->start, guard->before, guard->size);
    PyErr_Format(PyExc_TypeError,
                 "C wrote to %S, which is read-only, and its bytes were put back; pass memory that "
                 "may change, such as a bytearray or an sb.Pointer",
                 guard->parameter->label);
    return -1;
}

int guard_out_parameter(Call *call, Signature *signature, Parameter *parameter, const Hold *hold,
                        Py_ssize_t count) {
    if (hold->start == NULL) {
        return 0;
    }
    if (hold->block == NULL || hold->block->readonly) {
        return raise_readonly(parameter->label);
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        char *slot = hold->start + (size_t)i * sizeof(void *);
        Guard *guard = add_guard(call, parameter, slot, 0);
        Hold previous;
        if (guard == NULL || keeps_load(hold->block, slot, &previous) < 0) {
            return -1;
        }
        guard->signature = signature;
        guard->slots = hold->block;
        guard->previous = previous;
    }
    return 0;
}

/* A function such as getline frees or resizes what it finds in its out-parameter. So C finds NULL
 * in place of a pointer to memory that structbind will free itself. */
void guards_begin(Call *call) {
    for (Guard *guard = call->guards; guard; guard = guard->next) {
        if (guard->slots && is_ours(&guard->previous)) {
            memset(guard->start, 0, sizeof(void *));
        }
    }
}

static int own_new_pointer(Guard *guard, Call *call) {
    Parameter *parameter = guard->parameter;
    Codec *codec = parameter->codec->element;
    char *address = READ(char *, guard->start);
    bool was_hidden = is_ours(&guard->previous);
    if (address == NULL && was_hidden) {
        /* keeps_store takes over the hold. */
        Hold previous = guard->previous;
        guard->previous = (Hold){NULL, UNKNOWN, NULL, NULL};
        return keeps_store(guard->slots, guard->start, &previous);
    }
    if (address == NULL || (address == guard->previous.start && !was_hidden)) {
        return 0;
    }
    PyObject *value = take_address(codec, address, UNKNOWN, parameter->deallocator, call->loans);
    if (value && keep_for_owner(guard->signature, parameter, value, call) < 0) {
        Py_CLEAR(value);
    }
    int status =
        value ? value_store(codec, guard->slots, guard->start, value, parameter->label) : -1;
    if (status < 0) {
        memset(guard->start, 0, sizeof(void *));
        /* Nobody can read an out-parameter that was closed meanwhile, so its target is just freed.
         */
        if (value && guard->slots->closed) {
            PyErr_Clear();
            status = 0;
        }
    } else if (codec->kind == KIND_POINTER && ((View *)value)->owns) {
        keeps_make_owner(guard->slots, guard->start);
    }
    Py_XDECREF(value);
    return status;
}

void guards_end(Call *call, bool ran) {
    while (call->guards) {
        Guard *guard = call->guards;
        call->guards = guard->next;
        if (ran && (guard->slots ? own_new_pointer(guard, call) : restore_readonly(guard)) < 0) {
            call_fail(call);
        }
        hold_release(&guard->previous);
        PyMem_Free(guard);
    }
}
