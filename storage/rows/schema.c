#include "storage/rows/schema.h"

#include <stdlib.h>

struct schema *schema_create(const struct table_def *table) {
    struct schema *schema = NEW(struct schema);
    schema->references = 1;
    schema->table = table_def_copy(table, &schema->arena);
    schema->width = table->columns.count;
    schema->types = ARENA_ARRAY(&schema->arena, struct type, schema->width);
    for (uint32_t column = 0; column < schema->width; column++)
        schema->types[column] = table->columns.items[column].type;
    return schema;
}

struct schema *schema_retain(struct schema *schema) {
    schema->references++;
    return schema;
}

void schema_release(struct schema *schema) {
    if (!schema || --schema->references > 0)
        return;
    arena_release(&schema->arena);
    free(schema);
}

uint32_t shared_width(const struct table_def *a, const struct table_def *b) {
    uint32_t width = MIN(a->columns.count, b->columns.count);
    while (width > 0 &&
           a->columns.items[width - 1].addition_id != b->columns.items[width - 1].addition_id)
        width--;
    return width;
}

struct vector schema_missing_column(const struct schema *schema, uint32_t column,
                                    struct arena *arena) {
    struct value value = column_missing_value(&schema->table->columns.items[column]);
    return vector_constant(schema->types[column].id, &value, arena);
}

int schema_decode_row(const struct schema *schema, struct bytes row, struct value *out,
                      struct error *err) {
    if (!table_decode_row(schema->table, schema->types, row, out))
        return FAIL(err, SQLSTATE_INTERNAL, "malformed row of table \"%s\"", schema->table->name);
    return 0;
}

int schema_decode_key(const struct schema *schema, struct bytes bytes, struct arena *arena,
                      struct key *out, struct error *err) {
    if (!key_decode(schema->table, bytes, arena, out))
        return FAIL(err, SQLSTATE_INTERNAL, "malformed key of table \"%s\"", schema->table->name);
    return 0;
}
