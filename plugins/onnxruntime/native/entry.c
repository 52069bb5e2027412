/* The three functions through which ONNX Runtime enters Python and expects a status back.
 *
 * They are in C for two reasons. The runtime finds RegisterCustomOps by name in a shared library.
 * And a NULL status means success, while a Python function can fail before its first `try`: a
 * pending Ctrl-C does that. Only its caller can turn every failure into a status. */
#include "entry.h"

#include <stdio.h>

#define ORT_FAIL 1

/* Both tables go on; only their first members are needed here. */
typedef struct {
    OrtStatus *(*CreateStatus)(int code, const char *message);
} OrtApi;

typedef struct {
    const OrtApi *(*GetApi)(uint32_t version);
} OrtApiBase;

static const OrtApi *api;

/* Each takes three addresses, and gives None or the bytes of an error message. */
static PyObject *on_register, *on_create, *on_compute;

static OrtStatus *status_of_exception(void) {
    PyObject *type = Py_NewRef(PyErr_Occurred());
    PyErr_Clear();
    PyObject *name = PyType_GetName((PyTypeObject *)type);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    char message[200];
    snprintf(message, sizeof(message), "a Python operator was stopped by %s",
             text ? text : "an exception");
    PyErr_Clear();
    Py_XDECREF(name);
    Py_DECREF(type);
    return api->CreateStatus(ORT_FAIL, message);
}

/* `handler` is read only once the GIL is held. */
static OrtStatus *forward(PyObject **handler, const void *first, const void *second,
                          const void *third) {
    if (!Py_IsInitialized()) {
        return api->CreateStatus(ORT_FAIL, "a Python operator cannot run while Python shuts down");
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *function = Py_NewRef(*handler ? *handler : Py_None);
    PyObject *result = PyObject_CallFunction(function, "NNN", PyLong_FromVoidPtr((void *)first),
                                             PyLong_FromVoidPtr((void *)second),
                                             PyLong_FromVoidPtr((void *)third));
    OrtStatus *status = NULL;
    if (result != Py_None) {
        const char *message = result ? PyBytes_AsString(result) : NULL;
        status = message ? api->CreateStatus(ORT_FAIL, message) : status_of_exception();
    }
    Py_XDECREF(result);
    Py_DECREF(function);
    PyGILState_Release(state);
    return status;
}

__attribute__((visibility("default"))) OrtStatus *RegisterCustomOps(void *options,
                                                                    const OrtApiBase *base) {
    api = base->GetApi(1);
    return forward(&on_register, options, base, NULL);
}

static OrtStatus *create_kernel(const void *op, const OrtApi *Py_UNUSED(table), const void *info,
                                void **kernel) {
    return forward(&on_create, op, info, kernel);
}

static OrtStatus *compute(void *kernel, void *context) {
    return forward(&on_compute, kernel, context, NULL);
}

static void replace(PyObject **handler, PyObject *function) {
    PyObject *old = *handler;
    *handler = Py_NewRef(function);
    Py_XDECREF(old);
}

static PyObject *serve_registration(PyObject *Py_UNUSED(module), PyObject *function) {
    replace(&on_register, function);
    Py_RETURN_NONE;
}

static PyObject *serve_create(PyObject *Py_UNUSED(module), PyObject *function) {
    replace(&on_create, function);
    return PyLong_FromVoidPtr((void *)create_kernel);
}

static PyObject *serve_compute(PyObject *Py_UNUSED(module), PyObject *function) {
    replace(&on_compute, function);
    return PyLong_FromVoidPtr((void *)compute);
}

static PyMethodDef functions[] = {
    {"serve_registration", serve_registration, METH_O, NULL},
    {"serve_create", serve_create, METH_O, NULL},
    {"serve_compute", serve_compute, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "structbind_onnxruntime._entry",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__entry(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddFunctions(module, tensor_functions) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
