/* Parameters and signatures, which Python fills in once from a declaration and its plan. */
#include "calls/signature.h"

static Quick quick_kind(const Parameter *self) {
    const Codec *codec = self->codec->kind == KIND_ENUM ? self->codec->element : self->codec;
    size_t word = is_address(codec) ? sizeof(void *) : 8;
    if (self->by_address) {
        return QUICK_NONE;
    }
    if (codec->kind == KIND_STRUCT || codec->kind == KIND_ARRAY) {
        return codec->holds_pointers ? QUICK_LENT_STRUCT : QUICK_AGGREGATE;
    }
    if (self->piece_count != 1 || self->pieces[0].size != word) {
        return QUICK_NONE;
    }
    switch (codec->kind) {
    case KIND_FLOAT64:
        return QUICK_DOUBLE;
    case KIND_FLOAT32:
        return QUICK_FLOAT;
    case KIND_POINTER:
        return QUICK_POINTER;
    case KIND_STRING:
        return codec_is_wide(codec) ? QUICK_NONE : QUICK_TEXT;
    case KIND_FUNCTION:
        return QUICK_FUNCTION;
    default:
        return codec->is_integer || codec->kind == KIND_BOOL ? QUICK_INTEGER : QUICK_NONE;
    }
}

static void set_range(Parameter *self) {
    const Codec *codec = self->codec->kind == KIND_ENUM ? self->codec->element : self->codec;
    size_t bits = codec->kind == KIND_BOOL ? 1 : 8 * (size_t)codec->size - codec->is_signed;
    self->high = bits >= 8 * sizeof(Py_ssize_t) - 1 ? PY_SSIZE_T_MAX : ((Py_ssize_t)1 << bits) - 1;
    self->low = codec->is_signed ? -self->high - 1 : 0;
    if (self->codec->is_integer) {
        self->value_bits = UINT64_MAX >> (64 - 8 * codec->size);
        self->sign_bit = codec->is_signed ? (uint64_t)1 << bits : 0;
    }
}

static int read_pieces(Parameter *self, PyObject *pieces) {
    if (PyTuple_GET_SIZE(pieces) > MAX_PIECES) {
        PyErr_SetString(PyExc_SystemError, "a plan has too many pieces for one value");
        return -1;
    }
    for (; self->piece_count < PyTuple_GET_SIZE(pieces); self->piece_count++) {
        Piece *piece = &self->pieces[self->piece_count];
        PyObject *item = PyTuple_GET_ITEM(pieces, self->piece_count);
        if (!PyArg_ParseTuple(item, "III", &piece->from, &piece->size, &piece->place)) {
            return -1;
        }
    }
    return 0;
}

static PyObject *parameter_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name, *label, *codec, *pieces;
    Py_ssize_t copy_place;
    if (!PyArg_ParseTuple(args, "UUO!O!n", &name, &label, &CodecType, &codec, &PyTuple_Type,
                          &pieces, &copy_place)) {
        return NULL;
    }
    Parameter *self = (Parameter *)type->tp_alloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    self->name = Py_NewRef(name);
    PyUnicode_InternInPlace(&self->name);
    self->label = Py_NewRef(label);
    self->codec = (Codec *)Py_NewRef(codec);
    self->by_address = copy_place != NO_INDEX;
    self->copy_place = copy_place;
    self->length = UNKNOWN;
    self->length_from = self->kept_by = self->loan = NO_INDEX;
    if (read_pieces(self, pieces) < 0) {
        Py_DECREF(self);
        return NULL;
    }
    self->quick = quick_kind(self);
    if (self->quick == QUICK_INTEGER) {
        set_range(self);
    }
    return (PyObject *)self;
}

static int parameter_traverse(Parameter *self, visitproc visit, void *arg) {
    Py_VISIT(self->codec);
    Py_VISIT(self->accepted[0]);
    Py_VISIT(self->accepted[1]);
    Py_VISIT(self->array_dtype);
    Py_VISIT(self->deallocator);
    Py_VISIT(self->default_value);
    for (int i = 0; self->buffers && i < REMEMBERED_BUFFERS; i++) {
        Py_VISIT(self->buffers[i].type);
        Py_VISIT(self->buffers[i].contents);
    }
    return 0;
}

/* There is no tp_clear: every cycle through a parameter also passes through a codec. */
static void parameter_dealloc(Parameter *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->name);
    Py_DECREF(self->label);
    Py_DECREF(self->codec);
    Py_XDECREF(self->accepted[0]);
    Py_XDECREF(self->accepted[1]);
    Py_XDECREF(self->array_dtype);
    Py_XDECREF(self->deallocator);
    Py_XDECREF(self->default_value);
    for (int i = 0; self->buffers && i < REMEMBERED_BUFFERS; i++) {
        Py_XDECREF(self->buffers[i].type);
        Py_XDECREF(self->buffers[i].contents);
    }
    PyMem_Free(self->buffers);
    PyObject_GC_Del(self);
}

