/* C functions that structbind calls itself: deallocators, message functions and loaders.
 *
 * A helper gets one value, its subject. Each of its other parameters gets the call's argument of
 * that pointer type, or else the nearest parent of that type, or else its default. */
#include "calls/routine.h"

static bool is_typed_pointer(Codec *codec) {
    return codec->kind == KIND_POINTER && codec->element && codec->element->kind != KIND_VOID;
}

static int has_type(PyObject *type, void *wanted) {
    return ((Codec *)type)->kind == KIND_VOID ? 0 : codec_accepts(wanted, (Codec *)type);
}

/* Gives the index of the first argument or output of a type, NO_INDEX, or -2 for an exception. The
 * output at `skipped` does not count. */
static Py_ssize_t index_of_type(Call *call, Codec *wanted, const Codec *skipped, bool outputs) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *target = call->signature->parameters[i]->target;
        PyObject *type = argument_as_parent(call, i).type;
        if (target && outputs && target->codec != skipped && is_typed_pointer(target->codec) &&
            type) {
            type = (PyObject *)target->codec->element;
        }
        int found = type ? has_type(type, wanted) : 0;
        if (found) {
            return found < 0 ? -2 : i;
        }
    }
    return NO_INDEX;
}

int find_argument(Call *call, Codec *wanted, Parent *found) {
    Py_ssize_t index = index_of_type(call, wanted, NULL, false);
    int status = index == NO_INDEX ? 0 : index < 0 ? -1 : 1;
    if (status > 0) {
        *found = argument_as_parent(call, index);
        found->block = block_pin(found->block ? found->block : null_block);
        return 1;
    }
    /* The table of a member counts as an argument. */
    View *table = (View *)call->function->pointer.table;
    if (status == 0 && table && (status = has_type((PyObject *)table->codec, wanted)) > 0) {
        HOLD_VIEW(table);
        *found = (Parent){block_pin(table->block), table->data, (PyObject *)wanted};
    }
    for (Py_ssize_t i = 0; status == 0 && i < call->signature->count; i++) {
        Parent argument = argument_as_parent(call, i);
        argument.type = NULL;
        status = argument.block ? block_find_parent(argument, has_type, wanted, found) : 0;
    }
    /* A pointer with no contract stays open when the owner that led to it is closed. */
    if (status > 0 && found->block->freed) {
        block_unpin(found->block);
        found->block = NULL;
        PyErr_Format(ClosedError, "%S needs the %S that its argument came from, which is closed",
                     call->signature, wanted);
        return -1;
    }
    return status;
}

PyObject *member_of_table(const Call *call, PyObject *name) {
    PyObject *table = call->function->pointer.table;
    if (table == NULL) {
        return PyErr_Format(LayoutError, "%S names the member %R, so call it through its table",
                            call->signature, name);
    }
    PyObject *member = PyObject_GetAttr(table, name);
    if (member && !is_function(member)) {
        Py_SETREF(member, PyErr_Format(LayoutError, "%S names the member %R, which is no function",
                                       call->signature, name));
    }
    return member;
}

/* Whether a parameter can take the subject: 2 by its very type, 1 as a `void *` can, or 0 or -1. */
static int fit(Codec *parameter, Codec *subject, Role role) {
    if (role == FOR_SYMBOL) {
        return 2 * (is_text(parameter) || (codec_points_to_char(parameter)));
    }
    if (subject == NULL || !is_address(subject) || !is_address(parameter)) {
        bool is_integer = parameter->is_integer || parameter->kind == KIND_ENUM;
        return subject && is_integer ? (is_address(subject) ? role == FOR_OBJECT : 2) : 0;
    }
    if (parameter->kind == KIND_FUNCTION || codec_element(parameter) == NULL ||
        codec_element(subject) == NULL) {
        return PyErr_Occurred() ? -1 : 0;
    }
    if (parameter->element->kind == KIND_VOID) {
        return 1;
    }
    return 2 * has_type((PyObject *)subject->element, parameter->element);
}

