/* server/activity/views.h: the activity of all modules, as SQL sees it and acts on it. */
#pragma once

#include "server/system/system.h"

#define SIGNAL_TIMEOUT_US (5 * UINT64_C(1000000))

enum signal_kind { SIGNAL_CANCEL_BY_KEY, SIGNAL_CANCEL, SIGNAL_TERMINATE, SIGNAL_KIND_COUNT };

struct signal {
    enum signal_kind kind;
    uint32_t pid;
    uint32_t secret;   /* Of a CancelRequest. */
    uint32_t overseer; /* Of the other kinds: see connection_overseer. */
};

/* For a thread that may wait. Leaves *is_sent false if there is no such connection. */
MUST_CHECK int signal_send(struct module_parts *parts, const struct signal *signal, bool *is_sent,
                           struct error *err);

extern const struct system_view queries_view, query_work_view, connections_view;
/* The context of each is the module's parts. */
rpc_handler answer_queries, answer_query_work, answer_connections, answer_signal;
