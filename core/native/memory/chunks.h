/* The bytes of the blocks that structbind allocates.
 *
 * A struct result or an out-parameter is a few bytes that live for a moment, and malloc and free
 * would take a third of its time. So the last few small chunks of each size are used again. Each is
 * still a whole allocation of the C library's, which C can free after `detach`. */
#ifndef STRUCTBIND_MEMORY_CHUNKS_H
#define STRUCTBIND_MEMORY_CHUNKS_H

#include "base/spares.h"
#include "base/system.h"

#define CHUNK_ALIGNMENT (2 * sizeof(void *))

/* Where a chunk came from, and so where it goes back to. Kind k from 1 to SMALL_KINDS has room for
 * 16 * k + 7 bytes, which with the extra byte is a size that malloc has. */
typedef uint8_t ChunkKind;

#define LARGE_CHUNK 0
#define SMALL_KINDS 8
#define OVER_ALIGNED_CHUNK (SMALL_KINDS + 1)

static struct {
    int count;
    char *chunks[MAX_SPARES + 1];
} spare_chunks[SMALL_KINDS + 1];

static inline ChunkKind chunk_kind(size_t size, size_t alignment) {
    if (MAX_SPARES > 0 && size <= 16 * SMALL_KINDS + 7 && alignment <= CHUNK_ALIGNMENT) {
        return size < 8 ? 1 : (ChunkKind)((size + 8) / 16);
    }
    return alignment > SYSTEM_FREE_ALIGNMENT ? OVER_ALIGNED_CHUNK : LARGE_CHUNK;
}

static inline bool is_small_chunk(ChunkKind kind) {
    return kind != LARGE_CHUNK && kind != OVER_ALIGNED_CHUNK;
}

/* Zeroed, or NULL. */
static inline char *chunk_take(ChunkKind kind, size_t size, size_t alignment) {
    if (!is_small_chunk(kind)) {
        return system_allocate(size, alignment);
    }
    if (spare_chunks[kind].count == 0) {
        return system_allocate(16 * (size_t)kind + 7, CHUNK_ALIGNMENT);
    }
    return memset(spare_chunks[kind].chunks[--spare_chunks[kind].count], 0, size);
}

static inline void chunk_give(ChunkKind kind, char *chunk) {
    if (MAX_SPARES > 0 && is_small_chunk(kind) && spare_chunks[kind].count < MAX_SPARES) {
        spare_chunks[kind].chunks[spare_chunks[kind].count++] = chunk;
    } else if (kind == OVER_ALIGNED_CHUNK) {
        system_free_aligned(chunk);
    } else {
        free(chunk);
    }
}

#endif
