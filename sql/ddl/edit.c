#include "sql/ddl/edit.h"

#include "engine/write/index_table.h"
#include "sql/dml/statement.h"

int edit_begin(struct ddl *ddl, uint64_t id, struct edit *out, struct error *err) {
    const struct table_def *old = ddl_table(ddl, id);
    if (!old)
        return FAIL(err, SQLSTATE_STALE_PLAN, "a table was dropped during the statement");
    *out = (struct edit){.ddl = ddl, .old = old, .table = table_def_copy(old, ddl->arena)};
    return ddl_lock(ddl, old, err);
}

static bool lists_are_equal(const struct id_list *a, const struct id_list *b) {
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

static bool needs_new_store(const struct edit *edit) {
    const struct table_def *old = edit->old, *table = edit->table;
    return !old || edit->is_empty || edit->rewrites || old->is_replicated != table->is_replicated ||
           !lists_are_equal(&old->key, &table->key) ||
           !lists_are_equal(&old->fragment_key, &table->fragment_key);
}

static int define_hidden_table(struct edit *edit, const struct index_def *index,
                               struct table_def **out, struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct binder binder = ddl_binder(ddl);
    struct expr_list sources = {0};
    PROPAGATE(bind_index_parts(&binder, edit->table, index, &sources, err));
    struct column_def *parts = ARENA_ARRAY(ddl->arena, struct column_def, sources.count);
    for (uint32_t i = 0; i < sources.count; i++)
        parts[i] = (struct column_def){
            .name = index->parts.items[i].sql
                        ?: edit->table->columns.items[index->columns.items[i]].name,
            .type = sources.items[i]->type};
    *out = index_table_define(edit->table, index, parts, ddl->arena);
    return 0;
}

/* Messages about an index take their names from its hidden table. */
static bool has_same_names(const struct table_def *a, const struct table_def *b) {
    bool is_same = a->schema_id == b->schema_id && strcmp(a->name, b->name) == 0;
    for (uint32_t i = 0; i < a->columns.count; i++)
        is_same &= strcmp(a->columns.items[i].name, b->columns.items[i].name) == 0;
    return is_same;
}

static int put_hidden_table(struct edit *edit, struct index_def *index, struct error *err) {
    struct ddl *ddl = edit->ddl;
    const struct table_def *existing = ddl_table(ddl, index->hidden_table);
    struct table_def *hidden;
    PROPAGATE(define_hidden_table(edit, index, &hidden, err));
    if (existing && has_same_names(existing, hidden))
        return 0;
    if (existing) {
        hidden->version = existing->version;
        hidden->store_id = existing->store_id;
    } else {
        PROPAGATE(ddl_new_id(ddl, &index->hidden_table, err));
        PROPAGATE(ddl_new_id(ddl, &hidden->store_id, err));
    }
    hidden->id = index->hidden_table;
    return txn_put_table(ddl->txn, hidden, err);
}

static int settle_hidden_tables(struct edit *edit, bool has_new_store, struct error *err) {
    ARRAY_FOR_EACH (index, &edit->table->indexes)
        if (has_new_store || !layout_needs_hidden_table(edit->table, index))
            index->hidden_table = 0;
    for (uint32_t i = 0; edit->old && i < edit->old->indexes.count; i++) {
        const struct index_def *old = &edit->old->indexes.items[i];
        const struct index_def *kept = table_index(edit->table, old->id);
        if (old->hidden_table && (!kept || !kept->hidden_table))
            PROPAGATE(txn_drop_table(edit->ddl->txn, ddl_table(edit->ddl, old->hidden_table), err));
    }
    ARRAY_FOR_EACH (index, &edit->table->indexes)
        if (layout_needs_hidden_table(edit->table, index))
            PROPAGATE(put_hidden_table(edit, index, err));
    return 0;
}

static const struct foreign_key_def *find_key(const struct table_def *table, uint64_t id) {
    for (uint32_t i = 0; table && i < table->foreign_keys.count; i++)
        if (table->foreign_keys.items[i].id == id)
            return &table->foreign_keys.items[i];
    return NULL;
}

static void list_as_child(struct table_def *parent, const struct table_def *child,
                          struct arena *arena) {
    int position = id_list_find(&parent->children, (uint32_t)child->id);
    if (position >= 0)
        ARRAY_REMOVE(&parent->children, &parent->children.items[position]);
    ARRAY_FOR_EACH (key, &child->foreign_keys)
        if (key->parent_id == parent->id)
            id_list_add(arena, &parent->children, (uint32_t)child->id);
}

static void add_parents_of_lost_keys(const struct table_def *from, const struct table_def *to,
                                     struct arena *arena, struct id_list *parents) {
    for (uint32_t i = 0; from && i < from->foreign_keys.count; i++)
        if (!find_key(to, from->foreign_keys.items[i].id))
            id_list_add(arena, parents, (uint32_t)from->foreign_keys.items[i].parent_id);
}

/* A parent gets a new version even if its list stays, so that none writes it unaware of a key. */
static int tell_parents(struct edit *edit, struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct id_list parents = {0};
    add_parents_of_lost_keys(edit->old, edit->table, ddl->arena, &parents);
    add_parents_of_lost_keys(edit->table, edit->old, ddl->arena, &parents);
    ARRAY_FOR_EACH (id, &parents) {
        if (*id == edit->table->id) {
            list_as_child(edit->table, edit->table, ddl->arena);
            continue;
        }
        struct edit parent;
        PROPAGATE(edit_begin(ddl, *id, &parent, err));
        list_as_child(parent.table, edit->table, ddl->arena);
        PROPAGATE(txn_put_table(ddl->txn, parent.table, err));
    }
    return 0;
}

static bool was_valid(const struct table_def *old, const struct check_def *check) {
    ARRAY_FOR_EACH (earlier, &old->checks)
        if (earlier->id == check->id)
            return !earlier->is_unvalidated;
    return false;
}

static int check_rows(const struct edit *edit, const struct table_def *table, struct error *err) {
    const struct dml_context *context = edit->ddl->context;
    const struct table_def *old = edit->old;
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].not_null &&
            (i >= old->columns.count || !old->columns.items[i].not_null))
            PROPAGATE(dml_check_not_null(context, table, i, err));
    ARRAY_FOR_EACH (check, &table->checks)
        if (!check->is_unvalidated && !was_valid(old, check))
            PROPAGATE(dml_check_constraint(context, table, check, err));
    ARRAY_FOR_EACH (index, &table->indexes) {
        const struct index_def *earlier = table_index(old, index->id);
        if (index->hidden_table && (!earlier || !earlier->hidden_table))
            PROPAGATE(dml_fill_index(context, table, index, err));
    }
    return 0;
}

