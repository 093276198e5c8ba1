/* base/list.h: an intrusive, doubly linked list. {0} is an empty list. */
#pragma once

#include "base/common.h"

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
};

/* The item that holds link, or NULL if link is NULL. */
#define LIST_ITEM(link, type, member) ((type *)list_item_at(link, offsetof(type, member)))
#define LIST_FIRST(list, type, member) LIST_ITEM((list)->first, type, member)

/* Declares item. The body may remove or free that item, but no other. */
#define LIST_FOR_EACH(item, list, type, member)                                         \
    for (type *item = LIST_FIRST(list, type, member), *item##_following = NULL;         \
         item && (item##_following = LIST_ITEM(item->member.next, type, member), true); \
         item = item##_following)

static inline void *list_item_at(struct link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}

static inline bool list_is_empty(const struct list *list) {
    return list->first == NULL;
}

/* Puts link before following, or last if that is NULL. */
static inline void list_insert(struct list *list, struct link *following, struct link *link) {
    link->next = following;
    link->previous = following ? following->previous : list->last;
    *(link->previous ? &link->previous->next : &list->first) = link;
    *(following ? &following->previous : &list->last) = link;
}

static inline void list_append(struct list *list, struct link *link) {
    list_insert(list, NULL, link);
}

static inline void list_remove(struct list *list, struct link *link) {
    *(list->first == link ? &list->first : &link->previous->next) = link->next;
    *(list->last == link ? &list->last : &link->next->previous) = link->previous;
    *link = (struct link){0};
}

/* Removes and returns the first link, or NULL. */
static inline struct link *list_pop(struct list *list) {
    struct link *link = list->first;
    if (link)
        list_remove(list, link);
    return link;
}
