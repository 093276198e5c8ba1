#include "engine/write/reference_log.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/expr/program.h"
#include "engine/write/index_table.h"
#include "types/format.h"
#include "types/row.h"

#define MAX_SUSPECTS 4096

static int keep_key(struct encoded_keys *keys, struct bytes key, struct arena *arena,
                    struct error *err) {
    void *copy = arena_alloc(arena, key.size, err);
    if (!copy)
        return -1;
    ARRAY_PUSH(arena, keys, {memcpy(copy, key.data, key.size), key.size});
    return 0;
}

int suspect_keys_add(struct suspect_keys *suspects, struct bytes key, bool may_overflow,
                     struct error *err) {
    if (suspects->has_overflowed || key_set_has(&suspects->seen, key))
        return 0;
    suspects->has_overflowed = may_overflow && suspects->keys.count >= MAX_SUSPECTS;
    PROPAGATE(key_set_add(&suspects->seen, key, err));
    return keep_key(&suspects->keys, key, &suspects->seen.arena, err);
}

struct type *foreign_key_types(const struct foreign_key_def *key, const struct table_def *parent,
                               struct arena *arena) {
    struct type *types = ARENA_ARRAY(arena, struct type, key->columns.count);
    for (uint32_t i = 0; i < key->columns.count; i++) {
        enum type_id type = parent->columns.items[key->parent_columns.items[i]].type.id;
        types[i] = type_of(type_is_integer(type) ? TYPE_INT8 : type);
    }
    return types;
}

static void watch_key(struct reference_log *log, const struct table_def *child,
                      const struct table_def *parent, const struct foreign_key_def *key,
                      bool is_of_parent) {
    ARRAY_PUSH(&log->arena, &log->watches,
               {.child = child,
                .parent = parent,
                .key = key,
                .types = foreign_key_types(key, parent, &log->arena),
                .is_of_parent = is_of_parent,
                .suspects.seen.arena.budget = log->arena.budget});
}

struct reference_log *reference_log_create(const struct catalog *catalog,
                                           const struct table_def *table, struct budget *budget) {
    if (table->foreign_keys.count == 0 && table->children.count == 0)
        return NULL;
    struct reference_log *log = NEW(struct reference_log);
    log->arena.budget = log->scratch.budget = budget;
    ARRAY_FOR_EACH (key, &table->foreign_keys)
        watch_key(log, table, catalog_table(catalog, key->parent_id), key, false);
    ARRAY_FOR_EACH (id, &table->children) {
        const struct table_def *child = catalog_table(catalog, *id);
        ARRAY_FOR_EACH (key, &child->foreign_keys)
            if (key->parent_id == table->id)
                watch_key(log, child, table, key, true);
    }
    return log;
}

void reference_log_destroy(struct reference_log *log) {
    if (!log)
        return;
    ARRAY_FOR_EACH (watch, &log->watches)
        key_set_release(&watch->suspects.seen);
    buffer_release(&log->encoded);
    arena_release(&log->scratch);
    arena_release(&log->arena);
    free(log);
}

static const struct id_list *columns_of(const struct reference_watch *watch) {
    return watch->is_of_parent ? &watch->key->parent_columns : &watch->key->columns;
}

static const struct table_def *table_of(const struct reference_watch *watch) {
    return watch->is_of_parent ? watch->parent : watch->child;
}

void foreign_key_report(const struct reference_watch *watch, const struct value *key,
                        struct error *err) {
    const struct id_list *columns = columns_of(watch);
    const char *name = watch->key->name, *child = watch->child->name, *parent = watch->parent->name;
    struct buffer names = {0}, values = {0};
    bool has_null = false;
    for (uint32_t i = 0; i < columns->count; i++) {
        buffer_format(&names, i > 0 ? ", %s" : "%s",
                      table_of(watch)->columns.items[columns->items[i]].name);
        buffer_text(&values, i > 0 ? ", " : "");
        has_null |= key[i].is_null;
        if (!key[i].is_null)
            value_print(&values, watch->types[i].id, &key[i]);
    }
    if (watch->is_of_parent)
        error_set(
            err, SQLSTATE_FOREIGN_KEY_VIOLATION,
            "update or delete on table \"%s\" violates foreign key constraint \"%s\" on table \"%s\"",
            parent, name, child);
    else
        error_set(err, SQLSTATE_FOREIGN_KEY_VIOLATION,
                  "insert or update on table \"%s\" violates foreign key constraint \"%s\"", child,
                  name);
    if (has_null)
        error_detail(err, "MATCH FULL does not allow mixing of null and nonnull key values.");
    else
        error_detail(err, "Key (%s)=(%s) is %s table \"%s\".", buffer_terminate(&names),
                     buffer_terminate(&values),
                     watch->is_of_parent ? "still referenced from" : "not present in",
                     watch->is_of_parent ? child : parent);
    snprintf(err->constraint, sizeof err->constraint, "%s", name);
    buffer_release(&names);
    buffer_release(&values);
}

