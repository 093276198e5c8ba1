#include "engine/write/row_backlog.h"

#include <stdlib.h>

#include "engine/run/run.h"

int row_backlog_put(struct row_backlog *backlog, struct row_queue *queue, struct error *err) {
    int rc = 0;
    struct buffer encoded = {0};
    struct extent extent;
    if (!backlog->spill.workspace)
        spill_init(&backlog->spill, &queue->context->engine->workspace);
    ARRAY_FOR_EACH (operation, &queue->operations) {
        buffer_u8(&encoded, (uint8_t)operation->action);
        buffer_varint(&encoded, operation->fragment);
        buffer_bytes(&encoded, operation->key.data, operation->key.size);
        buffer_bytes(&encoded, operation->row.data, operation->row.size);
    }
    TRY(buffer_check(&encoded, err));
    TRY(spill_write(&backlog->spill, buffer_view(&encoded), &extent, err));
    ARRAY_PUSH(NULL, &backlog->extents, extent);
    row_queue_clear(queue);
out:
    buffer_release(&encoded);
    return rc;
}

bool row_backlog_is_empty(const struct row_backlog *backlog) {
    return backlog->taken_count == backlog->extents.count;
}

int row_backlog_take(struct row_backlog *backlog, struct row_queue *queue, struct error *err) {
    const struct extent *extent = &backlog->extents.items[backlog->taken_count++];
    uint8_t *encoded = arena_alloc(&queue->arena, extent->size, err);
    if (!encoded)
        return -1;
    PROPAGATE(spill_read_bytes(&backlog->spill, extent, encoded, err));
    for (struct reader in = reader_of((struct bytes){encoded, extent->size}); in.left > 0;) {
        struct row_operation operation = {.action = reader_u8(&in)};
        operation.fragment = (uint32_t)reader_varint(&in);
        operation.key = reader_bytes(&in);
        operation.row = reader_bytes(&in);
        ARRAY_PUSH(&queue->arena, &queue->operations, operation);
    }
    return 0;
}

void row_backlog_release(struct row_backlog *backlog) {
    spill_close(&backlog->spill);
    free(backlog->extents.items);
}
