/* omega.queries and pg_stat_activity: what the clients of every module that is up are doing. */
#include "base/clock.h"
#include "server/activity/views.h"
#include "server/identity.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "types/format.h"

/* Where a password could start, or NULL. The text may be cut short or malformed, so it is not
 * parsed. */
static const char *find_secret(const char *text) {
    static const char *const words[] = {"password", "create user", "create role", "alter user",
                                        "alter role"};
    const char *first = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
        const char *found = strcasestr(text, words[i]);
        first = found && (!first || found < first) ? found : first;
    }
    return first ? strpbrk(first, "'\"$") : NULL;
}

/* A query is recorded before the parser has checked its encoding. */
static struct value query_text_cell(const struct query_record *query, uint32_t overseer,
                                    struct arena *arena) {
    const char *text = query->text, *secret = find_secret(text);
    struct error err;
    if (!oversees(overseer, query->role_id))
        text = "<insufficient privilege>";
    else if (utf8_validate(text, strlen(text), &err) != 0)
        text = "<not UTF-8>";
    else if (secret)
        text = arena_format(arena, "%.*s<hidden>", (int)(secret - text), text);
    return text_cell(text, arena);
}

static uint32_t read_overseer(struct bytes request) {
    struct reader in = reader_of(request);
    return reader_u32(&in);
}

static const struct view_column queries_columns[] = {
    {"query_id", TYPE_INT8},
    {"pid", TYPE_INT4},
    {"module", TYPE_TEXT},
    {"user_name", TYPE_TEXT},
    {"application_name", TYPE_TEXT},
    {"state", TYPE_TEXT},
    {"started_at", TYPE_TIMESTAMPTZ},
    {"duration_us", TYPE_INT8},
    {"row_count", TYPE_INT8},
    {"sqlstate", TYPE_TEXT},
    {"query", TYPE_TEXT},
};

static void put_query(struct buffer *answer, const struct module_parts *parts,
                      const struct query_record *query, uint32_t overseer, struct arena *arena) {
    bool has_failed = query->sqlstate[0] != '\0';
    struct value row[] = {
        integer_cell(query->id),
        integer_cell(query->pid),
        text_cell(module_name(parts, parts->number), arena),
        text_cell(query->user, arena),
        text_cell(query->application, arena),
        text_cell(query->is_running ? "running"
                  : has_failed      ? "failed"
                                    : "done",
                  arena),
        timestamp_cell(query->started_wall_us),
        integer_cell(query->is_running ? monotonic_us() - query->started_us : query->duration_us),
        query->row_count == NO_ROW_COUNT ? NULL_VALUE : integer_cell(query->row_count),
        has_failed ? text_cell(query->sqlstate, arena) : NULL_VALUE,
        query_text_cell(query, overseer, arena),
    };
    question_put_row(answer, &queries_view, row);
}

void answer_queries(void *context, struct rpc_request *request, struct bytes body) {
    const struct module_parts *parts = context;
    struct activity *activity = parts->activity;
    struct arena arena = {0};
    struct buffer answer = {0};
    pthread_mutex_lock(&activity->lock);
    LIST_FOR_EACH (entry, &activity->entries, struct activity_entry, link)
        if (entry->query.is_running)
            put_query(&answer, parts, &entry->query, read_overseer(body), &arena);
    for (uint32_t i = 0; i < MIN(activity->remembered_count, ACTIVITY_RECENT_COUNT); i++)
        put_query(&answer, parts, &activity->recent[i].query, read_overseer(body), &arena);
    pthread_mutex_unlock(&activity->lock);
    arena_release(&arena);
    question_answer(request, &answer);
}

static int fill_queries(void *connection, struct view_rows *rows, struct error *err) {
    return questions_fill_view(connection, QUESTION_QUERIES, &queries_view, rows, err);
}

const struct system_view queries_view = {"omega", "queries", VIEW_COLUMNS(queries_columns),
                                         .fill = fill_queries};

static const struct view_column connections_columns[] = {
    {"datname", TYPE_TEXT},
    {"pid", TYPE_INT4},
    {"usename", TYPE_TEXT},
    {"application_name", TYPE_TEXT},
    {"backend_start", TYPE_TIMESTAMPTZ},
    {"xact_start", TYPE_TIMESTAMPTZ},
    {"query_start", TYPE_TIMESTAMPTZ},
    {"state_change", TYPE_TIMESTAMPTZ},
    {"state", TYPE_TEXT},
    {"query_id", TYPE_INT8},
    {"query", TYPE_TEXT},
    {"backend_type", TYPE_TEXT},
};

static const char *connection_state(const struct activity_entry *entry) {
    if (entry->query.is_running)
        return "active";
    return entry->status == STATUS_IDLE     ? "idle"
           : entry->status == STATUS_FAILED ? "idle in transaction (aborted)"
                                            : "idle in transaction";
}

static void put_connection(struct buffer *answer, const struct activity_entry *entry,
                           uint32_t overseer, struct arena *arena) {
    const struct query_record *query = &entry->query;
    bool has_run = query->id != 0;
    int64_t changed_us =
        query->started_wall_us + (query->is_running ? 0 : (int64_t)query->duration_us);
    struct value row[] = {
        text_cell(DATABASE_NAME, arena),
        integer_cell(query->pid),
        text_cell(query->user, arena),
        text_cell(query->application, arena),
        timestamp_cell(entry->connected_wall_us),
        query->is_running || entry->status != STATUS_IDLE
            ? timestamp_cell(entry->transaction_wall_us)
            : NULL_VALUE,
        has_run ? timestamp_cell(query->started_wall_us) : NULL_VALUE,
        timestamp_cell(has_run ? changed_us : entry->connected_wall_us),
        text_cell(connection_state(entry), arena),
        has_run ? integer_cell(query->id) : NULL_VALUE,
        query_text_cell(query, overseer, arena),
        text_cell("client backend", arena),
    };
    question_put_row(answer, &connections_view, row);
}

void answer_connections(void *context, struct rpc_request *request, struct bytes body) {
    struct activity *activity = ((const struct module_parts *)context)->activity;
    struct arena arena = {0};
    struct buffer answer = {0};
    pthread_mutex_lock(&activity->lock);
    LIST_FOR_EACH (entry, &activity->entries, struct activity_entry, link)
        put_connection(&answer, entry, read_overseer(body), &arena);
    pthread_mutex_unlock(&activity->lock);
    arena_release(&arena);
    question_answer(request, &answer);
}

static int fill_connections(void *connection, struct view_rows *rows, struct error *err) {
    return questions_fill_view(connection, QUESTION_CONNECTIONS, &connections_view, rows, err);
}

const struct system_view connections_view = {
    "pg_catalog", "pg_stat_activity", VIEW_COLUMNS(connections_columns), .fill = fill_connections};
