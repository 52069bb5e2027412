/* Growing and searching a table of keeps. */
#include "memory/slot_table.h"

bool table_grow(SlotTable *table, size_t more) {
    Keep copy_of_few[FEW_PLACES];
    Keep *old = table->places;
    size_t old_capacity = table->capacity;
    size_t count = 0, cursor = 0;
    while (table_next(table, &cursor)) {
        count++;
    }
    /* Room to spare, or a table whose slots come and go would be rebuilt for each of them. */
    size_t capacity = FEW_PLACES;
    while (capacity - capacity / 4 < count + more + count / 2) {
        capacity *= 2;
    }
    Keep *places = capacity == FEW_PLACES  ? table->few
                   : capacity > UINT32_MAX ? NULL
                                           : PyMem_Calloc(capacity, sizeof(Keep));
    if (places == NULL) {
        return false;
    }
    if (old == table->few) {
        old = memcpy(copy_of_few, old, sizeof(copy_of_few));
    }
    for (size_t i = 0; i < FEW_PLACES; i++) {
        table->few[i] = (Keep){0};
    }
    table->places = places;
    table->capacity = (uint32_t)capacity;
    table->used = 0;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].start) {
            *table_claim(table, old[i].slot) = old[i];
        }
    }
    if (old_capacity > FEW_PLACES) {
        PyMem_Free(old);
    }
    return true;
}

void table_free(SlotTable *table) {
    if (table->capacity > FEW_PLACES) {
        PyMem_Free(table->places);
    }
}

Keep *table_next_in(const SlotTable *table, char *start, Py_ssize_t size, size_t step,
                    size_t *cursor) {
    /* Either try each slot of the range or look at each place of the table, whichever are fewer. */
    if ((size_t)size / step < table->capacity) {
        size_t lead = -(uintptr_t)start & (step - 1);
        while (lead + *cursor < (size_t)size) {
            Keep *keep = table_find(table, start + lead + *cursor);
            *cursor += step;
            if (keep) {
                return keep;
            }
        }
        return NULL;
    }
    Keep *keep;
    while ((keep = table_next(table, cursor))) {
        if ((uintptr_t)keep->slot - (uintptr_t)start < (uintptr_t)size) {
            return keep;
        }
    }
    return NULL;
}
