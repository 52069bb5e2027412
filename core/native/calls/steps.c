/* A call with all its steps, from where its arguments are in the frame.
 *
 * Every step that can refuse the call comes before C runs, and before anything is closed. Once C
 * has run, every step is taken even if an earlier one failed, so that what C handed over is still
 * freed.
 */
#include "calls/records.h"
#include "calls/routine.h"

#define FEW_HANDOVERS 3

/* A form's output may lie on the stack, so it is shown as a copy. */
static PyObject *stand_in(const Call *call, const Parameter *parameter) {
    Codec *codec = parameter->codec;
    const Hold *hold = codec->kind == KIND_POINTER ? hold_of(call, parameter) : NULL;
    if (hold == NULL || hold->start == NULL || hold->size <= 0 || codec->element->size == 0) {
        Py_RETURN_NONE;
    }
    Span *copy = span_allocate(codec->type, codec, hold->size / codec->element->size, 1);
    if (copy) {
        memcpy(copy->view.data, hold->start, (size_t)(copy->limit * copy->stride));
    }
    return (PyObject *)copy;
}

PyObject *arguments_of(const Call *call) {
    PyObject *arguments = PyTuple_New(call->signature->count);
    for (Py_ssize_t i = 0; arguments && i < call->signature->count; i++) {
        PyObject *value = call->args[i] ? Py_NewRef(call->args[i])
                                        : stand_in(call, call->signature->parameters[i]);
        if (value == NULL) {
            Py_CLEAR(arguments);
        } else {
            PyTuple_SET_ITEM(arguments, i, value);
        }
    }
    return arguments;
}

PyObject *call_with_first(PyObject *callable, PyObject *first, PyObject *arguments) {
    PyObject *bound = PyMethod_New(callable, first);
    PyObject *result = bound ? PyObject_Call(bound, arguments, NULL) : NULL;
    Py_XDECREF(bound);
    return result;
}

static bool any_needs_care(const Call *call) {
    for (Py_ssize_t i = 0; i < call->loans.count; i++) {
        if (loan_needs_care(&call->loans.items[i], call->loans.count == 1)) {
            return true;
        }
    }
    return false;
}

static Function *callback_in(const Call *call, const Parameter *parameter) {
    bool is_lent =
        parameter->codec->kind == KIND_FUNCTION && !parameter->kept && !parameter->notifies;
    return is_lent ? (Function *)hold_of(call, parameter)->object : NULL;
}

/* A callback that is lent may run on another thread, and get a pointer into any argument. */
static int begin_loans(Call *call) {
    Signature *signature = call->signature;
    bool care = any_needs_care(call) || signature->names_new_owner;
    bool sources = false, publish = false;
    for (Py_ssize_t i = 0; signature->has_callbacks && i < signature->count; i++) {
        publish |= signature->parameters[i]->codec->kind == KIND_FUNCTION &&
                   hold_of(call, signature->parameters[i])->start;
    }
    for (Py_ssize_t i = 0; care && i < call->loans.count; i++) {
        const Block *block = call->loans.items[i].hold.block;
        sources |= block && block_is_source(block);
    }
    for (Py_ssize_t i = 0; (care || publish) && i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        Loan *loan = parameter->loan == NO_INDEX ? NULL : &call->loans.items[parameter->loan];
        if (loan == NULL || parameter->codec->kind == KIND_FUNCTION) {
            continue;
        }
        bool gets_pointers = (sources || parameter->borrowed_from != NO_INDEX) &&
                             !parameter->target && parameter->codec->kind == KIND_POINTER &&
                             loan->hold.block && parameter->codec->element->holds_pointers;
        if ((care && loan->visit == NULL && loan_begin(loan) < 0) ||
            (publish && call->args[i] && loan_publish(loan) < 0) ||
            (gets_pointers && guard_pointers(call, parameter, &loan->hold) < 0)) {
            return -1;
        }
    }
    return 0;
}

