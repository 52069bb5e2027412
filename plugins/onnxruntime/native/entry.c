/* The functions through which ONNX Runtime enters Python.
 *
 * They are in C for two reasons. The runtime finds RegisterCustomOps by name in a shared library.
 * And a NULL status means success, while a Python function can fail before its first `try`: a
 * pending Ctrl-C does that. Only its caller can turn every failure into a status.
 *
 * A handler reports an operator's failure by returning the bytes of a message. An exception that
 * it raises is meant for the application instead, so it is put aside until the runtime returns. */
#include "entry.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#define ORT_FAIL 1

/* Both tables go on; only their first members are needed here. */
typedef struct {
    OrtStatus *(*CreateStatus)(int code, const char *message);
} OrtApi;

typedef struct {
    const OrtApi *(*GetApi)(uint32_t version);
} OrtApiBase;

/* What the runtime holds as a kernel is the tuple that `on_create` gave. */
enum { KERNEL_ANCHOR, KERNEL_KEY, KERNEL_ON_DESTROY };

static const OrtApi *api;
static PyObject *on_register, *on_create, *on_compute, *on_infer;
static PyObject *deferred_key; /* In the thread's dict, for the exception that was put aside. */

static OrtStatus *failure(const char *message) {
    return api->CreateStatus(ORT_FAIL, message);
}

static OrtStatus *too_late(void) {
    return failure("a Python operator cannot run while Python shuts down");
}

/* Puts the present exception aside, unless an earlier one is waiting. */
static void defer_exception(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback != NULL) {
        PyException_SetTraceback(value, traceback);
    }
    PyObject *thread = PyThreadState_GetDict();
    if (thread != NULL && PyDict_GetItem(thread, deferred_key) == NULL) {
        PyDict_SetItem(thread, deferred_key, value);
    }
    PyErr_Clear();
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

static PyObject *take_deferred(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *thread = PyThreadState_GetDict();
    PyObject *exception = thread ? PyDict_GetItem(thread, deferred_key) : NULL;
    if (exception == NULL) {
        Py_RETURN_NONE;
    }
    Py_INCREF(exception);
    PyDict_DelItem(thread, deferred_key);
    return exception;
}

/* The status for what a handler gave. The message names a deferred exception, in case no Python
 * caller takes it. */
static OrtStatus *status_of(PyObject *result) {
    if (result != NULL) {
        return PyBytes_Check(result) ? failure(PyBytes_AsString(result)) : NULL;
    }
    PyObject *type = Py_NewRef(PyErr_Occurred());
    defer_exception();
    PyObject *name = PyType_GetName((PyTypeObject *)type);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    char message[200];
    PyOS_snprintf(message, sizeof(message), "a Python operator was stopped by %s",
                  text ? text : "an exception");
    PyErr_Clear();
    Py_XDECREF(name);
    Py_DECREF(type);
    return failure(message);
}

/* Calls `handler(first, address)`, and takes over the reference to `first`, which may be NULL. */
static PyObject *call(PyObject *handler, PyObject *first, const void *address) {
    PyObject *function = Py_NewRef(handler);
    PyObject *second = first ? PyLong_FromVoidPtr((void *)address) : NULL;
    PyObject *result = second ? PyObject_CallFunctionObjArgs(function, first, second, NULL) : NULL;
    Py_XDECREF(second);
    Py_XDECREF(first);
    Py_DECREF(function);
    return result;
}

/* For a handler whose every failure is raised by the Python code that called the runtime. */
static void call_and_defer(PyObject *handler, const void *first, const void *second) {
    PyObject *result = call(handler, PyLong_FromVoidPtr((void *)first), second);
    if (result == NULL) {
        defer_exception();
    }
    Py_XDECREF(result);
}

EXPORTED OrtStatus *RegisterCustomOps(void *options, const OrtApiBase *base) {
    api = base->GetApi(1);
    PyGILState_STATE state = PyGILState_Ensure();
    OrtStatus *status = NULL;
    if (on_register == NULL || on_register == Py_None) {
        status = failure("this is no library of operators; call structbind_onnxruntime.register");
    } else {
        call_and_defer(on_register, options, base);
    }
    PyGILState_Release(state);
    return status;
}

