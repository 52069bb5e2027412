/* The everyday call: a few integers and pointers that need no conversion, and an integer or nothing
 * back. It runs no Python code before the call, so for any other value it can start again in
 * call.c. */
#include "calls/call.h"

#define WORDS 6

static bool is_integer(const Codec *codec) {
    return codec->is_integer || codec->kind == KIND_ENUM;
}

/* The address of an open, aligned struct or window of just the type that a pointer wants. */
static ALWAYS_INLINE char *address_quickly(Codec *pointer, PyObject *value) {
    Codec *wanted = pointer->element;
    View *view = (View *)value;
    char *address;
    if (wanted == NULL) {
        return NULL;
    }
    if (Py_TYPE(value) == wanted->type && wanted->kind == KIND_STRUCT && view->codec == wanted) {
        address = view->data;
    } else if (Py_TYPE(value) == pointer->type && view->codec == pointer &&
               (((Span *)view)->limit > ((Span *)view)->position || wanted->kind != KIND_STRUCT)) {
        address = span_start((Span *)view);
    } else {
        return NULL;
    }
    bool aligned = ((uintptr_t)address & (uintptr_t)(wanted->alignment - 1)) == 0;
    return aligned && !view->block->closed ? address : NULL;
}

static ALWAYS_INLINE PyObject *call_with_words(PyObject *callable, PyObject *const *args,
                                               size_t nargsf, PyObject *names, Py_ssize_t count) {
    Function *self = (Function *)callable;
    PyObject *parameters = self->pointer.codec->fields;
    if (PyVectorcall_NARGS(nargsf) != count || names) {
        return function_call(callable, args, nargsf, names);
    }
    uint64_t words[WORDS] = {0};
    Block *blocks[WORDS] = {NULL};
    for (Py_ssize_t i = 0; i < count; i++) {
        Codec *codec = ((Field *)PyTuple_GET_ITEM(parameters, i))->codec;
        Number number;
        if (codec->kind != KIND_POINTER) {
            if (!number_encode_quickly(codec, args[i], &number)) {
                return function_call(callable, args, nargsf, names);
            }
        } else if ((number.word = (uintptr_t)address_quickly(codec, args[i]))) {
            blocks[i] = ((View *)args[i])->block;
        } else if (args[i] != Py_None) {
            return function_call(callable, args, nargsf, names);
        }
        words[i] = number.word;
    }
    Loan items[WORDS];
    Loans loans = {items, 0};
    for (Py_ssize_t i = 0; i < count; i++) {
        if (blocks[i]) {
            *loans_next(&loans) = (Hold){(char *)words[i], UNKNOWN, block_pin(blocks[i]), NULL};
            loans_add(&loans, true);
        }
    }

    Thread *thread = current_thread();
    Call call;
    call_begin(thread, &call);
    PyThreadState *state = leave_python(self, thread);
    uint64_t (*function)(uint64_t, ...) = self->pointer.address;
    uint64_t word = function(words[0], words[1], words[2], words[3], words[4], words[5]);
    return_to_python(thread, state);
    int status = call_end(thread, &call);

    loans_settle(&loans);
    loans_end(&loans);
    Codec *result = self->pointer.codec->element;
    return status < 0 ? NULL
           : result   ? read_value(result, NULL, (char *)&word)
                      : Py_NewRef(Py_None);
}

/* A copy for each count, in which the compiler keeps the words in registers. */
#define WITH_COUNT(count)                                                                          \
    static PyObject *call_with_##count(PyObject *self, PyObject *const *args, size_t nargsf,       \
                                       PyObject *names) {                                          \
        return call_with_words(self, args, nargsf, names, count);                                  \
    }
WITH_COUNT(0)
WITH_COUNT(1)
WITH_COUNT(2)
WITH_COUNT(3)
WITH_COUNT(4)
WITH_COUNT(5)
WITH_COUNT(6)

/* The quickest way to call a direct signature. */
vectorcallfunc choose_caller(const Codec *signature) {
    static const vectorcallfunc callers[WORDS + 1] = {
        call_with_0, call_with_1, call_with_2, call_with_3, call_with_4, call_with_5, call_with_6};
    Py_ssize_t count = PyTuple_GET_SIZE(signature->fields);
    bool suits = count <= WORDS && (signature->element == NULL || is_integer(signature->element));
    for (Py_ssize_t i = 0; suits && i < count; i++) {
        Codec *codec = ((Field *)PyTuple_GET_ITEM(signature->fields, i))->codec;
        suits = (codec->kind == KIND_POINTER && codec->length == 0) || is_integer(codec);
    }
    return suits ? callers[count] : function_call;
}
