/* Fields with Length("n"): a pointer, text or a flexible array whose length is the field `n`. */
#include "views/counted.h"
#include "views/access.h"

/* Text is stored and followed as the pointer to its characters. */
static Codec *stored_codec(Field *field) {
    Codec *codec = field->codec;
    return codec->kind == KIND_STRING ? codec_of_class(codec->type, KIND_POINTER) : codec;
}

/* Reads the field `n`. It gives UNKNOWN if that means no length. */
static int read_count(Block *block, char *data, Field *field, Py_ssize_t *count) {
    Codec *codec = field->count->codec;
    PyObject *number = value_load(codec, block, data + field->count->offset);
    if (number == NULL) {
        return -1;
    }
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    int width = codec->kind == KIND_BITS ? codec->bit_width : 8 * (int)codec->size;
    int status = 0;
    if (means_no_length(PyLong_AsUnsignedLongLongMask(number), width)) {
        *count = UNKNOWN;
    } else if (overflow || value < 0 || value > PY_SSIZE_T_MAX) {
        PyErr_Format(PyExc_ValueError, "%U is %S, which cannot be the length of %U",
                     field->count->label, number, field->label);
        status = -1;
    } else {
        *count = (Py_ssize_t)value;
    }
    Py_DECREF(number);
    return status;
}

static int raise_too_few(Field *field, Py_ssize_t count, Py_ssize_t room) {
    PyErr_Format(PyExc_ValueError, "%U is %zd, but %U has room for only %zd", field->count->label,
                 count, field->label, room);
    return -1;
}

/* The elements that a new span can show at most. */
static Py_ssize_t room_in(Span *span) {
    if (span->limit != UNKNOWN) {
        return span->limit;
    }
    Py_ssize_t bytes = block_rest(span->view.block, span->view.data);
    if (bytes == UNKNOWN) {
        bytes =
            (Py_ssize_t)Py_MIN(UINTPTR_MAX - (uintptr_t)span->view.data, (uintptr_t)PY_SSIZE_T_MAX);
    }
    return span->stride ? bytes / span->stride : PY_SSIZE_T_MAX;
}

/* Gives a new span the length `count`, once that is seen to lie in what is known of its target. */
static int apply_count(Span *span, Field *field, Py_ssize_t count) {
    if (count == UNKNOWN || (span->view.data == NULL && count > 0)) {
        return 0;
    }
    if (span->element->kind == KIND_OPAQUE) {
        PyErr_Format(LayoutError, "%U has a Length, but %S is opaque", field->label, span->element);
        return -1;
    }
    if (count > 0 && count > room_in(span)) {
        return raise_too_few(field, count, room_in(span));
    }
    bool from_c = span->limit == UNKNOWN && span->view.block->size == UNKNOWN;
    if (from_c && count > 0 && check_mapped(span->view.data, field->label) < 0) {
        return -1;
    }
    span->limit = span->capacity = count;
    return 0;
}

static PyObject *text_of(Span *characters, Field *field, Py_ssize_t count) {
    if (characters->view.data == NULL) {
        Py_RETURN_NONE;
    }
    Block *block = block_pin(characters->view.block);
    PyObject *text = decode_characters(field->codec, characters->view.data, count);
    block_unpin(block);
    return text;
}

static PyObject *read_pinned(Block *block, char *data, Field *field) {
    Py_ssize_t count;
    Codec *stored = stored_codec(field);
    if (stored == NULL || read_count(block, data, field, &count) < 0) {
        return NULL;
    }
    if (count == UNKNOWN) {
        return value_load(field->codec, block, data + field->offset);
    }
    Span *span = (Span *)value_load(stored, block, data + field->offset);
    if (span && apply_count(span, field, count) < 0) {
        Py_CLEAR(span);
    }
    if (span == NULL || field->codec->kind != KIND_STRING) {
        return (PyObject *)span;
    }
    PyObject *text = text_of(span, field, count);
    Py_DECREF(span);
    return text;
}

PyObject *counted_read(View *owner, Field *field) {
    Block *block = block_pin(owner->block);
    PyObject *value = read_pinned(block, owner->data, field);
    block_unpin(block);
    return value;
}

/* What an assignment will write to `n`, converted beforehand so that a refusal changes nothing. */
typedef struct {
    bool needed;
    Number number;
} NewCount;

