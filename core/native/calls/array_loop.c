/* Calling a function of numbers for each element of some arrays.
 *
 * _calls/vectorize.py has checked and converted the arrays, and given them one shape. It then calls
 * `advance` as it would any C function, so the GIL, errno and the exceptions of callbacks are dealt
 * with as in any call. `advance` returns every few milliseconds, so that Python sees Ctrl-C. */
#include "calls/array_loop.h"
#include "calls/jump.h"

#define SLICE_NANOSECONDS 20000000
/* The clock is read after one call, and then after twice as many each time that they were quick. */
#define QUICK_NANOSECONDS 2000
#define MOST_BETWEEN_READINGS 256

/* A parameter's array, or the result's. */
typedef struct {
    Py_buffer buffer;
    char *next;
    Py_ssize_t step; /* In the innermost dimension. */
    /* For a value that travels in one word, its type and its place in the frame. */
    Kind kind;
    uint32_t place;
} Stream;

typedef struct ArrayLoop ArrayLoop;

/* Makes `count` calls, with the elements from each stream's `next` on. */
typedef void Kernel(const ArrayLoop *self, Py_ssize_t count);

struct ArrayLoop {
    PyObject_HEAD
    Function *function;
    Signature *signature; /* Borrowed from the function. */
    Kernel *kernel;
    Stream *streams; /* One for each parameter, and then one for the result if there is one. */
    Py_ssize_t stream_count;
    /* The last dimensions form one row, as far as every stream goes through them in even steps. */
    int outer_rank;
    Py_ssize_t row_length, done, total;
};

static const Codec *stored_as(const Parameter *value) {
    return value->codec->kind == KIND_ENUM ? value->codec->element : value->codec;
}

#ifndef CONVENTION_LIBFFI

static ALWAYS_INLINE void put_element(const Parameter *parameter, const char *element,
                                      char *frame) {
    const Codec *codec = stored_as(parameter);
    Number number = {.bytes = {0}};
    if (codec->is_integer) {
        number.word = number_read_integer(codec, element);
    } else {
        copy_piece((char *)&number, element, (size_t)codec->size);
    }
    if (parameter->by_address) {
        char *copy = memcpy(frame + parameter->copy_place, &number, (size_t)codec->size);
        scatter(parameter, &copy, frame);
    } else {
        scatter(parameter, &number, frame);
    }
}

static void call_through_frame(const ArrayLoop *self, Py_ssize_t count) {
    const Signature *signature = self->signature;
    const Parameter *result = signature->result;
    const Stream *streams = self->streams, *out = &streams[signature->count];
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    for (Py_ssize_t i = 0; i < count; i++) {
        for (Py_ssize_t j = 0; j < signature->count; j++) {
            put_element(signature->parameters[j], streams[j].next + i * streams[j].step, frame);
        }
        Number number;
        const char *value =
            signature->result_by_address ? frame + result->copy_place : (char *)&number;
        if (signature->result_by_address) {
            scatter(result, &value, frame);
        }
        jump(signature, self->function->pointer.address, frame, UNKNOWN);
        if (result && !signature->result_by_address) {
            gather(result, &number, frame);
        }
        if (result) {
            copy_piece(out->next + i * out->step, value, (size_t)result->codec->size);
        }
    }
}

/* An integer is extended to 64 bits as its type says, and a float keeps its bits. */
static ALWAYS_INLINE uint64_t word_of(Kind kind, const char *element) {
    if (kind == KIND_FLOAT64 || kind == KIND_INT64 || kind == KIND_UINT64) {
        return READ(uint64_t, element);
    }
    if (kind == KIND_INT32) {
        return (uint64_t)READ(int32_t, element);
    }
    if (kind == KIND_FLOAT32 || kind == KIND_UINT32) {
        return READ(uint32_t, element);
    }
    return kind == KIND_INT16    ? (uint64_t)READ(int16_t, element)
           : kind == KIND_UINT16 ? READ(uint16_t, element)
           : kind == KIND_INT8   ? (uint64_t)READ(int8_t, element)
                                 : READ(uint8_t, element);
}

/* The same as call_through_frame, for values that each travel in one word. */
static void call_with_words(const ArrayLoop *self, Py_ssize_t count) {
    const Signature *signature = self->signature;
    const Stream *out = self->streams + signature->count;
    void *address = self->function->pointer.address;
    size_t size = signature->result ? (size_t)signature->result->codec->size : 0;
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    for (Py_ssize_t i = 0; i < count; i++) {
        for (const Stream *in = self->streams; in < out; in++) {
            memcpy(frame + in->place, &(uint64_t){word_of(in->kind, in->next + i * in->step)}, 8);
        }
        jump(signature, address, frame, UNKNOWN);
        if (size) {
            copy_piece(out->next + i * out->step, frame + out->place, size);
        }
    }
}

