#include "tests/expr/sampler.h"

#include "tests/support/unit.h"
#include "types/datetime.h"
#include "types/format.h"
#include "types/numeric.h"

#define PICK(sampler, array) (array)[below(sampler, ARRAY_COUNT(array))]

/* How the values of one vector are drawn. */
struct domain {
    int bits;
    uint8_t scale;
    bool has_edges, has_negatives;
};

static uint32_t below(struct sampler *sampler, size_t bound) {
    return (uint32_t)random_below(&sampler->random, bound);
}

static bool one_in(struct sampler *sampler, size_t chances) {
    return below(sampler, chances) == 0;
}

struct value parsed(struct arena *arena, enum type_id type, const char *text) {
    struct value value;
    struct error err;
    EXPECT_OK(
        value_parse(type_of(type), arena_string(arena, text), strlen(text), arena, &value, &err));
    return value;
}

enum type_id draw_type(struct sampler *sampler) {
    return TYPE_BOOL + below(sampler, TYPE_INTERVAL);
}

static struct domain draw_domain(struct sampler *sampler) {
    static const int bits[] = {2, 3, 4, 7, 7, 11, 15, 24, 31, 40, 63, 100, 126};
    static const uint8_t scales[] = {0, 0, 1, 2, 2, 4, 19, 38};
    return (struct domain){PICK(sampler, bits), PICK(sampler, scales), one_in(sampler, 6),
                           one_in(sampler, 2)};
}

static int128 draw_integer(struct sampler *sampler, struct domain domain, int most_bits) {
    uint128 bits = (uint128)random_next(&sampler->random) << 64;
    bits |= one_in(sampler, 16) ? ~bits : random_next(&sampler->random);
    int128 integer = (int128)(bits >> (128 - MIN(domain.bits, most_bits)));
    return domain.has_negatives && one_in(sampler, 2) ? ~integer : integer;
}

static struct value draw_text(struct sampler *sampler, struct domain domain) {
    static const char *const words[] = {"year",   "month", "day",    "quarter", "hour",
                                        "minute", "dow",   "isodow", "12",      "t"};
    static const char *const pieces[] = {"a", "b", "ab", "A", "%", "%", "_", " ", "é", "€", "\\"};
    const char *text = one_in(sampler, 4) ? PICK(sampler, words) : "";
    for (uint32_t n = *text ? 0 : below(sampler, (size_t)domain.bits + 1); n > 0; n--)
        text = arena_format(&sampler->arena, "%s%s", text, PICK(sampler, pieces));
    return parsed(&sampler->arena, TYPE_TEXT, text);
}

static struct value draw_edge(struct sampler *sampler, enum type_id type) {
    static const char *const edges[TYPE_COUNT][4] = {
        [TYPE_FLOAT4] = {"NaN", "-Infinity", "3e38", "-0"},
        [TYPE_FLOAT8] = {"NaN", "Infinity", "1e-300", "-1e308"},
        [TYPE_NUMERIC] = {"NaN", "-Infinity", "1e45", "1.50"},
        [TYPE_DATE] = {"infinity", "-infinity", "4714-11-24 BC", "9999-12-31"},
        [TYPE_TIMESTAMP] = {"infinity", "-infinity", "2000-01-02", "294276-12-31"},
        [TYPE_TIMESTAMPTZ] = {"infinity", "-infinity", "1999-12-31", "0001-01-01 BC"},
    };
    return parsed(&sampler->arena, type, PICK(sampler, edges[type]));
}

static struct value value_in(struct sampler *sampler, enum type_id type, struct domain domain) {
    enum layout layout = type_info(type)->layout;
    struct value value = {0};
    if (type_is_string(type))
        return draw_text(sampler, domain);
    if (type == TYPE_BOOL) {
        value.integer = one_in(sampler, 2);
    } else if (type_is_integer(type)) {
        value.integer = draw_integer(sampler, domain, 8 * (int)layout_size(layout) - 1);
    } else if (type == TYPE_INTERVAL) {
        value.interval.micros = (int64_t)draw_integer(sampler, domain, 62);
        value.interval.days = (int32_t)draw_integer(sampler, domain, 20);
        value.interval.months = (int32_t)draw_integer(sampler, domain, 10);
    } else if (domain.has_edges && one_in(sampler, 8)) {
        return draw_edge(sampler, type);
    } else if (type_is_float(type)) {
        value.real = (double)draw_integer(sampler, domain, 126) / (1 + domain.scale);
        value.real = type == TYPE_FLOAT4 ? (float)value.real : value.real;
    } else if (type == TYPE_NUMERIC) {
        value.integer = draw_integer(sampler, domain, 126);
        value.scale = domain.has_edges ? (uint8_t)below(sampler, 4) : domain.scale;
    } else {
        value.integer = draw_integer(sampler, domain, type == TYPE_DATE ? 21 : 57);
    }
    return value;
}

