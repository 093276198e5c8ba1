/* engine/expr/functions/json_change.c: JSON documents made from others. */
#include "engine/expr/effort.h"
#include "engine/expr/functions/json_support.h"

#define INDENT_WIDTH 4

enum edit { EDIT_SET, EDIT_INSERT, EDIT_DELETE };

static int return_tree(const struct call *call, const struct json *tree) {
    return jsonb_from_tree(tree, call->arena, &call->result->text, call->err);
}

static int insert_items(const struct call *call, struct json *container, uint32_t place,
                        const struct json *added, uint32_t count) {
    struct json *items =
        arena_alloc(call->arena, (container->count + count + 1) * sizeof *items, call->err);
    if (!items)
        return -1;
    for (uint32_t i = 0; i < container->count; i++)
        items[i < place ? i : i + count] = container->items[i];
    for (uint32_t i = 0; i < count; i++)
        items[place + i] = added[i];
    container->items = items;
    container->count += count;
    return 0;
}

static void remove_item(struct json *container, struct json *item) {
    if (item)
        memmove(item, item + 1,
                (size_t)(container->items + --container->count - item) * sizeof *item);
}

static int concatenate(const struct call *call) {
    struct json parts[2], whole = {.kind = JSON_ARRAY};
    PROPAGATE(json_argument(call, 0, &parts[0]));
    PROPAGATE(json_argument(call, 1, &parts[1]));
    if (parts[0].kind == JSON_OBJECT && parts[1].kind == JSON_OBJECT)
        whole.kind = JSON_OBJECT;
    for (const struct json *part = parts; part < parts + 2; part++) {
        bool is_opened = part->kind == whole.kind;
        PROPAGATE(insert_items(call, &whole, whole.count, is_opened ? part->items : part,
                               is_opened ? part->count : 1));
    }
    return return_tree(call, &whole);
}

static void remove_named(struct json *container, const struct text *name) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < container->count; i++) {
        const struct json *item = &container->items[i];
        if (container->kind == JSON_OBJECT
                ? !text_equal(&item->key, name)
                : item->kind != JSON_STRING || !text_equal(&item->string, name))
            container->items[kept++] = *item;
    }
    container->count = kept;
}

static int subtract(const struct call *call) {
    enum type_id type = call->function->arguments[1];
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    if (json_is_scalar(&document) || (type == TYPE_INT4 && document.kind == JSON_OBJECT))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "cannot delete from %s",
                    json_is_scalar(&document) ? "scalar" : "object using integer index");
    if (type == TYPE_INT4) {
        remove_item(&document, json_element(&document, integer_argument(call, 1)));
    } else if (type == TYPE_TEXT) {
        remove_named(&document, text_argument(call, 1));
    } else {
        struct array names = array_argument(call, 1);
        for (uint32_t i = 0; i < names.count; i++) {
            PROPAGATE(effort_spend(document.count, call->err));
            struct value name = array_get(&names, i);
            if (!name.is_null)
                remove_named(&document, &name.text);
        }
    }
    return return_tree(call, &document);
}

/* The fourth argument says whether to set what is missing, or to insert after the item. */
static int edit_item(const struct call *call, struct json *container, const struct text *step) {
    enum edit edit = call->function->variant;
    struct json *item = json_step(container, step), value;
    if (edit == EDIT_DELETE) {
        remove_item(container, item);
        return 0;
    }
    bool option = argument_count(call) == 4 ? integer_argument(call, 3) : edit == EDIT_SET;
    PROPAGATE(json_argument(call, 2, &value));
    value.key = *step;
    if (edit == EDIT_SET && (item || !option)) {
        if (item)
            *item = value;
        return 0;
    }
    if (item && container->kind == JSON_OBJECT)
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "cannot replace existing key");
    int64_t index;
    uint32_t place = json_step_index(step, &index) && index < 0 ? 0 : container->count;
    return insert_items(call, container,
                        item ? (uint32_t)(item - container->items) + option : place, &value, 1);
}

