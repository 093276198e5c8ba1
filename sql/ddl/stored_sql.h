/* sql/ddl/stored_sql.h: the expressions that a definition keeps as text: defaults, checks and the
 * parts of indexes. Their text follows when a column or a sequence is renamed. */
#pragma once

#include "sql/ddl/relations.h"

/* Where an expression stands, and what it may hold there. */
enum stored_kind { STORED_CHECK, STORED_INDEX_PART, STORED_INDEX_PREDICATE, STORED_GENERATION };

/* Checks an expression over the table's columns. Gives its text, and adds the columns it reads. */
MUST_CHECK int stored_expression(const struct ddl *ddl, const struct table_def *table,
                                 const PgQuery__Node *node, enum stored_kind kind, const char **sql,
                                 struct id_list *columns, struct error *err);
/* Adds the columns that the text reads. sql may be NULL. */
MUST_CHECK int stored_columns(const struct ddl *ddl, const struct table_def *table, const char *sql,
                              struct id_list *columns, struct error *err);
/* *sql may be NULL. */
MUST_CHECK int stored_rename_column(const char **sql, const char *from, const char *to,
                                    struct arena *arena, struct error *err);

/* The text of a default, in which each sequence has a name that needs no search path; and the id of
 * the first, or 0. */
MUST_CHECK int stored_default(const struct ddl *ddl, const PgQuery__Node *node, const char **sql,
                              uint64_t *sequence_id, struct error *err);
/* What a default calls the sequence. */
const char *stored_sequence_name(const struct ddl *ddl, const struct table_def *sequence);
/* The default of a serial column. */
MUST_CHECK int stored_next_value(const struct ddl *ddl, const struct table_def *sequence,
                                 const char **sql, struct error *err);
/* Mends every default that calls the sequence by its old name. */
MUST_CHECK int stored_follow_sequence(struct ddl *ddl, uint64_t sequence_id, const char *old_name,
                                      struct error *err);
