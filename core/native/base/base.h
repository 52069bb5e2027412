/* What every other room uses: Python's API, the errors, and the calls from C into Python.
 *
 * The core runs under the GIL, or under the locks of locks.h. Almost any call to Python's API can
 * run the user's code, which may close the memory that is being worked on. So an operation converts
 * its arguments first, then checks that the view is open, then pins the block for as long as it
 * uses an address.
 */
#ifndef STRUCTBIND_BASE_BASE_H
#define STRUCTBIND_BASE_BASE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <structmember.h>

#if PY_BIG_ENDIAN
#error "structbind needs a little-endian machine"
#endif

/* The length of memory that came from C. */
#define UNKNOWN ((Py_ssize_t)(-1))

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* On a variable's declaration: it is in this library, so reaching it takes no lookup. */
#define HIDDEN __attribute__((visibility("hidden")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Packed fields are unaligned, so every access goes through memcpy. */
#define READ(type, data) (*(type *)memcpy(&(type){0}, (data), sizeof(type)))

#include "base/locks.h"
#include "base/python_calls.h"

/* Each room has such a function, which adds its types and functions to the module. */
int base_setup(PyObject *module);
/* Both lists end in NULL. */
int module_add(PyObject *module, PyTypeObject *const *types, PyMethodDef *const *functions);

/* Before Python 3.12, making an object can run the collector, and so any Python code. If this gives
 * true, call PyGC_Enable afterwards. */
static inline bool pause_collector(void) {
    return PY_VERSION_HEX < 0x030C0000 && PyGC_Disable();
}

/* A list to fill with PyList_SET_ITEM. Without the GIL, Python 3.14's PyList_New crashes if it has
 * no memory for the items; growing an empty list does not, and None needs no reference. */
static inline PyObject *list_to_fill(Py_ssize_t count) {
    PyObject *list = PyList_New(WITHOUT_GIL ? 0 : count);
    for (Py_ssize_t i = 0; WITHOUT_GIL && list && i < count; i++) {
        if (PyList_Append(list, Py_None) < 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

/* Gives a function to atexit. It takes the reference, which may be NULL for an exception. */
int call_at_exit(PyObject *function);

/* errors.c. Each raise function gives -1. `label` names the field, argument or type at fault. */

extern PyObject *ClosedError, *NullPointerError, *LayoutError, *SymbolNotFoundError;

int errors_setup(void);
int raise_closed(PyObject *label);
int raise_readonly(PyObject *label);
int raise_wrong_type(PyObject *label, const char *wanted, PyObject *value);

/* arguments.c */

int parse_address(PyObject *value, char **address);
PyObject *arguments_as_tuple(PyObject *const *args, Py_ssize_t count);
PyObject *keywords_as_dict(PyObject *const *values, PyObject *names);

/* attribute_cache.c and system.c */

extern PyTypeObject AttributeCacheType;
extern PyMethodDef system_functions[];

/* For tables that are keyed by the identity of an interned name. */
static inline size_t name_hash(const PyObject *name) {
    return (size_t)(((uint64_t)(uintptr_t)name * 0x9E3779B97F4A7C15u) >> 40);
}

#endif
