/* engine/operators/join_build.h: gets a join its table: built for the task's fragment, or once for
 * all the threads of the module by whichever needs it first. */
#pragma once

#include "engine/operators/join_table.h"
#include "engine/operators/operator.h"

struct shared_builds *shared_builds_create(const struct plan *plan, struct budget *budget);
/* Frees the tables of a stage that no worker uses any longer. */
void shared_builds_end_stage(struct shared_builds *builds, const struct stage *stage);
void shared_builds_destroy(struct shared_builds *builds);

/* The start of a join's struct. */
struct join_build {
    struct op op;
    struct join_table *table;
    struct shared_build *shared; /* Or NULL, and the table is own_table. */
    struct join_table own_table;
    bool is_built;
    uint32_t fragment;
    /* Rows that cannot be divided and do not fit are taken a piece at a time. */
    uint32_t piece;
    bool has_more_pieces;
    struct program *program;
    struct vector *keys;
};

/* Also lends the table's key filters to the scans below the join. */
void join_build_init(struct join_build *build);
/* Makes the table right for the task, waiting if another thread is building it; or fills it with
 * the next piece. May return OUTGROWN. */
MUST_CHECK int join_build_ready(struct join_build *build, struct error *err);
void join_build_forget(struct join_build *build);
void join_build_release(struct join_build *build);
