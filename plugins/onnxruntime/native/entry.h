/* What the extension's files offer each other. */
#ifndef STRUCTBIND_ONNXRUNTIME_ENTRY_H
#define STRUCTBIND_ONNXRUNTIME_ENTRY_H

/* One build serves every Python from 3.11 on, but free-threaded Python has no limited API. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>
#include <stddef.h>
#include <stdint.h>
#include <structmember.h>

typedef struct OrtStatus OrtStatus;

#define INTERN(name) (name##_name = PyUnicode_InternFromString(#name))

/* Sets `table[name]` to the address of a C function, and gives whether that worked. */
static inline int add_address(PyObject *table, const char *name, void *function) {
    PyObject *address = PyLong_FromVoidPtr(function);
    int added = address != NULL && PyDict_SetItemString(table, name, address) == 0;
    Py_XDECREF(address);
    return added;
}

#define ADD(member) add_address(table, #member, (void *)member)

/* description.c */

/* Adds the members of OrtCustomOp that describe an operator, and gives whether that worked. */
int add_description_callbacks(PyObject *table);

/* frame.c */

int frame_setup(PyObject *module);

/* keeper.c */

typedef struct {
    PyObject_HEAD
    PyObject *contents; /* A dict; NULL once it has been collected. */
    PyObject *options;  /* Only compared. NULL once the options or the anchor are gone. */
    /* For holders.c: the last pass that asked about it, and its answer with the pass that gave it.
     */
    uint64_t asked_in, answered_in;
    int answer;
} Keeper;

extern PyTypeObject *keeper_type, *options_type;
extern PyMethodDef keeper_functions[];
int keeper_setup(void);

/* The dict that an anchor keeps, borrowed. NULL, with no exception, once it has been collected. */
PyObject *anchored_contents(PyObject *anchor);

/* holders.c */

/* Whether everything that keeps a keeper's options alive keeps the keeper alive too. In doubt the
 * answer is no. It runs no Python code, so it may be called during a collection. */
int holders_lead_to(Keeper *keeper);
/* Call this before and after each collection. */
PyObject *forget_searches(PyObject *module, PyObject *args);
extern PyObject *name_key; /* The interned string "__name__". */

/* tensors.c */

extern PyMethodDef tensor_functions[];
extern PyObject *ndarray, *new_blank, *string_dtype;

/* Whether `shape` is a tuple of sizes that the runtime and numpy can take. */
int is_valid_shape(PyObject *shape);

typedef enum { READ, WRITE, CLEAR /* Writable, and filled with zeros first. */ } Access;

/* A view of an OrtValue's numbers, or a copy of its strings. A NULL value gives NULL. */
PyObject *tensor_array(void *value, PyObject *dtype, Access access);

/* These take a context's address, and the index of a tensor that the node has, as Python ints. The
 * first two give its OrtValue. All fail with zero and an exception. */
void *tensor_input(PyObject *context, PyObject *index);
void *tensor_output(PyObject *context, PyObject *index, PyObject *shape);
/* Allocates an output, and copies an array into it. */
int tensor_store(PyObject *context, PyObject *index, PyObject *dtype, PyObject *array);

#endif
