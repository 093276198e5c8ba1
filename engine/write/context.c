#include "engine/write/context.h"

int write_flush(const struct write_context *context, struct error *err) {
    const struct snapshot *snapshot;
    return txn_snapshot_latest(context->txn, &txn_map(context->txn)->clusters,
                               &(struct table_list){0}, &snapshot, err);
}
