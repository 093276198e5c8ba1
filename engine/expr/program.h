/* engine/expr/program.h: expressions made ready to run on batches. One thread uses a program at a
 * time. Equal subexpressions run once, and an expression of one coded column runs once for each
 * entry of its dictionary. An error is raised only for a row that SQL would evaluate. */
#pragma once

#include "base/isa.h"
#include "engine/batch.h"
#include "engine/expr/expr.h"

struct program;

/* The parameters are read when the program is compiled, and their text is borrowed. */
struct program_context {
    enum isa isa;
    const struct value *parameters;
};

/* The program lives in the arena. Borrows the expressions. */
struct program *program_compile(struct expr *const *exprs, uint32_t count,
                                const struct program_context *context, struct arena *arena);

bool program_makes_text(const struct program *program);
/* The most rows that program_run should be given next, so that the text it makes stays small. */
uint32_t program_pace(const struct program *program);
/* Gives one vector for each expression. They live in the batch's arena, or borrow from its columns
 * or from the program, until the program runs again. */
MUST_CHECK int program_run(struct program *program, struct batch *batch, struct vector *out,
                           struct error *err);

/* For a program of one boolean expression: clears mask[i], which is 0 or 1, unless it is true for
 * row i. Rows that were clear already raise no error. It keeps its own pace. */
MUST_CHECK int program_filter(struct program *program, struct batch *batch, uint8_t *mask,
                              struct error *err);

/* For a program that only holds one column between constants: the least and the greatest integer
 * that pass, in a vector of that column with this scale. False for any other program. */
bool program_bounds(const struct program *program, uint8_t scale, int128 *low, int128 *high);

/* One row, without vectors, as on the keyed path. columns is indexed by
 * column id. Either array may be NULL if the expression reads none. */
MUST_CHECK int expr_evaluate(const struct expr *expr, const struct value *columns,
                             const struct value *parameters, struct arena *arena, struct value *out,
                             struct error *err);
/* The same for folding an expression that reads no column. False if it is better left for the rows
 * that need it: it fails, or its value is so large that plans and threads should not hold copies.
 */
bool expr_precompute(const struct expr *expr, const struct value *parameters, struct arena *arena,
                     struct value *out);
