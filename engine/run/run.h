/* engine/run/run.h: one module's part in one attempt at a statement. Private to engine/.
 *
 * Each module starts a stage as soon as all who feed it have said that they have ended, and tells
 * those that it feeds in turn; so between stages nothing waits for the gateway. The gateway gets a
 * report from every module on every stage, and gives no row until the tasks add up.
 *
 * Three kinds of thread meet here, under the run's lock: the communication thread, compute threads
 * and, at the gateway, the client's. Whichever makes a stage ready starts it. Only the
 * communication thread sends, and only it ends the run; the others ask it to with run_poke. */
#pragma once

#include <pthread.h>

#include "cluster/replica.h"
#include "engine/operators/operator.h"
#include "engine/run/admission.h"
#include "engine/run/lineup.h"
#include "engine/run/stealing.h"
#include "engine/spill/spill.h"

struct engine {
    struct engine_parts parts;
    struct list runs;
    uint64_t *last_started; /* For each gateway, the number of its last attempt to reach us. */
    struct list early;      /* Messages that overtook their attempt's start. */
    struct peer_watcher watcher;
    struct workspace workspace;
    struct admission admission;
    atomic_uint stream_count;                           /* Of the statements at this gateway. */
    struct pool *spiller;                               /* Made when rows first overflow. */
    _Atomic uint64_t rows_scanned, units, units_stolen; /* Since the module started. */
    _Atomic uint64_t steal_delay_us;
};

struct parcel_list {
    ARRAY_FIELDS(struct parcel *);
};

/* What the gateway has been told of a stage's tasks in one cluster. */
struct task_ledger {
    struct task_ranges done;
    uint32_t task_count;
    uint64_t row_count;
    bool is_open;
};

struct stage_run {
    struct query_run *run;
    const struct stage *stage;
    uint32_t number;
    struct id_list inputs, members;
    struct id_list readers; /* The modules that run a stage that reads this one. */

    /* Its rows, for the stages here that read it. */
    struct parcel_list *parcels; /* One list, or if it is repartitioned one for each fragment. */
    uint32_t members_ended, stages_reading;
    uint32_t unwritten_count;    /* Parcels on their way to the spill file. */
    struct task_ledger *ledgers; /* At the gateway, for each cluster of the lineup. */

    /* This module's share of its work. */
    enum { STAGE_WAITING, STAGE_RUNNING, STAGE_ENDED } state;
    struct task_list tasks;
    struct task_queue queue;
    struct task_ranges done;
    uint64_t row_count; /* Of all its tasks. */
    struct list parked;
    uint32_t worker_count;
    struct module_work work;
    struct thief thief;
    enum { STEAL_NO_MORE, STEAL_IDLE, STEAL_WANTED, STEAL_ASKING } steal;
    bool awaits_thief; /* Stealing is forced, and no peer has asked yet. */
};

struct query_run {
    struct engine *engine;
    struct link link;
    struct attempt attempt;
    struct arena arena;
    struct lineup lineup;
    struct plan *plan;
    struct id_list peers;  /* The other modules that take part, and the gateway. */
    struct buffer opening; /* At the gateway: the start message, until it is sent. */
    struct query_run
        *previous; /* At the gateway: the failed attempt, until this one has started. */
    struct inputs inputs;
    struct stage_run *stages;
    uint64_t *node_rows; /* Of this module's tasks, until they are reported. */

    pthread_mutex_t lock;
    pthread_cond_t has_changed; /* For the client's thread. */
    struct task service;
    struct replica_wait applied;
    struct timer patience;
    bool is_poked, is_listed, is_pinned, has_ended;
    uint32_t worker_count;

    struct list outbox;
    struct credit_wait credit;
    size_t bytes_in_flight; /* Unsent, or if streamed then unread. */
    uint32_t hold_count;    /* Peers that have asked for no more rows. */
    pthread_cond_t has_drained;

    struct spill spill;
    size_t unwritten_size; /* Of the rows on their way to it. */
    bool asks_to_hold;

    atomic_bool is_stopping;
    bool has_failed;
    struct error failure;
    bool may_retry;   /* The failure is not the statement's own. */
    uint32_t culprit; /* The module to leave out of the next attempt, or NO_MODULE. */

