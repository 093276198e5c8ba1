/* engine/write/row_update.h: WHERE and SET, for one row at a time. */
#pragma once

#include "engine/write/target.h"

/* In the expressions, a column's id is its position in the row that was found. The columns of a row
 * that INSERT proposes are numbered on from there. */
struct row_update {
    struct expr_list filters;
    struct assignment_list assignments;
};

MUST_CHECK int row_update_matches(const struct row_update *update, const struct value *rows,
                                  const struct value *parameters, struct arena *arena, bool *out,
                                  struct error *err);
/* Fills out with the changed row, which borrows from the others and from the arena. */
MUST_CHECK int row_update_apply(const struct row_update *update, const struct write_target *target,
                                const struct value *rows, struct arena *arena, struct value *out,
                                struct error *err);
bool row_update_assigns(const struct row_update *update, const struct id_list *columns);
