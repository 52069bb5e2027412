/* Text, as UTF-8 that ends in a NUL. */
#include "codec/codec.h"

/* Reads up to a NUL or `limit`, which may be UNKNOWN. Bytes that are not UTF-8 survive. */
PyObject *decode_text(const char *data, Py_ssize_t limit) {
    size_t length = limit == UNKNOWN ? strlen(data) : strnlen(data, (size_t)limit);
    return PyUnicode_DecodeUTF8(data, (Py_ssize_t)length, "surrogateescape");
}

/* Gives a str or bytes as bytes that hold no NUL. */
PyObject *encode_text(PyObject *text, PyObject *label) {
    PyObject *bytes = PyBytes_Check(text)
                          ? Py_NewRef(text)
                          : PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (bytes && memchr(PyBytes_AS_STRING(bytes), 0, (size_t)PyBytes_GET_SIZE(bytes))) {
        PyErr_Format(PyExc_ValueError, "%S takes text without a NUL, where C would stop%s", label,
                     PyBytes_Check(text) ? "; pass binary data as a bytearray" : "");
        Py_CLEAR(bytes);
    }
    return bytes;
}
