/* omega.elections: the latest elections, as each module that is up saw them. */
#include "cluster/replica.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "server/system/system.h"

void answer_elections(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct arena arena = {0};
    uint32_t count = 0;
    const struct election_record *records = replica_elections(parts->replica, &arena, &count);
    struct buffer answer = {0};
    for (const struct election_record *record = records; record < records + count; record++) {
        buffer_varint(&answer, record->epoch);
        buffer_string(&answer, election_method_name(record->method));
        buffer_varint(&answer, record->winner);
        buffer_varint(&answer, record->messages);
        buffer_u64(&answer, (uint64_t)record->started_wall_us);
        buffer_varint(&answer, record->duration_us);
    }
    arena_release(&arena);
    question_answer(request, &answer);
}

static const struct view_column elections_columns[] = {
    {"cluster", TYPE_INT4},           {"module", TYPE_TEXT},      {"epoch", TYPE_INT8},
    {"algorithm", TYPE_TEXT},         {"winner", TYPE_TEXT},      {"messages", TYPE_INT8},
    {"started_at", TYPE_TIMESTAMPTZ}, {"duration_us", TYPE_INT8},
};

static int add_answer(const struct module_parts *parts, const struct question *question,
                      struct arena *arena, struct view_rows *rows, struct error *err) {
    const struct config *config = parts->config;
    struct reader in = reader_of(question->answer);
    while (in.left > 0 && !in.failed) {
        struct value row[ARRAY_COUNT(elections_columns)], *cell = row;
        *cell++ = integer_cell(config->modules.items[question->module].cluster);
        *cell++ = text_cell(module_name(parts, question->module), arena);
        *cell++ = integer_cell((int64_t)reader_varint(&in));
        *cell++ = text_cell(reader_string(&in, arena), arena);
        uint64_t winner = reader_varint(&in);
        *cell++ = winner < config->modules.count
                      ? text_cell(module_name(parts, (uint32_t)winner), arena)
                      : NULL_VALUE;
        *cell++ = integer_cell((int64_t)reader_varint(&in));
        *cell++ = timestamp_cell((int64_t)reader_u64(&in));
        *cell = integer_cell((int64_t)reader_varint(&in));
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return question_check_answer(parts, question, &in, err);
}

static int fill_elections(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct module_parts *parts = connection->parts;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_ELECTIONS, VIEW_TIMEOUT_US, &connection->arena);
    ARRAY_FOR_EACH (question, &questions)
        PROPAGATE(add_answer(parts, question, &connection->arena, rows, err));
    return 0;
}

const struct system_view elections_view = {"omega", "elections", VIEW_COLUMNS(elections_columns),
                                           .fill = fill_elections};
