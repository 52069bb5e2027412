/* Adds this room to the module. */
#include "views/dlpack.h"
#include "views/views.h"

int views_setup(PyObject *module) {
    PyTypeObject *types[] = {&FieldType,   &ViewType,     &StructType, &SpanType,
                             &PointerType, &IteratorType, &ExportType, &FunctionPointerType,
                             &TensorType,  &OpaqueType,   &IdType,     &HelperType,
                             NULL};
    PyMethodDef *functions[] = {view_functions, struct_functions, span_functions,

                                bulk_functions, dlpack_functions, NULL};
    /* On Windows a static initialiser would get the address of an import stub. */
    PointerType.tp_setattro = PyObject_GenericSetAttr;
    IdType.tp_base = &PyLong_Type;
    block_of_exporter = exported_block;
    return module_add(module, types, functions);
}
