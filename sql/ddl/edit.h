/* sql/ddl/edit.h: making or changing a table. The clauses of a statement edit a copy of the
 * definition. edit_finish then compares it with the old one, and does what follows from that: it
 * rewrites the rows, builds and drops indexes, checks new constraints, and tells the parents of
 * foreign keys. */
#pragma once

#include "sql/ddl/relations.h"

/* PostgreSQL's limit. */
#define MAX_TABLE_COLUMNS 1600
#define CONSTRAINT_KIND(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name
/* In place of the position of the column that a constraint was written on. */
#define TABLE_CONSTRAINT (-1)

#define ARRAY_REMOVE(array, item) \
    memmove(item, (item) + 1,     \
            (size_t)((array)->items + --(array)->count - (item)) * sizeof(__typeof__(*(item))))

struct edit {
    struct ddl *ddl;
    const struct table_def *old; /* NULL for a new table. */
    struct table_def *table;
    bool is_empty; /* The table is new, or its rows are to go. */
    bool rewrites; /* The rows change, though their keys may not. */
    struct conversion conversion;
};

/* edit.c. These three also serve for views and sequences. */

/* Locks the relation. */
MUST_CHECK int edit_begin(struct ddl *ddl, uint64_t id, struct edit *out, struct error *err);
static inline struct edit edit_new(struct ddl *ddl, struct table_def *table) {
    return (struct edit){.ddl = ddl, .table = table, .is_empty = true};
}
MUST_CHECK int edit_finish(struct edit *edit, struct error *err);

/* layout.c */

/* The WITH clause, or with resets ALTER TABLE's RESET. */
MUST_CHECK int layout_apply_options(struct edit *edit, PgQuery__Node *const *options, size_t count,
                                    bool resets, struct error *err);
/* Chooses the fragment key, the key and the row id, by the rules of storage/catalog.h. */
void layout_settle_keys(struct table_def *table, struct arena *arena);
/* Once the keys are settled. */
bool layout_needs_hidden_table(const struct table_def *table, const struct index_def *index);

/* columns.c */

MUST_CHECK int column_check_type(const char *name, struct type type, struct error *err);
MUST_CHECK int column_append(struct table_def *table, const char *name, struct type type,
                             struct arena *arena, struct error *err);
/* Its name, type, default, identity and NOT NULL, but not its constraints. */
MUST_CHECK int column_define(struct edit *edit, const PgQuery__ColumnDef *definition,
                             struct error *err);
/* Due once the table has all its columns. */
MUST_CHECK int column_check_generation(struct edit *edit, struct column_def *column,
                                       struct error *err);
MUST_CHECK int column_read_type(const PgQuery__ColumnDef *definition, struct type *out,
                                struct error *err);
/* Checks the expression against the column. NULL removes the default. */
MUST_CHECK int column_set_default(struct ddl *ddl, struct column_def *column,
                                  const PgQuery__Node *expression, struct error *err);
/* Makes a sequence that the column owns, and that its default calls. */
MUST_CHECK int column_add_sequence(struct edit *edit, uint32_t position,
                                   PgQuery__Node *const *options, size_t count, struct error *err);
MUST_CHECK int column_add_identity(struct edit *edit, uint32_t position,
                                   const PgQuery__Constraint *constraint, struct error *err);
/* Makes the column an empty place. */
void column_vacate(struct table_def *table, uint32_t position, struct arena *arena);

/* alter_column.c: the actions of ALTER TABLE on a column. */

typedef int alter_action(struct ddl *ddl, uint64_t table_id, const PgQuery__AlterTableCmd *command,
                         struct error *err);
MUST_CHECK alter_action alter_add_column, alter_drop_column, alter_column_type,
    alter_column_default, alter_column_null, alter_column_identity;

/* constraints.c */

/* A foreign key may name the table itself, so it is added by a later edit than the others. */
enum constraint_phase { OWN_CONSTRAINTS, FOREIGN_KEYS };

/* Those of a ColumnDef or a Constraint that belong to the phase. */
MUST_CHECK int constraints_add(struct edit *edit, const PgQuery__Node *element,
                               enum constraint_phase phase, struct error *err);
/* The name that was written, if it is free, or else one like relation_choose_name's. */
MUST_CHECK int constraint_name(struct edit *edit, const char *written,
                               const struct id_list *columns, const char *label, const char **out,
                               struct error *err);
/* Reads a list of columns. what is as in "column "x" named in key does not exist". */
MUST_CHECK int constraint_read_columns(const struct table_def *table, PgQuery__Node *const *names,
                                       size_t count, const char *what, struct arena *arena,
                                       struct id_list *out, struct error *err);

/* At most one of the three is set. */
struct constraint {
    struct index_def *index;
    struct check_def *check;
    struct foreign_key_def *foreign_key;
};

bool constraint_exists(const struct table_def *table, const char *name);
MUST_CHECK int constraint_find(struct table_def *table, const char *name, struct constraint *out,
                               struct error *err);

/* foreign_keys.c */

MUST_CHECK int foreign_key_add(struct edit *edit, const PgQuery__Constraint *constraint, int column,
                               struct error *err);
/* Fails unless the columns' types can be compared. */
MUST_CHECK int foreign_key_check_types(const struct foreign_key_def *key,
                                       const struct table_def *child,
                                       const struct table_def *parent, struct error *err);

/* indexes.c */

/* Gives it its ids, and claims its name. */
MUST_CHECK int index_add(struct edit *edit, struct index_def *index, bool is_constraint,
                         struct error *err);
/* The columns that the index names anywhere. */
MUST_CHECK int index_columns(const struct ddl *ddl, const struct table_def *table,
                             const struct index_def *index, struct id_list *out, struct error *err);

/* sequences.c */

/* Completes a definition that relation_start began, from the options, and stores it. */
MUST_CHECK int sequence_create(struct ddl *ddl, struct table_def *sequence,
                               PgQuery__Node *const *options, size_t count, struct error *err);
MUST_CHECK int sequence_alter(struct ddl *ddl, uint64_t id, PgQuery__Node *const *options,
                              size_t count, struct error *err);
MUST_CHECK int sequence_restart(struct ddl *ddl, uint64_t id, struct error *err);
MUST_CHECK int sequence_set_type(struct ddl *ddl, uint64_t id, enum type_id type,
                                 struct error *err);
/* The ids of those that a column owns, or with -1 any column of the table. */
struct id_list sequences_owned_by(const struct ddl *ddl, uint64_t table_id, int column);
