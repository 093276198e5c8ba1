/* ORDER BY. With a limit it keeps little more than the best rows so far, and turns away rows whose
 * first key is worse than that of the last of them. */
#include "types/sort.h"

#include "engine/operators/operator.h"
#include "engine/operators/row_set.h"

struct sort {
    struct op op;
    struct id_list columns; /* The outputs, then any other keys. */
    struct sort_key *keys;
    struct row_set rows, spare;
    bool is_full; /* Row limit - 1 is the worst that can still be given. */
    uint32_t *order;
    uint32_t order_count, given;
};

static void sort_init(struct op *op) {
    struct sort *sort = (struct sort *)op;
    struct arena *arena = &op->worker->arena;
    ARRAY_FOR_EACH (id, &op->node->outputs)
        id_list_add(arena, &sort->columns, *id);
    ARRAY_FOR_EACH (key, &op->node->sort.keys)
        id_list_add(arena, &sort->columns, key->column);
    sort->keys = ARENA_ARRAY(arena, struct sort_key, op->node->sort.keys.count);
    row_set_init(&sort->rows, op_plan(op), &sort->columns, arena->budget);
    row_set_init(&sort->spare, op_plan(op), &sort->columns, arena->budget);
}

static void free_order(struct sort *sort) {
    data_free(sort->op.scratch.budget, sort->order, sort->order_count * sizeof(uint32_t));
    sort->order = NULL;
}

static void sort_rewind(struct op *op) {
    struct sort *sort = (struct sort *)op;
    if (op_spans_tasks(op))
        return;
    free_order(sort);
    row_set_clear(&sort->rows);
    sort->is_full = false;
}

static struct sort_key held_key(const struct sort *sort, uint32_t number) {
    const struct order_key *key = &sort->op.node->sort.keys.items[number];
    const struct builder *column = &sort->rows.columns[id_list_find(&sort->columns, key->column)];
    return (struct sort_key){&column->vector, key->descending, key->nulls_first};
}

static int make_order(struct sort *sort, struct error *err) {
    struct budget *budget = sort->op.scratch.budget;
    uint32_t key_count = sort->op.node->sort.keys.count;
    for (uint32_t i = 0; i < key_count; i++)
        sort->keys[i] = held_key(sort, i);
    sort->given = 0;
    sort->order_count = sort->rows.count;
    sort->order = data_alloc(budget, sort->order_count * sizeof(uint32_t), err);
    if (!sort->order)
        return -1;
    return sort_rows(sort->keys, key_count, sort->order_count, budget, sort->order, err);
}

static int keep_best(struct sort *sort, uint32_t limit, struct error *err) {
    struct batch *batch = &sort->op.batch;
    PROPAGATE(make_order(sort, err));
    row_set_clear(&sort->spare);
    row_set_show(&sort->rows, batch, 0, NULL);
    PROPAGATE(row_set_append(&sort->spare, batch, sort->order, limit, err));
    free_order(sort);
    struct row_set best = sort->spare;
    sort->spare = sort->rows;
    sort->rows = best;
    sort->is_full = limit > 0;
    return 0;
}

static bool are_plain_integers(const struct vector *a, const struct vector *b) {
    return layout_is_integer(a->layout) && layout_is_integer(b->layout) && a->scale == b->scale &&
           !a->dictionary && !a->is_constant && !a->nulls && !b->nulls;
}

static uint32_t list_contenders(const struct sort *sort, struct batch *batch, uint32_t *rows) {
    struct sort_key key = held_key(sort, 0);
    const struct vector *offered = batch_column(batch, sort->op.node->sort.keys.items[0].column);
    uint32_t last = (uint32_t)sort->op.node->sort.limit - 1, count = 0;
    if (are_plain_integers(offered, key.vector)) {
        int128 worst = integer_at(key.vector->values, key.vector->layout, last);
        for (uint32_t i = 0; i < batch->count; i++) {
            int128 value = integer_at(offered->values, offered->layout, i);
            rows[count] = i;
            count += key.descending ? value >= worst : value <= worst;
        }
        return count;
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        rows[count] = i;
        count += sort_key_compare(&key, last, offered, i) >= 0;
    }
    return count;
}

static int take_input(struct sort *sort, struct error *err) {
    struct op *child = sort->op.children[0];
    uint64_t limit = sort->op.node->sort.limit;
    for (;;) {
        PROPAGATE(op_next(child, err));
        if (child->batch.count == 0)
            return 0;
        if (sort->is_full && sort->op.node->sort.keys.count > 0) {
            uint32_t rows[VECTOR_ROWS], count = list_contenders(sort, &child->batch, rows);
            if (count > 0)
                PROPAGATE(row_set_append(&sort->rows, &child->batch, rows, count, err));
        } else {
            PROPAGATE(row_set_append(&sort->rows, &child->batch, NULL, child->batch.count, err));
        }
        if (sort->rows.count >= VECTOR_ROWS / 2 && sort->rows.count / 2 > limit)
            PROPAGATE(keep_best(sort, (uint32_t)limit, err));
    }
}

static int sort_next(struct op *op, struct error *err) {
    struct sort *sort = (struct sort *)op;
    if (!sort->order) {
        if (!op->worker->is_finishing)
            PROPAGATE(take_input(sort, err));
        if (op_spans_tasks(op) && !op->worker->is_finishing)
            return 0;
        PROPAGATE(make_order(sort, err));
    }
    uint32_t total = (uint32_t)MIN(sort->order_count, op->node->sort.limit);
    op->batch.count = MIN(total - sort->given, VECTOR_ROWS);
    row_set_show(&sort->rows, &op->batch, 0, sort->order + sort->given);
    sort->given += op->batch.count;
    return 0;
}

static void sort_release(struct op *op) {
    struct sort *sort = (struct sort *)op;
    free_order(sort);
    row_set_release(&sort->rows);
    row_set_release(&sort->spare);
}

const struct op_class sort_class = {sizeof(struct sort), sort_init, sort_rewind, sort_next,
                                    sort_release};