static bool is_one_word(const Parameter *value) {
    return value->quick == QUICK_INTEGER || value->quick == QUICK_DOUBLE ||
           value->quick == QUICK_FLOAT;
}

static bool takes_words(const Signature *signature) {
    bool all = signature->result == NULL || is_one_word(signature->result);
    for (Py_ssize_t i = 0; all && i < signature->count; i++) {
        all = is_one_word(signature->parameters[i]);
    }
    return all;
}

/* For a function whose parameters and result all have one type, the compiler makes the call. */
#define ELEMENT(type, index) READ(type, next[index] + i * step[index])
#define KERNEL(name, type, arity, prototype, arguments)                                            \
    static void name(const ArrayLoop *self, Py_ssize_t count) {                                    \
        type(*function) prototype = (type(*) prototype)self->function->pointer.address;            \
        char *next[arity + 1];                                                                     \
        Py_ssize_t step[arity + 1];                                                                \
        for (int j = 0; j <= arity; j++) {                                                         \
            next[j] = self->streams[j].next;                                                       \
            step[j] = self->streams[j].step;                                                       \
        }                                                                                          \
        for (Py_ssize_t i = 0; i < count; i++) {                                                   \
            type value = function arguments;                                                       \
            memcpy(next[arity] + i * step[arity], &value, sizeof(type));                           \
        }                                                                                          \
    }
