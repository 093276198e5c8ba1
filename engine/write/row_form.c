#include "engine/write/row_form.h"

#include "base/hash.h"
#include "storage/key.h"
#include "types/hashing.h"
#include "types/row.h"

/* Without a fragment key, rows with consecutive ids share a fragment in runs of this many. */
#define DEALT_ROWS 1024

struct row_form row_form_of(const struct table_def *table, struct arena *arena) {
    uint32_t count = table->columns.count;
    struct type *types = ARENA_ARRAY(arena, struct type, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = table->columns.items[i].type;
    int row_id = table_row_id(table);
    return (struct row_form){.table = table,
                             .types = types,
                             .column_count = count,
                             .row_id = row_id,
                             .has_row_id = row_id >= 0 && table->key.count == 1};
}

void row_form_key(const struct row_form *form, const struct value *row, struct buffer *out) {
    ARRAY_FOR_EACH (column, &form->table->key)
        key_append(out, form->types[*column].id, &row[*column]);
}

bool row_form_agree(const struct row_form *form, const struct value *a, const struct value *b,
                    const struct id_list *columns) {
    ARRAY_FOR_EACH (column, columns)
        if (!values_are_alike(form->types[*column].id, &a[*column], &b[*column]))
            return false;
    return true;
}

uint32_t row_form_hash_fragment(const struct row_form *form, const struct fragment_map *map,
                                const struct value *row) {
    const struct id_list *columns = &form->table->fragment_key;
    ASSERT(columns->count > 0);
    struct type types[columns->count];
    struct value values[columns->count];
    for (uint32_t i = 0; i < columns->count; i++) {
        types[i] = form->types[columns->items[i]];
        values[i] = row[columns->items[i]];
    }
    return values_fragment(types, values, columns->count, map->fragment_count);
}

uint32_t row_form_fragment(const struct row_form *form, const struct fragment_map *map,
                           const struct value *row) {
    if (form->row_id >= 0)
        return (uint32_t)(row[form->row_id].integer >> ROW_ID_FRAGMENT_SHIFT);
    return row_form_hash_fragment(form, map, row);
}

int row_form_assign_id(const struct row_form *form, const struct write_context *context,
                       struct value *row, struct error *err) {
    uint64_t id;
    PROPAGATE(txn_new_ids(context->txn_service, ID_DATA, 1, &id, err));
    uint32_t fragment = form->table->fragment_key.count > 0
                            ? row_form_hash_fragment(form, context->map, row)
                            : (uint32_t)(hash_mix(id / DEALT_ROWS) % context->map->fragment_count);
    row[form->row_id] = (struct value){.integer = row_id_of(fragment, id)};
    return 0;
}

int row_form_decode(const struct row_form *form, struct bytes bytes, struct value *row,
                    struct error *err) {
    if (!table_decode_row(form->table, form->types, bytes, row))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "a row of relation \"%s\" is malformed",
                    form->table->name);
    return 0;
}

void row_form_report_duplicate(const struct row_form *form, const struct value *row,
                               struct error *err) {
    const struct id_list *columns = &form->table->key;
    struct value key[columns->count];
    for (uint32_t i = 0; i < columns->count; i++)
        key[i] = row[columns->items[i]];
    error_duplicate_key(err, form->table, key);
}
