/* engine/run/lineup.h: who does what in one attempt. The gateway draws it up, and every module
 * works out the same stages' members and tasks from it. */
#pragma once

#include "engine/query.h"
#include "engine/run/tasks.h"
#include "storage/scan.h"

struct lineup_cluster {
    uint32_t cluster;
    uint64_t index;
    struct id_list modules;
    struct task_ranges delivered; /* Streamed in earlier attempts, and not to be done again. */
};

struct lineup {
    uint32_t gateway;
    uint64_t timestamp, txn_id, query_id;
    enum stealing stealing;
    bool uses_simd;
    /* The plan's first stage is a plain scan, whose rows go to the client a task at a time. */
    bool streams;
    bool forces_spills;
    /* Memory ran out in an earlier attempt: tasks are fragments, and no join shares its table. */
    bool is_frugal;
    /* The first also does the stages that need just one. */
    ARRAY(struct lineup_cluster) clusters;
    struct id_list owners; /* For each fragment, who starts on it; NO_MODULE if nobody does. */
};

/* Gives each fragment to its home, or else to another of its cluster's modules in the lineup. */
void lineup_assign_owners(struct lineup *lineup, const struct fragment_map *map,
                          struct arena *arena);
void lineup_encode(struct buffer *out, const struct lineup *lineup);
/* Fails the reader if it is malformed. Either way the caller ends it with lineup_release. */
void lineup_decode(struct reader *in, const struct config *config, struct arena *arena,
                   struct lineup *lineup);
void lineup_release(struct lineup *lineup);
bool lineup_has_delivered(const struct lineup *lineup);
/* NULL if the module does no tasks. */
struct lineup_cluster *lineup_cluster_of(const struct lineup *lineup, uint32_t module);

/* The stages that this one reads. */
struct id_list stage_inputs(const struct stage *stage, struct arena *arena);
bool stage_reads_repartition(const struct plan *plan, const struct stage *stage);
bool stage_runs_in_one_cluster(const struct plan *plan, const struct stage *stage);
bool stage_has_fragment(const struct stage *stage, uint32_t fragment);
/* The modules that run it. */
struct id_list stage_members(const struct lineup *lineup, const struct plan *plan,
                             const struct stage *stage, struct arena *arena);
/* Its tasks in the module's cluster. own gets those that the module starts with. */
struct task_list stage_tasks(const struct lineup *lineup, const struct plan *plan,
                             const struct stage *stage, uint32_t module,
                             struct pinned_table *const *tables, struct arena *arena,
                             struct task_ranges *own);
