/* Running a statement as a query, whose results are these, in order: the identifying columns of
 * each found row, the columns of the new row, and what the statement returns. */
#include "engine/write/changer.h"
#include "engine/write/key_set.h"
#include "sql/dml/feed.h"
#include "sql/dml/references.h"
#include "sql/dml/returned_rows.h"
#include "sql/dml/statement.h"
#include "sql/walk.h"

/* The rows of one struct found_rows, during a pass. */
struct finder {
    const struct found_rows *found;
    struct id_list positions;
    struct value *row;
    struct changer *changer;
};

struct pass {
    const struct dml_context *context;
    const struct dml *dml;
    struct arena scratch;
    uint32_t new_count; /* Of the query's results. */
    struct value *results, *new_row;
    struct returned_rows returned;

    struct finder *finders;
    struct key_set done; /* If the query may repeat rows. */
    struct buffer key;
    struct loader *loader;
    struct upsert *upsert;
};

/* Those that the changer reads of an old row. */
static struct id_list identifying_columns(const struct write_target *target, struct arena *arena) {
    struct id_list positions = {0};
    ARRAY_FOR_EACH (column, &target->form.table->key)
        id_list_add(arena, &positions, *column);
    ARRAY_FOR_EACH (index, &target->indexes)
        ARRAY_FOR_EACH (column, &index->reads)
            id_list_add(arena, &positions, *column);
    ARRAY_FOR_EACH (key, &target->form.table->foreign_keys)
        ARRAY_FOR_EACH (column, &key->columns)
            id_list_add(arena, &positions, *column);
    return positions;
}

static uint32_t new_column_count(const struct dml *dml) {
    enum dml_kind kind = dml->description.kind;
    return dml->target && kind != DML_DELETE ? dml->target->form.column_count : 0;
}

static struct expr *new_value(const struct dml *dml, uint32_t position) {
    ARRAY_FOR_EACH (value, &dml->values)
        if (value->column == position)
            return value->expr;
    ASSERT(dml->found.items); /* Only UPDATE leaves a column out. */
    return column_table_expr(&dml->binder->columns, dml->binder->arena,
                             dml->found.items[0].scan->columns.items[position]);
}

int dml_plan(const struct dml_context *context, struct dml *dml, const struct value *parameters,
             struct plan **out, struct error *err) {
    struct binder *binder = dml->binder;
    struct arena *arena = binder->arena;
    struct logical_query query = {.columns = &binder->columns};
    ARRAY_FOR_EACH (found, &dml->found) {
        struct id_list positions = identifying_columns(found->target, arena);
        ARRAY_FOR_EACH (position, &positions)
            ARRAY_PUSH(arena, &query.results, found->scan->columns.items[*position]);
    }
    struct assignment_list values = {0}, generated = {0}, returned = {0};
    for (uint32_t i = 0; i < new_column_count(dml); i++) {
        struct expr *formula = assignments_find(&dml->target->generated, i);
        if (formula)
            ARRAY_PUSH(
                arena, &generated,
                {dml->first_returned + i, expr_by_position(formula, -dml->first_returned, arena)});
        else
            ARRAY_PUSH(arena, &values, {dml->first_returned + i, new_value(dml, i)});
        ARRAY_PUSH(arena, &query.results, dml->first_returned + i);
    }
    for (uint32_t i = 0; !dml->conflict && i < dml->returning.count; i++) {
        struct expr *expr = dml->returning.items[i];
        uint32_t id = expr->kind == EXPR_COLUMN
                          ? expr->column
                          : column_table_add(&binder->columns, arena,
                                             dml->description.columns.items[i].name, expr->type);
        if (expr->kind != EXPR_COLUMN)
            ARRAY_PUSH(arena, &returned, (struct assignment){id, expr});
        ARRAY_PUSH(arena, &query.results, id);
    }
    query.root = logical_project(arena, logical_project(arena, dml->source, values), generated);
    query.root = logical_project(arena, query.root, returned);
    return plan_query(context->planner, &query, parameters, arena, out, err);
}

static int return_upserted(void *context, const struct value *row, struct error *err) {
    struct pass *pass = context;
    return returned_rows_evaluate(&pass->returned, &pass->dml->returning, row,
                                  pass->dml->target->parameters, err);
}

