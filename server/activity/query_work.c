/* omega.query_work: each module's share of the queries in omega.queries. The gateway of a query
 * that has ended knows it all. While one runs, its gateway knows the stages that have ended, and
 * each module the ones that it is at. */
#include <stdlib.h>

#include "server/activity/views.h"
#include "server/system/cells.h"
#include "server/system/questions.h"

struct share {
    uint64_t query_id;
    bool is_final;
    struct module_work work;
};

struct share_list {
    ARRAY_FIELDS(struct share);
};

static void put_share(struct buffer *out, uint64_t query_id, bool is_final,
                      const struct module_work *work) {
    const uint64_t fields[] = {query_id,           is_final,     work->module,
                               work->rows_scanned, work->units,  work->units_stolen,
                               work->bytes_sent,   work->busy_us};
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        buffer_varint(out, fields[i]);
}

static struct share read_share(struct reader *in, uint32_t module_count) {
    struct share share = {.query_id = reader_varint(in)};
    share.is_final = reader_varint(in);
    share.work.module = reader_below(in, module_count);
    share.work.rows_scanned = reader_varint(in);
    share.work.units = reader_varint(in);
    share.work.units_stolen = reader_varint(in);
    share.work.bytes_sent = reader_varint(in);
    share.work.busy_us = reader_varint(in);
    return share;
}

static void put_progress(void *answer, uint64_t query_id, const struct module_work *work) {
    put_share(answer, query_id, false, work);
}

void answer_query_work(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    const struct module_parts *parts = context;
    struct activity *activity = parts->activity;
    struct buffer answer = {0};
    engine_report_progress(parts->engine, put_progress, &answer);
    pthread_mutex_lock(&activity->lock);
    for (uint32_t i = 0; i < ACTIVITY_RECENT_COUNT; i++)
        ARRAY_FOR_EACH (work, &activity->recent[i].work)
            put_share(&answer, activity->recent[i].query.id, true, work);
    pthread_mutex_unlock(&activity->lock);
    question_answer(request, &answer);
}

/* A final share comes before what is left of the others. */
static int compare_shares(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    if (a->query_id != b->query_id)
        return a->query_id < b->query_id ? -1 : 1;
    if (a->work.module != b->work.module)
        return a->work.module < b->work.module ? -1 : 1;
    return b->is_final - a->is_final;
}

static int gather_shares(struct connection *connection, struct share_list *shares,
                         struct error *err) {
    struct module_parts *parts = connection->parts;
    uint32_t module_count = parts->config->modules.count;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_QUERY_WORK, VIEW_TIMEOUT_US, &connection->arena);
    ARRAY_FOR_EACH (question, &questions) {
        struct reader in = reader_of(question->answer);
        while (in.left > 0 && !in.failed)
            ARRAY_PUSH(&connection->arena, shares, read_share(&in, module_count));
        PROPAGATE(question_check_answer(parts, question, &in, err));
    }
    if (shares->count > 1)
        qsort(shares->items, shares->count, sizeof *shares->items, compare_shares);
    return 0;
}

static const struct view_column query_work_columns[] = {
    {"query_id", TYPE_INT8}, {"module", TYPE_TEXT},       {"rows_scanned", TYPE_INT8},
    {"units", TYPE_INT8},    {"units_stolen", TYPE_INT8}, {"bytes_sent", TYPE_INT8},
    {"busy_us", TYPE_INT8},
};

static int fill_query_work(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct share_list shares = {0};
    PROPAGATE(gather_shares(connection, &shares, err));
    for (uint32_t next = 0; next < shares.count;) {
        struct share sum = shares.items[next++];
        for (; next < shares.count && shares.items[next].query_id == sum.query_id &&
               shares.items[next].work.module == sum.work.module;
             next++)
            if (!sum.is_final)
                module_work_add(&sum.work, &shares.items[next].work);
        struct value row[] = {
            integer_cell(sum.query_id),
            text_cell(module_name(connection->parts, sum.work.module), &connection->arena),
            integer_cell(sum.work.rows_scanned),
            integer_cell(sum.work.units),
            integer_cell(sum.work.units_stolen),
            integer_cell(sum.work.bytes_sent),
            integer_cell(sum.work.busy_us),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view query_work_view = {"omega", "query_work", VIEW_COLUMNS(query_work_columns),
                                            .fill = fill_query_work};