#define KERNELS(name, type)                                                                        \
    KERNEL(name##_1, type, 1, (type), (ELEMENT(type, 0)))                                          \
    KERNEL(name##_2, type, 2, (type, type), (ELEMENT(type, 0), ELEMENT(type, 1)))                  \
    KERNEL(name##_3, type, 3, (type, type, type),                                                  \
           (ELEMENT(type, 0), ELEMENT(type, 1), ELEMENT(type, 2)))

KERNELS(doubles, double)
KERNELS(floats, float)
KERNELS(ints, int32_t)
KERNELS(longs, int64_t)

static Kernel *choose_kernel(const Signature *signature) {
    static Kernel *const kernels[][3] = {
        [KIND_INT32] = {ints_1, ints_2, ints_3},
        [KIND_INT64] = {longs_1, longs_2, longs_3},
        [KIND_UINT32] = {ints_1, ints_2, ints_3},
        [KIND_UINT64] = {longs_1, longs_2, longs_3},
        [KIND_FLOAT32] = {floats_1, floats_2, floats_3},
        [KIND_FLOAT64] = {doubles_1, doubles_2, doubles_3},
    };
    Kind kind = signature->result ? signature->result->codec->kind : KIND_VOID;
    bool is_uniform =
        kind < Py_ARRAY_LENGTH(kernels) && signature->count >= 1 && signature->count <= 3;
    for (Py_ssize_t i = 0; is_uniform && i < signature->count; i++) {
        is_uniform = signature->parameters[i]->codec->kind == kind;
    }
    Kernel *kernel = is_uniform ? kernels[kind][signature->count - 1] : NULL;
    if (kernel || !signature->fits_stack) {
        return kernel;
    }
    return takes_words(signature) ? call_with_words : call_through_frame;
}

#else

static Kernel *choose_kernel(const Signature *Py_UNUSED(signature)) {
    return NULL;
}

#endif

/* Neither needs the GIL. */
static int64_t nanoseconds(void) {
#if PY_VERSION_HEX >= 0x030D0000
    PyTime_t now = 0;
    PyTime_PerfCounterRaw(&now);
    return now;
#else
    return _PyTime_GetPerfCounter();
#endif
}

/* Aims each stream at the first element that is not done. */
static void seek(ArrayLoop *self) {
    Py_ssize_t row = self->done / self->row_length, column = self->done % self->row_length;
    Stream *end = self->streams + self->stream_count;
    for (Stream *stream = self->streams; stream < end; stream++) {
        stream->next = (char *)stream->buffer.buf + column * stream->step;
    }
    for (int axis = self->outer_rank - 1; axis >= 0; axis--) {
        Py_ssize_t length = self->streams[0].buffer.shape[axis];
        for (Stream *stream = self->streams; stream < end; stream++) {
            stream->next += row % length * stream->buffer.strides[axis];
        }
        row /= length;
    }
}

/* Makes the next `count` calls, or as many as are left. */
static void make_calls(ArrayLoop *self, Py_ssize_t count) {
    Py_ssize_t end = self->done + Py_MIN(count, self->total - self->done);
    while (self->done < end) {
        Py_ssize_t run = Py_MIN(end - self->done, self->row_length - self->done % self->row_length);
        seek(self);
        self->kernel(self, run);
        self->done += run;
    }
}

/* Gives whether any calls are left. It uses nothing of Python's. */
static bool advance(ArrayLoop *self) {
    int64_t start = nanoseconds(), last = start;
    for (Py_ssize_t count = 1; self->done < self->total && last - start < SLICE_NANOSECONDS;) {
        make_calls(self, count);
        int64_t now = nanoseconds();
        count = now - last < QUICK_NANOSECONDS ? Py_MIN(2 * count, MOST_BETWEEN_READINGS)
                                               : Py_MAX(count / 2, 1);
        last = now;
    }
    return self->done < self->total;
}

static bool continues_row(const ArrayLoop *self, int axis) {
    for (Py_ssize_t i = 0; i < self->stream_count; i++) {
        const Stream *stream = &self->streams[i];
        if (stream->buffer.strides[axis] != stream->step * self->row_length) {
            return false;
        }
    }
    return true;
}

static void find_rows(ArrayLoop *self) {
    const Py_buffer *first = &self->streams[0].buffer;
    self->row_length = 1;
    self->total = first->len / first->itemsize;
    for (self->outer_rank = first->ndim; self->outer_rank > 0; self->outer_rank--) {
        int axis = self->outer_rank - 1;
        for (Py_ssize_t i = 0; self->row_length == 1 && i < self->stream_count; i++) {
            self->streams[i].step = self->streams[i].buffer.strides[axis];
        }
        if (first->shape[axis] != 1 && !continues_row(self, axis)) {
            break;
        }
        self->row_length *= first->shape[axis];
    }
}

/* `arrays` has at least one. They have one shape, and each has the dtype of its value. */
static PyObject *array_loop_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Function *function;
    PyObject *arrays;
    if (!PyArg_ParseTuple(args, "O!O!", &FunctionType, &function, &PyTuple_Type, &arrays) ||
        function_resolve(&function->pointer) < 0) {
        return NULL;
    }
    ArrayLoop *self = (ArrayLoop *)type->tp_alloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    self->function = (Function *)Py_NewRef(function);
    self->signature = signature_of(function);
    self->kernel = choose_kernel(self->signature);
    if ((self->streams = PyMem_Calloc((size_t)PyTuple_GET_SIZE(arrays), sizeof(Stream))) == NULL) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    for (; self->stream_count < PyTuple_GET_SIZE(arrays); self->stream_count++) {
        Py_ssize_t i = self->stream_count;
        bool is_input = i < self->signature->count;
        const Parameter *value =
            is_input ? self->signature->parameters[i] : self->signature->result;
        self->streams[i].kind = stored_as(value)->kind;
        self->streams[i].place = value->pieces[0].place;
        if (PyObject_GetBuffer(PyTuple_GET_ITEM(arrays, i), &self->streams[i].buffer,
                               is_input ? PyBUF_STRIDED_RO : PyBUF_STRIDED) < 0) {
            Py_DECREF(self);
            return NULL;
        }
    }
    find_rows(self);
    return (PyObject *)self;
}

static void array_loop_dealloc(ArrayLoop *self) {
    for (Py_ssize_t i = 0; i < self->stream_count; i++) {
        PyBuffer_Release(&self->streams[i].buffer);
    }
    PyMem_Free(self->streams);
    Py_DECREF(self->function);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *array_loop_address(ArrayLoop *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(self);
}

static PyGetSetDef array_loop_properties[] = {
    {"address", (getter)array_loop_address, NULL, NULL, NULL},
    {0},
};

PyTypeObject ArrayLoopType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.ArrayLoop",
    .tp_basicsize = sizeof(ArrayLoop),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = array_loop_new,
    .tp_dealloc = (destructor)array_loop_dealloc,
    .tp_getset = array_loop_properties,
};

/* The address of `advance`, or None if C cannot loop over a function of this signature. */
static PyObject *advance_for(PyObject *Py_UNUSED(module), PyObject *signature) {
    return choose_kernel((Signature *)signature) ? PyLong_FromVoidPtr((void *)advance)
                                                 : Py_NewRef(Py_None);
}

/* A number as C would get it for a parameter. It raises what a call would. */
static PyObject *as_argument(PyObject *Py_UNUSED(module), PyObject *args) {
    Parameter *parameter;
    PyObject *value;
    Number number;
    if (!PyArg_ParseTuple(args, "O!O", &ParameterType, &parameter, &value) ||
        number_encode(parameter->codec, value, parameter->label, &number) < 0) {
        return NULL;
    }
    return number_decode(parameter->codec, (const char *)&number);
}

PyMethodDef array_loop_functions[] = {
    {"advance_for", advance_for, METH_O, NULL},
    {"as_argument", as_argument, METH_VARARGS, NULL},
    {0},
};
