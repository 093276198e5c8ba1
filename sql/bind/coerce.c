/* Casts that the binder adds, and the type that several expressions have in common. */
#include "sql/bind/internal.h"
#include "types/format.h"

enum type_category type_category(enum type_id type) {
    if (type_is_integer(type) || type_is_float(type) || type == TYPE_NUMERIC || type_is_oid(type))
        return CATEGORY_NUMBER;
    if (type_is_textual(type))
        return CATEGORY_STRING;
    if (type_is_array(type) || type == TYPE_ANY_ARRAY)
        return CATEGORY_ARRAY;
    if (type == TYPE_DATE || type == TYPE_TIME || type_is_timestamp(type))
        return CATEGORY_DATETIME;
    if (type == TYPE_INTERVAL)
        return CATEGORY_TIMESPAN;
    return type == TYPE_BOOL ? CATEGORY_BOOLEAN : CATEGORY_OTHER;
}

bool type_is_preferred(enum type_id type) {
    return type == TYPE_BOOL || type == TYPE_FLOAT8 || type == TYPE_TEXT ||
           type == TYPE_TIMESTAMPTZ || type == TYPE_INTERVAL;
}

bool can_coerce(enum type_id from, enum type_id to, enum cast_context context) {
    return from == to || from == TYPE_UNKNOWN || cast_context(from, to) <= context;
}

void bind_zone(const struct binder *binder, struct expr *expr) {
    bool is_needed = type_scalar(expr->type.id) == TYPE_TIMESTAMPTZ;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        is_needed |= type_scalar((*argument)->type.id) == TYPE_TIMESTAMPTZ;
    expr->zone = is_needed ? binder->zone : NULL;
}

/* Gives a literal or a parameter its first type. The modifier is left to a cast, but an
 * interval's decides how its text is read. */
static int type_unknown(struct binder *binder, struct operand *operand, struct type type,
                        struct error *err) {
    const struct expr *expr = operand->expr;
    if (expr->kind == EXPR_PARAMETER) {
        enum type_id *known = &binder->parameter_types.items[expr->parameter];
        if (*known == TYPE_UNKNOWN)
            *known = type.id;
        operand->expr = expr_with_arguments(binder->arena, expr, expr->arguments);
        operand->expr->type = type_of(*known);
        return 0;
    }
    ASSERT(expr->kind == EXPR_CONSTANT);
    struct value value = NULL_VALUE;
    const struct text *text = &expr->constant.text;
    if (type.id != TYPE_INTERVAL && !expr->constant.is_null)
        type = type_of(type.id);
    if (!expr->constant.is_null && value_parse_in(binder->zone, type, text_data(text), text->size,
                                                  binder->arena, &value, err) != 0) {
        error_at(err, operand->location);
        return -1;
    }
    operand->expr = expr_constant(binder->arena, type, value);
    return 0;
}

int coerce(struct binder *binder, struct operand *operand, struct type type,
           enum cast_context context, struct error *err) {
    PROPAGATE(coerce_by_catalog(binder, operand, type.id, context, err));
    PROPAGATE(bind_moving_literal(binder, operand, type.id, err));
    if (operand->expr->type.id == TYPE_UNKNOWN)
        PROPAGATE(type_unknown(binder, operand, type, err));
    struct type from = operand->expr->type;
    if (from.id == type.id && (type.modifier == from.modifier ||
                               (type.modifier == NO_MODIFIER && context != CAST_EXPLICIT)))
        return 0;
    if (!can_coerce(from.id, type.id, context))
        return FAIL_AT(err, operand->location, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s",
                       type_info(from.id)->name, type_info(type.id)->name);
    struct expr *cast = expr_cast(binder->arena, operand->expr, type);
    cast->is_explicit = context == CAST_EXPLICIT && type_is_string(type_scalar(type.id)) &&
                        type.modifier != NO_MODIFIER;
    bind_zone(binder, cast);
    operand->expr = expr_fold(binder->arena, cast);
    return 0;
}

enum type_id wider_type(enum type_id first, enum type_id second) {
    if (first == TYPE_UNKNOWN)
        return second;
    return can_coerce(first, second, CAST_IMPLICIT) && !can_coerce(second, first, CAST_IMPLICIT)
               ? second
               : first;
}

int common_type(const struct operand *operands, uint32_t count, const char *construct,
                struct type *out, struct error *err) {
    enum type_id chosen = TYPE_UNKNOWN;
    for (uint32_t i = 0; i < count; i++) {
        enum type_id next = operands[i].expr->type.id;
        if (next == TYPE_UNKNOWN || next == chosen)
            continue;
        if (chosen != TYPE_UNKNOWN && type_category(next) != type_category(chosen))
            return FAIL_AT(err, operands[i].location, SQLSTATE_DATATYPE_MISMATCH,
                           "%s types %s and %s cannot be matched", construct,
                           type_info(chosen)->name, type_info(next)->name);
        chosen = wider_type(chosen, next);
    }
    *out =
        (struct type){chosen == TYPE_UNKNOWN ? TYPE_TEXT : chosen, operands[0].expr->type.modifier};
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].expr->type.id != out->id ||
            operands[i].expr->type.modifier != out->modifier)
            out->modifier = NO_MODIFIER;
    return 0;
}

int coerce_to_common(struct binder *binder, struct operand *operands, uint32_t count,
                     const char *construct, struct type *out, struct error *err) {
    PROPAGATE(common_type(operands, count, construct, out, err));
    for (uint32_t i = 0; i < count; i++)
        PROPAGATE(coerce(binder, &operands[i], *out, CAST_IMPLICIT, err));
    return 0;
}

int coerce_to_construct(struct binder *binder, struct operand *operand, enum type_id type,
                        const char *construct, struct error *err) {
    if (!can_coerce(operand->expr->type.id, type, CAST_ASSIGNMENT))
        return FAIL_AT(err, operand->location, SQLSTATE_DATATYPE_MISMATCH,
                       "argument of %s must be type %s, not type %s", construct,
                       type_info(type)->name, type_info(operand->expr->type.id)->name);
    return coerce(binder, operand, type_of(type), CAST_ASSIGNMENT, err);
}

int coerce_to_boolean(struct binder *binder, struct expr **expr, const char *construct,
                      int location, struct error *err) {
    struct operand operand = {*expr, location};
    PROPAGATE(coerce_to_construct(binder, &operand, TYPE_BOOL, construct, err));
    *expr = operand.expr;
    return 0;
}

int coerce_to_column(struct binder *binder, struct expr **expr, const struct column_def *column,
                     int location, struct error *err) {
    struct operand operand = {*expr, location};
    if (!can_coerce((*expr)->type.id, column->type.id, CAST_ASSIGNMENT)) {
        error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                  "column \"%s\" is of type %s but expression is of type %s", column->name,
                  type_info(column->type.id)->name, type_info((*expr)->type.id)->name);
        error_hint(err, "You will need to rewrite or cast the expression.");
        error_at(err, location);
        return -1;
    }
    PROPAGATE(coerce(binder, &operand, column->type, CAST_ASSIGNMENT, err));
    *expr = operand.expr;
    return 0;
}

int coerce_to_known(struct binder *binder, struct expr **expr, int location, struct error *err) {
    struct operand operand = {*expr, location};
    if ((*expr)->type.id == TYPE_UNKNOWN)
        PROPAGATE(type_unknown(binder, &operand, type_of(TYPE_TEXT), err));
    *expr = operand.expr;
    return 0;
}
