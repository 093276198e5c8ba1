/* types/jsonb.c: the normal form of JSON, and its order. */
#include <stdlib.h>

#include "types/format.h"
#include "types/json.h"
#include "types/numeric.h"
#include "types/scanner.h"

static int compare_keys(const struct text *a, const struct text *b) {
    return a->size != b->size ? COMPARE(a->size, b->size) : text_compare(a, b);
}

static int compare_members(const void *left, const void *right) {
    const struct json *a = *(const struct json *const *)left,
                      *b = *(const struct json *const *)right;
    int order = compare_keys(&a->key, &b->key);
    return order != 0 ? order : COMPARE(a, b);
}

static int put_tree(struct buffer *out, const struct json *json, struct arena *arena,
                    struct error *err);

static int put_object(struct buffer *out, const struct json *object, struct arena *arena,
                      struct error *err) {
    const struct json **members =
        arena_alloc(arena, (object->count + 1) * sizeof(struct json *), err);
    if (!members)
        return -1;
    for (uint32_t i = 0; i < object->count; i++)
        members[i] = &object->items[i];
    qsort(members, object->count, sizeof(struct json *), compare_members);
    const char *separator = "";
    buffer_u8(out, '{');
    for (uint32_t i = 0; i < object->count; i++) {
        const struct text *key = &members[i]->key;
        if (i + 1 < object->count && text_equal(key, &members[i + 1]->key))
            continue;
        buffer_text(out, separator);
        json_put_string(out, text_data(key), key->size);
        buffer_text(out, ": ");
        PROPAGATE(put_tree(out, members[i], arena, err));
        separator = ", ";
    }
    buffer_u8(out, '}');
    return 0;
}

static int put_tree(struct buffer *out, const struct json *json, struct arena *arena,
                    struct error *err) {
    struct value number;
    switch (json->kind) {
    case JSON_OBJECT:
        return put_object(out, json, arena, err);
    case JSON_ARRAY:
        buffer_u8(out, '[');
        for (uint32_t i = 0; i < json->count; i++) {
            buffer_text(out, i > 0 ? ", " : "");
            PROPAGATE(put_tree(out, &json->items[i], arena, err));
        }
        buffer_u8(out, ']');
        return 0;
    case JSON_STRING:
        json_put_string(out, text_data(&json->string), json->string.size);
        return 0;
    case JSON_NUMBER:
        PROPAGATE(json_number(json, arena, &number, err));
        value_print(out, TYPE_NUMERIC, &number);
        return text_check_buffer(out, err);
    default:
        buffer_put_text(out, &json->source);
        return 0;
    }
}

int jsonb_from_tree(const struct json *tree, struct arena *arena, struct text *out,
                    struct error *err) {
    struct buffer text = {0};
    if (put_tree(&text, tree, arena, err) == 0)
        return text_from_buffer(&text, arena, out, err);
    buffer_release(&text);
    return -1;
}

int jsonb_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                struct error *err) {
    struct arena scratch = {.budget = arena->budget};
    struct buffer text = {0};
    struct json tree;
    int rc = 0;
    TRY(json_parse(data, size, &scratch, &tree, err));
    TRY(put_tree(&text, &tree, &scratch, err));
    TRY(text_from_buffer(&text, arena, out, err));
out:
    buffer_release(&text);
    arena_release(&scratch);
    return rc;
}

static int compare_numbers(const struct json *a, const struct json *b) {
    struct value x = numeric_from_text(&a->source), y = numeric_from_text(&b->source);
    return numeric_compare(&x, &y);
}

int jsonb_compare_trees(const struct json *a, const struct json *b) {
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind == JSON_STRING)
        return text_compare(&a->string, &b->string);
    if (a->kind == JSON_NUMBER)
        return compare_numbers(a, b);
    if (json_is_scalar(a))
        return text_compare(&a->source, &b->source);
    int order = COMPARE(a->count, b->count);
    for (uint32_t i = 0; i < a->count && order == 0; i++) {
        if (a->kind == JSON_OBJECT)
            order = text_compare(&a->items[i].key, &b->items[i].key);
        if (order == 0)
            order = jsonb_compare_trees(&a->items[i], &b->items[i]);
    }
    return order;
}

int jsonb_compare(const struct text *a, const struct text *b) {
    if (text_equal(a, b))
        return 0;
    /* In PostgreSQL a lone scalar is a kind of array of one, and so comes after the empty array. */
    if (text_is(a, "[]") || text_is(b, "[]"))
        return text_is(a, "[]") ? -1 : 1;
    struct arena arena = {0};
    struct json left, right;
    struct error err;
    /* The slot of a NULL need not hold a document. */
    bool are_valid = json_parse(text_data(a), a->size, &arena, &left, &err) == 0 &&
                     json_parse(text_data(b), b->size, &arena, &right, &err) == 0;
    int order = are_valid ? jsonb_compare_trees(&left, &right) : text_compare(a, b);
    arena_release(&arena);
    return order;
}

void jsonb_put_identity(struct buffer *out, const struct text *jsonb) {
    const char *run = text_data(jsonb), *end = run + jsonb->size;
    bool is_in_string = false;
    for (const char *at = run; at < end; at++) {
        is_in_string ^= *at == '"';
        if (*at == '\\') {
            at++;
        } else if (*at == '.' && !is_in_string) {
            const char *kept_end = at;
            while (at + 1 < end && is_digit(at[1]))
                if (*++at != '0')
                    kept_end = at + 1;
            buffer_put(out, run, (size_t)(kept_end - run));
            run = at + 1;
        }
    }
    buffer_put(out, run, (size_t)(end - run));
}
