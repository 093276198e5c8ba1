/* storage/catalog.h: the definitions of schemas, relations and roles, each a table_def. A
 * catalog never changes: a change makes a new one, which shares the rest. Any thread may read one
 * that it holds a reference to.
 *
 * Every table is stored as a map from a key to a row, and its segments are sorted by that key. The
 * key is the primary key if that holds the fragment key. Otherwise it is a hidden bigint column,
 * the row id. Every other index is a hidden table (engine/write/index_table.h).
 *
 * Every id below is unique in the system, survives renaming and rewriting, and serves as an OID. A
 * column is named by its position in columns, which never changes. A comment is NULL if none. */
#pragma once

#include "base/array.h"
#include "types/value.h"

/* The schema that a new system has. */
#define PUBLIC_SCHEMA "public"
#define PUBLIC_SCHEMA_ID 2200
/* The schema_id of a schema itself, and of the system's own hidden tables. */
#define NO_SCHEMA 0
/* The schema_id of roles, and of the database. */
#define ROLES_SCHEMA 1
#define DATABASE_ID 5
/* The role that is built in, and what stands for all roles in a grant. Neither has a definition. */
#define ADMINISTRATOR_ID 0
#define EVERYONE_ID 2

enum identity { IDENTITY_NONE, IDENTITY_BY_DEFAULT, IDENTITY_ALWAYS };

struct column_def {
    const char *name;
    struct type type;
    bool not_null;
    bool is_hidden;            /* The row id, or a column that was dropped. */
    bool is_dropped;           /* It keeps its place, and new rows hold NULL there. */
    enum identity identity;    /* Its default then calls nextval. */
    const char *default_sql;   /* An expression, or NULL. */
    uint64_t sequence_id;      /* The sequence that the default names, or 0. */
    const char *generated_sql; /* GENERATED ALWAYS AS (this) STORED, or NULL. */
    /* For a column that was added without a rewrite: an id that tells it from another at its
     * position that was rolled back, and the value_encode of what older rows hold. */
    uint64_t addition_id;
    struct bytes missing_value;
    const char *comment;
};

/* Stands in index_def.columns for a part that is an expression. */
#define INDEX_EXPRESSION UINT32_MAX

struct index_part {
    const char *sql; /* NULL for a column. */
    bool is_descending, nulls_first;
};

/* An index, or a PRIMARY KEY or UNIQUE constraint, which is one. */
struct index_def {
    uint64_t id;
    uint64_t constraint_id; /* 0 if CREATE INDEX made it. */
    const char *name;
    bool is_unique, is_primary;
    struct id_list columns;
    ARRAY(struct index_part) parts; /* One for each of columns. */
    struct id_list included;        /* INCLUDE. */
    const char *predicate_sql;      /* WHERE, or NULL. */
    const char *method;             /* NULL for btree. */
    /* Holds its entries. 0 if the table's own key serves, or if it is only a hint. */
    uint64_t hidden_table;
    const char *comment, *constraint_comment;
};

struct check_def {
    uint64_t id;
    const char *name;
    const char *sql;
    bool is_unvalidated; /* NOT VALID. */
    const char *comment;
};

enum key_action {
    KEY_NO_ACTION,
    KEY_RESTRICT,
    KEY_CASCADE,
    KEY_SET_NULL,
    KEY_SET_DEFAULT,
    KEY_ACTION_COUNT,
};

struct foreign_key_def {
    uint64_t id;
    const char *name;
    struct id_list columns;
    uint64_t parent_id, parent_index_id; /* The table that it references, and that one's index. */
    struct id_list parent_columns;
    enum key_action on_delete, on_update;
    bool matches_full;
    bool is_deferrable, is_deferred; /* The second is INITIALLY DEFERRED. */
    bool is_unvalidated;
    const char *comment;
};

/* A relation as a view's text names it, which holds whatever is renamed or added later. */
struct view_source {
    uint64_t table_id;
    const char *written_schema, *written_name; /* The schema is "" if none was written. */
    ARRAY(const char *) column_names;          /* By position; "" for a hidden one. */
    struct id_list used_columns;
};

struct sequence_def {
    enum type_id type;
    int64_t start, increment, min, max, cache;
    bool cycles;
    uint64_t owner_table; /* It goes with this table's column, unless this is 0. */
    uint32_t owner_column;
};

enum table_kind {
    TABLE_ORDINARY,
    TABLE_HIDDEN,
    TABLE_VIEW,
    TABLE_SEQUENCE, /* Its store has one row (engine/write/sequence.h). */
    TABLE_SCHEMA,
    TABLE_ROLE,
    TABLE_DATABASE, /* It only holds grants. */
    TABLE_KIND_COUNT,
};

struct role_def {
    bool can_sign_in, is_administrator;
    const char *password;  /* Its verifier (sql/access/password.h), or NULL. */
    struct id_list groups; /* Those that have been dropped count for nothing. */
};

