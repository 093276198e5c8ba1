/* sql/ddl/create.h: what CREATE TABLE AS and CREATE VIEW share. */
#pragma once

#include "sql/ddl/edit.h"

MUST_CHECK int create_bind_query(struct binder *binder, const PgQuery__Node *query,
                                 struct bound_select *out, struct error *err);
/* Gives the relation a column for each of the results. The first ones get these names. */
MUST_CHECK int create_take_columns(struct table_def *table, const struct bound_select *select,
                                   PgQuery__Node *const *names, size_t name_count,
                                   struct arena *arena, struct error *err);
/* Stores the query's rows in the table, and counts them for the command's tag. */
MUST_CHECK int create_fill(struct ddl *ddl, struct binder *binder,
                           const struct bound_select *select, uint64_t table_id, struct error *err);
MUST_CHECK int create_materialized_view(struct ddl *ddl, const PgQuery__CreateTableAsStmt *create,
                                        struct error *err);
