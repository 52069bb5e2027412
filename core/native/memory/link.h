/* A list whose links lie inside its members, so that joining and leaving cannot fail. */
#ifndef STRUCTBIND_MEMORY_LINK_H
#define STRUCTBIND_MEMORY_LINK_H

#include "base/base.h"

typedef struct Link {
    struct Link *next;
    struct Link **previous; /* What points to this link; NULL while it is in no list. */
} Link;

/* The `type` whose `member` is this link. */
#define LINKED(link, type, member) ((type *)((char *)(link) - offsetof(type, member)))

static inline void link_insert(Link **list, Link *link) {
    link->next = *list;
    POKE(link->previous, list);
    if (link->next) {
        POKE(link->next->previous, &link->next);
    }
    POKE(*list, link);
}

/* Does nothing to a link that is in no list. */
static inline void link_remove(Link *link) {
    if (link->previous) {
        POKE(*link->previous, link->next);
        if (link->next) {
            POKE(link->next->previous, link->previous);
        }
        POKE(link->previous, NULL);
    }
}

#endif
