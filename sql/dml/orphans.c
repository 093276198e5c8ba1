#include "sql/dml/orphans.h"

#include "engine/write/row_queue.h"
#include "engine/write/target.h"
#include "sql/dml/feed.h"
#include "sql/exprs.h"
#include "types/row.h"

static int decode_key(const struct reference_watch *watch, struct bytes encoded, struct value *out,
                      struct error *err) {
    if (!row_decode(encoded, watch->types, watch->key->columns.count, out))
        return FAIL(err, SQLSTATE_INTERNAL, "malformed key of \"%s\"", watch->key->name);
    return 0;
}

/* Integers of different sizes compare as they are, which lets an index or a fragment key help. */
static struct expr_list key_columns(const struct reference_watch *watch, struct binder *binder,
                                    const struct logical *scan, const struct id_list *positions) {
    struct expr_list keys = {0};
    for (uint32_t i = 0; i < positions->count; i++) {
        struct expr *column = column_table_expr(&binder->columns, binder->arena,
                                                scan->columns.items[positions->items[i]]);
        if (column->type.id != watch->types[i].id && !type_is_integer(watch->types[i].id))
            column = expr_cast(binder->arena, column, watch->types[i]);
        ARRAY_PUSH(binder->arena, &keys, column);
    }
    return keys;
}

static struct expr_list equate(struct arena *arena, const struct expr_list *left,
                               struct expr **right) {
    struct expr_list conditions = {0};
    ASSERT(right);
    for (uint32_t i = 0; i < left->count; i++)
        ARRAY_PUSH(arena, &conditions,
                   expr_compare(arena, COMPARE_EQUAL, left->items[i], right[i]));
    return conditions;
}

int orphans_match(const struct reference_watch *watch, const struct encoded_keys *keys,
                  bool has_pairs, struct binder *binder, struct matching_rows *out,
                  struct error *err) {
    struct arena *arena = binder->arena;
    uint32_t key_width = watch->key->columns.count, width = has_pairs ? 2 * key_width : key_width;
    struct expr_list cells = {0};
    ARRAY_FOR_EACH (encoded, keys) {
        struct value key[MAX_INDEX_PARTS];
        PROPAGATE(decode_key(watch, *encoded, key, err));
        for (uint32_t i = 0; i < key_width; i++)
            ARRAY_PUSH(arena, &cells, expr_constant(arena, watch->types[i], key[i]));
    }
    ASSERT(cells.items && width > 0);
    out->scan = logical_scan(arena, &binder->columns, watch->child);
    out->scan->scan.indexes = binder->catalog;
    out->keys = key_columns(watch, binder, out->scan, &watch->key->columns);
    struct expr_list wanted = cells;
    if (cells.count == width) {
        out->root = logical_filter(arena, out->scan, equate(arena, &out->keys, wanted.items));
    } else {
        struct logical *values = logical_new(arena, LOGICAL_VALUES, NULL);
        values->values.row_count = cells.count / width;
        values->values.cells = cells;
        wanted = (struct expr_list){0};
        for (uint32_t i = 0; i < width; i++) {
            uint32_t id = column_table_add(&binder->columns, arena, "key", cells.items[i]->type);
            ARRAY_PUSH(arena, &values->columns, id);
            ARRAY_PUSH(arena, &wanted, column_table_expr(&binder->columns, arena, id));
        }
        out->root = logical_join(arena, has_pairs ? JOIN_INNER : JOIN_SEMI, out->scan, values,
                                 equate(arena, &out->keys, wanted.items));
    }
    out->new_keys =
        (struct expr_list){.items = wanted.items + key_width, .count = width - key_width};
    return 0;
}

static int report_orphan(void *watch, const struct value *key, struct error *err) {
    foreign_key_report(watch, key, err);
    return -1;
}

int orphans_refuse_keys(const struct dml_context *context, const struct reference_watch *watch,
                        const struct encoded_keys *keys, bool has_pairs, struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = context->write.budget};
    struct binder binder = dml_binder(context, &arena);
    struct matching_rows rows;
    TRY(orphans_match(watch, keys, has_pairs, &binder, &rows, err));
    ARRAY_PUSH(&arena, &binder.tables, watch->child);
    TRY(feed_first_row(context, &binder, rows.root, &rows.keys,
                       (struct row_listener){report_orphan, (void *)watch}, err));
out:
    arena_release(&arena);
    return rc;
}

