/* Adds this room to the module. */
#include "views/views.h"

int views_setup(PyObject *module) {
    PyTypeObject *types[] = {&FieldType,   &ViewType,     &StructType, &SpanType,
                             &PointerType, &IteratorType, &ExportType, &FunctionPointerType,
                             NULL};
    PyMethodDef *functions[] = {view_functions,   struct_functions, span_functions,
                                export_functions, bulk_functions,   NULL};
    /* On Windows a static initialiser would get the address of an import stub. */
    PointerType.tp_setattro = PyObject_GenericSetAttr;
    return module_add(module, types, functions);
}
