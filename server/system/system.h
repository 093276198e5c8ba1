/* server/system/system.h: what a module adds to SQL: the views of the schema omega, and the
 * functions that depend on the connection. */
#pragma once

#include "net/rpc.h"
#include "server/connection.h"
#include "server/probe.h"

/* Fills parts->system, and lets the module answer the questions that the views ask. */
void system_install(struct module_parts *parts);

/* For threads that may wait. */
struct module_status system_own_status(struct module_parts *parts);
/* CALL omega.scrub(). A module that is down gets a warning. */
MUST_CHECK int system_scrub(struct connection *connection, struct error *err);

/* The pieces that system_install puts together. */

#define VIEW_COLUMNS(array) .columns = (array), .column_count = ARRAY_COUNT(array)

extern const struct system_view modules_view, elections_view, last_query_work_view, fragments_view,
    locks_view, transactions_view;
extern const struct system_function system_functions[];
extern const uint32_t system_function_count;

/* The context of each is the module's parts. */
rpc_handler answer_status, answer_elections, answer_fragment_sizes, answer_scrub;
