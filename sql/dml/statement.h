/* sql/dml/statement.h: a bound statement that changes or locks rows, and the pieces that bind one.
 *
 * An expression is "by position" if the id of each column in it is its position in the table. */
#pragma once

#include "engine/write/upsert.h"
#include "sql/dml/dml.h"

/* Rows of a table that the statement reads and then locks, changes or deletes. */
struct found_rows {
    struct write_target *target;
    const struct logical *scan;
    enum row_lock lock; /* For SELECT, like the next. */
    bool is_nowait;
};

struct dml {
    struct dml_description description;
    struct binder *binder;
    struct logical *source;
    bool is_one_row;      /* INSERT with one row of VALUES. */
    bool reads_latest;    /* It is the action of a foreign key. */
    bool may_repeat_rows; /* The target is joined to other tables. */

    struct write_target *target;    /* NULL for SELECT. */
    ARRAY(struct found_rows) found; /* One for UPDATE and DELETE, none for INSERT. */
    /* What is computed over the source: by position, each column of INSERT, or those of SET. */
    struct assignment_list values;
    struct conflict_clause *conflict; /* Or NULL. */

    /* The ids of the target's columns as RETURNING sees them. They are consecutive. */
    uint32_t first_returned;
    struct expr_list returning;
};

/* run.c */

/* dml_run without the foreign keys. Whether or not it fails, the caller ends the target's log. */
MUST_CHECK int dml_change_rows(const struct dml_context *context, struct dml *dml,
                               const struct value *parameters, struct dml_result *out,
                               struct error *err);

/* targets.c */

/* Stored text over the table's columns, by position. */
MUST_CHECK int bind_row_expression(struct binder *binder, const struct table_def *table,
                                   const char *sql, bool is_condition, struct expr **out,
                                   struct error *err);
/* By position. They give NULL for a row that a partial index leaves out. */
MUST_CHECK int bind_index_parts(struct binder *binder, const struct table_def *table,
                                const struct index_def *index, struct expr_list *out,
                                struct error *err);
MUST_CHECK int bind_index_target(struct binder *binder, const struct table_def *table,
                                 const struct index_def *index, struct index_target *out,
                                 struct error *err);
/* By position. */
MUST_CHECK int bind_generated(struct binder *binder, const struct table_def *table,
                              const struct column_def *column, struct expr **out,
                              struct error *err);
/* Binds the table's checks, and finds its hidden tables. */
MUST_CHECK int bind_write_target(struct binder *binder, const struct table_def *table,
                                 struct write_target **out, struct error *err);
/* The same by name. verb is for the refusal of a view, as in "insert into". */
MUST_CHECK int bind_named_target(struct binder *binder, const PgQuery__RangeVar *name,
                                 const char *verb, struct write_target **out, struct error *err);
MUST_CHECK int bind_column_name(const struct write_target *target, const char *name, int location,
                                uint32_t *position, struct error *err);
/* Adds the column to a list that must not have it yet. */
MUST_CHECK int bind_listed_column(struct binder *binder, const struct write_target *target,
                                  const char *name, int location, struct id_list *positions,
                                  struct error *err);
/* Those that a statement means if it lists none. */
struct id_list visible_columns(const struct table_def *table, struct arena *arena);
MUST_CHECK int bind_default(struct binder *binder, const struct column_def *column,
                            struct expr **out, struct error *err);
/* Fails if the statement may not give the column a value of its own. */
MUST_CHECK int check_assignable(const struct column_def *column, bool inserts, struct error *err);
/* What is stored in the column: an expression, or DEFAULT. */
MUST_CHECK int bind_stored_value(struct binder *binder, struct scope *scope,
                                 const PgQuery__Node *node, const struct column_def *column,
                                 struct expr **out, struct error *err);
/* A copy with first subtracted from every column's id, so -first does the reverse. No subquery. */
struct expr *expr_by_position(struct expr *expr, uint32_t first, struct arena *arena);
/* The same in place, but refuses a subquery in the named clause. */
MUST_CHECK int bind_by_position(struct binder *binder, struct expr **expr, uint32_t first,
                                const char *clause, struct error *err);

/* bind.c */

MUST_CHECK int bind_set_list(struct binder *binder, struct scope *scope,
                             const struct write_target *target, PgQuery__Node *const *items,
                             size_t count, struct assignment_list *out, struct error *err);
MUST_CHECK int bind_returning(struct dml *dml, struct scope *scope, PgQuery__Node *const *items,
                              size_t count, struct error *err);

static inline const char *alias_of(const PgQuery__RangeVar *name) {
    return name->alias ? name->alias->aliasname : NULL;
}

/* rights.c */

/* named has the columns that the statement's text names. */
MUST_CHECK int dml_check_rights(const struct dml *dml, struct column_set named, struct error *err);

/* insert.c */

MUST_CHECK int bind_insert(struct dml *dml, const PgQuery__InsertStmt *insert, struct error *err);
