#include "engine/operators/join_build.h"

#include <pthread.h>
#include <stdlib.h>

#include "engine/operators/scan.h"
#include "engine/spill/division.h"

#define INDEX_SIZE_PER_ROW 20

struct shared_build {
    struct join_table table;
    struct budget budget;
    enum { BUILD_UNCLAIMED, BUILD_RUNNING, BUILD_DONE, BUILD_FAILED } state;
    struct error err;
};

struct shared_builds {
    const struct plan *plan;
    struct budget *budget;
    pthread_mutex_t lock;
    pthread_cond_t has_ended;
    struct shared_build *by_node[];
};

struct shared_builds *shared_builds_create(const struct plan *plan, struct budget *budget) {
    struct shared_builds *builds =
        memory_new(1, sizeof *builds + plan->node_count * sizeof(struct shared_build *));
    builds->plan = plan;
    builds->budget = budget;
    pthread_mutex_init(&builds->lock, NULL);
    pthread_cond_init(&builds->has_ended, NULL);
    return builds;
}

static void free_build(struct shared_builds *builds, uint32_t node_id) {
    if (builds->by_node[node_id])
        join_table_release(&builds->by_node[node_id]->table);
    free(builds->by_node[node_id]);
    builds->by_node[node_id] = NULL;
}

static void free_build_of(const struct plan_node *node, void *builds) {
    free_build(builds, node->id);
}

void shared_builds_end_stage(struct shared_builds *builds, const struct stage *stage) {
    plan_walk(stage->root, free_build_of, builds);
}

void shared_builds_destroy(struct shared_builds *builds) {
    if (!builds)
        return;
    for (uint32_t id = 0; id < builds->plan->node_count; id++)
        free_build(builds, id);
    pthread_cond_destroy(&builds->has_ended);
    pthread_mutex_destroy(&builds->lock);
    free(builds);
}

static struct shared_build *shared_build_of(struct shared_builds *builds,
                                            const struct plan_node *node) {
    pthread_mutex_lock(&builds->lock);
    struct shared_build *shared = builds->by_node[node->id];
    if (!shared) {
        shared = builds->by_node[node->id] = NEW(struct shared_build);
        shared->budget.parent = builds->budget;
        shared->budget.limit = SIZE_MAX;
        join_table_init(&shared->table, builds->plan, node, &shared->budget);
    }
    pthread_mutex_unlock(&builds->lock);
    return shared;
}

static void lend_keys(struct op *op, uint32_t column, const struct key_filter *keys);

static void lend_through_assignments(struct op *op, const struct assignment_list *assignments,
                                     uint32_t column, const struct key_filter *keys) {
    ARRAY_FOR_EACH (assignment, assignments)
        if (assignment->column == column && assignment->expr->kind == EXPR_COLUMN)
            lend_keys(op->children[0], assignment->expr->column, keys);
}

static void lend_through_join(struct op *op, uint32_t column, const struct key_filter *keys) {
    const struct plan_join *join = &op->node->join;
    /* A shared table outlives the keys, and is not ours to change. */
    bool may_filter_build = !((struct join_build *)op)->shared && !join->is_in;
    bool is_probed = id_list_find(&op->children[0]->node->outputs, column) >= 0;
    if (is_probed ? join->kind > JOIN_MARK : join->kind != JOIN_INNER)
        return;
    if (is_probed || may_filter_build)
        lend_keys(op->children[is_probed ? 0 : 1], column, keys);
    /* What the column cannot be, the column that it is joined to need not be. */
    ARRAY_FOR_EACH (key, &join->keys) {
        const struct expr *same = is_probed ? key->probe : key->build;
        const struct expr *other = is_probed ? key->build : key->probe;
        if (same->kind == EXPR_COLUMN && same->column == column && other->kind == EXPR_COLUMN &&
            (!is_probed || may_filter_build))
            lend_keys(op->children[is_probed ? 1 : 0], other->column, keys);
    }
}

/* Rows of op whose column is not among the keys are of no use. */
static void lend_keys(struct op *op, uint32_t column, const struct key_filter *keys) {
    const struct plan_node *node = op->node;
    if (id_list_find(&node->outputs, column) < 0)
        return;
    if (node->kind == PLAN_SCAN)
        scan_add_keys(op, column, keys);
    if (node->kind == PLAN_JOIN)
        lend_through_join(op, column, keys);
    if (node->kind == PLAN_FILTER || node->kind == PLAN_PROJECT)
        lend_keys(op->children[0], column, keys);
    if (node->kind == PLAN_PROJECT)
        lend_through_assignments(op, &node->projections, column, keys);
    if (node->kind == PLAN_AGGREGATE)
        lend_through_assignments(op, &node->aggregate.keys, column, keys);
}

