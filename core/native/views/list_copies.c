/* A list or a tuple that is given for a pointer, as an argument or to a field. */
#include "base/system.h"
#include "views/counted.h"

bool is_list_for(const Codec *pointer, PyObject *value) {
    Kind kind = pointer->element->kind;
    return (PyList_Check(value) || PyTuple_Check(value)) && kind != KIND_VOID &&
           kind != KIND_OPAQUE;
}

bool is_str_or_path(PyObject *value) {
    static ATOMIC(PyObject *) fspath;
    if (fspath == NULL) {
        fspath = PyUnicode_InternFromString("__fspath__");
    }
    if (fspath == NULL) {
        PyErr_Clear();
        return false;
    }
    return PyUnicode_Check(value) || _PyType_Lookup(Py_TYPE(value), fspath);
}

/* An item of a list of strings, in a form that an element takes. A `char *` gets a copy, since C
 * may write to it. */
static PyObject *as_string_element(Codec *element, PyObject *item, PyObject *label) {
    bool is_text = element->kind == KIND_STRING;
    PyObject *text = NULL;
    if (PyUnicode_Check(item)) {
        text = is_text ? Py_NewRef(item) : encode_text(item, label);
    } else if (PyBytes_Check(item)) {
        text = Py_NewRef(item);
    } else if (is_text && codec_is_wide(element)) {
        return PyUnicode_FSDecoder(item, &text) ? text : NULL;
    } else {
        text = system_encode_path(item);
    }
    if (text && !is_text) {
        Py_SETREF(text, PyByteArray_FromObject(text));
    }
    return text;
}

/* A private tuple of the items, which Python code cannot change while they are converted. */
static PyObject *items_of(Codec *element, PyObject *values, PyObject *label) {
    if (element->kind != KIND_STRING && !codec_points_to_char(element)) {
        return PySequence_Tuple(values);
    }
    PyObject *items = PySequence_List(values);
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = PyList_GET_ITEM(items, i);
        if (PyBytes_Check(item) || is_str_or_path(item)) {
            PyObject *text = as_string_element(element, item, label);
            if (text == NULL || PyList_SetItem(items, i, text) < 0) {
                Py_CLEAR(items);
            }
        }
    }
    PyObject *tuple = items ? PyList_AsTuple(items) : NULL;
    Py_XDECREF(items);
    return tuple;
}

/* One more element lies past the pointer's capacity, so that a list of pointers ends in NULL even
 * if its None was forgotten. */
Span *copy_of_list(Codec *pointer, PyObject *values, PyObject *label) {
    Codec *element = pointer->element;
    PyObject *items = items_of(element, values, label);
    if (items == NULL) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    Span *copy = span_allocate(pointer->type, pointer, count + element->holds_pointers, 1);
    if (copy && value_store_all(element, copy->view.block, items, label) < 0) {
        Py_CLEAR(copy);
    }
    if (copy) {
        copy->limit = copy->capacity = count;
    }
    Py_DECREF(items);
    return copy;
}
