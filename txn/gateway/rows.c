/* Batches of row operations, and the keyed path. */
#include "txn/gateway/gateway.h"

static bool goes_to(const struct txn *txn, const struct row_batch *batch, uint32_t position,
                    uint32_t cluster) {
    return table_is_in_cluster(txn, batch->table->is_replicated,
                               batch->operations[position].fragment, cluster);
}

static uint8_t flags_of(const struct txn *txn, const struct row_batch *batch) {
    bool only_shares = true;
    for (uint32_t i = 0; i < batch->count && only_shares; i++)
        only_shares = batch->operations[i].action == ROW_LOCK_SHARED ||
                      batch->operations[i].action == ROW_LOCK_KEY_SHARED;
    return (uint8_t)((batch->latest_rows ? ROWS_WANT_LATEST : 0) |
                     (batch->never_waits ? ROWS_NEVER_WAIT : 0) |
                     (txn->timestamp != 0 ? ROWS_FIRST_WRITER_WINS : 0) |
                     (only_shares ? ROWS_ONLY_SHARE : 0));
}

static struct buffer *stage_rows(struct txn *txn, const struct row_batch *batch, uint32_t cluster) {
    struct buffer *out = txn_stage(txn, cluster, REQUEST_ROWS, &txn->current);
    uint64_t snapshot_timestamp = batch->snapshot ? batch->snapshot->timestamp : 0;
    txn_write_table_use(txn, batch->table, out);
    buffer_varint(out, txn->timestamp != 0 ? txn->timestamp : snapshot_timestamp);
    buffer_u8(out, flags_of(txn, batch));
    return out;
}

static void write_operation(struct buffer *out, const struct row_operation *operation) {
    bool has_row = operation->action == ROW_APPEND || operation->action == ROW_INSERT ||
                   operation->action == ROW_REPLACE;
    buffer_varint(out, operation->action);
    buffer_varint(out, operation->fragment);
    buffer_bytes(out, operation->key.data, operation->key.size);
    buffer_bytes(out, operation->row.data, has_row ? operation->row.size : 0);
}

static int read_outcome(struct reader *in, struct arena *latest_rows,
                        struct row_operation *operation, struct error *err) {
    operation->outcome = reader_below(in, ROW_OUTCOME_COUNT);
    operation->latest = (struct bytes){0};
    struct bytes row = latest_rows ? reader_bytes(in) : (struct bytes){0};
    if (row.size == 0)
        return 0;
    void *copy = arena_alloc(latest_rows, row.size, err);
    if (!copy)
        return -1;
    operation->latest = (struct bytes){memcpy(copy, row.data, row.size), row.size};
    return 0;
}

static int write_in_cluster(struct txn *txn, struct row_batch *batch, uint32_t cluster,
                            struct error *err) {
    struct buffer *out = NULL;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (!goes_to(txn, batch, i, cluster))
            continue;
        if (!out)
            out = stage_rows(txn, batch, cluster);
        write_operation(out, &batch->operations[i]);
    }
    if (!out)
        return 0;
    PROPAGATE(txn_exchange(txn, err));
    struct reader in = txn_reply(txn, cluster);
    for (uint32_t i = 0; i < batch->count; i++)
        if (goes_to(txn, batch, i, cluster))
            PROPAGATE(read_outcome(&in, batch->latest_rows, &batch->operations[i], err));
    return protocol_check(&in, err);
}

int txn_write(struct txn *txn, struct row_batch *batch, struct error *err) {
    PROPAGATE(txn_fix_timestamp(txn, err));
    ARRAY_FOR_EACH (cluster, &txn->map->clusters)
        PROPAGATE(write_in_cluster(txn, batch, *cluster, err));
    txn_recycle_calls(txn);
    return 0;
}

/* The keyed path */

/* A replicated table is read where it is nearest, and locked where every writer starts. */
static uint32_t keyed_cluster(const struct txn *txn, const struct keyed_request *request,
                              enum keyed_kind kind) {
    if (request->table->is_replicated)
        return kind == KEYED_READ ? txn->service->cluster : 0;
    return txn->map->places[request->fragment].cluster;
}

static int copy_to_other_clusters(struct txn *txn, const struct keyed_request *request,
                                  bool had_row, struct bytes new_row, struct error *err) {
    struct row_operation operation = {
        .action = had_row ? ROW_REPLACE : ROW_INSERT,
        .fragment = request->fragment,
        .key = request->key,
        .row = new_row, /* In the first cluster's reply, which stays as it is. */
    };
    if (new_row.size == 0)
        operation.action = ROW_DELETE;
    struct row_batch batch = {.table = request->table, .operations = &operation, .count = 1};
    for (uint32_t i = 1; i < txn->map->clusters.count; i++)
        PROPAGATE(write_in_cluster(txn, &batch, txn->map->clusters.items[i], err));
    return 0;
}

int txn_keyed(struct txn *txn, const struct keyed_request *request, struct buffer *reply,
              struct error *err) {
    PROPAGATE(txn_fix_timestamp(txn, err));
    enum keyed_kind kind = request->kind;
    if (kind == KEYED_READ && txn->options.isolation == ISOLATION_SERIALIZABLE &&
        txn->timestamp == 0)
        kind = KEYED_LOCK_SHARED;
    uint32_t cluster = keyed_cluster(txn, request, kind);
    bool is_copied = request->table->is_replicated && txn->map->clusters.count > 1 &&
                     (kind == KEYED_WRITE || kind == KEYED_APPEND);
    struct buffer *out =
        txn_stage(txn, cluster, REQUEST_KEYED,
                  kind == KEYED_READ ? txn_if_joined(txn, cluster) : &txn->current);
    uint8_t *flags = &txn->calls[cluster].route.header.flags;
    if (kind == KEYED_READ)
        *flags |= txn_reads_locally(txn) ? REQUEST_IS_LOCAL : 0;
    else if (request->ends_statement && !is_copied && txn_may_commit_in(txn, cluster))
        *flags |= REQUEST_COMMITS;
    txn_write_table_use(txn, request->table, out);
    buffer_varint(out, kind);
    buffer_varint(out, txn->timestamp);
    buffer_varint(out, request->fragment);
    buffer_bytes(out, request->key.data, request->key.size);
    buffer_bytes(out, request->program.data, request->program.size);
    buffer_u8(out, is_copied);
    PROPAGATE(txn_exchange(txn, err));

    struct reader in = txn_reply(txn, cluster);
    bool has_changed = reader_u8(&in);
    bool had_row = reader_u8(&in);
    struct bytes new_row = reader_bytes(&in);
    struct bytes answer = reader_rest(&in);
    PROPAGATE(protocol_check(&in, err));
    buffer_put(reply, answer.data, answer.size);
    if (is_copied && has_changed)
        PROPAGATE(copy_to_other_clusters(txn, request, had_row, new_row, err));
    txn_recycle_calls(txn);
    return buffer_check(reply, err);
}
