/* Calls from C into Python: a plan carried out in the other direction. */
#include "base/system.h"
#include "calls/quick.h"

#define SHALLOW_DEPTH 4
#define STACK_RESERVE (64 * 1024)

/* What a returned pointer aims at must outlive the callback: until its next result on this thread.
 */
static int keep_result(Function *self, const Hold *hold) {
    Hold copy = {hold->start, hold->size, hold->block ? block_pin(hold->block) : NULL,
                 Py_XNewRef(hold->object)};
    PyObject *keep = pin_new(&copy);
    if (keep && self->results == NULL) {
        self->results = PyDict_New();
    }
    PyObject *thread =
        keep && self->results ? PyLong_FromUnsignedLong(PyThread_get_thread_ident()) : NULL;
    int status = thread ? PyDict_SetItem(self->results, thread, keep) : -1;
    Py_XDECREF(thread);
    Py_XDECREF(keep);
    return status;
}

/* sb.Owned on a callback's result says that C will free it, so structbind must not. */
static int hand_over(Parameter *result, const Hold *hold, char *frame) {
    Block *block = hold->block;
    PyObject *wanted = result->deallocator;
    if (is_function(wanted) && function_resolve((FunctionPointer *)wanted) < 0) {
        return -1;
    }
    if (!is_ours(hold)) {
        return 0;
    }
    bool by_free = code_of(wanted) == (void *)free;
    if (block && block->data == hold->start) {
        PyObject *given = block->deallocator;
        bool same = given == wanted || (code_of(given) && code_of(given) == code_of(wanted));
        if (same || (by_free && block->storage == ALLOCATED && !block->over_aligned)) {
            int status = keeps_abandon(block);
            if (status == 0) {
                block_disown(block);
            }
            return status;
        }
    }
    if (by_free && hold->object && is_text(result->codec)) {
        char *copy = calloc(1, (size_t)(hold->size + result->codec->element->size));
        if (copy == NULL) {
            PyErr_NoMemory();
            return -1;
        }
        memcpy(copy, hold->start, (size_t)hold->size);
        scatter(result, &copy, frame);
        return 0;
    }
    PyErr_Format(PyExc_TypeError,
                 "C frees %S with %R, so it takes a pointer to memory that this function frees",
                 result->label, wanted);
    return -1;
}

static __attribute__((noinline)) int put_result(Function *self, PyObject *value, char *frame,
                                                Py_ssize_t length) {
    Signature *signature = signature_of(self);
    Parameter *result = signature->result;
    Call holder = {.loans = loans_begin(1)};
    if (holder.loans == NULL) {
        return -1;
    }
    int status = 0;
    if (!put_quickly(result, value, frame, holder.loans)) {
        char *copy = result->by_address ? READ(char *, place_of(result, frame)) : NULL;
        status = put_value(result, value, frame, copy, &holder);
        guards_end(&holder, false);
    }
    const Hold *hold = holder.loans->count > 0 ? &holder.loans->items[0].hold : NULL;
    if (status == 0 && hold && length != UNKNOWN) {
        status = check_length(signature, result, hold, length);
    }
    if (status == 0 && hold) {
        status = result->deallocator ? hand_over(result, hold, frame) : keep_result(self, hold);
    }
    loans_end(holder.loans, holder.loans->count);
    return status;
}

/* Takes over `value`, which may be NULL. */
static inline int return_to_c(Function *self, PyObject *value, char *frame) {
    Signature *signature = signature_of(self);
    Parameter *result = signature->result;
    int status = value ? 0 : -1;
    if (value && result && !put_plain_quickly(result, value, frame)) {
        Py_ssize_t length =
            declared_length(signature, result, length_slot(signature, result, frame));
        status = put_result(self, value, frame, length);
    }
    Py_XDECREF(value);
    return status;
}

static inline PyObject *take_argument(Signature *signature, Parameter *parameter, char *frame,
                                      Call *call) {
    if (parameter->value_bits) {
        return take_integer(parameter, place_of(parameter, frame));
    }
    if (parameter->quick == QUICK_INTEGER || parameter->quick == QUICK_DOUBLE) {
        return read_value(parameter->codec, NULL, place_of(parameter, frame));
    }
    Py_ssize_t length = UNKNOWN;
    if (has_length(parameter)) {
        length = declared_length(signature, parameter, length_slot(signature, parameter, frame));
    }
    return take_value(parameter, frame, length, call ? call->loans : NULL);
}

