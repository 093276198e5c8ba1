/* Reads a table's units a block at a time. Only the filters' columns are read at first. The rows
 * that pass in sparse blocks are saved up, so that later operators still see long batches. */
#include "engine/operators/scan.h"

#include "engine/operators/pruning.h"
#include "engine/operators/selector.h"

/* So few of a block's rows lie too far apart for the processor to see them as a stream. */
#define SCATTERED_DIVISOR 16

struct scan {
    struct op op;
    struct selector selector;
    const struct pinned_table *table;
    struct unit_reader *reader;
    bool drives_by_unit;

    const struct unit *unit, *end;
    uint32_t row; /* Of the unit: where the next block starts. */
    bool is_open, has_pruned, has_passed;
    const uint8_t *visible;
    struct vector *columns; /* Of the unit, by column id; no values until read. */

    uint32_t saved[2 * VECTOR_ROWS + ROWS_SLACK];
    uint32_t saved_count, given_count;
};

static void scan_init(struct op *op) {
    struct scan *scan = (struct scan *)op;
    struct worker *worker = op->worker;
    selector_init(&scan->selector, op, &op->node->scan.filters);
    scan->table = worker->inputs->tables[op->node->id];
    scan->reader =
        unit_reader_create(worker->inputs->store, scan->table, &op->node->scan.table_columns);
    scan->columns = arena_take(&worker->arena, op->batch.column_count * sizeof(struct vector));
    scan->drives_by_unit =
        worker->stage->kind == STAGE_BY_UNIT && plan_driver(worker->stage->root) == op->node;
}

void scan_add_keys(struct op *op, uint32_t column, const struct key_filter *keys) {
    selector_add_keys(&((struct scan *)op)->selector, column, keys);
}

static void scan_rewind(struct op *op) {
    struct scan *scan = (struct scan *)op;
    const struct worker *worker = op->worker;
    const struct pinned_table *table = scan->table;
    scan->row = scan->saved_count = scan->given_count = 0;
    scan->is_open = false;
    if (table->unit_count == 0) {
        scan->unit = scan->end = NULL;
    } else if (scan->drives_by_unit) {
        scan->unit = worker->unit;
        scan->end = worker->unit + 1;
    } else if (op->node->scan.is_whole) {
        scan->unit = table->units;
        scan->end = table->units + table->unit_count;
    } else {
        scan->unit = table->units + table->fragment_starts[worker->fragment];
        scan->end = table->units + table->fragment_starts[worker->fragment + 1];
    }
}

static bool is_pruned(struct scan *scan, uint32_t row) {
    const struct plan_scan *plan = &scan->op.node->scan;
    ARRAY_FOR_EACH (filter, &plan->filters)
        if (!block_may_pass(plan, *filter, scan->unit, row))
            return true;
    ARRAY_FOR_EACH (test, &scan->selector.tests)
        if (test->keys &&
            !block_may_have_keys(plan, test->columns.items[0], test->keys, scan->unit, row))
            return true;
    return false;
}

static int open_unit(struct scan *scan, struct error *err) {
    PROPAGATE(unit_reader_open(scan->reader, scan->unit, &scan->visible, err));
    ARRAY_FOR_EACH (id, &scan->op.node->scan.columns)
        scan->columns[*id].values = NULL;
    scan->is_open = true;
    return 0;
}

/* Shows the unit's rows from start on, or the named ones. */
static int show_columns(struct scan *scan, const struct id_list *ids, uint32_t start,
                        const uint32_t *rows, struct error *err) {
    const struct plan_scan *plan = &scan->op.node->scan;
    ARRAY_FOR_EACH (id, ids) {
        struct vector *column = &scan->columns[*id];
        if (!column->values) {
            uint32_t position = plan->table_columns.items[id_list_find(&plan->columns, *id)];
            PROPAGATE(unit_reader_column(scan->reader, position, column, err));
        }
        scan->op.batch.columns[*id] = (struct batch_column){vector_slice(column, start), rows};
    }
    return 0;
}

/* Leaves the block in the batch if it is dense, and otherwise saves its rows that pass. */
static int read_block(struct scan *scan, struct error *err) {
    struct op *op = &scan->op;
    uint32_t start = scan->row, count = MIN(scan->unit->row_count - start, VECTOR_ROWS);
    scan->row += count;
    if (start == 0) {
        op->worker->rows_scanned += scan->unit->row_count;
        op->worker->units_scanned++;
        scan->has_pruned = scan->has_passed = false;
    }
    /* Where rows pass and nothing was pruned, it is not tried again until the next unit. */
    if ((scan->has_pruned || !scan->has_passed) && is_pruned(scan, start)) {
        scan->has_pruned = true;
        return 0;
    }
    if (!scan->is_open)
        PROPAGATE(open_unit(scan, err));

    struct selection selection;
    arena_reset(&op->scratch);
    PROPAGATE(show_columns(scan, &scan->selector.columns, start, NULL, err));
    op->batch.count = count;
    PROPAGATE(selector_run(&scan->selector, &op->batch,
                           scan->visible ? scan->visible + start : NULL, &selection, err));
    scan->has_passed = selection.count > 0;
    if (scan->saved_count == 0 &&
        (selection.count == count || (op->may_mask && selection_is_dense(&selection, count)))) {
        op->mask = selection.mask;
        op->passing_count = selection.count;
        return show_columns(scan, &op->node->outputs, start, NULL, err);
    }
    op->batch.count = 0;
    if (selection.count == 0)
        return 0;
    uint32_t *rows = scan->saved + scan->saved_count;
    selection_list(&selection, op_isa(op), count, start, rows);
    scan->saved_count += selection.count;
    if (selection.count > count / SCATTERED_DIVISOR)
        return 0;
    PROPAGATE(show_columns(scan, &op->node->outputs, 0, NULL, err));
    ARRAY_FOR_EACH (id, &op->node->outputs)
        vector_prefetch(&scan->columns[*id], rows, selection.count);
    return 0;
}

static int scan_next(struct op *op, struct error *err) {
    struct scan *scan = (struct scan *)op;
    scan->saved_count -= scan->given_count;
    memmove(scan->saved, scan->saved + scan->given_count, scan->saved_count * sizeof(uint32_t));
    scan->given_count = 0;

    while (scan->unit != scan->end && op->batch.count == 0) {
        bool is_read = scan->row == scan->unit->row_count;
        if (scan->saved_count > VECTOR_ROWS / 2 || (is_read && scan->saved_count > 0)) {
            op->batch.count = scan->given_count = MIN(scan->saved_count, VECTOR_ROWS);
            return show_columns(scan, &op->node->outputs, 0, scan->saved, err);
        }
        if (is_read) {
            scan->unit++;
            scan->row = 0;
            scan->is_open = false;
            PROPAGATE(op_check_interrupt(op, err));
        } else {
            PROPAGATE(read_block(scan, err));
        }
    }
    return 0;
}

static void scan_release(struct op *op) {
    unit_reader_destroy(((struct scan *)op)->reader);
}

const struct op_class scan_class = {.size = sizeof(struct scan),
                                    .init = scan_init,
                                    .rewind = scan_rewind,
                                    .next = scan_next,
                                    .release = scan_release};
