#include "sql/catalog/listing.h"

#include <stdlib.h>

#include "engine/expr/function.h"
#include "sql/catalog/definitions.h"
#include "types/array.h"

int listing_run(const struct listing *listing, struct lister *lister) {
    lister->listing = listing;
    lister->searched = names_schemas(lister->catalog, &lister->path, true, lister->arena);
    listing->list(lister);
    return lister->rc;
}

static void put_cell(struct lister *lister, struct value cell) {
    ASSERT(lister->cell_count < MIN(lister->listing->column_count, LISTING_MAX_COLUMNS));
    lister->cells[lister->cell_count++] = cell;
}

void emit_text(struct lister *lister, const char *text) {
    put_cell(lister,
             text ? (struct value){.text = text_of(arena_string(lister->arena, text), strlen(text))}
                  : NULL_VALUE);
}

void emit_letter(struct lister *lister, char letter) {
    put_cell(lister, (struct value){.text = text_of(&letter, letter != 0)});
}

void emit_integer(struct lister *lister, int128 integer) {
    put_cell(lister, (struct value){.integer = integer});
}

void emit_null(struct lister *lister) {
    put_cell(lister, NULL_VALUE);
}

void emit_array(struct lister *lister, const struct value *elements, uint32_t count) {
    enum type_id type = lister->listing->columns[lister->cell_count].type;
    bool is_vector = type == TYPE_INT2VECTOR || type == TYPE_OIDVECTOR;
    struct value array = {0};
    if (lister->rc == 0)
        lister->rc = array_make(type_info(type)->element, elements, count, is_vector ? 0 : 1,
                                lister->arena, &array, lister->err);
    put_cell(lister, array);
}

void emit_numbers(struct lister *lister, const struct id_list *numbers) {
    struct value *elements = ARENA_ARRAY(lister->arena, struct value, numbers->count);
    for (uint32_t i = 0; i < numbers->count; i++)
        elements[i].integer = numbers->items[i];
    emit_array(lister, elements, numbers->count);
}

void emit_row(struct lister *lister) {
    ASSERT(lister->cell_count == lister->listing->column_count);
    lister->cell_count = 0;
    if (lister->rc == 0)
        lister->rc = lister->add_row(lister->context, lister->cells, lister->err);
}

static int compare_entries(const void *a, const void *b) {
    return text_compare(&((const struct map_entry *)a)->key.text,
                        &((const struct map_entry *)b)->key.text);
}

int map_make(struct map_entry *entries, uint32_t count, struct arena *arena, struct value *out,
             struct error *err) {
    if (count > 1)
        qsort(entries, count, sizeof *entries, compare_entries);
    struct array_builder map = array_start(TYPE_TEXT);
    for (uint32_t i = 0; i < count; i++) {
        array_add(&map, &entries[i].key);
        array_add(&map, &entries[i].value);
    }
    return array_finish(&map, arena, out, err);
}

struct mapping {
    const struct listing *listing;
    uint32_t key_column, value_column;
    struct arena *arena;
    ARRAY(struct map_entry) entries;
};

static int add_entry(void *context, const struct value *cells, struct error *err) {
    struct mapping *mapping = context;
    const struct view_column *columns = mapping->listing->columns;
    struct map_entry entry = {cells[mapping->key_column], cells[mapping->value_column]};
    if (entry.key.is_null || entry.value.is_null)
        return 0;
    PROPAGATE(cast_value(NULL, columns[mapping->key_column].type, type_of(TYPE_TEXT), true,
                         &entry.key, mapping->arena, err));
    PROPAGATE(cast_value(NULL, columns[mapping->value_column].type, type_of(TYPE_TEXT), true,
                         &entry.value, mapping->arena, err));
    ARRAY_PUSH(mapping->arena, &mapping->entries, entry);
    return 0;
}