    /* At the gateway only. */
    /* The gateway needs it no longer. Until then even a run that has ended keeps its tables pinned,
     * so that another attempt finds the same units whatever has been merged since. */
    bool is_closed;
    uint32_t awaited_stage; /* The one whose end the client waits for. */
    struct list stream;
    struct query_profile profile;
};

static inline uint32_t run_module(const struct query_run *run) {
    return run->engine->parts.module;
}

static inline bool run_is_at_gateway(const struct query_run *run) {
    return run->lineup.gateway == run_module(run);
}

static inline bool stage_has_all_rows(const struct stage_run *stage) {
    return stage->members_ended == stage->members.count;
}

static inline bool stage_can_be_read(const struct stage_run *stage) {
    return stage_has_all_rows(stage) && stage->unwritten_count == 0;
}

static inline struct budget *run_budget(const struct query_run *run) {
    return &run->engine->workspace.budget;
}

/* run.c. These need no lock. */

/* From a lineup and a plan; NULL if they are malformed. */
struct query_run *run_create(struct engine *engine, struct bytes description);
/* On the communication thread, once the attempt is set: lists the run, and pins its tables. */
void run_start(struct query_run *run);
/* Once no worker is left: on the communication thread, unless it was never started. */
void run_destroy(struct query_run *run);

/* All that follow need the lock. */

void run_poke(struct query_run *run);
/* Keeps only the first failure. */
void run_fail(struct query_run *run, const struct error *failure);
void run_fail_for_retry(struct query_run *run, const struct error *failure, uint32_t culprit);
void run_stop(struct query_run *run);
void run_dismiss(struct query_run *run);
/* Counts the end of a job that used the run, which may then be destroyed. */
void run_drop_worker(struct query_run *run);
/* On the communication thread: gives up the run's timers, calls and waits. */
void run_detach(struct query_run *run);

/* stage.c: tasks on the compute threads. */

/* Once the tables are pinned. */
void stage_list_tasks(struct stage_run *stage);
/* Starts the stages that have become ready. */
void stages_advance(struct query_run *run);
/* The same, and wakes the client's thread, if the stage can now be read. */
void stage_note_progress(struct stage_run *stage);
void stage_wake_workers(struct stage_run *stage);
/* Tells the stage's readers and the gateway that this module has given all its rows. */
void stage_end(struct stage_run *stage);

/* exchange.c: rows and news on their way between modules. */

/* Takes the body, to which the attempt is prefixed. Holds credit until it has been sent. */
void exchange_send(struct query_run *run, const struct id_list *to, uint32_t type,
                   struct buffer *body, size_t credit);
void exchange_send_to(struct query_run *run, uint32_t to, uint32_t type, struct buffer *body);
/* On the communication thread. */
void exchange_flush(struct query_run *run);
void exchange_return_credit(struct query_run *run, size_t credit);
void exchange_hold(struct query_run *run, bool holds);
bool exchange_is_congested(const struct query_run *run);
/* For a task that gives many rows: waits until more may be sent. */
void exchange_await_room(struct query_run *run);
/* Takes a parcel for this module. */
void exchange_accept(struct stage_run *stage, uint32_t fragment, struct parcel *parcel);
/* Frees a stage's rows, or all that is unsent and unread. */
void exchange_drop_rows(struct stage_run *stage);
void exchange_release(struct query_run *run);
/* The read_chunk of a run's inputs. Needs no lock, since a stage that is read has ended. */
int exchange_read_chunk(struct inputs *inputs, uint32_t stage, uint32_t fragment, uint32_t position,
                        const struct row_chunk **out, struct error *err);

/* overflow.c: rows that there is no room for. */

/* These two need no lock. */
bool overflow_is_needed(const struct query_run *run);
/* Blocks, and gives a parcel that stands for the rows. */
MUST_CHECK int overflow_write(struct query_run *run, struct bytes encoded, struct parcel **out,
                              struct error *err);
/* On the communication thread. */
MUST_CHECK int overflow_receive(struct stage_run *stage, uint32_t fragment, struct bytes encoded,
                                struct error *err);

/* report.c: what the gateway learns of each stage. */

void report_encode(struct buffer *out, struct stage_run *stage);
/* Counts a member's end of the stage. At the gateway, in holds its report. */
void report_receive(struct stage_run *stage, uint32_t from, struct reader *in);
