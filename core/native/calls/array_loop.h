/* Calling a function of numbers for each element of some arrays, for sb.vectorize. */
#ifndef STRUCTBIND_CALLS_ARRAY_LOOP_H
#define STRUCTBIND_CALLS_ARRAY_LOOP_H

#include "base/base.h"

extern PyTypeObject ArrayLoopType;
extern PyMethodDef array_loop_functions[];

#endif
