/* Structs: construction and field access. */
#include "views/access.h"
#include "views/counted.h"
#include "views/making.h"

static __attribute__((noinline)) PyObject *read_other(View *self, Field *field, char *data) {
    PyObject *value =
        field->length ? counted_read(self, field) : value_load(field->codec, self->block, data);
    if (UNLIKELY(field->codec->has_siblings) && value) {
        return function_of_table(value, (PyObject *)self, field->name);
    }
    return field->constant ? pointer_as_const(value) : value;
}

static PyObject *struct_getattro(View *self, PyObject *name) {
    Field *field = codec_find_field(self->codec, name);
    if (field == NULL) {
        return PyObject_GenericGetAttr((PyObject *)self, name);
    }
    HOLD_VIEW(self);
    if (self->block->closed) {
        raise_closed(field->label);
        return NULL;
    }
    char *data = self->data + field->offset;
    PyObject *value;
    if (read_quickly(field->codec, self->block, data, &value)) {
        return value;
    }
    if (LIKELY(!field->length && !field->codec->has_siblings && !field->constant)) {
        return value_load(field->codec, self->block, data);
    }
    return read_other(self, field, data);
}

/* The field keeps a copy of the items. */
static __attribute__((noinline)) int write_list(View *self, Field *field, PyObject *values) {
    Codec *pointer = field->codec;
    Block *block = block_pin(self->block);
    PyObject *copy = NULL;
    if (codec_element(pointer)) {
        copy = is_list_for(pointer, values)
                   ? (PyObject *)copy_of_list(pointer, values, field->label)
                   : Py_NewRef(values);
    }
    int status =
        copy ? value_store(pointer, block, self->data + field->offset, copy, field->label) : -1;
    Py_XDECREF(copy);
    block_unpin(block);
    return status;
}

static ALWAYS_INLINE int write_field(View *self, Field *field, PyObject *value,
                                     CountChoice choice) {
    if (self->block->closed) {
        return raise_closed(field->label);
    }
    if (self->block->readonly) {
        return raise_readonly(field->label);
    }
    char *data = self->data + field->offset;
    if (write_quickly(field->codec, data, value)) {
        return 0;
    }
    if (field->length) {
        return counted_write(self, field, value, choice);
    }
    if (field->codec->kind == KIND_POINTER && (PyList_Check(value) || PyTuple_Check(value))) {
        return write_list(self, field, value);
    }
    return value_store(field->codec, self->block, data, value, field->label);
}

static int struct_setattro(View *self, PyObject *name, PyObject *value) {
    Field *field = codec_find_field(self->codec, name);
    if (field == NULL) {
        return view_set_other((PyObject *)self, name, value);
    }
    if (value == NULL) {
        PyErr_Format(PyExc_AttributeError, "%U is a field and cannot be deleted", field->label);
        return -1;
    }
    HOLD_VIEW(self);
    return write_field(self, field, value, COUNT_FOLLOWS);
}

/* A keyword that was built at run time is not interned, so the table misses it. */
static Field *find_keyword(Codec *codec, PyObject *name) {
    PyObject *known = _PyType_Lookup(codec->type, name);
    Field *field = NULL;
    if (known && Py_IS_TYPE(known, &FieldType)) {
        field = codec_find_field(codec, ((Field *)known)->name);
    }
    if (field == NULL) {
        PyObject *message = call_python(PYTHON_NO_FIELD, codec, name);
        if (message) {
            PyErr_SetObject(PyExc_TypeError, message);
            Py_DECREF(message);
        }
    }
    return field;
}

static inline Field *field_named(Codec *codec, PyObject *name) {
    Field *field = codec_find_field(codec, name);
    return field ? field : find_keyword(codec, name);
}

static inline int write_keyword(View *self, PyObject *name, PyObject *value) {
    Field *field = field_named(self->codec, name);
    return field ? write_field(self, field, value, COUNT_FOLLOWS) : -1;
}

static CountChoice choice_among(Field *const *given, Py_ssize_t count, Py_ssize_t index) {
    for (Py_ssize_t i = 0; given[index]->count && i < count; i++) {
        if (given[i] == given[index]->count) {
            return i < index ? COUNT_WAS_GIVEN : COUNT_WILL_BE_GIVEN;
        }
    }
    return COUNT_FOLLOWS;
}

static int check_shared_counts(View *self, Field *const *given, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t j = i + 1; given[i]->count && j < count; j++) {
            if (given[j]->count == given[i]->count &&
                counted_check_agreement(self, given[i], given[j],
                                        choice_among(given, count, i) != COUNT_FOLLOWS) < 0) {
                return -1;
            }
        }
    }
    return 0;
}

/* In a struct with counted fields, what one keyword does depends on which others are given. */
static int write_together(View *self, PyObject *const *names, PyObject *const *values,
                          Py_ssize_t count) {
    Field *few[16];
    Field **given = count <= (Py_ssize_t)Py_ARRAY_LENGTH(few) ? few : PyMem_New(Field *, count);
    if (given == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
        status = (given[i] = field_named(self->codec, names[i])) ? 0 : -1;
    }
    for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
        status = write_field(self, given[i], values[i], choice_among(given, count, i));
    }
    if (status == 0 && count > 1) {
        status = check_shared_counts(self, given, count);
    }
    if (given != few) {
        PyMem_Free(given);
    }
    return status;
}

static inline int write_keywords(View *self, PyObject *const *names, PyObject *const *values,
                                 Py_ssize_t count) {
    if (self->codec->has_counted_fields) {
        return write_together(self, names, values, count);
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (write_keyword(self, names[i], values[i]) < 0) {
            return -1;
        }
    }
    return 0;
}

