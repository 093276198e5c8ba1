/* Expressions: the dispatch on the kind of node, and the kinds that need little code. */
#include "sql/bind/internal.h"
#include "types/format.h"

/* Reuse multiplies an expression's size, so nested reuse would grow without bound. */
#define MAX_REUSED_NODES 5000

int bind_operand(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                 struct operand *out, struct error *err) {
    out->location = node_location(node);
    return bind_expr(binder, scope, node, &out->expr, err);
}

int bind_operands(struct binder *binder, struct scope *scope, PgQuery__Node *const *nodes,
                  size_t count, struct operand_list *out, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        struct operand operand;
        PROPAGATE(bind_operand(binder, scope, nodes[i], &operand, err));
        ARRAY_PUSH(binder->arena, out, operand);
    }
    return 0;
}

int bind_row(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
             struct operand_list *out, struct error *err) {
    *out = (struct operand_list){0};
    if (!NODE_IS(node, ROW_EXPR))
        return bind_operands(binder, scope, (PgQuery__Node *const *)&node, 1, out, err);
    if (node->row_expr->n_args == 0)
        return FAIL_UNSUPPORTED(err, node_location(node), "an empty row");
    return bind_operands(binder, scope, node->row_expr->args, node->row_expr->n_args, out, err);
}

int bind_condition(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                   const char *construct, struct expr **out, struct error *err) {
    PROPAGATE(bind_expr(binder, scope, node, out, err));
    return coerce_to_boolean(binder, out, construct, node_location(node), err);
}

int bind_for_reuse(struct binder *binder, struct operand *operand, struct error *err) {
    if (expr_is_larger(operand->expr, MAX_REUSED_NODES))
        return FAIL_AT(err, operand->location, SQLSTATE_TOO_COMPLEX, "expression is too complex");
    if (expr_is_volatile(operand->expr))
        operand->expr = subquery_expr(binder, SUBQUERY_ONCE, NULL, operand->expr);
    return 0;
}

int bind_catalog_name(PgQuery__Node *const *parts, size_t count, int location, const char **out,
                      struct error *err) {
    *out = node_string(parts[count - 1]);
    if (count == 1 || (count == 2 && strcmp(node_string(parts[0]), CATALOG_SCHEMA) == 0))
        return 0;
    return FAIL_AT(err, location, SQLSTATE_UNDEFINED_OBJECT, "\"%s.%s\" does not exist",
                   node_string(parts[count - 2]), *out);
}

/* The parser calls every number that does not fit 32 bits a float. */
static int bind_number(struct binder *binder, const char *text, struct expr **out,
                       struct error *err) {
    struct value value;
    enum type_id type = TYPE_NUMERIC;
    PROPAGATE(value_parse(type_of(type), text, strlen(text), binder->arena, &value, err));
    if (!strpbrk(text, ".eE") && !value.is_wide && integer_fits_type(value.integer, TYPE_INT8))
        type = integer_fits_type(value.integer, TYPE_INT4) ? TYPE_INT4 : TYPE_INT8;
    *out = expr_constant(binder->arena, type_of(type), value);
    return 0;
}

static int bind_constant(struct binder *binder, const PgQuery__AConst *constant, struct expr **out,
                         struct error *err) {
    switch (constant->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
        *out = expr_integer(binder->arena, TYPE_INT4, constant->ival->ival);
        return 0;
    case PG_QUERY__A__CONST__VAL_FVAL:
        return bind_number(binder, constant->fval->fval, out, err);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        *out = expr_boolean(binder->arena, constant->boolval->boolval);
        return 0;
    case PG_QUERY__A__CONST__VAL_SVAL: {
        struct value value = {.text = text_of(constant->sval->sval, strlen(constant->sval->sval))};
        *out = expr_constant(binder->arena, type_of(TYPE_UNKNOWN), value);
        return 0;
    }
    case PG_QUERY__A__CONST__VAL_BSVAL:
        return FAIL_UNSUPPORTED(err, constant->location, "a bit string");
    default:
        *out = expr_null(binder->arena, type_of(TYPE_UNKNOWN));
        return 0;
    }
}

