/* structbind._native: what runs on every access. Only structbind's own Python may use it. */
#include "native.h"

PyObject *ClosedError, *NullPointerError, *LayoutError;

static int import_errors(void) {
    PyObject *errors = PyImport_ImportModule("structbind._errors");
    bool found = errors && (ClosedError = PyObject_GetAttrString(errors, "ClosedError")) &&
                 (NullPointerError = PyObject_GetAttrString(errors, "NullPointerError")) &&
                 (LayoutError = PyObject_GetAttrString(errors, "LayoutError"));
    Py_XDECREF(errors);
    return found ? 0 : -1;
}

static int populate(PyObject *module) {
    PyTypeObject *types[] = {&BlockType,    &KeepType,     &CodecType,          &FieldType,
                             &ViewType,     &StructType,   &SpanType,           &PointerType,
                             &IteratorType, &FunctionType, &AttributeCacheType, &ExportType,
                             NULL};
    PyMethodDef *functions[] = {block_functions,    keeps_functions,  codec_functions,
                                view_functions,     struct_functions, span_functions,
                                export_functions,   bulk_functions,   call_functions,
                                callback_functions, loader_functions, NULL};
    for (PyTypeObject **type = types; *type; type++) {
        if (PyModule_AddType(module, *type) < 0) {
            return -1;
        }
    }
    for (PyMethodDef **table = functions; *table; table++) {
        if (PyModule_AddFunctions(module, *table) < 0) {
            return -1;
        }
    }
    if (PyModule_AddIntMacro(module, INTEGER_REGISTERS) < 0 ||
        PyModule_AddIntMacro(module, FLOAT_REGISTERS) < 0 ||
        PyModule_AddIntMacro(module, STACK_WORDS) < 0) {
        return -1;
    }
    return import_errors() < 0 || block_setup() < 0 || codec_setup() < 0 ? -1 : 0;
}

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "structbind._native",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && populate(module) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
