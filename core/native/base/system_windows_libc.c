/* The functions that a C program on Windows can call although ucrtbase.dll does not export their
 * names. Its headers define some of them inline, such as `printf`, and the linker renames others,
 * such as `strdup`. Taking their addresses here has the compiler do both. */
#include "base/system.h"

#ifdef _WIN32

#include <direct.h>
#include <io.h>
#include <math.h>
#include <process.h>
#include <sys/utime.h>
#include <time.h>
#include <wchar.h>

#define LINKED(function) {#function, (void *)function}

void *find_linked_function(const char *symbol) {
    const struct {
        const char *name;
        void *address;
    } functions[] = {
        /* Formatted input and output. */
        LINKED(printf),
        LINKED(fprintf),
        LINKED(sprintf),
        LINKED(snprintf),
        LINKED(vprintf),
        LINKED(vfprintf),
        LINKED(vsprintf),
        LINKED(vsnprintf),
        LINKED(scanf),
        LINKED(fscanf),
        LINKED(sscanf),
        LINKED(wprintf),
        LINKED(fwprintf),
        LINKED(swprintf),
        LINKED(swscanf),
        /* Time, with a 64-bit time_t. */
        LINKED(time),
        LINKED(difftime),
        LINKED(mktime),
        LINKED(gmtime),
        LINKED(localtime),
        LINKED(ctime),
        LINKED(utime),
        /* The rest of standard C. */
        LINKED(fabsf),
        LINKED(frexpf),
        LINKED(ldexpf),
        LINKED(hypotf),
        LINKED(wmemchr),
        LINKED(wmemcmp),
        LINKED(wmemcpy),
        LINKED(wmemmove),
        LINKED(wmemset),
        /* POSIX names. */
        LINKED(access),
        LINKED(chdir),
        LINKED(chmod),
        LINKED(close),
        LINKED(dup),
        LINKED(dup2),
        LINKED(fdopen),
        LINKED(fileno),
        LINKED(getcwd),
        LINKED(getpid),
        LINKED(isatty),
        LINKED(lseek),
        LINKED(memccpy),
        LINKED(open),
        LINKED(putenv),
        LINKED(read),
        LINKED(rmdir),
        LINKED(strdup),
        LINKED(unlink),
        LINKED(wcsdup),
        LINKED(write),
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(functions); i++) {
        if (strcmp(functions[i].name, symbol) == 0) {
            return functions[i].address;
        }
    }
    return NULL;
}

#endif
