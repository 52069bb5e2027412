/* Codecs and fields: the tables that Python fills in and every access reads. */
#include "codec/formula.h"
#include "codec/numbers.h"

enum { IS_NUMBER = 1, IS_INTEGER = 2, IS_SIGNED = 4, IS_FLOATING = 8 };

static const struct {
    const char *name;
    int traits;
} KINDS[] = {
    [KIND_INT8] = {"int8", IS_NUMBER | IS_INTEGER | IS_SIGNED},
    [KIND_INT16] = {"int16", IS_NUMBER | IS_INTEGER | IS_SIGNED},
    [KIND_INT32] = {"int32", IS_NUMBER | IS_INTEGER | IS_SIGNED},
    [KIND_INT64] = {"int64", IS_NUMBER | IS_INTEGER | IS_SIGNED},
    [KIND_UINT8] = {"uint8", IS_NUMBER | IS_INTEGER},
    [KIND_UINT16] = {"uint16", IS_NUMBER | IS_INTEGER},
    [KIND_UINT32] = {"uint32", IS_NUMBER | IS_INTEGER},
    [KIND_UINT64] = {"uint64", IS_NUMBER | IS_INTEGER},
    [KIND_FLOAT32] = {"float32", IS_NUMBER | IS_FLOATING},
    [KIND_FLOAT64] = {"float64", IS_NUMBER | IS_FLOATING},
    [KIND_FLOAT16] = {"float16", IS_NUMBER | IS_FLOATING},
    [KIND_LONG_DOUBLE] = {"long double", IS_NUMBER | IS_FLOATING},
    [KIND_COMPLEX64] = {"complex64", IS_NUMBER},
    [KIND_COMPLEX128] = {"complex128", IS_NUMBER},
    [KIND_BOOL] = {"bool", IS_NUMBER},
    [KIND_BITS] = {"bits", IS_NUMBER},
    [KIND_SWAPPED] = {"swapped", IS_NUMBER},
    [KIND_ENUM] = {"enum", IS_NUMBER},
    [KIND_TEXT] = {"text", 0},
    [KIND_BYTES] = {"bytes", 0},
    [KIND_STRING] = {"string", 0},
    [KIND_POINTER] = {"pointer", 0},
    [KIND_FUNCTION] = {"function", 0},
    [KIND_STRUCT] = {"struct", 0},
    [KIND_ARRAY] = {"array", 0},
    [KIND_VOID] = {"void", 0},
    [KIND_OPAQUE] = {"opaque", 0},
};

static ATOMIC(uint64_t) last_serial;
static Field *no_fields[1];
static PyObject *codec_attribute;
static PyObject *scalar_codecs; /* The codecs of sb.int32 and the like, by the alias's address. */

static Codec *ask_class(PyTypeObject *type) {
    PyObject *codec = _PyType_Lookup(type, codec_attribute);
    bool valid =
        codec && (Py_TYPE(codec)->tp_base == &CodecType || PyObject_TypeCheck(codec, &CodecType));
    return valid ? (Codec *)codec : NULL;
}

/* Without the GIL, asking writes to the codec's reference count. So each thread remembers answers
 * by the class's version, which is unique, and changes whenever the class or a base does. */
static inline Codec *lookup_codec(PyTypeObject *type) {
    static PER_THREAD struct {
        unsigned version;
        Codec *codec;
    } recent[128];
    unsigned version = WITHOUT_GIL ? PEEK(type->tp_version_tag) : 0;
    size_t at = version % Py_ARRAY_LENGTH(recent);
    if (version && recent[at].version == version) {
        return recent[at].codec;
    }
    Codec *codec = ask_class(type);
    if (version) {
        recent[at].version = version;
        recent[at].codec = codec;
    }
    return codec;
}

/* Borrowed from the class. */
Codec *codec_of_class(PyTypeObject *type, Kind kind) {
    Codec *codec = lookup_codec(type);
    if (codec && codec->kind == kind) {
        return codec;
    }
    const char *remedy = kind == KIND_STRUCT ? "subclass it and declare fields"
                         : kind == KIND_FUNCTION
                             ? "give it a signature, as in Function[[sb.c_int], None]"
                             : "give it an element type, as in Pointer[sb.int32]";
    return (Codec *)PyErr_Format(PyExc_TypeError, "%s is not a C type yet; %s", type->tp_name,
                                 remedy);
}

/* Finds a pointer's target on first use, or raises why it has none. Borrowed from the codec. */
Codec *codec_resolve(Codec *pointer) {
    PyObject *element = call_python(PYTHON_TARGET, pointer);
    Py_XDECREF(element);
    return element ? pointer->element : NULL;
}

#if WITHOUT_GIL
PyObject *codec_holder(Codec *codec) {
    PyObject **place = &codec->holders[thread_stripe()];
    if (PEEK(*place) == NULL) {
        PyObject *made = PyTuple_Pack(1, codec);
        if (made == NULL) {
            PyErr_Clear();
            return Py_NewRef(codec);
        }
        if (!__sync_bool_compare_and_swap(place, NULL, made)) {
            Py_DECREF(made);
        }
    }
    return Py_NewRef(*place);
}
#endif