static int bind_item(Call *call, Helper *self, Py_ssize_t index, Codec *subject) {
    Codec *codec = signature_of((Function *)self->function)->parameters[index]->codec;
    struct Bound *item = &self->items[index];
    if (codec->kind != KIND_POINTER || codec_element(codec) == NULL || !is_typed_pointer(codec)) {
        return PyErr_Occurred() ? -1 : 0;
    }
    Py_ssize_t at = index_of_type(call, codec->element, subject, true);
    const Parameter *target = at >= 0 ? call->signature->parameters[at]->target : NULL;
    if (target && target->codec->kind == KIND_POINTER && call->steps) {
        item->output = at;
        item->argument.type = Py_NewRef(codec->element);
        return 1;
    }
    Parent found;
    int status = at < NO_INDEX ? -1 : find_argument(call, codec->element, &found);
    if (status > 0) {
        item->argument =
            (Parent){(Block *)Py_NewRef(found.block), found.address, Py_NewRef(codec->element)};
        block_unpin(found.block);
    }
    return status;
}

static int bind_items(Call *call, Helper *self, Codec *subject, Role role) {
    Signature *signature = signature_of((Function *)self->function);
    int best = 0;
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        int fits = fit(signature->parameters[i]->codec, subject, role);
        if (fits < 0) {
            return -1;
        }
        /* Of parameters that fit alike, it goes to one that is consumed, or else to the first. */
        fits = fits ? 2 * fits + signature->parameters[i]->consumed : 0;
        self->subject = fits > best ? i : self->subject;
        best = Py_MAX(best, fits);
    }
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        /* A deallocator's only parameter is for the object, whatever else the call has of its type.
         */
        bool is_for_object = signature->count == 1 && role == FOR_OBJECT;
        int found = i == self->subject;
        if (!found && !is_for_object) {
            found = bind_item(call, self, i, subject);
        }
        if (found == 0 && role == FOR_OBJECT && self->subject == NO_INDEX &&
            is_address(parameter->codec)) {
            self->subject = i;
        } else if (found == 0 && parameter->default_value == NULL) {
            PyErr_Format(
                PyExc_TypeError,
                "%S needs %S for %S, and no argument of this call is one or has one as a parent",
                call->signature, parameter->codec, parameter->label);
            return -1;
        } else if (found < 0) {
            return -1;
        }
    }
    if (role == FOR_OBJECT && self->subject == NO_INDEX) {
        PyErr_Format(LayoutError, "%S has no parameter for %S", signature, subject);
        return -1;
    }
    return 0;
}

