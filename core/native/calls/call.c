/* The one routine that carries out a call: convert, check the contracts, run C, read the result.
 *
 * Every step that can refuse the call comes before C runs. Once C has run, every step is taken even
 * if an earlier one failed, so that what C handed over is still freed. */
#include "base/system.h"
#include "calls/quick.h"

/* What the function that is called, and a signal handler, may still need. */
#define STACK_MARGIN (32 * 1024)

static ALWAYS_INLINE void run_c(Function *self, Signature *signature, char *frame, Thread *thread,
                                Call *call) {
    Call *outer = thread->call;
    thread->call = call;
#ifdef CONVENTION_LIBFFI
    if (libffi_call(self, signature, frame) < 0) {
        call_fail(call);
    }
#else
    PyThreadState *state = self->pointer.release_gil ? PyEval_SaveThread() : NULL;
    errors_give_to_c(&thread->errors);
    convention_call(frame, self->pointer.address, signature->stack_size, signature->detail,
                    signature->stack_alignment);
    errors_take_from_c(&thread->errors);
    if (state) {
        PyEval_RestoreThread(state);
    }
#endif
    thread->call = outer;
}

/* If this call is what would release an owner's memory, the owner is closed and does not free. */
static __attribute__((noinline)) void close_freed_owner(Function *self, Parameter *first,
                                                        char *frame, Call *call) {
    Codec *codec = first->codec;
    if (!is_address(codec) && !(codec->is_integer && codec->size == sizeof(void *))) {
        return;
    }
    char *address = READ(char *, place_of(first, frame));
    Block *block = first->loan == NO_INDEX ? NULL : call->loans.items[0].hold.block;
    bool by_free = block && block->storage == ALLOCATED && !block->over_aligned &&
                   self->pointer.address == (void *)free;
    if (!by_free) {
        block = block_owning(address);
    }
    if (block && block->data == address &&
        (by_free || code_of(block->deallocator) == self->pointer.address)) {
        block_surrender(block_pin(block));
        call->freed = block;
    }
}

static ALWAYS_INLINE PyObject *take_result(Parameter *result, char *frame, Py_ssize_t length,
                                           Call *call) {
    if (result == NULL) {
        Py_RETURN_NONE;
    }
    if (result->quick == QUICK_INTEGER || result->quick == QUICK_DOUBLE) {
        return read_value(result->codec, NULL, place_of(result, frame));
    }
    if (is_address(result->codec)) {
        char *address = READ(char *, place_of(result, frame));
        return take_address(result->codec, address, length, result->deallocator, &call->loans);
    }
    return take_value(result, frame, length, &call->loans);
}

/* C writes a large result where a hidden argument points. A struct is written in its own memory. */
static int prepare_result(Parameter *result, char *frame, View **written) {
    char *place = frame + result->copy_place;
    if (result->codec->kind == KIND_STRUCT) {
        if ((*written = struct_allocate(result->codec->type, result->codec, 0)) == NULL) {
            return -1;
        }
        place = (*written)->data;
    }
    scatter(result, &place, frame);
    return 0;
}

/* `plain` is a constant. It says that the signature has no contract and no hidden argument, and
 * lets the compiler leave those steps out. */
static ALWAYS_INLINE PyObject *carry_out(Function *self, Signature *signature,
                                         PyObject *const *args, char *frame, Loan *room,
                                         bool plain) {
    Call call = {.loans = {.items = room}};
    Parameter *returned = signature->result;
    PyObject *result = NULL;
    View *written = NULL;
    uint64_t length_argument = 0;

    Parameter **parameters = signature->parameters;
    for (Py_ssize_t i = 0, count = signature->count; i < count; i++) {
        Parameter *parameter = parameters[i];
        if (!put_quickly(parameter, args[i], frame, &call.loans) &&
            put_value(parameter, args[i], frame, frame + parameter->copy_place, &call) < 0) {
            goto refused;
        }
    }
    if (!plain) {
        if (returned && returned->by_address && prepare_result(returned, frame, &written) < 0) {
            goto refused;
        }
        if (signature->has_contracts && contracts_before(signature, frame, &call) < 0) {
            goto refused;
        }
        if (returned && returned->length_from != NO_INDEX) {
            /* The result registers will overwrite it. */
            memcpy(&length_argument, length_slot(signature, returned, frame), 8);
        }
    }
    if (*deallocator_mark(self->pointer.address) && signature->count > 0) {
        close_freed_owner(self, parameters[0], frame, &call);
    }

    run_c(self, signature, frame, current_thread(), &call);

    if (call.failure) {
        failure_end(&call);
    }
    if (call.guards) {
        guards_end(&call, true);
    }
    loans_settle(&call.loans);
    if (plain || returned == NULL) {
        result = take_result(returned, frame, UNKNOWN, &call);
    } else if (written == NULL) {
        Py_ssize_t length = declared_length(signature, returned, (char *)&length_argument);
        if (returned->by_address) {
            scatter(returned, &(char *){frame + returned->copy_place}, frame);
        }
        result = take_result(returned, frame, length, &call);
    } else if (!returned->codec->holds_pointers || loans_adopt(&call.loans, written->block) == 0) {
        result = Py_NewRef(written);
    }
    if (call.error) {
        PyErr_Clear();
        Py_CLEAR(result);
    }
    loans_end(&call.loans);
    Py_XDECREF(written);
    if (call.freed) {
        block_unpin(call.freed);
    }
    if (call.error) {
        return raise_exception(call.error);
    }
    if (!plain && result && signature->check && run_check(signature, result, frame, args) < 0) {
        Py_CLEAR(result);
    }
    return result;

refused:
    guards_end(&call, false);
    loans_end(&call.loans);
    Py_XDECREF(written);
    return NULL;
}

