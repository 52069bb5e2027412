/* What the Python layer needs to look up the names in an annotation. */
#ifndef STRUCTBIND_BASE_FRAMES_H
#define STRUCTBIND_BASE_FRAMES_H

#include "base/base.h"

extern PyMethodDef frame_functions[];

#endif
