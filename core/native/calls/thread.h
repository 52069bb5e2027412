/* What each thread carries from one call to the next, and how C's own threads get into Python. */
#ifndef STRUCTBIND_CALLS_THREAD_H
#define STRUCTBIND_CALLS_THREAD_H

#include "calls/error_numbers.h"

typedef struct {
    struct Call *call;       /* The call whose C code is running; NULL while Python code is. */
    PyThreadState *released; /* Under `call`: its state, if the latest call gave up the GIL. */
    ErrorNumbers errors;
    int depth;     /* The callbacks that are running on it. */
    bool adopted;  /* C started this thread, and it has been given a Python thread state. */
    bool shut_out; /* It is ending, and Python would give it a state that it has handed in. */
} Thread;

Thread *current_thread(void);

int threads_setup(void);

/* A thread with no call of ours may use Python only between these two. Admission is refused once
 * Python has begun to exit, and the exit waits a little for the threads that were admitted. */
bool guest_admit(void);
void guest_leave(void);

/* Gives an admitted thread that has no Python thread state one that lasts until the thread ends. */
void guest_adopt(Thread *thread);

#endif
