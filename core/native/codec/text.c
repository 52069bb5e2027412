/* Text: UTF-8 in `char`, or the machine's own encoding in `wchar_t`. */
#include "codec/codec.h"

static bool is_ascii(const char *data, size_t length) {
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        bits |= READ(uint64_t, data + i);
    }
    for (; i < length; i++) {
        bits |= (unsigned char)data[i];
    }
    return (bits & 0x8080808080808080u) == 0;
}

/* Reads up to a NUL or `limit`, which may be UNKNOWN. Bytes that are not UTF-8 survive. */
PyObject *decode_text(const char *data, Py_ssize_t limit) {
    size_t length = limit == UNKNOWN ? strlen(data) : strnlen(data, (size_t)limit);
    /* Short ASCII needs no decoder, which takes longer to start than to run. Python shares the
     * strings of one character. */
    if (length > 1 && length <= 64 && is_ascii(data, length)) {
        PyObject *text = PyUnicode_New((Py_ssize_t)length, 127);
        if (text) {
            memcpy(PyUnicode_1BYTE_DATA(text), data, length);
        }
        return text;
    }
    return PyUnicode_DecodeUTF8(data, (Py_ssize_t)length, "surrogateescape");
}

static PyObject *as_bytes(PyObject *text) {
    return PyBytes_Check(text) ? Py_NewRef(text)
                               : PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
}

static int refuse_nul(PyObject *text, const char *bytes, Py_ssize_t size, PyObject *label) {
    if (memchr(bytes, 0, (size_t)size) == NULL) {
        return 0;
    }
    PyErr_Format(PyExc_ValueError, "%S takes text without a NUL, where C would stop%s", label,
                 PyBytes_Check(text) ? "; pass binary data as a bytearray" : "");
    return -1;
}

/* Holds the bytes of a str or of bytes. Python keeps a NUL after them. A str's own UTF-8 lives as
 * long as the str, so C may keep pointing into it. */
int hold_counted_text(PyObject *text, Hold *hold) {
    if (PyUnicode_Check(text)) {
        Py_ssize_t size;
        const char *own = PyUnicode_AsUTF8AndSize(text, &size);
        if (own) {
            *hold = (Hold){(char *)own, size, NULL, Py_NewRef(text)};
            return 0;
        }
        PyErr_Clear();
    }
    PyObject *bytes = as_bytes(text);
    if (bytes == NULL) {
        return -1;
    }
    *hold = (Hold){PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes), NULL, bytes};
    return 0;
}

/* The same for text that C reads up to its first NUL, and that therefore must have none inside. */
int hold_terminated_text(PyObject *text, PyObject *label, Hold *hold) {
    if (hold_counted_text(text, hold) < 0) {
        return -1;
    }
    if (refuse_nul(text, hold->start, hold->size, label) < 0) {
        hold_release(hold);
        return -1;
    }
    return 0;
}

/* Gives a str or bytes as bytes that hold no NUL. */
PyObject *encode_text(PyObject *text, PyObject *label) {
    PyObject *bytes = as_bytes(text);
    if (bytes && refuse_nul(text, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes), label) < 0) {
        Py_CLEAR(bytes);
    }
    return bytes;
}

/* The characters before the first NUL, or in all of `limit` bytes. The limit may be UNKNOWN. */
Py_ssize_t wide_text_length(const char *data, Py_ssize_t limit) {
    Py_ssize_t most = (limit == UNKNOWN ? PY_SSIZE_T_MAX : limit) / (Py_ssize_t)sizeof(wchar_t);
    Py_ssize_t length = 0;
    while (length < most && READ(wchar_t, data + length * sizeof(wchar_t)) != 0) {
        length++;
    }
    return length;
}

/* Reads up to a NUL or `limit` bytes. The limit may be UNKNOWN. */
PyObject *decode_string(const Codec *string, const char *data, Py_ssize_t limit) {
    if (codec_is_wide(string)) {
        return decode_characters(string, data, wide_text_length(data, limit));
    }
    return decode_text(data, limit);
}

/* Reads exactly `count` of `char` or of `wchar_t`, NULs included. */
PyObject *decode_characters(const Codec *string, const char *data, Py_ssize_t count) {
    if (codec_is_wide(string)) {
        return PyUnicode_FromWideChar((const wchar_t *)(const void *)data, count);
    }
    return PyUnicode_DecodeUTF8(data, count, "surrogateescape");
}
