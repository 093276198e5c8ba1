/* engine/query.h: running a plan from its gateway. A query is used by its client's thread. */
#pragma once

#include "base/io.h"
#include "base/isa.h"
#include "cluster/fragment_map.h"
#include "engine/plan.h"
#include "engine/pool.h"
#include "txn/snapshot.h"
#include "types/vector.h"

struct disk;
struct engine;
struct net;
struct txn;
struct query;
struct replica;
struct rpc;
struct store;

/* All are borrowed, and outlive the engine. */
struct engine_parts {
    struct io *io;
    struct net *net;
    struct rpc *rpc;
    struct replica *replica;
    struct store *store;
    struct disk *disk;
    struct pool *pool;
    struct budget *budget;
    const struct config *config;
    uint32_t module;
};

/* Registers its message handlers, so it is called before the loop runs. */
struct engine *engine_create(const struct engine_parts *parts);
/* Once the loop has stopped and no query is open, and before the parts go. Accepts NULL. */
void engine_destroy(struct engine *engine);

/* How a long operation learns that it should stop. */
struct interrupt {
    /* Fails after a cancel or a timeout. Cheap, and called often on the client's thread. */
    int (*check)(struct interrupt *interrupt, struct error *err);
};

enum stealing { STEALING_OFF, STEALING_ON, STEALING_FORCED /* At every chance, for tests. */ };

struct query_options {
    enum stealing stealing;
    enum isa isa;
    bool forces_spills; /* At every chance, for tests. */
    struct interrupt *interrupt;
    void *connection;  /* For system views. */
    uint64_t query_id; /* What engine_report_progress calls it. */
};

/* The clusters that the snapshot must cover; none if the plan scans nothing. */
struct id_list query_clusters(struct engine *engine, const struct plan *plan, struct arena *arena);

/* Borrows the plan and the snapshot, which the transaction has just taken, until query_close. */
MUST_CHECK int query_open(struct engine *engine, struct txn *txn, const struct plan *plan,
                          const struct snapshot *snapshot, const struct query_options *options,
                          struct query **out, struct error *err);

struct result_rows {
    uint32_t count;               /* At most VECTOR_ROWS; 0 at the end. */
    const struct vector *columns; /* One for each of plan->results, valid until the next call. */
};

MUST_CHECK int query_next(struct query *query, struct result_rows *out, struct error *err);

struct module_work {
    uint32_t module;
    uint64_t rows_scanned, units, units_stolen, bytes_sent, busy_us;
};

static inline void module_work_add(struct module_work *sum, const struct module_work *more) {
    sum->rows_scanned += more->rows_scanned;
    sum->units += more->units;
    sum->units_stolen += more->units_stolen;
    sum->bytes_sent += more->bytes_sent;
    sum->busy_us += more->busy_us;
}

typedef void progress_listener(void *context, uint64_t query_id, const struct module_work *work);

/* On the communication thread: tells of this module's running stages and, for the queries whose
 * gateway it is, of every module's ended ones. */
void engine_report_progress(struct engine *engine, progress_listener *listen, void *context);
/* For any thread: the rows and units that this module has scanned since it started. */
struct module_work engine_total_work(const struct engine *engine);

struct query_profile {
    ARRAY(struct module_work) modules; /* Those that took part. */
    uint64_t *node_rows;               /* Indexed by node id. */
    uint64_t *stage_bytes, *stage_us;  /* Sent by each stage, and spent in it by all threads. */
};

/* Whole once query_next has given the end; valid until query_close. */
const struct query_profile *query_profile(const struct query *query);
/* Stops what still runs. Accepts NULL. */
void query_close(struct query *query);
