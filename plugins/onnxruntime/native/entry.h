/* What the extension's two files share. */
#ifndef STRUCTBIND_ONNXRUNTIME_ENTRY_H
#define STRUCTBIND_ONNXRUNTIME_ENTRY_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdint.h>

typedef struct OrtStatus OrtStatus;

/* tensors.c */

extern PyMethodDef tensor_functions[];

#endif
