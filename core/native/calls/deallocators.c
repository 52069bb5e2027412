/* C functions as deallocators: run by structbind, or called by hand with an owner's address. */
#include "calls/jump.h"

/* If this call is what would release an owner's memory, the owner is closed and does not free. */
void close_freed_owner(Function *self, Parameter *first, char *frame, Call *call) {
    Codec *codec = first->codec;
    if (!is_address(codec) && !(codec->is_integer && codec->size == sizeof(void *))) {
        return;
    }
    char *address = READ(char *, place_of(first, frame));
    Block *block = first->loan == NO_INDEX ? NULL : call->loans->items[0].hold.block;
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

/* A C function gets the address as its first argument, and any other callable as an int. */
static PyObject *call_as_python_does(PyObject *deallocator, Signature *signature, char *data) {
    Codec *first = signature && signature->count > 0 ? signature->parameters[0]->codec : NULL;
    if (first == NULL || (first->kind != KIND_POINTER && !is_text(first))) {
        return call_with_address(deallocator, data);
    }
    Codec *codec = is_text(first) ? codec_of_class(first->type, KIND_POINTER) : first;
    PyObject *pointer = codec ? pointer_from_c(codec, data) : NULL;
    PyObject *result = pointer ? PyObject_CallOneArg(deallocator, pointer) : NULL;
    Py_XDECREF(pointer);
    return result;
}

/* A deallocator can run between a call and get_errno, so it leaves the saved errno alone. */
PyObject *deallocate(PyObject *deallocator, char *data) {
    Function *self = (Function *)deallocator;
    Signature *signature = is_function(deallocator) ? signature_of(self) : NULL;
    if (signature == NULL || !signature->takes_bare_address || self->pointer.address == NULL) {
        ErrorNumbers saved = current_thread()->errors;
        PyObject *result = call_as_python_does(deallocator, signature, data);
        current_thread()->errors = saved;
        return result;
    }
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    Call call = {.error = NULL};
    memcpy(place_of(signature->parameters[0], frame), &data, sizeof(data));
    run_c(self, signature, frame, &call, UNKNOWN, false);
    if (call.failure) {
        failure_end(&call);
    }
    return call.error ? raise_exception(call.error) : Py_NewRef(Py_None);
}
