/* Converts a run of Python values into elements. Converting one can run the user's code, so the
 * values are first copied to where that code cannot change their number. */
#include "views/access.h"

static bool is_raw_bytes(Codec *element, PyObject *values) {
    return codec_is_byte(element) && (PyBytes_Check(values) || PyByteArray_Check(values));
}

/* Stops at one item too many, since an iterator may never end. */
static PyObject *take_at_most(PyObject *values, Py_ssize_t most, PyObject *label) {
    PyObject *iterator = PyObject_GetIter(values);
    PyObject *taken = iterator ? PyList_New(0) : NULL;
    PyObject *item;
    while (taken && !PyErr_Occurred() && (item = PyIter_Next(iterator))) {
        if (PyList_GET_SIZE(taken) < most) {
            PyList_Append(taken, item);
        } else {
            PyErr_Format(PyExc_ValueError, "%S holds %zd elements; got more", label, most);
        }
        Py_DECREF(item);
    }
    PyObject *tuple = PyErr_Occurred() ? NULL : PyList_AsTuple(taken);
    Py_XDECREF(iterator);
    Py_XDECREF(taken);
    return tuple;
}

/* Known by name, so that numpy need not be imported. */
static bool is_numpy_array(PyObject *values) {
    return strcmp(Py_TYPE(values)->tp_name, "numpy.ndarray") == 0;
}

static bool has_rows(PyObject *array) {
    PyObject *dimensions = PyObject_GetAttrString(array, "ndim");
    bool several = dimensions && PyLong_AsLong(dimensions) > 1;
    Py_XDECREF(dimensions);
    return several;
}

/* A private span over values that are already these elements in one piece; or else None. */
static PyObject *same_elements(Codec *element, PyObject *values) {
    Span *span = is_view(values) && is_span((View *)values) ? (Span *)values : NULL;
    if (span && span->element == element && span->stride == element->size) {
        HOLD_VIEW(span);
        Py_ssize_t count = span_length(span);
        Codec *codec = span->view.codec;
        return count < 0 ? NULL
                         : (PyObject *)span_new(codec->type, codec, span->view.block,
                                                span_start(span), count);
    }
    /* Asking Python costs more than converting a few numbers does. */
    bool is_numpy = is_numpy_array(values);
    if (is_numpy &&
        (element->kind == KIND_STRUCT || has_rows(values) || PyObject_LengthHint(values, 0) > 64)) {
        return call_python(PYTHON_ELEMENTS_OF, element, values);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

Py_ssize_t snapshot_count(PyObject *snapshot) {
    return is_view(snapshot) ? ((Span *)snapshot)->limit : Py_SIZE(snapshot);
}

/* The values of an iterable as a tuple, as bytes or as a span, whose count later Python code cannot
 * change. More than `most`, which may be UNKNOWN, may be refused. */
PyObject *value_snapshot(Codec *element, PyObject *values, Py_ssize_t most, PyObject *label) {
    if (is_raw_bytes(element, values)) {
        return PyBytes_FromObject(values);
    }
    if (PyList_CheckExact(values) || PyTuple_CheckExact(values)) {
        return PySequence_Tuple(values);
    }
    PyObject *same = same_elements(element, values);
    if (same != Py_None) {
        return same;
    }
    Py_DECREF(same);
    bool iterable = Py_TYPE(values)->tp_iter || PySequence_Check(values);
    if (!iterable || PyUnicode_Check(values) || PyAnySet_Check(values) || PyDict_Check(values)) {
        raise_wrong_type(label, "a sequence of elements", values);
        return NULL;
    }
    return most == UNKNOWN ? PySequence_Tuple(values) : take_at_most(values, most, label);
}

/* Writes a snapshot's values in order. */
int value_store_all(Codec *element, Block *block, PyObject *snapshot, PyObject *label) {
    if (is_view(snapshot)) {
        View *source = (View *)snapshot;
        HOLD_VIEW(source);
        if (view_check_open(source) < 0) {
            return -1;
        }
        Block *from = block_pin(source->block);
        Py_ssize_t size = snapshot_count(snapshot) * element->size;
        int status = keeps_copy(block, block->data, from, source->data, size);
        block_unpin(from);
        return status;
    }
    if (PyBytes_Check(snapshot)) {
        memcpy(block->data, PyBytes_AS_STRING(snapshot), (size_t)Py_SIZE(snapshot));
        return 0;
    }
    for (Py_ssize_t i = 0; i < Py_SIZE(snapshot); i++) {
        char *data = block->data + i * element->size;
        if (write_value(element, block, data, PyTuple_GET_ITEM(snapshot, i), label) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Converts exactly `count` values into a new block, so that a bad one changes nothing. */
Block *value_stage(Codec *element, PyObject *values, Py_ssize_t count, PyObject *label) {
    PyObject *snapshot = value_snapshot(element, values, count, label);
    if (snapshot == NULL) {
        return NULL;
    }
    Block *staged = NULL;
    if (snapshot_count(snapshot) != count) {
        PyErr_Format(PyExc_ValueError, "%S holds %zd elements; got %zd", label, count,
                     snapshot_count(snapshot));
    } else {
        staged = block_scratch(count * element->size);
    }
    if (staged && value_store_all(element, staged, snapshot, label) < 0) {
        Py_CLEAR(staged);
    }
    Py_DECREF(snapshot);
    return staged;
}
