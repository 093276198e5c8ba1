#include "server/system/system.h"

#include "server/system/questions.h"

static const struct system_view *const views[] = {
    &elections_view, &fragments_view, &last_query_work_view,
    &locks_view,     &modules_view,   &transactions_view,
};

void system_install(struct module_parts *parts) {
    parts->system = (struct system_objects){.views = views,
                                            .view_count = ARRAY_COUNT(views),
                                            .functions = system_functions,
                                            .function_count = system_function_count};
    rpc_handle(parts->rpc, QUESTION_STATUS, answer_status, parts);
    rpc_handle(parts->rpc, QUESTION_ELECTIONS, answer_elections, parts);
    rpc_handle(parts->rpc, QUESTION_FRAGMENT_SIZES, answer_fragment_sizes, parts);
    rpc_handle(parts->rpc, QUESTION_SCRUB, answer_scrub, parts);
}