PyObject *helper_bind(Call *call, PyObject *named, Codec *subject, Role role) {
    PyObject *callable = PyUnicode_Check(named) ? member_of_table(call, named) : Py_NewRef(named);
    Function *function = (Function *)callable;
    if (callable == NULL || !is_function(callable)) {
        return callable;
    }
    if (function->signature == NULL && function_prepare(function) < 0) {
        Py_DECREF(callable);
        return NULL;
    }
    Py_ssize_t count = function->signature->count;
    if (count == 1 && role == FOR_OBJECT && function->loader == NULL) {
        return callable;
    }
    Helper *self = (Helper *)PyType_GenericAlloc(&HelperType, count);
    if (self == NULL) {
        Py_DECREF(callable);
        return NULL;
    }
    self->function = &function->pointer;
    self->subject = NO_INDEX;
    for (Py_ssize_t i = 0; i < count; i++) {
        self->items[i].output = NO_INDEX;
    }
    if (bind_items(call, self, subject, role) < 0 ||
        (self->address =
             function->loader ? load_code(call, function) : function->pointer.address) == NULL) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static Helper *as_helper(PyObject *callable) {
    return callable && Py_IS_TYPE(callable, &HelperType) ? (Helper *)callable : NULL;
}

void helper_take_outputs(Call *call, PyObject *callable) {
    Helper *self = as_helper(callable);
    for (Py_ssize_t i = 0; self && i < Py_SIZE(self); i++) {
        struct Bound *item = &self->items[i];
        Handover *output =
            item->output < 0 ? NULL : handover_of(call, call->signature->parameters[item->output]);
        if (output && output->slots && output->count > 0 && item->argument.block == NULL) {
            item->argument.address = READ(char *, output->slots);
            item->argument.block = (Block *)Py_XNewRef(output->made);
        }
    }
}

int helper_tie(PyObject *callable, Block *owner) {
    Helper *self = as_helper(callable);
    for (Py_ssize_t i = 0; self && i < Py_SIZE(self); i++) {
        LOCK_GRAPH;
        Parent needed = self->items[i].argument;
        bool is_object =
            needed.block && (needed.block->storage == FOREIGN || block_has_duty(needed.block));
        if (needed.block && block_tie(owner, needed, is_object ? CHILD_OF : KEEPS) < 0) {
            return -1;
        }
    }
    return 0;
}

bool helper_needs_consumed(const Call *call, PyObject *callable) {
    Helper *self = as_helper(callable);
    for (Taken *taken = call->steps ? call->steps->consumed : NULL; self && taken;
         taken = taken->next) {
        const Parameter *parameter = call->signature->parameters[taken->index];
        bool lives = parameter->unless_failed ||
                     (parameter->consumed_by != NO_INDEX && !parameter->names_new_owner);
        for (Py_ssize_t i = 0; !lives && i < Py_SIZE(self); i++) {
            const Parent *needed = &self->items[i].argument;
            if (needed->block && (needed->block->closed || needed->address == taken->block->data)) {
                return !is_disposal(taken->block);
            }
        }
    }
    return false;
}

/* An address as the value that a parameter takes. It is only for the call, so it holds nothing. */
static PyObject *value_for(Codec *codec, char *address) {
    if (!is_address(codec)) {
        return PyLong_FromVoidPtr(address);
    }
    codec = is_text(codec) ? codec_of_class(codec->type, KIND_POINTER) : codec;
    return codec ? pointer_from_c(codec, address) : NULL;
}

/* It can run between a call and get_errno, so it leaves the saved errno alone. */
PyObject *helper_call(PyObject *callable, PyObject *subject) {
    Helper *self = as_helper(callable);
    Function *function = (Function *)function_of_helper(callable);
    Signature *signature = signature_of(function);
    PyObject *args = PyTuple_New(signature->count);
    for (Py_ssize_t i = 0; args && i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        Parent argument = self ? self->items[i].argument : (Parent){0};
        PyObject *value = i == (self ? self->subject : 0) ? Py_NewRef(subject)
                          : argument.type ? value_for(parameter->codec, argument.address)
                          : parameter->default_value
                              ? Py_NewRef(parameter->default_value)
                              : PyErr_Format(PyExc_TypeError, "%S has no value", parameter->label);
        PyTuple_SET_ITEM(args, i, value);
        /* A helper that has a loader finds that one's arguments among these parents. */
        if (value == NULL || (argument.block && argument.address &&
                              block_tie(((View *)value)->block, argument, LED_FROM) < 0)) {
            Py_CLEAR(args);
        }
    }
    ErrorNumbers saved = current_thread()->errors;
    PyObject *result =
        args ? call_anything(function, signature, PySequence_Fast_ITEMS(args), true) : NULL;
    current_thread()->errors = saved;
    Py_XDECREF(args);
    return result;
}

/* Runs a helper with no contract, and needs no memory to do so. */
static PyObject *run_bare(PyObject *callable, char *data) {
    Helper *self = as_helper(callable);
    Function *function = (Function *)function_of_helper(callable);
    Signature *signature = signature_of(function);
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    Loan loans[USUAL_LOANS];
    Call call;
    call_begin(&call, function, signature, NULL, loans);
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        PyObject *value = parameter->default_value;
        if (i == (self ? self->subject : 0) || (self && self->items[i].argument.type)) {
            uint64_t word =
                (uintptr_t)(self && i != self->subject ? self->items[i].argument.address : data);
            scatter(parameter, &word, frame);
        } else if (value == NULL) {
            PyErr_Format(PyExc_TypeError, "%S has no value", parameter->label);
            return call_refuse(&call);
        } else if (!put_quickly(parameter, value, frame, &call.loans) &&
                   put_value(parameter, value, frame, frame + parameter->copy_place, &call) < 0) {
            return call_refuse(&call);
        }
    }
    /* A callback must not take these loans for one to each parameter. */
    Py_ssize_t lent = call.loans.count;
    call.loans.count = 0;
    run_c(function, code_of(callable), signature, frame, &call, UNKNOWN, false);
    call.loans.count = lent;
    if (UNLIKELY(call.failures)) {
        failures_end(&call);
    }
    if (UNLIKELY(lent || call.guards)) {
        call_refuse(&call);
    }
    return call.error ? raise_exception(call.error) : Py_NewRef(Py_None);
}

