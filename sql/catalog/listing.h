/* sql/catalog/listing.h: the catalog as rows. */
#pragma once

#include "sql/bind.h"

#define LISTING_MAX_COLUMNS 24

/* The caller sets the first group of fields, and leaves the rest zero. */
struct lister {
    const struct catalog *catalog;
    struct search_path path;
    const struct system_objects *system;
    struct arena *arena;
    int (*add_row)(void *context, const struct value *cells, struct error *err);
    void *context;
    struct error *err;

    const struct listing *listing;
    struct schema_list searched; /* The path's schemas. */
    struct value cells[LISTING_MAX_COLUMNS];
    uint32_t cell_count;
    int rc; /* After a failure, rows are dropped. */
};

struct listing {
    const char *name;
    const struct view_column *columns;
    uint32_t column_count;
    void (*list)(struct lister *lister);
};

/* clang-format off */
#define FOR_LISTINGS(X)                                                                    \
    X(schemas) X(relations) X(columns) X(sequences) X(indexes) X(constraints) X(types)     \
    X(routines) X(roles) X(databases) X(rights) X(grants) X(defaults) X(keywords)
/* clang-format on */
#define DECLARE_LISTING(name) extern const struct listing name##_listing;
FOR_LISTINGS(DECLARE_LISTING)

MUST_CHECK int listing_run(const struct listing *listing, struct lister *lister);

/* A map from one column of a listing to another, both as text. Rows with a NULL in either are left
 * out. It sets the lister's add_row and context. */
MUST_CHECK int listing_map(struct lister *lister, const char *listing, const char *key_column,
                           const char *value_column, struct value *out);

struct map_entry {
    struct value key, value;
};

/* Sorts the entries into what omega_lookup takes: a text[] of a key, its value, and so on. */
MUST_CHECK int map_make(struct map_entry *entries, uint32_t count, struct arena *arena,
                        struct value *out, struct error *err);

/* For the listings. */

#define DEFINE_LISTING(name)                                               \
    const struct listing name##_listing = {"omega_" #name, name##_columns, \
                                           ARRAY_COUNT(name##_columns), list_##name}

/* Each adds a cell. Text may be NULL, and a letter 0 for none. */
void emit_text(struct lister *lister, const char *text);
void emit_letter(struct lister *lister, char letter);
void emit_integer(struct lister *lister, int128 integer);
void emit_null(struct lister *lister);
/* Of the column's own type. */
void emit_array(struct lister *lister, const struct value *elements, uint32_t count);
void emit_numbers(struct lister *lister, const struct id_list *numbers);
void emit_row(struct lister *lister);

/* The next of the catalog's definitions that the connection may know of. Start at 0. */
const struct table_def *lister_next(const struct lister *lister, uint32_t *position);
#define FOR_EACH_DEFINITION(table, lister)                        \
    for (uint32_t table##_position = 0, once = 1; once; once = 0) \
        for (const struct table_def *table; (table = lister_next(lister, &table##_position));)

uint32_t system_schema_oid(const char *name);
const char *schema_name_of(const struct lister *lister, const struct table_def *table);
uint64_t role_oid(uint64_t id);
/* The owner, the letters of the connection's rights, and the access control list. */
#define ACCESS_COLUMNS                            \
    {"owner", TYPE_OID}, {"rights", TYPE_TEXT}, { \
        "grants", TYPE_TEXT_ARRAY                 \
    }
void emit_access(struct lister *lister, const struct table_def *object);
/* PostgreSQL's attnum, which does not count the row id. */
uint32_t column_number(const struct table_def *table, uint32_t position);
struct id_list column_numbers(const struct table_def *table, const struct id_list *positions,
                              struct arena *arena);
/* Whether the name alone would find it. */
bool is_visible(const struct lister *lister, uint64_t schema_id, const char *name);
/* Quoted as SQL needs. The second has its schema only if it is not visible. */
const char *qualified_name(const struct lister *lister, const struct table_def *table);
const char *shown_name(const struct lister *lister, const struct table_def *table);
