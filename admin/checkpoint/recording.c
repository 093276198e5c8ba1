/* One module's part in a cut. Every participant records its vector clock and its channels. A
 * coordinator also records its cluster's state at the applied index, and pins that state's files.
 *
 *   CALL_CHECKPOINT_SURVEY: nothing -> the cluster's working modules
 *   CALL_CHECKPOINT_ENLIST: cut, participants -> nothing
 *   CALL_CHECKPOINT_REPORT: cut -> for each participant its incarnation, its entry of the vector
 *                           clock, and when it sent the last message in flight; then the flights
 *   CALL_CHECKPOINT_SEAL:   cut, how many clusters the initiator knows of -> epoch, index, names of
 * files MESSAGE_CHECKPOINT_RELEASE: cut */
#include <stdlib.h>

#include "admin/checkpoint/internal.h"
#include "net/safeguard.h"
#include "storage/store.h"
#include "txn/service.h"

struct heard {
    uint64_t incarnation, time, last_flight_time;
};

struct recording {
    struct checkpoints *checkpoints;
    struct arena arena;
    uint64_t cut;
    uint32_t initiator;
    struct id_list participants;
    struct cut_member member;
    struct heard *heard; /* From each participant. */
    struct flights flights;
    struct rpc_request *report, *seal; /* Not answered yet. */

    uint64_t epoch, index; /* Both 0 unless this module coordinated. */
    struct flush *snapshot;
    struct name_list files;
    bool is_writing, has_failed, is_confirmed;
    struct completion written;
    struct error error;
    struct replica_wait confirmation;
    struct link link;
};

static void recording_free(struct recording *recording) {
    list_remove(&recording->checkpoints->recordings, &recording->link);
    replica_cancel(&recording->confirmation);
    store_unpin_flush(recording->checkpoints->parts.store, recording->snapshot);
    cut_member_destroy(&recording->member);
    arena_release(&recording->arena);
    free(recording);
}

static void refuse(struct checkpoints *checkpoints, struct rpc_request *request,
                   const char *reason) {
    struct error failure;
    error_set(&failure, SQLSTATE_SERIALIZATION_FAILURE, "module %s left the cut, because %s",
              admin_module_name(&checkpoints->parts, net_module(checkpoints->parts.net)), reason);
    if (request)
        rpc_fail(request, &failure);
}

static void abandon(struct checkpoints *checkpoints, const char *reason) {
    struct recording *recording = checkpoints->recording;
    if (!recording)
        return;
    checkpoints->recording = NULL;
    net_watch_channels(checkpoints->parts.net, NULL);
    net_unmonitor(checkpoints->parts.net, recording->initiator);
    replica_cancel(&recording->confirmation);
    refuse(checkpoints, recording->report, reason);
    refuse(checkpoints, recording->seal, reason);
    if (!recording->is_writing)
        recording_free(recording);
}

static void answer_report(struct recording *recording) {
    if (!recording->report || !cut_is_complete(&recording->member))
        return;
    struct buffer reply = {0};
    for (uint32_t i = 0; i < recording->participants.count; i++) {
        buffer_u64(&reply, recording->heard[i].incarnation);
        buffer_varint(&reply, recording->heard[i].time);
        buffer_varint(&reply, recording->heard[i].last_flight_time);
    }
    flights_encode(&reply, &recording->flights);
    admin_reply(recording->report, &reply);
    recording->report = NULL;
}

static void answer_seal(struct recording *recording) {
    if (!recording->seal || recording->is_writing || !recording->is_confirmed)
        return;
    if (recording->has_failed) {
        rpc_fail(recording->seal, &recording->error);
    } else {
        struct buffer reply = {0};
        buffer_varint(&reply, recording->epoch);
        buffer_varint(&reply, recording->index);
        name_list_encode(&reply, &recording->files);
        admin_reply(recording->seal, &reply);
    }
    recording->seal = NULL;
}

static void state_written(struct completion *completion, int rc) {
    struct recording *recording = CONTAINER_OF(completion, struct recording, written);
    recording->is_writing = false;
    recording->has_failed = rc != 0;
    if (recording == recording->checkpoints->recording)
        answer_seal(recording);
    else
        recording_free(recording);
}

