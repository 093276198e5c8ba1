#include "engine/write/row_queue.h"

#include "types/row.h"

#define BATCH_OPERATIONS 4096
#define BATCH_SIZE (1024 * 1024)

struct row_queue row_queue_of(const struct write_context *context, const struct row_form *form) {
    return (struct row_queue){.context = context, .form = form, .arena.budget = context->budget};
}

int row_queue_add(struct row_queue *queue, enum row_action action, const struct value *row,
                  struct error *err) {
    const struct row_form *form = queue->form;
    struct buffer *encoded = &queue->encoded;
    encoded->size = 0;
    row_form_key(form, row, encoded);
    size_t key_size = encoded->size;
    if (action == ROW_APPEND || action == ROW_INSERT || action == ROW_REPLACE)
        row_encode(encoded, form->types, row, form->column_count);
    PROPAGATE(buffer_check(encoded, err));

    uint8_t *bytes = arena_alloc(&queue->arena, encoded->size, err);
    if (!bytes)
        return -1;
    size_t size = encoded->size;
    memcpy(bytes, encoded->data, size);
    buffer_recycle(encoded);
    ARRAY_PUSH(&queue->arena, &queue->operations,
               (struct row_operation){.action = action,
                                      .fragment = row_form_fragment(form, queue->context->map, row),
                                      .key = {bytes, key_size},
                                      .row = {bytes + key_size, size - key_size}});
    return 0;
}

bool row_queue_is_full(const struct row_queue *queue) {
    return queue->operations.count >= BATCH_OPERATIONS || queue->arena.size >= 2 * BATCH_SIZE;
}

/* Sends as many of the available operations as make a batch, and sets its count. */
static int send_batch(const struct write_context *context, struct row_batch *batch,
                      uint32_t available, struct error *err) {
    size_t size = 0;
    uint32_t count = 0;
    for (; count < MIN(available, BATCH_OPERATIONS) && size < BATCH_SIZE; count++)
        size += batch->operations[count].key.size + batch->operations[count].row.size;
    batch->count = count;
    struct admission_turn turn;
    PROPAGATE(write_await_turn(context, size, &turn, err));
    int rc = txn_write(context->txn, batch, err);
    write_end_turn(context, &turn);
    return rc;
}

static int fail_duplicate(struct row_queue *queue, struct bytes encoded, struct error *err) {
    struct value *row = ARENA_ARRAY(&queue->arena, struct value, queue->form->column_count);
    PROPAGATE(row_form_decode(queue->form, encoded, row, err));
    row_form_report_duplicate(queue->form, row, err);
    return -1;
}

int row_queue_send(struct row_queue *queue, struct send_options options, bool *met_change,
                   struct error *err) {
    struct row_batch batch = {.table = queue->form->table,
                              .snapshot = options.snapshot,
                              .latest_rows = options.wants_rows ? &queue->arena : NULL,
                              .never_waits = options.never_waits};
    for (uint32_t sent = 0; sent < queue->operations.count; sent += batch.count) {
        batch.operations = queue->operations.items + sent;
        PROPAGATE(send_batch(queue->context, &batch, queue->operations.count - sent, err));
    }
    ARRAY_FOR_EACH (operation, &queue->operations)
        *met_change |= operation->outcome == ROW_CHANGED;
    ARRAY_FOR_EACH (operation, &queue->operations)
        if (operation->outcome == ROW_DUPLICATE && !*met_change)
            return fail_duplicate(queue, operation->row, err);
    return 0;
}

void row_queue_clear(struct row_queue *queue) {
    memset(&queue->operations, 0, sizeof queue->operations);
    arena_reset(&queue->arena);
}

void row_queue_release(struct row_queue *queue) {
    arena_release(&queue->arena);
    buffer_release(&queue->encoded);
}
