/* Reading and writing a value of any type. A write that fails leaves the memory as it was. */
#include "views/access.h"

/* Text that fills its array has no NUL. It is read as a subclass of str, so that it can be assigned
 * back; any other text must leave room for the NUL. */
static PyObject *load_text(Codec *codec, char *data) {
    PyObject *text = decode_text(data, codec->size);
    if (text && codec->size > 0 && memchr(data, 0, (size_t)codec->size) == NULL) {
        Py_SETREF(text, PyObject_CallOneArg((PyObject *)codec->type, text));
    }
    return text;
}

/* A flexible array reaches to the end of its block, if we know the block's size. */
static Py_ssize_t array_length(Codec *codec, Block *block, char *data) {
    if (codec->length != UNKNOWN || block->size == UNKNOWN) {
        return codec->length;
    }
    Py_ssize_t bytes = Py_MAX(block_rest(block, data) - block_slack(block), 0);
    return codec->element->size ? bytes / codec->element->size : 0;
}

/* A pointer into a string that Python owns must neither outlive it nor change it. */
static PyObject *pointer_into_object(Codec *codec, Hold *target) {
    Block *block = block_over_object(target->object, target->start);
    PyObject *pointer = block ? pointer_into(codec, block, target->start, UNKNOWN) : NULL;
    Py_XDECREF(block);
    return pointer;
}

/* The Python value of an address, as a string, a function or a pointer. */
PyObject *value_of_hold(Codec *codec, Hold *target) {
    if (codec->kind == KIND_STRING) {
        if (target->start == NULL) {
            Py_RETURN_NONE;
        }
        if (target->block && target->block->freed) {
            raise_closed((PyObject *)codec);
            return NULL;
        }
        Py_ssize_t limit = target->block ? block_rest(target->block, target->start) : UNKNOWN;
        bool unseen = limit == UNKNOWN && target->object == NULL;
        return unseen && check_mapped(target->start, (PyObject *)codec) < 0
                   ? NULL
                   : decode_string(codec, target->start, limit);
    }
    if (codec->kind == KIND_FUNCTION) {
        if (target->object && Py_IS_TYPE(target->object, codec->type)) {
            return Py_NewRef(target->object);
        }
        FunctionPointer *function = function_new(codec->type, codec, target->start);
        if (function) {
            bool ours = target->object && is_function(target->object);
            function->owner = Py_XNewRef(target->object);
            function->release_gil &= !ours || ((FunctionPointer *)target->object)->release_gil;
        }
        return (PyObject *)function;
    }
    if (target->block) {
        return pointer_into(codec, target->block, target->start, target->size);
    }
    return target->object ? pointer_into_object(codec, target)
                          : pointer_from_c(codec, target->start);
}

static PyObject *load_address(Codec *codec, Block *block, char *slot) {
    Hold target;
    int status = keeps_load(block, slot, &target);
    if (status < 0) {
        return NULL;
    }
    PyObject *value = value_of_hold(codec, &target);
    if (value && codec->kind == KIND_POINTER) {
        View *pointer = (View *)value;
        bool is_new = pointer->owns;
        pointer->owns |= status == SLOT_OWNS;
        if (is_new && keeps_lead(block, slot, pointer->block) < 0) {
            Py_CLEAR(value);
        }
    }
    hold_release(&target);
    return value;
}

static PyObject *load_pinned(Codec *codec, Block *block, char *data) {
    switch (codec->kind) {
    case KIND_TEXT:
        return load_text(codec, data);
    case KIND_BYTES:
        return PyBytes_FromStringAndSize(data, codec->size);
    case KIND_STRUCT:
        return (PyObject *)view_new(codec->type, codec, block, data);
    case KIND_ARRAY:
        return (PyObject *)span_new(codec->type, codec, block, data,
                                    array_length(codec, block, data));
    case KIND_STRING:
    case KIND_POINTER:
    case KIND_FUNCTION:
        return load_address(codec, block, data);
    default:
        if (codec->is_object) {
            return (PyObject *)view_new(codec->type, codec, block, data);
        }
        return PyErr_Format(PyExc_TypeError,
                            "%S has no value to read; cast the pointer with "
                            "Pointer[T].wrap(pointer)",
                            codec);
    }
}

PyObject *value_load(Codec *codec, Block *block, char *data) {
    if (codec->is_number) {
        return number_decode(codec, data);
    }
    block_pin(block);
    PyObject *value = load_pinned(codec, block, data);
    block_unpin(block);
    return value;
}

static int store_padded(Codec *codec, Block *block, char *data, const void *bytes, Py_ssize_t size,
                        PyObject *label) {
    if (block->closed) {
        return raise_closed(label);
    }
    memmove(data, size ? bytes : data, (size_t)size);
    memset(data + size, 0, (size_t)(codec->size - size));
    return 0;
}

static int store_text(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    if (!PyUnicode_Check(value)) {
        return raise_wrong_type(label, "a str", value);
    }
    /* ASCII that fits is already the bytes to store. */
    if (PyUnicode_IS_COMPACT_ASCII(value) && PyUnicode_GET_LENGTH(value) < codec->size &&
        strlen(PyUnicode_DATA(value)) == (size_t)PyUnicode_GET_LENGTH(value)) {
        return store_padded(codec, block, data, PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value),
                            label);
    }
    PyObject *bytes = encode_text(value, label);
    if (bytes == NULL) {
        return -1;
    }
    Py_ssize_t size = PyBytes_GET_SIZE(bytes);
    int status = -1;
    if (size == 0 || size < codec->size ||
        (size == codec->size && Py_IS_TYPE(value, codec->type))) {
        status = store_padded(codec, block, data, PyBytes_AS_STRING(bytes), size, label);
    } else {
        PyErr_Format(PyExc_ValueError, "%S holds %zd bytes of UTF-8 and a NUL; got %zd bytes",
                     label, Py_MAX(codec->size - 1, 0), size);
    }
    Py_DECREF(bytes);
    return status;
}

