/* Taking snapshots. Each coordinator answers with a timestamp that it has fenced, and with its
 * newest commit. Any timestamp from the highest of the commits to the lowest of the fences will do,
 * so one round trip is enough unless a commit came between; then the clusters that are behind it
 * are fenced again. */
#include "txn/gateway/gateway.h"

struct reading {
    struct txn *txn;
    struct bytes tables; /* table_uses. */
    struct snapshot *snapshot;
    uint64_t *fences; /* For each of the snapshot's clusters. */
    uint64_t newest_commit;
};

bool txn_reads_locally(const struct txn *txn) {
    return txn->statement.reads_locally && txn->options.isolation == ISOLATION_READ_COMMITTED &&
           txn->current.id == 0;
}

static bool needs_asking(const struct reading *reading, uint32_t position, uint64_t timestamp) {
    return reading->fences[position] == 0 || reading->fences[position] < timestamp;
}

static int note_answer(struct reading *reading, uint32_t position, struct error *err) {
    struct txn *txn = reading->txn;
    struct cluster_snapshot *cluster = &reading->snapshot->clusters.items[position];
    struct reader in = txn_reply(txn, cluster->cluster);
    struct read_answer answer =
        read_answer_decode(&in, txn->service->module_count, &txn->statement_arena);
    reading->fences[position] = answer.timestamp;
    reading->newest_commit = MAX(reading->newest_commit, answer.newest_commit);
    cluster->index = answer.index;
    cluster->modules = answer.modules;
    return protocol_check(&in, err);
}

/* Asks each cluster that has not yet fenced this timestamp; 0 lets them choose. */
static int ask(struct reading *reading, uint64_t timestamp, bool is_local, struct error *err) {
    struct txn *txn = reading->txn;
    uint32_t count = reading->snapshot->clusters.count;
    struct read_order order = {timestamp, count == txn->map->clusters.count, reading->tables};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t cluster = reading->snapshot->clusters.items[i].cluster;
        if (!needs_asking(reading, i, timestamp))
            continue;
        read_order_encode(txn_stage(txn, cluster, REQUEST_READ, txn_if_joined(txn, cluster)),
                          &order);
        txn->calls[cluster].route.header.flags |= is_local ? REQUEST_IS_LOCAL : 0;
    }
    PROPAGATE(txn_exchange(txn, err));
    for (uint32_t i = 0; i < count; i++)
        if (needs_asking(reading, i, timestamp))
            PROPAGATE(note_answer(reading, i, err));
    return 0;
}

static int start_reading(struct txn *txn, const struct id_list *clusters,
                         const struct table_list *tables, struct reading *out, struct error *err) {
    struct arena *arena = &txn->statement_arena;
    *out = (struct reading){.txn = txn,
                            .snapshot = ARENA_NEW(arena, struct snapshot),
                            .fences = ARENA_ARRAY(arena, uint64_t, clusters->count)};
    ARRAY_FOR_EACH (cluster, clusters)
        ARRAY_PUSH(arena, &out->snapshot->clusters, (struct cluster_snapshot){.cluster = *cluster});
    struct buffer uses = {0};
    ARRAY_FOR_EACH (table, tables)
        txn_write_table_use(txn, *table, &uses);
    out->tables = (struct bytes){arena_copy(arena, uses.data, uses.size), uses.size};
    int rc = buffer_check(&uses, err);
    buffer_release(&uses);
    return rc;
}

static uint64_t agreed_fence(const struct reading *reading, bool is_local) {
    bool takes_lowest = !is_local || rule_holds(reading->txn->service, RULE_LOCAL_READS_AGREE);
    uint64_t fence = reading->fences[0];
    for (uint32_t i = 1; i < reading->snapshot->clusters.count; i++)
        fence = takes_lowest ? MIN(fence, reading->fences[i]) : MAX(fence, reading->fences[i]);
    return fence;
}

