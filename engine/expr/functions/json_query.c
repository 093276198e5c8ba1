/* engine/expr/functions/json_query.c: reading parts of JSON documents, and testing them. */
#include "engine/expr/effort.h"
#include "engine/expr/functions/json_support.h"

enum { ANY_KEY, ALL_KEYS };
enum listing { LIST_ELEMENTS, LIST_KEYS, LIST_VALUES };

/* As text or as a document, whichever the function gives. */
static struct value part_value(const struct call *call, const struct json *part) {
    bool is_text = type_scalar(call->function->result) == TYPE_TEXT;
    if (!part || (is_text && part->kind == JSON_NULL))
        return NULL_VALUE;
    return (struct value){.text =
                              is_text && part->kind == JSON_STRING ? part->string : part->source};
}

static int get(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    if (call->function->arguments[1] == TYPE_TEXT)
        return return_value(call, part_value(call, json_member(&document, text_argument(call, 1))));
    /* A scalar jsonb acts as an array of one. */
    struct json wrapper = {JSON_ARRAY, .count = 1, .items = &document};
    bool is_wrapped = json_is_scalar(&document) && call->function->arguments[0] == TYPE_JSONB;
    return return_value(call, part_value(call, json_element(is_wrapped ? &wrapper : &document,
                                                            integer_argument(call, 1))));
}

static int follow_path(const struct call *call) {
    struct json document, *part = &document;
    PROPAGATE(json_argument(call, 0, &document));
    bool is_listed = call->function->is_variadic;
    struct array path =
        is_listed ? (struct array){.count = argument_count(call) - 1} : array_argument(call, 1);
    for (uint32_t i = 0; i < path.count && part; i++) {
        struct value step = is_listed ? call->arguments[i + 1] : array_get(&path, i);
        part = step.is_null ? NULL : json_step(part, &step.text);
    }
    return return_value(call, part_value(call, part));
}

static int type_name(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    const char *name = json_kind_name(document.kind);
    return return_text(call, name, strlen(name));
}

static int array_length(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    if (document.kind != JSON_ARRAY)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "cannot get array length of a %s",
                    json_is_scalar(&document) ? "scalar" : "non-array");
    return return_integer(call, document.count);
}

/* The rows of a set-returning function, as an array. */
static int list(const struct call *call) {
    enum listing listing = call->function->variant;
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    if (document.kind != (listing == LIST_ELEMENTS ? JSON_ARRAY : JSON_OBJECT))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "cannot extract %s from %s",
                    listing == LIST_ELEMENTS ? "elements" : "keys",
                    json_is_scalar(&document)     ? "a scalar"
                    : document.kind == JSON_ARRAY ? "an array"
                                                  : "an object");
    struct array_builder rows = array_start(type_scalar(call->function->result));
    for (const struct json *item = document.items; item && item < document.items + document.count;
         item++) {
        struct value row =
            listing == LIST_KEYS ? (struct value){.text = item->key} : part_value(call, item);
        array_add(&rows, &row);
    }
    return return_array(call, 0, &rows);
}

static bool contains(const struct json *whole, const struct json *part);

static bool has_element(const struct json *array, const struct json *part) {
    for (uint32_t i = 0; i < array->count && !effort_is_in_vain(1); i++)
        if (contains(&array->items[i], part))
            return true;
    return false;
}

static bool contains(const struct json *whole, const struct json *part) {
    if (whole->kind != part->kind || json_is_scalar(part))
        return jsonb_compare_trees(whole, part) == 0;
    for (uint32_t i = 0; i < part->count; i++) {
        const struct json *item = &part->items[i], *member = json_member(whole, &item->key);
        if (part->kind == JSON_ARRAY ? !has_element(whole, item)
                                     : !member || !contains(member, item))
            return false;
    }
    return true;
}

/* The variant is the position of the whole. */
static int containment(const struct call *call) {
    struct json whole, part;
    PROPAGATE(json_argument(call, (uint32_t)call->function->variant, &whole));
    PROPAGATE(json_argument(call, !call->function->variant, &part));
    bool is_element = whole.kind == JSON_ARRAY && json_is_scalar(&part);
    return return_integer(call, (is_element ? has_element : contains)(&whole, &part));
}

static bool has_key(const struct json *document, const struct text *key) {
    struct json string = {JSON_STRING, .string = *key};
    return document->kind == JSON_OBJECT  ? json_member(document, key) != NULL
           : document->kind == JSON_ARRAY ? has_element(document, &string)
                                          : contains(document, &string);
}

static int key_exists(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    return return_integer(call, has_key(&document, text_argument(call, 1)));
}

static int keys_exist(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    struct array keys = array_argument(call, 1);
    bool needs_all = call->function->variant == ALL_KEYS;
    for (uint32_t i = 0; i < keys.count; i++) {
        struct value key = array_get(&keys, i);
        if (!key.is_null && has_key(&document, &key.text) != needs_all)
            return return_integer(call, !needs_all);
    }
    return return_integer(call, needs_all);
}

/* clang-format off */
#define QUERIES(prefix, type) \
    FUNCTION_2("->", type, TEXT, type, get), \
    FUNCTION_2("->", type, INT4, type, get), \
    FUNCTION_2("->>", type, TEXT, TEXT, get), \
    FUNCTION_2("->>", type, INT4, TEXT, get), \
    FUNCTION_2("#>", type, TEXT_ARRAY, type, follow_path), \
    FUNCTION_2("#>>", type, TEXT_ARRAY, TEXT, follow_path), \
    FUNCTION_2(prefix "_extract_path", type, TEXT, type, follow_path, .is_variadic = true), \
    FUNCTION_2(prefix "_extract_path_text", type, TEXT, TEXT, follow_path, .is_variadic = true), \
    FUNCTION_1(prefix "_typeof", type, TEXT, type_name), \
    FUNCTION_1(prefix "_array_length", type, INT4, array_length), \
    LIST(prefix "_array_elements", type, type##_ARRAY, LIST_ELEMENTS), \
    LIST(prefix "_array_elements_text", type, TEXT_ARRAY, LIST_ELEMENTS), \
    LIST(prefix "_object_keys", type, TEXT_ARRAY, LIST_KEYS), \
    LIST(prefix "_each", type, type##_ARRAY, LIST_VALUES), \
    LIST(prefix "_each_text", type, TEXT_ARRAY, LIST_VALUES)
/* clang-format on */
#define LIST(name, type, result, listing) \
    FUNCTION_1(name " list", type, result, list, .variant = listing)

const struct function json_query_functions[] = {
    QUERIES("json", JSON),
    QUERIES("jsonb", JSONB),
    FUNCTION_2("@>", JSONB, JSONB, BOOL, containment, .variant = 0),
    FUNCTION_2("<@", JSONB, JSONB, BOOL, containment, .variant = 1),
    FUNCTION_2("?", JSONB, TEXT, BOOL, key_exists),
    FUNCTION_2("jsonb_exists", JSONB, TEXT, BOOL, key_exists),
    FUNCTION_2("?|", JSONB, TEXT_ARRAY, BOOL, keys_exist, .variant = ANY_KEY),
    FUNCTION_2("?&", JSONB, TEXT_ARRAY, BOOL, keys_exist, .variant = ALL_KEYS),
    END_OF_PART,
};