static int store_bytes(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    Py_buffer buffer;
    if (!PyObject_CheckBuffer(value) || (PyNumber_Check(value) && !PySequence_Check(value))) {
        return raise_wrong_type(label, "bytes", value);
    }
    if (PyObject_GetBuffer(value, &buffer, PyBUF_SIMPLE) < 0) {
        return -1;
    }
    int status = -1;
    if (buffer.len <= codec->size) {
        status = store_padded(codec, block, data, buffer.buf, buffer.len, label);
    } else {
        PyErr_Format(PyExc_ValueError, "%S holds %zd bytes; got %zd", label, codec->size,
                     buffer.len);
    }
    PyBuffer_Release(&buffer);
    return status;
}

static int store_array(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    Py_ssize_t count = array_length(codec, block, data);
    if (count == UNKNOWN) {
        PyErr_Format(PyExc_TypeError, "%S has no known length; assign to a slice of its sized(n)",
                     label);
        return -1;
    }
    Block *staged = value_stage(codec->element, value, count, label);
    if (staged == NULL) {
        return -1;
    }
    int status = keeps_copy(block, data, staged, staged->data, staged->size);
    Py_DECREF(staged);
    return status;
}

static int store_struct(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    Hold source;
    if (hold_struct(codec, value, label, &source) < 0) {
        return -1;
    }
    int status = codec->holds_pointers || source.block->keeps || block->keeps || block->extras
                     ? keeps_copy(block, data, source.block, source.start, codec->size)
                     : store_padded(codec, block, data, source.start, codec->size, label);
    hold_release(&source);
    return status;
}

/* A field can keep a plain callable alive, so it may be made a callback on the way in. */
static int store_address(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    bool plain = codec->kind == KIND_FUNCTION && PyCallable_Check(value) && !is_function(value);
    value = plain ? PyObject_CallOneArg((PyObject *)codec->type, value) : Py_NewRef(value);
    Hold target;
    int status = value ? hold_address(codec, value, label, &target) : -1;
    Py_XDECREF(value);
    return status < 0 ? -1 : keeps_store(block, data, &target);
}

static __attribute__((noinline)) int store_pinned(Codec *codec, Block *block, char *data,
                                                  PyObject *value, PyObject *label) {
    Number number;
    switch (codec->kind) {
    case KIND_TEXT:
        return store_text(codec, block, data, value, label);
    case KIND_BYTES:
        return store_bytes(codec, block, data, value, label);
    case KIND_STRUCT:
        return store_struct(codec, block, data, value, label);
    case KIND_ARRAY:
        return store_array(codec, block, data, value, label);
    case KIND_STRING:
    case KIND_POINTER:
    case KIND_FUNCTION:
        return store_address(codec, block, data, value, label);
    case KIND_VOID:
    case KIND_OPAQUE:
        PyErr_Format(PyExc_TypeError,
                     "%S has no value to write; cast the pointer with "
                     "Pointer[T].wrap(pointer)",
                     codec);
        return -1;
    default:
        if (number_encode(codec, value, label, &number) < 0) {
            return -1;
        }
        if (block->closed) {
            return raise_closed(label);
        }
        number_write(codec, data, &number);
        return 0;
    }
}

/* Stores a struct or a pointer of just the type that a pointer field wants, if that is simple. */
static bool store_pointer_quickly(Codec *codec, Block *block, char *slot, PyObject *value) {
    Codec *wanted = codec->element;
    View *view = (View *)value;
    Span *span = (Span *)value;
    Extent extent;
    if (wanted == NULL || !is_view(value) || view->block->closed || block->closed) {
        return false;
    }
    if (view->codec == wanted && wanted->kind == KIND_STRUCT && !wanted->open_ended) {
        extent = (Extent){view->data, wanted->size};
    } else if (view->codec->kind == KIND_POINTER && span->limit != UNKNOWN &&
               (span->element == wanted || wanted->kind == KIND_VOID)) {
        extent = (Extent){span_start(span), (span->limit - span->position) * span->stride};
    } else if (wanted->kind == KIND_VOID && view->codec->kind == KIND_STRUCT &&
               !view->codec->open_ended) {
        extent = (Extent){view->data, view->codec->size};
    } else {
        return false;
    }
    bool aligned = ((uintptr_t)extent.start & (uintptr_t)(wanted->alignment - 1)) == 0;
    return aligned && keeps_replace(block, slot, view->block, extent.start, extent.size);
}

int value_store(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label) {
    /* The quick way reads the value's view without its lock. */
    if (!WITHOUT_GIL && codec->kind == KIND_POINTER &&
        store_pointer_quickly(codec, block, data, value)) {
        return 0;
    }
    block_pin(block);
    int status = store_pinned(codec, block, data, value, label);
    block_unpin(block);
    return status;
}

/* Gives `count` new values in a zeroed block their declared defaults. */
int value_initialise(Codec *codec, Block *block, char *data, Py_ssize_t count) {
    if (codec->size == 0) {
        return 0;
    }
    while (codec->kind == KIND_ARRAY) {
        count *= Py_MAX(codec->length, 0);
        codec = codec->element;
    }
    Block *defaults = codec->defaults;
    for (Py_ssize_t i = 0; defaults && i < count; i++, data += codec->size) {
        if (defaults->keeps == NULL) {
            memcpy(data, defaults->data, (size_t)codec->size);
        } else if (keeps_copy(block, data, defaults, defaults->data, codec->size) < 0) {
            return -1;
        }
    }
    return 0;
}
