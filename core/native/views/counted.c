/* Fields with Length("n"): a pointer, text or a flexible array whose length other fields state. */
#include "views/counted.h"
#include "views/access.h"

/* Text is stored and followed as the pointer to its characters. */
static Codec *stored_codec(Field *field) {
    Codec *codec = field->codec;
    return codec->kind == KIND_STRING ? codec_of_class(codec->type, KIND_POINTER) : codec;
}

static Count read_count(Field *field, const char *data, Captured *captured) {
    formula_capture(field->length, data, captured);
    return formula_evaluate(field->length, captured);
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
static int apply_count(Span *span, Field *field, Count count, const Captured *captured) {
    if (span->view.data == NULL && count.value > 0) {
        return 0;
    }
    if (span->element->kind == KIND_OPAQUE) {
        PyErr_Format(LayoutError, "%U has a Length, but %S is opaque", field->label, span->element);
        return -1;
    }
    Py_ssize_t room = room_in(span);
    Hold target = {span->view.data, room * span->stride, span->view.block, NULL};
    if (count.value > room && !hold_has_count(&target, field->codec, count, false)) {
        return raise_false_count(field, captured, room);
    }
    bool from_c = span->limit == UNKNOWN && span->view.block->size == UNKNOWN;
    if (from_c && count.value > 0 && check_mapped(span->view.data, field->label) < 0) {
        return -1;
    }
    span->limit = span->capacity = count.value;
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
    Captured captured;
    Count count = read_count(field, data, &captured);
    if (count.kind == COUNT_ALL_ONES) {
        return value_load(field->codec, block, data + field->offset);
    }
    Codec *stored = stored_codec(field);
    bool is_impossible = count.kind == COUNT_INVALID || count.value == PY_SSIZE_T_MAX;
    if (stored == NULL || (is_impossible && raise_false_count(field, &captured, UNKNOWN) < 0)) {
        return NULL;
    }
    Span *span = (Span *)value_load(stored, block, data + field->offset);
    if (span && apply_count(span, field, count, &captured) < 0) {
        Py_CLEAR(span);
    }
    if (span == NULL || field->codec->kind != KIND_STRING) {
        return (PyObject *)span;
    }
    PyObject *text = text_of(span, field, count.value);
    Py_DECREF(span);
    return text;
}

PyObject *counted_read(View *owner, Field *field) {
    Block *block = block_pin(owner->block);
    PyObject *value = read_pinned(block, owner->data, field);
    block_unpin(block);
    return value;
}

/* In place of a target's length, beside UNKNOWN. */
#define NO_TARGET ((Py_ssize_t) - 2)

static Py_ssize_t length_of(const Hold *hold, const Codec *element) {
    Py_ssize_t room = room_of(hold);
    if (hold->start == NULL) {
        return NO_TARGET;
    }
    return room == UNKNOWN || element->size == 0 ? UNKNOWN : room / element->size;
}

/* The length of what a field has now, whatever its count says. */
static int stored_length(Block *block, char *data, Field *field, Py_ssize_t *length) {
    Hold target;
    if (field->codec->kind == KIND_ARRAY) {
        Span *array = (Span *)value_load(field->codec, block, data + field->offset);
        *length = array ? array->limit : UNKNOWN;
        Py_XDECREF(array);
        return array ? 0 : -1;
    }
    if (codec_element(field->codec) == NULL ||
        keeps_load(block, data + field->offset, &target) < 0) {
        return -1;
    }
    *length = length_of(&target, field->codec->element);
    hold_release(&target);
    return 0;
}

static bool is_count_zero(Field *field, const char *data) {
    return number_read_integer(field->count->codec, data + field->count->offset) == 0;
}

/* Whether the program chose the count, which is then neither zero nor the old target's length. A
 * flexible array, and memory from C, have no length but the count. */
static int is_count_chosen(Block *block, char *data, Field *field, CountChoice choice) {
    bool is_zero = is_count_zero(field, data);
    if (choice != COUNT_FOLLOWS || is_zero) {
        return choice == COUNT_WILL_BE_GIVEN || !is_zero;
    }
    Captured captured;
    Count count = read_count(field, data, &captured);
    Py_ssize_t length = UNKNOWN;
    if (field->codec->kind != KIND_ARRAY && stored_length(block, data, field, &length) < 0) {
        return -1;
    }
    return count.kind != COUNT_NUMBER || (length != UNKNOWN && length != count.value);
}

static bool has_sibling_with_target(Codec *owner, const char *data, Field *field) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(owner->fields); i++) {
        Field *other = (Field *)PyTuple_GET_ITEM(owner->fields, i);
        if (other->count == field->count && other->offset != field->offset &&
            (other->codec->kind == KIND_ARRAY || READ(char *, data + other->offset))) {
            return true;
        }
    }
    return false;
}

/* An assignment under way. The new count is converted first, so that a refusal changes nothing. */
typedef struct {
    Codec *owner;
    Block *block;
    char *data;
    Field *field;
    CountChoice choice;
    bool sets_count;
    Number count;
} Assignment;

