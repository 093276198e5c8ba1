/* The map that a connection uses, and the transaction that changes it:
 *
 *   REQUEST_EXPORT  to the source: locks its map, ships the last files, and gives the other rows
 *   REQUEST_REMAP   to every cluster: the next map, and for the destination those rows
 *   commit          in two phases, like any other
 */
#include "txn/moves.h"

#include "txn/gateway/gateway.h"

static void *extend(void *items, uint32_t old_count, uint32_t count, size_t size) {
    char *larger = memory_resize(items, count, size);
    memset(larger + old_count * size, 0, (count - old_count) * size);
    return larger;
}

/* Between exchanges, when the communication thread looks at none of these. */
static void make_room(struct txn *txn, uint32_t cluster_count) {
    uint32_t old = txn->cluster_count;
    if (cluster_count <= old)
        return;
    txn->current.parts = extend(txn->current.parts, old, cluster_count, sizeof(struct txn_part));
    txn->lasting.parts = extend(txn->lasting.parts, old, cluster_count, sizeof(struct txn_part));
    txn->calls = extend(txn->calls, old, cluster_count, sizeof(struct cluster_call));
    for (; txn->cluster_count < cluster_count; txn->cluster_count++)
        txn->calls[txn->cluster_count].txn = txn;
}

void txn_adopt_map(struct txn *txn) {
    txn->map = txn_service_map(txn->service);
    txn->has_used_map = false;
    make_room(txn, MAX(txn->map->cluster_count, txn->service->cluster + 1));
}

const struct fragment_map *txn_map(struct txn *txn) {
    txn->has_used_map = true;
    return txn->map;
}

int txn_check_membership(const struct txn *txn, const struct fragment_map *map, struct error *err) {
    uint32_t cluster = txn->service->cluster;
    if (fragment_map_has_cluster(map, cluster))
        return 0;
    bool has_left = fragment_map_has_lost_cluster(map, cluster);
    error_set(err, SQLSTATE_UNAVAILABLE, "this module's cluster, %u, %s", cluster,
              has_left ? "has left the system" : "has not joined the system yet");
    error_hint(err,
               "Connect to another cluster. If \"omega %s-cluster\" was interrupted, run it again.",
               has_left ? "remove" : "add");
    return -1;
}

/* The cluster whose writers the change must wait for. Replicated tables are written in 0 first. */
static uint32_t source_of(const struct txn *txn, const struct map_change *change) {
    if (change->kind == MAP_MOVE)
        return txn->map->places[change->fragments.items[0]].cluster;
    return change->kind == MAP_JOIN ? 0 : change->cluster;
}

/* Leaves the rows in *out, if there is a membership. */
static int export(struct txn *txn, const struct map_change *change,
                  struct txn_membership *membership, struct bytes *out, struct error *err) {
    uint32_t source = source_of(txn, change);
    *out = (struct bytes){0};
    if (!fragment_map_has_cluster(txn->map, source)) /* It leaves without ever having joined. */
        return 0;
    struct buffer *request = txn_stage(txn, source, REQUEST_EXPORT, membership);
    buffer_varint(request, change->kind);
    buffer_varint(request, change->cluster);
    id_list_write(request, &change->fragments);
    PROPAGATE(txn_exchange(txn, err));
    *out = buffer_view(&txn->calls[source].reply);
    return 0;
}

static void stage_remap(struct txn *txn, uint32_t cluster, const struct fragment_map *next,
                        struct bytes exported) {
    struct buffer *out = txn_stage(txn, cluster, REQUEST_REMAP, &txn->current);
    if (!fragment_map_has_cluster(txn->map, cluster))
        txn->calls[cluster].route.header.map_version = ANY_MAP;
    fragment_map_encode(out, next);
    buffer_put(out, exported.data, exported.size);
}

static int remap(struct txn *txn, const struct map_change *change, const struct fragment_map *next,
                 struct bytes exported, struct error *err) {
    make_room(txn, next->cluster_count);
    if (change->kind == MAP_JOIN || fragment_map_has_cluster(txn->map, change->cluster))
        stage_remap(txn, change->cluster, next, exported);
    ARRAY_FOR_EACH (cluster, &txn->map->clusters)
        if (*cluster != change->cluster)
            stage_remap(txn, *cluster, next, (struct bytes){0});
    return txn_exchange(txn, err);
}

/* Sets next->version to 0 if there is nothing to do. */
static int plan_change(struct txn *txn, const struct map_change *change, struct fragment_map *next,
                       struct error *err) {
    *next = (struct fragment_map){0};
    PROPAGATE(txn_sync_catalog(txn, err));
    if (map_change_is_made(change, txn->map))
        return 0;
    /* Its log would hold the decision, which the others may need after it is gone. */
    if (change->kind == MAP_LEAVE && change->cluster == txn->service->cluster)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE,
                    "cluster %u cannot be removed through one of its own modules", change->cluster);
    return map_change_apply(change, txn->map, txn->service->parts.config, &txn->statement_arena,
                            next, err);
}

int txn_copy_ahead(struct txn *txn, const struct map_change *change, struct error *err) {
    struct fragment_map next;
    struct bytes none;
    txn_statement_begin(txn, &(struct statement_options){0});
    int rc = plan_change(txn, change, &next, err);
    if (rc == 0 && next.version != 0)
        rc = export(txn, change, NULL, &none, err);
    txn_statement_end(txn, rc == 0);
    return rc;
}

int txn_change_map(struct txn *txn, const struct map_change *change, uint64_t lock_timeout_us,
                   struct error *err) {
    int rc = 0;
    struct fragment_map next;
    struct bytes exported;
    txn_begin(txn, &(struct txn_options){0});
    txn_statement_begin(txn, &(struct statement_options){.lock_timeout_us = lock_timeout_us});
    TRY(plan_change(txn, change, &next, err));
    if (next.version == 0)
        goto out;
    TRY(export(txn, change, &txn->current, &exported, err));
    TRY(remap(txn, change, &next, exported, err));
out:
    txn_statement_end(txn, rc == 0);
    if (rc == 0)
        return txn_commit(txn, err);
    txn_abort(txn);
    return rc;
}
