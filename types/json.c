#include "types/json.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/array.h"
#include "types/numeric.h"
#include "types/scanner.h"
#include "types/utf8.h"

/* Bounds the recursion of all who walk a tree. */
#define MAX_DEPTH 1000
#define FIRST_PENDING 64

/* YAJL reports each token's end. Its start is found from the end of the one before. */
struct json_parser {
    yajl_handle handle;
    const char *data;
    size_t size, position;
    bool is_at_end;
    struct text key;
    /* Each open container, followed by its items so far. */
    struct json *pending;
    uint32_t pending_count, pending_capacity, depth;
    struct {
        uint32_t place, start;
    } open[MAX_DEPTH];
    bool has_failed;
    struct arena *arena;
    struct error *err;
};

/* Moves past the current token, and returns where it starts. */
static size_t take_token(struct json_parser *parser) {
    size_t start = parser->position;
    while (start < parser->size && (is_space(parser->data[start]) || parser->data[start] == ',' ||
                                    parser->data[start] == ':'))
        start++;
    parser->position = parser->is_at_end ? parser->size : yajl_get_bytes_consumed(parser->handle);
    return start;
}

static void *allocate(struct json_parser *parser, size_t size, const void *from, size_t from_size) {
    void *memory = arena_alloc(parser->arena, size, parser->err);
    parser->has_failed |= !memory;
    return memory ? memcpy(memory, from, from_size) : NULL;
}

/* Returns NULL on failure. */
static struct json *push(struct json_parser *parser, enum json_kind kind) {
    if (parser->pending_count == parser->pending_capacity) {
        size_t size = parser->pending_count * sizeof *parser->pending;
        if (!(parser->pending = allocate(parser, 2 * size, parser->pending, size)))
            return NULL;
        parser->pending_capacity *= 2;
    }
    size_t start = take_token(parser);
    struct json *json = &parser->pending[parser->pending_count++];
    *json = (struct json){kind, .key = parser->key,
                          .source = text_of(parser->data + start, parser->position - start)};
    return json;
}

/* YAJL's own copy of a string with escapes does not last. */
static bool keep_string(struct json_parser *parser, const unsigned char *bytes, size_t size,
                        struct text *out) {
    const char *data = (const char *)bytes;
    if ((uintptr_t)data - (uintptr_t)parser->data >= parser->size) {
        if (memchr(data, 0, size)) {
            error_set(parser->err, SQLSTATE_UNTRANSLATABLE, "unsupported Unicode escape sequence");
            error_detail(parser->err, "\\u0000 cannot be converted to text.");
            parser->has_failed = true;
            return false;
        }
        if (utf8_validate(data, size, parser->err) != 0 ||
            !(data = allocate(parser, size + 1, data, size)))
            return false;
    }
    *out = text_of(data, size);
    return true;
}

static int on_null(void *parser) {
    return push(parser, JSON_NULL) != NULL;
}

static int on_boolean(void *parser, int truth UNUSED) {
    return push(parser, JSON_BOOLEAN) != NULL;
}

static int on_number(void *parser, const char *digits UNUSED, size_t size UNUSED) {
    return push(parser, JSON_NUMBER) != NULL;
}

static int on_string(void *parser, const unsigned char *data, size_t size) {
    struct json *json = push(parser, JSON_STRING);
    return json && keep_string(parser, data, size, &json->string);
}

static int on_key(void *context, const unsigned char *data, size_t size) {
    struct json_parser *parser = context;
    take_token(parser);
    return keep_string(parser, data, size, &parser->key);
}

static int open_container(struct json_parser *parser, enum json_kind kind) {
    if (parser->depth == MAX_DEPTH) {
        error_set(parser->err, SQLSTATE_TOO_COMPLEX, "JSON is nested more than %d levels deep",
                  MAX_DEPTH);
        parser->has_failed = true;
        return false;
    }
    if (!push(parser, kind))
        return false;
    parser->open[parser->depth].place = parser->pending_count - 1;
    parser->open[parser->depth++].start = (uint32_t)parser->position - 1;
    return true;
}