static int check_stack(Signature *signature) {
    size_t needed = signature->stack_size + signature->stack_alignment;
    size_t left = needed > STACK_FRAME_BYTES ? system_stack_left() : SIZE_MAX;
    if (needed + STACK_MARGIN <= left) {
        return 0;
    }
    PyErr_Format(LayoutError,
                 "%S passes %zu bytes on the stack, and this thread has %zu left; pass pointers, "
                 "or call it from a thread with a larger stack",
                 signature, signature->stack_size, left);
    return -1;
}

static __attribute__((noinline)) PyObject *call_fully(Function *self, Signature *signature,
                                                      PyObject *const *args) {
    _Alignas(16) char small_frame[STACK_FRAME_BYTES];
    Loan few_loans[STACK_LOANS];
    char *frame = small_frame;
    Loan *room = few_loans;
    if (!signature->fits_stack) {
        if (check_stack(signature) < 0) {
            return NULL;
        }
        size_t loan_bytes = (size_t)signature->loan_count * sizeof(Loan);
        size_t alignment = signature->frame_alignment;
        if ((room = PyMem_Malloc(loan_bytes + alignment + signature->frame_size)) == NULL) {
            return PyErr_NoMemory();
        }
        frame = (char *)room + loan_bytes;
        frame += alignment - (uintptr_t)frame % alignment;
    }
    PyObject *result = carry_out(self, signature, args, frame, room, false);
    if (room != few_loans) {
        PyMem_Free(room);
    }
    return result;
}

static ALWAYS_INLINE PyObject *call_either_way(Function *self, Signature *signature,
                                               PyObject *const *args) {
    if (!signature->is_plain) {
        return call_fully(self, signature, args);
    }
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    Loan room[STACK_LOANS];
    return carry_out(self, signature, args, frame, room, true);
}

static int find_code(Function *self) {
    if (function_resolve(&self->pointer) < 0) {
        return -1;
    }
    if (self->pointer.address == NULL) {
        PyErr_Format(NullPointerError, "cannot call %S, which is NULL", self->pointer.codec);
        return -1;
    }
    return 0;
}

PyObject *call_in_order(Function *self, Signature *signature, PyObject *const *args) {
    if (self->pointer.address == NULL && find_code(self) < 0) {
        return NULL;
    }
    return call_either_way(self, signature, args);
}

PyObject *function_call(PyObject *callable, PyObject *const *args, size_t nargsf, PyObject *names) {
    Function *self = (Function *)callable;
    Signature *signature = signature_of(self);
    Py_ssize_t given = PyVectorcall_NARGS(nargsf);
    if (given != signature->count || names || self->pointer.address == NULL) {
        return bind_and_call(self, args, given, names);
    }
    return call_either_way(self, signature, args);
}

/* Whether all that a call would do with an address is put it in the frame. */
static bool takes_bare_address(const Signature *signature) {
    return signature->count == 1 && is_address(signature->parameters[0]->codec) &&
           signature->is_plain;
}

/* A C function gets the address as its first argument, and any other callable as an int. */
static PyObject *run_deallocator(PyObject *deallocator, char *data, Thread *thread) {
    Function *self = (Function *)deallocator;
    Signature *signature = is_function(deallocator) ? signature_of(self) : NULL;
    if (signature && self->pointer.address && takes_bare_address(signature)) {
        _Alignas(16) char frame[STACK_FRAME_BYTES];
        Call call = {.error = NULL};
        scatter(signature->parameters[0], &data, frame);
        run_c(self, signature, frame, thread, &call);
        if (call.failure) {
            failure_end(&call);
        }
        return call.error ? raise_exception(call.error) : Py_NewRef(Py_None);
    }
    Codec *first = signature && signature->count > 0 ? signature->parameters[0]->codec : NULL;
    if (first == NULL || first->kind == KIND_FUNCTION || !is_address(first)) {
        return call_with_address(deallocator, data);
    }
    Codec *codec = is_text(first) ? codec_of_class(first->type, KIND_POINTER) : first;
    PyObject *pointer = codec ? pointer_from_c(codec, data) : NULL;
    PyObject *result = pointer ? PyObject_CallOneArg(deallocator, pointer) : NULL;
    Py_XDECREF(pointer);
    return result;
}

/* A deallocator can run between a call and get_errno, so it must leave the saved errno alone. */
PyObject *deallocate(PyObject *deallocator, char *data) {
    Thread *thread = current_thread();
    ErrorNumbers saved = thread->errors;
    PyObject *result = run_deallocator(deallocator, data, thread);
    thread->errors = saved;
    return result;
}
