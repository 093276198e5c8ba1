/* omega.checkpoints, with a row for each cluster of each, and omega.checkpoint_messages. */
#include <stdlib.h>

#include "admin/admin.h"
#include "server/admin/views.h"
#include "server/system/cells.h"
#include "server/system/questions.h"

struct records {
    ARRAY_FIELDS(struct checkpoint_record);
};

void answer_checkpoints(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct buffer answer = {0};
    checkpoints_history(parts->admin->checkpoints, &answer);
    question_answer(request, &answer);
}

static void add_record(struct records *records, const struct checkpoint_record *record,
                       struct arena *arena) {
    ARRAY_FOR_EACH (known, records)
        if (known->id == record->id)
            return;
    ARRAY_PUSH(arena, records, *record);
}

static int compare_records(const void *one, const void *other) {
    return COMPARE(((const struct checkpoint_record *)one)->id,
                   ((const struct checkpoint_record *)other)->id);
}

static int gather_records(struct connection *connection, struct records *out, struct error *err) {
    struct module_parts *parts = connection->parts;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_CHECKPOINTS, VIEW_TIMEOUT_US, &connection->arena);
    ARRAY_FOR_EACH (question, &questions) {
        struct reader in = reader_of(question->answer);
        while (in.left > 0 && !in.failed) {
            struct checkpoint_record record = checkpoint_record_decode(&in, &connection->arena);
            add_record(out, &record, &connection->arena);
        }
        PROPAGATE(question_check_answer(parts, question, &in, err));
    }
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_records);
    return 0;
}

static struct value module_cell(struct connection *connection, uint32_t module) {
    return module < connection->parts->config->modules.count
               ? text_cell(module_name(connection->parts, module), &connection->arena)
               : NULL_VALUE;
}

static const struct view_column checkpoints_columns[] = {
    {"id", TYPE_INT8},
    {"taken_at", TYPE_TIMESTAMPTZ},
    {"initiator", TYPE_TEXT},
    {"scheduled", TYPE_BOOL},
    {"participants", TYPE_INT4},
    {"attempts", TYPE_INT4},
    {"cut_us", TYPE_INT8},
    {"duration_us", TYPE_INT8},
    {"cluster", TYPE_INT4},
    {"coordinator", TYPE_TEXT},
    {"epoch", TYPE_INT8},
    {"log_index", TYPE_INT8},
    {"messages_in_flight", TYPE_INT8},
    {"commit_messages_in_flight", TYPE_INT8},
};

static int fill_checkpoints(void *context, struct view_rows *rows, struct error *err) {
    struct records records = {0};
    PROPAGATE(gather_records(context, &records, err));
    ARRAY_FOR_EACH (record, &records) {
        ARRAY_FOR_EACH (cluster, &record->clusters) {
            struct value row[ARRAY_COUNT(checkpoints_columns)] = {
                integer_cell(record->id),
                timestamp_cell(record->taken_wall_us),
                module_cell(context, record->initiator),
                integer_cell(record->is_scheduled),
                integer_cell(record->participant_count),
                integer_cell(record->attempts),
                integer_cell(record->cut_duration_us),
                integer_cell(record->duration_us),
                integer_cell(cluster->cluster),
                module_cell(context, cluster->coordinator),
                integer_cell(cluster->epoch),
                integer_cell(cluster->index),
                integer_cell(cluster->flights.count),
                integer_cell(cluster->flights.two_phase_count),
            };
            PROPAGATE(view_rows_add(rows, row, err));
        }
    }
    return 0;
}

const struct system_view checkpoints_view = {
    "omega", "checkpoints", VIEW_COLUMNS(checkpoints_columns), .fill = fill_checkpoints};

static const struct view_column messages_columns[] = {
    {"checkpoint", TYPE_INT8}, {"sender", TYPE_TEXT}, {"receiver", TYPE_TEXT},
    {"channel", TYPE_TEXT},    {"kind", TYPE_TEXT},   {"transaction_id", TYPE_INT8},
    {"bytes", TYPE_INT8},
};

static int add_messages(struct connection *connection, uint64_t id, const struct flights *flights,
                        struct view_rows *rows, struct error *err) {
    ARRAY_FOR_EACH (flight, &flights->listed) {
        struct value row[ARRAY_COUNT(messages_columns)] = {
            integer_cell(id),
            module_cell(connection, flight->from),
            module_cell(connection, flight->to),
            text_cell(flight->channel == CHANNEL_BULK ? "bulk" : "control", &connection->arena),
            text_cell(flight_kind_names[flight->kind], &connection->arena),
            flight->txn_id != 0 ? integer_cell((int64_t)flight->txn_id) : NULL_VALUE,
            integer_cell(flight->size),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

static int fill_messages(void *context, struct view_rows *rows, struct error *err) {
    struct records records = {0};
    PROPAGATE(gather_records(context, &records, err));
    ARRAY_FOR_EACH (record, &records)
        ARRAY_FOR_EACH (cluster, &record->clusters)
            PROPAGATE(add_messages(context, record->id, &cluster->flights, rows, err));
    return 0;
}

const struct system_view checkpoint_messages_view = {
    "omega", "checkpoint_messages", VIEW_COLUMNS(messages_columns), .fill = fill_messages};
