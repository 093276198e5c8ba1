#include "sql/dml/returned_rows.h"

#include "engine/expr/program.h"

static void end_batch(struct returned_rows *rows) {
    uint32_t width = rows->description->columns.count, count = rows->waiting_count;
    struct vector *columns = ARENA_ARRAY(rows->arena, struct vector, width);
    struct value values[count];
    for (uint32_t i = 0; i < width; i++) {
        for (uint32_t row = 0; row < count; row++)
            values[row] = rows->waiting.items[row * width + i];
        columns[i] = vector_from_values(rows->description->columns.items[i].type.id, values, count,
                                        rows->arena);
    }
    ARRAY_PUSH(rows->arena, &rows->result.batches, (struct result_rows){count, columns});
    rows->waiting.count = rows->waiting_count = 0;
}

static void add_value(struct returned_rows *rows, uint32_t column, const struct value *value) {
    enum type_id type = rows->description->columns.items[column].type.id;
    ARRAY_PUSH(rows->arena, &rows->waiting, value_copy(type, value, rows->arena));
}

static int end_row(struct returned_rows *rows, struct error *err) {
    rows->result.row_count++;
    if (!rows->description->returns_rows)
        return 0;
    if (++rows->waiting_count == VECTOR_ROWS)
        end_batch(rows);
    /* A row may overdraw the budget, and this is where that is noticed. */
    return rows->result.row_count > 1 ? arena_check(rows->arena, err) : 0;
}

int returned_rows_add(struct returned_rows *rows, const struct value *values, struct error *err) {
    for (uint32_t i = 0; i < rows->description->columns.count; i++)
        add_value(rows, i, &values[i]);
    return end_row(rows, err);
}

int returned_rows_evaluate(struct returned_rows *rows, const struct expr_list *exprs,
                           const struct value *row, const struct value *parameters,
                           struct error *err) {
    for (uint32_t i = 0; i < exprs->count; i++) {
        struct value value;
        PROPAGATE(expr_evaluate(exprs->items[i], row, parameters, rows->arena, &value, err));
        add_value(rows, i, &value);
    }
    return end_row(rows, err);
}

struct dml_result returned_rows_finish(struct returned_rows *rows) {
    if (rows->waiting_count > 0)
        end_batch(rows);
    return rows->result;
}
