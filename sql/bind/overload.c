/* Choosing a function, an operator or a comparison from the types of its operands, by the rules of
 * the "Type Conversion" chapter of PostgreSQL's manual. */
#include "sql/bind/internal.h"

/* The overloads that are still in the running. */
struct choice {
    ARRAY(const struct function *) candidates;
    enum type_id types[FUNCTION_MAX_ARGUMENTS];
    uint32_t count;
};

typedef uint32_t scorer(const struct choice *choice, const struct function *function);

/* Keeps those with the highest score. */
static void keep_best(struct choice *choice, scorer *score) {
    uint32_t best = 0, kept = 0;
    ARRAY_FOR_EACH (candidate, &choice->candidates)
        best = MAX(best, score(choice, *candidate));
    ARRAY_FOR_EACH (candidate, &choice->candidates)
        if (score(choice, *candidate) == best)
            choice->candidates.items[kept++] = *candidate;
    choice->candidates.count = kept;
}

static uint32_t count_exact(const struct choice *choice, const struct function *function) {
    uint32_t matches = 0;
    for (uint32_t i = 0; i < choice->count; i++)
        matches += function->arguments[i] == choice->types[i];
    return matches;
}

static uint32_t count_preferred(const struct choice *choice, const struct function *function) {
    uint32_t matches = 0;
    for (uint32_t i = 0; i < choice->count; i++) {
        enum type_id wanted = function->arguments[i], given = choice->types[i];
        matches += wanted == given || (given != TYPE_UNKNOWN && type_is_preferred(wanted) &&
                                       type_category(wanted) == type_category(given));
    }
    return matches;
}

/* A literal leans to strings; failing that, to the one category that all candidates take. */
static bool literal_category(const struct choice *choice, uint32_t position,
                             enum type_category *out) {
    bool is_agreed = true;
    *out = type_category(choice->candidates.items[0]->arguments[position]);
    ARRAY_FOR_EACH (candidate, &choice->candidates) {
        enum type_category category = type_category((*candidate)->arguments[position]);
        if (category == CATEGORY_STRING) {
            *out = category;
            return true;
        }
        is_agreed &= category == *out;
    }
    return is_agreed;
}

static void keep_by_literals(struct choice *choice, struct arena *arena) {
    enum type_category categories[FUNCTION_MAX_ARGUMENTS];
    bool has_preferred[FUNCTION_MAX_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < choice->count; i++) {
        if (choice->types[i] != TYPE_UNKNOWN)
            continue;
        if (!literal_category(choice, i, &categories[i]))
            return;
        ARRAY_FOR_EACH (candidate, &choice->candidates) {
            enum type_id type = (*candidate)->arguments[i];
            has_preferred[i] |= type_category(type) == categories[i] && type_is_preferred(type);
        }
    }
    __typeof__(choice->candidates) kept = {0};
    ARRAY_FOR_EACH (candidate, &choice->candidates) {
        bool fits = true;
        for (uint32_t i = 0; i < choice->count; i++) {
            enum type_id type = (*candidate)->arguments[i];
            fits &= choice->types[i] != TYPE_UNKNOWN ||
                    (type_category(type) == categories[i] &&
                     (!has_preferred[i] || type_is_preferred(type)));
        }
        if (fits)
            ARRAY_PUSH(arena, &kept, *candidate);
    }
    if (kept.count > 0)
        choice->candidates = kept;
}

/* The one type of all the operands that have one, or TYPE_UNKNOWN. */
static enum type_id only_known_type(const struct choice *choice) {
    enum type_id known = TYPE_UNKNOWN;
    for (uint32_t i = 0; i < choice->count; i++) {
        if (choice->types[i] == TYPE_UNKNOWN)
            continue;
        if (known != TYPE_UNKNOWN && known != choice->types[i])
            return TYPE_UNKNOWN;
        known = choice->types[i];
    }
    return known;
}