static int edit_at_path(const struct call *call) {
    struct json document, *part = &document;
    PROPAGATE(json_argument(call, 0, &document));
    if (json_is_scalar(&document))
        return FAIL(call->err, SQLSTATE_INVALID_PARAMETER, "cannot %s path in scalar",
                    call->function->variant == EDIT_DELETE ? "delete" : "set");
    struct array path = array_argument(call, 1);
    for (uint32_t i = 0; i < path.count && part && !json_is_scalar(part); i++) {
        struct value step = array_get(&path, i);
        int64_t index;
        if (step.is_null)
            return FAIL(call->err, SQLSTATE_NULL_NOT_ALLOWED, "path element at position %u is null",
                        i + 1);
        if (part->kind == JSON_ARRAY && !json_step_index(&step.text, &index))
            return FAIL(call->err, SQLSTATE_INVALID_TEXT,
                        "path element at position %u is not an integer: \"%.*s\"", i + 1,
                        (int)step.text.size, text_data(&step.text));
        if (i + 1 == path.count)
            PROPAGATE(edit_item(call, part, &step.text));
        part = json_step(part, &step.text);
    }
    return return_tree(call, &document);
}

static void drop_null_members(struct json *json) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < json->count; i++) {
        drop_null_members(&json->items[i]);
        if (json->kind == JSON_ARRAY || json->items[i].kind != JSON_NULL)
            json->items[kept++] = json->items[i];
    }
    json->count = kept;
}

/* With a line for each item, or with no spaces at all if depth is negative. */
static void put_laid_out(struct buffer *out, const struct json *json, int depth) {
    if (json_is_scalar(json)) {
        buffer_put_text(out, &json->source);
        return;
    }
    buffer_u8(out, json->kind == JSON_ARRAY ? '[' : '{');
    for (uint32_t i = 0; i < json->count; i++) {
        const struct json *item = &json->items[i];
        buffer_text(out, i > 0 ? "," : "");
        if (depth >= 0)
            buffer_format(out, "\n%*s", (depth + 1) * INDENT_WIDTH, "");
        if (json->kind == JSON_OBJECT) {
            json_put_string(out, text_data(&item->key), item->key.size);
            buffer_text(out, depth >= 0 ? ": " : ":");
        }
        put_laid_out(out, item, depth >= 0 ? depth + 1 : depth);
    }
    if (depth >= 0)
        buffer_format(out, "\n%*s", depth * INDENT_WIDTH, "");
    buffer_u8(out, json->kind == JSON_ARRAY ? ']' : '}');
}

static int strip_nulls(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    drop_null_members(&document);
    if (call->function->result == TYPE_JSONB)
        return return_tree(call, &document);
    struct buffer text = {0};
    put_laid_out(&text, &document, -1);
    return return_buffer(call, 0, &text);
}

static int pretty(const struct call *call) {
    struct json document;
    PROPAGATE(json_argument(call, 0, &document));
    struct buffer text = {0};
    put_laid_out(&text, &document, 0);
    return return_buffer(call, 0, &text);
}

#define EDIT(name, edit)                                                              \
    FUNCTION_3(name, JSONB, TEXT_ARRAY, JSONB, JSONB, edit_at_path, .variant = edit), \
        FUNCTION_N(name, (TYPE_JSONB, TYPE_TEXT_ARRAY, TYPE_JSONB, TYPE_BOOL), JSONB, \
                   edit_at_path, .variant = edit)

const struct function json_change_functions[] = {
    FUNCTION_2("||", JSONB, JSONB, JSONB, concatenate),
    FUNCTION_2("-", JSONB, TEXT, JSONB, subtract),
    FUNCTION_2("-", JSONB, TEXT_ARRAY, JSONB, subtract),
    FUNCTION_2("-", JSONB, INT4, JSONB, subtract),
    FUNCTION_2("#-", JSONB, TEXT_ARRAY, JSONB, edit_at_path, .variant = EDIT_DELETE),
    EDIT("jsonb_set", EDIT_SET),
    EDIT("jsonb_insert", EDIT_INSERT),
    FUNCTION_1("json_strip_nulls", JSON, JSON, strip_nulls),
    FUNCTION_1("jsonb_strip_nulls", JSONB, JSONB, strip_nulls),
    FUNCTION_1("jsonb_pretty", JSONB, TEXT, pretty),
    END_OF_PART,
};
