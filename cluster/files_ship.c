/* Shipping is asking each module of a cluster to fetch from this one.
 *
 *   CALL_FETCH_FILES: names -> nothing, once they are durable */
#include <stdlib.h>

#include "cluster/files_internal.h"
#include "cluster/members.h"

/* How long a quorum that has the files waits for the others, which go on fetching regardless. */
#define STRAGGLER_WAIT_US 500000

struct delivery {
    struct rpc_call call;
    struct shipment *shipment;
};

struct shipment {
    struct file_task task;
    struct completion *completion;
    uint32_t cluster, needed, delivered, count;
    struct timer patience;
    struct delivery deliveries[];
};

static void release_shipment(struct file_task *task) {
    free(CONTAINER_OF(task, struct shipment, task));
}

static void finish_shipment(struct timer *patience) {
    struct shipment *shipment = CONTAINER_OF(patience, struct shipment, patience);
    struct completion *completion = shipment->completion;
    int rc = shipment->delivered >= shipment->needed ? 0 : -1;
    if (rc != 0) {
        struct error cause = *completion->err;
        error_set(completion->err,
                  error_is(&cause, SQLSTATE_CONNECTION_FAILURE) ? SQLSTATE_UNAVAILABLE
                                                                : cause.sqlstate,
                  "cluster %u could not store the data on %u of its modules", shipment->cluster,
                  shipment->needed);
        error_detail(completion->err, "One attempt ended with: %s. %s", cause.message,
                     cause.detail);
    }
    for (uint32_t i = 0; i < shipment->count; i++)
        rpc_cancel(&shipment->deliveries[i].call);
    io_timer_stop(shipment->task.files->io, patience);
    file_task_end(&shipment->task);
    complete(completion, rc);
}

static void note_delivery(struct rpc_call *call, const struct error *failure,
                          struct bytes reply UNUSED) {
    struct shipment *shipment = CONTAINER_OF(call, struct delivery, call)->shipment;
    struct files *files = shipment->task.files;
    if (failure)
        *shipment->completion->err = *failure;
    else if (++shipment->delivered == shipment->needed)
        io_timer_start(files->io, &shipment->patience, STRAGGLER_WAIT_US, finish_shipment);
    for (uint32_t i = 0; i < shipment->count; i++) {
        const struct rpc_call *other = &shipment->deliveries[i].call;
        if (other->rpc &&
            (shipment->delivered < shipment->needed || net_is_up(files->net, other->options.to)))
            return;
    }
    finish_shipment(&shipment->patience);
}

void files_ship(struct files *files, const struct name_list *names, uint32_t cluster,
                struct completion *completion) {
    struct arena arena = {0};
    const struct config *config = net_config(files->net);
    struct id_list members = cluster_members(config, cluster, &arena);
    uint32_t serving = MAX(config_cluster_size(config, cluster), 1);
    struct shipment *shipment =
        memory_new(1, sizeof *shipment + members.count * sizeof(struct delivery));
    *shipment = (struct shipment){.completion = completion,
                                  .cluster = cluster,
                                  .needed = cluster_quorums(config, serving).write,
                                  .count = members.count};
    file_task_begin(files, &shipment->task, release_shipment);
    struct buffer request = {0};
    name_list_encode(&request, names);
    for (uint32_t i = 0; i < members.count; i++) {
        struct rpc_options options = {members.items[i], CALL_FETCH_FILES,
                                      .semantics = RPC_AT_LEAST_ONCE};
        shipment->deliveries[i].shipment = shipment;
        rpc_start(files->rpc, &shipment->deliveries[i].call, &options, buffer_view(&request),
                  note_delivery);
    }
    if (members.count == 0) {
        error_set(completion->err, SQLSTATE_CONNECTION_FAILURE, "the cluster was removed");
        io_timer_start(files->io, &shipment->patience, 0, finish_shipment);
    }
    buffer_release(&request);
    arena_release(&arena);
}

struct receipt {
    struct file_task task;
    struct rpc_request *request;
    struct completion completion;
    struct error err;
};

static void release_receipt(struct file_task *task) {
    free(CONTAINER_OF(task, struct receipt, task));
}

static void send_receipt(struct completion *completion, int rc) {
    struct receipt *receipt = CONTAINER_OF(completion, struct receipt, completion);
    if (rc == 0)
        rpc_reply(receipt->request, (struct bytes){0});
    else
        rpc_fail(receipt->request, &receipt->err);
    file_task_end(&receipt->task);
}

void serve_fetch(void *files, struct rpc_request *request, struct bytes body) {
    struct arena arena = {0};
    struct reader in = reader_of(body);
    struct name_list names = name_list_decode(&in, &arena);
    if (reader_done(&in)) {
        struct receipt *receipt = NEW(struct receipt);
        file_task_begin(files, &receipt->task, release_receipt);
        receipt->request = request;
        receipt->completion = (struct completion){send_receipt, &receipt->err};
        files_fetch(files, &names, request->from, &receipt->completion);
    } else {
        rpc_fail_malformed(request);
    }
    arena_release(&arena);
}
