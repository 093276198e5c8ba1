#include "sql/dml/references.h"

#include <stdlib.h>

#include "sql/dml/orphans.h"
#include "sql/dml/statement.h"

/* The most deleted keys that one action's plan holds. */
#define KEYS_PER_ACTION 65536
/* In place of a foreign key's id. */
#define ALL_KEYS 0

/* Keeps no definition, so it can outlive the statement. A suspect that a rollback has cleared of
 * suspicion simply passes. */
struct pending_check {
    uint64_t child_id, key_id;
    uint64_t parent_store_id; /* Another one may mean that the keys have other types. */
    bool is_of_parent;
    struct suspect_keys suspects;
};

struct check_list {
    ARRAY_FIELDS(struct pending_check);
};

struct timing {
    uint64_t key_id;
    bool is_deferred;
};

struct deferred_checks {
    struct check_list checks;
    ARRAY(struct timing) timings; /* The last that applies counts. */
};

static void clear_checks(struct check_list *checks) {
    ARRAY_FOR_EACH (check, checks)
        key_set_release(&check->suspects.seen);
    free(checks->items);
    *checks = (struct check_list){0};
}

static bool is_deferred(const struct deferred_checks *deferred, const struct foreign_key_def *key) {
    bool result = key->is_deferred;
    ARRAY_FOR_EACH (timing, &deferred->timings)
        if (timing->key_id == ALL_KEYS || timing->key_id == key->id)
            result = timing->is_deferred;
    return key->is_deferrable && result;
}

static struct pending_check *check_for(struct check_list *checks,
                                       const struct reference_watch *watch) {
    ARRAY_FOR_EACH (check, checks)
        if (check->key_id == watch->key->id && check->is_of_parent == watch->is_of_parent &&
            check->parent_store_id == watch->parent->store_id)
            return check;
    ARRAY_PUSH(NULL, checks,
               {watch->child->id,
                watch->key->id,
                watch->parent->store_id,
                watch->is_of_parent,
                {.seen.arena.budget = watch->suspects.seen.arena.budget}});
    return &checks->items[checks->count - 1];
}

static int add_suspects(struct check_list *checks, const struct reference_watch *watch,
                        struct error *err) {
    if (watch->suspects.keys.count == 0)
        return 0;
    struct suspect_keys *suspects = &check_for(checks, watch)->suspects;
    suspects->has_overflowed |= watch->suspects.has_overflowed;
    ARRAY_FOR_EACH (key, &watch->suspects.keys)
        PROPAGATE(suspect_keys_add(suspects, *key, !watch->key->is_unvalidated, err));
    return 0;
}

/* False if the foreign key has been dropped. */
static bool find_watch(const struct catalog *catalog, const struct pending_check *check,
                       struct arena *arena, struct reference_watch *out) {
    const struct table_def *child = catalog_table(catalog, check->child_id);
    for (uint32_t i = 0; child && i < child->foreign_keys.count; i++) {
        const struct foreign_key_def *key = &child->foreign_keys.items[i];
        if (key->id != check->key_id)
            continue;
        const struct table_def *parent = catalog_table(catalog, key->parent_id);
        *out = (struct reference_watch){.child = child,
                                        .parent = parent,
                                        .key = key,
                                        .types = foreign_key_types(key, parent, arena),
                                        .is_of_parent = check->is_of_parent,
                                        .suspects = check->suspects};
        out->suspects.has_overflowed |= parent->store_id != check->parent_store_id;
        return true;
    }
    return false;
}

static int run_checks(const struct dml_context *context, const struct check_list *checks,
                      bool skips_deferred, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    ARRAY_FOR_EACH (check, checks) {
        struct reference_watch watch;
        if (find_watch(txn_catalog(context->write.txn), check, &arena, &watch) &&
            !(skips_deferred && is_deferred(context->deferred_checks, watch.key)))
            TRY(orphans_check(context, &watch, err));
    }
out:
    arena_release(&arena);
    return rc;
}

/* Actions */

struct enforcement {
    const struct dml_context *context;
    ARRAY(struct reference_log *) logs; /* Of actions that have run; NULL once it is dealt with. */
    struct check_list checks;
};

static int bind_new_values(struct dml *dml, const struct reference_watch *watch,
                           enum key_action action, const struct matching_rows *rows,
                           struct error *err) {
    struct binder *binder = dml->binder;
    for (uint32_t i = 0; i < watch->key->columns.count; i++) {
        struct assignment value = {.column = watch->key->columns.items[i]};
        const struct column_def *column = &watch->child->columns.items[value.column];
        value.expr = action == KEY_CASCADE ? rows->new_keys.items[i]
                                           : expr_constant(binder->arena, column->type, NULL_VALUE);
        PROPAGATE(action == KEY_SET_DEFAULT
                      ? bind_default(binder, column, &value.expr, err)
                      : coerce_to_column(binder, &value.expr, column, -1, err));
        ARRAY_PUSH(binder->arena, &dml->values, value);
    }
    dml->first_returned =
        logical_scan(binder->arena, &binder->columns, watch->child)->columns.items[0];
    return 0;
}

