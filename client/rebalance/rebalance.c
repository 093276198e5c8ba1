#include "client/rebalance/rebalance.h"

#include <unistd.h>

#include "admin/mutexes.h"
#include "base/clock.h"
#include "client/connection.h"
#include "client/display.h"

/* For a system that gets no further. */
#define PATIENCE_MS 30000
/* For a module that dies just as it is first connected to. */
#define FIRST_PATIENCE_MS 1000
#define PAUSE_US 200000

struct rebalancer {
    struct rebalancing *rebalancing;
    uint32_t cluster;
    PGconn *connection;
    struct arena arena; /* For one attempt. */
    uint64_t progress_ms;
};

static bool may_pass(const struct error *err) {
    return connection_left_doubt(err) || error_is(err, SQLSTATE_UNAVAILABLE) ||
           error_is(err, SQLSTATE_SERIALIZATION_FAILURE) || error_is(err, SQLSTATE_OBJECT_IN_USE);
}

static int persist(struct rebalancer *rebalancer,
                   int (*attempt)(struct rebalancer *rebalancer, struct error *err),
                   struct error *err) {
    const char *target = rebalancer->rebalancing->target;
    PROPAGATE(connection_open_patiently(target, FIRST_PATIENCE_MS, &rebalancer->connection, err));
    for (rebalancer->progress_ms = monotonic_ms();;) {
        int rc = attempt(rebalancer, err);
        PQfinish(rebalancer->connection);
        arena_release(&rebalancer->arena);
        if (rc == 0 || !may_pass(err) || monotonic_ms() - rebalancer->progress_ms > PATIENCE_MS)
            return rc;
        usleep(PAUSE_US);
        PROPAGATE(connection_open_patiently(target, PATIENCE_MS, &rebalancer->connection, err));
    }
}

static int list_clusters(struct rebalancer *rebalancer, const char *state, struct id_list *out,
                         struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(
        rebalancer->connection,
        arena_format(&rebalancer->arena,
                     "SELECT cluster FROM omega.clusters WHERE state = '%s' ORDER BY 1", state),
        &result, err));
    *out = (struct id_list){0};
    for (int row = 0; row < PQntuples(result); row++)
        ARRAY_PUSH(&rebalancer->arena, out, (uint32_t)result_integer(result, row, 0));
    PQclear(result);
    return 0;
}

static int read_load(struct rebalancer *rebalancer, struct system_load *out, struct error *err) {
    PGresult *result = NULL;
    *out = (struct system_load){0};
    PROPAGATE(list_clusters(rebalancer, "member", &out->clusters, err));
    PROPAGATE(connection_query(rebalancer->connection,
                               "SELECT cluster, bytes, stored_rows, rows_scanned"
                               " FROM omega.fragment_load ORDER BY fragment",
                               &result, err));
    for (int row = 0; row < PQntuples(result); row++)
        ARRAY_PUSH(&rebalancer->arena, &out->fragments,
                   {.cluster = (uint32_t)result_integer(result, row, 0),
                    .bytes = (uint64_t)result_integer(result, row, 1),
                    .rows = (uint64_t)result_integer(result, row, 2),
                    .rows_scanned = (uint64_t)result_integer(result, row, 3)});
    PQclear(result);
    ARRAY_FOR_EACH (fragment, &out->fragments)
        if (id_list_find(&out->clusters, fragment->cluster) < 0)
            return FAIL(err, SQLSTATE_SERIALIZATION_FAILURE, "cluster %u has joined meanwhile",
                        fragment->cluster);
    return 0;
}

static double largest_share(const struct system_load *load) {
    uint64_t total = 0, largest = 0;
    ARRAY_FOR_EACH (cluster, &load->clusters) {
        uint64_t bytes = 0;
        ARRAY_FOR_EACH (fragment, &load->fragments)
            bytes += fragment->cluster == *cluster ? fragment->bytes : 0;
        total += bytes;
        largest = MAX(largest, bytes);
    }
    return total > 0 ? (double)largest / (double)total : 0;
}

