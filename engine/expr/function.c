#include "engine/expr/function.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "engine/expr/effort.h"
#include "engine/expr/functions/table.h"

static const struct function *const parts[] = {
    arithmetic_functions, array_functions,        binary_functions,       catalog_functions,
    choice_functions,     collection_functions,   extract_functions,      formatting_functions,
    json_build_functions, json_change_functions,  json_query_functions,   math_functions,
    pattern_functions,    quantified_functions,   regex_functions,        statistic_functions,
    string_functions,     time_functions,         calendar_functions,     number_text_functions,
    sequence_functions,   text_to_time_functions, time_to_text_functions, ordered_set_functions,
};

/* A copy of every row, by name, and then one with no name. */
static ARRAY(struct function) table;
static pthread_once_t table_once = PTHREAD_ONCE_INIT;

static int compare_rows(const void *left, const void *right) {
    const struct function *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : memcmp(a->arguments, b->arguments, sizeof a->arguments);
}

static void sort_table(void) {
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        for (const struct function *row = parts[i]; row->name; row++)
            ARRAY_PUSH(NULL, &table, *row);
    ARRAY_PUSH(NULL, &table, END_OF_PART);
    qsort(table.items, --table.count, sizeof *table.items, compare_rows);
}

static const struct function *first_not_before(const char *name) {
    pthread_once(&table_once, sort_table);
    uint32_t low = 0, high = table.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (strcmp(table.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &table.items[low];
}

const struct function *function_next(const char *name, const struct function *previous) {
    const struct function *row = previous ? previous + 1 : first_not_before(name ? name : "");
    return row->name && (!name || strcmp(row->name, name) == 0) ? row : NULL;
}

const struct function *function_find(const char *name, const enum type_id *arguments,
                                     uint32_t count) {
    const struct function *row = function_next(name, NULL);
    while (row && (row->argument_count != count ||
                   memcmp(row->arguments, arguments, count * sizeof *arguments) != 0))
        row = function_next(name, row);
    return row;
}

int function_call(const struct expr *expr, const struct value *arguments, struct arena *arena,
                  struct value *out, struct error *err) {
    const struct function *function = expr->function;
    *out = (struct value){0};
    for (uint32_t i = 0; i < expr->arguments.count && !function->takes_nulls; i++)
        out->is_null |= arguments[i].is_null;
    if (out->is_null)
        return 0;
    struct buffer_bound bound;
    buffer_bound_enter(&bound, arena->budget);
    int rc = function->scalar(&(struct call){function, arguments, out, arena, err, expr});
    PROPAGATE(buffer_bound_leave(&bound, err));
    PROPAGATE(rc);
    return effort_spend(EFFORT_OF_CALL, err);
}

char *call_text_room(const struct call *call, uint128 size) {
    if (size <= TEXT_MAX_SIZE)
        return arena_alloc(call->arena, (size_t)size, call->err);
    error_set(call->err, SQLSTATE_LIMIT_EXCEEDED, "requested length too large");
    return NULL;
}

int check_integer(int128 integer, enum type_id type, struct error *err) {
    if (integer_fits_type(integer, type))
        return 0;
    return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "%s out of range", type_info(type)->name);
}

int check_real(double real, bool may_be_infinite, bool may_be_zero, struct error *err) {
    if (isinf(real) && !may_be_infinite)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: overflow");
    if (real == 0 && !may_be_zero)
        return FAIL(err, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: underflow");
    return 0;
}
