/* Numbers: integers, floats, complex numbers, bools, bitfields, other byte orders and enums. */
#include "codec/numbers.h"

/* x87 stores 10 bytes and leaves the rest of a long double undefined. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

static uint64_t low_bits(int count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static bool is_complex(const Codec *codec) {
    return codec->kind == KIND_COMPLEX64 || codec->kind == KIND_COMPLEX128;
}

/* Changes a number's byte order. The two parts of a complex number keep their places. */
static void swap_bytes(const Codec *codec, unsigned char *to, const unsigned char *from) {
    Py_ssize_t part = is_complex(codec) ? codec->size / 2 : codec->size;
    for (Py_ssize_t start = 0; start < codec->size; start += part) {
        for (Py_ssize_t i = 0; i < part; i++) {
            to[start + i] = from[start + part - 1 - i];
        }
    }
}

/* The part of a bitfield that lies in one byte. Only a field's own bytes are ever touched. */
typedef struct {
    int byte, in_byte, in_value, width;
} Piece;

static Piece piece_at(const Codec *codec, int done) {
    int bit = codec->shift + done;
    int width = Py_MIN(8 - bit % 8, codec->bit_width - done);
    if (codec->big_endian) {
        return (Piece){bit / 8, 8 - bit % 8 - width, codec->bit_width - done - width, width};
    }
    return (Piece){bit / 8, bit % 8, done, width};
}

static uint64_t read_bits(const Codec *codec, const unsigned char *data) {
    uint64_t value = 0;
    for (int done = 0; done < codec->bit_width;) {
        Piece piece = piece_at(codec, done);
        value |= ((data[piece.byte] >> piece.in_byte) & low_bits(piece.width)) << piece.in_value;
        done += piece.width;
    }
    bool is_negative = codec->element->is_signed && value >> (codec->bit_width - 1);
    return is_negative ? value | ~low_bits(codec->bit_width) : value;
}

static PyObject *decode_bits(const Codec *codec, const unsigned char *data) {
    uint64_t value = read_bits(codec, data);
    if (codec->element->kind == KIND_BOOL) {
        return PyBool_FromLong(value != 0);
    }
    return codec->element->is_signed ? PyLong_FromLongLong((int64_t)value)
                                     : PyLong_FromUnsignedLongLong(value);
}

uint64_t number_read_integer(const Codec *codec, const char *data) {
    Number number;
    if (codec->kind == KIND_ENUM) {
        return number_read_integer(codec->element, data);
    }
    if (codec->kind == KIND_BITS) {
        return read_bits(codec, (const unsigned char *)data);
    }
    if (codec->kind == KIND_SWAPPED) {
        swap_bytes(codec->element, number.bytes, (const unsigned char *)data);
        return number_read_integer(codec->element, (const char *)number.bytes);
    }
    uint64_t value = codec->size == 8   ? READ(uint64_t, data)
                     : codec->size == 4 ? READ(uint32_t, data)
                     : codec->size == 2 ? READ(uint16_t, data)
                                        : READ(uint8_t, data);
    int width = 8 * (int)codec->size;
    return codec->is_signed && value >> (width - 1) ? value | ~low_bits(width) : value;
}

static void write_bits(const Codec *codec, unsigned char *data, uint64_t value) {
    for (int done = 0; done < codec->bit_width;) {
        Piece piece = piece_at(codec, done);
        uint64_t mask = low_bits(piece.width) << piece.in_byte;
        uint64_t bits = (value >> piece.in_value) << piece.in_byte;
        data[piece.byte] = (unsigned char)((data[piece.byte] & ~mask) | (bits & mask));
        done += piece.width;
    }
}

static PyObject *decode_enum(Codec *codec, const char *data) {
    PyObject *value = number_decode(codec->element, data);
    if (value == NULL) {
        return NULL;
    }
    PyObject *member = PyDict_GetItem(codec->members, value);
    member = member ? Py_NewRef(member) : call_python(PYTHON_UNLISTED, codec, value);
    Py_DECREF(value);
    return member;
}

