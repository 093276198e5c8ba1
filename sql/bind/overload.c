/* Choosing a function, an operator or a comparison from the types of its operands, by the rules of
 * the "Type Conversion" chapter of PostgreSQL's manual. */
#include "sql/bind/internal.h"

/* The overloads that are still in the running. */
struct choice {
    ARRAY(const struct function *) candidates;
    enum type_id *types;
    uint32_t count;
};

typedef uint32_t scorer(const struct choice *choice, const struct function *function);

/* The type that TYPE_ANY_ELEMENT stands for, or TYPE_COUNT if the operands agree on none. */
static enum type_id element_type(const struct choice *choice, const struct function *function) {
    enum type_id chosen = TYPE_UNKNOWN;
    bool needs_array = function->result == TYPE_ANY_ARRAY;
    for (uint32_t i = 0; i < choice->count; i++) {
        enum type_id wanted = function_argument(function, i), given = choice->types[i];
        needs_array |= wanted == TYPE_ANY_ARRAY;
        if (wanted <= TYPE_ANY || given == TYPE_UNKNOWN)
            continue;
        if (wanted == TYPE_ANY_ARRAY && !type_is_array(given))
            return TYPE_COUNT;
        chosen = wider_type(chosen, wanted == TYPE_ANY_ARRAY ? type_scalar(given) : given);
    }
    chosen = chosen == TYPE_UNKNOWN ? TYPE_TEXT : chosen;
    return needs_array && type_info(chosen)->array == TYPE_UNKNOWN ? TYPE_COUNT : chosen;
}

static enum type_id resolve(enum type_id declared, enum type_id element) {
    return declared == TYPE_ANY_ELEMENT ? element
           : declared == TYPE_ANY_ARRAY ? type_info(element)->array
                                        : declared;
}

/* The type that an operand must take. */
static enum type_id wanted_type(const struct choice *choice, const struct function *function,
                                enum type_id element, uint32_t position) {
    enum type_id declared = function_argument(function, position), given = choice->types[position];
    return declared != TYPE_ANY    ? resolve(declared, element)
           : given == TYPE_UNKNOWN ? TYPE_TEXT
                                   : given;
}

static bool is_candidate(const struct choice *choice, const struct function *function) {
    if (!function_takes_count(function, choice->count))
        return false;
    enum type_id element = element_type(choice, function);
    bool fits = element != TYPE_COUNT;
    for (uint32_t i = 0; fits && i < choice->count; i++)
        fits =
            can_coerce(choice->types[i], wanted_type(choice, function, element, i), CAST_IMPLICIT);
    return fits;
}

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
        matches += function_argument(function, i) == choice->types[i];
    return matches;
}

static uint32_t count_preferred(const struct choice *choice, const struct function *function) {
    uint32_t matches = 0;
    for (uint32_t i = 0; i < choice->count; i++) {
        enum type_id wanted = function_argument(function, i), given = choice->types[i];
        matches += wanted == given || (given != TYPE_UNKNOWN && type_is_preferred(wanted) &&
                                       type_category(wanted) == type_category(given));
    }
    return matches;
}

/* A literal leans to strings; failing that, to the one category that all candidates take. */
static bool literal_category(const struct choice *choice, uint32_t position,
                             enum type_category *out) {
    bool is_agreed = true;
    *out = type_category(function_argument(choice->candidates.items[0], position));
    ARRAY_FOR_EACH (candidate, &choice->candidates) {
        enum type_category category = type_category(function_argument(*candidate, position));
        if (category == CATEGORY_STRING) {
            *out = category;
            return true;
        }
        is_agreed &= category == *out;
    }
    return is_agreed;
}

