#include "base/array.h"

#include <string.h>

#define FIRST_CAPACITY 4

void *array_grow(struct arena *arena, void *items, uint32_t count, uint32_t *capacity,
                 size_t item_size) {
    ASSERT(count < UINT32_MAX / 2);
    *capacity = MAX(count * 2, FIRST_CAPACITY);
    if (!arena)
        return memory_resize(items, *capacity, item_size);
    void *grown = arena_take(arena, *capacity * item_size);
    return count > 0 ? memcpy(grown, items, count * item_size) : grown;
}

int id_list_find(const struct id_list *list, uint32_t id) {
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i] == id)
            return (int)i;
    return -1;
}

void id_list_add(struct arena *arena, struct id_list *list, uint32_t id) {
    if (id_list_find(list, id) < 0)
        ARRAY_PUSH(arena, list, id);
}
