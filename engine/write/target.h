/* engine/write/target.h: the table that a statement writes, and the rules that its rows must meet.
 * Any number of threads may read a target. */
#pragma once

#include "engine/write/index_table.h"
#include "engine/write/reference_log.h"

struct write_target {
    struct row_form form;
    ARRAY(struct index_target) indexes; /* Those that have hidden tables. */
    /* One for each of the table's checks. A column's id in them is its position. */
    struct expr_list checks;
    struct assignment_list generated; /* Likewise. Whoever makes a row computes these last. */
    const struct value *parameters;   /* Set before the statement runs, like the next two. */
    size_t row_size_limit;            /* For the bytes of a row's texts; 0 for none. */
    struct reference_log *references; /* Or NULL. Only the changer and the loader use it. */
};

/* NULL if the index has no hidden table. */
const struct index_target *target_index(const struct write_target *target,
                                        const struct index_def *index);
/* Whether setting the column needs more than a change of the row itself. */
bool target_watches(const struct write_target *target, uint32_t column);

/* A row is held about ten times over on its way to a table, and some fit in each merge. */
static inline size_t row_size_limit_under(uint64_t memory_limit) {
    return MIN(memory_limit / 32, TEXT_MAX_SIZE);
}

/* Enforces the limit on size, NOT NULL and CHECK. */
MUST_CHECK int target_check_row(const struct write_target *target, const struct value *row,
                                struct arena *scratch, struct error *err);
/* The same for up to VECTOR_ROWS rows. On failure sets *bad_row to the first
 * that breaks a rule. */
MUST_CHECK int target_check_columns(const struct write_target *target, const struct vector *columns,
                                    uint32_t count, enum isa isa, struct arena *scratch,
                                    uint32_t *bad_row, struct error *err);

static inline void vectors_get_row(const struct vector *columns, uint32_t column_count,
                                   uint32_t row, struct value *out) {
    for (uint32_t i = 0; i < column_count; i++)
        out[i] = vector_get(&columns[i], row);
}

static inline bool value_is_true(const struct value *value) {
    return !value->is_null && value->integer != 0;
}