static uint32_t takes_known_type(const struct choice *choice, const struct function *function) {
    enum type_id known = only_known_type(choice);
    for (uint32_t i = 0; i < choice->count; i++)
        if (!can_coerce(known, function->arguments[i], CAST_IMPLICIT))
            return 0;
    return 1;
}

static uint32_t is_all_known_type(const struct choice *choice, const struct function *function) {
    enum type_id known = only_known_type(choice);
    return function->arguments[0] == known && function->arguments[1] == known;
}

static struct choice choose(struct arena *arena, const char *name, const struct operand *operands,
                            uint32_t count, bool is_operator) {
    struct choice choice = {.count = count};
    if (count > FUNCTION_MAX_ARGUMENTS)
        return choice;
    for (uint32_t i = 0; i < count; i++)
        choice.types[i] = operands[i].expr->type.id;
    for (const struct function *function = function_next(name, NULL); function;
         function = function_next(name, function)) {
        bool fits = function->argument_count == count;
        for (uint32_t i = 0; fits && i < count; i++)
            fits = can_coerce(choice.types[i], function->arguments[i], CAST_IMPLICIT);
        if (fits)
            ARRAY_PUSH(arena, &choice.candidates, function);
    }
    if (is_operator && count == 2)
        keep_best(&choice, is_all_known_type);
    keep_best(&choice, count_exact);
    keep_best(&choice, count_preferred);
    if (choice.candidates.count > 1)
        keep_by_literals(&choice, arena);
    keep_best(&choice, takes_known_type);
    return choice;
}

static int make_call(struct binder *binder, const struct function *function,
                     struct operand *operands, struct expr **out, struct error *err) {
    struct expr *call = expr_new(binder->arena, EXPR_CALL, type_of(function->result));
    call->function = function;
    for (uint32_t i = 0; i < function->argument_count; i++) {
        PROPAGATE(
            coerce(binder, &operands[i], type_of(function->arguments[i]), CAST_IMPLICIT, err));
        ARRAY_PUSH(binder->arena, &call->arguments, operands[i].expr);
    }
    *out = call;
    return 0;
}

static const char *type_name_of(const struct operand *operand) {
    return type_info(operand->expr->type.id)->name;
}

static int fail_with_hint(const char *what, bool is_ambiguous, int location, struct error *err) {
    if (is_ambiguous)
        error_hint(
            err, "Could not choose a best candidate %s. You might need to add explicit type casts.",
            what);
    else
        error_hint(
            err,
            "No %s matches the given name and argument types. You might need to add explicit type casts.",
            what);
    error_at(err, location);
    return -1;
}

static int fail_function(const char *name, const struct operand *operands, uint32_t count,
                         bool is_ambiguous, int location, struct error *err) {
    struct buffer types = {0};
    for (uint32_t i = 0; i < count; i++)
        buffer_format(&types, "%s%s", i > 0 ? ", " : "", type_name_of(&operands[i]));
    error_set(err, is_ambiguous ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION,
              "function %s(%s) %s", name, buffer_terminate(&types),
              is_ambiguous ? "is not unique" : "does not exist");
    buffer_release(&types);
    return fail_with_hint("function", is_ambiguous, location, err);
}

int fail_undefined_function(const char *name, const struct operand *operands, uint32_t count,
                            int location, struct error *err) {
    return fail_function(name, operands, count, false, location, err);
}

static int fail_operator(const char *name, const struct operand *operands, uint32_t count,
                         bool is_ambiguous, int location, struct error *err) {
    error_set(err, is_ambiguous ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION,
              "operator %s: %s%s%s %s", is_ambiguous ? "is not unique" : "does not exist",
              count == 2 ? type_name_of(&operands[0]) : "", count == 2 ? " " : "", name,
              type_name_of(&operands[count - 1]));
    return fail_with_hint("operator", is_ambiguous, location, err);
}

