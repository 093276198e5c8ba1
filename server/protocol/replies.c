#include "server/protocol/replies.h"

#include "sql/origin.h"
#include "types/format.h"

static void put_field(struct buffer *out, char code, const char *text) {
    if (text[0] == '\0')
        return;
    buffer_u8(out, (uint8_t)code);
    put_terminated(out, text);
}

static uint32_t count_characters(const char *text, size_t size) {
    uint32_t count = 0;
    for (size_t i = 0; i < size && text[i] != '\0'; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

void reply_report(struct wire *wire, enum severity severity, const struct error *report,
                  const char *sql) {
    static const char *const names[] = {"NOTICE", "WARNING", "ERROR", "FATAL"};
    struct buffer *out =
        wire_begin(wire, severity >= SEVERITY_ERROR ? BACKEND_ERROR : BACKEND_NOTICE);
    put_field(out, 'S', names[severity]);
    put_field(out, 'V', names[severity]);
    put_field(out, 'C', report->sqlstate);
    put_field(out, 'M', report->message);
    put_field(out, 'D', report->detail);
    put_field(out, 'H', report->hint);
    if (sql && report->position > 0) {
        buffer_format(out, "P%u", count_characters(sql, (size_t)report->position - 1) + 1);
        buffer_u8(out, 0);
    }
    put_field(out, 'W', report->context);
    put_field(out, 'n', report->constraint);
    buffer_u8(out, 0);
    wire_end(wire);
}

void reply_parameter_status(struct wire *wire, const char *name, const char *value) {
    struct buffer *out = wire_begin(wire, BACKEND_PARAMETER_STATUS);
    put_terminated(out, name);
    put_terminated(out, value);
    wire_end(wire);
}

void reply_command_complete(struct wire *wire, const char *tag) {
    put_terminated(wire_begin(wire, BACKEND_COMMAND_COMPLETE), tag);
    wire_end(wire);
}

void reply_command_count(struct wire *wire, const char *tag, uint64_t row_count) {
    struct buffer *out = wire_begin(wire, BACKEND_COMMAND_COMPLETE);
    buffer_text(out, tag);
    buffer_u8(out, ' ');
    value_print(out, TYPE_INT8, &(struct value){.integer = row_count});
    buffer_u8(out, 0);
    wire_end(wire);
}

void reply_ready(struct wire *wire, enum transaction_status status) {
    buffer_u8(wire_begin(wire, BACKEND_READY), (uint8_t)status);
    wire_end(wire);
}

static bool is_binary(const struct row_shape *shape, uint32_t column) {
    return shape->is_binary && shape->is_binary[column];
}

void reply_row_description(struct wire *wire, const struct row_shape *shape) {
    struct buffer *out = wire_begin(wire, BACKEND_ROW_DESCRIPTION);
    buffer_u16(out, (uint16_t)shape->column_count);
    for (uint32_t i = 0; i < shape->column_count; i++) {
        const struct type_info *info = type_info(shape->types[i].id);
        put_terminated(out, shape->names[i]);
        buffer_u32(out, shape->origins ? shape->origins[i].table_id : 0);
        buffer_u16(out, shape->origins ? shape->origins[i].number : 0);
        buffer_u32(out, info->oid);
        buffer_u16(out, (uint16_t)info->wire_size);
        buffer_u32(out, (uint32_t)shape->types[i].modifier);
        buffer_u16(out, is_binary(shape, i) ? FORMAT_BINARY : FORMAT_TEXT);
    }
    wire_end(wire);
}

void reply_row(struct wire *wire, const struct row_shape *shape, const struct zone *zone,
               const struct value *values) {
    struct buffer *out = wire_begin(wire, BACKEND_DATA_ROW);
    buffer_u16(out, (uint16_t)shape->column_count);
    for (uint32_t i = 0; i < shape->column_count; i++)
        value_print_sized(out, zone, shape->types[i].id, &values[i], is_binary(shape, i));
    wire_end(wire);
}

void reply_copy_start(struct wire *wire, enum backend_message type, uint32_t column_count,
                      bool is_binary_copy) {
    struct buffer *out = wire_begin(wire, type);
    uint8_t format = is_binary_copy ? FORMAT_BINARY : FORMAT_TEXT;
    buffer_u8(out, format);
    buffer_u16(out, (uint16_t)column_count);
    for (uint32_t i = 0; i < column_count; i++)
        buffer_u16(out, format);
    wire_end(wire);
}
