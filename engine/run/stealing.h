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
    _Atomic uint64_t *delay_us;    /* The module's: how long its steals have lately taken. */
    /* Ends a search: with loot, with none, or with a failure. */
    void (*done)(struct thief *thief, const struct task_ranges *loot, const struct error *failure);

    uint32_t victim;      /* Its position in modules. */
    uint32_t empty_count; /* Victims in a row that had nothing. */
    bool may_ask_again;   /* After a search: whether another may find more. */
    struct thief_pace pace;
    uint64_t asked_us, patience_us;
    struct rpc_call call;
    struct timer timer;
};

void thief_search(struct thief *thief, const struct task_queue *own);
/* done will not be called. */
void thief_stop(struct thief *thief);

struct steal_request {
    struct attempt attempt;
    uint32_t stage;
    struct thief_pace pace;
};

struct steal_request steal_request_decode(struct reader *in);
/* Gives a share of the queue, or nothing if it is NULL. */
void steal_answer(struct rpc_request *request, const struct steal_request *steal,
                  struct task_queue *queue, uint64_t now_us);
/* For a victim that does not know its tasks yet. */
void steal_answer_later(struct rpc_request *request);
