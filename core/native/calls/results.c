/* A value comes out of a frame, as a call's result or as a callback's argument. */
#include "calls/calls.h"

bool is_ours(const Hold *hold) {
    return hold->object || (hold->block && block_is_ours(hold->block));
}

/* Gives a new pointer, which may be NULL, the length that its declaration states. */
static int set_length(Span *pointer, Py_ssize_t length) {
    if (pointer->element->size == 0 || (pointer->view.data == NULL && length > 0)) {
        return 0;
    }
    if (span_check_room(pointer, length, PyExc_ValueError) < 0) {
        return -1;
    }
    pointer->limit = pointer->capacity = length;
    return 0;
}

/* Text of exactly `length` characters, read through a pointer so that its room is checked. */
static PyObject *take_counted_text(Codec *codec, Hold *hold, Py_ssize_t length) {
    Codec *pointer_codec = codec_of_class(codec->type, KIND_POINTER);
    Span *pointer = pointer_codec ? (Span *)value_of_hold(pointer_codec, hold) : NULL;
    PyObject *text = NULL;
    if (pointer && set_length(pointer, length) == 0 &&
        (length == 0 || is_ours(hold) || check_mapped(hold->start, (PyObject *)codec) == 0)) {
        text = decode_characters(codec, hold->start, length);
    }
    Py_XDECREF(pointer);
    return text;
}

static void free_now(PyObject *deallocator, char *address) {
    PyObject *pending = PyErr_Occurred() ? take_exception() : NULL;
    PyObject *result = deallocate(deallocator, address);
    if (result == NULL) {
        PyErr_WriteUnraisable(deallocator);
    }
    Py_XDECREF(result);
    if (pending) {
        raise_exception(pending);
    }
}

/* Whether an address certainly lies in an argument's memory that structbind frees. One just past
 * that memory, or far into memory of unknown length, may be a new allocation. */
static bool is_in_argument(const Loans *loans, const char *address) {
    for (Py_ssize_t i = 0; loans && i < loans->count; i++) {
        const Hold *hold = &loans->items[i].hold;
        const Block *block = hold->block;
        bool inside = block
                          ? !block->freed && block_covers(block, address)
                          : (uintptr_t)(address - hold->start) <= (uintptr_t)Py_MAX(hold->size, 0);
        if (inside && is_ours(hold)) {
            return true;
        }
    }
    return false;
}

/* `deallocator` is that of sb.Owned, or NULL. It does not apply to an argument's own memory. */
PyObject *take_address(Codec *codec, char *address, Py_ssize_t length, PyObject *deallocator,
                       const Loans *loans) {
    bool owned = deallocator && is_allocation(address) && !is_in_argument(loans, address);
    if (owned && codec->kind == KIND_POINTER) {
        PyObject *owner = pointer_owned_from_c(codec, address, length, deallocator);
        if (owner == NULL) {
            free_now(deallocator, address);
        }
        return owner;
    }
    Hold hold = owned ? (Hold){address, UNKNOWN, NULL, NULL} : loans_find(loans, address);
    PyObject *value;
    if (is_text(codec) && address && length != UNKNOWN) {
        value = take_counted_text(codec, &hold, length);
    } else {
        value = value_of_hold(codec, &hold);
    }
    hold_release(&hold);
    bool is_pointer = value && codec->kind == KIND_POINTER;
    if (is_pointer && length != UNKNOWN && set_length((Span *)value, length) < 0) {
        Py_CLEAR(value);
    }
    if (owned) {
        free_now(deallocator, address);
    }
    return value;
}

static View *allocate_value(Codec *codec) {
    if (codec->kind == KIND_STRUCT) {
        return struct_allocate(codec->type, codec, 0);
    }
    return (View *)span_allocate(codec->type, codec, codec->length, codec->alignment);
}

PyObject *take_value(Parameter *parameter, char *frame, Py_ssize_t length, const Loans *loans) {
    Codec *codec = parameter->codec;
    char *address = NULL;
    if (parameter->by_address || is_address(codec)) {
        address = READ(char *, place_of(parameter, frame));
    }
    if (is_address(codec)) {
        return take_address(codec, address, length, NULL, loans);
    }
    if (codec->is_number) {
        Number number = {.bytes = {0}};
        if (!parameter->by_address) {
            gather(parameter, &number, frame);
        }
        return number_decode(codec, parameter->by_address ? address : (char *)&number);
    }
    View *copy = allocate_value(codec);
    if (copy == NULL) {
        return NULL;
    }
    if (parameter->by_address) {
        memcpy(copy->data, address, (size_t)codec->size);
    } else {
        gather(parameter, copy->data, frame);
    }
    if (codec->holds_pointers && loans_adopt(loans, copy->block) < 0) {
        Py_CLEAR(copy);
    }
    return (PyObject *)copy;
}