/* A new struct that owns its memory, with room for `count` elements in its flexible array. */
View *struct_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count) {
    Field *flexible = codec->flexible;
    Py_ssize_t used = codec->size;
    if (flexible && (__builtin_mul_overflow(count, flexible->codec->element->size, &used) ||
                     __builtin_add_overflow(used, flexible->offset, &used))) {
        return (View *)PyErr_Format(PyExc_OverflowError,
                                    "%zd elements in %U are more than an "
                                    "address space holds",
                                    count, flexible->label);
    }
    Py_ssize_t size = Py_MAX(used, codec->size);
    Block *block = block_allocate(size, size, codec->alignment);
    if (block == NULL) {
        return NULL;
    }
    if (size > used) {
        if (block_extras(block) == NULL) {
            Py_DECREF(block);
            return NULL;
        }
        block->extras->slack = size - used;
    }
    block_note_pointers(block, codec->holds_pointers, codec->packed_pointers);
    int status = codec->defaults ? value_initialise(codec, block, block->data, 1) : 0;
    if (status == 0 && flexible) {
        char *tail = block->data + flexible->offset;
        status = value_initialise(flexible->codec->element, block, tail, count);
    }
    if (status < 0) {
        Py_DECREF(block);
        return NULL;
    }
    return view_make(type, codec, block, block->data, true);
}

static PyObject *struct_new(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *keywords) {
    Codec *codec = codec_of_class(type, KIND_STRUCT);
    if (codec == NULL) {
        return NULL;
    }
    PyObject *tail =
        codec->flexible && keywords ? PyDict_GetItem(keywords, codec->flexible->name) : NULL;
    Py_ssize_t count = tail ? PyObject_Length(tail) : 0;
    if (count < 0) {
        if (PyErr_ExceptionMatches(PyExc_TypeError)) {
            PyErr_Clear();
            raise_wrong_type(codec->flexible->label, "a sequence (sb.allocate takes a count)",
                             tail);
        }
        return NULL;
    }
    return (PyObject *)struct_allocate(type, codec, count);
}

static int struct_init(View *self, PyObject *args, PyObject *keywords) {
    if (PyTuple_GET_SIZE(args) > 0) {
        PyErr_Format(PyExc_TypeError, "%S() takes its fields as keywords, not by position",
                     self->codec);
        return -1;
    }
    if (keywords == NULL) {
        return 0;
    }
    HOLD_VIEW(self);
    PyObject *names = PyDict_Keys(keywords);
    PyObject *values = names ? PyDict_Values(keywords) : NULL;
    int status =
        values ? write_keywords(self, PySequence_Fast_ITEMS(names), PySequence_Fast_ITEMS(values),
                                Py_MIN(PyList_GET_SIZE(names), PyList_GET_SIZE(values)))
               : -1;
    Py_XDECREF(names);
    Py_XDECREF(values);
    return status;
}

PyObject *construct_as_python_does(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                   PyObject *names) {
    PyObject *positional = arguments_as_tuple(args, count);
    PyObject *keywords = positional ? keywords_as_dict(args + count, names) : NULL;
    PyObject *result = keywords ? Py_TYPE(type)->tp_call(type, positional, keywords) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(keywords);
    return result;
}

/* Calling a struct class, with no tuple or dict in between. */
PyObject *struct_construct(PyObject *callable, PyObject *const *args, size_t nargsf,
                           PyObject *names) {
    PyTypeObject *type = (PyTypeObject *)callable;
    Codec *codec = codec_of_class(type, KIND_STRUCT);
    if (codec == NULL) {
        return NULL;
    }
    if (type->tp_new != struct_new || type->tp_init != (initproc)struct_init || codec->flexible ||
        PyVectorcall_NARGS(nargsf) > 0 || Py_TYPE(type)->tp_call != PyType_Type.tp_call) {
        return construct_as_python_does(callable, args, PyVectorcall_NARGS(nargsf), names);
    }
    View *self = struct_allocate(type, codec, 0);
    if (self && names &&
        write_keywords(self, PySequence_Fast_ITEMS(names), args, PyTuple_GET_SIZE(names)) < 0) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

PyTypeObject StructType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Struct",
    .tp_base = &ViewType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = struct_new,
    .tp_init = (initproc)struct_init,
    .tp_getattro = (getattrofunc)struct_getattro,
    .tp_setattro = (setattrofunc)struct_setattro,
};

static PyObject *allocate_struct(PyObject *Py_UNUSED(module), PyObject *args) {
    Codec *codec;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O!n", &CodecType, &codec, &count)) {
        return NULL;
    }
    return (PyObject *)struct_allocate(codec->type, codec, count);
}

/* A view of the memory that new structs of a codec are copied from, for Python to fill in. */
static PyObject *begin_defaults(PyObject *Py_UNUSED(module), PyObject *argument) {
    Codec *codec = (Codec *)argument;
    Block *block = block_scratch(codec->size);
    if (block == NULL) {
        return NULL;
    }
    Py_XSETREF(codec->defaults, block);
    return (PyObject *)view_new(codec->type, codec, block, block->data);
}

/* Fills a nested struct or array within a struct's defaults with the defaults of its own type. */
static PyObject *nest_defaults(PyObject *Py_UNUSED(module), PyObject *args) {
    Codec *codec, *part;
    Py_ssize_t offset;
    if (!PyArg_ParseTuple(args, "O!O!n", &CodecType, &codec, &CodecType, &part, &offset) ||
        value_initialise(part, codec->defaults, codec->defaults->data + offset, 1) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

PyMethodDef struct_functions[] = {
    {"allocate_struct", allocate_struct, METH_VARARGS, NULL},
    {"begin_defaults", begin_defaults, METH_O, NULL},
    {"nest_defaults", nest_defaults, METH_VARARGS, NULL},
    {0},
};