static void keep_by_literals(struct choice *choice, struct arena *arena) {
    enum type_category *categories = ARENA_ARRAY(arena, enum type_category, choice->count);
    bool *has_preferred = ARENA_ARRAY(arena, bool, choice->count);
    for (uint32_t i = 0; i < choice->count; i++) {
        if (choice->types[i] != TYPE_UNKNOWN)
            continue;
        if (!literal_category(choice, i, &categories[i]))
            return;
        ARRAY_FOR_EACH (candidate, &choice->candidates) {
            enum type_id type = function_argument(*candidate, i);
            has_preferred[i] |= type_category(type) == categories[i] && type_is_preferred(type);
        }
    }
    __typeof__(choice->candidates) kept = {0};
    ARRAY_FOR_EACH (candidate, &choice->candidates) {
        bool fits = true;
        for (uint32_t i = 0; i < choice->count; i++) {
            enum type_id type = function_argument(*candidate, i);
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
    enum type_id known = only_known_type(choice), element = element_type(choice, function);
    for (uint32_t i = 0; i < choice->count; i++)
        if (!can_coerce(known, wanted_type(choice, function, element, i), CAST_IMPLICIT))
            return 0;
    return 1;
}

static uint32_t is_all_known_type(const struct choice *choice, const struct function *function) {
    enum type_id known = only_known_type(choice), element = element_type(choice, function);
    return wanted_type(choice, function, element, 0) == known &&
           wanted_type(choice, function, element, 1) == known;
}

static struct choice choose(struct arena *arena, const char *name, const struct operand *operands,
                            uint32_t count, bool is_operator) {
    struct choice choice = {.types = ARENA_ARRAY(arena, enum type_id, count), .count = count};
    for (uint32_t i = 0; i < count; i++)
        choice.types[i] = operands[i].expr->type.id;
    for (const struct function *function = function_next(name, NULL); function;
         function = function_next(name, function)) {
        if (is_candidate(&choice, function))
            ARRAY_PUSH(arena, &choice.candidates, function);
    }
    if (choice.candidates.count <= 1)
        return choice;
    if (is_operator && count == 2)
        keep_best(&choice, is_all_known_type);
    keep_best(&choice, count_exact);
    keep_best(&choice, count_preferred);
    if (choice.candidates.count > 1)
        keep_by_literals(&choice, arena);
    keep_best(&choice, takes_known_type);
    return choice;
}

static int make_call(struct binder *binder, const struct choice *choice, struct operand *operands,
                     struct expr **out, struct error *err) {
    const struct function *function = choice->candidates.items[0];
    enum type_id element = element_type(choice, function);
    struct expr *call =
        expr_new(binder->arena, EXPR_CALL, type_of(resolve(function->result, element)));
    call->function = function;
    for (uint32_t i = 0; i < choice->count; i++) {
        PROPAGATE(coerce(binder, &operands[i], type_of(wanted_type(choice, function, element, i)),
                         CAST_IMPLICIT, err));
        ARRAY_PUSH(binder->arena, &call->arguments, operands[i].expr);
    }
    bind_zone(binder, call);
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
              "function %.*s(%s) %s", (int)strcspn(name, " "), name, buffer_terminate(&types),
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
    return make_call(binder, &choice, operands, out, err);
}

static bool is_textual(const struct operand *operand) {
    return operand->expr->type.id == TYPE_UNKNOWN || type_is_textual(operand->expr->type.id);
}

/* Whether || makes text of this operand, to join it to the other. */
static bool is_joined_as_text(const struct operand *operand, const struct operand *other) {
    enum type_id type = operand->expr->type.id;
    bool has_own_operator = type == TYPE_BYTEA || type == TYPE_JSONB;
    return is_textual(other) && !is_textual(operand) && !type_is_array(type) &&
           !(has_own_operator && other->expr->type.id == TYPE_UNKNOWN);
}

int bind_operator(struct binder *binder, const char *name, struct operand *operands, uint32_t count,
                  int location, struct expr **out, struct error *err) {
    enum comparison comparison;
    if (count == 2 && comparison_by_name(name, &comparison))
        return bind_comparison(binder, comparison, operands[0], operands[1], location, out, err);
    for (uint32_t i = 0; count == 2 && i < count && strcmp(name, "||") == 0; i++)
        if (is_joined_as_text(&operands[i], &operands[1 - i]))
            PROPAGATE(coerce(binder, &operands[i], type_of(TYPE_TEXT), CAST_EXPLICIT, err));
    struct choice choice = choose(binder->arena, name, operands, count, true);
    if (choice.candidates.count != 1)
        return fail_operator(name, operands, count, choice.candidates.count > 1, location, err);
    return make_call(binder, &choice, operands, out, err);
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

enum type_id comparison_type(enum type_id left, enum type_id right) {
    enum type_id type = wider_type(left, right);
    if (type_is_textual(left) && type_is_textual(right) && left != right)
        return type_is_string(left) && type_is_string(right) && left != TYPE_TEXT &&
                       right != TYPE_TEXT
                   ? TYPE_CHAR
                   : TYPE_TEXT;
    if (left != right && type_is_float(type))
        type = TYPE_FLOAT8;
    else if (left != right && type_is_oid(type))
        type = TYPE_OID;
    bool is_possible =
        can_coerce(left, type, CAST_IMPLICIT) && can_coerce(right, type, CAST_IMPLICIT);
    return is_possible && type != TYPE_VOID && type_scalar(type) != TYPE_JSON ? type : TYPE_UNKNOWN;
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
    struct type type = type_of(comparison_type(left_type, right_type));
    if (type.id == TYPE_UNKNOWN)
        return fail_operator(comparison_names[comparison], (struct operand[]){left, right}, 2,
                             false, location, err);
    if (left_type != right_type && !(is_exact_number(left_type) && is_exact_number(right_type))) {
        PROPAGATE(coerce(binder, &left, type, CAST_IMPLICIT, err));
        PROPAGATE(coerce(binder, &right, type, CAST_IMPLICIT, err));
    }
    *out = expr_compare(binder->arena, comparison, left.expr, right.expr);
    return 0;
}