PyObject *number_decode(Codec *codec, const char *data) {
    Number number;
    switch (codec->kind) {
    case KIND_INT8:
        return PyLong_FromLong(READ(int8_t, data));
    case KIND_INT16:
        return PyLong_FromLong(READ(int16_t, data));
    case KIND_INT32:
        return PyLong_FromLong(READ(int32_t, data));
    case KIND_INT64:
        return PyLong_FromLongLong(READ(int64_t, data));
    case KIND_UINT8:
        return PyLong_FromLong(READ(uint8_t, data));
    case KIND_UINT16:
        return PyLong_FromLong(READ(uint16_t, data));
    case KIND_UINT32:
        return PyLong_FromUnsignedLong(READ(uint32_t, data));
    case KIND_UINT64:
        return PyLong_FromUnsignedLongLong(READ(uint64_t, data));
    case KIND_FLOAT16:
        return PyFloat_FromDouble(PyFloat_Unpack2(data, 1));
    case KIND_FLOAT32:
        return PyFloat_FromDouble(READ(float, data));
    case KIND_FLOAT64:
        return PyFloat_FromDouble(READ(double, data));
    case KIND_LONG_DOUBLE:
        return PyFloat_FromDouble((double)READ(long double, data));
    case KIND_COMPLEX64:
        return PyComplex_FromDoubles(READ(float, data), READ(float, data + sizeof(float)));
    case KIND_COMPLEX128:
        return PyComplex_FromDoubles(READ(double, data), READ(double, data + sizeof(double)));
    case KIND_BOOL:
        return PyBool_FromLong(*data != 0);
    case KIND_BITS:
        return decode_bits(codec, (const unsigned char *)data);
    case KIND_SWAPPED:
        swap_bytes(codec->element, number.bytes, (const unsigned char *)data);
        return number_decode(codec->element, (const char *)number.bytes);
    default:
        return decode_enum(codec, data);
    }
}

/* Python refuses to print an int of thousands of digits. */
static PyObject *describe_number(PyObject *value) {
    PyObject *text = PyObject_Repr(value);
    if (text && PyUnicode_GET_LENGTH(text) <= 60) {
        return text;
    }
    Py_XDECREF(text);
    PyErr_Clear();
    return PyUnicode_FromString("a number of over 60 digits");
}

static int raise_out_of_range(Codec *codec, PyObject *value, PyObject *label, int64_t low,
                              uint64_t high) {
    PyObject *given = describe_number(value);
    PyObject *holds = codec->kind != KIND_BITS ? PyObject_Str((PyObject *)codec)
                      : codec->bit_width == 1  ? PyUnicode_FromString("1 bit")
                                               : PyUnicode_FromFormat("%d bits", codec->bit_width);
    if (given && holds) {
        PyErr_Format(PyExc_OverflowError, "%S holds %U (%lld to %llu); got %U", label, holds,
                     (long long)low, (unsigned long long)high, given);
    }
    Py_XDECREF(given);
    Py_XDECREF(holds);
    return -1;
}

/* numpy's bool has no __index__, and is known here by name so that numpy need not be imported. */
static bool is_numpy_bool(PyObject *value) {
    return strncmp(Py_TYPE(value)->tp_name, "numpy.bool", 10) == 0;
}

/* A numpy array offers to convert to a number, and then refuses without saying which argument or
 * field it was. Errors of other objects are left alone. */
static int explain_refusal(PyObject *value, PyObject *label, const char *wanted) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError) || !PyObject_CheckBuffer(value)) {
        return -1;
    }
    PyErr_Clear();
    return raise_wrong_type(label, wanted, value);
}

static int encode_integer(Codec *codec, PyObject *value, PyObject *label, Number *number) {
    const Codec *whole = codec->kind == KIND_BITS ? codec->element : codec;
    Kind kind = whole->kind;
    int width = kind == KIND_BOOL
                    ? 1
                    : (int)(codec->kind == KIND_BITS ? codec->bit_width : 8 * codec->size);
    bool is_signed = whole->is_signed;
    uint64_t high = low_bits(width - is_signed);
    int64_t low = is_signed ? -(int64_t)high - 1 : 0;

    const char *wanted = kind == KIND_BOOL ? "a bool" : "an int";
    PyObject *integer;
    if (is_numpy_bool(value)) {
        integer = PyNumber_Long(value);
    } else if (PyIndex_Check(value)) {
        integer = PyNumber_Index(value);
    } else {
        return raise_wrong_type(label, wanted, value);
    }
    if (integer == NULL) {
        return explain_refusal(value, label, wanted);
    }
    int overflow;
    long long narrow = PyLong_AsLongLongAndOverflow(integer, &overflow);
    bool fits = overflow == 0 && narrow >= low && (narrow < 0 || (uint64_t)narrow <= high);
    number->word = (uint64_t)narrow;
    if (overflow > 0 && high == UINT64_MAX) {
        number->word = PyLong_AsUnsignedLongLong(integer);
        fits = !PyErr_Occurred();
        PyErr_Clear();
    }
    int status = fits ? 0 : raise_out_of_range(codec, integer, label, low, high);
    Py_DECREF(integer);
    return status;
}

/* For a float or a complex. Python's OverflowError is replaced with one that gives the range. */
static int explain_failure(Codec *codec, PyObject *value, PyObject *label) {
    if (!PyErr_ExceptionMatches(PyExc_OverflowError)) {
        return explain_refusal(value, label, is_complex(codec) ? "a complex" : "a float");
    }
    PyErr_Clear();
    const char *high = "1.8e+308";
    if (codec->kind == KIND_FLOAT16) {
        high = "65504";
    } else if (codec->kind == KIND_FLOAT32 || codec->kind == KIND_COMPLEX64) {
        high = "3.4e+38";
    }
    PyObject *given = describe_number(value);
    if (given) {
        PyErr_Format(PyExc_OverflowError, "%S holds %S (-%s to %s); got %U", label, codec, high,
                     high, given);
        Py_DECREF(given);
    }
    return -1;
}

