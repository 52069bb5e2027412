/* Adds this room to the module, and gives the rooms before it their ways to call C. */
#include "calls/array_loop.h"
#include "calls/forms.h"

int calls_setup(PyObject *module) {
    PyTypeObject *types[] = {&ParameterType, &SignatureType, &FunctionType,  &FailsType,
                             &FormType,      &ShapeType,     &ArrayLoopType, NULL};
    PyMethodDef *functions[] = {error_number_functions, check_functions,      address_functions,
                                libffi_functions,       array_loop_functions, NULL};
    *deallocator_mark((void *)free) = true;
    if (consumed_setup() < 0) {
        return -1;
    }
    call_deallocator = deallocate;
    call_function_pointer = function_first_call;
    if (PyModule_AddStringMacro(module, CONVENTION) < 0 || threads_setup() < 0 ||
        status_setup() < 0) {
        return -1;
    }
    return module_add(module, types, functions);
}
