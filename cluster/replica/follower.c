/* The follower's side: taking the leader's entries, and reporting how far it has come.
 *
 *   MESSAGE_PROGRESS: epoch, disk id, whether admitted, whether caught up, verified index, durable
 *                     index, round, wanted commit index, refused index, where to resume */
#include <stdlib.h>

#include "base/log.h"
#include "cluster/replica/internal.h"

/* A follower that was caught up stays so until it is this many entries behind. */
#define TOLERATED_LAG 10000

struct append {
    uint64_t epoch, previous_index, previous_epoch, commit_index, shared_index, round;
    bool wants_report;
    struct bytes entries;
};

struct queued_append {
    struct append append;
    struct link link;
    uint8_t entries[];
};

static void empty_inbox(struct following *following) {
    LIST_FOR_EACH (queued, &following->inbox, struct queued_append, link)
        free(queued);
    following->inbox = (struct list){0};
    following->fetch = following->fetch == FETCH_NONE || following->fetch == FETCH_DONE
                           ? FETCH_NONE
                           : FETCH_ABANDONED;
}

void follower_forget_leader(struct replica *replica) {
    struct following *following = &replica->following;
    following->leader = NO_MEMBER;
    following->is_caught_up = false;
    following->refused_index = following->reported_wish = 0;
    empty_inbox(following);
}

/* Gathers the files that the entries name. False if they are malformed. */
static bool scan_entries(struct bytes entries, struct arena *arena, struct name_list *files) {
    struct reader in = reader_of(entries);
    while (in.left > 0 && !in.failed) {
        reader_varint(&in);
        struct reader bytes = reader_of(reader_bytes(&in));
        struct log_entry entry = entry_decode(&bytes, arena);
        in.failed |= bytes.failed;
        ARRAY_FOR_EACH (name, &entry.files)
            ARRAY_PUSH(arena, files, *name);
    }
    return !in.failed;
}

static bool joins_log(const struct replica *replica, const struct append *append) {
    return append->previous_index < replica->log.base_index ||
           log_store_has(&replica->log, append->previous_index, append->previous_epoch);
}

static void refuse(struct replica *replica, const struct append *append) {
    struct following *following = &replica->following;
    bool is_short = append->previous_index > replica->log.last_index;
    following->refused_index = append->previous_index + 1;
    following->resume_index = is_short ? replica->log.last_index : replica->commit_index;
    following->owes_report = true;
}

static void take_entries(struct replica *replica, const struct append *append) {
    struct following *following = &replica->following;
    struct log_store *log = &replica->log;
    uint64_t index = append->previous_index;
    for (struct reader in = reader_of(append->entries); in.left > 0;) {
        uint64_t epoch = reader_varint(&in);
        struct bytes bytes = reader_bytes(&in);
        if (++index <= log->base_index || log_store_has(log, index, epoch))
            continue;
        if (index <= replica->commit_index) {
            struct error err;
            error_set(&err, SQLSTATE_DATA_CORRUPTED,
                      "the coordinator's log contradicts a committed entry");
            error_hint(&err, "If the cluster was recovered without this module, empty its disk.");
            io_halt(replica->io, &err);
            return;
        }
        if (index <= log->last_index)
            entries_truncate(replica, index - 1);
        entries_append_encoded(replica, epoch, bytes);
    }
    following->verified_index = MAX(following->verified_index, index);
    following->owes_report |= append->wants_report;
}

static void finish_fetch(struct completion *completion, int rc) {
    struct replica *replica = CONTAINER_OF(completion, struct replica, following.fetched);
    struct following *following = &replica->following;
    bool was_wanted = following->fetch == FETCH_RUNNING;
    following->fetch = was_wanted && rc == 0 ? FETCH_DONE : FETCH_NONE;
    if (was_wanted && rc != 0) { /* The next heartbeat is refused, and the entries come again. */
        log_line(LOG_WARNING, "%s. %s", following->fetch_error.message,
                 following->fetch_error.detail);
        empty_inbox(following);
    }
    replica_wake(replica);
}

/* False if the append must wait for its files, which are then on their way. */
static bool try_append(struct replica *replica, const struct append *append) {
    struct following *following = &replica->following;
    struct arena arena = {0};
    struct name_list files = {0};
    bool is_done = true;
    if (!joins_log(replica, append) || !scan_entries(append->entries, &arena, &files)) {
        refuse(replica, append);
    } else if (files.count == 0 || following->fetch == FETCH_DONE ||
               !net_upholds(replica->net, SAFEGUARD_FILES_FIRST)) {
        take_entries(replica, append);
    } else {
        is_done = false;
        if (following->fetch == FETCH_NONE) {
            following->fetch = FETCH_RUNNING;
            following->fetched = (struct completion){finish_fetch, &following->fetch_error};
            files_fetch(replica->files, &files, replica->members[following->leader].module,
                        &following->fetched);
        }
    }
    if (is_done && following->fetch == FETCH_DONE)
        following->fetch = FETCH_NONE;
    arena_release(&arena);
    return is_done;
}