void join_build_init(struct join_build *build) {
    struct op *op = &build->op;
    struct worker *worker = op->worker;
    const struct plan_join *join = &op->node->join;
    if (worker->stage->kind != STAGE_AT_GATEWAY && join->kind < JOIN_RIGHT &&
        !worker->inputs->is_frugal &&
        !plan_reads_by_fragment(op_plan(op), op->node->children.items[1])) {
        build->shared = shared_build_of(worker->inputs->builds, op->node);
        build->table = &build->shared->table;
    } else {
        build->table = &build->own_table;
        join_table_init(build->table, op_plan(op), op->node, &op->budget);
    }

    struct expr **exprs = ARENA_ARRAY(&worker->arena, struct expr *, join->keys.count);
    for (uint32_t k = 0; k < join->keys.count; k++) {
        const struct join_key *key = &join->keys.items[k];
        exprs[k] = key->build;
        if (join_drops_unmatched(join) && key->probe->kind == EXPR_COLUMN &&
            key_filter_suits(key->probe->type.id))
            lend_keys(op->children[0], key->probe->column, &build->table->filters[k]);
    }
    build->program = op_compile(op, exprs, join->keys.count);
    build->keys = ARENA_ARRAY(&worker->arena, struct vector, join->keys.count);
}

static bool has_room(const struct join_build *build) {
    const struct join_table *table = build->table;
    return worker_has_room(build->op.worker,
                           table->arena.budget->used + (size_t)table->count * INDEX_SIZE_PER_ROW);
}

/* To divide a table for each unit would take for ever, so the statement starts over, frugally. */
static int outgrow(const struct join_build *build, struct error *err) {
    if (build->shared || build->op.worker->stage->kind == STAGE_BY_UNIT)
        return FAIL(err, SQLSTATE_OUT_OF_MEMORY, "a join's table does not fit in memory");
    return OUTGROWN;
}

static int fill_table(struct join_build *build, struct error *err) {
    struct op *op = &build->op, *source = op->children[1];
    if (build->piece == 0)
        op_rewind(source);
    for (build->has_more_pieces = false; !build->has_more_pieces;) {
        PROPAGATE(op_next(source, err));
        if (source->batch.count == 0)
            break;
        PROPAGATE(program_run(build->program, &source->batch, build->keys, err));
        PROPAGATE(join_table_append(build->table, &source->batch, build->keys, err));
        if (has_room(build))
            continue;
        if (!division_is_final(op))
            return outgrow(build, err);
        build->has_more_pieces = true;
    }
    bool is_one_fragment = !build->shared && op->worker->stage->kind != STAGE_AT_GATEWAY;
    return join_table_index(build->table, op_isa(op),
                            is_one_fragment ? op->worker->inputs->fragment_count : 1, err);
}

/* Builds the shared table unless another thread has claimed it. */
static int build_shared(struct join_build *build, bool waits, struct error *err) {
    struct shared_builds *builds = build->op.worker->inputs->builds;
    struct shared_build *shared = build->shared;
    pthread_mutex_lock(&builds->lock);
    if (shared->state == BUILD_UNCLAIMED) {
        shared->state = BUILD_RUNNING;
        pthread_mutex_unlock(&builds->lock);
        int rc = fill_table(build, &shared->err);
        pthread_mutex_lock(&builds->lock);
        shared->state = rc == 0 ? BUILD_DONE : BUILD_FAILED;
        pthread_cond_broadcast(&builds->has_ended);
    }
    while (waits && shared->state == BUILD_RUNNING)
        pthread_cond_wait(&builds->has_ended, &builds->lock);
    bool has_failed = shared->state == BUILD_FAILED;
    build->is_built = shared->state == BUILD_DONE;
    pthread_mutex_unlock(&builds->lock);
    if (has_failed)
        *err = shared->err;
    return has_failed ? -1 : 0;
}

int op_help_build(struct op *op, struct error *err) {
    struct join_build *build = op->node->kind == PLAN_JOIN ? (struct join_build *)op : NULL;
    if (build && build->shared) {
        PROPAGATE(build_shared(build, false, err));
        return op_help_build(op->children[0], err);
    }
    for (uint32_t i = 0; i < op->node->children.count; i++)
        PROPAGATE(op_help_build(op->children[i], err));
    return 0;
}

int join_build_ready(struct join_build *build, struct error *err) {
    uint32_t fragment = build->op.worker->fragment;
    if (build->shared)
        return build->is_built ? 0 : build_shared(build, true, err);
    if (build->is_built && build->fragment == fragment)
        return 0;
    build->piece += build->has_more_pieces;
    if (build->has_more_pieces)
        join_table_free_memory(build->table);
    else
        join_table_clear(build->table);
    PROPAGATE(fill_table(build, err));
    build->is_built = !build->op.division;
    build->fragment = fragment;
    return 0;
}

void join_build_forget(struct join_build *build) {
    join_table_free_memory(build->table);
    build->is_built = build->has_more_pieces = false;
    build->piece = 0;
}

void join_build_release(struct join_build *build) {
    if (!build->shared)
        join_table_release(build->table);
}
