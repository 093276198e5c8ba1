/* sql/dml/keyed_plan.h: how a statement on the keyed path runs. All its expressions are by position
 * (sql/dml/statement.h). */
#pragma once

#include "engine/write/keyed_program.h"
#include "sql/dml/keyed.h"

struct keyed_plan {
    struct keyed_statement statement;
    const struct binder *binder;
    enum keyed_kind kind;
    /* The columns that the gateway computes: those of the key, or all that INSERT proposes. */
    struct assignment_list values;
    /* For SELECT it has only the table and the filters, which then run at the gateway. */
    struct keyed_program program;
    struct bytes encoded_program;
    struct expr_list returning;
    bool returning_may_fail;
};

/* NULL unless the text is one valid statement that suits the keyed path. The plan lives in the
 * binder's arena, and borrows the binder. */
const struct keyed_plan *keyed_plan_make(struct binder *binder, const char *text);
