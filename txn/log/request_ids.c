#include "txn/log/request_ids.h"

#include <inttypes.h>
#include <stdio.h>

#include "txn/protocol.h"
#include "types/row.h"

uint64_t request_ids_table(uint64_t generation) {
    const uint64_t first = TABLE_ID_REQUESTS + 1;
    return first + generation % (PUBLIC_SCHEMA_ID - first);
}

void request_ids_begin_generation(struct store *store, const struct writer *writer,
                                  uint64_t generation) {
    char name[48];
    snprintf(name, sizeof name, "omega.requests_%" PRIu64, generation);
    struct column_def column = {.name = "id", .type = type_of(TYPE_TEXT), .not_null = true};
    uint32_t position = 0;
    struct table_def table = {
        .id = request_ids_table(generation),
        .version = generation,
        .store_id = request_ids_table(generation),
        .name = name,
        .kind = TABLE_HIDDEN,
        .columns = {.items = &column, .count = 1},
        .key = {.items = &position, .count = 1},
        .fragment_key = {.items = &position, .count = 1},
    };
    store_define_table(store, writer, &table);
    if (generation > REQUEST_GENERATIONS_KEPT)
        store_drop_table(store, writer, request_ids_table(generation - REQUEST_GENERATIONS_KEPT));
}

void request_id_encode(struct buffer *out, struct bytes id) {
    struct type type = type_of(TYPE_TEXT);
    struct value value = {.text = text_of((const char *)id.data, id.size)};
    struct buffer key = {0};
    struct buffer row = {0};
    key_append(&key, TYPE_TEXT, &value);
    row_encode(&row, &type, &value, 1);
    buffer_bytes(out, key.data, key.size);
    buffer_bytes(out, row.data, row.size);
    out->failed |= key.failed || row.failed;
    buffer_release(&key);
    buffer_release(&row);
}
