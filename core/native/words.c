/* The everyday call: a few integers and pointers that need no conversion, and an integer or nothing
 * back. It runs no Python code before the call, so for any other value it can start again in
 * call.c. */
#include "call.h"

#define WORDS 6

static bool is_integer(const Codec *codec) {
    return codec->kind <= UINT64 || codec->kind == ENUM;
}

bool takes_only_words(const Codec *signature) {
    Py_ssize_t count = PyTuple_GET_SIZE(signature->fields);
    bool suits = count <= WORDS && (signature->element == NULL || is_integer(signature->element));
    for (Py_ssize_t i = 0; suits && i < count; i++) {
        Codec *codec = ((Field *)PyTuple_GET_ITEM(signature->fields, i))->codec;
        suits = (codec->kind == POINTER && codec->length == 0) || is_integer(codec);
    }
    return suits;
}

/* The address of an open, aligned struct or window of just the type that a pointer wants. */
static ALWAYS_INLINE char *address_quickly(Codec *pointer, PyObject *value) {
    Codec *wanted = pointer->element;
    View *view = (View *)value;
    char *address;
    if (wanted == NULL) {
        return NULL;
    }
    if (Py_TYPE(value) == wanted->type && wanted->kind == STRUCT && view->codec == wanted) {
        address = view->data;
    } else if (Py_TYPE(value) == pointer->type && view->codec == pointer &&
               (((Span *)view)->limit > ((Span *)view)->position || wanted->kind != STRUCT)) {
        address = span_start((Span *)view);
    } else {
        return NULL;
    }
    bool aligned = ((uintptr_t)address & (uintptr_t)(wanted->alignment - 1)) == 0;
    return aligned && !view->block->closed ? address : NULL;
}

PyObject *call_with_words(PyObject *callable, PyObject *const *args, size_t nargsf,
                          PyObject *names) {
    Function *self = (Function *)callable;
    PyObject *parameters = self->codec->fields;
    Py_ssize_t count = PyVectorcall_NARGS(nargsf);
    if (count != PyTuple_GET_SIZE(parameters) || names) {
        return function_call(callable, args, nargsf, names);
    }
    uint64_t words[WORDS] = {0};
    Block *blocks[WORDS];
    Block **end = blocks;
    for (Py_ssize_t i = 0; i < count; i++) {
        Codec *codec = ((Field *)PyTuple_GET_ITEM(parameters, i))->codec;
        Number number;
        if (codec->kind != POINTER) {
            if (!number_encode_quickly(codec, args[i], &number)) {
                return function_call(callable, args, nargsf, names);
            }
        } else if ((number.word = (uintptr_t)address_quickly(codec, args[i]))) {
            *end++ = ((View *)args[i])->block;
        } else if (args[i] != Py_None) {
            return function_call(callable, args, nargsf, names);
        }
        words[i] = number.word;
    }
    for (Block **block = blocks; block < end; block++) {
        block_pin(*block)->calls++;
    }

    Thread *thread = current_thread();
    Call call;
    call_begin(thread, &call);
    PyThreadState *state = leave_python(self, thread);
    uint64_t (*function)(uint64_t, ...) = self->address;
    uint64_t word = function(words[0], words[1], words[2], words[3], words[4], words[5]);
    return_to_python(thread, state);
    int status = call_end(thread, &call);

    while (end > blocks) {
        block_end_call(*--end);
        block_unpin(*end);
    }
    Codec *result = self->codec->element;
    return status < 0 ? NULL
           : result   ? read_value(result, NULL, (char *)&word)
                      : Py_NewRef(Py_None);
}
