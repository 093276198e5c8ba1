#include "storage/rows/schema.h"

#include <stdlib.h>

#include "types/row.h"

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

int schema_decode_row(const struct schema *schema, struct bytes row, struct value *out,
                      struct error *err) {
    if (!row_decode(row, schema->types, schema->width, out))
        return FAIL(err, SQLSTATE_INTERNAL, "malformed row of table \"%s\"", schema->table->name);
    return 0;
}

int schema_decode_key(const struct schema *schema, struct bytes bytes, struct arena *arena,
                      struct key *out, struct error *err) {
    if (!key_decode(schema->table, bytes, arena, out))
        return FAIL(err, SQLSTATE_INTERNAL, "malformed key of table \"%s\"", schema->table->name);
    return 0;
}
