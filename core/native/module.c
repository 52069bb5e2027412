/* structbind._native: what runs on every access. Only structbind's own Python may use it. */
#include "calls/calls.h"

static int populate(PyObject *module) {
    int (*rooms[])(PyObject *) = {base_setup, memory_setup, codec_setup, views_setup, calls_setup};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(rooms); i++) {
        if (rooms[i](module) < 0) {
            return -1;
        }
    }
    return 0;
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
