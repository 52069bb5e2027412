/* Evaluating an sb.Length. Python has parsed it, and has found where its names are. */
#include "codec/formula.h"
#include "codec/numbers.h"

static const Codec *integer_under(const Codec *codec) {
    return codec->is_integer ? codec : codec->element;
}

void formula_capture(const Formula *self, const char *base, Captured *captured) {
    for (int i = 0; i < self->operand_count; i++) {
        const Operand *operand = &self->operands[i];
        const char *place = base + operand->place;
        if (operand->reach == BEHIND_POINTER) {
            captured->words[i] = READ(uintptr_t, place);
            continue;
        }
        place = operand->reach == IN_COPY ? READ(char *, place) + operand->offset : place;
        captured->words[i] = number_read_integer(operand->codec, place);
    }
}

/* False if the operand is behind a NULL pointer. */
static bool read_operand(const Formula *self, const Captured *captured, int index, uint64_t *word) {
    const Operand *operand = &self->operands[index];
    *word = captured->words[index];
    if (operand->reach != BEHIND_POINTER) {
        return true;
    }
    if (*word == 0) {
        return false;
    }
    *word = number_read_integer(operand->codec, (char *)(uintptr_t)*word + operand->offset);
    return true;
}

static bool is_all_ones(const Codec *codec, uint64_t word) {
    int width = codec->kind == KIND_BITS ? codec->bit_width : 8 * (int)codec->size;
    return word == UINT64_MAX || (width >= 32 && word == UINT64_MAX >> (64 - width));
}

static Count count_of(int64_t value) {
    return (Count){value < 0 ? COUNT_INVALID : COUNT_NUMBER,
                   (Py_ssize_t)Py_MAX(Py_MIN(value, PY_SSIZE_T_MAX), 0)};
}

typedef enum { FITS, OVERFLOWS, HAS_NO_VALUE } Outcome;

/* Two negative counts must not make a length by cancelling each other's sign. */
static Outcome apply(char action, int64_t *left, int64_t right) {
    bool overflows = false;
    if (action == '+') {
        overflows = __builtin_add_overflow(*left, right, left);
    } else if (action == '-') {
        overflows = __builtin_sub_overflow(*left, right, left);
    } else if ((*left < 0 && right < 0) || (action == '/' && right == 0)) {
        return HAS_NO_VALUE;
    } else if (action == '*') {
        overflows = __builtin_mul_overflow(*left, right, left);
    } else {
        bool rounded_up = *left % right != 0 && (*left < 0 || right < 0);
        *left = *left / right - rounded_up;
    }
    return overflows ? OVERFLOWS : FITS;
}

Count formula_evaluate(const Formula *self, const Captured *captured) {
    const Count too_large = {COUNT_NUMBER, PY_SSIZE_T_MAX};
    int64_t stack[MAX_OPERANDS];
    int depth = 0;
    stack[0] = 0;
    for (const Step *step = self->steps; step < self->steps + self->step_count; step++) {
        if (step->action == '#') {
            stack[depth++] = step->value;
        } else if (step->action == '$') {
            const Codec *codec = self->operands[step->value].codec;
            uint64_t word;
            if (!read_operand(self, captured, (int)step->value, &word)) {
                return (Count){COUNT_ABSENT, 0};
            }
            bool is_signed = integer_under(codec)->is_signed;
            if (self->step_count == 1 && is_all_ones(codec, word)) {
                return (Count){COUNT_ALL_ONES, (Py_ssize_t)Py_MIN(word, (uint64_t)PY_SSIZE_T_MAX)};
            }
            if (word > INT64_MAX && !is_signed) {
                return too_large;
            }
            stack[depth++] = (int64_t)word;
        } else {
            depth--;
            Outcome outcome = apply(step->action, &stack[depth - 1], stack[depth]);
            if (outcome != FITS) {
                return outcome == OVERFLOWS ? too_large : (Count){COUNT_INVALID, 0};
            }
        }
    }
    return count_of(stack[0]);
}

Py_ssize_t formula_derive(const Formula *self, Py_ssize_t length) {
    Py_ssize_t least, product;
    if (self->times == 0 || __builtin_mul_overflow(length, self->over, &least)) {
        return UNKNOWN;
    }
    Py_ssize_t value = least / self->times + (least % self->times != 0);
    bool gives_length =
        !__builtin_mul_overflow(value, self->times, &product) && product / self->over == length;
    return gives_length ? value : UNKNOWN;
}