static void record_state(struct recording *recording) {
    const struct admin_parts *parts = &recording->checkpoints->parts;
    struct buffer sections = {0};
    replica_describe(parts->replica, &sections);
    recording->epoch = replica_epoch(parts->replica);
    recording->index = replica_applied_index(parts->replica);
    recording->has_failed = buffer_check(&sections, &recording->error) != 0;
    recording->is_writing = !recording->has_failed;
    recording->written = (struct completion){state_written, &recording->error};
    if (recording->is_writing)
        recording->snapshot = store_snapshot(
            parts->store, &(struct saved_state){recording->index, buffer_view(&sections)},
            &recording->arena, &recording->files, &recording->written);
    buffer_release(&sections);
}

static void record(struct recording *recording) {
    const struct admin_parts *parts = &recording->checkpoints->parts;
    for (uint32_t i = 0; i < recording->participants.count; i++) {
        uint32_t module = recording->participants.items[i];
        recording->heard[i].incarnation = net_incarnation(parts->net, module);
        recording->heard[i].time = net_vector_clock(parts->net)[module];
    }
    if (replica_is_coordinator(parts->replica))
        record_state(recording);
    net_pass_cut(parts->net, recording->cut);
    ARRAY_FOR_EACH (module, &recording->participants)
        if (*module != net_module(parts->net))
            net_send_markers(parts->net, *module);
}

void recording_start(struct checkpoints *checkpoints, uint64_t cut) {
    struct recording *recording = checkpoints->recording;
    if (recording && recording->cut == cut && cut_start(&recording->member))
        record(recording);
}

static void marker_arrived(struct channel_watcher *watcher, uint32_t from, enum channel channel,
                           uint64_t cut) {
    struct checkpoints *checkpoints = CONTAINER_OF(watcher, struct checkpoints, channel_watcher);
    struct recording *recording = checkpoints->recording;
    int member = id_list_find(&recording->participants, from);
    if (cut > recording->cut && !cut_is_complete(&recording->member))
        abandon(checkpoints, "a later one has begun");
    else if (cut == recording->cut && member < 0)
        recording_start(checkpoints, cut);
    else if (cut == recording->cut) {
        if (cut_receive_marker(&recording->member, (uint32_t)member, channel))
            record(recording);
        answer_report(recording);
    }
}

static void message_arrived(struct channel_watcher *watcher, const struct message *message,
                            uint64_t sent_time) {
    struct checkpoints *checkpoints = CONTAINER_OF(watcher, struct checkpoints, channel_watcher);
    struct recording *recording = checkpoints->recording;
    if (cut_is_complete(&recording->member))
        return;
    int member = id_list_find(&recording->participants, message->from);
    if (member < 0 || !cut_is_in_flight(&recording->member, (uint32_t)member, message->channel))
        return;
    struct flight flight = flight_of(&checkpoints->parts, message);
    flights_add(&recording->flights, &flight, &recording->arena);
    struct heard *heard = &recording->heard[member];
    heard->last_flight_time = MAX(heard->last_flight_time, sent_time);
}

/* Until the last marker has come, a loss spoils the cut. Afterwards only the initiator matters. */
static void peer_changed(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct checkpoints *checkpoints = CONTAINER_OF(watcher, struct checkpoints, peer_watcher);
    const struct recording *recording = checkpoints->recording;
    if (!recording || event == PEER_UP)
        return;
    if (module == recording->initiator || (!cut_is_complete(&recording->member) &&
                                           id_list_find(&recording->participants, module) >= 0))
        abandon(checkpoints, "a channel broke");
}

static void receive_survey(void *context, struct rpc_request *request, struct bytes body UNUSED) {
    const struct checkpoints *checkpoints = context;
    if (admin_refuses_as_follower(&checkpoints->parts, request))
        return;
    struct buffer reply = {0};
    struct id_list modules = replica_working_modules(checkpoints->parts.replica, NULL);
    ARRAY_FOR_EACH (module, &modules)
        buffer_varint(&reply, *module);
    free(modules.items);
    admin_reply(request, &reply);
}

