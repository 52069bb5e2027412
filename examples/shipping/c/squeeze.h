#include <stddef.h>

typedef struct {
    size_t before;
    size_t after;
} SqueezeSizes;

/** Measure how well zstd compresses data. The result is 0, or -1 on a failure. */
int squeeze_measure(const void *data, size_t size, SqueezeSizes *sizes);
