/* engine/write/row_form.h: how a table's rows become what transactions see: a fragment, a key and
 * bytes. A row is an array of values, one for each of the table's columns, hidden ones too.
 *
 * A row id carries its fragment in its high bits, so the fragment always follows from the key. */
#pragma once

#include "engine/write/context.h"
#include "types/value.h"

#define ROW_ID_FRAGMENT_SHIFT 52

struct row_form {
    const struct table_def *table;
    const struct type *types;
    uint32_t column_count;
    int row_id;      /* The position of the row id, or -1. */
    bool has_row_id; /* It is the table's own key, and not that of the row that an index names. */
};

static inline int64_t row_id_of(uint32_t fragment, uint64_t id) {
    return (int64_t)((uint64_t)fragment << ROW_ID_FRAGMENT_SHIFT | id);
}

/* Borrows the table. */
struct row_form row_form_of(const struct table_def *table, struct arena *arena);

/* Each of these two reads only the columns of the key. */
void row_form_key(const struct row_form *form, const struct value *row, struct buffer *out);
uint32_t row_form_fragment(const struct row_form *form, const struct fragment_map *map,
                           const struct value *row);

/* IS NOT DISTINCT FROM, for two values and for some columns of two rows. */
static inline bool values_are_alike(enum type_id type, const struct value *a,
                                    const struct value *b) {
    return a->is_null == b->is_null && (a->is_null || value_compare(type, a, b) == 0);
}
bool row_form_agree(const struct row_form *form, const struct value *a, const struct value *b,
                    const struct id_list *columns);

/* The fragment that the row's fragment key, which is not empty, now asks for. */
uint32_t row_form_hash_fragment(const struct row_form *form, const struct fragment_map *map,
                                const struct value *row);
/* Gives the row a new row id. */
MUST_CHECK int row_form_assign_id(const struct row_form *form, const struct write_context *context,
                                  struct value *row, struct error *err);

/* The values borrow the bytes, or the definition for a column that was added since. */
MUST_CHECK int row_form_decode(const struct row_form *form, struct bytes bytes, struct value *row,
                               struct error *err);
/* Reports that the row's key is taken. */
void row_form_report_duplicate(const struct row_form *form, const struct value *row,
                               struct error *err);
