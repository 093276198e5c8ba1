/* The catalog as a transaction sees and changes it, and new ids. */
#include "txn/gateway/gateway.h"

/* What a module reserves at a time, and loses when it stops. */
static const uint32_t ids_per_reservation[ID_KIND_COUNT] = {[ID_TABLE] = 64, [ID_DATA] = 1 << 24};

static const struct catalog_step *newest_change(const struct txn *txn, uint64_t table_id) {
    for (uint32_t i = txn->table_changes.count; i-- > 0;)
        if (txn->table_changes.items[i].table_id == table_id)
            return &txn->table_changes.items[i];
    return NULL;
}

void txn_write_table_use(const struct txn *txn, const struct table_def *table, struct buffer *out) {
    uint64_t version = newest_change(txn, table->id) ? 0 : table->version;
    table_use_encode(out, &(struct table_use){table->id, table->store_id, version});
}

void txn_undo_table_changes(struct txn *txn, uint32_t first_undone) {
    while (txn->table_changes.count > 0 &&
           txn->table_changes.items[txn->table_changes.count - 1].step >= first_undone) {
        txn->table_changes.count--;
        txn->catalog = NULL;
    }
}

void txn_release_catalogs(struct txn *txn) {
    ARRAY_FOR_EACH (catalog, &txn->catalogs_given)
        catalog_release(*catalog);
    txn->catalogs_given.count = 0;
    txn->catalog = NULL;
}

const struct catalog *txn_catalog(struct txn *txn) {
    if (txn->catalog)
        return txn->catalog;
    struct catalog *catalog = store_catalog(txn->service->parts.store);
    ARRAY_FOR_EACH (change, &txn->table_changes) {
        struct catalog *before = catalog;
        catalog = change->table ? catalog_put(before, change->table)
                                : catalog_drop(before, change->table_id);
        catalog_release(before);
    }
    ARRAY_PUSH(NULL, &txn->catalogs_given, catalog);
    txn->catalog = catalog;
    return catalog;
}

int txn_sync_catalog(struct txn *txn, struct error *err) {
    uint32_t cluster = txn->service->cluster;
    bool keeps_map = txn->has_used_map;
    struct buffer use = {0};
    table_use_encode(&use, &(struct table_use){.table_id = TABLE_ID_CATALOG});
    read_order_encode(txn_stage(txn, cluster, REQUEST_READ, NULL),
                      &(struct read_order){.tables = buffer_view(&use)});
    buffer_release(&use);
    txn->calls[cluster].route.header.map_version = ANY_MAP;
    PROPAGATE(txn_exchange(txn, err));
    struct reader in = txn_reply(txn, cluster);
    struct read_answer answer =
        read_answer_decode(&in, txn->service->module_count, &txn->statement_arena);
    PROPAGATE(protocol_check(&in, err));
    txn->catalog = NULL;
    PROPAGATE(txn_await_applied(txn, answer.index, err));
    if (!keeps_map)
        txn_adopt_map(txn);
    return txn_check_membership(txn, txn_service_map(txn->service), err);
}

static int fail_duplicate(const struct table_def *table, struct error *err) {
    return FAIL(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", table->name);
}

/* holder_id has the name in the committed catalog, which the transaction's changes override. */
static int check_name(struct txn *txn, const struct table_def *table, uint64_t holder_id,
                      struct error *err) {
    if (holder_id != 0 && holder_id != table->id && !newest_change(txn, holder_id))
        return fail_duplicate(table, err);
    ARRAY_FOR_EACH (change, &txn->table_changes)
        if (change->table && change->table_id != table->id &&
            change == newest_change(txn, change->table_id) &&
            change->table->schema_id == table->schema_id &&
            strcmp(change->table->name, table->name) == 0)
            return fail_duplicate(table, err);
    return 0;
}

/* old_table is the definition that was assumed. new_table is NULL to drop it. */
static int define(struct txn *txn, const struct table_def *old_table,
                  const struct table_def *new_table, struct error *err) {
    ARRAY_FOR_EACH (cluster, &txn->map->clusters) {
        struct buffer *out = txn_stage(txn, *cluster, REQUEST_DEFINE, &txn->current);
        txn_write_table_use(txn, old_table, out);
        if (new_table)
            table_def_encode(out, new_table);
        PROPAGATE(txn_exchange(txn, err));
        struct reader in = txn_reply(txn, *cluster);
        uint64_t holder_id = reader_varint(&in);
        PROPAGATE(protocol_check(&in, err));
        if (new_table)
            PROPAGATE(check_name(txn, new_table, holder_id, err));
    }
    ARRAY_PUSH(NULL, &txn->table_changes,
               (struct catalog_step){txn->step, old_table->id, new_table});
    txn->catalog = NULL;
    return 0;
}

static int define_or_undo(struct txn *txn, const struct table_def *old_table,
                          const struct table_def *new_table, struct error *err) {
    uint32_t before = txn_savepoint(txn);
    int rc = define(txn, old_table, new_table, err);
    if (rc != 0)
        txn_rollback_to(txn, before);
    return rc;
}

int txn_put_table(struct txn *txn, const struct table_def *table, struct error *err) {
    struct table_def assumed = *table;
    if (!catalog_table(txn_catalog(txn), table->id))
        assumed.version = 0;
    struct table_def *new_table = table_def_copy(table, &txn->arena);
    PROPAGATE(txn_new_ids(txn->service, ID_DATA, 1, &new_table->version, err));
    return define_or_undo(txn, &assumed, new_table, err);
}

int txn_drop_table(struct txn *txn, const struct table_def *table, struct error *err) {
    return define_or_undo(txn, table, NULL, err);
}

static bool take_ids(struct gateway *gateway, enum id_kind kind, uint32_t count, uint64_t *first) {
    struct id_range *range = &gateway->ids[kind];
    pthread_mutex_lock(&gateway->ids_mutex);
    bool has_enough = range->end - range->next >= count;
    *first = range->next;
    range->next += has_enough ? count : 0;
    pthread_mutex_unlock(&gateway->ids_mutex);
    return has_enough;
}

/* Table ids come from one cluster, so that they stay small; changing a table needs it anyway. */
static int reserve_ids(struct txn *txn, enum id_kind kind, uint32_t count, uint64_t *first,
                       struct error *err) {
    uint32_t cluster = kind == ID_TABLE ? 0 : txn->service->cluster;
    struct buffer *out = txn_stage(txn, cluster, REQUEST_IDS, NULL);
    buffer_varint(out, kind);
    buffer_u32(out, count);
    PROPAGATE(txn_exchange(txn, err));
    struct reader in = txn_reply(txn, cluster);
    *first = reader_varint(&in);
    return protocol_check(&in, err);
}

int txn_new_ids(struct txn_service *service, enum id_kind kind, uint32_t count, uint64_t *first,
                struct error *err) {
    struct gateway *gateway = service->gateway;
    if (take_ids(gateway, kind, count, first))
        return 0;
    uint32_t reserved = MAX(count, ids_per_reservation[kind]);
    struct txn *txn = txn_create(service);
    int rc = reserve_ids(txn, kind, reserved, first, err);
    txn_destroy(txn);
    PROPAGATE(rc);
    pthread_mutex_lock(&gateway->ids_mutex);
    gateway->ids[kind] = (struct id_range){*first + count, *first + reserved};
    pthread_mutex_unlock(&gateway->ids_mutex);
    return 0;
}
