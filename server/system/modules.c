/* omega.modules and omega.last_query_work: a row for each module. */
#include <unistd.h>

#include "admin/admin.h"
#include "cluster/replica.h"
#include "server/system/cells.h"
#include "server/system/questions.h"
#include "server/system/system.h"

static struct module_status read_status(const struct module_parts *parts) {
    struct clock_status clock = clocks_status(parts->admin->clocks);
    return (struct module_status){
        .state = replica_is_caught_up(parts->replica) ? MODULE_UP : MODULE_CATCHING_UP,
        .is_coordinator = replica_is_coordinator(parts->replica),
        .system_id = parts->config->system_id,
        .module = parts->number,
        .cluster = own_config(parts)->cluster,
        .pid = (uint32_t)getpid(),
        .epoch = replica_epoch(parts->replica),
        .applied_index = replica_applied_index(parts->replica),
        .config_revision = config_revision(parts->config),
        .fetched_bytes = files_fetched_bytes(parts->files),
        .voters = replica_voters(parts->replica),
        .knows_time = clock.stratum > 0,
        .clock_offset_us = clock.offset_us,
    };
}

void answer_status(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    struct module_status status = read_status(context);
    struct buffer answer = {0};
    module_status_encode(&answer, &status);
    question_answer(request, &answer);
}

/* A module that gave no usable answer is down. */
static struct module_status answered_status(const struct question *question) {
    struct module_status status;
    bool is_usable = question->is_answered && module_status_decode(question->answer, &status);
    return is_usable ? status : (struct module_status){.state = MODULE_DOWN};
}

struct module_status system_own_status(struct module_parts *parts) {
    struct arena arena = {0};
    struct question question = {.module = parts->number};
    questions_ask(parts, QUESTION_STATUS, &question, 1, 0, &arena);
    struct module_status status = answered_status(&question);
    arena_release(&arena);
    return status;
}

static const struct view_column modules_columns[] = {
    {"module", TYPE_TEXT}, {"cluster", TYPE_INT4},       {"state", TYPE_TEXT}, {"role", TYPE_TEXT},
    {"epoch", TYPE_INT8},  {"applied_index", TYPE_INT8}, {"host", TYPE_TEXT},  {"port", TYPE_INT4},
    {"pid", TYPE_INT4},    {"status_port", TYPE_INT4},
};

static int fill_modules(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    struct module_parts *parts = connection->parts;
    struct arena *arena = &connection->arena;
    struct question_list questions =
        questions_ask_all(parts, QUESTION_STATUS, VIEW_TIMEOUT_US, arena);
    ARRAY_FOR_EACH (question, &questions) {
        const struct module_config *module = &parts->config->modules.items[question->module];
        struct module_status status = answered_status(question);
        bool is_down = status.state == MODULE_DOWN;
        struct value row[] = {
            text_cell(module->name, arena),
            integer_cell(module->cluster),
            text_cell(module_state_name(status.state), arena),
            text_cell(module_role_name(&status), arena),
            is_down ? NULL_VALUE : integer_cell(status.epoch),
            is_down ? NULL_VALUE : integer_cell(status.applied_index),
            text_cell(module->host, arena),
            integer_cell(module->client_port),
            is_down ? NULL_VALUE : integer_cell(status.pid),
            module->status_port != 0 ? integer_cell(module->status_port) : NULL_VALUE,
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view modules_view = {"omega", "modules", VIEW_COLUMNS(modules_columns),
                                         .fill = fill_modules};

static const struct view_column work_columns[] = {
    {"module", TYPE_TEXT},       {"rows_scanned", TYPE_INT8}, {"units", TYPE_INT8},
    {"units_stolen", TYPE_INT8}, {"bytes_sent", TYPE_INT8},   {"busy_us", TYPE_INT8},
};

static int fill_last_query_work(void *context, struct view_rows *rows, struct error *err) {
    struct connection *connection = context;
    for (uint32_t i = 0; i < connection->parts->config->modules.count; i++) {
        if (!config_has_module(connection->parts->config, i))
            continue;
        const struct module_work idle = {0}, *work = &idle;
        ARRAY_FOR_EACH (candidate, &connection->last_work)
            work = candidate->module == i ? candidate : work;
        struct value row[] = {
            text_cell(module_name(connection->parts, i), &connection->arena),
            integer_cell(work->rows_scanned),
            integer_cell(work->units),
            integer_cell(work->units_stolen),
            integer_cell(work->bytes_sent),
            integer_cell(work->busy_us),
        };
        PROPAGATE(view_rows_add(rows, row, err));
    }
    return 0;
}

const struct system_view last_query_work_view = {
    "omega", "last_query_work", VIEW_COLUMNS(work_columns), .fill = fill_last_query_work};
