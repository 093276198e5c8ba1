/* sql/dml/returned_rows.h: holds what a statement returns until its last pass is over. */
#pragma once

#include "sql/dml/dml.h"

/* The caller sets the first two fields, and leaves the rest zero. */
struct returned_rows {
    const struct dml_description *description;
    struct arena *arena; /* Gets the result. */

    struct dml_result result;
    ARRAY(struct value) waiting; /* Row by row, until they make a batch. */
    uint32_t waiting_count;
};

/* Counts a row, and copies a value for each of the description's columns. */
MUST_CHECK int returned_rows_add(struct returned_rows *rows, const struct value *values,
                                 struct error *err);
/* The same, for the values of expressions by position over a row of the table. */
MUST_CHECK int returned_rows_evaluate(struct returned_rows *rows, const struct expr_list *exprs,
                                      const struct value *row, const struct value *parameters,
                                      struct error *err);
struct dml_result returned_rows_finish(struct returned_rows *rows);