static int insert_rows(void *context, const struct result_rows *rows, struct error *err) {
    struct pass *pass = context;
    const struct dml *dml = pass->dml;
    uint32_t bad_row;
    arena_reset(&pass->scratch);
    PROPAGATE(target_check_columns(dml->target, rows->columns, rows->count,
                                   pass->context->write.query_options.isa, &pass->scratch, &bad_row,
                                   err));
    if (pass->upsert)
        return upsert_add(pass->upsert, rows->columns, rows->count, err);
    for (uint32_t row = 0; row < rows->count; row++) {
        vectors_get_row(rows->columns + pass->new_count, dml->returning.count, row, pass->results);
        PROPAGATE(returned_rows_add(&pass->returned, pass->results, err));
    }
    PROPAGATE(loader_add(pass->loader, rows->columns, rows->count, err));
    return loader_wait_for_room(pass->loader, err);
}

/* A row that a join gives several times is changed once. */
static int check_repeat(struct pass *pass, bool *is_repeat, struct error *err) {
    pass->key.size = 0;
    row_form_key(&pass->dml->target->form, pass->finders[0].row, &pass->key);
    PROPAGATE(buffer_check(&pass->key, err));
    *is_repeat = key_set_has(&pass->done, buffer_view(&pass->key));
    return *is_repeat ? 0 : key_set_add(&pass->done, buffer_view(&pass->key), err);
}

static int act_on_row(struct pass *pass, const struct finder *finder, struct error *err) {
    const struct found_rows *found = finder->found;
    if (pass->dml->description.kind == DML_UPDATE)
        return changer_update(finder->changer, finder->row, pass->new_row, err);
    if (pass->dml->description.kind == DML_DELETE)
        return changer_delete(finder->changer, finder->row, err);
    if (finder->row[finder->positions.items[0]].is_null) /* An outer join found no row. */
        return 0;
    return changer_lock(finder->changer, finder->row,
                        found->lock == ROW_LOCK_SHARE ? ROW_LOCK_SHARED : ROW_LOCK_EXCLUSIVE, err);
}

static int change_rows(void *context, const struct result_rows *rows, struct error *err) {
    struct pass *pass = context;
    const struct dml *dml = pass->dml;
    const struct finder *end = pass->finders + dml->found.count;
    for (uint32_t row = 0; row < rows->count; row++) {
        const struct vector *column = rows->columns;
        for (const struct finder *finder = pass->finders; finder < end; finder++)
            ARRAY_FOR_EACH (position, &finder->positions)
                finder->row[*position] = vector_get(column++, row);
        bool is_repeat = false;
        if (dml->may_repeat_rows)
            PROPAGATE(check_repeat(pass, &is_repeat, err));
        if (is_repeat)
            continue;
        vectors_get_row(column, pass->new_count, row, pass->new_row);
        for (const struct finder *finder = pass->finders; finder < end; finder++)
            PROPAGATE(act_on_row(pass, finder, err));
        vectors_get_row(column + pass->new_count, dml->returning.count, row, pass->results);
        PROPAGATE(returned_rows_add(&pass->returned, pass->results, err));
    }
    return 0;
}

static struct pass start_pass(const struct dml_context *context, const struct dml *dml,
                              const struct snapshot *snapshot) {
    struct arena *arena = dml->binder->arena;
    if (dml->target) {
        reference_log_destroy(dml->target->references);
        dml->target->references = reference_log_create(
            dml->binder->catalog, dml->target->form.table, context->write.budget);
    }
    struct pass pass = {.context = context,
                        .dml = dml,
                        .scratch.budget = context->write.budget,
                        .new_count = new_column_count(dml),
                        .results = ARENA_ARRAY(arena, struct value, dml->returning.count),
                        .new_row = ARENA_ARRAY(arena, struct value, new_column_count(dml)),
                        .returned = {.description = &dml->description, .arena = arena},
                        .finders = ARENA_ARRAY(arena, struct finder, dml->found.count),
                        .done.arena.budget = context->write.budget};
    for (uint32_t i = 0; i < dml->found.count; i++) {
        const struct found_rows *found = &dml->found.items[i];
        struct send_options options = {.snapshot = snapshot, .never_waits = found->is_nowait};
        pass.finders[i] = (struct finder){
            .found = found,
            .positions = identifying_columns(found->target, arena),
            .row = ARENA_ARRAY(arena, struct value, found->target->form.column_count),
            .changer = changer_create(&context->write, found->target, options)};
    }
    return pass;
}

