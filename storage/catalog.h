/* storage/catalog.h: the definitions of tables and views. A catalog never changes: a change makes
 * a new one, which shares the rest. Any thread may read one that it holds a reference to.
 *
 * Every table is stored as a map from a key to a row, and its segments are sorted by that key. The
 * key is the primary key if that holds the fragment key. Otherwise it is a hidden bigint column,
 * the row id. Every other unique constraint is a hidden table, keyed by the constraint's columns.
 */
#pragma once

#include "base/array.h"
#include "types/type.h"

struct column_def {
    const char *name;
    struct type type;
    bool not_null;
    bool is_hidden;          /* The row id, which comes after the user's columns. */
    const char *default_sql; /* An expression, or NULL. */
};

struct unique_def {
    const char *name;
    struct id_list columns;
    bool is_primary;
    uint64_t hidden_table; /* The table that enforces it, or 0 if the table's own key does. */
};

struct check_def {
    const char *name;
    const char *sql;
};

enum table_kind { TABLE_ORDINARY, TABLE_HIDDEN, TABLE_VIEW };

struct table_def {
    uint64_t id;       /* Never reused. */
    uint64_t version;  /* Differs after each change of the definition. */
    uint64_t store_id; /* Names its rows. Emptying or rewriting the table gives it a new one. */
    const char *name;
    enum table_kind kind;
    ARRAY(struct column_def) columns;
    struct id_list key;          /* Positions in columns, as in the lists below. */
    struct id_list fragment_key; /* Empty if rows are dealt to fragments in batches. */
    bool fragment_key_is_chosen; /* By the user, so that a new primary key leaves it alone. */
    bool is_replicated;          /* Every cluster holds all its fragments. */
    ARRAY(struct unique_def) uniques;
    ARRAY(struct check_def) checks;
    const char *view_sql;
    ARRAY(uint64_t) depends_on; /* The tables and views that a view reads. */
};

void table_def_encode(struct buffer *out, const struct table_def *table);
/* Returns NULL, and fails the reader, if it is malformed. */
struct table_def *table_def_decode(struct reader *in, struct arena *arena);
/* A deep copy, to be edited. */
struct table_def *table_def_copy(const struct table_def *table, struct arena *arena);

struct catalog;

/* Each of these returns a new reference. catalog_put copies the table, and replaces any with its
 * id. */
struct catalog *catalog_empty(void);
struct catalog *catalog_put(const struct catalog *catalog, const struct table_def *table);
struct catalog *catalog_drop(const struct catalog *catalog, uint64_t table_id);
struct catalog *catalog_retain(struct catalog *catalog);
/* Accepts NULL. */
void catalog_release(struct catalog *catalog);

/* The results live as long as the catalog. NULL if there is none. */
const struct table_def *catalog_find(const struct catalog *catalog, const char *name);
const struct table_def *catalog_table(const struct catalog *catalog, uint64_t table_id);
uint32_t catalog_count(const struct catalog *catalog);
const struct table_def *catalog_at(const struct catalog *catalog, uint32_t position);
