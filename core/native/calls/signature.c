/* Parameters and signatures, which Python fills in once from a declaration and its plan. */
#include "calls/records.h"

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
    self->kept_by = self->until = self->consumed_by = self->borrowed_from = NO_INDEX;
    self->recorded_by = self->recorded_at = self->recorded_member = NO_INDEX;
    self->loan = self->handover = NO_INDEX;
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
    Py_VISIT((PyObject *)self->accepted[0]);
    Py_VISIT((PyObject *)self->accepted[1]);
    Py_VISIT(self->array_dtype);
    Py_VISIT(self->deallocator);
    Py_VISIT(self->retain);
    Py_VISIT(self->parent_type);
    Py_VISIT(self->fails);
    Py_VISIT(self->target);
    Py_VISIT(self->borrowed_member);
    Py_VISIT(self->length_function);
    Py_VISIT(self->default_value);
    for (int i = 0; self->buffers && i < REMEMBERED_BUFFERS; i++) {
        Py_VISIT((PyObject *)self->buffers[i].type);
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
    Py_XDECREF((PyObject *)self->accepted[0]);
    Py_XDECREF((PyObject *)self->accepted[1]);
    Py_XDECREF(self->array_dtype);
    Py_XDECREF(self->formula);
    Py_XDECREF(self->deallocator);
    Py_XDECREF(self->retain);
    Py_XDECREF(self->parent_type);
    Py_XDECREF(self->fails);
    Py_XDECREF(self->target);
    Py_XDECREF(self->borrowed_member);
    Py_XDECREF(self->length_function);
    Py_XDECREF(self->default_value);
    for (int i = 0; self->buffers && i < REMEMBERED_BUFFERS; i++) {
        Py_XDECREF((PyObject *)self->buffers[i].type);
        Py_XDECREF(self->buffers[i].contents);
    }
    PyMem_Free(self->buffers);
    PyObject_GC_Del(self);
}

#define CONTRACT(name, type) {#name, type, offsetof(Parameter, name), 0, NULL}

/* Python sets the contracts before it gives the parameter to a signature. */
static PyMemberDef parameter_members[] = {
    {"name", T_OBJECT, offsetof(Parameter, name), READONLY, NULL},
    {"label", T_OBJECT, offsetof(Parameter, label), READONLY, NULL},
    {"codec", T_OBJECT, offsetof(Parameter, codec), READONLY, NULL},
    {"default", T_OBJECT_EX, offsetof(Parameter, default_value), 0, NULL},
    CONTRACT(written, T_BOOL),
    CONTRACT(reads_only, T_BOOL),
    CONTRACT(not_null, T_BOOL),
    CONTRACT(constant, T_BOOL),
    CONTRACT(is_id, T_BOOL),
    CONTRACT(kept, T_BOOL),
    CONTRACT(consumed, T_BOOL),
    CONTRACT(unless_failed, T_BOOL),
    CONTRACT(notifies, T_BOOL),
    CONTRACT(kept_by, T_PYSSIZET),
    CONTRACT(until, T_PYSSIZET),
    CONTRACT(consumed_by, T_PYSSIZET),
    CONTRACT(borrowed_from, T_PYSSIZET),
    CONTRACT(recorded_by, T_PYSSIZET),
    CONTRACT(recorded_at, T_PYSSIZET),
    CONTRACT(recorded_member, T_PYSSIZET),
    CONTRACT(ends, T_INT),
    CONTRACT(length, T_PYSSIZET),
    CONTRACT(borrowed_member, T_OBJECT),
    CONTRACT(formula, T_OBJECT),
    CONTRACT(length_function, T_OBJECT),
    CONTRACT(deallocator, T_OBJECT),
    CONTRACT(retain, T_OBJECT),
    CONTRACT(parent_type, T_OBJECT),
    CONTRACT(fails, T_OBJECT),
    CONTRACT(target, T_OBJECT),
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
    Formula *formula = parameter->formula;
    Parameter *count = formula && formula_is_bare_name(formula)
                           ? self->parameters[formula->operands[0].source]
                           : NULL;
    Codec *element = parameter->codec->element;
    if (count && count->quick == QUICK_INTEGER && element && element->size <= INT32_MAX) {
        parameter->length_place = count->pieces[0].place;
        parameter->length_unit = (uint32_t)element->size;
    }
    return parameter->length_unit > 0;
}

