/* engine/expr/expr_print.c: expressions as SQL, with only the brackets that a reader needs. */
#include "engine/expr/function.h"
#include "types/format.h"
#include "types/scanner.h"

/* Longer lists after IN are cut short. */
#define MAX_PRINTED_MEMBERS 20

enum precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_OTHER,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_PRIMARY,
};

struct printer {
    struct buffer *out;
    const char *const *column_names;
};

static void print(const struct printer *printer, const struct expr *expr, enum precedence around);

static bool is_operator(const struct expr *call) {
    return !is_letter(call->function->name[0]);
}

static enum precedence precedence_of(const struct expr *expr) {
    switch (expr->kind) {
    case EXPR_OR:
        return PRECEDENCE_OR;
    case EXPR_AND:
        return PRECEDENCE_AND;
    case EXPR_NOT:
        return PRECEDENCE_NOT;
    case EXPR_COMPARE:
    case EXPR_IS_NULL:
    case EXPR_IN:
        return PRECEDENCE_COMPARISON;
    case EXPR_CALL:
        return !is_operator(expr)                       ? PRECEDENCE_PRIMARY
               : strchr("+-", expr->function->name[0])  ? PRECEDENCE_SUM
               : strchr("*/%", expr->function->name[0]) ? PRECEDENCE_PRODUCT
                                                        : PRECEDENCE_OTHER;
    default:
        return PRECEDENCE_PRIMARY;
    }
}

static void print_type(struct buffer *out, struct type type) {
    struct arena arena = {0};
    buffer_format(out, "::%s",
                  type.modifier == NO_MODIFIER && type_is_timestamp(type.id)
                      ? type_info(type.id)->catalog_name
                      : type_format(type, &arena));
    arena_release(&arena);
}

static void print_constant(struct buffer *out, enum type_id type, const struct value *value) {
    if (value->is_null || type == TYPE_BOOL) {
        buffer_text(out, value->is_null ? "NULL" : value->integer ? "true" : "false");
        return;
    }
    if (type_is_integer(type) || (type == TYPE_NUMERIC && !value->is_wide)) {
        value_print(out, type, value);
        return;
    }
    struct buffer text = {0};
    value_print(&text, type, value);
    buffer_u8(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'')
            buffer_u8(out, '\'');
        buffer_u8(out, text.data[i]);
    }
    buffer_u8(out, '\'');
    buffer_release(&text);
    if (type != TYPE_UNKNOWN && !type_is_textual(type))
        print_type(out, type_of(type));
}

static void print_list(const struct printer *printer, struct expr *const *items, uint32_t count,
                       const char *separator, enum precedence around) {
    for (uint32_t i = 0; i < count; i++) {
        buffer_text(printer->out, i > 0 ? separator : "");
        print(printer, items[i], around);
    }
}

static void print_named(const struct printer *printer, const char *name, const struct expr *expr) {
    buffer_format(printer->out, "%s(", name);
    print_list(printer, expr->arguments.items, expr->arguments.count, ", ", PRECEDENCE_NONE);
    buffer_u8(printer->out, ')');
}

static void print_operator(const struct printer *printer, const struct expr *expr) {
    static const char *const spellings[][2] = {
        {"~~", "LIKE"}, {"!~~", "NOT LIKE"}, {"~~*", "ILIKE"}, {"!~~*", "NOT ILIKE"}};
    const char *name = expr->function->name;
    for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            name = spellings[i][1];
    if (expr->arguments.count == 1) {
        buffer_format(printer->out, "%s ", name);
        print(printer, expr->arguments.items[0], PRECEDENCE_PRODUCT);
        return;
    }
    enum precedence own = precedence_of(expr);
    print(printer, expr->arguments.items[0],
          own == PRECEDENCE_OTHER ? PRECEDENCE_PRODUCT : own - 1);
    buffer_format(printer->out, " %s ", name);
    print(printer, expr->arguments.items[1], own == PRECEDENCE_OTHER ? PRECEDENCE_PRODUCT : own);
}

static void print_in(const struct printer *printer, const struct expr *expr) {
    uint32_t count = expr->arguments.count - 1;
    print(printer, expr->arguments.items[0], PRECEDENCE_COMPARISON);
    buffer_text(printer->out, " IN (");
    print_list(printer, expr->arguments.items + 1, MIN(count, MAX_PRINTED_MEMBERS), ", ",
               PRECEDENCE_NONE);
    if (count > MAX_PRINTED_MEMBERS)
        buffer_format(printer->out, " and %u more", count - MAX_PRINTED_MEMBERS);
    buffer_u8(printer->out, ')');
}

static void print_case(const struct printer *printer, const struct expr *expr) {
    uint32_t last = expr->arguments.count - 1;
    buffer_text(printer->out, "CASE");
    for (uint32_t i = 0; i <= last; i++) {
        buffer_text(printer->out, i == last ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
        print(printer, expr->arguments.items[i], PRECEDENCE_NONE);
    }
    buffer_text(printer->out, " END");
}

static void print_bare(const struct printer *printer, const struct expr *expr) {
    static const char *const comparisons[] = {" = ",
                                              " <> ",
                                              " < ",
                                              " <= ",
                                              " > ",
                                              " >= ",
                                              " IS DISTINCT FROM ",
                                              " IS NOT DISTINCT FROM "};
    struct buffer *out = printer->out;
    struct expr *const *arguments = expr->arguments.items;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        print_constant(out, expr->type.id, &expr->constant);
        break;
    case EXPR_COLUMN:
        buffer_text(out, printer->column_names[expr->column]);
        break;
    case EXPR_PARAMETER:
        buffer_format(out, "$%u", expr->parameter + 1);
        break;
    case EXPR_CALL:
        if (is_operator(expr))
            print_operator(printer, expr);
        else
            print_named(printer, expr->function->name, expr);
        break;
    case EXPR_CAST:
        print(printer, arguments[0], PRECEDENCE_PRODUCT);
        print_type(out, expr->type);
        break;
    case EXPR_COMPARE:
        print_list(printer, arguments, 2, comparisons[expr->comparison], PRECEDENCE_COMPARISON);
        break;
    case EXPR_AND:
    case EXPR_OR:
        print_list(printer, arguments, expr->arguments.count,
                   expr->kind == EXPR_AND ? " AND " : " OR ", PRECEDENCE_AND);
        break;
    case EXPR_NOT:
        buffer_text(out, "NOT ");
        print(printer, arguments[0], PRECEDENCE_PRODUCT);
        break;
    case EXPR_IS_NULL:
        print(printer, arguments[0], PRECEDENCE_COMPARISON);
        buffer_text(out, " IS NULL");
        break;
    case EXPR_IN:
        print_in(printer, expr);
        break;
    case EXPR_CASE:
        print_case(printer, expr);
        break;
    case EXPR_COALESCE:
        print_named(printer, "COALESCE", expr);
        break;
    case EXPR_SUBQUERY:
        print_named(printer, "subquery", expr);
        break;
    }
}

/* Brackets it unless it binds more tightly than what is around it. */
static void print(const struct printer *printer, const struct expr *expr, enum precedence around) {
    bool is_bracketed = precedence_of(expr) <= around;
    buffer_text(printer->out, is_bracketed ? "(" : "");
    print_bare(printer, expr);
    buffer_text(printer->out, is_bracketed ? ")" : "");
}

void expr_print(struct buffer *out, const struct expr *expr, const char *const *column_names) {
    print(&(struct printer){out, column_names}, expr, PRECEDENCE_NONE);
}