static int find_column(const struct listing *listing, const char *name, uint32_t *out,
                       struct error *err) {
    for (*out = 0; *out < listing->column_count; (*out)++)
        if (strcmp(listing->columns[*out].name, name) == 0)
            return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
}

int listing_map(struct lister *lister, const char *listing, const char *key_column,
                const char *value_column, struct value *out) {
#define LISTING_ADDRESS(name) &name##_listing,
    static const struct listing *const listings[] = {FOR_LISTINGS(LISTING_ADDRESS)};
    struct mapping mapping = {.arena = lister->arena};
    for (size_t i = 0; i < ARRAY_COUNT(listings); i++)
        if (strcmp(listings[i]->name, listing) == 0)
            mapping.listing = listings[i];
    if (!mapping.listing)
        return FAIL(lister->err, SQLSTATE_UNDEFINED_TABLE, "listing \"%s\" does not exist",
                    listing);
    PROPAGATE(find_column(mapping.listing, key_column, &mapping.key_column, lister->err));
    PROPAGATE(find_column(mapping.listing, value_column, &mapping.value_column, lister->err));
    lister->add_row = add_entry;
    lister->context = &mapping;
    int rc = listing_run(mapping.listing, lister);
    lister->context = NULL;
    return rc
               ?: map_make(mapping.entries.items, mapping.entries.count, lister->arena, out,
                           lister->err);
}

static bool is_of_other_connection(const struct lister *lister, const struct table_def *table) {
    if (!table->is_temporary)
        return false;
    const struct table_def *own =
        names_find_schema(lister->catalog, &lister->path, TEMPORARY_SCHEMA_ALIAS);
    return !own || (table != own && table->schema_id != own->id);
}

const struct table_def *lister_next(const struct lister *lister, uint32_t *position) {
    while (*position < catalog_count(lister->catalog)) {
        const struct table_def *table = catalog_at(lister->catalog, (*position)++);
        if (table->kind != TABLE_HIDDEN && table->schema_id != ROLES_SCHEMA &&
            !is_of_other_connection(lister, table))
            return table;
    }
    return NULL;
}

const char *schema_name_of(const struct lister *lister, const struct table_def *table) {
    const struct table_def *schema = catalog_table(lister->catalog, table->schema_id);
    return schema ? schema->name : "";
}

uint32_t column_number(const struct table_def *table, uint32_t position) {
    int row_id = table_row_id(table);
    return position + (row_id < 0 || position < (uint32_t)row_id);
}

struct id_list column_numbers(const struct table_def *table, const struct id_list *positions,
                              struct arena *arena) {
    struct id_list numbers = {0};
    ARRAY_FOR_EACH (position, positions)
        ARRAY_PUSH(arena, &numbers,
                   *position == INDEX_EXPRESSION ? 0 : column_number(table, *position));
    return numbers;
}

bool is_visible(const struct lister *lister, uint64_t schema_id, const char *name) {
    const struct schema_list *schemas = &lister->searched;
    const struct table_def *indexed = NULL;
    uint32_t earlier = 0;
    while (earlier < schemas->count && schemas->items[earlier]->id != schema_id)
        earlier++;
    if (earlier == schemas->count)
        return false;
    for (uint32_t i = 0; i < earlier; i++)
        if (catalog_find(lister->catalog, schemas->items[i]->id, name) ||
            catalog_find_index(lister->catalog, schemas->items[i]->id, name, &indexed))
            return false;
    return !definitions_find(lister->system->definitions, CATALOG_SCHEMA, name);
}

const char *qualified_name(const struct lister *lister, const struct table_def *table) {
    struct arena *arena = lister->arena;
    return arena_format(arena, "%s.%s", names_quote(schema_name_of(lister, table), arena),
                        names_quote(table->name, arena));
}

const char *shown_name(const struct lister *lister, const struct table_def *table) {
    return is_visible(lister, table->schema_id, table->name)
               ? names_quote(table->name, lister->arena)
               : qualified_name(lister, table);
}
