/* Arrays in expressions: ARRAY[...], subscripts, ANY and ALL. */
#include "types/array.h"

#include "sql/bind/internal.h"

/* A constant array of up to so many elements is tested as a list, which the planner sees into. */
#define MAX_LISTED_ELEMENTS 1000

int array_type_of(enum type_id element, int location, enum type_id *out, struct error *err) {
    *out = type_info(element)->array;
    if (*out != TYPE_UNKNOWN)
        return 0;
    if (type_is_array(element))
        return FAIL_UNSUPPORTED(err, location, "an array of more than one dimension");
    return FAIL_AT(err, location, SQLSTATE_UNSUPPORTED, "an array of %s is not supported",
                   type_info(element)->name);
}

int bind_array(struct binder *binder, struct scope *scope, const PgQuery__AArrayExpr *node,
               enum type_id cast_to, struct expr **out, struct error *err) {
    struct operand_list elements = {0};
    struct type type = type_of(type_scalar(cast_to));
    PROPAGATE(bind_operands(binder, scope, node->elements, node->n_elements, &elements, err));
    if (cast_to == TYPE_UNKNOWN && elements.count == 0) {
        error_set(err, SQLSTATE_INDETERMINATE_DATATYPE, "cannot determine type of empty array");
        error_hint(err, "Explicitly cast to the desired type, for example ARRAY[]::integer[].");
        error_at(err, node->location);
        return -1;
    }
    if (cast_to == TYPE_UNKNOWN)
        PROPAGATE(common_type(elements.items, elements.count, "ARRAY", &type, err));
    ARRAY_FOR_EACH (element, &elements) {
        if (type_is_array(element->expr->type.id))
            return FAIL_UNSUPPORTED(err, node->location, "an array of more than one dimension");
        PROPAGATE(coerce(binder, element, type_of(type.id),
                         cast_to == TYPE_UNKNOWN ? CAST_IMPLICIT : CAST_EXPLICIT, err));
    }
    PROPAGATE(array_type_of(type.id, node->location, &type.id, err));
    if (elements.count == 0) {
        *out = expr_constant(binder->arena, type, (struct value){0});
        return 0;
    }
    PROPAGATE(
        bind_function(binder, "ARRAY", elements.items, elements.count, node->location, out, err));
    *out = expr_fold(binder->arena, *out);
    return 0;
}

static int bind_bound(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                      int32_t usual, struct operand *out, struct error *err) {
    *out = (struct operand){expr_integer(binder->arena, TYPE_INT4, usual), -1};
    if (node)
        PROPAGATE(bind_operand(binder, scope, node, out, err));
    if (!can_coerce(out->expr->type.id, TYPE_INT4, CAST_ASSIGNMENT))
        return FAIL_AT(err, out->location, SQLSTATE_DATATYPE_MISMATCH,
                       "array subscript must have type integer");
    return coerce(binder, out, type_of(TYPE_INT4), CAST_ASSIGNMENT, err);
}

static int bind_subscript(struct binder *binder, struct scope *scope, const PgQuery__AIndices *node,
                          struct operand *subject, struct error *err) {
    struct operand operands[3] = {*subject};
    enum type_id type = subject->expr->type.id;
    if (type == TYPE_JSONB && !node->is_slice) {
        PROPAGATE(bind_operand(binder, scope, node->uidx, &operands[1], err));
        return bind_operator(binder, "->", operands, 2, subject->location, &subject->expr, err);
    }
    if (!type_is_array(type))
        return FAIL_AT(err, subject->location, SQLSTATE_DATATYPE_MISMATCH,
                       "cannot subscript type %s because it does not support subscripting",
                       type_info(type)->name);
    uint32_t count = 1;
    if (node->is_slice)
        PROPAGATE(bind_bound(binder, scope, node->lidx, INT32_MIN, &operands[count++], err));
    PROPAGATE(bind_bound(binder, scope, node->uidx, INT32_MAX, &operands[count++], err));
    return bind_function(binder, node->is_slice ? "array_slice" : "array_element", operands, count,
                         subject->location, &subject->expr, err);
}

