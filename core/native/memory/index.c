/* The index is a hash table of address ranges.
 *
 * Blocks are sorted into levels by size. Each level divides the address space into cells that are
 * larger than its blocks, and lists a block under the cell where it starts. So a block that covers
 * an address is under that address's cell or the one before, and a cell has only a few blocks. */
#include "memory/index.h"
#include "memory/lifetimes.h"

#define LEVELS (4 * (int)sizeof(void *) - 2)
#define FEWEST_BUCKETS 256

ATOMIC(size_t) index_count;
Link *new_owners;
Bounds index_bounds = {UINTPTR_MAX, 0};

static Link *first_buckets[FEWEST_BUCKETS];
static Link **buckets = first_buckets;
static size_t bucket_count = FEWEST_BUCKETS;
static size_t blocks_on_level[LEVELS];
static unsigned levels_in_use; /* One bit for each. */

/* Cells are 32 bytes on level 0, and four times larger on each next level. */
static int cell_bits(int level) {
    return 5 + 2 * level;
}

static int level_of(Py_ssize_t size) {
    int bits = 64 - __builtin_clzll((unsigned long long)size | 31);
    return (bits - 4) / 2;
}

/* Neighbouring cells get neighbouring buckets, which suits the processor's cache. Adding the higher
 * bits spreads out blocks that all start at a multiple of some power of two. */
static Link **bucket_of(uintptr_t cell, int level) {
    size_t hash = cell + (cell >> 7) + (cell >> 19) + (size_t)level * 0x9E3779B1u;
    return &buckets[hash & (bucket_count - 1)];
}

static Link **bucket_for(const char *data, Py_ssize_t known) {
    int level = level_of(known);
    return bucket_of((uintptr_t)data >> cell_bits(level), level);
}

/* Wrapped blocks can overlap, as slices of one numpy array do, and then a cell has many. Keeping
 * the outermost first, and searching the largest cells first, finds one of those without a long
 * walk. */
static void insert(Block *block) {
    Link **bucket = bucket_for(block->data, block->known);
    const Block *first =
        *bucket && block->storage == WRAPPED ? LINKED(*bucket, Block, in_index) : NULL;
    bool is_within_first = first && block_touches(first, block->data) &&
                           block_touches(first, block->data + block->known);
    link_insert(is_within_first ? &(*bucket)->next : bucket, &block->in_index);
}

/* If the new table cannot be allocated the old one stays, which is only slower. */
static void resize(size_t count) {
    Link **resized = PyMem_Calloc(count, sizeof(Link *));
    if (resized == NULL) {
        return;
    }
    Link **old = buckets;
    size_t old_count = bucket_count;
    buckets = resized;
    bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (Link *link = old[i], *next; link; link = next) {
            next = link->next;
            insert(LINKED(link, Block, in_index));
        }
    }
    if (old != first_buckets) {
        PyMem_Free(old);
    }
}

void index_add(Block *block) {
    if (++index_count > bucket_count / 2) {
        resize(2 * bucket_count);
    }
    int level = level_of(block->known);
    if (block_has_address(block)) {
        index_widen(block->data, (uintptr_t)block->known);
    }
    blocks_on_level[level]++;
    levels_in_use |= 1u << level;
    insert(block);
}

void index_take_out(Block *block) {
    link_remove(&block->in_index);
    int level = level_of(block->known);
    if (--blocks_on_level[level] == 0) {
        levels_in_use &= ~(1u << level);
    }
    if (--index_count < bucket_count / 64 && bucket_count > 16 * FEWEST_BUCKETS) {
        resize(bucket_count / 16);
    }
}

Block *index_find(const char *address, bool or_end) {
    Block *second_best = NULL;
    /* The caller usually reads there next, and need not wait for memory twice. */
    __builtin_prefetch(address);
    for (unsigned levels = levels_in_use; levels;) {
        int level = 31 - __builtin_clz(levels);
        levels ^= 1u << level;
        uintptr_t cell = (uintptr_t)address >> cell_bits(level);
        for (uintptr_t back = 0; back <= 1; back++) {
            for (Link *link = *bucket_of(cell - back, level); link; link = link->next) {
                Block *block = LINKED(link, Block, in_index);
                if (!block_touches(block, address) || !block->kept || block->freed ||
                    !graph_lease(block)) {
                    continue;
                }
                /* One buffer can be wrapped twice, and the other wrap may still be open. */
                bool covers = block_covers(block, address);
                if (covers && !block->closed) {
                    return block;
                }
                if (covers || (or_end && second_best == NULL)) {
                    second_best = block;
                }
            }
        }
    }
    return second_best;
}

Block *index_find_object(const PyObject *object, const char *data, Py_ssize_t known) {
    for (Link *link = *bucket_for(data, known); link; link = link->next) {
        Block *block = LINKED(link, Block, in_index);
        if (block->owner == object && block->storage == OBJECT && !block->closed &&
            graph_lease(block)) {
            return block;
        }
    }
    return NULL;
}

Block *block_owning(const char *address, bool (*matches)(const Block *, void *), void *wanted) {
    while (new_owners) {
        Block *owner = LINKED(new_owners, Block, in_index);
        index_remove(owner);
        index_add(owner);
    }
    for (unsigned levels = levels_in_use; levels; levels &= levels - 1) {
        int level = __builtin_ctz(levels);
        Link *link = *bucket_of((uintptr_t)address >> cell_bits(level), level);
        for (; link; link = link->next) {
            Block *block = LINKED(link, Block, in_index);
            if (block->data == address && block->deallocator && !block->freed &&
                (matches ? matches(block, wanted) : !is_disposal(block)) && graph_lease(block)) {
                return block;
            }
        }
    }
    return NULL;
}