static void receive_enlistment(void *context, struct rpc_request *request, struct bytes body) {
    struct checkpoints *checkpoints = context;
    struct net *net = checkpoints->parts.net;
    struct reader in = reader_of(body);
    uint64_t cut = reader_varint(&in);
    if (cut <= net_cut(net) || (checkpoints->recording && cut <= checkpoints->recording->cut)) {
        refuse(checkpoints, request, "a later one has begun");
        return;
    }
    struct recording *recording = NEW(struct recording);
    *recording =
        (struct recording){.checkpoints = checkpoints, .cut = cut, .initiator = request->from};
    while (in.left > 0 && !in.failed)
        ARRAY_PUSH(&recording->arena, &recording->participants,
                   reader_below(&in, net_config(net)->modules.count));
    int self = id_list_find(&recording->participants, net_module(net));
    if (in.failed || self < 0) {
        arena_release(&recording->arena);
        free(recording);
        refuse(checkpoints, request, "it does not know all the participants");
        return;
    }
    abandon(checkpoints, "a later one has begun");
    recording->heard = ARENA_ARRAY(&recording->arena, struct heard, recording->participants.count);
    cut_member_init(&recording->member, (uint32_t)self, recording->participants.count,
                    CHANNEL_COUNT);
    checkpoints->recording = recording;
    list_append(&checkpoints->recordings, &recording->link);
    net_watch_channels(net, &checkpoints->channel_watcher);
    net_monitor(net, recording->initiator);
    rpc_reply(request, (struct bytes){0});
}

static struct recording *find_recording(const struct checkpoints *checkpoints, struct bytes body) {
    struct reader in = reader_of(body);
    struct recording *recording = checkpoints->recording;
    return recording && recording->cut == reader_varint(&in) ? recording : NULL;
}

static void receive_report_request(void *context, struct rpc_request *request, struct bytes body) {
    struct recording *recording = find_recording(context, body);
    if (!recording || recording->report) {
        refuse(context, request, "a channel broke");
        return;
    }
    recording->report = request;
    answer_report(recording);
}

static void epoch_confirmed(struct replica_wait *wait, const struct error *failure) {
    struct recording *recording = CONTAINER_OF(wait, struct recording, confirmation);
    recording->is_confirmed = true;
    if (failure)
        abandon(recording->checkpoints, "its cluster has a new coordinator");
    else
        answer_seal(recording);
}

/* Everyone has recorded by now. If this epoch still stands, no successor's message is in the cut.
 */
static void receive_seal(void *context, struct rpc_request *request, struct bytes body) {
    struct checkpoints *checkpoints = context;
    struct replica *replica = checkpoints->parts.replica;
    struct recording *recording = find_recording(checkpoints, body);
    if (!recording || recording->seal) {
        refuse(checkpoints, request, "a channel broke");
        return;
    }
    recording->seal = request;
    struct reader in = reader_of(body);
    reader_varint(&in);
    uint64_t cluster_count = reader_varint(&in);
    if (!replica_is_coordinator(replica) || replica_epoch(replica) != recording->epoch)
        abandon(checkpoints, "its cluster has a new coordinator");
    else if (cluster_count < txn_service_map(checkpoints->parts.txn)->cluster_count)
        abandon(checkpoints, "a cluster has joined that the cut leaves out");
    else if (net_upholds(checkpoints->parts.net, SAFEGUARD_CUT_EPOCH))
        replica_confirm(replica, &recording->confirmation, epoch_confirmed);
    else
        epoch_confirmed(&recording->confirmation, NULL);
}

static void receive_release(void *checkpoints, const struct message *message) {
    if (find_recording(checkpoints, message->body))
        abandon(checkpoints, "it is over");
}

void recordings_open(struct checkpoints *checkpoints) {
    const struct admin_parts *parts = &checkpoints->parts;
    rpc_handle(parts->rpc, CALL_CHECKPOINT_SURVEY, receive_survey, checkpoints);
    rpc_handle(parts->rpc, CALL_CHECKPOINT_ENLIST, receive_enlistment, checkpoints);
    rpc_handle(parts->rpc, CALL_CHECKPOINT_REPORT, receive_report_request, checkpoints);
    rpc_handle(parts->rpc, CALL_CHECKPOINT_SEAL, receive_seal, checkpoints);
    net_handle(parts->net, MESSAGE_CHECKPOINT_RELEASE, receive_release, checkpoints);
    checkpoints->channel_watcher = (struct channel_watcher){marker_arrived, message_arrived};
    checkpoints->peer_watcher.changed = peer_changed;
    net_watch(parts->net, &checkpoints->peer_watcher);
}

void recordings_close(struct checkpoints *checkpoints) {
    LIST_FOR_EACH (recording, &checkpoints->recordings, struct recording, link)
        recording_free(recording);
}