static PyObject *explain_operand(const Formula *self, const Captured *captured, int index) {
    const Operand *operand = &self->operands[index];
    uint64_t word;
    if (!read_operand(self, captured, index, &word)) {
        return PyUnicode_FromFormat("%U is behind NULL", operand->name);
    }
    return integer_under(operand->codec)->is_signed
               ? PyUnicode_FromFormat("%U is %lld", operand->name, (long long)word)
               : PyUnicode_FromFormat("%U is %llu", operand->name, (unsigned long long)word);
}

PyObject *formula_explain(const Formula *self, const Captured *captured) {
    if (self->step_count == 1 && self->operand_count == 1) {
        return explain_operand(self, captured, 0);
    }
    Count count = formula_evaluate(self, captured);
    PyObject *text = count.kind != COUNT_NUMBER || count.value == PY_SSIZE_T_MAX
                         ? PyUnicode_FromFormat("%U is out of range", self->text)
                         : PyUnicode_FromFormat("%U is %zd", self->text, count.value);
    for (int i = 0; text && i < self->operand_count; i++) {
        PyObject *operand = explain_operand(self, captured, i);
        const char *joint = i == 0 ? ", where" : " and";
        Py_SETREF(text, operand ? PyUnicode_FromFormat("%U%s %U", text, joint, operand) : NULL);
        Py_XDECREF(operand);
    }
    return text;
}

static int read_parts(Formula *self, PyObject *steps, PyObject *operands) {
    self->steps = PyMem_New(Step, PyTuple_GET_SIZE(steps));
    self->operands = PyMem_New(Operand, PyTuple_GET_SIZE(operands));
    if (self->steps == NULL || self->operands == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    for (; self->step_count < PyTuple_GET_SIZE(steps); self->step_count++) {
        int action;
        long long value;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(steps, self->step_count), "CL", &action, &value)) {
            return -1;
        }
        self->steps[self->step_count] = (Step){(char)action, value};
    }
    for (; self->operand_count < PyTuple_GET_SIZE(operands); self->operand_count++) {
        Operand *operand = &self->operands[self->operand_count];
        int reach;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(operands, self->operand_count), "UO!innn",
                              &operand->name, &CodecType, &operand->codec, &reach, &operand->source,
                              &operand->place, &operand->offset)) {
            return -1;
        }
        operand->reach = (Reach)reach;
        Py_INCREF(operand->name);
        Py_INCREF(operand->codec);
    }
    return 0;
}

static PyObject *formula_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *text, *steps, *operands;
    Py_ssize_t times, over;
    if (!PyArg_ParseTuple(args, "UO!O!nn", &text, &PyTuple_Type, &steps, &PyTuple_Type, &operands,
                          &times, &over)) {
        return NULL;
    }
    Formula *self = (Formula *)type->tp_alloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    self->text = Py_NewRef(text);
    self->times = times;
    self->over = over;
    if (read_parts(self, steps, operands) < 0) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* The codec of an integer leads to no formula, so the garbage collector need not know of these. */
static void formula_dealloc(Formula *self) {
    for (int i = 0; i < self->operand_count; i++) {
        Py_DECREF(self->operands[i].name);
        Py_DECREF(self->operands[i].codec);
    }
    Py_DECREF(self->text);
    PyMem_Free(self->operands);
    PyMem_Free(self->steps);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *derive_for_python(Formula *self, PyObject *argument) {
    Py_ssize_t length = PyLong_AsSsize_t(argument);
    if (length == -1 && PyErr_Occurred()) {
        return NULL;
    }
    Py_ssize_t value = formula_derive(self, length);
    return value == UNKNOWN ? Py_NewRef(Py_None) : PyLong_FromSsize_t(value);
}

static PyMethodDef formula_methods[] = {
    {"derive", METHOD(derive_for_python), METH_O, NULL},
    {0},
};

PyTypeObject FormulaType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Formula",
    .tp_basicsize = sizeof(Formula),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = formula_new,
    .tp_dealloc = (destructor)formula_dealloc,
    .tp_methods = formula_methods,
};
