#include "types/array_format.h"

#include "types/scanner.h"

#define BINARY_NULL UINT32_MAX

struct array_parser {
    const struct zone *zone;
    struct scanner in;
    struct array_builder builder;
    struct arena *arena;
    struct error *err;
};

/* Their text is numbers between spaces, and their subscripts start at 0. */
static bool is_vector(enum type_id type) {
    return type == TYPE_INT2VECTOR || type == TYPE_OIDVECTOR;
}

static int add_parsed(struct array_parser *parser, const char *data, size_t size) {
    struct value element;
    PROPAGATE(value_parse_in(parser->zone, type_of(parser->builder.type), data, size, parser->arena,
                             &element, parser->err));
    array_add(&parser->builder, &element);
    return 0;
}

static int parse_vector(struct array_parser *parser) {
    struct scanner *in = &parser->in;
    parser->builder.lower = 0;
    for (; !scanner_done(in); scanner_skip_spaces(in)) {
        const char *start = in->at;
        while (!scanner_done(in) && !is_space(*in->at))
            in->at++;
        PROPAGATE(add_parsed(parser, start, (size_t)(in->at - start)));
    }
    return 0;
}

/* room holds the element without its quotes and escapes. */
static int parse_element(struct array_parser *parser, char *room) {
    struct scanner *in = &parser->in;
    if (scanner_peek(in) == '{')
        return array_fail_dimensions(parser->err);
    bool is_quoted = scanner_take(in, '"'), is_literal = is_quoted;
    char *next = room, *end = room;
    while (!scanner_done(in) && !strchr(is_quoted ? "\"" : "\"{},", *in->at)) {
        bool is_escaped = scanner_take(in, '\\');
        if (scanner_done(in))
            return MALFORMED;
        *next++ = *in->at++;
        is_literal |= is_escaped;
        if (is_quoted || is_escaped || !is_space(next[-1]))
            end = next;
    }
    if (is_quoted ? !scanner_take(in, '"') : end == room)
        return MALFORMED;
    if (is_literal || !scanner_is(&(struct scanner){room, end}, "null"))
        return add_parsed(parser, room, (size_t)(end - room));
    array_add(&parser->builder, &NULL_VALUE);
    return 0;
}

static bool read_bound(struct scanner *in, int64_t *bound) {
    bool is_negative = scanner_sign(in)<0, is_valid = scanner_digits(in, bound)> 0;
    *bound = is_negative ? -*bound : *bound;
    return is_valid && *bound == (int32_t)*bound;
}

/* Reads the "[0:2]=" that may come first. */
static int parse_bounds(struct array_parser *parser, int64_t *count) {
    struct scanner *in = &parser->in;
    int64_t upper;
    if (!read_bound(in, &upper))
        return MALFORMED;
    if (scanner_take(in, ':')) {
        parser->builder.lower = upper;
        if (!read_bound(in, &upper))
            return MALFORMED;
    }
    *count = upper - parser->builder.lower + 1;
    if (!scanner_take(in, ']') || *count < 1)
        return MALFORMED;
    scanner_skip_spaces(in);
    if (scanner_peek(in) == '[')
        return array_fail_dimensions(parser->err);
    bool has_sign = scanner_take(in, '=');
    scanner_skip_spaces(in);
    return has_sign ? 0 : MALFORMED;
}

static int parse_braces(struct array_parser *parser) {
    struct scanner *in = &parser->in;
    int64_t declared_count = 0, count = 0;
    if (scanner_take(in, '['))
        PROPAGATE(parse_bounds(parser, &declared_count));
    if (!scanner_take(in, '{'))
        return MALFORMED;
    char *room = arena_alloc(parser->arena, scanner_size(in), parser->err);
    if (!room)
        return -1;
    for (scanner_skip_spaces(in); !scanner_take(in, '}'); scanner_skip_spaces(in)) {
        if (count++ > 0 && !scanner_take(in, ','))
            return MALFORMED;
        scanner_skip_spaces(in);
        PROPAGATE(parse_element(parser, room));
    }
    return scanner_done(in) && (declared_count == 0 || declared_count == count) ? 0 : MALFORMED;
}

