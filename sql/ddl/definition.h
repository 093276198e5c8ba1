/* sql/ddl/definition.h: building a table's definition from the clauses of CREATE TABLE and ALTER
 * TABLE. This only edits a table_def in the binder's arena: sql/ddl/relations.h stores it.
 *
 * The order is: columns, options, constraints, and last of all definition_settle_keys. */
#pragma once

#include "sql/bind.h"

/* PostgreSQL's limits. */
#define MAX_TABLE_COLUMNS 1600
#define MAX_NAME_SIZE 63

MUST_CHECK int definition_add_column(struct table_def *table, const char *name, struct type type,
                                     struct arena *arena, struct error *err);
/* The WITH clause. */
MUST_CHECK int definition_apply_options(struct table_def *table, PgQuery__Node *const *options,
                                        size_t count, struct arena *arena, struct error *err);
/* Checks the expression against the column. NULL removes the default. */
MUST_CHECK int definition_set_default(const struct binder *binder, struct column_def *column,
                                      const PgQuery__Node *expression, struct error *err);

#define TABLE_CONSTRAINT (-1)

/* column is the position of the column that the constraint was written on, or TABLE_CONSTRAINT. */
MUST_CHECK int definition_add_constraint(const struct binder *binder, struct table_def *table,
                                         const PgQuery__Constraint *constraint, int column,
                                         struct error *err);
bool definition_has_constraint(const struct table_def *table, const char *name);

/* Chooses the fragment key, the key and the row id, by the rules of storage/catalog.h. */
void definition_settle_keys(struct table_def *table, struct arena *arena);
/* Whether the constraint is enforced by a hidden table, once the keys are settled. */
bool definition_needs_hidden_table(const struct table_def *table, const struct index_def *unique);
