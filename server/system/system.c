#include "server/system/system.h"

#include "server/activity/views.h"
#include "server/admin/views.h"
#include "server/packet/views.h"
#include "server/system/questions.h"

static const struct system_view *const views[] = {
    &elections_view,   &fragments_view,    &last_query_work_view, &locks_view,
    &modules_view,     &transactions_view, &queries_view,         &query_work_view,
    &connections_view, ADMIN_VIEWS,        PACKET_VIEWS,
};

void system_install(struct module_parts *parts) {
    parts->system = (struct system_objects){.views = views,
                                            .view_count = ARRAY_COUNT(views),
                                            .functions = system_functions,
                                            .function_count = system_function_count};
    rpc_handle(parts->rpc, QUESTION_QUERIES, answer_queries, parts);
    rpc_handle(parts->rpc, QUESTION_QUERY_WORK, answer_query_work, parts);
    rpc_handle(parts->rpc, QUESTION_CONNECTIONS, answer_connections, parts);
    rpc_handle(parts->rpc, QUESTION_SIGNAL, answer_signal, parts);
    rpc_handle(parts->rpc, QUESTION_STATUS, answer_status, parts);
    rpc_handle(parts->rpc, QUESTION_ELECTIONS, answer_elections, parts);
    rpc_handle(parts->rpc, QUESTION_FRAGMENT_SIZES, answer_fragment_sizes, parts);
    rpc_handle(parts->rpc, QUESTION_SCRUB, answer_scrub, parts);
    rpc_handle(parts->rpc, QUESTION_CHECKPOINTS, answer_checkpoints, parts);
    rpc_handle(parts->rpc, QUESTION_FRAGMENT_LOAD, answer_fragment_load, parts);
    rpc_handle(parts->rpc, QUESTION_CLOCK, answer_clock, parts);
}
