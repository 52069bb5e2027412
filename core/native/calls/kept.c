/* sb.Kept: the arguments that C goes on using after the call.
 *
 * Each becomes a pin in the dict of its keeper. One that is kept until a function has run is also
 * a *promise* of that callback, which it fulfils once it has run as often as it was given. */
#include "calls/calls.h"

bool is_lent_to(const Call *call, const Function *callback) {
    const Signature *signature = call->signature;
    for (Py_ssize_t i = 0; call->loans.count == signature->loan_count && i < signature->count;
         i++) {
        const Parameter *parameter = signature->parameters[i];
        if (parameter->loan != NO_INDEX &&
            hold_of(call, parameter)->object == (PyObject *)callback) {
            return !parameter->kept && !parameter->notifies;
        }
    }
    return false;
}

/* Borrowed, for a pointer or an integer handle. */
static Hold argument_as_hold(const Call *call, Py_ssize_t index) {
    if (index == NO_INDEX || index == call->signature->count) {
        return (Hold){0};
    }
    const Parameter *parameter = call->signature->parameters[index];
    Parent handle = argument_as_parent(call, index);
    Hold hold = parameter->loan == NO_INDEX ? (Hold){handle.address, UNKNOWN, handle.block, NULL}
                                            : *hold_of(call, parameter);
    hold.block = handle.block;
    return hold;
}

static PyObject *key_of(const void *first, const void *second, const void *third) {
    const void *words[] = {first, second, third};
    return PyBytes_FromStringAndSize((const char *)words, sizeof(words));
}

/* Puts another callback wherever the call has one. */
static void swap_callback(Call *call, char *frame, const Hold *wanted, Function *other) {
    PyObject *old = Py_XNewRef(wanted->object);
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        Parameter *parameter = call->signature->parameters[i];
        Hold *hold = parameter->loan == NO_INDEX ? NULL : hold_of(call, parameter);
        if (hold && (hold == wanted || (old && hold->object == old && call->args[i] == NULL))) {
            Py_XSETREF(hold->object, Py_NewRef(other));
            hold->start = other->pointer.address;
            scatter(parameter, &hold->start, frame);
        }
    }
    Py_XDECREF(old);
}

/* A callable that the keeper already has is given to C as the callback that it got then. A bound
 * method is a new object each time, so it is known by its parts. */
static int keep_callable_once(Call *call, char *frame, Parameter *parameter, const Hold *keeper) {
    Hold *hold = hold_of(call, parameter);
    Function *made = (Function *)hold->object;
    PyObject *callable = made->callable;
    const void *type = made->shapes ? (void *)made->shapes : parameter->codec;
    PyObject *key = PyMethod_Check(callable)
                        ? key_of(PyMethod_GET_FUNCTION(callable), PyMethod_GET_SELF(callable), type)
                    : PyCFunction_Check(callable)
                        ? key_of(((PyCFunctionObject *)callable)->m_ml,
                                 ((PyCFunctionObject *)callable)->m_self, type)
                        : key_of(callable, NULL, type);
    PyObject *attached = key ? attached_to(keeper) : NULL;
    PyObject *kept = attached ? PyDict_SetDefault(attached, key, (PyObject *)made) : NULL;
    if (kept && kept != (PyObject *)made) {
        swap_callback(call, frame, hold, (Function *)kept);
    }
    Py_XDECREF(key);
    return kept ? 0 : -1;
}

static int promise(Function *callback, const Hold *keeper, const Hold *kept) {
    PyObject *made = PyList_New(0);
    if (made == NULL) {
        return -1;
    }
    if (callback->promises == NULL) {
        callback->promises = Py_NewRef(made);
    }
    Py_SETREF(made, Py_NewRef(callback->promises));
    int status = keeps_promise(keeper, kept, made);
    Py_DECREF(made);
    return status;
}

void keep_no_longer(Function *callback) {
    LOCK_GRAPH;
    PyObject *promises = callback->promises;
    if (promises && --callback->runs_due <= 0) {
        callback->promises = NULL;
        callback->runs_due = 0;
        keeps_fulfil(promises);
        Py_DECREF(promises);
    }
}

/* The callback by which C will say that it is done. It runs the function that the caller gave, if
 * any. Borrowed. It is NULL with no exception for a mark such as -1, which C does not call. */
static Function *notice_of(Call *call, char *frame, Py_ssize_t index, const Hold *keeper) {
    Parameter *parameter = call->signature->parameters[index];
    Hold *hold = hold_of(call, parameter);
    Function *given = (Function *)hold->object;
    if (hold->start && (uintptr_t)hold->start + 1 < MIN_PAGE) {
        return NULL;
    }
    if (given && given->is_notice && call->args[index] != (PyObject *)given) {
        return given;
    }
    Function *notice =
        callback_new(parameter->codec, hold->start ? (PyObject *)given : Py_None, NULL);
    if (notice == NULL) {
        return NULL;
    }
    notice->is_notice = true;
    swap_callback(call, frame, hold, notice);
    Py_DECREF(notice);
    return promise(notice, keeper, hold) < 0 ? NULL : notice;
}