int codec_find_counts(Codec *codec) {
    PyObject *none = call_python(PYTHON_FIND_COUNTS, codec);
    Py_XDECREF(none);
    return none ? codec->leading_fields != NULL : -1;
}

/* `Pointer[T]` is also a constructor, so finding a class that already exists must be cheap. */
PyObject *codec_class_getitem(PyObject *generic, PyObject *item) {
    Codec *codec;
    if (PyType_Check(item)) {
        codec = lookup_codec((PyTypeObject *)item);
    } else {
        PyObject *key = PyLong_FromVoidPtr(item);
        if (key == NULL) {
            return NULL;
        }
        codec = (Codec *)PyDict_GetItem(scalar_codecs, key);
        Py_DECREF(key);
    }
    PyObject *known = codec && codec->derived ? PyDict_GetItem(codec->derived, generic) : NULL;
    if (known) {
        return Py_NewRef(known);
    }
    if (!PyType_HasFeature((PyTypeObject *)generic, Py_TPFLAGS_HEAPTYPE)) {
        return Py_GenericAlias(generic, item);
    }
    return call_python(PYTHON_SPECIALISE, generic, item);
}

static PyObject *register_scalar(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *alias, *codec;
    if (!PyArg_ParseTuple(args, "OO!", &alias, &CodecType, &codec)) {
        return NULL;
    }
    PyObject *key = PyLong_FromVoidPtr(alias);
    int status = key ? PyDict_SetItem(scalar_codecs, key, codec) : -1;
    Py_XDECREF(key);
    if (status < 0) {
        return NULL;
    }
    /* The alias is kept for good, so that no other object ever has its address. */
    Py_INCREF(alias);
    Py_RETURN_NONE;
}

static PyMethodDef codec_functions[] = {
    {"register_scalar", register_scalar, METH_VARARGS, NULL},
    {0},
};

static int codec_init(Codec *self, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *kind;
    if (!PyArg_ParseTuple(args, "snn", &kind, &self->size, &self->alignment)) {
        return -1;
    }
    self->serial = ++last_serial;
    self->table = self->table ? self->table : no_fields;
    for (Kind candidate = 0; candidate < Py_ARRAY_LENGTH(KINDS); candidate++) {
        if (strcmp(kind, KINDS[candidate].name) == 0) {
            int traits = KINDS[candidate].traits;
            self->kind = candidate;
            self->is_number = traits & IS_NUMBER;
            self->is_integer = traits & IS_INTEGER;
            self->is_signed = traits & IS_SIGNED;
            self->is_float = traits & IS_FLOATING;
            return 0;
        }
    }
    PyErr_Format(PyExc_ValueError, "unknown kind of codec '%s'", kind);
    return -1;
}

static void drop_table(Codec *self) {
    if (self->table != no_fields) {
        PyMem_Free(self->table);
    }
    self->table = no_fields;
    self->mask = 0;
}

static int codec_set_fields(Codec *self, PyObject *fields, void *Py_UNUSED(closure)) {
    if (fields == NULL || !PyTuple_CheckExact(fields) || self->fields) {
        PyErr_SetString(PyExc_TypeError, "fields are set once, to a tuple");
        return -1;
    }
    size_t slots = 4;
    while (slots < 3 * (size_t)PyTuple_GET_SIZE(fields)) {
        slots *= 2;
    }
    Field **table = PyMem_Calloc(slots, sizeof(Field *));
    if (table == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(fields); i++) {
        Field *field = (Field *)PyTuple_GET_ITEM(fields, i);
        size_t slot = name_hash(field->name);
        while (table[slot % slots]) {
            slot++;
        }
        table[slot % slots] = field;
    }
    self->table = table;
    self->mask = slots - 1;
    self->fields = Py_NewRef(fields);
    return 0;
}

/* Gives one of this struct's own fields its length. */
static PyObject *codec_count_by(Codec *self, PyObject *args) {
    Field *field;
    Formula *length;
    if (!PyArg_ParseTuple(args, "OO!", &field, &FormulaType, &length)) {
        return NULL;
    }
    Py_XSETREF(field->length, (Formula *)Py_NewRef(length));
    if (length->times) {
        field->count = (Field *)PyTuple_GET_ITEM(self->fields, length->operands[0].source);
    }
    self->has_counted_fields = true;
    Py_RETURN_NONE;
}

static PyObject *get_member(char *self, void *offset) {
    PyObject *value = *(ATOMIC(PyObject *) *)(void *)(self + (size_t)offset);
    return Py_NewRef(value ? value : Py_None);
}

/* C borrows these members. So of two threads that work one out at once, the first has its way. */
static int set_member_once(char *self, PyObject *value, void *offset) {
    LOCK_OBJECT(self);
    ATOMIC(PyObject *) *member = (void *)(self + (size_t)offset);
    if (*member == NULL) {
        *member = Py_XNewRef(value);
    }
    return 0;
}

