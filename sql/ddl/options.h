/* sql/ddl/options.h: reading the names and the option lists of utility statements. Every string
 * lives in the arena or in the parser's tree. */
#pragma once

#include "sql/parse.h"

/* An option's or a setting's value as text, however it was written; "" if value is NULL. */
const char *option_text(const PgQuery__Node *value, struct arena *arena);
/* An option with no value is true. */
MUST_CHECK int option_boolean(const PgQuery__DefElem *option, struct arena *arena, bool *out,
                              struct error *err);
/* Joins String nodes with dots. */
const char *dotted_name(PgQuery__Node *const *parts, size_t count, struct arena *arena);
/* Fails unless it is one of PostgreSQL's storage parameters, which have no effect here. */
MUST_CHECK int option_check_hint(const PgQuery__DefElem *option, struct error *err);
MUST_CHECK int option_integer(const PgQuery__DefElem *option, struct arena *arena, int64_t *out,
                              struct error *err);