static int make_moves(struct rebalancer *rebalancer, struct system_load *load,
                      const struct move_list *moves, struct error *err) {
    struct rebalancing *rebalancing = rebalancer->rebalancing;
    uint32_t total = rebalancing->move_count + moves->count;
    if (rebalancing->move_count == 0)
        rebalancing->largest_share_before = largest_share(load);
    ARRAY_FOR_EACH (move, moves) {
        struct fragment_load *fragment = &load->fragments.items[move->fragment];
        if (!rebalancing->is_dry_run)
            PROPAGATE(connection_run(rebalancer->connection,
                                     arena_format(&rebalancer->arena,
                                                  "SELECT omega.move_fragment(%u, %u)",
                                                  move->fragment, move->to),
                                     err));
        fragment->cluster = move->to;
        rebalancer->progress_ms = monotonic_ms();
        rebalancing->move_count++;
        rebalancing->bytes += fragment->bytes;
        if (rebalancing->report)
            fprintf(rebalancing->report, "%u of %u: fragment %u, %s, from cluster %u to %u\n",
                    rebalancing->move_count, total, move->fragment,
                    display_bytes(&rebalancer->arena, (double)fragment->bytes), move->from,
                    move->to);
    }
    rebalancing->largest_share_after = largest_share(load);
    return 0;
}

/* Until the connection ends. */
static int keep_other_jobs_out(struct rebalancer *rebalancer, struct error *err) {
    if (rebalancer->rebalancing->is_dry_run)
        return 0;
    return connection_run(rebalancer->connection,
                          "SELECT omega.mutex_lock('" MUTEX_SYSTEM_JOBS "')", err);
}

static int even_out(struct rebalancer *rebalancer, struct error *err) {
    struct system_load load;
    PROPAGATE(keep_other_jobs_out(rebalancer, err));
    PROPAGATE(read_load(rebalancer, &load, err));
    struct move_list moves = rebalance_plan(&load, &rebalancer->arena);
    return make_moves(rebalancer, &load, &moves, err);
}

int rebalance_system(struct rebalancing *rebalancing, struct error *err) {
    return persist(&(struct rebalancer){.rebalancing = rebalancing}, even_out, err);
}

static int call_on_cluster(struct rebalancer *rebalancer, const char *function, struct error *err) {
    return connection_run(
        rebalancer->connection,
        arena_format(&rebalancer->arena, "SELECT omega.%s(%u)", function, rebalancer->cluster),
        err);
}

static int retire(struct rebalancer *rebalancer, struct error *err) {
    struct system_load load;
    PROPAGATE(list_clusters(rebalancer, "member", &load.clusters, err));
    if (id_list_find(&load.clusters, rebalancer->cluster) >= 0) {
        PROPAGATE(keep_other_jobs_out(rebalancer, err));
        PROPAGATE(read_load(rebalancer, &load, err));
        struct move_list moves =
            rebalance_plan_drain(&load, rebalancer->cluster, &rebalancer->arena);
        PROPAGATE(make_moves(rebalancer, &load, &moves, err));
    }
    return rebalancer->rebalancing->is_dry_run ? 0
                                               : call_on_cluster(rebalancer, "retire_cluster", err);
}

int rebalance_retire(struct rebalancing *rebalancing, uint32_t cluster, struct error *err) {
    PROPAGATE(map_check_may_leave(cluster, err));
    return persist(&(struct rebalancer){.rebalancing = rebalancing, .cluster = cluster}, retire,
                   err);
}

static int join(struct rebalancer *rebalancer, struct error *err) {
    return call_on_cluster(rebalancer, "join_cluster", err);
}

int rebalance_join(const char *target, uint32_t cluster, struct error *err) {
    struct rebalancing rebalancing = {.target = target};
    return persist(&(struct rebalancer){.rebalancing = &rebalancing, .cluster = cluster}, join,
                   err);
}

static int find_joining(struct rebalancer *rebalancer, struct error *err) {
    struct id_list clusters;
    PROPAGATE(list_clusters(rebalancer, "joining", &clusters, err));
    rebalancer->cluster = clusters.count > 0 ? clusters.items[0] : NO_CLUSTER;
    return 0;
}

int rebalance_find_joining(const char *target, uint32_t *out, struct error *err) {
    struct rebalancing rebalancing = {.target = target};
    struct rebalancer rebalancer = {.rebalancing = &rebalancing};
    PROPAGATE(persist(&rebalancer, find_joining, err));
    *out = rebalancer.cluster;
    return 0;
}
