/* engine/run/stealing.h: the stealing protocol. A module that is running out of tasks asks the
 * others of its cluster in turn, and a victim gives away a share of the rows that it has not
 * started. Only task numbers travel. Runs on the communication thread.
 *
 * A victim forgets what it gives, so a reply that never arrives loses those tasks. The thief then
 * reports the failure, and whatever happens the gateway checks that the tasks add up. */
#pragma once

#include "engine/run/messages.h"
#include "engine/run/tasks.h"
#include "net/rpc.h"

/* Embedded in its owner, who sets the fields up to done. */
struct thief {
    struct rpc *rpc;
    struct attempt attempt;
    uint32_t stage, task_count;
    const struct id_list *modules; /* Of the cluster, this one among them. */
    /* Ends a search: with loot, with none because no module has any, or with a failure. */
    void (*done)(struct thief *thief, const struct task_ranges *loot, const struct error *failure);

    uint32_t victim;      /* Its position in modules. */
    uint32_t empty_count; /* Victims in a row that had nothing. */
    uint64_t taken_rows;
    uint64_t patience_us;
    struct rpc_call call;
    struct timer timer;
};

/* taken_rows is that of its own queue. */
void thief_search(struct thief *thief, uint64_t taken_rows);
/* done will not be called. */
void thief_stop(struct thief *thief);

struct steal_request {
    struct attempt attempt;
    uint32_t stage;
    uint64_t taken_rows;
};

struct steal_request steal_request_decode(struct reader *in);
/* Gives a share of the queue, or nothing if it is NULL. */
void steal_answer(struct rpc_request *request, const struct steal_request *steal,
                  struct task_queue *queue);
/* For a victim that does not know its tasks yet. */
void steal_answer_later(struct rpc_request *request);