static int bind_cast(struct binder *binder, struct scope *scope, const PgQuery__TypeCast *cast,
                     struct expr **out, struct error *err) {
    struct type type;
    struct operand operand;
    PROPAGATE(bind_type_name(cast->type_name, &type, err));
    if (NODE_IS(cast->arg, A_ARRAY_EXPR) && type_is_array(type.id))
        PROPAGATE(bind_array(binder, scope, cast->arg->a_array_expr, type.id, &operand.expr, err));
    else if (is_row(scope, cast->arg) && type_is_string(type.id))
        PROPAGATE(bind_row_as(binder, scope, cast->arg, "text of row", &operand.expr, err));
    else
        PROPAGATE(bind_operand(binder, scope, cast->arg, &operand, err));
    if (operand.expr->type.id != TYPE_UNKNOWN)
        operand.location = cast->location;
    PROPAGATE(coerce(binder, &operand, type, CAST_EXPLICIT, err));
    *out = operand.expr;
    return 0;
}

static int bind_boolean(struct binder *binder, struct scope *scope, const PgQuery__BoolExpr *node,
                        struct expr **out, struct error *err) {
    if (node->boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR) {
        PROPAGATE(bind_condition(binder, scope, node->args[0], "NOT", out, err));
        *out = expr_not(binder->arena, *out);
        return 0;
    }
    bool is_and = node->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
    struct expr_list terms = {0};
    for (size_t i = 0; i < node->n_args; i++) {
        PROPAGATE(bind_condition(binder, scope, node->args[i], is_and ? "AND" : "OR", out, err));
        ARRAY_PUSH(binder->arena, &terms, *out);
    }
    *out = expr_junction(binder->arena, is_and ? EXPR_AND : EXPR_OR, terms);
    return 0;
}

static int bind_null_test(struct binder *binder, struct scope *scope, const PgQuery__NullTest *node,
                          struct expr **out, struct error *err) {
    struct operand_list fields;
    struct expr_list tests = {0};
    PROPAGATE(bind_row_fields(binder, scope, node->arg, &fields, err));
    ARRAY_FOR_EACH (field, &fields) {
        PROPAGATE(coerce_to_known(binder, &field->expr, field->location, err));
        struct expr *test = expr_is_null(binder->arena, field->expr);
        if (node->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NOT_NULL)
            test = expr_not(binder->arena, test);
        ARRAY_PUSH(binder->arena, &tests, test);
    }
    *out = expr_junction(binder->arena, EXPR_AND, tests);
    return 0;
}

static int bind_boolean_test(struct binder *binder, struct scope *scope,
                             const PgQuery__BooleanTest *node, struct expr **out,
                             struct error *err) {
    static const struct {
        const char *name;
        enum comparison comparison;
        struct value value;
    } tests[] = {
        [PG_QUERY__BOOL_TEST_TYPE__IS_TRUE] = {"IS TRUE", COMPARE_NOT_DISTINCT, {.integer = 1}},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE] = {"IS NOT TRUE", COMPARE_DISTINCT, {.integer = 1}},
        [PG_QUERY__BOOL_TEST_TYPE__IS_FALSE] = {"IS FALSE", COMPARE_NOT_DISTINCT, {.integer = 0}},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE] = {"IS NOT FALSE",
                                                    COMPARE_DISTINCT,
                                                    {.integer = 0}},
        [PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN] = {"IS UNKNOWN",
                                                  COMPARE_NOT_DISTINCT,
                                                  {.is_null = true}},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN] = {"IS NOT UNKNOWN",
                                                      COMPARE_DISTINCT,
                                                      {.is_null = true}},
    };
    const __typeof__(tests[0]) *test = &tests[node->booltesttype];
    PROPAGATE(bind_condition(binder, scope, node->arg, test->name, out, err));
    *out = expr_compare(binder->arena, test->comparison, *out,
                        expr_constant(binder->arena, type_of(TYPE_BOOL), test->value));
    return 0;
}

