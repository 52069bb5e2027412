/* A struct's field, as the descriptor that its class holds. */
#include "views/views.h"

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
    Py_XDECREF(self->length);
    PyObject_GC_Del(self);
}

static PyMemberDef field_members[] = {
    {"name", T_OBJECT, offsetof(Field, name), READONLY, NULL},
    {"label", T_OBJECT, offsetof(Field, label), READONLY, NULL},
    {"codec", T_OBJECT, offsetof(Field, codec), READONLY, NULL},
    {"length", T_OBJECT, offsetof(Field, length), READONLY, NULL},
    {"count", T_OBJECT, offsetof(Field, count), READONLY, NULL},
    {"constant", T_BOOL, offsetof(Field, constant), 0, NULL},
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