static int prepare_count(Block *block, char *data, Field *field, Py_ssize_t length,
                         NewCount *next) {
    Field *count = field->count;
    PyObject *old = value_load(count->codec, block, data + count->offset);
    if (old == NULL) {
        return -1;
    }
    next->needed = length > 0 && PyObject_Not(old);
    Py_DECREF(old);
    if (!next->needed) {
        return 0;
    }
    PyObject *value = PyLong_FromSsize_t(length);
    int status = value ? number_encode(count->codec, value, count->label, &next->number) : -1;
    Py_XDECREF(value);
    return status;
}

/* Gives the memory that the field is to point to, and its elements in `length`, or UNKNOWN. */
static PyObject *memory_for(Field *field, Codec *pointer, PyObject *value, Py_ssize_t *length) {
    bool is_text = field->codec->kind == KIND_STRING;
    bool is_list = PyList_Check(value) || PyTuple_Check(value);
    Span *copy;
    if (is_text &&
        (PyUnicode_Check(value) || (PyBytes_Check(value) && !codec_is_wide(field->codec)))) {
        copy = copy_of_text(field->codec, value);
        *length = copy ? copy->limit - 1 : 0;
        return (PyObject *)copy;
    }
    if (!is_text && is_list && pointer->element->kind != KIND_VOID) {
        copy = span_from_values(pointer->type, pointer, value, 1);
        *length = copy ? copy->limit : 0;
        return (PyObject *)copy;
    }
    Hold hold;
    if (hold_address(pointer, value, field->label, &hold) < 0) {
        return NULL;
    }
    Py_ssize_t size = pointer->element->size;
    *length = hold.size == UNKNOWN || size == 0 ? UNKNOWN : hold.size / size;
    hold_release(&hold);
    return Py_NewRef(value);
}

static int write_pointer(Block *block, char *data, Field *field, PyObject *value, NewCount *next) {
    Codec *pointer = stored_codec(field);
    if (pointer == NULL || codec_element(pointer) == NULL) {
        return -1;
    }
    Py_ssize_t length;
    PyObject *memory = memory_for(field, pointer, value, &length);
    int status = memory ? prepare_count(block, data, field, length, next) : -1;
    if (status == 0) {
        status = value_store(pointer, block, data + field->offset, memory, field->label);
    }
    Py_XDECREF(memory);
    return status;
}

/* The values must cover `n` elements, and fit. In memory from C, `n` is all that is known to fit.
 */
static int check_fit(Span *array, Field *field, Py_ssize_t count, Py_ssize_t length) {
    Py_ssize_t room = array->limit == UNKNOWN ? Py_MAX(count, 0) : array->limit;
    if (length >= count && length <= room) {
        return 0;
    }
    bool too_few = length < count;
    PyErr_Format(PyExc_ValueError, "%U takes at %s %zd elements, where %U is %zd; got %zd",
                 field->label, too_few ? "least" : "most", too_few ? count : room,
                 field->count->label, count, length);
    return -1;
}

static int write_array(Block *block, char *data, Field *field, PyObject *values, NewCount *next) {
    Py_ssize_t count, length = PyObject_Length(values);
    if (length < 0) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
            return -1;
        }
        PyErr_Clear();
        return raise_wrong_type(field->label, "a sequence of elements", values);
    }
    if (read_count(block, data, field, &count) < 0 ||
        prepare_count(block, data, field, length, next) < 0) {
        return -1;
    }
    Span *array = (Span *)value_load(field->codec, block, data + field->offset);
    int status = array ? check_fit(array, field, count, length) : -1;
    if (status == 0) {
        array->limit = array->capacity = length;
        status = PySequence_SetSlice((PyObject *)array, 0, length, values);
    }
    Py_XDECREF(array);
    return status;
}

int counted_write(View *owner, Field *field, PyObject *value) {
    Block *block = block_pin(owner->block);
    char *data = owner->data;
    NewCount next = {0};
    int status = field->codec->kind == KIND_ARRAY ? write_array(block, data, field, value, &next)
                                                  : write_pointer(block, data, field, value, &next);
    if (status == 0 && next.needed) {
        number_write(field->count->codec, data + field->count->offset, &next.number);
    }
    block_unpin(block);
    return status;
}