static uint32_t count_nulls(const struct value *key, uint32_t count) {
    uint32_t nulls = 0;
    for (uint32_t i = 0; i < count; i++)
        nulls += key[i].is_null;
    return nulls;
}

static int encode_key(struct reference_log *log, const struct reference_watch *watch,
                      const struct value *key, struct bytes *out, struct error *err) {
    log->encoded.size = 0;
    row_encode(&log->encoded, watch->types, key, watch->key->columns.count);
    *out = buffer_view(&log->encoded);
    return buffer_check(&log->encoded, err);
}

static int convert_to_parent(struct reference_log *log, const struct reference_watch *watch,
                             struct value *key, struct error *err) {
    for (uint32_t i = 0; i < watch->key->columns.count; i++) {
        struct type type = watch->child->columns.items[watch->key->columns.items[i]].type;
        if (type.id == watch->types[i].id || type_is_integer(watch->types[i].id))
            continue;
        struct expr *cast = expr_new(&log->scratch, EXPR_CAST, watch->types[i]);
        ARRAY_PUSH(&log->scratch, &cast->arguments, expr_constant(&log->scratch, type, key[i]));
        PROPAGATE(expr_evaluate(cast, NULL, NULL, &log->scratch, &key[i], err));
    }
    return 0;
}

static int note_new_child(struct reference_log *log, struct reference_watch *watch,
                          struct value *key, struct error *err) {
    uint32_t width = watch->key->columns.count, nulls = count_nulls(key, width);
    if (nulls == width || (nulls > 0 && !watch->key->matches_full))
        return 0;
    arena_reset(&log->scratch);
    PROPAGATE(convert_to_parent(log, watch, key, err));
    if (nulls > 0) {
        foreign_key_report(watch, key, err);
        return -1;
    }
    struct bytes encoded;
    PROPAGATE(encode_key(log, watch, key, &encoded, err));
    return suspect_keys_add(&watch->suspects, encoded, !watch->key->is_unvalidated, err);
}

/* new_key is NULL if the row was deleted. */
static int note_lost_parent(struct reference_log *log, struct reference_watch *watch,
                            const struct value *old_key, const struct value *new_key,
                            struct error *err) {
    enum key_action action = new_key ? watch->key->on_update : watch->key->on_delete;
    struct bytes encoded;
    if (count_nulls(old_key, watch->key->columns.count) > 0)
        return 0;
    PROPAGATE(encode_key(log, watch, old_key, &encoded, err));
    /* The default may be the very key that has gone. */
    if (action == KEY_NO_ACTION || action == KEY_SET_DEFAULT)
        PROPAGATE(suspect_keys_add(&watch->suspects, encoded, !watch->key->is_unvalidated, err));
    if (action == KEY_NO_ACTION)
        return 0;
    PROPAGATE(keep_key(new_key ? &watch->updated : &watch->deleted, encoded, &log->arena, err));
    if (!new_key)
        return 0;
    PROPAGATE(encode_key(log, watch, new_key, &encoded, err));
    return keep_key(&watch->updated, encoded, &log->arena, err);
}

int reference_log_note(struct reference_log *log, const struct value *old, const struct value *row,
                       struct error *err) {
    ARRAY_FOR_EACH (watch, &log->watches) {
        const struct id_list *columns = columns_of(watch);
        struct value old_key[MAX_INDEX_PARTS] = {0}, new_key[MAX_INDEX_PARTS] = {0};
        bool is_same = old && row;
        for (uint32_t i = 0; i < columns->count; i++) {
            uint32_t column = columns->items[i];
            old_key[i] = old ? old[column] : NULL_VALUE;
            new_key[i] = row ? row[column] : NULL_VALUE;
            is_same &= values_are_alike(table_of(watch)->columns.items[column].type.id, &old_key[i],
                                        &new_key[i]);
        }
        if (!is_same)
            PROPAGATE(watch->is_of_parent
                          ? note_lost_parent(log, watch, old_key, row ? new_key : NULL, err)
                          : note_new_child(log, watch, new_key, err));
    }
    return 0;
}

int reference_log_note_columns(struct reference_log *log, const struct vector *columns,
                               uint32_t count, struct error *err) {
    ARRAY_FOR_EACH (watch, &log->watches) {
        for (uint32_t row = 0;
             !watch->is_of_parent && !watch->suspects.has_overflowed && row < count; row++) {
            struct value key[MAX_INDEX_PARTS] = {0};
            for (uint32_t i = 0; i < watch->key->columns.count; i++)
                key[i] = vector_get(&columns[watch->key->columns.items[i]], row);
            PROPAGATE(note_new_child(log, watch, key, err));
        }
    }
    return 0;
}
