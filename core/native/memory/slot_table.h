/* A hash table of keeps, by the address of their slots. It neither takes nor drops references. */
#ifndef STRUCTBIND_MEMORY_SLOT_TABLE_H
#define STRUCTBIND_MEMORY_SLOT_TABLE_H

#include "memory/memory.h"

#define POINTER_SIZE ((Py_ssize_t)sizeof(char *))

/* What was last seen in one slot, which is any place that holds a pointer. */
typedef struct {
    char *slot;
    char *start;     /* The pointer. NULL in a table's vacant place. */
    Py_ssize_t size; /* The bytes of its window, UNKNOWN, or one of the two marks below. */
    Block *block;    /* NULL if the pointer aims into the memory that holds it. */
    uint64_t epoch;  /* That of its keeps when it was entered. */
} Keep;

/* A keep pins its block, except with these two marks. With the first, the slot is the block's
 * owner. With the second the pointer is C's, and what is read from the slot is led from the block.
 */
#define OWNED ((Py_ssize_t) - 2)
#define LEADS ((Py_ssize_t) - 3)

#define FEW_PLACES 2

/* All zeros is an empty table. A table that is in use must not be moved. */
typedef struct {
    Keep *places;
    uint32_t capacity; /* A power of two, or 0. */
    uint32_t used;     /* The places that have a slot. Vacant ones keep it until the table grows. */
    Keep few[FEW_PLACES];
} SlotTable;

/* The place that has `slot`, or else the unused place where it would go. The table has capacity.
 * Slots in a row get places in a row, and a collision brings in the address's higher bits. */
static inline Keep *table_place(const SlotTable *table, const char *slot) {
    if (table->capacity == FEW_PLACES) {
        Keep *first = table->places;
        return first->slot == slot || first->slot == NULL ? first : first + 1;
    }
    size_t higher = (uintptr_t)slot / sizeof(char *);
    for (size_t i = higher;; i = 5 * i + 1 + (higher >>= 5)) {
        Keep *place = &table->places[i & (table->capacity - 1)];
        if (place->slot == slot || place->slot == NULL) {
            return place;
        }
    }
}

static inline Keep *table_find(const SlotTable *table, const char *slot) {
    Keep *place = table && table->used ? table_place(table, slot) : NULL;
    return place && place->slot == slot && place->start ? place : NULL;
}

bool table_grow(SlotTable *table, size_t more);

/* Makes room for `more` slots, which moves the keeps. If an allocation fails it gives false. */
static inline bool table_reserve(SlotTable *table, size_t more) {
    size_t room = table->capacity - table->capacity / 4;
    return table->used + more <= room || table_grow(table, more);
}

/* The place for a slot, vacant if the slot is new. Room has been reserved. */
static inline Keep *table_claim(SlotTable *table, char *slot) {
    Keep *place = table_place(table, slot);
    if (place->slot == NULL) {
        place->slot = slot;
        table->used++;
    }
    return place;
}

void table_free(SlotTable *table);

/* Gives each keep whose slot starts in a range, then NULL. `cursor` starts at 0. Between two calls
 * a keep may be made vacant, but none may be added. Slots lie at multiples of `step`. */
Keep *table_next_in(const SlotTable *table, char *start, Py_ssize_t size, size_t step,
                    size_t *cursor);

static inline Keep *table_next(const SlotTable *table, size_t *cursor) {
    while (*cursor < table->capacity) {
        Keep *place = &table->places[(*cursor)++];
        if (place->start) {
            return place;
        }
    }
    return NULL;
}

#endif
