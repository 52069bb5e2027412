/* Adds this room to the module. */
#include "calls/calls.h"

int calls_setup(PyObject *module) {
    PyTypeObject *types[] = {&FunctionType, NULL};
    PyMethodDef *functions[] = {call_functions, callback_functions, NULL};
    if (PyModule_AddIntMacro(module, INTEGER_REGISTERS) < 0 ||
        PyModule_AddIntMacro(module, FLOAT_REGISTERS) < 0 ||
        PyModule_AddIntMacro(module, STACK_WORDS) < 0) {
        return -1;
    }
    call_deallocator = deallocate;
    return module_add(module, types, functions);
}
