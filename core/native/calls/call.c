/* Calling C. Arguments are converted into a frame and stay pinned until the result is read.
 *
 * A direct signature's frame is the argument registers, then the stack words; one fixed prototype
 * then calls any of them. Every other frame goes to libffi by way of Python. In both, the result
 * comes back at the start of the frame. */
#include "calls/call.h"

#define DIRECT_WORDS (INTEGER_REGISTERS + FLOAT_REGISTERS + STACK_WORDS)

_Thread_local Thread this_thread;

/* C will use a declared number of elements, and at least one struct: a buffer at its limit would
 * have it overrun the block. An empty allocation has room for one, and serves a count of 0. */
static int check_length(Codec *codec, Hold *target, PyObject *label) {
    Py_ssize_t least = Py_MAX(codec->length, codec->element->kind == KIND_STRUCT);
    if (least == 0 || target->block == NULL || target->start == NULL) {
        return 0;
    }
    Py_ssize_t size =
        target->size == UNKNOWN ? block_rest(target->block, target->start) : target->size;
    bool allocated_empty = target->block->storage == ALLOCATED && target->block->size == 0;
    if (size == UNKNOWN || size / least >= codec->element->size ||
        (allocated_empty && codec->length == 0)) {
        return 0;
    }
    hold_release(target);
    PyErr_Format(PyExc_ValueError, "%S takes at least %zd of %S; got a window of %zd bytes%s",
                 label, least, codec->element, size,
                 size ? "" : ". Rewind the buffer, or pass None");
    return -1;
}

/* Converts a value into a slot of at least 8 bytes. Gives 1 if it filled in `target`, which the
 * caller then releases, 0 if not, and -1 for an exception. */
int frame_put(Codec *codec, PyObject *value, PyObject *label, char *slot, Hold *target) {
    if (codec->is_number) {
        Number number;
        if (number_encode(codec, value, label, &number) < 0) {
            return -1;
        }
        memcpy(slot, &number, (size_t)Py_MAX(codec->size, 8));
        return 0;
    }
    if (codec->kind == KIND_STRUCT) {
        if (hold_struct(codec, value, label, target) < 0) {
            return -1;
        }
        memcpy(slot, target->start, (size_t)codec->size);
        return 1;
    }
    if (hold_address(codec, value, label, target) < 0 ||
        (codec->kind == KIND_POINTER && check_length(codec, target, label) < 0)) {
        return -1;
    }
    memcpy(slot, &target->start, sizeof(char *));
    return 1;
}

/* Reads a value that C gave. A pointer into one of the `held` arguments keeps that one alive. */
PyObject *frame_take(Codec *codec, char *slot, const Loans *loans) {
    if (codec->is_number) {
        return number_decode(codec, slot);
    }
    if (codec->kind == KIND_STRUCT) {
        View *copy = struct_allocate(codec->type, codec, 0);
        if (copy) {
            memcpy(copy->data, slot, (size_t)codec->size);
        }
        return (PyObject *)copy;
    }
    Hold result = loans_find(loans, READ(char *, slot));
    PyObject *value = value_of_hold(codec, &result);
    hold_release(&result);
    return value;
}

#if INTEGER_REGISTERS
#define FOUR(array, i) array[i], array[i + 1], array[i + 2], array[i + 3]
#if INTEGER_REGISTERS == 6
#define REGISTERS FOUR(words, 0), words[4], words[5], FOUR(reals, 0), FOUR(reals, 4)
#else
#define REGISTERS FOUR(words, 0), FOUR(words, 4), FOUR(reals, 0), FOUR(reals, 4)
#endif
#define STACK FOUR(stack, 0), FOUR(stack, 4), FOUR(stack, 8), FOUR(stack, 12)

typedef struct {
    uint64_t words[INTEGER_REGISTERS];
    double reals[FLOAT_REGISTERS];
    uint64_t stack[STACK_WORDS];
} DirectFrame;

/* The prototypes are variadic so that the call is right for variadic functions too. A callee
 * ignores the registers and stack words that it has no parameter for. */
static void jump(Codec *signature, void *address, DirectFrame *frame) {
    uint64_t *words = frame->words, *stack = frame->stack;
    double *reals = frame->reals;
    bool deep = signature->length > REGISTER_BYTES;
    Codec *result = signature->element;
    if (result && (result->kind == KIND_FLOAT32 || result->kind == KIND_FLOAT64)) {
        double (*function)(uint64_t, ...) = address;
        double real = deep ? function(REGISTERS, STACK) : function(REGISTERS);
        memcpy(frame, &real, sizeof(real));
    } else {
        uint64_t (*function)(uint64_t, ...) = address;
        words[0] = deep ? function(REGISTERS, STACK) : function(REGISTERS);
    }
}

static int invoke_directly(Function *self, Thread *thread, char *frame) {
    PyThreadState *state = leave_python(self, thread);
    jump(self->pointer.codec, self->pointer.address, (DirectFrame *)frame);
    return_to_python(thread, state);
    return 0;
}
#endif

