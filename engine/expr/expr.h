/* engine/expr/expr.h: typed scalar expressions, as the binder makes them and the engine runs
 * them. They live in an arena, and are not changed once shared. */
#pragma once

#include "base/array.h"
#include "types/value.h"

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_PARAMETER,
    EXPR_CALL, /* A function or an operator. */
    EXPR_CAST, /* To its own type and modifier. */
    /* Of two arguments with one type id; integers of any size and numerics may be mixed. */
    EXPR_COMPARE,
    EXPR_AND, /* Of any number of arguments, like the next. */
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IN,   /* The first argument against the others, which are constants of its type. */
    EXPR_CASE, /* Condition, result, condition, result, and so on, then the ELSE. */
    EXPR_COALESCE,
    EXPR_SUBQUERY, /* Only inside sql/, which turns it into a join. */
};

enum comparison {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL,
    COMPARE_DISTINCT, /* IS DISTINCT FROM, which is never NULL; so is the next. */
    COMPARE_NOT_DISTINCT,
};

/* The comparison that holds of b and a when this one holds of a and b. */
static inline enum comparison comparison_mirror(enum comparison comparison) {
    return comparison == COMPARE_LESS            ? COMPARE_GREATER
           : comparison == COMPARE_LESS_EQUAL    ? COMPARE_GREATER_EQUAL
           : comparison == COMPARE_GREATER       ? COMPARE_LESS
           : comparison == COMPARE_GREATER_EQUAL ? COMPARE_LESS_EQUAL
                                                 : comparison;
}

/* The one that is true when this one is false. */
static inline enum comparison comparison_negate(enum comparison comparison) {
    static const enum comparison opposites[] = {
        COMPARE_NOT_EQUAL,  COMPARE_EQUAL, COMPARE_GREATER_EQUAL, COMPARE_GREATER,
        COMPARE_LESS_EQUAL, COMPARE_LESS,  COMPARE_NOT_DISTINCT,  COMPARE_DISTINCT};
    return opposites[comparison];
}

/* Of two values whose order is negative, zero or positive. */
static inline bool comparison_holds(enum comparison comparison, int order) {
    if (order == 0)
        return comparison == COMPARE_EQUAL || comparison == COMPARE_LESS_EQUAL ||
               comparison == COMPARE_GREATER_EQUAL || comparison == COMPARE_NOT_DISTINCT;
    comparison = order < 0 ? comparison : comparison_mirror(comparison);
    return comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL ||
           comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_DISTINCT;
}

struct expr_list {
    ARRAY_FIELDS(struct expr *);
};

struct expr {
    enum expr_kind kind;
    struct type type;
    struct expr_list arguments;
    const struct zone *zone; /* For a call or a cast that meets a timestamptz; NULL for UTC. */
    union {
        struct value constant;
        uint32_t column;    /* An id that is unique in the statement. */
        uint32_t parameter; /* From 0. */
        const struct function *function;
        bool is_explicit; /* A written cast cuts text that an assignment would refuse. */
        enum comparison comparison;
        struct subquery *subquery;
    };
};

/* A node with its other fields zero. */
struct expr *expr_new(struct arena *arena, enum expr_kind kind, struct type type);
struct expr *expr_constant(struct arena *arena, struct type type, struct value value);
struct expr *expr_column(struct arena *arena, struct type type, uint32_t column);
struct expr *expr_compare(struct arena *arena, enum comparison comparison, struct expr *left,
                          struct expr *right);

/* Whether the two are written alike. */
bool expr_equal(const struct expr *a, const struct expr *b);
/* The same, but for what their arguments are. */
bool expr_heads_equal(const struct expr *a, const struct expr *b);
bool expr_is_volatile(const struct expr *expr);
/* Adds the columns that it reads, once each. */
void expr_columns(const struct expr *expr, struct arena *arena, struct id_list *columns);
/* As SQL, for EXPLAIN. column_names is indexed by column id. */
void expr_print(struct buffer *out, const struct expr *expr, const char *const *column_names);

void expr_encode(struct buffer *out, const struct expr *expr);
/* Returns NULL, and fails the reader, if it is malformed or has a column id of column_count up. */
struct expr *expr_decode(struct reader *in, uint32_t column_count, struct arena *arena);
