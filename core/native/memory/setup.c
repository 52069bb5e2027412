/* Adds this room to the module. */
#include "memory/memory.h"

int memory_setup(PyObject *module) {
    PyTypeObject *types[] = {&BlockType, &KeepType, NULL};
    PyMethodDef *functions[] = {block_functions, keeps_functions, NULL};
    return module_add(module, types, functions) < 0 ? -1 : block_setup();
}
