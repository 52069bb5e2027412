/* Text that C cannot read from the str itself, so it is copied: wide text and counted text. */
#include "views/counted.h"

static Span *allocate_characters(Codec *string, Py_ssize_t count) {
    Codec *pointer = codec_of_class(string->type, KIND_POINTER);
    return pointer ? span_allocate(pointer->type, pointer, count, 1) : NULL;
}

static Span *copy_as_wide(Codec *string, PyObject *text) {
    /* This count includes the NUL at the end. */
    Py_ssize_t count = PyUnicode_AsWideChar(text, NULL, 0);
    Span *copy = count < 0 ? NULL : allocate_characters(string, count);
    if (copy && PyUnicode_AsWideChar(text, (wchar_t *)(void *)copy->view.data, count) < 0) {
        Py_CLEAR(copy);
    }
    return copy;
}

Span *copy_of_text(Codec *string, PyObject *text) {
    if (codec_is_wide(string)) {
        return copy_as_wide(string, text);
    }
    PyObject *bytes = PyBytes_Check(text)
                          ? Py_NewRef(text)
                          : PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    Span *copy = bytes ? allocate_characters(string, PyBytes_GET_SIZE(bytes) + 1) : NULL;
    if (copy) {
        memcpy(copy->view.data, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
    }
    Py_XDECREF(bytes);
    return copy;
}

int hold_wide_string(Codec *string, PyObject *value, PyObject *label, Hold *hold) {
    bool is_text = PyUnicode_Check(value);
    if (!is_text && (!PyObject_CheckBuffer(value) || PyBytes_Check(value))) {
        return raise_wrong_type(label, "a str, or a pointer to wchar_t", value);
    }
    Codec *pointer = codec_of_class(string->type, KIND_POINTER);
    if (pointer == NULL) {
        return -1;
    }
    PyObject *memory = is_text ? (PyObject *)copy_as_wide(string, value) : Py_NewRef(value);
    int status = memory ? hold_address(pointer, memory, label, hold) : -1;
    Py_XDECREF(memory);
    if (status < 0 || hold->start == NULL || hold->size == UNKNOWN) {
        return status;
    }
    Py_ssize_t room = hold->size / string->element->size;
    Py_ssize_t length = wide_text_length(hold->start, hold->size);
    if (is_text ? length == room - 1 : length < room) {
        return 0;
    }
    hold_release(hold);
    if (is_text) {
        PyErr_Format(PyExc_ValueError, "%S takes text without a NUL, where C would stop", label);
    } else {
        PyErr_Format(PyExc_ValueError,
                     "%S takes text that ends in a NUL; got %zd characters with none", label, room);
    }
    return -1;
}
