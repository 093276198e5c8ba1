/* The fragment map at a coordinator. A request names the version that its gateway used, and is
 * served only if that is this cluster's too. Whoever locks anything here also holds a lock on the
 * map, so the rows that it has locked stay here until it ends. */
#include "storage/transfer.h"
#include "txn/coordinator/request.h"
#include "txn/log/request_ids.h"

#define PATIENCE_US (8 * SECOND_US)

/* The objects of LOCK_ON_MAP. */
enum map_lock {
    MAP_LOCK_ROWS,     /* Shared by all who lock rows, tables or names. */
    MAP_LOCK_ADVISORY, /* Shared by holders of advisory locks, which stay until the cluster leaves.
                        */
    MAP_LOCK_NEXT,     /* Held by whoever makes the next version. */
};

static int lock_map(struct request *request, enum map_lock lock, enum lock_mode mode,
                    struct error *err) {
    struct claim *claim;
    return request_lock(request, &(struct lock_name){.kind = LOCK_ON_MAP, .object = lock}, mode,
                        true, &claim, err);
}

static int poll_patiently(struct request *request, const char *awaited, struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    PROPAGATE(request_check_interruption(request, err));
    uint64_t now_us = io_now_us(service->parts.io);
    if (request->waiting_since_us == 0)
        request->waiting_since_us = now_us;
    if (now_us - request->waiting_since_us < PATIENCE_US)
        return request_poll(request);
    error_set(err, SQLSTATE_UNAVAILABLE, "cluster %u is still waiting for %s", service->cluster,
              awaited);
    error_hint(err, "See which modules are down with \"omega status\".");
    return -1;
}

int request_check_map(struct request *request, struct error *err) {
    uint64_t used = request->header.map_version;
    uint64_t own = txn_service_map(request->coordinator->service)->version;
    if (used == ANY_MAP || used == own)
        return 0;
    if (used < own)
        return FAIL(err, SQLSTATE_STALE_PLAN, "fragments were moved during the statement");
    if (request->header.flags & REQUEST_IS_LOCAL)
        return FAIL(err, SQLSTATE_WRONG_MODULE, "the module is too far behind");
    return poll_patiently(request, "the outcome of a move of fragments", err);
}

int request_hold_map(struct request *request, struct error *err) {
    if (rule_holds(request->coordinator->service, RULE_WRITERS_HOLD_THE_MAP))
        PROPAGATE(lock_map(request, MAP_LOCK_ROWS, LOCK_INTENT_SHARED, err));
    return request_check_map(request, err);
}

int request_hold_membership(struct request *request, struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    PROPAGATE(lock_map(request, MAP_LOCK_ADVISORY, LOCK_INTENT_SHARED, err));
    if (!fragment_map_has_cluster(txn_service_map(service), service->cluster))
        return FAIL(err, SQLSTATE_STALE_PLAN, "cluster %u has left the system", service->cluster);
    return 0;
}

uint64_t map_claim_changes(const struct claim *claim) {
    return claim->lock->name.object == MAP_LOCK_NEXT ? TABLE_ID_CATALOG : TABLE_ID_EVERY;
}

/* The source. An export is a count of definitions and those, then a store id and rows for each
 * table. Request ids go under TABLE_ID_REQUESTS, since each cluster has its own generations. */

static bool holds_request_ids(const struct request *request, const struct table_def *table) {
    uint64_t newest = request->coordinator->service->ledger->request_generation;
    for (uint64_t age = 0; age < MIN(newest, REQUEST_GENERATIONS_KEPT); age++)
        if (table->store_id == request_ids_table(newest - age))
            return true;
    return false;
}

static void export_definitions(struct request *request, const struct catalog *catalog,
                               bool is_wanted) {
    struct table_list tables = {0};
    for (uint32_t i = 0; is_wanted && i < catalog_count(catalog); i++)
        if (!holds_request_ids(request, catalog_at(catalog, i)))
            ARRAY_PUSH(&request->arena, &tables, catalog_at(catalog, i));
    buffer_varint(&request->reply, tables.count);
    ARRAY_FOR_EACH (table, &tables)
        table_def_encode(&request->reply, *table);
}

/* Gives the rows only to a transaction; for others it only lists the files. */
static struct name_list export(struct request *request, struct map_change change) {
    const struct txn_parts *parts = &request->coordinator->service->parts;
    struct catalog *catalog = store_catalog(parts->store);
    bool joins = change.kind == MAP_JOIN;
    struct name_list files = {0};
    for (uint32_t fragment = 0; joins && fragment < parts->map->fragment_count; fragment++)
        ARRAY_PUSH(&request->arena, &change.fragments, fragment);
    export_definitions(request, catalog, joins && request->participant);
    for (uint32_t i = 0; i < catalog_count(catalog); i++) {
        const struct table_def *table = catalog_at(catalog, i);
        if (table->store_id == 0 || table->is_replicated != joins)
            continue;
        struct buffer rows = {0};
        store_export(parts->store, table->store_id, &change.fragments,
                     request->participant ? &rows : NULL, &files, &request->arena);
        buffer_varint(&request->reply,
                      holds_request_ids(request, table) ? TABLE_ID_REQUESTS : table->store_id);
        buffer_bytes(&request->reply, rows.data, rows.size);
        request->reply.failed |= rows.failed;
        buffer_release(&rows);
    }
    catalog_release(catalog);
    return files;
}