struct value draw_value(struct sampler *sampler, enum type_id type) {
    return value_in(sampler, type, draw_domain(sampler));
}

static void encode(struct sampler *sampler, struct value *values, uint32_t count,
                   struct vector *vector) {
    struct value *entries = ARENA_ARRAY(&sampler->arena, struct value, count + 1);
    struct dictionary *dictionary = ARENA_NEW(&sampler->arena, struct dictionary);
    /* An entry that no row needs to have. */
    entries[dictionary->count++] = draw_value(sampler, vector->type);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t code = 0;
        while (code < dictionary->count && !text_equal(&entries[code].text, &values[i].text))
            code++;
        if (code == dictionary->count)
            entries[dictionary->count++].text = values[i].text;
        values[i].integer = code;
    }
    dictionary->entries =
        vector_from_values(vector->type, entries, dictionary->count, &sampler->arena);
    dictionary->id = dictionary_new_id();
    *vector = vector_from_values(TYPE_INT4, values, count, &sampler->arena);
    vector->type = dictionary->entries.type;
    vector->dictionary = dictionary;
}

/* Takes a wider layout, and that layout's bounds. */
static void loosen(struct sampler *sampler, struct vector *vector, uint32_t count) {
    enum layout layout = vector->layout + (vector->layout < LAYOUT_I64 && one_in(sampler, 2));
    struct vector whole = vector_allocate(
        vector->type, MIN(layout, type_info(vector->type)->layout), 0, &sampler->arena);
    *vector = vector_to_layout(vector, count, layout, &sampler->arena);
    if (vector->type != TYPE_BOOL && !vector->dictionary && layout < LAYOUT_I128) {
        vector->min = whole.min;
        vector->max = whole.max;
    }
}

struct vector draw_vector(struct sampler *sampler, enum type_id type, uint32_t count) {
    struct domain domain = draw_domain(sampler);
    struct value *values = ARENA_ARRAY(&sampler->arena, struct value, count);
    bool has_nulls = one_in(sampler, 2);
    for (uint32_t i = 0; i < count; i++)
        values[i] = has_nulls && one_in(sampler, 5) ? NULL_VALUE : value_in(sampler, type, domain);
    if (one_in(sampler, 12))
        return vector_constant(type, values, &sampler->arena);
    struct vector vector = vector_from_values(type, values, count, &sampler->arena);
    if (type_is_string(type) && one_in(sampler, 2))
        encode(sampler, values, count, &vector);
    if (layout_is_integer(vector.layout) && one_in(sampler, 4))
        loosen(sampler, &vector, count);
    return vector;
}

static void add(struct sampler *sampler, struct expr *expr, enum type_id type, int depth) {
    ARRAY_PUSH(&sampler->arena, &expr->arguments, draw_expr(sampler, type, depth));
}

static struct expr *draw_constant(struct sampler *sampler, enum type_id type) {
    struct value value = one_in(sampler, 30) ? NULL_VALUE : draw_value(sampler, type);
    return expr_constant(&sampler->arena, type_of(type), value);
}

/* Whether large arguments would make it slow. */
static bool is_costly(const struct function *function) {
    return function->result == TYPE_NUMERIC
               ? strstr("^ power exp ln log10 factorial", function->name) != NULL
               : strstr("repeat lpad rpad", function->name) != NULL;
}

bool can_draw_call(const struct function *function) {
    bool can = function->result <= TYPE_INTERVAL;
    for (uint32_t i = 0; i < function->argument_count; i++)
        can &= function->arguments[i] <= TYPE_INTERVAL;
    return can;
}

struct expr *draw_call(struct sampler *sampler, const struct function *function, int depth) {
    struct expr *call = expr_new(&sampler->arena, EXPR_CALL, type_of(function->result));
    call->function = function;
    for (uint32_t i = 0; i < function->argument_count; i++) {
        enum type_id type = function->arguments[i];
        bool is_size = i == (function->argument_count > 1) &&
                       (is_costly(function) || function->result == TYPE_NUMERIC);
        add(sampler, call, type, depth - 1);
        if (is_size && (type == TYPE_INT4 || is_costly(function)))
            call->arguments.items[i] = expr_constant(&sampler->arena, type_of(type),
                                                     (struct value){.integer = below(sampler, 5)});
    }
    return call;
}

