/* structbind._native: what runs on every access. Only structbind's own Python may use it. */
#include "calls/calls.h"

/* The rooms keep their state in static variables, so they are set up once in a process. A later
 * import gets a copy of these names. */
static PyObject *first_names;
static bool finalized;

static void note_finalized(void) {
    finalized = true;
}

static int set_up_rooms(PyObject *module) {
    int (*rooms[])(PyObject *) = {base_setup, memory_setup, codec_setup, views_setup, calls_setup};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(rooms); i++) {
        if (rooms[i](module) < 0) {
            return -1;
        }
    }
    PyObject *packages = PyList_New(0);
    int status = packages ? PyModule_AddObjectRef(module, "packages", packages) : -1;
    Py_XDECREF(packages);
    if (status < 0 || (first_names = PyDict_Copy(PyModule_GetDict(module))) == NULL) {
        return -1;
    }
    Py_AtExit(note_finalized);
    return 0;
}

static int execute(PyObject *module) {
    if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
        PyErr_SetString(PyExc_ImportError, "structbind works only in the main interpreter, and "
                                           "this is a subinterpreter");
        return -1;
    }
    if (finalized) {
        PyErr_SetString(PyExc_ImportError, "structbind was imported before Python was restarted "
                                           "in this process, and cannot be imported again");
        return -1;
    }
    return first_names ? PyDict_Merge(PyModule_GetDict(module), first_names, 0)
                       : set_up_rooms(module);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, execute},
#if WITHOUT_GIL
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "structbind._native",
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&definition);
}