int bind_function(struct binder *binder, const char *name, struct operand *operands, uint32_t count,
                  int location, struct expr **out, struct error *err) {
    struct choice choice = choose(binder->arena, name, operands, count, false);
    if (choice.candidates.count != 1)
        return fail_function(name, operands, count, choice.candidates.count > 1, location, err);
    return make_call(binder, choice.candidates.items[0], operands, out, err);
}

static bool is_textual(const struct operand *operand) {
    return operand->expr->type.id == TYPE_UNKNOWN || type_is_string(operand->expr->type.id);
}

int bind_operator(struct binder *binder, const char *name, struct operand *operands, uint32_t count,
                  int location, struct expr **out, struct error *err) {
    enum comparison comparison;
    if (count == 2 && comparison_by_name(name, &comparison))
        return bind_comparison(binder, comparison, operands[0], operands[1], location, out, err);
    if (count == 2 && strcmp(name, "||") == 0 &&
        is_textual(&operands[0]) != is_textual(&operands[1]))
        PROPAGATE(coerce(binder, &operands[is_textual(&operands[0])], type_of(TYPE_TEXT),
                         CAST_EXPLICIT, err));
    struct choice choice = choose(binder->arena, name, operands, count, true);
    if (choice.candidates.count != 1)
        return fail_operator(name, operands, count, choice.candidates.count > 1, location, err);
    return make_call(binder, choice.candidates.items[0], operands, out, err);
}

static const char *const comparison_names[] = {
    [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "<>",   [COMPARE_LESS] = "<",
    [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",      [COMPARE_GREATER_EQUAL] = ">=",
    [COMPARE_DISTINCT] = "=",    [COMPARE_NOT_DISTINCT] = "=",
};

bool comparison_by_name(const char *name, enum comparison *out) {
    for (*out = COMPARE_EQUAL; comparison_is_strict(*out); ++*out)
        if (strcmp(comparison_names[*out], name) == 0)
            return true;
    return false;
}

/* The type in which two different types of one category compare. */
static enum type_id comparison_type(enum type_id left, enum type_id right) {
    if (type_is_string(left))
        return left == TYPE_TEXT || right == TYPE_TEXT ? TYPE_TEXT : TYPE_CHAR;
    if (type_is_float(left) || type_is_float(right))
        return TYPE_FLOAT8;
    return left == TYPE_TIMESTAMPTZ || right == TYPE_TIMESTAMPTZ ? TYPE_TIMESTAMPTZ
                                                                 : TYPE_TIMESTAMP;
}

static bool is_exact_number(enum type_id type) {
    return type_is_integer(type) || type == TYPE_NUMERIC;
}

static int type_like_other(struct binder *binder, struct operand *operand,
                           const struct operand *other, struct error *err) {
    enum type_id type = other->expr->type.id;
    if (operand->expr->type.id != TYPE_UNKNOWN)
        return 0;
    return coerce(binder, operand, type_of(type == TYPE_UNKNOWN ? TYPE_TEXT : type), CAST_IMPLICIT,
                  err);
}

int bind_comparison(struct binder *binder, enum comparison comparison, struct operand left,
                    struct operand right, int location, struct expr **out, struct error *err) {
    PROPAGATE(type_like_other(binder, &left, &right, err));
    PROPAGATE(type_like_other(binder, &right, &left, err));
    enum type_id left_type = left.expr->type.id, right_type = right.expr->type.id;
    if (type_category(left_type) != type_category(right_type) || left_type == TYPE_VOID)
        return fail_operator(comparison_names[comparison], (struct operand[]){left, right}, 2,
                             false, location, err);
    if (left_type != right_type && !(is_exact_number(left_type) && is_exact_number(right_type))) {
        struct type type = type_of(comparison_type(left_type, right_type));
        PROPAGATE(coerce(binder, &left, type, CAST_IMPLICIT, err));
        PROPAGATE(coerce(binder, &right, type, CAST_IMPLICIT, err));
    }
    *out = expr_compare(binder->arena, comparison, left.expr, right.expr);
    return 0;
}
