/* The functions that change the fragment map. Each change is a transaction of its own, apart from
 * the connection's. */
#include <unistd.h>

#include "admin/mutexes.h"
#include "admin/rebalance.h"
#include "base/clock.h"
#include "server/admin/functions.h"
#include "server/admin/mutexes.h"
#include "server/connection.h"
#include "server/system/cells.h"
#include "txn/service.h"

#define CHECK_INTERVAL_US 10000
#define NOTICE_AFTER_US 2000000

struct changing {
    struct connection_wait wait;
    uint64_t waited_us;
    bool has_told;
};

static int wait_for_next_attempt(void *context, uint64_t duration_us, const struct error *reason,
                                 struct error *err) {
    struct changing *changing = context;
    struct connection *connection = changing->wait.connection;
    changing->waited_us += duration_us;
    if (changing->waited_us >= NOTICE_AFTER_US && !changing->has_told &&
        error_is(reason, SQLSTATE_LOCK_NOT_AVAILABLE)) {
        struct error notice;
        error_set(&notice, SQLSTATE_SUCCESS,
                  "waiting for transactions that hold locks; omega.locks lists them");
        connection_notify(connection, SEVERITY_NOTICE, &notice);
        PROPAGATE(wire_flush(&connection->wire, err));
        changing->has_told = true;
    }
    for (uint64_t end_us = monotonic_us() + duration_us; monotonic_us() < end_us;
         usleep(CHECK_INTERVAL_US))
        PROPAGATE(connection_wait_check(&changing->wait, err));
    return 0;
}

/* The mutex needs every configured cluster, and one that is no member may be gone. */
static bool needs_mutex(struct connection *connection, const struct map_change *change) {
    const struct fragment_map *map = txn_service_map(connection->parts->txn_service);
    return !connection_holds_mutex(connection, MUTEX_SYSTEM_JOBS) &&
           (change->kind != MAP_LEAVE || fragment_map_has_cluster(map, change->cluster));
}

static int change_map(struct connection *connection, const char *action, struct map_change change,
                      const struct value *cluster, struct error *err) {
    PROPAGATE(connection_require_administrator(connection, "change the fragment map", err));
    if (cluster->integer < 0 || cluster->integer >= connection->parts->config->cluster_count)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no cluster %d",
                    (int32_t)cluster->integer);
    change.cluster = (uint32_t)cluster->integer;
    /* It would wait for the locks of its own caller. */
    PROPAGATE(transaction_refuse_block(connection, action, err));
    int rc = 0;
    struct held_mutex *mutex = NULL;
    struct txn *txn = txn_create(connection->parts->txn_service);
    struct changing changing = {.wait = connection_wait_begin(connection)};
    if (needs_mutex(connection, &change))
        TRY(connection_take_mutex(connection, MUTEX_SYSTEM_JOBS, &mutex, err));
    TRY(rebalance_carry_out(txn, &change, &(struct patience){wait_for_next_attempt, &changing},
                            err));
out:
    mutexes_unlock(mutex);
    txn_destroy(txn);
    return rc;
}

int call_move_fragment(void *context, const struct value *arguments, struct arena *arena,
                       struct value *out, struct error *err) {
    struct connection *connection = context;
    uint32_t count = connection->parts->config->fragment_count;
    if (arguments[0].integer < 0 || arguments[0].integer >= count)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "the system has fragments from 0 to %u",
                    count - 1);
    uint32_t fragment = (uint32_t)arguments[0].integer;
    *out = text_cell("", arena);
    return change_map(connection, "omega.move_fragment",
                      (struct map_change){MAP_MOVE, .fragments = {.items = &fragment, .count = 1}},
                      &arguments[1], err);
}

int call_join_cluster(void *context, const struct value *arguments, struct arena *arena,
                      struct value *out, struct error *err) {
    *out = text_cell("", arena);
    return change_map(context, "omega.join_cluster", (struct map_change){.kind = MAP_JOIN},
                      &arguments[0], err);
}

int call_retire_cluster(void *context, const struct value *arguments, struct arena *arena,
                        struct value *out, struct error *err) {
    *out = text_cell("", arena);
    return change_map(context, "omega.retire_cluster", (struct map_change){.kind = MAP_LEAVE},
                      &arguments[0], err);
}
