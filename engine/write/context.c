#include "engine/write/context.h"

#define LARGE_WRITE_SIZE (128 << 10)
/* Of the module's budget. */
#define LARGE_WRITES_SHARE 32

int write_flush(const struct write_context *context, struct error *err) {
    const struct snapshot *snapshot;
    return txn_snapshot_latest(context->txn, &txn_map(context->txn)->clusters,
                               &(struct table_list){0}, &snapshot, err);
}

int write_await_turn(const struct write_context *context, size_t size, struct admission_turn *turn,
                     struct error *err) {
    *turn = (struct admission_turn){0};
    if (size < LARGE_WRITE_SIZE)
        return 0;
    return admission_enter(context->large_writes, turn, size,
                           context->budget->limit / LARGE_WRITES_SHARE,
                           context->query_options.interrupt, err);
}

void write_end_turn(const struct write_context *context, struct admission_turn *turn) {
    admission_leave(context->large_writes, turn);
}
