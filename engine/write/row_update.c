#include "engine/write/row_update.h"

#include "engine/expr/program.h"

int row_update_matches(const struct row_update *update, const struct value *rows,
                       const struct value *parameters, struct arena *arena, bool *out,
                       struct error *err) {
    *out = true;
    for (uint32_t i = 0; i < update->filters.count && *out; i++) {
        struct value verdict;
        PROPAGATE(expr_evaluate(update->filters.items[i], rows, parameters, arena, &verdict, err));
        *out = value_is_true(&verdict);
    }
    return 0;
}

int row_update_apply(const struct row_update *update, const struct write_target *target,
                     const struct value *rows, struct arena *arena, struct value *out,
                     struct error *err) {
    memcpy(out, rows, target->form.column_count * sizeof *out);
    ARRAY_FOR_EACH (assignment, &update->assignments)
        PROPAGATE(expr_evaluate(assignment->expr, rows, target->parameters, arena,
                                &out[assignment->column], err));
    ARRAY_FOR_EACH (generated, &target->generated)
        PROPAGATE(expr_evaluate(generated->expr, out, NULL, arena, &out[generated->column], err));
    return 0;
}

bool row_update_assigns(const struct row_update *update, const struct id_list *columns) {
    ARRAY_FOR_EACH (assignment, &update->assignments)
        if (id_list_find(columns, assignment->column) >= 0)
            return true;
    return false;
}