/* A Decimal or a long double that is too large converts to infinity without an error. So raise
 * OverflowError unless the value really equals `converted`, whose reference is taken over. */
static int check_infinite(PyObject *value, PyObject *converted) {
    int same = converted ? PyObject_RichCompareBool(value, converted, Py_EQ) : -1;
    Py_XDECREF(converted);
    if (same == 0) {
        PyErr_SetNone(PyExc_OverflowError);
    }
    return same > 0 ? 0 : -1;
}

static bool converts_to_float(PyObject *value) {
    PyNumberMethods *methods = Py_TYPE(value)->tp_as_number;
    return methods && (methods->nb_float || methods->nb_index);
}

static int encode_float(Codec *codec, PyObject *value, PyObject *label, Number *number) {
    /* numpy's complex numbers convert to a float by dropping their imaginary part. */
    bool is_numpy_complex = strncmp(Py_TYPE(value)->tp_name, "numpy.complex", 13) == 0;
    if (!converts_to_float(value) || PyComplex_Check(value) || is_numpy_complex) {
        return raise_wrong_type(label, "a float", value);
    }
    double real = PyFloat_AsDouble(value);
    int status = real == -1.0 && PyErr_Occurred() ? -1 : 0;
    if (status == 0 && isinf(real) && !PyFloat_Check(value)) {
        status = check_infinite(value, PyFloat_FromDouble(real));
    }
    if (status == 0 && codec->kind == KIND_FLOAT16) {
        status = PyFloat_Pack2(real, (char *)number->bytes, 1);
    } else if (status == 0 && codec->kind == KIND_FLOAT32) {
        status = PyFloat_Pack4(real, (char *)number->bytes, 1);
    } else if (codec->kind == KIND_FLOAT64) {
        number->real = real;
    } else if (codec->kind == KIND_LONG_DOUBLE) {
        memcpy(number->bytes, &(long double){real}, LONG_DOUBLE_BYTES);
    }
    return status < 0 ? explain_failure(codec, value, label) : 0;
}

static int encode_complex(Codec *codec, PyObject *value, PyObject *label, Number *number) {
    if (!PyComplex_Check(value) && !converts_to_float(value) &&
        !PyObject_HasAttrString((PyObject *)Py_TYPE(value), "__complex__")) {
        return raise_wrong_type(label, "a complex", value);
    }
    Py_complex parts = PyComplex_AsCComplex(value);
    int status = parts.real == -1.0 && PyErr_Occurred() ? -1 : 0;
    bool has_nan = isnan(parts.real) || isnan(parts.imag);
    bool has_infinity = isinf(parts.real) || isinf(parts.imag);
    if (status == 0 && has_infinity && !has_nan && !PyComplex_Check(value)) {
        status = check_infinite(value, PyComplex_FromCComplex(parts));
    }
    char *bytes = (char *)number->bytes;
    if (codec->kind == KIND_COMPLEX128) {
        memcpy(bytes, &parts.real, sizeof(double));
        memcpy(bytes + sizeof(double), &parts.imag, sizeof(double));
    } else if (status == 0 && (status = PyFloat_Pack4(parts.real, bytes, 1)) == 0) {
        status = PyFloat_Pack4(parts.imag, bytes + sizeof(float), 1);
    }
    return status < 0 ? explain_failure(codec, value, label) : 0;
}

int number_encode(Codec *codec, PyObject *value, PyObject *label, Number *number) {
    *number = (Number){.bytes = {0}};
    if (codec->kind == KIND_ENUM) {
        return number_encode(codec->element, value, label, number);
    }
    if (codec->kind == KIND_SWAPPED) {
        Number native;
        int status = number_encode(codec->element, value, label, &native);
        swap_bytes(codec->element, number->bytes, native.bytes);
        return status;
    }
    if (is_complex(codec)) {
        return encode_complex(codec, value, label, number);
    }
    if (codec->is_float) {
        return encode_float(codec, value, label, number);
    }
    return encode_integer(codec, value, label, number);
}

void number_write(Codec *codec, char *data, const Number *number) {
    if (codec->kind == KIND_ENUM) {
        codec = codec->element;
    }
    if (codec->kind == KIND_BITS) {
        write_bits(codec, (unsigned char *)data, number->word);
    } else {
        memcpy(data, number, (size_t)codec->size);
    }
}

PyObject *shared_ints[];

int numbers_setup(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(shared_ints); i++) {
        if ((shared_ints[i] = PyLong_FromLong((long)i + LEAST_SHARED_INT)) == NULL) {
            return -1;
        }
    }
    return 0;
}
