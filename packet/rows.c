#include "packet/rows.h"

#include <inttypes.h>
#include <stdio.h>

void rows_put_columns(struct buffer *out, const char *const *names, uint32_t count) {
    buffer_varint(out, count);
    for (uint32_t i = 0; i < count; i++)
        buffer_string(out, names[i]);
}

void rows_put_cell(struct buffer *out, enum cell_kind kind, const char *text, size_t size) {
    buffer_varint(out, kind);
    buffer_bytes(out, text, size);
}

void rows_put_text(struct buffer *out, const char *text) {
    rows_put_cell(out, text ? CELL_TEXT : CELL_NULL, text ?: "", text ? strlen(text) : 0);
}

void rows_put_integer(struct buffer *out, int64_t number) {
    char text[24];
    rows_put_cell(out, CELL_NUMBER, text, (size_t)snprintf(text, sizeof text, "%" PRId64, number));
}

struct cell rows_read_cell(struct reader *in) {
    enum cell_kind kind = reader_below(in, CELL_KIND_COUNT);
    return (struct cell){kind, reader_bytes(in)};
}

/* As in COPY, an empty text is quoted and a null is not. */
static void put_field(struct buffer *out, struct cell cell, bool is_last) {
    bool is_quoted = cell.kind != CELL_NULL && cell.text.size == 0;
    for (size_t i = 0; i < cell.text.size; i++)
        is_quoted |= strchr(",\"\r\n", cell.text.data[i]) != NULL;
    buffer_text(out, is_quoted ? "\"" : "");
    for (size_t i = 0; i < cell.text.size; i++) {
        if (cell.text.data[i] == '"')
            buffer_u8(out, '"');
        buffer_u8(out, cell.text.data[i]);
    }
    buffer_text(out, is_quoted ? "\"" : "");
    buffer_u8(out, is_last ? '\n' : ',');
}

bool rows_to_csv(struct bytes rows, struct buffer *out) {
    struct reader in = reader_of(rows);
    uint32_t count = reader_count(&in);
    for (uint32_t i = 0; i < count; i++)
        put_field(out, (struct cell){CELL_TEXT, reader_bytes(&in)}, i + 1 == count);
    while (count > 0 && in.left > 0 && !in.failed)
        for (uint32_t i = 0; i < count; i++)
            put_field(out, rows_read_cell(&in), i + 1 == count);
    return reader_done(&in);
}