static int change_children(struct enforcement *enforcement, const struct reference_watch *watch,
                           const struct encoded_keys *keys, bool is_update, struct arena *arena,
                           struct error *err) {
    const struct dml_context *context = enforcement->context;
    enum key_action action = is_update ? watch->key->on_update : watch->key->on_delete;
    if (action == KEY_RESTRICT)
        return orphans_refuse_keys(context, watch, keys, is_update, err);
    struct binder binder = dml_binder(context, arena);
    const struct table_def *child = catalog_table(binder.catalog, watch->child->id);
    if (!child || child->version != watch->child->version)
        return FAIL(err, SQLSTATE_STALE_PLAN, "table \"%s\" has changed", watch->child->name);
    struct matching_rows rows;
    PROPAGATE(orphans_match(watch, keys, is_update, &binder, &rows, err));
    bool deletes = action == KEY_CASCADE && !is_update;
    struct dml dml = {.description.kind = deletes ? DML_DELETE : DML_UPDATE,
                      .binder = &binder,
                      .source = rows.root,
                      .reads_latest = true};
    ARRAY_PUSH(arena, &binder.tables, watch->child);
    PROPAGATE(bind_write_target(&binder, watch->child, &dml.target, err));
    ARRAY_PUSH(arena, &dml.found, {.target = dml.target, .scan = rows.scan});
    if (!deletes)
        PROPAGATE(bind_new_values(&dml, watch, action, &rows, err));
    const struct value *parameters;
    struct dml_result result;
    PROPAGATE(dml_parameter_values(context, &binder, &parameters, err));
    int rc = dml_change_rows(context, &dml, parameters, &result, err);
    if (dml.target->references)
        ARRAY_PUSH(NULL, &enforcement->logs, dml.target->references);
    return rc;
}

static int run_actions(struct enforcement *enforcement, const struct reference_watch *watch,
                       struct error *err) {
    int rc = 0;
    struct arena arena = {.budget = enforcement->context->write.budget};
    for (uint32_t done = 0; done < watch->deleted.count; done += KEYS_PER_ACTION) {
        struct encoded_keys part = {.items = watch->deleted.items + done,
                                    .count = MIN(watch->deleted.count - done, KEYS_PER_ACTION)};
        TRY(change_children(enforcement, watch, &part, false, &arena, err));
        arena_reset(&arena);
    }
    /* All at once, since one row's new key may be another's old one. */
    if (watch->updated.count > 0)
        TRY(change_children(enforcement, watch, &watch->updated, true, &arena, err));
out:
    arena_release(&arena);
    return rc;
}

static int follow_log(struct enforcement *enforcement, const struct reference_log *log,
                      struct error *err) {
    struct deferred_checks *deferred = enforcement->context->deferred_checks;
    ARRAY_FOR_EACH (watch, &log->watches) {
        PROPAGATE(run_actions(enforcement, watch, err));
        PROPAGATE(add_suspects(is_deferred(deferred, watch->key) ? &deferred->checks
                                                                 : &enforcement->checks,
                               watch, err));
    }
    return 0;
}

int references_enforce(const struct dml_context *context, const struct reference_log *log,
                       struct error *err) {
    if (!log)
        return 0;
    int rc = 0;
    struct enforcement enforcement = {.context = context};
    TRY(follow_log(&enforcement, log, err));
    for (uint32_t i = 0; i < enforcement.logs.count; i++) {
        TRY(follow_log(&enforcement, enforcement.logs.items[i], err));
        reference_log_destroy(enforcement.logs.items[i]);
        enforcement.logs.items[i] = NULL;
    }
    TRY(run_checks(context, &enforcement.checks, false, err));
out:
    ARRAY_FOR_EACH (left, &enforcement.logs)
        reference_log_destroy(*left);
    free(enforcement.logs.items);
    clear_checks(&enforcement.checks);
    return rc;
}

/* Deferring */

struct deferred_checks *deferred_checks_create(void) {
    return NEW(struct deferred_checks);
}

void deferred_checks_destroy(struct deferred_checks *checks) {
    if (!checks)
        return;
    clear_checks(&checks->checks);
    free(checks->timings.items);
    free(checks);
}

bool deferred_checks_are_due(const struct deferred_checks *checks) {
    return checks->checks.count > 0;
}

void deferred_checks_clear(struct deferred_checks *checks) {
    clear_checks(&checks->checks);
    checks->timings.count = 0;
}

int deferred_checks_run(const struct dml_context *context, struct error *err) {
    return run_checks(context, &context->deferred_checks->checks, false, err);
}

static int time_keys_in(const struct dml_context *context, const struct table_def *schema,
                        const char *name, bool defers, bool *is_found, struct error *err) {
    const struct catalog *catalog = txn_catalog(context->write.txn);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        ARRAY_FOR_EACH (key, &catalog_at(catalog, i)->foreign_keys) {
            if (catalog_at(catalog, i)->schema_id != schema->id || strcmp(key->name, name) != 0)
                continue;
            if (defers && !key->is_deferrable)
                return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "constraint \"%s\" is not deferrable",
                            name);
            ARRAY_PUSH(NULL, &context->deferred_checks->timings, {key->id, defers});
            *is_found = true;
        }
    }
    return 0;
}

int deferred_checks_set(const struct dml_context *context,
                        const PgQuery__ConstraintsSetStmt *statement, struct arena *arena,
                        struct error *err) {
    struct deferred_checks *deferred = context->deferred_checks;
    if (statement->n_constraints == 0)
        ARRAY_PUSH(NULL, &deferred->timings, {ALL_KEYS, statement->deferred});
    for (size_t i = 0; i < statement->n_constraints; i++) {
        const PgQuery__RangeVar *name = statement->constraints[i]->range_var;
        struct search_path path = context->search_path;
        bool is_qualified = name->schemaname[0] != '\0', is_found = false;
        path.setting = is_qualified ? names_quote(name->schemaname, arena) : path.setting;
        struct schema_list schemas =
            names_schemas(txn_catalog(context->write.txn), &path, !is_qualified, arena);
        for (uint32_t k = 0; k < schemas.count && !is_found; k++)
            PROPAGATE(time_keys_in(context, schemas.items[k], name->relname, statement->deferred,
                                   &is_found, err));
        if (!is_found)
            return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "constraint \"%s\" does not exist",
                        name->relname);
    }
    return run_checks(context, &deferred->checks, true, err);
}
