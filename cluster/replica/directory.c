/* Who coordinates each cluster. A coordinator says so when it takes office, to each module that
 * connects, and to whoever asks; an idle system sends nothing between clusters.
 *
 *   MESSAGE_WHO_COORDINATES: nothing
 *   MESSAGE_I_COORDINATE:    epoch */
#include "cluster/replica/internal.h"

#define SEARCH_INTERVAL_US 100000
#define SEARCH_LIMIT_US 5000000

void directory_announce(struct replica *replica, uint32_t to) {
    if (!replica_is_coordinator(replica) || !config_has_module(net_config(replica->net), to))
        return;
    buffer_varint(net_begin(replica->net, to, CHANNEL_CONTROL, MESSAGE_I_COORDINATE),
                  replica_epoch(replica));
    net_end(replica->net);
}

static uint32_t cluster_of(const struct replica *replica, uint32_t module) {
    return net_config(replica->net)->modules.items[module].cluster;
}

void directory_forget(struct replica *replica, uint32_t module) {
    struct known_coordinator *known = &replica->directory[cluster_of(replica, module)];
    if (known->module == module)
        known->module = NO_MODULE;
}

static void receive_question(void *replica, const struct message *message) {
    directory_announce(replica, message->from);
}

static void receive_announcement(void *context, const struct message *message) {
    struct replica *replica = context;
    uint32_t cluster = cluster_of(replica, message->from);
    struct known_coordinator *known = &replica->directory[cluster];
    struct reader in = reader_of(message->body);
    uint64_t epoch = reader_varint(&in);
    /* An earlier epoch is believed for want of a later one: a recovered cluster may go back. */
    if (!reader_done(&in) || (epoch < known->epoch && known->module != NO_MODULE))
        return;
    bool has_changed = epoch != known->epoch;
    known->module = message->from;
    known->epoch = epoch;
    LIST_FOR_EACH (watcher, &replica->watchers, struct replica_watcher, link)
        if (has_changed && watcher->coordinator_changed)
            watcher->coordinator_changed(watcher, cluster);
    waits_end(&known->waits, UINT64_MAX, NULL);
}

static void ask(struct replica *replica, uint32_t cluster) {
    for (uint32_t module = 0; module < net_config(replica->net)->modules.count; module++)
        if (cluster_of(replica, module) == cluster &&
            config_has_module(net_config(replica->net), module))
            net_send(replica->net, module, CHANNEL_CONTROL, MESSAGE_WHO_COORDINATES,
                     (struct bytes){0});
}

static void search(struct timer *timer) {
    struct replica *replica = CONTAINER_OF(timer, struct replica, search);
    for (uint32_t cluster = 0; cluster < net_config(replica->net)->cluster_count; cluster++) {
        struct list *waits = &replica->directory[cluster].waits;
        if (list_is_empty(waits))
            continue;
        ask(replica, cluster);
        io_timer_start(replica->io, timer, SEARCH_INTERVAL_US, search);
        struct error failure;
        error_set(&failure, SQLSTATE_UNAVAILABLE, "cluster %u has no coordinator", cluster);
        error_detail(&failure, "Too few of its modules are up, or they cannot be reached.");
        error_hint(&failure, "\"omega status\" shows the state of each module.");
        waits_end(waits, io_now_us(replica->io), &failure);
    }
}

void replica_find_coordinator(struct replica *replica, uint32_t cluster, struct replica_wait *wait,
                              replica_done *done) {
    struct list *waits = &replica->directory[cluster].waits;
    if (list_is_empty(waits))
        ask(replica, cluster);
    wait_enlist(waits, wait, io_now_us(replica->io) + SEARCH_LIMIT_US, done);
    if (replica->search.slot == 0)
        io_timer_start(replica->io, &replica->search, SEARCH_INTERVAL_US, search);
}

uint32_t replica_coordinator_of(const struct replica *replica, uint32_t cluster) {
    return replica->directory[cluster].module;
}

void directory_open(struct replica *replica) {
    uint32_t count = net_config(replica->net)->modules.capacity;
    replica->directory = NEW_ARRAY(struct known_coordinator, count);
    for (uint32_t cluster = 0; cluster < count; cluster++)
        replica->directory[cluster].module = NO_MODULE;
    net_handle(replica->net, MESSAGE_WHO_COORDINATES, receive_question, replica);
    net_handle(replica->net, MESSAGE_I_COORDINATE, receive_announcement, replica);
}
