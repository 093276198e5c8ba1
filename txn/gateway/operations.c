/* What an operator asks of every cluster: VACUUM, and the rows of the system's views. */
#include "txn/coordinator/lock_table.h"
#include "txn/gateway/gateway.h"

static const char *const kind_names[LOCK_KIND_COUNT] = {
    [LOCK_ON_TABLE] = "table",       [LOCK_ON_KEY] = "key", [LOCK_ON_NAME] = "name",
    [LOCK_ON_ADVISORY] = "advisory", [LOCK_ON_MAP] = "map",
};

static const char *const mode_names[LOCK_MODE_COUNT] = {
    [LOCK_INTENT_SHARED] = "intent shared",
    [LOCK_INTENT_EXCLUSIVE] = "intent exclusive",
    [LOCK_SHARED] = "shared",
    [LOCK_SHARED_INTENT_EXCLUSIVE] = "shared intent exclusive",
    [LOCK_EXCLUSIVE] = "exclusive",
};

static const char *mode_name(enum lock_kind kind, enum lock_mode mode) {
    if (kind == LOCK_ON_KEY && mode == LOCK_INTENT_SHARED)
        return "key shared";
    return kind == LOCK_ON_KEY && mode == LOCK_SHARED_INTENT_EXCLUSIVE ? "update"
                                                                       : mode_names[mode];
}

int txn_vacuum(struct txn *txn, const struct table_def *table, struct error *err) {
    ARRAY_FOR_EACH (cluster, &txn->map->clusters)
        buffer_varint(txn_stage(txn, *cluster, REQUEST_VACUUM, NULL),
                      table ? table->store_id : ALL_TABLES);
    return txn_exchange(txn, err);
}

static struct lock_info read_lock(struct reader *in, const struct txn_info *owner,
                                  struct arena *arena) {
    struct lock_name name = lock_name_decode(in);
    struct lock_info lock = {
        .cluster = owner->cluster,
        .txn_id = owner->txn_id,
        .kind = kind_names[name.kind],
        .object = name.object,
        .fragment = name.fragment,
        .key = {arena_copy(arena, name.key.data, name.key.size), name.key.size},
    };
    lock.mode = mode_name(name.kind, reader_below(in, LOCK_MODE_COUNT));
    lock.is_granted = reader_u8(in);
    return lock;
}

static void read_transaction(struct reader *in, uint32_t cluster, struct arena *arena,
                             struct txn_activity *out) {
    struct txn_info info = {.cluster = cluster, .txn_id = reader_u64(in)};
    info.gateway = txn_id_gateway(info.txn_id);
    info.state = reader_string(in, arena);
    info.age_us = reader_varint(in);
    info.rows_written = reader_varint(in);
    info.lock_count = reader_count(in);
    for (uint64_t i = 0; i < info.lock_count; i++)
        ARRAY_PUSH(arena, &out->locks, read_lock(in, &info, arena));
    ARRAY_PUSH(arena, &out->transactions, info);
}

int txn_activity(struct txn *txn, struct arena *arena, struct txn_activity *out,
                 struct error *err) {
    *out = (struct txn_activity){0};
    ARRAY_FOR_EACH (cluster, &txn->map->clusters)
        txn_stage(txn, *cluster, REQUEST_ACTIVITY, NULL);
    PROPAGATE(txn_exchange(txn, err));
    ARRAY_FOR_EACH (cluster, &txn->map->clusters) {
        struct reader in = txn_reply(txn, *cluster);
        while (in.left > 0 && !in.failed)
            read_transaction(&in, *cluster, arena, out);
        PROPAGATE(protocol_check(&in, err));
    }
    return 0;
}