static PyObject *run_with_address(PyObject *callable, char *data) {
    Helper *self = as_helper(callable);
    if (!is_function(function_of_helper(callable))) {
        ErrorNumbers saved = current_thread()->errors;
        PyObject *result = call_with_address(callable, data);
        current_thread()->errors = saved;
        return result;
    }
    Signature *signature = signature_of((Function *)function_of_helper(callable));
    Codec *first = signature && signature->count
                       ? signature->parameters[self ? self->subject : 0]->codec
                       : NULL;
    if (first == NULL || code_of(callable) == NULL || !(is_address(first) || first->is_integer)) {
        return call_with_address(function_of_helper(callable), data);
    }
    if (signature->is_bare) {
        return run_bare(callable, data);
    }
    PyObject *subject = value_for(first, data);
    if (subject == NULL && signature->fits_stack && !signature->result_by_address &&
        signature->loan_count <= USUAL_LOANS) {
        PyErr_Clear();
        return run_bare(callable, data);
    }
    PyObject *result = subject ? helper_call(callable, subject) : NULL;
    Py_XDECREF(subject);
    return result;
}

static ALWAYS_INLINE bool takes_one_word(const Function *function) {
    const Signature *signature = signature_of(function);
    return signature && signature->count == 1 && signature->loan_count == 1 &&
           signature->word_for_word && signature->is_bare && function->pointer.address;
}

/* The short way, for a C function that takes nothing but the address. */
static ALWAYS_INLINE PyObject *run_with_word(Function *function, char *data) {
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    Call call;
    call_begin(&call, function, signature_of(function), NULL, NULL);
    memcpy(frame, &(uint64_t){(uintptr_t)data}, 8);
    run_c(function, function->pointer.address, call.signature, frame, &call, 1, false);
    if (UNLIKELY(call.failures || call.guards)) {
        failures_end(&call);
        call_refuse(&call);
    }
    return UNLIKELY(call.error) ? raise_exception(call.error) : Py_NewRef(Py_None);
}

/* A deallocator's exceptions are only reported. So a Ctrl-C that is waiting must neither stop it
 * from running nor be lost: it is put off until afterwards. */
PyObject *deallocate(PyObject *deallocator, char *data) {
    bool is_short = is_function(deallocator) && takes_one_word((Function *)deallocator);
    bool interrupted = false;
    if (!is_short && code_of(deallocator) == NULL && PyErr_CheckSignals() < 0) {
        interrupted = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
        interrupted ? PyErr_Clear() : PyErr_WriteUnraisable(deallocator);
    }
    PyObject *result = is_short ? run_with_word((Function *)deallocator, data)
                                : run_with_address(deallocator, data);
    if (result == NULL && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        interrupted = true;
        result = Py_NewRef(Py_None);
    }
    if (interrupted) {
        PyErr_SetInterrupt();
    }
    return result;
}

/* What `retain` gives back is ignored, even if it is declared to be owned. */
int take_reference(PyObject *retain, char *data) {
    Signature *signature =
        code_of(retain) ? signature_of((Function *)function_of_helper(retain)) : NULL;
    PyObject *result =
        signature && signature->result && signature->result->deallocator && signature->fits_stack
            ? run_bare(retain, data)
            : run_with_address(retain, data);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

void *load_code(Call *call, Function *function) {
    Helper *loader = (Helper *)helper_bind(call, function->loader, NULL, FOR_SYMBOL);
    if (loader == NULL) {
        return NULL;
    }
    /* The answer is remembered if it depends on one of C's objects alone, and that has a serial,
     * since no later object gets the same. */
    const Block *object = NULL;
    int objects = 0;
    for (Py_ssize_t i = 0; i < Py_SIZE(loader); i++) {
        if (loader->items[i].argument.block) {
            object = loader->items[i].argument.block;
            objects++;
        }
    }
    uint64_t serial = objects == 1 && object->storage == FOREIGN ? object->serial : 0;
    LOCK_OBJECT(function);
    void *code = serial && serial == function->loaded_for ? function->loaded : NULL;
    PyObject *answer = code ? NULL : helper_call((PyObject *)loader, function->symbol);
    if (answer) {
        code = is_function(answer) ? ((FunctionPointer *)answer)->address
               : is_view(answer)   ? ((View *)answer)->data
                                   : NULL;
        function->loaded = code;
        function->loaded_for = serial;
        Py_DECREF(answer);
    }
    if (answer && code == NULL) {
        PyErr_Format(SymbolNotFoundError,
                     "%S finds no %R for these arguments; it may need a version or an extension "
                     "that is not enabled",
                     signature_of((Function *)function->loader), function->symbol);
    }
    Py_DECREF(loader);
    return code;
}