static int check_whole_table(const struct dml_context *context, const struct reference_watch *watch,
                             struct arena *arena, struct error *err) {
    if (!watch->is_of_parent)
        PROPAGATE(txn_lock_table(context->write.txn, watch->parent, LOCK_SHARED, err));
    struct binder binder = dml_binder(context, arena);
    struct logical *child = logical_scan(arena, &binder.columns, watch->child);
    struct logical *parent = logical_scan(arena, &binder.columns, watch->parent);
    struct expr_list keys = key_columns(watch, &binder, child, &watch->key->columns), present = {0};
    struct expr_list parent_keys = key_columns(watch, &binder, parent, &watch->key->parent_columns);
    ARRAY_FOR_EACH (key, &keys)
        ARRAY_PUSH(arena, &present, expr_not(arena, expr_is_null(arena, *key)));
    if (watch->key->matches_full)
        present = expr_list_of(arena, expr_junction(arena, EXPR_OR, present), NULL);
    struct logical *orphans = logical_join(arena, JOIN_ANTI, logical_filter(arena, child, present),
                                           parent, equate(arena, &keys, parent_keys.items));
    ARRAY_PUSH(arena, &binder.tables, watch->child);
    return feed_first_row(context, &binder, orphans, &keys,
                          (struct row_listener){report_orphan, (void *)watch}, err);
}

/* Fills the key's columns in a row of the table that has the parent's index. */
static bool place_key(const struct reference_watch *watch, const struct index_def *index,
                      const struct row_form *form, const struct value *key, struct value *row) {
    bool could_exist = true;
    for (uint32_t i = 0; i < index->columns.count; i++) {
        uint32_t column = watch->key->parent_columns.items[i];
        uint32_t position =
            index->hidden_table ? (uint32_t)id_list_find(&index->columns, column) : column;
        enum type_id type = form->types[position].id;
        row[position] = key[i];
        could_exist &= !type_is_integer(type) || integer_fits_type(key[i].integer, type);
    }
    return could_exist;
}

/* Locks each suspect in the parent, and lists those that no row has. */
static int find_missing(const struct dml_context *context, const struct reference_watch *watch,
                        struct arena *arena, struct encoded_keys *missing, struct error *err) {
    const struct index_def *index = table_index(watch->parent, watch->key->parent_index_id);
    const struct table_def *table =
        index->hidden_table ? catalog_table(txn_catalog(context->write.txn), index->hidden_table)
                            : watch->parent;
    if (!table)
        return FAIL(err, SQLSTATE_STALE_PLAN, "index \"%s\" has changed", index->name);
    int rc = 0;
    struct row_form form = row_form_of(table, arena);
    struct row_queue locks = row_queue_of(&context->write, &form);
    struct value key[MAX_INDEX_PARTS], *row = ARENA_ARRAY(arena, struct value, form.column_count);
    struct encoded_keys asked = {0};
    bool met_change = false;
    ARRAY_FOR_EACH (suspect, &watch->suspects.keys) {
        TRY(decode_key(watch, *suspect, key, err));
        bool could_exist = place_key(watch, index, &form, key, row);
        ARRAY_PUSH(arena, could_exist ? &asked : missing, *suspect);
        if (could_exist)
            TRY(row_queue_add(&locks, ROW_LOCK_KEY_SHARED, row, err));
    }
    TRY(row_queue_send(&locks, (struct send_options){0}, &met_change, err));
    for (uint32_t i = 0; i < asked.count; i++)
        if (locks.operations.items[i].outcome != ROW_DONE)
            ARRAY_PUSH(arena, missing, asked.items[i]);
out:
    row_queue_release(&locks);
    return rc;
}

int orphans_check(const struct dml_context *context, const struct reference_watch *watch,
                  struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = context->write.budget};
    struct encoded_keys missing = {0};
    if (watch->suspects.has_overflowed)
        TRY(check_whole_table(context, watch, &arena, err));
    else
        TRY(find_missing(context, watch, &arena, &missing, err));
    if (missing.count > 0)
        TRY(orphans_refuse_keys(context, watch, &missing, false, err));
out:
    arena_release(&arena);
    return rc;
}

int dml_check_foreign_key(const struct dml_context *context, const struct table_def *child,
                          const struct foreign_key_def *key, struct error *err) {
    struct arena arena = {.budget = context->write.budget};
    const struct table_def *parent = catalog_table(txn_catalog(context->write.txn), key->parent_id);
    struct reference_watch watch = {.child = child,
                                    .parent = parent,
                                    .key = key,
                                    .types = foreign_key_types(key, parent, &arena)};
    int rc = check_whole_table(context, &watch, &arena, err);
    arena_release(&arena);
    return rc;
}
