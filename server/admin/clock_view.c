/* omega.clocks: how each module that is up stands to the system's time. */
#include "admin/admin.h"
#include "server/admin/views.h"
#include "server/system/cells.h"
#include "server/system/questions.h"

void answer_clock(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct clock_status status = clocks_status(parts->admin->clocks);
    struct buffer answer = {0};
    buffer_string(&answer, clock_method_name(parts->config->settings.clock_sync));
    buffer_varint(&answer, status.stratum);
    buffer_varint(&answer, status.source);
    buffer_varint(&answer, (uint64_t)status.offset_us);
    buffer_varint(&answer, (uint64_t)status.error_us);
    buffer_varint(&answer, status.age_us);
    question_answer(request, &answer);
}

static const struct view_column clocks_columns[] = {
    {"module", TYPE_TEXT}, {"algorithm", TYPE_TEXT}, {"stratum", TYPE_INT4},
    {"source", TYPE_TEXT}, {"offset_us", TYPE_INT8}, {"error_us", TYPE_INT8},
    {"age_us", TYPE_INT8},
};

static int add_answer(const struct module_parts *parts, const struct question *question,
                      struct arena *arena, struct view_rows *rows, struct error *err) {
    struct reader in = reader_of(question->answer);
    struct value row[ARRAY_COUNT(clocks_columns)], *cell = row;
    *cell++ = text_cell(module_name(parts, question->module), arena);
    *cell++ = text_cell(reader_string(&in, arena), arena);
    uint32_t stratum = reader_below(&in, INT32_MAX);
    *cell++ = stratum > 0 ? integer_cell(stratum) : NULL_VALUE;
    uint64_t source = reader_varint(&in);
    *cell++ = source < parts->config->modules.count
                  ? text_cell(module_name(parts, (uint32_t)source), arena)
                  : NULL_VALUE;
    while (cell < row + ARRAY_COUNT(row)) {
        int64_t time_us = (int64_t)reader_varint(&in);
        *cell++ = stratum > 0 ? integer_cell(time_us) : NULL_VALUE;
    }
    PROPAGATE(question_check_answer(parts, question, &in, err));
    return view_rows_add(rows, row, err);
}

static int fill_clocks(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct module_parts *parts = connection->parts;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_CLOCK, VIEW_TIMEOUT_US, &connection->arena);
    ARRAY_FOR_EACH (question, &questions)
        if (question->is_answered)
            PROPAGATE(add_answer(parts, question, &connection->arena, rows, err));
    return 0;
}

const struct system_view clocks_view = {"omega", "clocks", VIEW_COLUMNS(clocks_columns),
                                        .fill = fill_clocks};