/* Part of the stored format. */
enum right {
    RIGHT_SELECT = 1 << 0,
    RIGHT_INSERT = 1 << 1,
    RIGHT_UPDATE = 1 << 2,
    RIGHT_DELETE = 1 << 3,
    RIGHT_TRUNCATE = 1 << 4,
    RIGHT_REFERENCES = 1 << 5,
    RIGHT_TRIGGER = 1 << 6,
    RIGHT_USAGE = 1 << 7,
    RIGHT_CREATE = 1 << 8,
    RIGHT_TEMPORARY = 1 << 9,
    RIGHT_CONNECT = 1 << 10,
};

struct grant {
    uint64_t role_id;
    uint32_t rights;
    /* A default grant is copied to each object of this kind that this role makes. */
    uint64_t creator_id;
    enum table_kind kind;
};

struct grant_list {
    ARRAY_FIELDS(struct grant);
};

enum on_commit { ON_COMMIT_PRESERVE, ON_COMMIT_DELETE, ON_COMMIT_DROP, ON_COMMIT_COUNT };

struct table_def {
    uint64_t id;      /* Never reused. */
    uint64_t version; /* Differs after each change of the definition. */
    /* Names its rows, or is 0 if it has none. Emptying or rewriting gives it a new one. */
    uint64_t store_id;
    uint64_t schema_id;
    const char *name;
    enum table_kind kind;
    uint64_t owner_id;
    struct grant_list grants;
    struct grant_list default_grants; /* Of a schema or the database. */
    const char *comment;
    bool is_temporary; /* A connection's own schema, or what is in one. */
    enum on_commit on_commit;

    ARRAY(struct column_def) columns;
    struct id_list key;
    struct id_list fragment_key; /* Empty if rows are dealt to fragments in batches. */
    bool fragment_key_is_chosen; /* By the user, so that a new primary key leaves it alone. */
    bool is_replicated;          /* Every cluster holds all its fragments. */
    ARRAY(struct index_def) indexes;
    ARRAY(struct check_def) checks;
    ARRAY(struct foreign_key_def) foreign_keys;
    struct id_list children; /* The ids of the tables with a foreign key to this one. */

    const char *view_sql;
    bool is_unpopulated; /* A materialized view WITH NO DATA. */
    ARRAY(struct view_source) sources;
    struct sequence_def sequence;
    struct role_def role;
};

/* Whether no two rows of the table agree on index->columns, unless one has a NULL there. */
static inline bool index_is_key(const struct index_def *index) {
    return index->is_unique && !index->predicate_sql &&
           id_list_find(&index->columns, INDEX_EXPRESSION) < 0;
}

/* A materialized view is an ordinary table that also has a view's text and sources. */
static inline bool table_is_materialized(const struct table_def *table) {
    return table->kind == TABLE_ORDINARY && table->view_sql;
}

/* Each gives NULL if there is none. */
const struct index_def *table_primary_key(const struct table_def *table);
const struct index_def *table_index(const struct table_def *table, uint64_t index_id);
/* The position of a column that is not hidden, or -1. */
int table_find_column(const struct table_def *table, const char *name);
/* The position of the row id, or -1. */
int table_row_id(const struct table_def *table);

/* What the rows from before the column was added hold. It borrows from the definition. */
struct value column_missing_value(const struct column_def *column);
/* row_decode for a row that may have been written before or after columns were added. types are
 * those of the table's columns. */
MUST_CHECK bool table_decode_row(const struct table_def *table, const struct type *types,
                                 struct bytes row, struct value *out);

void table_def_encode(struct buffer *out, const struct table_def *table);
/* Returns NULL, and fails the reader, if it is malformed. */
struct table_def *table_def_decode(struct reader *in, struct arena *arena);
/* A deep copy, to be edited. */
struct table_def *table_def_copy(const struct table_def *table, struct arena *arena);

struct catalog;

/* Each of these returns a new reference. catalog_put copies the table, and replaces any with its
 * id. catalog_initial has the public schema, and nothing else. */
struct catalog *catalog_empty(void);
struct catalog *catalog_initial(void);
struct catalog *catalog_put(const struct catalog *catalog, const struct table_def *table);
struct catalog *catalog_drop(const struct catalog *catalog, uint64_t table_id);
struct catalog *catalog_retain(struct catalog *catalog);
/* Accepts NULL. */
void catalog_release(struct catalog *catalog);

/* The results live as long as the catalog. NULL if there is none. */
const struct table_def *catalog_find(const struct catalog *catalog, uint64_t schema_id,
                                     const char *name);
const struct table_def *catalog_find_schema(const struct catalog *catalog, const char *name);
/* Indexes share their schema's names with its tables. Sets *table to the one that has it. */
const struct index_def *catalog_find_index(const struct catalog *catalog, uint64_t schema_id,
                                           const char *name, const struct table_def **table);
const struct table_def *catalog_table(const struct catalog *catalog, uint64_t table_id);
/* All definitions, of every kind, in the order of their ids. */
uint32_t catalog_count(const struct catalog *catalog);
const struct table_def *catalog_at(const struct catalog *catalog, uint32_t position);
