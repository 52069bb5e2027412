/* Whether one type passes for another. Python decides, and the answer is remembered here. */
#include "codec/codec.h"

/* Pairs are named by their serial numbers, so the table keeps no type alive, and an entry for a
 * type that was collected can never match a new one. */
typedef struct {
    uint64_t wanted, given;
    bool accepted;
} Answer;

/* Each row holds the two pairs that were last decided among those that hash to it. */
#define ROW_BITS 9
static PER_THREAD Answer answers[1 << ROW_BITS][2];

static int decide(Codec *wanted, Codec *given, Answer *row) {
    PyObject *answer = call_python(PYTHON_ACCEPTS, wanted, given);
    int accepted = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (accepted >= 0) {
        row[1] = row[0];
        row[0] = (Answer){wanted->serial, given->serial, accepted};
    }
    return accepted;
}

int codec_accepts(Codec *wanted, Codec *given) {
    if (wanted == given) {
        return 1;
    }
    uint64_t hash = ((wanted->serial << 32) ^ given->serial) * 0x9E3779B97F4A7C15u;
    Answer *row = answers[hash >> (64 - ROW_BITS)];
    for (int i = 0; i < 2; i++) {
        if (row[i].wanted == wanted->serial && row[i].given == given->serial) {
            return row[i].accepted;
        }
    }
    return decide(wanted, given, row);
}

int raise_type_mismatch(PyObject *label, Codec *wanted, Codec *given) {
    PyObject *message = call_python(PYTHON_MISMATCH, wanted, given, label);
    if (message) {
        PyErr_SetObject(PyExc_TypeError, message);
        Py_DECREF(message);
    }
    return -1;
}