static void enqueue(struct following *following, const struct append *append) {
    struct queued_append *queued = memory_new(1, sizeof *queued + append->entries.size);
    queued->append = *append;
    queued->append.entries.data =
        memcpy(queued->entries, append->entries.data, append->entries.size);
    list_append(&following->inbox, &queued->link);
}

static void drain_inbox(struct replica *replica) {
    struct following *following = &replica->following;
    LIST_FOR_EACH (queued, &following->inbox, struct queued_append, link) {
        if (following->fetch == FETCH_RUNNING || !try_append(replica, &queued->append))
            return;
        list_remove(&following->inbox, &queued->link);
        free(queued);
    }
}

static uint64_t durable_index(const struct replica *replica) {
    return MIN(replica->following.verified_index, replica->log.durable_index);
}

/* The highest index that someone here waits for and is not known to be committed, or 0. */
static uint64_t wanted_commit(const struct replica *replica) {
    struct replica_wait *last = LIST_ITEM(replica->applied_waits.last, struct replica_wait, link);
    return last && last->target > replica->commit_index ? last->target : 0;
}

static void send_report(struct replica *replica, uint32_t to) {
    struct following *following = &replica->following;
    struct buffer *out = net_begin(replica->net, to, CHANNEL_CONTROL, MESSAGE_PROGRESS);
    buffer_varint(out, replica_epoch(replica));
    buffer_u64(out, replica->ballot.values[BALLOT_DISK_ID]);
    buffer_u8(out, replica->ballot.durable[BALLOT_IS_ADMITTED] != 0);
    buffer_u8(out, following->is_caught_up);
    buffer_varint(out, following->verified_index);
    buffer_varint(out, durable_index(replica));
    buffer_varint(out, following->round);
    buffer_varint(out, wanted_commit(replica));
    buffer_varint(out, following->refused_index);
    buffer_varint(out, following->resume_index);
    net_end(replica->net);
}

static void judge_lag(struct replica *replica) {
    struct following *following = &replica->following;
    uint64_t tolerance = following->is_caught_up ? TOLERATED_LAG : 0;
    bool is_caught_up = replica->ballot.durable[BALLOT_IS_ADMITTED] &&
                        (replica->membership.applied.voters & member_bit(replica->self)) &&
                        !replica->installation.request &&
                        replica->applied_epoch == replica_epoch(replica) &&
                        replica->applied_index + tolerance >= following->leader_commit;
    following->owes_report |= is_caught_up != following->is_caught_up;
    following->is_caught_up = is_caught_up;
}

void follower_settle(struct replica *replica) {
    struct following *following = &replica->following;
    drain_inbox(replica);
    entries_commit(replica, MIN(following->leader_commit, following->verified_index));
    entries_apply(replica);
    /* A report vouches for the epoch, so it waits until a crash can no longer undo that. */
    if (following->leader == NO_MEMBER ||
        replica->ballot.durable[BALLOT_EPOCH] != replica_epoch(replica))
        return;
    judge_lag(replica);
    if (!following->owes_report && durable_index(replica) == following->reported_index &&
        wanted_commit(replica) <= following->reported_wish)
        return;
    send_report(replica, replica->members[following->leader].module);
    following->owes_report = false;
    following->refused_index = 0;
    following->reported_index = durable_index(replica);
    following->reported_wish = wanted_commit(replica);
}

static bool decode_append(struct bytes body, struct append *append) {
    struct reader in = reader_of(body);
    append->epoch = reader_varint(&in);
    append->previous_index = reader_varint(&in);
    append->previous_epoch = reader_varint(&in);
    append->commit_index = reader_varint(&in);
    append->shared_index = reader_varint(&in);
    append->round = reader_varint(&in);
    append->wants_report = reader_u8(&in);
    append->entries = (struct bytes){in.next, in.left};
    return !in.failed;
}

void follower_receive_append(void *context, const struct message *message) {
    struct replica *replica = context;
    struct following *following = &replica->following;
    uint32_t sender = replica_sender(replica, message->from);
    struct append append;
    if (sender == NO_MEMBER || !decode_append(message->body, &append))
        return;
    replica_adopt_epoch(replica, append.epoch);
    if (append.epoch < replica_epoch(replica) || replica->role == ROLE_LEADER) {
        send_report(replica, message->from); /* Its epoch deposes the sender. */
        return;
    }
    if (following->leader != sender) {
        replica->role = ROLE_FOLLOWER;
        following->leader = sender;
        nomination_conclude(replica, sender);
    }
    following->silent_ticks = 0;
    following->round = append.round;
    following->leader_commit = append.commit_index;
    following->owes_report |= append.wants_report;
    replica->shared_index = append.shared_index;
    replica_wake(replica);
    if (replica->installation.request)
        return;
    bool is_blocked = !list_is_empty(&following->inbox);
    if (is_blocked ? append.entries.size > 0 : !try_append(replica, &append))
        enqueue(following, &append);
}

void follower_receive_resignation(void *context, const struct message *message) {
    struct replica *replica = context;
    uint32_t sender = replica_sender(replica, message->from);
    if (sender == NO_MEMBER || sender != replica->following.leader)
        return;
    follower_forget_leader(replica);
    directory_forget(replica, message->from);
    nomination_start_round(replica);
}