static int prepare_count(Assignment *self, Py_ssize_t length) {
    Field *field = self->field;
    if (field->count == NULL || length == UNKNOWN ||
        (length == NO_TARGET && has_sibling_with_target(self->owner, self->data, field))) {
        return 0;
    }
    int chosen = is_count_chosen(self->block, self->data, field, self->choice);
    if (chosen != 0) {
        return Py_MIN(chosen, 0);
    }
    Py_ssize_t count = formula_derive(field->length, Py_MAX(length, 0));
    if (count == UNKNOWN) {
        PyErr_Format(PyExc_ValueError, "%U has the length %U, which cannot be %zd", field->label,
                     field->length->text, length);
        return -1;
    }
    PyObject *value = PyLong_FromSsize_t(count);
    int status =
        value ? number_encode(field->count->codec, value, field->count->label, &self->count) : -1;
    Py_XDECREF(value);
    self->sets_count = true;
    return status;
}

/* Gives the memory that the field is to point to. The window of text leaves out its NUL. */
static PyObject *memory_for(Field *field, Codec *pointer, PyObject *value) {
    if (field->codec->kind != KIND_STRING) {
        return is_list_for(pointer, value) ? (PyObject *)copy_of_list(pointer, value, field->label)
                                           : Py_NewRef(value);
    }
    if (!PyUnicode_Check(value) && (!PyBytes_Check(value) || codec_is_wide(field->codec))) {
        return Py_NewRef(value);
    }
    Span *copy = copy_of_text(field->codec, value);
    if (copy) {
        copy->limit--;
    }
    return (PyObject *)copy;
}

static int write_pointer(Assignment *self, PyObject *value) {
    Field *field = self->field;
    Codec *pointer = stored_codec(field);
    if (pointer == NULL || codec_element(pointer) == NULL) {
        return -1;
    }
    Hold target;
    PyObject *memory = memory_for(field, pointer, value);
    int status = memory ? hold_address(pointer, memory, field->label, &target) : -1;
    Py_XDECREF(memory);
    if (status < 0) {
        return -1;
    }
    if (prepare_count(self, length_of(&target, pointer->element)) < 0) {
        hold_release(&target);
        return -1;
    }
    return keeps_store(self->block, self->data + field->offset, &target);
}

/* The values must fit, and cover a count that stands. In memory from C, the count is all that is
 * known to fit. */
static int check_fit(Assignment *self, Span *array, Py_ssize_t length) {
    Field *field = self->field;
    Captured captured;
    Count count = read_count(field, self->data, &captured);
    Py_ssize_t stated = count.kind == COUNT_NUMBER ? count.value : 0;
    Py_ssize_t room = array->limit == UNKNOWN ? stated : array->limit;
    Py_ssize_t least = self->sets_count || self->choice == COUNT_WILL_BE_GIVEN ? 0 : stated;
    if (length >= least && length <= room) {
        return 0;
    }
    bool too_few = length < least;
    PyObject *where = formula_explain(field->length, &captured);
    if (where) {
        PyErr_Format(PyExc_ValueError, "%U takes at %s %zd elements, where %U; got %zd",
                     field->label, too_few ? "least" : "most", too_few ? least : room, where,
                     length);
        Py_DECREF(where);
    }
    return -1;
}

static int write_array(Assignment *self, PyObject *values) {
    Field *field = self->field;
    Py_ssize_t length = PyObject_Length(values);
    if (length < 0) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
            return -1;
        }
        PyErr_Clear();
        return raise_wrong_type(field->label, "a sequence of elements", values);
    }
    if (prepare_count(self, length) < 0) {
        return -1;
    }
    Span *array = (Span *)value_load(field->codec, self->block, self->data + field->offset);
    int status = array ? check_fit(self, array, length) : -1;
    if (status == 0) {
        array->limit = array->capacity = length;
        status = PySequence_SetSlice((PyObject *)array, 0, length, values);
    }
    Py_XDECREF(array);
    return status;
}

int counted_write(View *owner, Field *field, PyObject *value, CountChoice choice) {
    Assignment self = {owner->codec, block_pin(owner->block), owner->data, field, choice, false,
                       {0}};
    int status =
        field->codec->kind == KIND_ARRAY ? write_array(&self, value) : write_pointer(&self, value);
    if (status == 0 && self.sets_count) {
        number_write(field->count->codec, self.data + field->count->offset, &self.count);
    }
    block_unpin(self.block);
    return status;
}

/* A count that was given too may use only the start of each. */
static bool covers_count(Field *field, const char *data, Py_ssize_t length) {
    Captured captured;
    Count count = read_count(field, data, &captured);
    return count.kind == COUNT_NUMBER && count.value <= length;
}

static bool agree(const char *data, Field *const fields[2], const Py_ssize_t lengths[2],
                  bool count_is_given) {
    if (lengths[0] < 0 || lengths[1] < 0 ||
        formula_derive(fields[0]->length, lengths[0]) ==
            formula_derive(fields[1]->length, lengths[1])) {
        return true;
    }
    return count_is_given && covers_count(fields[0], data, lengths[0]) &&
           covers_count(fields[1], data, lengths[1]);
}

int counted_check_agreement(View *owner, Field *first, Field *second, bool count_is_given) {
    if (view_check_open(owner) < 0) {
        return -1;
    }
    Block *block = block_pin(owner->block);
    Py_ssize_t lengths[2];
    int status = 0;
    if (stored_length(block, owner->data, first, &lengths[0]) < 0 ||
        stored_length(block, owner->data, second, &lengths[1]) < 0) {
        status = -1;
    } else if (!agree(owner->data, (Field *[]){first, second}, lengths, count_is_given)) {
        PyErr_Format(PyExc_ValueError,
                     "%U and %U share the count %U, so their lengths must agree; got %zd and %zd",
                     first->label, second->label, first->count->name, lengths[0], lengths[1]);
        status = -1;
    }
    block_unpin(block);
    return status;
}
