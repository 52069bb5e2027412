/* Adds this room to the module. */
#include "memory/keeps.h"

int memory_setup(PyObject *module) {
    PyTypeObject *types[] = {&BlockType, &PinType, &KeepsType, &WatchType, NULL};
    PyMethodDef *functions[] = {block_functions, wrapped_functions, NULL};
    if (module_add(module, types, functions) < 0 || block_setup() < 0 || wrapped_setup() < 0) {
        return -1;
    }
    return collector_setup();
}
