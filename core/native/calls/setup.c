/* Adds this room to the module, and gives the rooms before it their ways to call C. */
#include "calls/calls.h"

/* For sb.Handle. Nothing writes to these bytes, so the system never gives them physical memory. */
static PyObject *reserve_addresses(PyObject *Py_UNUSED(module), PyObject *argument) {
    size_t size = PyLong_AsSize_t(argument);
    void *start = PyErr_Occurred() ? NULL : calloc(1, size);
    return start ? PyLong_FromVoidPtr(start) : PyErr_NoMemory();
}

static PyMethodDef handle_functions[] = {
    {"reserve_addresses", reserve_addresses, METH_O, NULL},
    {0},
};

int calls_setup(PyObject *module) {
    PyTypeObject *types[] = {&ParameterType, &SignatureType, &FunctionType, NULL};
    PyMethodDef *functions[] = {error_number_functions, check_functions, handle_functions,
                                libffi_functions, NULL};
    *deallocator_mark((void *)free) = true;
    call_deallocator = deallocate;
    call_function_pointer = function_first_call;
    if (PyModule_AddStringMacro(module, CONVENTION) < 0 || threads_setup() < 0) {
        return -1;
    }
    return module_add(module, types, functions);
}
