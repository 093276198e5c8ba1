/* The protocol's side of COPY. What the bytes mean is left to sql/dml/copy.h. */
#include "sql/dml/copy.h"

#include "engine/write/copy/writer.h"
#include "server/commands/commands.h"

static void start_copy(struct wire *wire, enum backend_message type,
                       const struct copy_format *format) {
    reply_copy_start(wire, type, format->columns.count, format->is_binary);
}

static int receive_data(struct connection *connection, struct copy_from *copy, struct error *err) {
    for (;;) {
        struct client_message message;
        PROPAGATE(wire_read(&connection->wire, &message, err));
        PROPAGATE(connection_check_interrupt(connection, err));
        switch (message.type) {
        case FRONTEND_COPY_DATA:
            PROPAGATE(
                copy_from_feed(copy, (struct bytes){message.body.next, message.body.left}, err));
            break;
        case FRONTEND_COPY_DONE:
            return 0;
        case FRONTEND_COPY_FAIL:
            return FAIL(err, SQLSTATE_CANCELED, "COPY from stdin failed: %s",
                        read_terminated(&message.body));
        case FRONTEND_FLUSH:
        case FRONTEND_SYNC:
            break; /* Sent by a client that did not know that its statement was a COPY. */
        default:
            connection->wire.is_broken = true;
            return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION,
                        "unexpected message type 0x%02X during COPY from stdin", message.type);
        }
    }
}

static int run_copy_from(struct execution *execution, uint64_t *row_count, struct error *err) {
    struct connection *connection = execution->connection;
    int rc = 0;
    struct copy_from *copy = NULL;
    TRY(transaction_permit_write(connection, "COPY FROM", err));
    TRY(copy_from_begin(&connection->context, &execution->binder, execution->node->copy_stmt, &copy,
                        err));
    execution->is_bound = execution->result->has_begun = true;
    start_copy(&connection->wire, BACKEND_COPY_IN, copy_from_format(copy));
    TRY(wire_flush(&connection->wire, err));
    TRY(receive_data(connection, copy, err));
    TRY(copy_from_finish(copy, row_count, err));
out:
    copy_from_close(copy);
    return rc;
}

struct copy_output {
    struct result *result;
    struct wire *wire;
    struct copy_writer writer;
    uint64_t row_count;
};

static int send_bytes(struct wire *wire, struct bytes bytes, struct error *err) {
    if (bytes.size == 0)
        return 0;
    struct buffer_bound bound;
    buffer_bound_enter(&bound, wire->budget);
    buffer_put(wire_begin(wire, BACKEND_COPY_DATA), bytes.data, bytes.size);
    wire_end(wire);
    PROPAGATE(wire_leave_bound(wire, &bound, err));
    return wire_flush_if_full(wire, err);
}

static int send_row(struct copy_output *output, const struct vector *columns, uint32_t row,
                    struct error *err) {
    struct bytes bytes;
    struct buffer_bound bound;
    buffer_bound_enter(&bound, output->wire->budget);
    int rc = copy_write_row(&output->writer, columns, row, &bytes, err);
    PROPAGATE(buffer_bound_leave(&bound, err));
    return rc != 0 ? rc : send_bytes(output->wire, bytes, err);
}

/* The last call has no rows. */
static int send_data(void *context, const struct result_rows *rows, struct error *err) {
    struct copy_output *output = context;
    struct bytes bytes;
    if (!output->result->has_begun) {
        output->result->has_begun = true;
        start_copy(output->wire, BACKEND_COPY_OUT, output->writer.format);
        PROPAGATE(copy_write_header(&output->writer, &bytes, err));
        PROPAGATE(send_bytes(output->wire, bytes, err));
    }
    for (uint32_t row = 0; row < rows->count; row++)
        PROPAGATE(send_row(output, rows->columns, row, err));
    output->row_count += rows->count;
    if (rows->count > 0)
        return 0;
    PROPAGATE(copy_write_trailer(&output->writer, &bytes, err));
    return send_bytes(output->wire, bytes, err);
}

static int run_copy_to(struct execution *execution, uint64_t *row_count, struct error *err) {
    int rc = 0;
    struct copy_format format;
    struct copy_output output = {.result = execution->result,
                                 .wire = &execution->connection->wire,
                                 .writer.format = &format};
    struct bound_select select = {0};
    struct plan *plan = NULL;
    TRY(copy_to_bind(&execution->binder, execution->node->copy_stmt, &format, &select, err));
    TRY(select_plan(execution, &select, true, &plan, err));
    TRY(select_run_plan(execution, plan, send_data, &output, NULL, err));
    wire_send_empty(output.wire, BACKEND_COPY_DONE);
    *row_count = output.row_count;
out:
    copy_writer_release(&output.writer);
    return rc;
}

int run_copy(struct execution *execution, struct error *err) {
    uint64_t row_count = 0;
    PROPAGATE(execution->node->copy_stmt->is_from ? run_copy_from(execution, &row_count, err)
                                                  : run_copy_to(execution, &row_count, err));
    execution_count_rows(execution, "COPY", row_count);
    return 0;
}