/* What C put in a struct must not be disposed of while the call is using the struct. */
static int hold_disposals(Call *call) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        const Hold *hold = parameter->loan == NO_INDEX ? NULL : hold_of(call, parameter);
        bool is_read = hold && hold->block && hold->block->extras && !parameter->deallocator;
        LOCK_GRAPH_IF(is_read);
        Block *disposal = is_read ? block_disposal(hold->block, hold->start) : NULL;
        if (disposal && guard_hold(call, (Hold){NULL, UNKNOWN, block_pin(disposal), NULL}) < 0) {
            return -1;
        }
    }
    return 0;
}

/* C would follow the pointer. A struct that C may write to is let through, since the call may be
 * the one that fills it again. */
static int check_fields_open(const Call *call) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        const Codec *read = parameter->reads_only ? parameter->codec->element : parameter->codec;
        if (parameter->loan != NO_INDEX && read && read->kind == KIND_STRUCT &&
            loan_aims_at_freed(&call->loans.items[parameter->loan], read->size)) {
            PyErr_Format(ClosedError,
                         "%S has a pointer to something that has been freed; assign that field "
                         "again",
                         parameter->label);
            return -1;
        }
    }
    return 0;
}

static void count_lendings(Call *call, Py_ssize_t change) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        Function *callback = callback_in(call, call->signature->parameters[i]);
        if (callback) {
            LOCK_OBJECT(callback);
            if ((callback->lendings += change) == 0) {
                Py_CLEAR(callback->lent_results);
            }
        }
    }
}

/* The pointers that such a call leaves in its struct are old ones, whose targets are gone. */
static bool disposes_of(const Call *call, Py_ssize_t index) {
    for (const Taken *taken = call->steps->consumed; taken; taken = taken->next) {
        if (taken->index == index && is_disposal(taken->block)) {
            return true;
        }
    }
    return false;
}

/* Of a large table that C only reads, no more than the first element can be an output. */
static void settle_loans(Call *call) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        if (parameter->codec->kind == KIND_POINTER && !parameter->target &&
            hold_of(call, parameter)->block && !disposes_of(call, i)) {
            Py_ssize_t first = Py_MAX(parameter->codec->element->size, (Py_ssize_t)sizeof(void *));
            loan_settle(&call->loans, &call->loans.items[parameter->loan],
                        parameter->reads_only ? first : PY_SSIZE_T_MAX);
        }
    }
}

PyObject *call_refuse(Call *call) {
    if (call->steps) {
        consume_cancel(call);
        handovers_end(call);
    }
    if (call->guards) {
        guards_end(call);
    }
    while (call->loans.count > 0) {
        loan_end(&call->loans.items[--call->loans.count]);
    }
    Py_XDECREF(call->written);
    return NULL;
}

PyObject *call_conclude(Call *call, char *frame) {
    Signature *signature = call->signature;
    Parameter *returned = signature->result;
    Steps *steps = call->steps;
    Handover *handover = returned && steps ? handover_of(call, returned) : NULL;
    if (call->failures) {
        failures_end(call);
    }
    if (steps && any_needs_care(call)) {
        settle_loans(call);
    }
    if (call->guards) {
        guards_check(call, FIRST_ROUND);
    }
    PyObject *result = NULL;
    bool failed = (signature->can_fail || signature->handover_count) && check_status(call, frame);
    if (failed && returned) {
        discard(returned, place_of(returned, frame), call, handover);
    }
    if (steps && signature->handover_count) {
        failed ? outputs_discard(call) : outputs_take(call, FIRST_ROUND);
    }
    if (!failed) {
        bool has_any = returned && (has_length(returned) || returned->length_function);
        result = take_result(call, returned, frame,
                             has_any ? length_after(call, returned) : UNKNOWN, handover);
        if (result == NULL) {
            call_fail(call);
        }
    }
    if (steps) {
        steps->failed = failed;
        if (signature->names_new_owner && !failed) {
            outputs_take(call, SECOND_ROUND);
            guards_check(call, SECOND_ROUND);
        }
        if (signature->handover_count > 1) {
            handovers_link(call);
        }
        if (signature->has_kept) {
            keep_after(call, !failed);
        }
        if (signature->has_records && !failed && records_update(call) < 0) {
            call_fail(call);
        }
        if (steps->consumed) {
            consume_end(call, frame, result);
        }
    }
    PyObject *check = call->error ? NULL : signature->check, *arguments = NULL;
    if (check && !is_check_errno(check) && (arguments = arguments_of(call)) == NULL) {
        call_fail(call);
    }
    call_refuse(call);
    if (call->error || (check && run_check(signature, result, frame, arguments) < 0)) {
        Py_CLEAR(result);
    }
    if (steps && steps->replaced) {
        if (result == NULL) {
            keep_replaced(steps->replaced);
        }
        Py_DECREF(steps->replaced);
    }
    Py_XDECREF(arguments);
    return call->error ? raise_exception(call->error) : result;
}