/* Python sets the contracts before it gives the parameter to a signature. */
static PyMemberDef parameter_members[] = {
    {"name", T_OBJECT, offsetof(Parameter, name), READONLY, NULL},
    {"label", T_OBJECT, offsetof(Parameter, label), READONLY, NULL},
    {"codec", T_OBJECT, offsetof(Parameter, codec), READONLY, NULL},
    {"default", T_OBJECT_EX, offsetof(Parameter, default_value), 0, NULL},
    {"takes_str", T_BOOL, offsetof(Parameter, takes_str), 0, NULL},
    {"takes_strs", T_BOOL, offsetof(Parameter, takes_strs), 0, NULL},
    {"written", T_BOOL, offsetof(Parameter, written), 0, NULL},
    {"kept", T_BOOL, offsetof(Parameter, kept), 0, NULL},
    {"kept_by", T_PYSSIZET, offsetof(Parameter, kept_by), 0, NULL},
    {"length", T_PYSSIZET, offsetof(Parameter, length), 0, NULL},
    {"length_from", T_PYSSIZET, offsetof(Parameter, length_from), 0, NULL},
    {"deallocator", T_OBJECT, offsetof(Parameter, deallocator), 0, NULL},
    {0},
};

PyTypeObject ParameterType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Parameter",
    .tp_basicsize = sizeof(Parameter),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = parameter_new,
    .tp_traverse = (traverseproc)parameter_traverse,
    .tp_dealloc = (destructor)parameter_dealloc,
    .tp_members = parameter_members,
};

/* Lets a call check a length inline, if the count is an integer and the element's size is known. */
static bool find_length_place(Signature *self, Parameter *parameter) {
    Parameter *count =
        parameter->length_from == NO_INDEX ? NULL : self->parameters[parameter->length_from];
    Codec *element = parameter->codec->element;
    if (count && count->quick == QUICK_INTEGER && element && element->size <= INT32_MAX) {
        parameter->length_place = count->pieces[0].place;
        parameter->length_unit = (uint32_t)element->size;
    }
    return parameter->length_unit > 0;
}

static void summarise(Signature *self) {
    Parameter *result = self->result;
    bool has_lengths = false;
    bool has_others = result && result->length_from != NO_INDEX;
    self->word_for_word = self->in_words && (result == NULL || result->value_bits);
    for (Py_ssize_t i = 0; i < self->count; i++) {
        Parameter *parameter = self->parameters[i];
        self->word_for_word &= parameter->piece_count == 1 && parameter->pieces[0].place == 8 * i;
        if (is_address(parameter->codec) || parameter->codec->holds_pointers) {
            parameter->loan = self->loan_count++;
        }
        self->result_keeps |= parameter->kept_by == self->count;
        has_lengths |= has_length(parameter);
        has_others |= has_length(parameter) && !find_length_place(self, parameter);
        has_others |= parameter->kept || parameter->deallocator;
    }
    self->has_contracts = has_lengths || has_others;
    self->has_only_lengths = !has_others;
    self->result_by_address = result && result->by_address;
    self->fits_stack = self->frame_size <= STACK_FRAME_BYTES && self->frame_alignment <= 16;
    self->takes_bare_address = self->count == 1 && is_address(self->parameters[0]->codec) &&
                               self->fits_stack && !self->has_contracts && self->check == NULL &&
                               !self->result_by_address && !(result && result->deallocator);
}

static int signature_init(Signature *self, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *parameters, *result, *check;
    int variadic, in_words;
    if (!PyArg_ParseTuple(args, "O!OpO(nnnp)(nn)", &PyTuple_Type, &parameters, &result, &variadic,
                          &check, &self->stack_size, &self->stack_alignment, &self->detail,
                          &in_words, &self->frame_size, &self->frame_alignment)) {
        return -1;
    }
    self->parameter_tuple = Py_NewRef(parameters);
    self->parameters = (Parameter **)PySequence_Fast_ITEMS(parameters);
    self->count = PyTuple_GET_SIZE(parameters);
    self->result = result == Py_None ? NULL : (Parameter *)Py_NewRef(result);
    self->check = check == Py_None ? NULL : Py_NewRef(check);
    self->variadic = variadic;
    self->in_words = in_words;
    summarise(self);
    return 0;
}

static int signature_traverse(Signature *self, visitproc visit, void *arg) {
    Py_VISIT(self->parameter_tuple);
    Py_VISIT(self->result);
    Py_VISIT(self->check);
    Py_VISIT(self->variants);
    return 0;
}

static void signature_dealloc(Signature *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->parameter_tuple);
    Py_XDECREF(self->result);
    Py_XDECREF(self->check);
    Py_XDECREF(self->variants);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef signature_members[] = {
    {"parameters", T_OBJECT, offsetof(Signature, parameter_tuple), READONLY, NULL},
    {"result", T_OBJECT, offsetof(Signature, result), READONLY, NULL},
    {"variadic", T_BOOL, offsetof(Signature, variadic), READONLY, NULL},
    {"check", T_OBJECT, offsetof(Signature, check), READONLY, NULL},
    {0},
};

PyTypeObject SignatureType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Signature",
    .tp_basicsize = sizeof(Signature),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)signature_init,
    .tp_traverse = (traverseproc)signature_traverse,
    .tp_dealloc = (destructor)signature_dealloc,
    .tp_members = signature_members,
};