/* Once it is gone, nobody can ask it for an outcome. */
static int wind_up(struct request *request, struct error *err) {
    PROPAGATE(lock_map(request, MAP_LOCK_ADVISORY, LOCK_EXCLUSIVE, err));
    if (list_is_empty(&request->coordinator->service->ledger->decisions))
        return 0;
    return poll_patiently(request, "other clusters to hear of its commits", err);
}

int serve_export(struct request *request, struct reader *in, struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    struct map_change change = {.kind = reader_below(in, MAP_CHANGE_KINDS)};
    change.cluster = reader_below(in, service->cluster_limit);
    change.fragments = id_list_read(in, service->parts.map->fragment_count, &request->arena);
    PROPAGATE(protocol_check(in, err));
    if (request->participant)
        PROPAGATE(lock_map(request, MAP_LOCK_ROWS, LOCK_EXCLUSIVE, err));
    PROPAGATE(request_check_map(request, err));
    if (change.kind == MAP_LEAVE)
        return request->participant ? wind_up(request, err) : 0;
    if (!request_begins(request, STEP_BEGUN))
        return 0;
    if (!config_has_cluster(service->parts.config, change.cluster))
        return FAIL(err, SQLSTATE_UNAVAILABLE, "cluster %u has not yet read of cluster %u",
                    service->cluster, change.cluster);
    struct name_list files = export(request, change);
    if (files.count == 0)
        return 0;
    files_ship(service->parts.files, &files, change.cluster, &request->completion);
    return request_await_completion(request);
}

/* Every cluster */

struct change_list {
    ARRAY_FIELDS(struct change);
};

static void add(struct request *request, struct change_list *changes, enum change_kind kind,
                uint64_t object, struct bytes body) {
    ARRAY_PUSH(&request->arena, changes,
               {.kind = kind, .step = request->header.step, .object = object, .body = body});
}

/* They take the place of those that a new cluster starts with. */
static void read_definitions(struct request *request, struct reader *in,
                             struct change_list *changes) {
    uint32_t count = reader_count(in);
    struct catalog *catalog = store_catalog(request->coordinator->service->parts.store);
    for (uint32_t i = 0; count > 0 && i < catalog_count(catalog); i++)
        if (!holds_request_ids(request, catalog_at(catalog, i)))
            add(request, changes, CHANGE_TABLE, catalog_at(catalog, i)->id, (struct bytes){0});
    catalog_release(catalog);
    for (; count > 0; count--) {
        struct bytes encoded = {in->next, in->left};
        const struct table_def *table = table_def_decode(in, &request->arena);
        encoded.size -= in->left;
        if (table)
            add(request, changes, CHANGE_TABLE, table->id, encoded);
    }
}

static int read_arrivals(struct request *request, struct reader *in, struct change_list *changes,
                         struct name_list *files) {
    read_definitions(request, in, changes);
    while (in->left > 0 && !in->failed) {
        uint64_t store_id = reader_varint(in);
        struct bytes rows = reader_bytes(in);
        if (store_id == TABLE_ID_REQUESTS) {
            PROPAGATE(request_renew_generation(request));
            store_id = request_ids_table(request->coordinator->service->ledger->request_generation);
        }
        export_list_files(rows, files, &request->arena);
        add(request, changes, CHANGE_ARRIVAL, store_id, rows);
    }
    return 0;
}

/* A cluster that joins gets the replicated tables from cluster 0. */
static uint32_t source_cluster(const struct fragment_map *map, const struct fragment_map *next) {
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
        if (map->places[fragment].cluster != next->places[fragment].cluster)
            return map->places[fragment].cluster;
    return 0;
}

int serve_remap(struct request *request, struct reader *in, struct error *err) {
    const struct txn_service *service = request->coordinator->service;
    PROPAGATE(lock_map(request, MAP_LOCK_NEXT, LOCK_EXCLUSIVE, err));
    PROPAGATE(request_check_map(request, err));
    const struct fragment_map *map = txn_service_map(service);
    struct bytes encoded = {in->next, in->left};
    const struct fragment_map *next =
        fragment_map_decode(in, service->parts.config, &request->arena);
    encoded.size -= in->left;

    struct change_list changes = {0};
    struct name_list files = {0};
    add(request, &changes, CHANGE_MAP, 0, encoded);
    for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
        if (map->places[fragment].cluster == service->cluster &&
            next->places[fragment].cluster != service->cluster)
            add(request, &changes, CHANGE_DEPARTURE, fragment, (struct bytes){0});
    if (in->left > 0)
        PROPAGATE(read_arrivals(request, in, &changes, &files));
    PROPAGATE(protocol_check(in, err));
    if (files.count > 0 && request_begins(request, STEP_BEGUN)) {
        /* They were shipped, but go again if an earlier try at this request was aborted. */
        uint32_t source = replica_coordinator_of(service->parts.replica, source_cluster(map, next));
        files_fetch(service->parts.files, &files, source, &request->completion);
        return request_await_completion(request);
    }
    ARRAY_FOR_EACH (change, &changes)
        write_set_add(&request->participant->writes, change);
    request->participant->has_written = true;
    return 0;
}