static int prepare(Call *call, char *frame) {
    Signature *signature = call->signature;
    Function *self = call->function;
    Steps *steps = call->steps;
    if (check_lengths(call, frame) < 0 ||
        (self->loader && (steps->address = load_code(call, self)) == NULL) ||
        (signature->handover_count && handovers_prepare(call, frame) < 0) ||
        (signature->result_by_address && prepare_result(signature->result, frame, call) < 0) ||
        begin_loans(call) < 0 || check_fields_open(call) < 0 || hold_disposals(call) < 0 ||
        (signature->handover_count && handovers_dispose(call) < 0)) {
        return -1;
    }
    bool consumes =
        !call->is_helper && (signature->has_consumed || *deallocator_mark(steps->address));
    LOCK_GRAPH_IF(consumes || signature->has_kept);
    /* What is consumed is checked twice: keeping can run Python code, and none may run between the
     * last check and closing. */
    if (consumes && signature->has_kept) {
        if (consume_check(call, frame) < 0) {
            return -1;
        }
        consume_cancel(call);
    }
    if (signature->has_kept && keep_arguments(call, frame) < 0) {
        return -1;
    }
    if (consumes && consume_check(call, frame) < 0) {
        return -1;
    }
    if (consumes) {
        consume_begin(call, frame);
    }
    if (signature->handover_count) {
        handovers_begin(call);
    }
    if (signature->reads_arguments) {
        memcpy(steps->arguments, frame, signature->frame_size);
    }
    return 0;
}

PyObject *call_in_steps(Call *call, char *frame, PyObject **outputs) {
    Signature *signature = call->signature;
    Handover few[FEW_HANDOVERS];
    char few_arguments[STACK_FRAME_BYTES];
    Steps steps = {.address = call->function->pointer.address,
                   .arguments = few_arguments,
                   .handovers = few,
                   .outputs = outputs};
    size_t handover_bytes = (size_t)signature->handover_count * sizeof(Handover);
    char *room = NULL;
    if (UNLIKELY(handover_bytes > sizeof(few) ||
                 (signature->reads_arguments && !signature->fits_stack))) {
        if ((room = PyMem_Malloc(handover_bytes + signature->frame_size)) == NULL) {
            PyErr_NoMemory();
            return call_refuse(call);
        }
        steps.handovers = (Handover *)(void *)room;
        steps.arguments = room + handover_bytes;
    }
    call->steps = &steps;
    if (signature->handover_count) {
        handovers_start(call);
    }
    PyObject *result;
    if (prepare(call, frame) < 0) {
        if (signature->has_kept) {
            PyObject *error = take_exception();
            keep_after(call, false);
            raise_exception(error);
        }
        result = call_refuse(call);
    } else {
        if (signature->has_callbacks) {
            count_lendings(call, 1);
        }
        run_c(call->function, steps.address, signature, frame, call, UNKNOWN, true);
        if (signature->has_callbacks) {
            count_lendings(call, -1);
            for (Py_ssize_t i = 0; i < call->loans.count; i++) {
                loan_withdraw(&call->loans.items[i]);
            }
        }
        result = call_conclude(call, frame);
    }
    call->steps = NULL;
    if (room) {
        PyMem_Free(room);
    }
    return result;
}