#define SET_ONCE(name, member)                                                                     \
    {name, (getter)get_member, (setter)set_member_once, NULL, (void *)offsetof(Codec, member)}

static PyObject *codec_get_fields(Codec *self, void *Py_UNUSED(closure)) {
    return self->fields ? Py_NewRef(self->fields) : PyTuple_New(0);
}

static PyObject *codec_get_kind(Codec *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(KINDS[self->kind].name);
}

static PyObject *codec_has_defaults(Codec *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(self->defaults != NULL);
}

static int codec_traverse(Codec *self, visitproc visit, void *arg) {
    Py_VISIT(self->type);
    Py_VISIT(self->element);
    Py_VISIT(self->fields);
    Py_VISIT(self->flexible);
    Py_VISIT(self->defaults);
    Py_VISIT(self->members);
    Py_VISIT(self->derived);
    Py_VISIT(self->export);
    Py_VISIT(self->leading_fields);
    Py_VISIT(self->signature);
#if WITHOUT_GIL
    for (size_t i = 0; i < STRIPES; i++) {
        Py_VISIT(self->holders[i]);
    }
#endif
    return 0;
}

static int codec_clear(Codec *self) {
    drop_table(self);
    Py_CLEAR(self->type);
    Py_CLEAR(self->element);
    Py_CLEAR(self->fields);
    Py_CLEAR(self->flexible);
    Py_CLEAR(self->defaults);
    Py_CLEAR(self->members);
    Py_CLEAR(self->derived);
    Py_CLEAR(self->export);
    Py_CLEAR(self->leading_fields);
    Py_CLEAR(self->signature);
#if WITHOUT_GIL
    for (size_t i = 0; i < STRIPES; i++) {
        Py_CLEAR(self->holders[i]);
    }
#endif
    return 0;
}

static void codec_dealloc(Codec *self) {
    PyObject_GC_UnTrack(self);
    codec_clear(self);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef codec_members[] = {
    {"size", T_PYSSIZET, offsetof(Codec, size), READONLY, NULL},
    {"alignment", T_PYSSIZET, offsetof(Codec, alignment), READONLY, NULL},
    {"length", T_PYSSIZET, offsetof(Codec, length), 0, NULL},
    {"type", T_OBJECT, offsetof(Codec, type), 0, NULL},
    {"flexible", T_OBJECT, offsetof(Codec, flexible), 0, NULL},
    {"members", T_OBJECT, offsetof(Codec, members), 0, NULL},
    {"derived", T_OBJECT, offsetof(Codec, derived), 0, NULL},
    {"signature", T_OBJECT, offsetof(Codec, signature), 0, NULL},
    {"bit_width", T_INT, offsetof(Codec, bit_width), 0, NULL},
    {"shift", T_INT, offsetof(Codec, shift), 0, NULL},
    {"big_endian", T_BOOL, offsetof(Codec, big_endian), 0, NULL},
    {"holds_pointers", T_BOOL, offsetof(Codec, holds_pointers), 0, NULL},
    {"packed_pointers", T_BOOL, offsetof(Codec, packed_pointers), 0, NULL},
    {"has_no_counts", T_BOOL, offsetof(Codec, has_no_counts), 0, NULL},
    {"is_char", T_BOOL, offsetof(Codec, is_char), 0, NULL},
    {"is_text_char", T_BOOL, offsetof(Codec, is_text_char), 0, NULL},
    {"has_siblings", T_BOOL, offsetof(Codec, has_siblings), 0, NULL},
    {"is_object", T_BOOL, offsetof(Codec, is_object), 0, NULL},
    {"keeps_gil", T_BOOL, offsetof(Codec, keeps_gil), 0, NULL},
    {"open_ended", T_BOOL, offsetof(Codec, open_ended), 0, NULL},
    {0},
};

static PyMethodDef codec_methods[] = {
    {"count_by", METHOD(codec_count_by), METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef codec_properties[] = {
    SET_ONCE("element", element),
    SET_ONCE("_export", export),
    SET_ONCE("leading_fields", leading_fields),
    {"kind", (getter)codec_get_kind, NULL, NULL, NULL},
    {"fields", (getter)codec_get_fields, (setter)codec_set_fields, NULL, NULL},
    {"has_defaults", (getter)codec_has_defaults, NULL, NULL, NULL},
    {0},
};

PyTypeObject CodecType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Codec",
    .tp_basicsize = sizeof(Codec),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)codec_init,
    .tp_traverse = (traverseproc)codec_traverse,
    .tp_clear = (inquiry)codec_clear,
    .tp_dealloc = (destructor)codec_dealloc,
    .tp_methods = codec_methods,
    .tp_members = codec_members,
    .tp_getset = codec_properties,
};

int codec_setup(PyObject *module) {
    codec_attribute = PyUnicode_InternFromString("__codec__");
    scalar_codecs = PyDict_New();
    if (codec_attribute == NULL || scalar_codecs == NULL || numbers_setup() < 0) {
        return -1;
    }
    return module_add(module, (PyTypeObject *[]){&CodecType, &FormulaType, NULL},
                      (PyMethodDef *[]){codec_functions, NULL});
}
