/* Calls the methods that python_calls.h lists. */
#include "base/base.h"

#define AS_SPELLING(name, spelling) spelling,
static const char *const spellings[] = {PYTHON_METHODS(AS_SPELLING)};

static PyObject *names[sizeof(spellings) / sizeof(*spellings)];

int python_calls_setup(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(names); i++) {
        if ((names[i] = PyUnicode_InternFromString(spellings[i])) == NULL) {
            return -1;
        }
    }
    return 0;
}

/* `objects` is the receiver followed by the arguments. */
PyObject *call_python_with(PythonMethod method, void *const *objects, size_t count) {
    return PyObject_VectorcallMethod(names[method], (PyObject *const *)objects, count, NULL);
}
