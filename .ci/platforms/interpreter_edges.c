/* Lets ThreadSanitizer watch the core under a Python that was not built for it.
 *
 * The sanitizer cannot see that Python's locks, reference counts and allocator order one thread
 * after another. So this tells it that every passage between the core and Python does. What it then
 * reports is a true race: two threads touched the same memory, with nothing of Python's between.
 * To make that likely, a thread sometimes lets the others run before it leaves the core.
 *
 * The linker's --wrap sends the calls here. `wrapped.h` has one WRAP for each function of Python's
 * that the core uses. */
#include <sanitizer/tsan_interface.h>
#include <sched.h>

static char python;
static _Thread_local unsigned depth, passages;

static void leave_core(void) {
    if (++passages % 101 == 0) {
        sched_yield();
    }
    __tsan_release(&python);
}

void __real___tsan_func_entry(void *caller);
void __real___tsan_func_exit(void);

void __wrap___tsan_func_entry(void *caller) {
    __real___tsan_func_entry(caller);
    if (depth++ == 0) {
        __tsan_acquire(&python);
    }
}

void __wrap___tsan_func_exit(void) {
    if (--depth == 0) {
        leave_core();
    }
    __real___tsan_func_exit();
}

/* On x86-64 these pass on the arguments and the result of any of those functions. */
typedef struct {
    long words[16];
} Stack;

typedef struct {
    long integer;
    double real;
} Result;

#define WRAP(name)                                                                                 \
    Result __real_##name(long, ...);                                                               \
    Result __wrap_##name(long a, long b, long c, long d, long e, long f, double x, Stack stack) {  \
        unsigned outer = depth;                                                                    \
        depth = 0;                                                                                 \
        leave_core();                                                                              \
        Result result = __real_##name(a, b, c, d, e, f, x, stack);                                 \
        __tsan_acquire(&python);                                                                   \
        depth = outer;                                                                             \
        return result;                                                                             \
    }

#include "wrapped.h"