static OrtStatus *CreateKernelV2(const void *op, const OrtApi *Py_UNUSED(table), const void *info,
                                 PyObject **kernel) {
    if (!Py_IsInitialized()) {
        return too_late();
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = call(on_create, PyLong_FromVoidPtr((void *)op), info);
    OrtStatus *status = status_of(result);
    if (status == NULL) {
        *kernel = result;
    } else {
        Py_XDECREF(result);
    }
    PyGILState_Release(state);
    return status;
}

static OrtStatus *KernelComputeV2(PyObject *kernel, void *context) {
    if (!Py_IsInitialized()) {
        return too_late();
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *contents = anchored_contents(PyTuple_GetItem(kernel, KERNEL_ANCHOR));
    PyObject *key = PyTuple_GetItem(kernel, KERNEL_KEY);
    PyObject *implementation = contents ? PyDict_GetItem(contents, key) : NULL;
    OrtStatus *status;
    if (implementation == NULL) {
        status = failure("this Python operator was collected together with its InferenceSession");
    } else {
        PyObject *result = call(on_compute, Py_NewRef(implementation), context);
        status = status_of(result);
        Py_XDECREF(result);
    }
    PyGILState_Release(state);
    return status;
}

/* It calls only built-in functions, so no signal can stop it halfway. A session is also destroyed
 * while an exception travels, and while Python shuts down. */
static void KernelDestroy(PyObject *kernel) {
    if (!Py_IsInitialized() && PyGILState_GetThisThreadState() == NULL) {
        return;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallNoArgs(PyTuple_GetItem(kernel, KERNEL_ON_DESTROY)));
    PyErr_Clear();
    PyObject *contents = anchored_contents(PyTuple_GetItem(kernel, KERNEL_ANCHOR));
    if (contents != NULL && PyDict_DelItem(contents, PyTuple_GetItem(kernel, KERNEL_KEY)) < 0) {
        PyErr_Clear(); /* The collector emptied the dict first. */
    }
    Py_DECREF(kernel);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

/* Not every runtime reads this status, so a failure is deferred instead. */
static OrtStatus *InferOutputShapeFn(const void *op, void *context) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        call_and_defer(on_infer, op, context);
        PyGILState_Release(state);
    }
    return NULL;
}

static PyObject *serve_registration(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *old = on_register;
    on_register = Py_NewRef(function);
    Py_XDECREF(old);
    Py_RETURN_NONE;
}

static PyObject *serve_operators(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "OOO", &on_create, &on_compute, &on_infer)) {
        return NULL;
    }
    Py_INCREF(args); /* The handlers are kept for good. */
    PyObject *table = PyDict_New();
    if (table && !(ADD(CreateKernelV2) && ADD(KernelComputeV2) && ADD(KernelDestroy) &&
                   ADD(InferOutputShapeFn) && add_description_callbacks(table))) {
        Py_CLEAR(table);
    }
    return table;
}

static PyMethodDef functions[] = {
    {"serve_registration", serve_registration, METH_O, NULL},
    {"serve_operators", serve_operators, METH_VARARGS, NULL},
    {"take_deferred", take_deferred, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "structbind_onnxruntime._entry",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__entry(void) {
    deferred_key = PyUnicode_InternFromString("structbind_onnxruntime.deferred");
    name_key = PyUnicode_InternFromString("__name__");
    if (deferred_key == NULL || name_key == NULL || keeper_setup() < 0) {
        return NULL;
    }
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddFunctions(module, tensor_functions) < 0 ||
         PyModule_AddFunctions(module, keeper_functions) < 0 || frame_setup(module) < 0)) {
        Py_CLEAR(module);
    }
#ifdef Py_GIL_DISABLED
    /* Python sets the globals under its own lock, and a collection stops every other thread. */
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0) {
        Py_CLEAR(module);
    }
#endif
    return module;
}