int array_parse(const struct zone *zone, enum type_id type, const char *data, size_t size,
                struct arena *arena, struct value *out, struct error *err) {
    struct array_parser parser = {zone, scanner_trimmed(data, size), array_start(type_scalar(type)),
                                  arena, err};
    int rc = is_vector(type) ? parse_vector(&parser) : parse_braces(&parser);
    if (rc == 0)
        return array_finish(&parser.builder, arena, out, err);
    array_abandon(&parser.builder);
    if (rc != MALFORMED)
        return rc;
    return FAIL(err, SQLSTATE_INVALID_TEXT, "malformed array literal: \"%.*s\"", (int)size, data);
}

static void put_element(struct buffer *out, const char *data, size_t size) {
    bool needs_quotes = size == 0 || scanner_is(&(struct scanner){data, data + size}, "null");
    for (size_t i = 0; i < size && !needs_quotes; i++)
        needs_quotes = is_space(data[i]) || strchr("\"\\{},", data[i]);
    if (!needs_quotes) {
        buffer_put(out, data, size);
        return;
    }
    buffer_u8(out, '"');
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '"' || data[i] == '\\')
            buffer_u8(out, '\\');
        buffer_u8(out, (uint8_t)data[i]);
    }
    buffer_u8(out, '"');
}

void array_print(const struct zone *zone, struct buffer *out, enum type_id type,
                 const struct text *text) {
    struct array array = array_open(type_scalar(type), text);
    struct buffer printed = {0};
    if (!is_vector(type) && array.lower != 1)
        buffer_format(out, "[%d:%d]=", array.lower, array.lower + (int32_t)array.count - 1);
    buffer_text(out, is_vector(type) ? "" : "{");
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        if (i > 0)
            buffer_u8(out, is_vector(type) ? ' ' : ',');
        if (element.is_null) {
            buffer_text(out, "NULL");
            continue;
        }
        printed.size = 0;
        value_print_in(zone, &printed, array.type, &element);
        put_element(out, buffer_terminate(&printed), printed.size);
    }
    buffer_text(out, is_vector(type) ? "" : "}");
    out->failed |= printed.failed;
    buffer_release(&printed);
}

static int read_elements(struct reader *in, struct array_builder *builder, struct arena *arena,
                         struct error *err) {
    uint32_t count = reader_u32(in);
    builder->lower = (int32_t)reader_u32(in);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        uint32_t size = reader_u32(in);
        struct value element = NULL_VALUE;
        const uint8_t *data = size == BINARY_NULL ? NULL : reader_take(in, size);
        if (data)
            PROPAGATE(value_parse_binary(type_of(builder->type), (struct bytes){data, size}, arena,
                                         &element, err));
        array_add(builder, &element);
    }
    return 0;
}

int array_read_binary(enum type_id type, struct reader *in, struct arena *arena, struct value *out,
                      struct error *err) {
    struct array_builder builder = array_start(type_scalar(type));
    uint32_t dimensions = reader_u32(in), has_nulls = reader_u32(in), oid = reader_u32(in);
    in->failed |= has_nulls > 1;
    if (in->failed)
        return 0;
    if (dimensions > 1)
        return array_fail_dimensions(err);
    if (oid != type_info(builder.type)->oid)
        return FAIL(err, SQLSTATE_DATATYPE_MISMATCH,
                    "binary data has array element type %u instead of expected %u (%s)", oid,
                    type_info(builder.type)->oid, type_info(builder.type)->name);
    if (dimensions == 0 || read_elements(in, &builder, arena, err) == 0)
        return array_finish(&builder, arena, out, err);
    array_abandon(&builder);
    return -1;
}

void array_print_binary(struct buffer *out, enum type_id type, const struct text *text) {
    struct array array = array_open(type_scalar(type), text);
    bool has_nulls = false;
    for (uint32_t i = 0; i < array.count; i++)
        has_nulls |= array_get(&array, i).is_null;
    buffer_u32(out, array.count > 0);
    buffer_u32(out, has_nulls);
    buffer_u32(out, type_info(array.type)->oid);
    if (array.count > 0) {
        buffer_u32(out, array.count);
        buffer_u32(out, (uint32_t)array.lower);
    }
    for (uint32_t i = 0; i < array.count; i++) {
        struct value element = array_get(&array, i);
        buffer_u32(out, BINARY_NULL);
        if (element.is_null)
            continue;
        size_t start = out->size;
        value_print_binary(out, array.type, &element);
        if (!out->failed)
            store_be32(out->data + start - sizeof(uint32_t), (uint32_t)(out->size - start));
    }
}
