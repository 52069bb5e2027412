/* DLPack, by which array libraries share memory. */
#ifndef STRUCTBIND_VIEWS_DLPACK_H
#define STRUCTBIND_VIEWS_DLPACK_H

#include "base/base.h"

/* Owns another library's tensor, and exports its bytes. */
extern PyTypeObject TensorType;
extern PyMethodDef dlpack_functions[];

#endif
