/* types/json.h: JSON documents as trees, read with YAJL. A json value is the text that was written.
 * A jsonb value is its normal form: numbers as numerics print them, and each key once, the shorter
 * ones first. Any thread may call these. */
#pragma once

#include "types/value.h"

/* In the order of jsonb values. */
enum json_kind { JSON_NULL, JSON_STRING, JSON_NUMBER, JSON_BOOLEAN, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_kind kind;
    uint32_t count; /* Of an array's or an object's items, which are in the order written. */
    struct json *items;
    struct text key;    /* If it is an item of an object. */
    struct text string; /* What a string says. */
    struct text source; /* Its part of the document. */
};

/* The tree lives in the arena, and borrows from data. */
MUST_CHECK int json_parse(const char *data, size_t size, struct arena *arena, struct json *out,
                          struct error *err);
/* The last item of an object with this key, or NULL. */
struct json *json_member(const struct json *object, const struct text *key);
/* A negative index counts from the end. NULL if there is none. */
struct json *json_element(const struct json *array, int64_t index);
const char *json_kind_name(enum json_kind kind);
MUST_CHECK int json_number(const struct json *number, struct arena *arena, struct value *out,
                           struct error *err);

static inline bool json_is_scalar(const struct json *json) {
    return json->kind < JSON_ARRAY;
}

static inline bool json_is_true(const struct json *boolean) {
    return text_is(&boolean->source, "true");
}

void json_put_string(struct buffer *out, const char *data, size_t size);

/* The normal form of a tree. The sources of its strings, arrays and objects are not read. */
MUST_CHECK int jsonb_from_tree(const struct json *tree, struct arena *arena, struct text *out,
                               struct error *err);
MUST_CHECK int jsonb_parse(const char *data, size_t size, struct arena *arena, struct text *out,
                           struct error *err);
/* For trees of normal forms. */
int jsonb_compare_trees(const struct json *a, const struct json *b);
int jsonb_compare(const struct text *a, const struct text *b);
/* Text that equal values share: the normal form without the zeros that end a fraction. */
void jsonb_put_identity(struct buffer *out, const struct text *jsonb);
