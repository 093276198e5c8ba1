/* base/array.h: a growing array of any type, for bookkeeping. {0} is empty.
 * Its items live in an arena, or on the heap if the arena is NULL: then free(items) ends it. */
#pragma once

#include "base/arena.h"

#define ARRAY_FIELDS(type) \
    type *items;           \
    uint32_t count, capacity
#define ARRAY(type)         \
    struct {                \
        ARRAY_FIELDS(type); \
    }

#define ARRAY_PUSH(arena, array, ...)                                                        \
    do {                                                                                     \
        __typeof__(array) pushed_to = (array);                                               \
        __typeof__(*pushed_to->items) pushed = __VA_ARGS__;                                  \
        if (pushed_to->count >= pushed_to->capacity)                                         \
            pushed_to->items = array_grow(arena, pushed_to->items, pushed_to->count,         \
                                          &pushed_to->capacity, sizeof(__typeof__(pushed))); \
        pushed_to->items[pushed_to->count++] = pushed;                                       \
    } while (0)

/* Declares item, a pointer to each item in turn. */
#define ARRAY_FOR_EACH(item, array)                            \
    for (__typeof__((array)->items[0]) *item = (array)->items; \
         item != NULL && item < (array)->items + (array)->count; item++)

__attribute__((returns_nonnull)) void *array_grow(struct arena *arena, void *items, uint32_t count,
                                                  uint32_t *capacity, size_t item_size);

/* Numbers of columns, modules and the like. */
struct id_list {
    ARRAY_FIELDS(uint32_t);
};

/* The position of id, or -1. */
int id_list_find(const struct id_list *list, uint32_t id);
/* Adds id unless it is there already. */
void id_list_add(struct arena *arena, struct id_list *list, uint32_t id);
