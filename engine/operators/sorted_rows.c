#include "engine/operators/sorted_rows.h"

/* What sorting takes for each row, beside the row. */
#define SORTING_SIZE_PER_ROW 36

void sorted_rows_init(struct sorted_rows *rows, struct op *op, const struct id_list *columns,
                      const struct order_key *keys, uint32_t key_count) {
    struct arena *arena = &op->worker->arena;
    *rows = (struct sorted_rows){.keys = ARENA_ARRAY(arena, struct sort_key, key_count),
                                 .key_positions = ARENA_ARRAY(arena, uint32_t, key_count),
                                 .key_count = key_count,
                                 .budget = &op->budget};
    row_set_init(&rows->set, op_plan(op), columns, rows->budget);
    for (uint32_t k = 0; k < key_count; k++) {
        uint32_t position = rows->key_positions[k] =
            (uint32_t)id_list_find(columns, keys[k].column);
        rows->keys[k] = (struct sort_key){&rows->set.columns[position].vector, keys[k].descending,
                                          keys[k].nulls_first};
    }
}

bool sorted_rows_fit(const struct sorted_rows *rows, const struct op *op) {
    return op_has_room(op, (size_t)rows->set.count * SORTING_SIZE_PER_ROW);
}

static void free_order(struct sorted_rows *rows) {
    data_free(rows->budget, rows->order, rows->order_count * sizeof(uint32_t));
    rows->order = NULL;
}

int sorted_rows_sort(struct sorted_rows *rows, struct error *err) {
    free_order(rows);
    rows->order_count = rows->set.count;
    if (!(rows->order = data_alloc(rows->budget, rows->order_count * sizeof(uint32_t), err)))
        return -1;
    return sort_rows(rows->keys, rows->key_count, rows->order_count, rows->budget, rows->order,
                     err);
}

void sorted_rows_clear(struct sorted_rows *rows) {
    free_order(rows);
    row_set_clear(&rows->set);
}

void sorted_rows_free_memory(struct sorted_rows *rows) {
    free_order(rows);
    row_set_free_memory(&rows->set);
}

void sorted_rows_release(struct sorted_rows *rows) {
    free_order(rows);
    row_set_release(&rows->set);
}
