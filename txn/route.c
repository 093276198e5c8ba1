#include "txn/route.h"

#define RETRY_PAUSE_US (10 * MILLISECOND_US)
/* For a coordinator that can be found but not used. The search has a limit of its own. */
#define PATIENCE_US (4 * SECOND_US)
#define LOCAL_READ_TIMEOUT_US SECOND_US
#define BULK_REQUEST_SIZE (32 * 1024)

static void send_request(struct route *route);

struct buffer *route_prepare(struct route *route, uint32_t cluster, enum request_kind kind) {
    route->cluster = cluster;
    route->header = (struct request_header){.kind = kind, .first_undone = NOTHING_UNDONE};
    route->request.size = 0;
    route->request.failed = false;
    request_header_encode(&route->request, &route->header);
    return &route->request;
}

void route_cancel(struct route *route) {
    if (route_is_idle(route))
        return;
    rpc_cancel(&route->call);
    replica_cancel(&route->search);
    io_timer_stop(route->service->parts.io, &route->pause);
    list_remove(&route->service->routes, &route->link);
    route->service = NULL;
}

void route_release(struct route *route) {
    route_cancel(route);
    buffer_release(&route->request);
}

static void finish(struct route *route, const struct error *failure, struct bytes reply) {
    route_cancel(route);
    route->done(route, failure, reply);
}

static void give_up(struct route *route, const char *what, const struct error *cause) {
    struct error err;
    error_set(&err, SQLSTATE_UNAVAILABLE, "cluster %u has no %s that answers", route->cluster,
              what);
    error_detail(&err, "The last attempt failed: %s.", cause->message);
    error_hint(&err, "See which modules are down with \"omega status\".");
    finish(route, &err, (struct bytes){0});
}

static bool is_local(const struct route *route) {
    return route->header.flags & REQUEST_IS_LOCAL;
}

/* For a local read: the cluster's modules in turn, from this one on. NO_MODULE after the last. */
static uint32_t next_module(const struct route *route) {
    const struct txn_service *service = route->service;
    uint32_t skipped = 0;
    const struct config *config = service->parts.config;
    for (uint32_t i = 0; i < config->modules.count; i++) {
        uint32_t module = (service->parts.module + i) % config->modules.count;
        if (config->modules.items[module].cluster == route->cluster &&
            config_has_module(config, module) && skipped++ == route->failures)
            return module;
    }
    return NO_MODULE;
}

static void search_ended(struct replica_wait *wait, const struct error *failure) {
    struct route *route = CONTAINER_OF(wait, struct route, search);
    if (failure)
        finish(route, failure, (struct bytes){0});
    else
        send_request(route);
}

static void search(struct route *route) {
    replica_find_coordinator(route->service->parts.replica, route->cluster, &route->search,
                             search_ended);
}

static void pause_ended(struct timer *timer) {
    search(CONTAINER_OF(timer, struct route, pause));
}

static void try_again(struct route *route, const struct error *cause) {
    struct io *io = route->service->parts.io;
    uint64_t now_us = io_now_us(io);
    /* A call that lasted long was being served, so earlier failures no longer count. */
    if (route->failures++ == 0 || now_us - route->sent_us > PATIENCE_US)
        route->failing_since_us = now_us;
    if (is_local(route) && next_module(route) == NO_MODULE)
        give_up(route, "module", cause);
    else if (is_local(route))
        send_request(route);
    else if (now_us - route->failing_since_us > PATIENCE_US)
        give_up(route, "coordinator", cause);
    else
        io_timer_start(io, &route->pause, RETRY_PAUSE_US, pause_ended);
}

static void call_ended(struct rpc_call *call, const struct error *failure, struct bytes reply) {
    struct route *route = CONTAINER_OF(call, struct route, call);
    if (failure && (error_is(failure, SQLSTATE_CONNECTION_FAILURE) ||
                    error_is(failure, SQLSTATE_WRONG_MODULE)))
        try_again(route, failure);
    else
        finish(route, failure, reply);
}

static enum rpc_semantics semantics_of(const struct request_header *header) {
    if (header->flags & REQUEST_COMMITS)
        return RPC_EXACTLY_ONCE;
    return header->txn_id != 0 ? RPC_AT_MOST_ONCE : RPC_AT_LEAST_ONCE;
}

static void send_request(struct route *route) {
    struct txn_service *service = route->service;
    struct rpc_options options = {
        .to = is_local(route) ? next_module(route)
                              : replica_coordinator_of(service->parts.replica, route->cluster),
        .type = CALL_REQUEST,
        .semantics = semantics_of(&route->header),
        .channel = route->request.size >= BULK_REQUEST_SIZE ? CHANNEL_BULK : CHANNEL_CONTROL,
        .timeout_us = is_local(route) ? LOCAL_READ_TIMEOUT_US : 0,
    };
    if (options.to == NO_MODULE) {
        search(route);
        return;
    }
    size_t size = route->request.size;
    route->header.sent_time = net_clock(service->net);
    route->request.size = 0;
    request_header_encode(&route->request, &route->header);
    route->request.size = size;
    route->was_sent = true;
    route->sent_us = io_now_us(service->parts.io);
    rpc_start(service->parts.rpc, &route->call, &options, buffer_view(&route->request), call_ended);
}

void route_start(struct txn_service *service, struct route *route, route_done *done) {
    ASSERT(route_is_idle(route));
    route->service = service;
    route->done = done;
    route->was_sent = false;
    route->failures = 0;
    list_append(&service->routes, &route->link);
    send_request(route);
}

int route_read_reply(const struct error *failure, struct bytes reply, struct reader *body,
                     struct error *err) {
    if (failure) {
        *err = *failure;
        return -1;
    }
    *body = reader_of(reply);
    if (reply_header_decode(body).has_failed) {
        error_decode(body, err);
        return -1;
    }
    return body->failed ? protocol_check(body, err) : 0;
}

void routes_redirect(struct txn_service *service, uint32_t cluster) {
    uint32_t coordinator = replica_coordinator_of(service->parts.replica, cluster);
    LIST_FOR_EACH (route, &service->routes, struct route, link) {
        if (route->cluster != cluster || is_local(route) || !route->call.rpc ||
            route->call.options.to == coordinator)
            continue;
        rpc_cancel(&route->call);
        send_request(route);
    }
}

void route_send_message(struct txn_service *service, uint32_t cluster, enum txn_message type,
                        uint64_t txn_id, uint64_t number) {
    uint32_t coordinator = replica_coordinator_of(service->parts.replica, cluster);
    if (coordinator == NO_MODULE)
        return;
    struct buffer *out = net_begin(service->net, coordinator, CHANNEL_CONTROL, type);
    buffer_u64(out, txn_id);
    buffer_varint(out, number);
    net_end(service->net);
}