static int bind_when(struct binder *binder, struct scope *scope, const PgQuery__CaseWhen *when,
                     const struct operand *subject, struct expr **out, struct error *err) {
    if (!subject->expr)
        return bind_condition(binder, scope, when->expr, "CASE/WHEN", out, err);
    struct operand value;
    PROPAGATE(bind_operand(binder, scope, when->expr, &value, err));
    return bind_comparison(binder, COMPARE_EQUAL, *subject, value, when->location, out, err);
}

static int bind_case(struct binder *binder, struct scope *scope, const PgQuery__CaseExpr *node,
                     struct expr **out, struct error *err) {
    struct operand subject = {0};
    if (node->arg) {
        PROPAGATE(bind_operand(binder, scope, node->arg, &subject, err));
        PROPAGATE(coerce_to_known(binder, &subject.expr, subject.location, err));
        PROPAGATE(bind_for_reuse(binder, &subject, err));
    }
    /* The ELSE comes first among the results, since it has the first say in their type. */
    uint32_t count = (uint32_t)node->n_args;
    struct expr **conditions = ARENA_ARRAY(binder->arena, struct expr *, count);
    struct operand *results = ARENA_ARRAY(binder->arena, struct operand, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const PgQuery__CaseWhen *when = node->args[i]->case_when;
        PROPAGATE(bind_when(binder, scope, when, &subject, &conditions[i], err));
        PROPAGATE(bind_operand(binder, scope, when->result, &results[i + 1], err));
    }
    results[0] = (struct operand){expr_null(binder->arena, type_of(TYPE_UNKNOWN)), -1};
    if (node->defresult)
        PROPAGATE(bind_operand(binder, scope, node->defresult, &results[0], err));
    struct type type;
    PROPAGATE(coerce_to_common(binder, results, count + 1, "CASE", &type, err));
    *out = expr_new(binder->arena, EXPR_CASE, type);
    for (uint32_t i = 0; i < count; i++) {
        ARRAY_PUSH(binder->arena, &(*out)->arguments, conditions[i]);
        ARRAY_PUSH(binder->arena, &(*out)->arguments, results[i + 1].expr);
    }
    ARRAY_PUSH(binder->arena, &(*out)->arguments, results[0].expr);
    return 0;
}

static int bind_coalesce(struct binder *binder, struct scope *scope,
                         const PgQuery__CoalesceExpr *node, struct expr **out, struct error *err) {
    struct operand_list operands = {0};
    struct type type;
    PROPAGATE(bind_operands(binder, scope, node->args, node->n_args, &operands, err));
    PROPAGATE(coerce_to_common(binder, operands.items, operands.count, "COALESCE", &type, err));
    *out = expr_new(binder->arena, EXPR_COALESCE, type);
    ARRAY_FOR_EACH (operand, &operands)
        ARRAY_PUSH(binder->arena, &(*out)->arguments, operand->expr);
    return 0;
}

int bind_pairwise(struct binder *binder, const char *name, const struct operand *operands,
                  uint32_t count, struct expr **out, struct error *err) {
    if (count == 1) {
        *out = operands[0].expr;
        return 0;
    }
    uint32_t half = count / 2;
    struct operand pair[2] = {operands[0], operands[half]};
    PROPAGATE(bind_pairwise(binder, name, operands, half, &pair[0].expr, err));
    PROPAGATE(bind_pairwise(binder, name, operands + half, count - half, &pair[1].expr, err));
    return bind_function(binder, name, pair, 2, pair[0].location, out, err);
}

static int bind_extreme(struct binder *binder, struct scope *scope, const PgQuery__MinMaxExpr *node,
                        struct expr **out, struct error *err) {
    bool is_greatest = node->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST;
    struct operand_list operands = {0};
    struct type type;
    PROPAGATE(bind_operands(binder, scope, node->args, node->n_args, &operands, err));
    ASSERT(operands.count > 0);
    PROPAGATE(coerce_to_common(binder, operands.items, operands.count,
                               is_greatest ? "GREATEST" : "LEAST", &type, err));
    return bind_pairwise(binder, is_greatest ? "greatest" : "least", operands.items, operands.count,
                         out, err);
}

