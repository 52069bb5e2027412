/* sb.Recorded and sb.Ends. */
#ifndef STRUCTBIND_CALLS_RECORDS_H
#define STRUCTBIND_CALLS_RECORDS_H

#include "calls/calls.h"

/* Values of a parameter's `ends`, in the order of _declare/contracts.py. */
enum { ENDS_NOTHING, ENDS_BORROWED, ENDS_ITEMS, ENDS_RECORDED };

/* After a call that has not failed, and while what it ends is still tied to its lenders. */
int records_update(Call *call);

#endif