/* At this timestamp, or at a new one if it is 0. */
static int take(struct txn *txn, const struct id_list *clusters, const struct table_list *tables,
                uint64_t timestamp, bool is_local, struct snapshot **out, struct error *err) {
    struct reading reading;
    PROPAGATE(start_reading(txn, clusters, tables, &reading, err));
    PROPAGATE(ask(&reading, timestamp, is_local, err));
    if (timestamp == 0) {
        uint64_t fence = agreed_fence(&reading, is_local);
        timestamp = MAX(fence, reading.newest_commit);
        if (fence < timestamp)
            PROPAGATE(ask(&reading, timestamp, is_local, err));
    }
    reading.snapshot->map = txn->map;
    reading.snapshot->timestamp = timestamp;
    reading.snapshot->txn_id = txn->current.id;
    *out = reading.snapshot;
    return 0;
}

int txn_fix_timestamp(struct txn *txn, struct error *err) {
    txn->has_read = true;
    if (!txn_has_one_snapshot(txn) || txn->timestamp != 0)
        return 0;
    struct snapshot *snapshot;
    PROPAGATE(take(txn, &txn->map->clusters, &(struct table_list){0}, 0, false, &snapshot, err));
    txn->timestamp = snapshot->timestamp;
    return 0;
}

/* Every cluster has the definitions, so this module's own will do. */
static int check_tables(struct txn *txn, const struct table_list *tables, bool is_local,
                        const struct snapshot **out, struct error *err) {
    struct id_list own = {.items = &txn->service->cluster, .count = 1};
    struct snapshot *snapshot;
    if (tables->count > 0 && !is_local)
        PROPAGATE(take(txn, &own, tables, 0, false, &snapshot, err));
    *out = ARENA_NEW(&txn->statement_arena, struct snapshot);
    return 0;
}

static int lock_for_reading(struct txn *txn, const struct id_list *clusters,
                            const struct table_list *tables, struct error *err) {
    for (uint32_t cluster = 0; cluster < txn->cluster_count; cluster++)
        if (id_list_find(clusters, cluster) >= 0)
            PROPAGATE(txn_lock_tables(txn, cluster, tables, LOCK_SHARED, err));
    return 0;
}

int txn_snapshot(struct txn *txn, const struct id_list *clusters, const struct table_list *tables,
                 const struct snapshot **out, struct error *err) {
    bool is_local = txn_reads_locally(txn);
    if (clusters->count == 0) {
        PROPAGATE(txn_fix_timestamp(txn, err));
        return check_tables(txn, tables, is_local, out, err);
    }
    txn->has_read = true;
    /* A statement that asks every cluster chooses the transaction's timestamp as it goes. */
    if (clusters->count < txn->map->clusters.count &&
        rule_holds(txn->service, RULE_SNAPSHOT_ASKS_EVERYONE))
        PROPAGATE(txn_fix_timestamp(txn, err));
    if (txn->options.isolation == ISOLATION_SERIALIZABLE && !txn_has_one_snapshot(txn))
        PROPAGATE(lock_for_reading(txn, clusters, tables, err));
    struct snapshot *snapshot;
    PROPAGATE(take(txn, clusters, tables, txn->timestamp, is_local, &snapshot, err));
    if (txn_has_one_snapshot(txn))
        txn->timestamp = snapshot->timestamp;
    *out = snapshot;
    return 0;
}

int txn_snapshot_latest(struct txn *txn, const struct id_list *clusters,
                        const struct table_list *tables, const struct snapshot **out,
                        struct error *err) {
    if (clusters->count == 0)
        return check_tables(txn, tables, false, out, err);
    uint64_t timestamp = rule_holds(txn->service, RULE_CHECKS_READ_LATEST) ? 0 : txn->timestamp;
    struct snapshot *snapshot;
    PROPAGATE(take(txn, clusters, tables, timestamp, false, &snapshot, err));
    *out = snapshot;
    return 0;
}

int txn_snapshot_renew(struct txn *txn, const struct snapshot *snapshot,
                       const struct snapshot **out, struct error *err) {
    struct id_list clusters = {0};
    struct snapshot *renewed;
    ARRAY_FOR_EACH (part, &snapshot->clusters)
        ARRAY_PUSH(&txn->statement_arena, &clusters, part->cluster);
    PROPAGATE(take(txn, &clusters, &(struct table_list){0}, snapshot->timestamp,
                   txn_reads_locally(txn), &renewed, err));
    *out = renewed;
    return 0;
}