/* Text sorts by bytes, so only the collations that mean this are accepted. */
static int bind_collate(struct binder *binder, struct scope *scope,
                        const PgQuery__CollateClause *node, struct expr **out, struct error *err) {
    const char *name;
    PROPAGATE(bind_catalog_name(node->collname, node->n_collname, node->location, &name, err));
    if (strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0 && strcmp(name, "default") != 0)
        return FAIL_AT(err, node->location, SQLSTATE_UNSUPPORTED,
                       "collation \"%s\" is not supported", name);
    PROPAGATE(bind_expr(binder, scope, node->arg, out, err));
    enum type_id type = (*out)->type.id;
    if (type != TYPE_UNKNOWN && !type_is_textual(type_scalar(type)))
        return FAIL_AT(err, node->location, SQLSTATE_DATATYPE_MISMATCH,
                       "collations are not supported by type %s", type_info(type)->name);
    return 0;
}

static int refuse(const PgQuery__Node *node, struct error *err) {
    const char *feature = node_kind_name(node);
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_SET_TO_DEFAULT:
        return FAIL_AT(err, node_location(node), SQLSTATE_SYNTAX_ERROR,
                       "DEFAULT is not allowed in this context");
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        feature = "a row as a value";
        break;
    case PG_QUERY__NODE__NODE_NAMED_ARG_EXPR:
        feature = "a named argument";
        break;
    case PG_QUERY__NODE__NODE_CURRENT_OF_EXPR:
        feature = "WHERE CURRENT OF";
        break;
    default:
        break;
    }
    return FAIL_UNSUPPORTED(err, node_location(node), feature);
}

static int dispatch(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
                    struct expr **out, struct error *err) {
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
        return bind_constant(binder, node->a_const, out, err);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return bind_column_reference(binder, scope, node->column_ref, out, err);
    case PG_QUERY__NODE__NODE_PARAM_REF:
        return bind_parameter(binder, node->param_ref, out, err);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return bind_operator_node(binder, scope, node->a_expr, out, err);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return bind_call(binder, scope, node->func_call, out, err);
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return bind_value_function(binder, node->sqlvalue_function, out, err);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return bind_grouping_call(binder, scope, node->grouping_func, out, err);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return bind_subquery(binder, scope, node->sub_link, out, err);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return bind_cast(binder, scope, node->type_cast, out, err);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
        return bind_boolean(binder, scope, node->bool_expr, out, err);
    case PG_QUERY__NODE__NODE_NULL_TEST:
        return bind_null_test(binder, scope, node->null_test, out, err);
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
        return bind_boolean_test(binder, scope, node->boolean_test, out, err);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return bind_case(binder, scope, node->case_expr, out, err);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return bind_coalesce(binder, scope, node->coalesce_expr, out, err);
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return bind_extreme(binder, scope, node->min_max_expr, out, err);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return bind_array(binder, scope, node->a_array_expr, TYPE_UNKNOWN, out, err);
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        return bind_subscripts(binder, scope, node->a_indirection, out, err);
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return bind_collate(binder, scope, node->collate_clause, out, err);
    default:
        return refuse(node, err);
    }
}

int bind_expr(struct binder *binder, struct scope *scope, const PgQuery__Node *node,
              struct expr **out, struct error *err) {
    PROPAGATE(bind_enter(binder, err));
    /* Under any other node, a call may go unevaluated or be evaluated many times. */
    bool allowed_effects = binder->allows_effects;
    binder->allows_effects &= NODE_IS(node, FUNC_CALL) || NODE_IS(node, TYPE_CAST) ||
                              NODE_IS(node, A_EXPR) || NODE_IS(node, NULL_TEST);
    int rc = dispatch(binder, scope, node, out, err);
    binder->allows_effects = allowed_effects;
    bind_leave(binder);
    return rc;
}

int bind_expr_text(struct binder *binder, struct scope *scope, const char *text, struct expr **out,
                   struct error *err) {
    const PgQuery__Node *node;
    PROPAGATE(bind_without_position(parse_expression(text, binder->arena, &node, err), err));
    return bind_without_position(bind_expr(binder, scope, node, out, err), err);
}