static int check_new_keys(const struct edit *edit, const struct table_def *table,
                          struct error *err) {
    ARRAY_FOR_EACH (key, &table->foreign_keys) {
        const struct foreign_key_def *earlier = find_key(edit->old, key->id);
        if (!key->is_unvalidated && (!earlier || earlier->is_unvalidated))
            PROPAGATE(dml_check_foreign_key(edit->ddl->context, table, key, err));
    }
    return 0;
}

/* The rows were there first, so it is the index that fails. */
static int blame_index(int rc, struct error *err) {
    if (rc == 0 || !error_is(err, SQLSTATE_UNIQUE_VIOLATION))
        return rc;
    struct error cause = *err;
    const char *end = strrchr(cause.detail, ')');
    error_set(err, SQLSTATE_UNIQUE_VIOLATION, "could not create unique index \"%s\"",
              cause.constraint);
    if (end)
        error_detail(err, "%.*s) is duplicated.", (int)(end - cause.detail), cause.detail);
    memcpy(err->constraint, cause.constraint, sizeof err->constraint);
    return rc;
}

int edit_finish(struct edit *edit, struct error *err) {
    struct ddl *ddl = edit->ddl;
    struct table_def *table = edit->table;
    if (table->kind != TABLE_ORDINARY)
        return txn_put_table(ddl->txn, table, err);
    layout_settle_keys(table, ddl->arena);
    bool has_new_store = needs_new_store(edit);
    if (has_new_store)
        PROPAGATE(ddl_new_id(ddl, &table->store_id, err));
    PROPAGATE(settle_hidden_tables(edit, has_new_store, err));
    PROPAGATE(tell_parents(edit, err));
    PROPAGATE(txn_put_table(ddl->txn, table, err));
    if (edit->is_empty)
        return 0;

    const struct table_def *stored = ddl_table(ddl, table->id);
    PROPAGATE(blame_index(
        has_new_store ? dml_rewrite_table(ddl->context, edit->old, stored, &edit->conversion, err)
                      : check_rows(edit, stored, err),
        err));
    return check_new_keys(edit, stored, err);
}