static struct expr *draw_any_call(struct sampler *sampler, enum type_id type, int depth) {
    const struct function *chosen = NULL;
    bool needs_kernel = one_in(sampler, 2);
    uint32_t seen = 0;
    for (const struct function *row = NULL; (row = function_next(NULL, row));)
        if (row->result == type && !row->is_volatile && can_draw_call(row) && !is_costly(row) &&
            (row->kernel || !needs_kernel) && one_in(sampler, ++seen))
            chosen = row;
    return chosen ? draw_call(sampler, chosen, depth) : draw_expr(sampler, type, 0);
}

static struct expr *draw_cast(struct sampler *sampler, enum type_id type, int depth) {
    struct expr *cast = expr_new(&sampler->arena, EXPR_CAST, type_of(type));
    enum type_id from = draw_type(sampler);
    while (cast_context(from, type) > (one_in(sampler, 8) ? CAST_EXPLICIT : CAST_ASSIGNMENT))
        from = draw_type(sampler);
    if (type == TYPE_NUMERIC && one_in(sampler, 2))
        cast->type.modifier = numeric_modifier(1 + (int)below(sampler, 40), (int)below(sampler, 5));
    else if ((type == TYPE_CHAR || type == TYPE_VARCHAR) && one_in(sampler, 2))
        cast->type.modifier = MODIFIER_BIAS + 1 + (int32_t)below(sampler, 20);
    cast->is_explicit = !one_in(sampler, 4);
    add(sampler, cast, from, depth - 1);
    return cast;
}

static struct expr *draw_choice(struct sampler *sampler, enum type_id type, int depth) {
    struct expr *choice =
        expr_new(&sampler->arena, one_in(sampler, 3) ? EXPR_COALESCE : EXPR_CASE, type_of(type));
    for (uint32_t arms = 1 + below(sampler, 2); arms > 0; arms--) {
        if (choice->kind == EXPR_CASE)
            add(sampler, choice, TYPE_BOOL, depth - 1);
        add(sampler, choice, type, depth - 1);
    }
    add(sampler, choice, type, depth - 1);
    return choice;
}

static struct expr *draw_bound(struct sampler *sampler, struct expr *operand) {
    return expr_compare(&sampler->arena, below(sampler, COMPARE_DISTINCT), operand,
                        draw_constant(sampler, operand->type.id));
}

static struct expr *draw_test(struct sampler *sampler, int depth) {
    static const enum expr_kind kinds[] = {EXPR_COMPARE, EXPR_COMPARE, EXPR_COMPARE, EXPR_AND,
                                           EXPR_OR,      EXPR_NOT,     EXPR_IS_NULL, EXPR_IN};
    struct expr *test = expr_new(&sampler->arena, PICK(sampler, kinds), type_of(TYPE_BOOL));
    bool is_connective = test->kind == EXPR_AND || test->kind == EXPR_OR;
    enum type_id type = draw_type(sampler);
    if (is_connective && one_in(sampler, 2)) {
        struct expr *operand = draw_expr(sampler, type, depth - 1);
        ARRAY_PUSH(&sampler->arena, &test->arguments, draw_bound(sampler, operand));
        ARRAY_PUSH(&sampler->arena, &test->arguments, draw_bound(sampler, operand));
        return test;
    }
    add(sampler, test, is_connective || test->kind == EXPR_NOT ? TYPE_BOOL : type, depth - 1);
    if (is_connective) {
        add(sampler, test, TYPE_BOOL, depth - 1);
    } else if (test->kind == EXPR_COMPARE) {
        test->comparison = below(sampler, COMPARE_NOT_DISTINCT + 1);
        add(sampler, test, type_is_integer(type) && one_in(sampler, 3) ? TYPE_NUMERIC : type,
            depth - 1);
    } else if (test->kind == EXPR_IN) {
        for (uint32_t n = 1 + below(sampler, one_in(sampler, 2) ? 4 : 60); n > 0; n--)
            ARRAY_PUSH(&sampler->arena, &test->arguments, draw_constant(sampler, type));
    }
    return test;
}

struct expr *draw_expr(struct sampler *sampler, enum type_id type, int depth) {
    if (depth <= 0 || one_in(sampler, 8))
        return one_in(sampler, 3)
                   ? draw_constant(sampler, type)
                   : expr_column(&sampler->arena, type_of(type),
                                 type * COLUMNS_PER_TYPE + below(sampler, COLUMNS_PER_TYPE));
    if (type == TYPE_BOOL && !one_in(sampler, 4))
        return draw_test(sampler, depth);
    if (one_in(sampler, 4))
        return draw_choice(sampler, type, depth);
    return (one_in(sampler, 3) ? draw_cast : draw_any_call)(sampler, type, depth);
}