static int on_object(void *parser) {
    return open_container(parser, JSON_OBJECT);
}

static int on_array(void *parser) {
    return open_container(parser, JSON_ARRAY);
}

static int on_end(void *context) {
    struct json_parser *parser = context;
    uint32_t place = parser->open[--parser->depth].place, start = parser->open[parser->depth].start;
    struct json *json = &parser->pending[place];
    take_token(parser);
    json->source = text_of(parser->data + start, parser->position - start);
    json->count = parser->pending_count - place - 1;
    parser->pending_count = place + 1;
    size_t size = json->count * sizeof *json;
    return size == 0 || (json->items = allocate(parser, size, json + 1, size));
}

static int fail_syntax(const struct json_parser *parser, yajl_status status) {
    error_set(parser->err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type json");
    if (status == yajl_status_client_canceled)
        error_detail(parser->err, "A Unicode surrogate lacks its other half.");
    else if (parser->is_at_end)
        error_detail(parser->err, "The input string ended unexpectedly.");
    else
        error_detail(parser->err, "The text is not valid after its first %zu bytes.",
                     parser->position);
    return -1;
}

int json_parse(const char *data, size_t size, struct arena *arena, struct json *out,
               struct error *err) {
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    struct json first_pending[FIRST_PENDING];
    struct json_parser parser = {.data = data,
                                 .size = size,
                                 .pending = first_pending,
                                 .pending_capacity = FIRST_PENDING,
                                 .arena = arena,
                                 .err = err};
    parser.handle = yajl_alloc(&callbacks, NULL, &parser);
    yajl_config(parser.handle, yajl_dont_validate_strings, 1);
    yajl_status status = yajl_parse(parser.handle, (const unsigned char *)data, size);
    parser.is_at_end = status == yajl_status_ok;
    if (parser.is_at_end)
        status = yajl_complete_parse(parser.handle);
    yajl_free(parser.handle);
    if (status != yajl_status_ok)
        return parser.has_failed ? -1 : fail_syntax(&parser, status);
    /* YAJL overlooks a last token that is not finished. */
    if (scanner_trimmed(data, size).end != data + parser.position)
        return fail_syntax(&parser, status);
    *out = parser.pending[0];
    return 0;
}

struct json *json_member(const struct json *object, const struct text *key) {
    for (uint32_t i = object->kind == JSON_OBJECT ? object->count : 0; i-- > 0;)
        if (text_equal(&object->items[i].key, key))
            return &object->items[i];
    return NULL;
}

struct json *json_element(const struct json *array, int64_t index) {
    index += index < 0 ? array->count : 0;
    return array->kind == JSON_ARRAY && index >= 0 && index < array->count ? &array->items[index]
                                                                           : NULL;
}

const char *json_kind_name(enum json_kind kind) {
    static const char *const names[] = {"null", "string", "number", "boolean", "array", "object"};
    return names[kind];
}

int json_number(const struct json *number, struct arena *arena, struct value *out,
                struct error *err) {
    return numeric_parse(text_data(&number->source), number->source.size, arena, out, err);
}

void json_put_string(struct buffer *out, const char *data, size_t size) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buffer_u8(out, '"');
    const char *run = data, *end = data + size;
    for (const char *at = data; at < end; at++) {
        if ((uint8_t)*at >= ' ' && *at != '"' && *at != '\\')
            continue;
        buffer_put(out, run, (size_t)(at - run));
        run = at + 1;
        const char *found = *at != '\0' ? strchr(special, *at) : NULL;
        if (found)
            buffer_format(out, "\\%c", letters[found - special]);
        else
            buffer_format(out, "\\u%04x", *at);
    }
    buffer_put(out, run, (size_t)(end - run));
    buffer_u8(out, '"');
}
