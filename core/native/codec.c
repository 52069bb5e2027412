/* Codecs and fields: the tables that Python fills in and every access reads. */
#include "access.h"

static const char *const KIND_NAMES[] = {
    "int8",    "int16",   "int32",   "int64",   "uint8",       "uint16",  "uint32",
    "uint64",  "float32", "float64", "float16", "long double", "bool",    "bits",
    "swapped", "enum",    "text",    "bytes",   "string",      "pointer", "function",
    "struct",  "array",   "void",    "opaque",
};

static Field *no_fields[1];
static PyObject *codec_attribute;
static PyObject *scalar_codecs; /* id of a scalar alias -> its codec; the aliases never die. */

int codec_setup(void) {
    codec_attribute = PyUnicode_InternFromString("__codec__");
    scalar_codecs = PyDict_New();
    return codec_attribute && scalar_codecs ? 0 : -1;
}

static Codec *lookup_codec(PyTypeObject *type) {
    PyObject *codec = _PyType_Lookup(type, codec_attribute);
    bool valid =
        codec && (Py_TYPE(codec)->tp_base == &CodecType || PyObject_TypeCheck(codec, &CodecType));
    return valid ? (Codec *)codec : NULL;
}

/* Borrowed from the class. */
Codec *codec_of_class(PyTypeObject *type, Kind kind) {
    Codec *codec = lookup_codec(type);
    if (codec && codec->kind == kind) {
        return codec;
    }
    const char *remedy = kind == STRUCT ? "subclass it and declare fields"
                         : kind == FUNCTION
                             ? "give it a signature, as in Function[[sb.c_int], None]"
                             : "give it an element type, as in Pointer[sb.int32]";
    return (Codec *)PyErr_Format(PyExc_TypeError, "%s is not a C type yet; %s", type->tp_name,
                                 remedy);
}

/* Finds a pointer's target on first use, or raises why it has none. Borrowed from the codec. */
Codec *codec_resolve(Codec *pointer) {
    PyObject *element = PyObject_CallMethod((PyObject *)pointer, "target", NULL);
    Py_XDECREF(element);
    return element ? pointer->element : NULL;
}

/* Whether memory that holds `given` may be used as `wanted`; -1 for an exception. */
int codec_accepts(Codec *wanted, Codec *given) {
    if (wanted == given || (wanted->kind == given->kind && wanted->kind <= BOOL)) {
        return 1;
    }
    PyObject *answer = PyObject_CallMethod((PyObject *)wanted, "accepts", "O", given);
    int accepted = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return accepted;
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
    return PyObject_CallMethod(generic, "_specialise", "(O)", item);
}

static PyObject *register_scalar(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *identity, *codec;
    if (!PyArg_ParseTuple(args, "O!O!", &PyLong_Type, &identity, &CodecType, &codec) ||
        PyDict_SetItem(scalar_codecs, identity, codec) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

PyMethodDef codec_functions[] = {
    {"register_scalar", register_scalar, METH_VARARGS, NULL},
    {0},
};

static int codec_init(Codec *self, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *kind;
    if (!PyArg_ParseTuple(args, "snn", &kind, &self->size, &self->alignment)) {
        return -1;
    }
    self->table = self->table ? self->table : no_fields;
    for (Kind candidate = INT8; candidate <= OPAQUE; candidate++) {
        if (strcmp(kind, KIND_NAMES[candidate]) == 0) {
            self->kind = candidate;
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

static PyObject *codec_get_fields(Codec *self, void *Py_UNUSED(closure)) {
    return self->fields ? Py_NewRef(self->fields) : PyTuple_New(0);
}

static PyObject *codec_get_kind(Codec *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(KIND_NAMES[self->kind]);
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
    {"element", T_OBJECT, offsetof(Codec, element), 0, NULL},
    {"flexible", T_OBJECT, offsetof(Codec, flexible), 0, NULL},
    {"members", T_OBJECT, offsetof(Codec, members), 0, NULL},
    {"derived", T_OBJECT, offsetof(Codec, derived), 0, NULL},
    {"shift", T_INT, offsetof(Codec, shift), 0, NULL},
    {"big_endian", T_BOOL, offsetof(Codec, big_endian), 0, NULL},
    {"holds_pointers", T_BOOL, offsetof(Codec, holds_pointers), 0, NULL},
    {"open_ended", T_BOOL, offsetof(Codec, open_ended), 0, NULL},
    {"direct", T_BOOL, offsetof(Codec, direct), 0, NULL},
    {"variadic", T_BOOL, offsetof(Codec, variadic), 0, NULL},
    {0},
};

static PyGetSetDef codec_properties[] = {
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
    .tp_members = codec_members,
    .tp_getset = codec_properties,
};

static PyObject *field_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name, *label, *codec;
    Py_ssize_t offset;
    if (!PyArg_ParseTuple(args, "UUO!n", &name, &label, &CodecType, &codec, &offset)) {
        return NULL;
    }
    Field *self = (Field *)type->tp_alloc(type, 0);
    if (self) {
        self->name = Py_NewRef(name);
        PyUnicode_InternInPlace(&self->name);
        self->label = Py_NewRef(label);
        self->codec = (Codec *)Py_NewRef(codec);
        self->offset = offset;
    }
    return (PyObject *)self;
}

/* As a descriptor a field only lends its name, so it cannot be applied to the wrong layout. */
static int check_member(Field *self, PyObject *instance) {
    if (PyObject_TypeCheck(instance, &StructType) &&
        codec_find_field(((View *)instance)->codec, self->name)) {
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "%U is no field of %s", self->label, Py_TYPE(instance)->tp_name);
    return -1;
}

static PyObject *field_get(Field *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    if (instance == NULL) {
        return Py_NewRef(self);
    }
    return check_member(self, instance) < 0 ? NULL : StructType.tp_getattro(instance, self->name);
}

static int field_set(Field *self, PyObject *instance, PyObject *value) {
    return check_member(self, instance) < 0 ? -1
                                            : StructType.tp_setattro(instance, self->name, value);
}

static PyObject *field_repr(Field *self) {
    return PyUnicode_FromFormat("<field %U: %S at %zd>", self->label, self->codec, self->offset);
}

static int field_traverse(Field *self, visitproc visit, void *arg) {
    Py_VISIT(self->codec);
    return 0;
}

static void field_dealloc(Field *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->name);
    Py_DECREF(self->label);
    Py_DECREF(self->codec);
    PyObject_GC_Del(self);
}

static PyMemberDef field_members[] = {
    {"name", T_OBJECT, offsetof(Field, name), READONLY, NULL},
    {"label", T_OBJECT, offsetof(Field, label), READONLY, NULL},
    {"codec", T_OBJECT, offsetof(Field, codec), READONLY, NULL},
    {"offset", T_PYSSIZET, offsetof(Field, offset), READONLY, NULL},
    {0},
};

PyTypeObject FieldType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Field",
    .tp_basicsize = sizeof(Field),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = field_new,
    .tp_descr_get = (descrgetfunc)field_get,
    .tp_descr_set = (descrsetfunc)field_set,
    .tp_repr = (reprfunc)field_repr,
    .tp_traverse = (traverseproc)field_traverse,
    .tp_dealloc = (destructor)field_dealloc,
    .tp_members = field_members,
};