static void end_pass(struct pass *pass) {
    for (uint32_t i = 0; i < pass->dml->found.count; i++)
        changer_destroy(pass->finders[i].changer);
    loader_destroy(pass->loader);
    upsert_destroy(pass->upsert);
    key_set_release(&pass->done);
    buffer_release(&pass->key);
    arena_release(&pass->scratch);
}

static int run_pass(const struct dml_context *context, const struct dml *dml,
                    const struct plan *plan, const struct snapshot *snapshot, bool *met_change,
                    struct dml_result *out, struct error *err) {
    int rc = 0;
    struct pass pass = start_pass(context, dml, snapshot);
    bool inserts = dml->description.kind == DML_INSERT;
    if (dml->conflict)
        pass.upsert = upsert_create(&context->write, dml->target, dml->conflict,
                                    (struct row_listener){return_upserted, &pass});
    else if (inserts)
        pass.loader = loader_create(&context->write, dml->target);

    TRY(feed_rows(context, plan, snapshot,
                  (struct row_consumer){inserts ? insert_rows : change_rows, &pass}, err));
    if (pass.loader)
        TRY(finish_load(context, pass.loader, err));
    for (uint32_t i = 0; i < dml->found.count; i++) {
        TRY(changer_finish(pass.finders[i].changer, err));
        *met_change |= changer_met_change(pass.finders[i].changer);
    }
    *out = returned_rows_finish(&pass.returned);
out:
    end_pass(&pass);
    return rc;
}

struct running {
    const struct dml_context *context;
    const struct dml *dml;
    struct plan *plan;
    struct id_list clusters;
    bool reads;
    struct dml_result *result;
};

static int keep_other_writers_out(void *context, struct error *err) {
    const struct running *running = context;
    const struct dml *dml = running->dml;
    struct txn *txn = running->context->write.txn;
    ARRAY_FOR_EACH (found, &dml->found)
        PROPAGATE(txn_lock_table(
            txn, found->target->form.table,
            found->lock == ROW_LOCK_SHARE ? LOCK_SHARED : LOCK_SHARED_INTENT_EXCLUSIVE, err));
    if (dml->description.kind == DML_INSERT)
        return txn_lock_table(txn, dml->target->form.table, LOCK_SHARED_INTENT_EXCLUSIVE, err);
    return 0;
}

static int read_and_run_pass(void *context, bool *met_change, struct error *err) {
    const struct running *running = context;
    const struct binder *binder = running->dml->binder;
    const struct snapshot *snapshot = &(struct snapshot){0};
    struct table_list tables = {.items = binder->tables.items, .count = binder->tables.count};
    if (running->reads)
        PROPAGATE((running->dml->reads_latest ? txn_snapshot_latest : txn_snapshot)(
            running->context->write.txn, &running->clusters, &tables, &snapshot, err));
    return run_pass(running->context, running->dml, running->plan, snapshot, met_change,
                    running->result, err);
}

int dml_change_rows(const struct dml_context *context, struct dml *dml,
                    const struct value *parameters, struct dml_result *out, struct error *err) {
    struct binder *binder = dml->binder;
    struct running running = {.context = context, .dml = dml, .result = out};
    if (dml->target) {
        dml->target->parameters = parameters;
        dml->target->row_size_limit = context->write.row_size_limit;
    }
    PROPAGATE(dml_plan(context, dml, parameters, &running.plan, err));
    running.clusters = query_clusters(context->write.engine, running.plan, binder->arena);
    running.reads = running.clusters.count > 0 || dml->found.count > 0 || binder->tables.count > 1;
    struct passes passes = {read_and_run_pass, keep_other_writers_out, &running, running.reads};
    return txn_run_passes(context->write.txn, &passes, err);
}

int dml_run(const struct dml_context *context, struct dml *dml, const struct value *parameters,
            struct dml_result *out, struct error *err) {
    int rc = dml_change_rows(context, dml, parameters, out, err);
    struct reference_log *log = dml->target ? dml->target->references : NULL;
    if (rc == 0)
        rc = references_enforce(context, log, err);
    reference_log_destroy(log);
    return rc;
}
