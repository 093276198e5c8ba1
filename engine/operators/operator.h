/* engine/operators/operator.h: one thread's copy of a stage's tree of operators.
 *
 * A parent pulls batches from its children. The thread sets the worker's fragment and unit, rewinds
 * the root, and pulls until a batch is empty: that is one task. */
#pragma once

#include "engine/expr/program.h"
#include "engine/query.h"
#include "engine/spill/parcel.h"
#include "storage/scan.h"

/* What the workers of one module share for one attempt at a statement. */
struct inputs {
    const struct plan *plan;
    struct store *store;
    uint32_t fragment_count;
    struct pinned_table **tables; /* For each scan, by node id. */
    struct shared_builds *builds;
    struct workspace *workspace;
    bool forces_spills, is_frugal; /* As in struct lineup. */
    /* Gives a stage's chunk at this position, or NULL after the last. If the stage is
     * repartitioned, only those of the fragment count. */
    int (*read_chunk)(struct inputs *inputs, uint32_t stage, uint32_t fragment, uint32_t position,
                      const struct row_chunk **out, struct error *err);
};

struct worker {
    struct inputs *inputs;
    const struct stage *stage;
    struct program_context programs;
    struct interrupt *interrupt;
    void *connection;   /* For system views. */
    struct arena arena; /* Holds the operators, and its budget pays for their rows. */

    uint32_t fragment;
    const struct unit *unit; /* All that the stage's driver reads, if tasks are units. */
    /* No task is left, so a root that runs on across tasks gives up the rows that it holds. */
    bool is_finishing;

    uint64_t *node_rows; /* Rows that each node has given, by node id. */
    uint64_t rows_scanned, units_scanned;
};

struct op;

struct op_class {
    size_t size; /* Of the struct that starts with the op. */
    /* Each but next may be NULL. */
    void (*init)(struct op *op);
    void (*rewind)(struct op *op);
    /* Fills op->batch, whose count is 0 at first and stays so at the end. */
    int (*next)(struct op *op, struct error *err);
    void (*release)(struct op *op);
    /* Frees its rows and starts afresh. Only for a class whose next may return OUTGROWN. */
    void (*forget)(struct op *op);
};

/* What next returns, before it has given a row, to have its input divided (spill/division.h). */
#define OUTGROWN 2

struct op {
    const struct op_class *class;
    const struct plan_node *node;
    struct worker *worker;
    struct op **children;
    struct batch batch;   /* Valid until the next call. */
    struct arena scratch; /* Reset before each call. */
    /* A parent that can pass over rows says so, and a filter that drops few then leaves them in
     * the batch, with a 0 in the mask. Otherwise mask is NULL. */
    bool may_mask;
    const uint8_t *mask;
    uint32_t passing_count; /* The ones in the mask. */
    struct budget budget;   /* Pays for the rows that it holds. */
    struct division *division;
    struct replay *replay; /* Set while its parent is divided, and gives rows in its place. */
};

extern const struct op_class scan_class, receive_class, values_class, series_class,
    system_view_class, filter_class, project_class, join_class, aggregate_class, sort_class,
    limit_class, append_class, window_class, recursion_class, working_rows_class;

struct op *op_create(struct worker *worker, const struct plan_node *node);
/* Readies it and its children for a task. */
void op_rewind(struct op *op);
MUST_CHECK int op_next(struct op *op, struct error *err);
/* Releases it and its children. Their structs go with the worker's arena. */
void op_release(struct op *op);

/* Makes the shared builds in the tree that no other thread has started. */
MUST_CHECK int op_help_build(struct op *op, struct error *err);
/* Whether a stage's root must be pulled once more, with is_finishing, after the last task. */
bool op_holds_rows(const struct op *root);

/* For the operators themselves. */
struct program *op_compile(struct op *op, struct expr *const *exprs, uint32_t count);
/* The op's outputs that the child gives. */
struct id_list op_outputs_from(struct op *op, const struct op *child);
/* Whether it is the root of a stage of tasks, and so may run on across them. */
bool op_spans_tasks(const struct op *op);

/* Whether one holder of rows may keep this many bytes in memory. */
bool worker_has_room(const struct worker *worker, size_t size);

/* The same for what the op holds and will come to need for it. */
static inline bool op_has_room(const struct op *op, size_t more) {
    return worker_has_room(op->worker, op->budget.used + more);
}

static inline enum isa op_isa(const struct op *op) {
    return op->worker->programs.isa;
}

static inline const struct plan *op_plan(const struct op *op) {
    return op->worker->inputs->plan;
}

static inline enum type_id op_column_type(const struct op *op, uint32_t column) {
    return op_plan(op)->column_types.items[column].id;
}

static inline int op_check_interrupt(const struct op *op, struct error *err) {
    return op->worker->interrupt->check(op->worker->interrupt, err);
}