static inline PyObject *call_callable(Function *self, char *frame, Call *call, int depth) {
    /* Python's recursion limit does not count the C frames in between. */
    if (depth > SHALLOW_DEPTH && system_stack_left() < STACK_RESERVE) {
        return PyErr_Format(PyExc_RecursionError,
                            "callbacks are nested %d deep, and this thread's stack is nearly full",
                            depth);
    }
    Signature *signature = signature_of(self);
    Py_ssize_t count = signature->count;
    /* The spare place in front lets a bound method add its `self` without copying. */
    PyObject *few[1 + FEW_ARGUMENTS];
    PyObject **room = count <= FEW_ARGUMENTS ? few : PyMem_New(PyObject *, 1 + count);
    if (room == NULL) {
        return PyErr_NoMemory();
    }
    PyObject **args = room + 1;
    Py_ssize_t made = 0;
    while (made < count &&
           (args[made] = take_argument(signature, signature->parameters[made], frame, call))) {
        made++;
    }
    size_t flagged = (size_t)count | PY_VECTORCALL_ARGUMENTS_OFFSET;
    PyObject *value =
        made == count ? PyObject_Vectorcall(self->callable, args, flagged, NULL) : NULL;
    while (made > 0) {
        Py_DECREF(args[--made]);
    }
    if (room != few) {
        PyMem_Free(room);
    }
    return value;
}

ResultPlace result_place(const Signature *signature) {
    const Parameter *result = signature->result;
    ResultPlace place = {.size_by_address = UNKNOWN};
    if (result) {
        place.piece_count = result->piece_count;
        memcpy(place.pieces, result->pieces, sizeof(place.pieces));
        place.size_by_address = result->by_address ? result->codec->size : UNKNOWN;
    }
    return place;
}

void zero_result(const ResultPlace *result, char *frame) {
    if (result->size_by_address != UNKNOWN) {
        memset(READ(char *, frame + result->pieces[0].place), 0, (size_t)result->size_by_address);
        return;
    }
    for (int i = 0; i < result->piece_count; i++) {
        memset(frame + result->pieces[i].place, 0, result->pieces[i].size);
    }
}

static void give_zero(Function *self, char *frame) {
    ResultPlace place = result_place(signature_of(self));
    zero_result(&place, frame);
}

/* The callback has raised. A handler that returns None lets C have zero. */
static __attribute__((noinline)) void recover(Function *self, char *frame, Call *call) {
    if (self->on_error) {
        PyObject *error = take_exception();
        PyObject *outer = PyErr_GetHandledException();
        /* As in an except clause, so that logging.exception and a bare raise work. */
        PyErr_SetHandledException(error);
        PyObject *value = PyObject_CallOneArg(self->on_error, error);
        bool is_none = value == Py_None;
        int status = is_none ? 0 : return_to_c(self, value, frame);
        PyErr_SetHandledException(outer);
        Py_XDECREF(outer);
        if (is_none) {
            Py_DECREF(value);
            give_zero(self, frame);
        }
        if (status == 0 && call && call->error == NULL) {
            call->error = Py_NewRef(error);
        }
        Py_DECREF(error);
        if (status == 0) {
            return;
        }
    }
    give_zero(self, frame);
    callback_fail(call, self);
}

void callback_run(Function *self, Thread *thread, char *frame) {
    Call *call = thread->call;
    thread->call = NULL;
    thread->depth++;
    Py_INCREF(self);
    if (call && call->failure && is_skipped(call, self)) {
        give_zero(self, frame);
    } else if (return_to_c(self, call_callable(self, frame, call, thread->depth), frame) < 0) {
        recover(self, frame, call);
    }
    Py_DECREF(self);
    thread->depth--;
    thread->call = call;
}

void report_dead_callback(void) {
    if (Py_IsInitialized()) {
        PyErr_SetString(ClosedError, "C called a callback that no longer exists; declare its "
                                     "parameter sb.Kept, or keep it for as long as C may call it");
        PyErr_WriteUnraisable(NULL);
    }
}
