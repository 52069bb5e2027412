/* Calls from C into Python: a plan carried out in the other direction. */
#include "base/system.h"
#include "calls/forms.h"
#include "calls/quick.h"

#define SHALLOW_DEPTH 4
#define STACK_RESERVE (64 * 1024)

/* What a returned pointer aims at must outlive the callback. If a running call was lent the
 * callback, that is until the call returns. Otherwise it is until the next result on this thread.
 */
static int keep_result(Function *self, const Hold *hold, Call *call) {
    if (hold->block == NULL && hold->object == NULL) {
        return 0;
    }
    Hold copy = hold_copy(hold);
    PyObject *keep = pin_new(&copy, true, NULL);
    if (keep && call && is_lent_to(call, self)) {
        return guard_result(call, keep, hold);
    }
    PyObject *made = keep ? PyDict_New() : NULL;
    LOCK_OBJECT(self);
    PyObject **results = self->lendings > 0 ? &self->lent_results : &self->results;
    PyObject *key = made == NULL         ? NULL
                    : self->lendings > 0 ? PyLong_FromVoidPtr(hold->start)
                                         : PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    if (key && *results == NULL) {
        *results = Py_NewRef(made);
    }
    int status = key ? PyDict_SetItem(*results, key, keep) : -1;
    Py_XDECREF(key);
    Py_XDECREF(made);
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
    LOCK_GRAPH;
    bool by_free = code_of(wanted) == (void *)free;
    if (block && block->data == hold->start) {
        PyObject *given = block->deallocator;
        bool same = given == wanted || (code_of(given) && code_of(given) == code_of(wanted));
        if (same || (by_free && block_suits_free(block))) {
            return block_abandon(block);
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
                                                Call *call) {
    Parameter *result = signature_of(self)->result;
    /* The result will overwrite the arguments that give its length. */
    Captured captured;
    capture_length(result, frame, &captured);
    Py_ssize_t length = declared_length(result, &captured);
    Loan loan;
    Call holder;
    call_begin(&holder, self, signature_of(self), NULL, &loan);
    int status = 0;
    if (!put_quickly(result, value, frame, &holder.loans)) {
        char *copy = result->by_address ? READ(char *, place_of(result, frame)) : NULL;
        status = put_value(result, value, frame, copy, &holder);
    }
    const Hold *hold = holder.loans.count > 0 ? &loan.hold : NULL;
    if (status == 0 && hold && length != UNKNOWN) {
        status = check_length(result, hold, length, &captured);
    }
    if (status == 0 && hold) {
        status =
            result->deallocator ? hand_over(result, hold, frame) : keep_result(self, hold, call);
    }
    call_refuse(&holder);
    return status;
}

/* Takes over `value`, which may be NULL. */
static ALWAYS_INLINE int return_to_c(Function *self, PyObject *value, char *frame, Call *call) {
    Signature *signature = signature_of(self);
    Parameter *result = signature->result;
    int status = value ? 0 : -1;
    if (value && result && !put_plain_quickly(result, value, frame)) {
        status = put_result(self, value, frame, call);
    }
    Py_XDECREF(value);
    return status;
}

/* Memory that C lends only until the callback returns is added to `lent`. */
static __attribute__((noinline)) PyObject *
take_argument(Parameter *parameter, Shape *shape, char *frame, Call *call, struct Lent **lent) {
    Py_ssize_t length = UNKNOWN;
    if (has_length(parameter)) {
        Captured captured;
        capture_length(parameter, frame, &captured);
        length = declared_length(parameter, &captured);
    }
    char *address = is_address(parameter->codec) ? READ(char *, place_of(parameter, frame)) : NULL;
    if (shape && shape->kind == AS_BYTES && address && length != UNKNOWN &&
        parameter->codec->element->size == 1) {
        return PyBytes_FromStringAndSize(address, length);
    }
    PyObject *value = take_value(parameter, frame, length, call);
    View *view = value && parameter->codec->kind == KIND_POINTER ? (View *)value : NULL;
    if (view && has_length(parameter) && view->owns && !view->block->deallocator &&
        ((Span *)view)->limit != UNKNOWN && lent_begin((Span *)view, lent) < 0) {
        Py_CLEAR(value);
    }
    return shape && value ? shape_value(shape, value, NULL) : value;
}

/* `args` has room for each argument, and a spare place in front, where a bound method can add its
 * `self` without copying. */
static ALWAYS_INLINE PyObject *call_with_room(Function *self, PyObject **args, char *frame,
                                              Call *call, struct Lent **lent) {
    Signature *signature = signature_of(self);
    Py_ssize_t count = signature->count;
    Py_ssize_t made = 0, i = 0;
    for (; i < count; i++) {
        Parameter *parameter = signature->parameters[i];
        PyObject *shape = self->shapes ? PyTuple_GET_ITEM(self->shapes, i) : NULL;
        if (shape == Py_None) {
            continue;
        }
        bool is_plain = parameter->value_bits && (!shape || ((Shape *)shape)->kind == AS_IT_IS);
        args[made] = is_plain ? take_integer(parameter, place_of(parameter, frame))
                              : take_argument(parameter, (Shape *)shape, frame, call, lent);
        if (args[made] == NULL) {
            break;
        }
        made++;
    }
    size_t flagged = (size_t)made | PY_VECTORCALL_ARGUMENTS_OFFSET;
    PyObject *callable = self->callable, *value = NULL;
    if (LIKELY(i == count)) {
        value = PyFunction_Check(callable)
                    ? ((PyFunctionObject *)callable)->vectorcall(callable, args, flagged, NULL)
                    : PyObject_Vectorcall(callable, args, flagged, NULL);
    }
    while (made > 0) {
        Py_DECREF(args[--made]);
    }
    return value;
}

static __attribute__((noinline)) PyObject *call_with_many(Function *self, char *frame, Call *call,
                                                          struct Lent **lent) {
    PyObject **room = PyMem_New(PyObject *, 1 + signature_of(self)->count);
    PyObject *value = room ? call_with_room(self, room + 1, frame, call, lent) : PyErr_NoMemory();
    PyMem_Free(room);
    return value;
}

static inline PyObject *call_callable(Function *self, char *frame, Call *call, int depth,
                                      struct Lent **lent) {
    /* Python's recursion limit does not count the C frames in between. */
    if (UNLIKELY(depth > SHALLOW_DEPTH) && system_stack_left() < STACK_RESERVE) {
        return PyErr_Format(PyExc_RecursionError,
                            "callbacks are nested %d deep, and this thread's stack is nearly full",
                            depth);
    }
    PyObject *few[1 + FEW_ARGUMENTS];
    return LIKELY(signature_of(self)->count <= FEW_ARGUMENTS)
               ? call_with_room(self, few + 1, frame, call, lent)
               : call_with_many(self, frame, call, lent);
}

ResultPlace result_place(const Signature *signature) {
    const Parameter *result = signature->result;
    if (result == NULL) {
        return (ResultPlace){.size_by_address = UNKNOWN};
    }
    const Piece *pieces = result->pieces;
    return (ResultPlace){result->piece_count,
                         {pieces[0], pieces[1], pieces[2], pieces[3]},
                         result->by_address ? result->codec->size : UNKNOWN};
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
        int status = is_none ? 0 : return_to_c(self, value, frame, call);
        PyErr_SetHandledException(outer);
        Py_XDECREF(outer);
        if (is_none) {
            Py_DECREF(value);
            give_zero(self, frame);
        }
        if (status == 0 && call) {
            raise_exception(Py_NewRef(error));
            call_fail(call);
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
    struct Lent *lent = NULL;
    if (UNLIKELY(self->callable == Py_None || (call && call->failures && is_skipped(call, self)))) {
        give_zero(self, frame);
    } else if (return_to_c(self, call_callable(self, frame, call, thread->depth, &lent), frame,
                           call) < 0) {
        recover(self, frame, call);
    }
    if (UNLIKELY(lent)) {
        lent_end(lent);
    }
    if (UNLIKELY(self->promises)) {
        keep_no_longer(self);
    }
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
