#include "squeeze.h"

#include <stdlib.h>
#include <zstd.h>

int squeeze_measure(const void *data, size_t size, SqueezeSizes *sizes) {
    size_t capacity = ZSTD_compressBound(size);
    void *packed = malloc(capacity);
    if (!packed) {
        return -1;
    }
    sizes->before = size;
    sizes->after = ZSTD_compress(packed, capacity, data, size, ZSTD_CLEVEL_DEFAULT);
    free(packed);
    return ZSTD_isError(sizes->after) ? -1 : 0;
}
