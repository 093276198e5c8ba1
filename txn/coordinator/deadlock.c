/* Finding deadlocks by chasing edges. A probe is the chain of waits that it has followed. Waits at
 * this coordinator are followed on the spot; for any other blocker the probe goes to its gateway,
 * which knows where that connection waits. A probe that comes back to its first wait has found a
 * cycle, and the youngest transaction on it is failed, if it is still in the same wait. */
#include <stdlib.h>

#include "txn/coordinator/coordinator.h"
#include "txn/route.h"

struct wait {
    uint64_t txn_id, number;
    uint32_t cluster;
    bool is_move; /* Which tries again by itself, so it gives way to clients. */
};

struct search {
    struct coordinator *coordinator;
    ARRAY(struct wait) path;
    bool has_found_cycle;
};

static void send_to_gateway(const struct search *search, uint64_t txn_id) {
    struct net *net = search->coordinator->service->net;
    struct buffer *out =
        net_begin(net, txn_id_gateway(txn_id), CHANNEL_CONTROL, MESSAGE_PROBE_GATEWAY);
    buffer_u64(out, txn_id);
    ARRAY_FOR_EACH (wait, &search->path) {
        buffer_varint(out, wait->txn_id);
        buffer_varint(out, wait->number);
        buffer_varint(out, wait->cluster);
        buffer_u8(out, wait->is_move);
    }
    net_end(net);
}

static void fail_youngest(struct search *search) {
    const struct wait *youngest = &search->path.items[0];
    ARRAY_FOR_EACH (wait, &search->path)
        if (wait->is_move != youngest->is_move ? wait->is_move : wait->txn_id > youngest->txn_id)
            youngest = wait;
    route_send_message(search->coordinator->service, youngest->cluster, MESSAGE_VICTIM,
                       youngest->txn_id, youngest->number);
    search->has_found_cycle = true;
}

static bool is_on_path(const struct search *search, uint64_t txn_id) {
    ARRAY_FOR_EACH (wait, &search->path)
        if (wait->txn_id == txn_id)
            return true;
    return false;
}

static void visit(struct search *search, struct participant *participant);

static void follow_wait(struct search *search, struct participant *waiter) {
    struct txn_service *service = search->coordinator->service;
    struct owner_list blockers = {0};
    lock_blockers(&waiter->owner, rule_holds(service, RULE_WAITERS_BLOCK_WAITERS), &blockers);
    const struct claim *claim = waiter->owner.waiting;
    bool is_move = claim->lock->name.kind == LOCK_ON_MAP && claim_has(claim, LOCK_EXCLUSIVE);
    ARRAY_PUSH(NULL, &search->path,
               (struct wait){waiter->owner.txn_id, waiter->wait_number, service->cluster, is_move});
    for (uint32_t i = 0; i < blockers.count && !search->has_found_cycle; i++)
        visit(search, participant_of(blockers.items[i]));
    search->path.count--;
    free(blockers.items);
}

static void visit(struct search *search, struct participant *participant) {
    const struct wait *first = &search->path.items[0];
    uint64_t txn_id = participant->owner.txn_id;
    if (txn_id == first->txn_id && participant->owner.waiting &&
        participant->wait_number == first->number) {
        fail_youngest(search);
        return;
    }
    if (participant->search_number == search->coordinator->searches)
        return;
    participant->search_number = search->coordinator->searches;
    if (participant->owner.waiting) {
        if (!is_on_path(search, txn_id))
            follow_wait(search, participant);
    } else if (participant->state == PARTICIPANT_ACTIVE) {
        send_to_gateway(search, txn_id);
    }
}

void deadlock_search(struct coordinator *coordinator, struct participant *waiter) {
    struct search search = {.coordinator = coordinator};
    coordinator->searches++;
    follow_wait(&search, waiter);
    free(search.path.items);
}

void deadlock_follow_probe(void *context, const struct message *message) {
    struct search search = {.coordinator = context};
    struct reader in = reader_of(message->body);
    struct participant *participant = participant_find(search.coordinator, reader_u64(&in));
    while (in.left > 0 && !in.failed) {
        struct wait wait;
        wait.txn_id = reader_varint(&in);
        wait.number = reader_varint(&in);
        wait.cluster = reader_below(&in, search.coordinator->service->cluster_limit);
        wait.is_move = reader_u8(&in);
        ARRAY_PUSH(NULL, &search.path, wait);
    }
    if (!in.failed && search.path.count > 0 && participant && participant->owner.waiting) {
        search.coordinator->searches++;
        visit(&search, participant);
    }
    free(search.path.items);
}
