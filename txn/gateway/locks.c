/* Locks that a statement asks for by name, and request ids. */
#include "base/hash.h"
#include "txn/coordinator/lock_table.h"
#include "txn/gateway/gateway.h"
#include "txn/log/request_ids.h"

int txn_lock_tables(struct txn *txn, uint32_t cluster, const struct table_list *tables,
                    enum lock_mode mode, struct error *err) {
    struct buffer *out = txn_stage(txn, cluster, REQUEST_LOCK_TABLES, &txn->current);
    buffer_varint(out, mode);
    ARRAY_FOR_EACH (table, tables)
        txn_write_table_use(txn, *table, out);
    return txn_exchange(txn, err);
}

int txn_lock_table(struct txn *txn, const struct table_def *table, enum lock_mode mode,
                   struct error *err) {
    struct table_list tables = {.items = &table, .count = 1};
    ARRAY_FOR_EACH (cluster, &txn->map->clusters)
        PROPAGATE(txn_lock_tables(txn, *cluster, &tables, mode, err));
    return 0;
}

static int read_flag(const struct txn *txn, uint32_t cluster, bool *flag, struct error *err) {
    struct reader in = txn_reply(txn, cluster);
    *flag = reader_u8(&in);
    return protocol_check(&in, err);
}

int txn_lock_name(struct txn *txn, uint64_t schema_id, const char *name, struct error *err) {
    struct lock_name lock = {
        .kind = LOCK_ON_NAME, .object = schema_id, .key = {(const uint8_t *)name, strlen(name)}};
    ARRAY_FOR_EACH (cluster, &txn->map->clusters) {
        struct buffer *out = txn_stage(txn, *cluster, REQUEST_LOCK, &txn->current);
        lock_name_encode(out, &lock);
        buffer_varint(out, LOCK_EXCLUSIVE);
        buffer_u8(out, true);
        PROPAGATE(txn_exchange(txn, err));
    }
    return 0;
}

/* Advisory locks */

/* By the first map, so that no move has to wait for a connection to give up its locks. */
static uint32_t cluster_of_lock(const struct txn *txn, uint64_t key) {
    const struct fragment_map *first = txn->service->parts.map;
    uint32_t cluster = first->places[hash_mix(key) % first->fragment_count].cluster;
    return fragment_map_has_cluster(txn->map, cluster) ? cluster : 0;
}

/* Returns the lock's cluster. */
static uint32_t stage_advisory(struct txn *txn, const struct advisory_lock *lock,
                               enum request_kind kind) {
    uint32_t cluster = cluster_of_lock(txn, lock->key);
    struct txn_membership *membership = lock->outlives_transaction ? &txn->lasting : &txn->current;
    struct buffer *out = txn_stage(txn, cluster, kind, membership);
    lock_name_encode(out, &(struct lock_name){LOCK_ON_ADVISORY, lock->key, lock->is_pair, {0}});
    buffer_varint(out, lock->is_shared ? LOCK_SHARED : LOCK_EXCLUSIVE);
    return cluster;
}

static struct advisory_hold *find_hold(const struct txn *txn, const struct advisory_lock *lock) {
    ARRAY_FOR_EACH (hold, &txn->holds)
        if (hold->lock.key == lock->key && hold->lock.is_pair == lock->is_pair &&
            hold->lock.is_shared == lock->is_shared)
            return hold;
    return NULL;
}

/* A connection that holds no lock needs no membership; one that has lost a lock loses them all. */
static int settle_holds(struct txn *txn, int rc, struct error *err) {
    if (txn->lasting.is_lost && txn->holds.count > 0) {
        error_detail(err, "The connection has lost its session-level advisory locks.");
        txn->holds.count = 0;
    }
    if (txn->holds.count == 0)
        txn_end_membership(txn, &txn->lasting);
    return rc;
}

static int acquire(struct txn *txn, const struct advisory_lock *lock, bool waits, bool *granted,
                   struct error *err) {
    uint32_t cluster = stage_advisory(txn, lock, REQUEST_LOCK);
    buffer_u8(&txn->calls[cluster].route.request, waits);
    PROPAGATE(txn_exchange(txn, err));
    PROPAGATE(read_flag(txn, cluster, granted, err));
    if (!*granted || !lock->outlives_transaction)
        return 0;
    struct advisory_hold *hold = find_hold(txn, lock);
    if (hold)
        hold->count++;
    else
        ARRAY_PUSH(NULL, &txn->holds, (struct advisory_hold){*lock, 1});
    return 0;
}

int txn_advisory_lock(struct txn *txn, const struct advisory_lock *lock, bool waits, bool *granted,
                      struct error *err) {
    return settle_holds(txn, acquire(txn, lock, waits, granted, err), err);
}

static int release(struct txn *txn, struct advisory_hold *hold, struct error *err) {
    if (hold->count > 1) {
        hold->count--;
        return 0;
    }
    stage_advisory(txn, &hold->lock, REQUEST_UNLOCK);
    PROPAGATE(txn_exchange(txn, err));
    *hold = txn->holds.items[--txn->holds.count];
    return 0;
}

int txn_advisory_unlock(struct txn *txn, const struct advisory_lock *lock, bool *was_held,
                        struct error *err) {
    int rc = 0;
    if (lock) {
        struct advisory_hold *hold = find_hold(txn, lock);
        *was_held = hold != NULL;
        rc = hold ? release(txn, hold, err) : 0;
    } else {
        *was_held = txn->holds.count > 0;
        while (rc == 0 && txn->holds.count > 0)
            rc = release(txn, &txn->holds.items[0], err);
    }
    return settle_holds(txn, rc, err);
}

/* Request ids */

int txn_claim_request(struct txn *txn, const char *request_id, bool *is_done, struct error *err) {
    struct bytes id = {(const uint8_t *)request_id, strlen(request_id)};
    uint32_t fragment = (uint32_t)(hash_memory(id.data, id.size) % txn->map->fragment_count);
    uint32_t cluster = txn->map->places[fragment].cluster;
    struct buffer *out = txn_stage(txn, cluster, REQUEST_CLAIM, &txn->current);
    buffer_varint(out, fragment);
    request_id_encode(out, id);
    txn->may_start_over = false;
    PROPAGATE(txn_exchange(txn, err));
    return read_flag(txn, cluster, is_done, err);
}
