/* The protocol's side of COPY. What the bytes mean is left to sql/dml/copy.h. */
#include "sql/dml/copy.h"

#include "server/commands/commands.h"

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
    reply_copy_start(&connection->wire, BACKEND_COPY_IN, copy_from_column_count(copy));
    TRY(wire_flush(&connection->wire, err));
    TRY(receive_data(connection, copy, err));
    TRY(copy_from_finish(copy, row_count, err));
out:
    copy_from_close(copy);
    return rc;
}

struct copy_output {
    struct result *result;
    struct copy_to *copy;
    uint32_t column_count;
    uint64_t row_count;
};

static void start_output(struct copy_output *output) {
    struct wire *wire = &output->result->connection->wire;
    output->result->has_begun = true;
    reply_copy_start(wire, BACKEND_COPY_OUT, output->column_count);
    struct buffer header = {0};
    copy_to_header(output->copy, &header);
    if (header.size > 0) {
        buffer_put(wire_begin(wire, BACKEND_COPY_DATA), header.data, header.size);
        wire_end(wire);
    }
    buffer_release(&header);
}

static int send_data(void *context, const struct result_rows *rows, struct error *err) {
    struct copy_output *output = context;
    struct wire *wire = &output->result->connection->wire;
    if (!output->result->has_begun)
        start_output(output);
    for (uint32_t row = 0; row < rows->count; row++) {
        copy_to_row(output->copy, rows, row, wire_begin(wire, BACKEND_COPY_DATA));
        wire_end(wire);
        PROPAGATE(wire_flush_if_full(wire, err));
    }
    output->row_count += rows->count;
    return 0;
}

static int run_copy_to(struct execution *execution, uint64_t *row_count, struct error *err) {
    struct copy_output output = {.result = execution->result};
    struct bound_select select = {0};
    struct plan *plan = NULL;
    PROPAGATE(
        copy_to_bind(&execution->binder, execution->node->copy_stmt, &output.copy, &select, err));
    output.column_count = select.query.results.count;
    PROPAGATE(select_plan(execution, &select, true, &plan, err));
    PROPAGATE(select_run_plan(execution, plan, send_data, &output, NULL, err));
    wire_send_empty(&execution->connection->wire, BACKEND_COPY_DONE);
    *row_count = output.row_count;
    return 0;
}

int run_copy(struct execution *execution, struct error *err) {
    uint64_t row_count = 0;
    PROPAGATE(execution->node->copy_stmt->is_from ? run_copy_from(execution, &row_count, err)
                                                  : run_copy_to(execution, &row_count, err));
    execution_count_rows(execution, "COPY", row_count);
    return 0;
}
