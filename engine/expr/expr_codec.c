/* engine/expr/expr_codec.c: expressions as bytes, in plans and in the catalog. A function goes by
 * its name and argument types, so that the table may change between versions. */
#include "engine/expr/function.h"
#include "types/zone.h"

/* Above what the parser lets through, and well within a thread's stack. */
#define MAX_DEPTH 5000
#define MAX_PARAMETERS 65536

void expr_encode(struct buffer *out, const struct expr *expr) {
    ASSERT(expr->kind != EXPR_SUBQUERY);
    buffer_varint(out, expr->kind);
    type_encode(out, expr->type);
    buffer_varint(out, expr->arguments.count);
    if (expr->kind == EXPR_CONSTANT) {
        value_encode(out, expr->type.id, &expr->constant);
    } else if (expr->kind == EXPR_COLUMN) {
        buffer_varint(out, expr->column);
    } else if (expr->kind == EXPR_PARAMETER) {
        buffer_varint(out, expr->parameter);
    } else if (expr->kind == EXPR_CAST) {
        buffer_varint(out, expr->is_explicit);
    } else if (expr->kind == EXPR_COMPARE) {
        buffer_varint(out, expr->comparison);
    } else if (expr->kind == EXPR_CALL) {
        buffer_string(out, expr->function->name);
        buffer_varint(out, expr->function->argument_count);
        for (uint32_t i = 0; i < expr->function->argument_count; i++)
            buffer_varint(out, expr->function->arguments[i]);
    }
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST)
        buffer_string(out, expr->zone ? zone_name(expr->zone) : "");
    ARRAY_FOR_EACH (argument, &expr->arguments)
        expr_encode(out, *argument);
}

static const struct function *decode_function(struct reader *in, struct arena *arena) {
    enum type_id types[FUNCTION_MAX_ARGUMENTS];
    const char *name = reader_string(in, arena);
    uint32_t count = reader_below(in, FUNCTION_MAX_ARGUMENTS + 1);
    for (uint32_t i = 0; i < count; i++)
        types[i] = reader_below(in, TYPE_SIGNATURE_COUNT);
    return function_find(name, types, count);
}

static const struct zone *decode_zone(struct reader *in, struct arena *arena) {
    struct bytes name = reader_bytes(in);
    const struct zone *zone = NULL;
    struct error err;
    in->failed |=
        name.size > 0 && zone_find((const char *)name.data, name.size, arena, &zone, &err) != 0;
    return zone;
}

/* Whether the engine can treat values of one type as those of the other. */
static bool is_held_as(const struct expr *expr, enum type_id type) {
    if (type > TYPE_COUNT)
        return type != TYPE_ANY_ARRAY || type_is_array(expr->type.id);
    enum layout a = type_info(expr->type.id)->layout, b = type_info(type)->layout;
    return a == b || (layout_is_integer(a) && layout_is_integer(b));
}

static bool argument_fits(const struct expr *expr, uint32_t index) {
    const struct expr *argument = expr->arguments.items[index], *first = expr->arguments.items[0];
    bool is_condition = index % 2 == 0 && index + 1 < expr->arguments.count;
    switch (expr->kind) {
    case EXPR_CALL:
        return is_held_as(argument, function_argument(expr->function, index));
    case EXPR_CAST:
        return cast_context(argument->type.id, expr->type.id) != CAST_NEVER;
    case EXPR_COMPARE:
        return is_held_as(argument, first->type.id);
    case EXPR_IN:
        return index == 0 ||
               (argument->kind == EXPR_CONSTANT && is_held_as(argument, first->type.id));
    case EXPR_CASE:
        return is_held_as(argument, is_condition ? TYPE_BOOL : expr->type.id);
    case EXPR_IS_NULL:
        return true;
    default:
        return is_held_as(argument, expr->type.id);
    }
}

static bool is_well_formed(const struct expr *expr) {
    uint32_t count = expr->arguments.count;
    for (uint32_t i = 0; i < count; i++)
        if (!argument_fits(expr, i))
            return false;
    switch (expr->kind) {
    case EXPR_CALL:
        return is_held_as(expr, expr->function->result);
    case EXPR_CAST:
    case EXPR_NOT:
    case EXPR_IS_NULL:
        return count == 1;
    case EXPR_COMPARE:
        return count == 2;
    case EXPR_AND:
    case EXPR_OR:
        return true;
    case EXPR_IN:
    case EXPR_COALESCE:
        return count > 0;
    case EXPR_CASE:
        return count % 2 == 1;
    default:
        return count == 0;
    }
}

static struct expr *decode(struct reader *in, uint32_t column_count, int depth,
                           struct arena *arena) {
    enum expr_kind kind = reader_below(in, EXPR_SUBQUERY);
    struct expr *expr = expr_new(arena, kind, type_decode(in));
    uint32_t count = reader_count(in);
    if (kind == EXPR_CONSTANT) {
        struct value borrowed = value_decode(in, expr->type.id);
        expr->constant = value_copy(expr->type.id, &borrowed, arena);
    } else if (kind == EXPR_COLUMN) {
        expr->column = reader_below(in, column_count);
    } else if (kind == EXPR_PARAMETER) {
        expr->parameter = reader_below(in, MAX_PARAMETERS);
    } else if (kind == EXPR_CAST) {
        expr->is_explicit = reader_below(in, 2);
    } else if (kind == EXPR_COMPARE) {
        expr->comparison = reader_below(in, COMPARE_NOT_DISTINCT + 1);
    } else if (kind == EXPR_CALL) {
        expr->function = decode_function(in, arena);
        in->failed |= !expr->function || !function_takes_count(expr->function, count);
    }
    if (kind == EXPR_CALL || kind == EXPR_CAST)
        expr->zone = decode_zone(in, arena);
    in->failed |= depth > MAX_DEPTH;
    for (uint32_t i = 0; i < count && !in->failed; i++)
        ARRAY_PUSH(arena, &expr->arguments, decode(in, column_count, depth + 1, arena));
    in->failed = in->failed || !is_well_formed(expr);
    return in->failed ? NULL : expr;
}

struct expr *expr_decode(struct reader *in, uint32_t column_count, struct arena *arena) {
    return decode(in, column_count, 0, arena);
}