static int invoke_through_libffi(Function *self, char *frame) {
    PyObject *done = PyObject_CallMethod((PyObject *)self->pointer.codec, "invoke", "NNi",
                                         PyLong_FromVoidPtr(self->pointer.address),
                                         PyLong_FromVoidPtr(frame), (int)self->pointer.release_gil);
    Py_XDECREF(done);
    return done ? 0 : -1;
}

static int invoke(Function *self, char *frame) {
    Thread *thread = current_thread();
    Call call;
    call_begin(thread, &call);
#if INTEGER_REGISTERS
    int status = self->pointer.codec->direct ? invoke_directly(self, thread, frame)
                                             : invoke_through_libffi(self, frame);
#else
    int status = invoke_through_libffi(self, frame);
#endif
    return call_end(thread, &call) < 0 ? -1 : status;
}

static PyObject *call_with_frame(Function *self, PyObject *const *args, char *frame, Loan *held) {
    Codec *signature = self->pointer.codec;
    Loans loans = {held, 0};
    int status = 0;
    for (Py_ssize_t i = 0; status >= 0 && i < PyTuple_GET_SIZE(signature->fields); i++) {
        Field *parameter = (Field *)PyTuple_GET_ITEM(signature->fields, i);
        char *slot = frame + parameter->offset;
        Number number;
        if (number_encode_quickly(parameter->codec, args[i], &number)) {
            memcpy(slot, &number, 8);
            continue;
        }
        status = frame_put(parameter->codec, args[i], parameter->label, slot, loans_next(&loans));
        if (status > 0) {
            loans_add(&loans, false);
        }
    }
    PyObject *result = NULL;
    if (status >= 0 && invoke(self, frame) == 0) {
        Codec *codec = signature->element;
        result = codec == NULL                          ? Py_NewRef(Py_None)
                 : codec->is_integer || codec->is_float ? read_value(codec, NULL, frame)
                                                        : frame_take(codec, frame, &loans);
    }
    loans_end(&loans);
    return result;
}

static PyObject *call_with_heap_frame(Function *self, PyObject *const *args, Py_ssize_t count) {
    char *frame = PyMem_Calloc(1, (size_t)self->pointer.codec->length);
    Loan *held = PyMem_Malloc((size_t)count * sizeof(Loan));
    PyObject *result = frame && held ? call_with_frame(self, args, frame, held) : PyErr_NoMemory();
    PyMem_Free(frame);
    PyMem_Free(held);
    return result;
}

/* Python deals with keywords, defaults, variadics and a wrong count, and then calls again. */
static PyObject *call_irregularly(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                  PyObject *names) {
    PyObject *positional = arguments_as_tuple(args, count);
    PyObject *keywords = positional ? keywords_as_dict(args + count, names) : NULL;
    PyObject *result = keywords ? call_python(PYTHON_CALL, self, positional, keywords) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(keywords);
    return result;
}

PyObject *function_call(PyObject *callable, PyObject *const *args, size_t nargsf, PyObject *names) {
    Function *self = (Function *)callable;
    Codec *signature = self->pointer.codec;
    Py_ssize_t count = PyVectorcall_NARGS(nargsf);
    if (count != PyTuple_GET_SIZE(signature->fields) || signature->variadic ||
        (names && PyTuple_GET_SIZE(names) > 0)) {
        return call_irregularly(callable, args, count, names);
    }
    if (self->pointer.address == NULL) {
        if (function_resolve(&self->pointer) < 0) {
            return NULL;
        }
        if (self->pointer.address == NULL) {
            return PyErr_Format(NullPointerError, "cannot call %S, which is NULL", signature);
        }
    }
    if (!signature->direct) {
        return call_with_heap_frame(self, args, count);
    }
    if (!self->called) {
        self->called = true;
        self->vectorcall = choose_caller(signature);
    }
    _Alignas(8) char frame[8 * DIRECT_WORDS];
    Loan held[DIRECT_WORDS];
    return call_with_frame(self, args, frame, held);
}

static PyObject *get_errno(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromLong(this_thread.error_number);
}

static PyObject *set_errno(PyObject *Py_UNUSED(module), PyObject *value) {
    int number;
    if (!PyArg_Parse(value, "i:set_errno", &number)) {
        return NULL;
    }
    this_thread.error_number = number;
    Py_RETURN_NONE;
}

PyMethodDef call_functions[] = {
    {"get_errno", get_errno, METH_NOARGS,
     "get_errno()\n--\n\nThe `errno` that this thread's last call through structbind left."},
    {"set_errno", set_errno, METH_O,
     "set_errno(value, /)\n--\n\nSet the `errno` that this thread's next call starts with.\n\n"
     "Inside a callback, set the one that C sees when the callback returns."},
    {0},
};