bool is_simple_deallocator(PyObject *deallocator) {
    if (!is_function(deallocator)) {
        return !PyUnicode_Check(deallocator);
    }
    Function *function = (Function *)deallocator;
    return signature_of(function)->count == 1 && function->loader == NULL;
}

/* Gives whether the value, which may be NULL, names the result. */
static bool note_new_owner(Signature *self, Parameter *value) {
    Py_ssize_t index = value ? Py_MAX(value->borrowed_from, value->consumed_by) : NO_INDEX;
    if (is_new_owner(self, index)) {
        value->names_new_owner = self->names_new_owner = self->needs_steps = true;
    }
    return index == self->count;
}

static void summarise(Signature *self) {
    Parameter *result = self->result;
    bool result_keeps = false, has_lengths = false, lengths_are_inline = true;
    self->needs_steps = self->check || (result && (has_length(result) || result->length_function));
    self->word_for_word =
        self->in_words && (result == NULL || (result->value_bits && !result->is_id));
    self->is_bare = self->check == NULL && !(result && (result->fails || result->by_address));
    for (Py_ssize_t i = 0; i < self->count; i++) {
        Parameter *parameter = self->parameters[i], *target = parameter->target;
        self->word_for_word &= parameter->piece_count == 1 && parameter->pieces[0].place == 8 * i;
        if (is_address(parameter->codec) || parameter->codec->holds_pointers) {
            parameter->loan = self->loan_count++;
        }
        if (target || parameter->deallocator) {
            parameter->handover = self->handover_count++;
        }
        result_keeps |= parameter->kept_by == self->count;
        result_keeps |= note_new_owner(self, parameter);
        result_keeps |= note_new_owner(self, target);
        has_lengths |= has_length(parameter);
        lengths_are_inline &= !has_length(parameter) || find_length_place(self, parameter);
        self->needs_steps |=
            parameter->kept || parameter->consumed || parameter->borrowed_from != NO_INDEX;
        self->has_kept |= parameter->kept;
        self->has_consumed |= parameter->consumed || parameter->ends == ENDS_BORROWED ||
                              parameter->ends == ENDS_ITEMS;
        self->has_records |= parameter->ends || parameter->recorded_by != NO_INDEX;
        self->needs_steps |= self->has_records;
        self->reads_arguments |= parameter->recorded_at != NO_INDEX;
        self->has_callbacks |= parameter->codec->kind == KIND_FUNCTION;
        self->reads_arguments |= target && target->formula;
        self->is_bare &= !parameter->by_address && !(target && target->fails);
    }
    note_new_owner(self, result);
    if (result && result->deallocator &&
        (result_keeps || result->retain || result->parent_type ||
         !is_simple_deallocator(result->deallocator))) {
        result->handover = self->handover_count++;
    }
    self->reads_arguments |= result && result->formula;
    self->can_fail = result && result->fails;
    self->result_by_address = result && result->by_address;
    self->fits_stack = self->frame_size <= STACK_FRAME_BYTES && self->frame_alignment <= 16;
    self->is_bare &= self->fits_stack && self->loan_count <= USUAL_LOANS;
    self->has_lengths = has_lengths;
    /* A pointer that a callback gives back may have to last as long as the call. */
    for (Py_ssize_t i = 0; self->has_callbacks && i < self->count; i++) {
        const Signature *callback = (Signature *)self->parameters[i]->codec->signature;
        self->needs_steps |=
            callback && callback->result && callback->result->codec->holds_pointers;
    }
    /* A callback on another thread must recognise pointers into the other arguments. */
    bool shares_loans = self->has_callbacks && self->loan_count > 1;
    self->is_plain =
        !self->needs_steps && lengths_are_inline && self->handover_count == 0 && !shares_loans;
}

static int signature_init(Signature *self, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *name, *parameters, *result, *check;
    int variadic, in_words;
    if (!PyArg_ParseTuple(args, "UO!OpO(nnnp)(nn)", &name, &PyTuple_Type, &parameters, &result,
                          &variadic, &check, &self->stack_size, &self->stack_alignment,
                          &self->detail, &in_words, &self->frame_size, &self->frame_alignment)) {
        return -1;
    }
    self->name = Py_NewRef(name);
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
    Py_XDECREF(self->name);
    Py_XDECREF(self->variants);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef signature_members[] = {
    {"parameters", T_OBJECT, offsetof(Signature, parameter_tuple), READONLY, NULL},
    {"result", T_OBJECT, offsetof(Signature, result), READONLY, NULL},
    {"frees_at_zero", T_BOOL, offsetof(Signature, frees_at_zero), 0, NULL},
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