static int keep_argument(Call *call, char *frame, Py_ssize_t index) {
    Parameter *parameter = call->signature->parameters[index];
    bool by_new = is_new_owner(call->signature, parameter->kept_by);
    Hold kept = argument_as_hold(call, index),
         keeper = argument_as_hold(call, by_new ? NO_INDEX : parameter->kept_by);
    Function *function = kept.object && is_function(kept.object) ? (Function *)kept.object : NULL;
    bool gives_notice = parameter->until >= 0 &&
                        hold_of(call, call->signature->parameters[parameter->until])->start;
    if ((kept.block == NULL && (kept.object == NULL || kept.start == NULL) && !gives_notice) ||
        parameter->until == UNTIL_REPLACED) {
        return 0;
    }
    Function *callback = parameter->until >= 0 ? notice_of(call, frame, parameter->until, &keeper)
                         : parameter->until == UNTIL_CALLED && function && function->callable
                             ? function
                             : NULL;
    if (callback && parameter->until == UNTIL_CALLED) {
        callback->runs_due++;
    }
    if (callback || PyErr_Occurred()) {
        return callback ? promise(callback, &keeper, &kept) : -1;
    }
    /* A form's token is kept with its callback. */
    if (by_new ||
        (function && call->args[index] == NULL && parameter->codec->kind != KIND_FUNCTION)) {
        return 0;
    }
    if (function && function->is_wrapper && call->args[index] != (PyObject *)function) {
        return keep_callable_once(call, frame, parameter, &keeper);
    }
    return keeps_attach(&keeper, &kept, argument_as_parent(call, index).type);
}

int keep_arguments(Call *call, char *frame) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        if (call->signature->parameters[i]->kept && keep_argument(call, frame, i) < 0) {
            return -1;
        }
    }
    return 0;
}

/* An owner that is made from one of C's objects is its child. */
int keep_for_owner(Call *call, Py_ssize_t index, Block *owner) {
    LOCK_GRAPH;
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        if (parameter->kept_by != index || parameter->until >= 0 ||
            parameter->until == UNTIL_CALLED) {
            continue;
        }
        Parent parent = argument_as_parent(call, i);
        Hold kept = argument_as_hold(call, i);
        Block *block = parent.block;
        bool is_object =
            block && (block_has_duty(block) || (block->storage == FOREIGN && !block->owner));
        if (is_object ? block_tie(owner, parent, CHILD_OF) < 0
                      : kept.start && keeps_attach(&(Hold){owner->data, 0, owner, NULL}, &kept,
                                                   parent.type) < 0) {
            return -1;
        }
    }
    return 0;
}

/* A `check` runs only after the call has let go of its arguments, and may yet say that it failed.
 * So the argument that was kept before is held until then. */
static int hold_replaced(Steps *steps, PyObject *attached, PyObject *pin) {
    PyObject *entry = PyTuple_Pack(3, attached, pin, steps->replaced ? steps->replaced : Py_None);
    if (entry) {
        Py_XSETREF(steps->replaced, entry);
    }
    return entry ? 0 : -1;
}

/* If a pin cannot be recorded it is leaked, since C may have it. */
void keep_replaced(PyObject *replaced) {
    LOCK_GRAPH;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    for (; replaced != Py_None; replaced = PyTuple_GET_ITEM(replaced, 2)) {
        PyObject *pin = PyTuple_GET_ITEM(replaced, 1);
        if (PyDict_SetItem(PyTuple_GET_ITEM(replaced, 0), pin, pin) < 0) {
            Py_INCREF(pin);
            PyErr_Clear();
        }
    }
    PyErr_Restore(type, error, traceback);
}

/* If the new argument cannot be recorded it is leaked, since C has it. */
static int replace(Call *call, Py_ssize_t index) {
    Hold kept = argument_as_hold(call, index);
    Hold keeper = argument_as_hold(call, call->signature->parameters[index]->kept_by);
    Hold copy = hold_copy(&kept);
    /* Memory must not pin itself, but its pin still takes the place of the last one. */
    if (kept.block && kept.block == keeper.block) {
        hold_release(&copy);
        copy = (Hold){0};
    }
    PyObject *pin = pin_new(&copy, true, argument_as_parent(call, index).type);
    PyObject *key = pin ? key_of(call->steps->address, (void *)(index + 1), keeper.start) : NULL;
    PyObject *attached = key ? Py_XNewRef(attached_to(&keeper)) : NULL;
    PyObject *last =
        attached && call->signature->check ? Py_XNewRef(PyDict_GetItem(attached, key)) : NULL;
    int status =
        attached == NULL || (last && hold_replaced(call->steps, attached, last) < 0) ? -1 : 0;
    if (status == 0 && (kept.block || kept.start)) {
        status = PyDict_SetItem(attached, key, pin);
    } else if (status == 0 && PyDict_GetItem(attached, key)) {
        status = PyDict_DelItem(attached, key);
    }
    if (status < 0) {
        hold_copy(&kept);
    }
    Py_XDECREF(last);
    Py_XDECREF(attached);
    Py_XDECREF(key);
    Py_XDECREF(pin);
    return status;
}

/* After a call that failed or was refused, C will not call the functions that were promised. A
 * callback of the program's own may be due elsewhere too, so that stays with its keeper. */
void keep_after(Call *call, bool succeeded) {
    LOCK_GRAPH;
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        bool is_promised = parameter->notifies || parameter->until == UNTIL_CALLED;
        Function *callback = is_promised ? (Function *)hold_of(call, parameter)->object : NULL;
        if (succeeded && parameter->until == UNTIL_REPLACED &&
            !is_new_owner(call->signature, parameter->kept_by) && replace(call, i) < 0) {
            call_fail(call);
        }
        if (!succeeded && callback && call->args[i] != (PyObject *)callback) {
            keep_no_longer(callback);
        }
    }
}
