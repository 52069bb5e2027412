/* Adds this room to the module. */
#include "memory/keeps.h"

int memory_setup(PyObject *module) {
    PyTypeObject *types[] = {&BlockType, &WrappedBlockType, &PinType, &WatchType, NULL};
    if (module_add(module, types, (PyMethodDef *[]){block_functions, NULL}) < 0 ||
        block_setup() < 0 || wrapped_setup() < 0) {
        return -1;
    }
    return collector_setup();
}