int bind_subscripts(struct binder *binder, struct scope *scope, const PgQuery__AIndirection *node,
                    struct expr **out, struct error *err) {
    const char *field = node_string(node->indirection[0]);
    if (field && node->n_indirection == 1 && returns_set(called_name(node->arg) ?: ""))
        return bind_set_result(binder, scope, node->arg->func_call, field, out, err);
    struct operand subject;
    PROPAGATE(bind_operand(binder, scope, node->arg, &subject, err));
    if (node->n_indirection > 1 && type_is_array(subject.expr->type.id))
        return FAIL_UNSUPPORTED(err, subject.location, "an array of more than one dimension");
    for (size_t i = 0; i < node->n_indirection; i++) {
        if (!NODE_IS(node->indirection[i], A_INDICES)) {
            PROPAGATE(bind_field(binder, &subject, node_string(node->indirection[i]), err));
            continue;
        }
        PROPAGATE(bind_for_reuse(binder, &subject, err)); /* Bounds the depth of a long chain. */
        PROPAGATE(bind_subscript(binder, scope, node->indirection[i]->a_indices, &subject, err));
    }
    *out = subject.expr;
    return 0;
}

static int bind_each(struct binder *binder, const char *name, struct operand subject,
                     const struct array *array, bool needs_all, int location, struct expr **out,
                     struct error *err) {
    struct expr_list terms = {0};
    PROPAGATE(bind_for_reuse(binder, &subject, err));
    for (uint32_t i = 0; i < array->count; i++) {
        struct operand element = {
            expr_constant(binder->arena, type_of(array->type), array_get(array, i)), location};
        PROPAGATE(bind_row_operator(binder, name, (struct operand_list){&subject, 1, 1},
                                    (struct operand_list){&element, 1, 1}, location, out, err));
        ARRAY_PUSH(binder->arena, &terms, *out);
    }
    *out = expr_junction(binder->arena, needs_all ? EXPR_AND : EXPR_OR, terms);
    return 0;
}

/* test is the operator on one element, which settles the types. */
static int bind_quantifier(struct binder *binder, const struct expr *test,
                           struct operand operands[3], bool needs_all, int location,
                           struct expr **out, struct error *err) {
    enum type_id left = expr_left(test)->type.id, right = expr_right(test)->type.id, type;
    if (test->kind == EXPR_COMPARE) {
        PROPAGATE(array_type_of(wider_type(left, right), location, &type, err));
        operands[2].expr = expr_integer(binder->arena, TYPE_INT4, test->comparison);
    } else if (left == TYPE_TEXT && right == TYPE_TEXT) {
        type = TYPE_TEXT_ARRAY;
        operands[2].expr = expr_text(binder->arena, test->function->name);
    } else {
        return FAIL_UNSUPPORTED(err, location, "ANY or ALL of an array with this operator");
    }
    PROPAGATE(coerce(binder, &operands[0], type_of(type_scalar(type)), CAST_IMPLICIT, err));
    PROPAGATE(coerce(binder, &operands[1], type_of(type), CAST_IMPLICIT, err));
    const char *name = arena_format(binder->arena, "%s of%s", needs_all ? "all" : "any",
                                    test->kind == EXPR_COMPARE ? "" : " texts");
    return bind_function(binder, name, operands, 3, location, out, err);
}

int bind_array_test(struct binder *binder, const char *name, struct operand subject,
                    struct operand array, bool needs_all, int location, struct expr **out,
                    struct error *err) {
    enum type_id type = array.expr->type.id;
    if (type != TYPE_UNKNOWN && !type_is_array(type))
        return FAIL_AT(err, location, SQLSTATE_WRONG_OBJECT_TYPE,
                       "op ANY/ALL (array) requires array on right side");
    struct operand element = {expr_null(binder->arena, type_of(type_scalar(type))), location};
    struct expr *test;
    PROPAGATE(bind_row_operator(binder, name, (struct operand_list){&subject, 1, 1},
                                (struct operand_list){&element, 1, 1}, location, &test, err));
    if (type == TYPE_UNKNOWN) {
        PROPAGATE(array_type_of(expr_right(test)->type.id, location, &type, err));
        PROPAGATE(coerce(binder, &array, type_of(type), CAST_IMPLICIT, err));
    }
    if (array.expr->kind == EXPR_CONSTANT && !array.expr->constant.is_null) {
        struct array elements = array_open(type_scalar(type), &array.expr->constant.text);
        if (elements.count > 0 && elements.count <= MAX_LISTED_ELEMENTS)
            return bind_each(binder, name, subject, &elements, needs_all, location, out, err);
    }
    return bind_quantifier(binder, test, (struct operand[]){subject, array, {NULL, location}},
                           needs_all, location, out, err);
}
