/* ORDER BY. With a limit it keeps little more than the best rows so far, and turns away rows whose
 * first key is worse than that of the last of them. What does not fit goes to disk in sorted runs.
 */
#include "engine/expr/kernels/kernels.h"
#include "engine/operators/listing.h"
#include "engine/operators/loops.h"
#include "engine/spill/sorted_runs.h"

struct sort {
    struct op op;
    struct id_list columns; /* The outputs, then any other keys. */
    struct sorted_rows both[2], *rows;
    bool is_full; /* Row limit - 1 is the worst that can still be given. */
    struct sorted_runs *runs;
    bool is_giving;
    uint32_t position; /* In the rows' order. */
    uint64_t given;
};

static void sort_init(struct op *op) {
    struct sort *sort = (struct sort *)op;
    struct arena *arena = &op->worker->arena;
    ARRAY_FOR_EACH (id, &op->node->outputs)
        id_list_add(arena, &sort->columns, *id);
    ARRAY_FOR_EACH (key, &op->node->sort.keys)
        id_list_add(arena, &sort->columns, key->column);
    for (size_t i = 0; i < ARRAY_COUNT(sort->both); i++)
        sorted_rows_init(&sort->both[i], op, &sort->columns, op->node->sort.keys.items,
                         op->node->sort.keys.count);
    sort->rows = sort->both;
}

static void sort_rewind(struct op *op) {
    struct sort *sort = (struct sort *)op;
    if (op_spans_tasks(op))
        return;
    sorted_rows_clear(sort->rows);
    sorted_runs_destroy(sort->runs);
    sort->runs = NULL;
    sort->is_full = sort->is_giving = false;
}

static struct sorted_rows *spare_rows(struct sort *sort) {
    return &sort->both[sort->rows == sort->both];
}

static int keep_best(struct sort *sort, uint32_t limit, struct error *err) {
    struct batch *batch = &sort->op.batch;
    struct sorted_rows *all = sort->rows, *best = spare_rows(sort);
    PROPAGATE(sorted_rows_sort(all, err));
    row_set_show(&all->set, batch, 0, NULL);
    PROPAGATE(row_set_append(&best->set, batch, all->order, limit, err));
    sorted_rows_clear(all);
    sort->rows = best;
    sort->is_full = limit > 0;
    return 0;
}

static bool are_plain_integers(const struct vector *a, const struct vector *b) {
    return layout_is_integer(a->layout) && layout_is_integer(b->layout) && a->scale == b->scale &&
           !a->dictionary && !b->dictionary && !a->is_constant && !a->nulls && !b->nulls;
}

static uint32_t list_contenders(const struct sort *sort, struct batch *batch, uint32_t *rows) {
    const struct sort_key *key = sort->rows->keys;
    const struct vector *offered = batch_column(batch, sort->op.node->sort.keys.items[0].column);
    uint32_t last = (uint32_t)sort->op.node->sort.limit - 1, count = 0;
    if (are_plain_integers(offered, key->vector)) {
        int128 worst = integer_at(key->vector->values, key->vector->layout, last);
        struct range range = {key->descending ? worst : INT128_MIN,
                              key->descending ? INT128_MAX : worst, false};
        struct kernel_run run = {op_isa(&sort->op), batch->count, batch->arena};
        uint8_t *mask = mask_filled(&run, true);
        test_range(&run, offered, range, mask);
        return mask_to_rows(run.isa, mask, batch->count, 0, rows);
    }
    for (uint32_t i = 0; i < batch->count; i++) {
        rows[count] = i;
        count += sort_key_compare(key, last, offered, i) >= 0;
    }
    return count;
}

static int spill_rows(struct sort *sort, struct error *err) {
    if (!sort->runs)
        sort->runs = sorted_runs_create(sort->rows, sort->op.node->sort.limit, &sort->op);
    sorted_rows_free_memory(spare_rows(sort));
    sort->is_full = false;
    return sorted_runs_add(sort->runs, err);
}

static int take_batch(struct sort *sort, struct batch *batch, struct error *err) {
    struct row_set *set = &sort->rows->set;
    uint64_t limit = sort->op.node->sort.limit;
    if (sort->is_full && sort->rows->key_count > 0) {
        uint32_t rows[VECTOR_ROWS + ROWS_SLACK], count = list_contenders(sort, batch, rows);
        if (count > 0)
            PROPAGATE(row_set_append(set, batch, rows, count, err));
    } else {
        PROPAGATE(row_set_append(set, batch, NULL, batch->count, err));
    }
    if (!sorted_rows_fit(sort->rows, &sort->op))
        return spill_rows(sort, err);
    if (!sort->runs && set->count >= VECTOR_ROWS / 2 && set->count / 2 > limit)
        return keep_best(sort, (uint32_t)limit, err);
    return 0;
}

static int take_input(struct sort *sort, struct error *err) {
    struct op *child = sort->op.children[0];
    for (;;) {
        PROPAGATE(op_next(child, err));
        if (child->batch.count == 0)
            return 0;
        PROPAGATE(take_batch(sort, &child->batch, err));
    }
}

static int sort_next(struct op *op, struct error *err) {
    struct sort *sort = (struct sort *)op;
    if (!sort->is_giving) {
        if (!op->worker->is_finishing)
            PROPAGATE(take_input(sort, err));
        if (op_spans_tasks(op) && !op->worker->is_finishing)
            return 0;
        PROPAGATE(sort->runs ? spill_rows(sort, err) : sorted_rows_sort(sort->rows, err));
        sort->is_giving = true;
        sort->given = sort->position = 0;
    }
    const struct sorted_rows *rows = sort->rows;
    if (sort->runs && sort->position == rows->set.count) {
        PROPAGATE(sorted_runs_merge(sort->runs, err));
        sort->position = 0;
    }
    op->batch.count = (uint32_t)MIN(MIN(rows->set.count - sort->position, VECTOR_ROWS),
                                    op->node->sort.limit - sort->given);
    row_set_show(&rows->set, &op->batch, 0, rows->order + sort->position);
    sort->position += op->batch.count;
    sort->given += op->batch.count;
    return 0;
}

static void sort_release(struct op *op) {
    struct sort *sort = (struct sort *)op;
    sorted_runs_destroy(sort->runs);
    for (size_t i = 0; i < ARRAY_COUNT(sort->both); i++)
        sorted_rows_release(&sort->both[i]);
}

const struct op_class sort_class = {.size = sizeof(struct sort),
                                    .init = sort_init,
                                    .rewind = sort_rewind,
                                    .next = sort_next,
                                    .release = sort_release};
