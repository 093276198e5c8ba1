#include "storage/rows/stamp.h"

#include <stdlib.h>

void stamp_list_add(struct stamp_list *list, struct stamp *stamp) {
    stamp->references++;
    ARRAY_PUSH(NULL, list, stamp);
}

void stamp_list_release(struct stamp_list *list) {
    ARRAY_FOR_EACH (stamp, list)
        stamp_release(*stamp);
    free(list->items);
    *list = (struct stamp_list){0};
}

void stamp_release(struct stamp *stamp) {
    if (stamp && --stamp->references == 0)
        free(stamp);
}

void stamp_decide(struct stamp *stamp, uint64_t index, uint64_t timestamp) {
    stamp->decided_index = index;
    stamp->timestamp = timestamp;
}
