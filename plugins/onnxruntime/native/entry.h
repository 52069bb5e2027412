/* What the extension's files offer each other. */
#ifndef STRUCTBIND_ONNXRUNTIME_ENTRY_H
#define STRUCTBIND_ONNXRUNTIME_ENTRY_H

/* One build serves every Python from 3.11 on, but free-threaded Python has no limited API. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>
#include <stdint.h>

typedef struct OrtStatus OrtStatus;

/* Sets `table[name]` to the address of a C function, and gives whether that worked. */
static inline int add_address(PyObject *table, const char *name, void *function) {
    PyObject *address = PyLong_FromVoidPtr(function);
    int added = address != NULL && PyDict_SetItemString(table, name, address) == 0;
    Py_XDECREF(address);
    return added;
}

/* description.c */

/* Adds the members of OrtCustomOp that describe an operator, and gives whether that worked. */
int add_description_callbacks(PyObject *table);

/* frame.c */

int frame_setup(PyObject *module);

/* keeper.c */

extern PyMethodDef keeper_functions[];
int keeper_setup(void);

/* The dict that an anchor keeps, borrowed. NULL, with no exception, once it has been collected. */
PyObject *anchored_contents(PyObject *anchor);

/* holders.c */

/* Gives the one object that a keeper refers to, or NULL for an object that is no keeper. */
typedef PyObject *(*ContentsOf)(PyObject *object);

/* Whether everything that keeps `target` alive keeps `keeper` alive too. In doubt the answer is
 * no. It runs no Python code and changes no object, so it may be called during a collection. */
int holders_lead_to(const void *target, PyObject *keeper, ContentsOf contents_of);
int holders_setup(void);

/* tensors.c */

extern PyMethodDef tensor_functions[];
extern PyObject *ndarray, *string_dtype;

/* Whether `shape` is a tuple of sizes that the runtime and numpy can take. */
int is_valid_shape(PyObject *shape);

/* These take a context's address, and the index of a tensor that the node has, as Python ints. */

/* A read-only view of numbers, or a copy of strings. */
PyObject *tensor_input(PyObject *context, PyObject *index, PyObject *dtype);
/* Allocates a numeric output, and gives a view of it. */
PyObject *tensor_output(PyObject *context, PyObject *index, PyObject *dtype, PyObject *shape);
/* Allocates an output, copies an array of that shape into it, and gives whether that worked. */
int tensor_store(PyObject *context, PyObject *index, PyObject *dtype, PyObject *shape,
                 PyObject *array);

#endif
