/* Opening and closing, the tick, the end of a turn, and waits. */
#include <stdlib.h>

#include "cluster/replica/internal.h"

/* Long, because a disk that is merely busy is no reason for an election. */
#define STUCK_TICKS_UNTIL_HUNG 50
#define RETIRING_TICKS_UNTIL_RESIGN 5
#define RETIRING_TICKS_UNTIL_DONE 15

void wait_enlist(struct list *list, struct replica_wait *wait, uint64_t target,
                 replica_done *done) {
    *wait = (struct replica_wait){.done = done, .target = target, .list = list};
    struct link *following = NULL;
    for (struct link *link = list->last;
         link && CONTAINER_OF(link, struct replica_wait, link)->target > target;
         link = link->previous)
        following = link;
    list_insert(list, following, &wait->link);
}

void replica_cancel(struct replica_wait *wait) {
    if (wait->list)
        list_remove(wait->list, &wait->link);
    wait->list = NULL;
}

/* They are set apart first, because a callback may wait again or cancel another. */
void waits_end(struct list *list, uint64_t reached, const struct error *failure) {
    struct list ending = {0};
    while (list->first && CONTAINER_OF(list->first, struct replica_wait, link)->target <= reached) {
        struct link *link = list_pop(list);
        CONTAINER_OF(link, struct replica_wait, link)->list = &ending;
        list_append(&ending, link);
    }
    for (struct link *link; (link = list_pop(&ending));) {
        struct replica_wait *wait = CONTAINER_OF(link, struct replica_wait, link);
        wait->list = NULL;
        wait->done(wait, failure);
    }
}

static bool has_successor(const struct replica *replica) {
    FOR_EACH_PEER (member, replica)
        if (member->progress.is_caught_up &&
            member->tallies[TALLY_DURABLE_INDEX] == replica->log.last_index)
            return replica->applied_index == replica->log.last_index;
    return false;
}

static void settle_retirement(struct replica *replica) {
    if (replica->role == ROLE_LEADER && voter_count(replica) > 1 &&
        (has_successor(replica) || replica->retiring_ticks >= RETIRING_TICKS_UNTIL_RESIGN))
        leader_resign(replica, "it is stopping");
    uint32_t others_up = 0;
    FOR_EACH_PEER (member, replica)
        others_up +=
            is_voter(replica, member_number(member)) && net_is_up(replica->net, member->module);
    if (replica->following.leader != NO_MEMBER || others_up < replica->quorums.write ||
        replica->retiring_ticks >= RETIRING_TICKS_UNTIL_DONE)
        waits_end(&replica->retire_waits, UINT64_MAX, NULL);
}

static void settle(struct task *task) {
    struct replica *replica = CONTAINER_OF(task, struct replica, settle);
    replica->is_awake = false;
    votes_settle(replica);
    if (replica->role == ROLE_LEADER)
        leader_settle(replica);
    else
        follower_settle(replica);
    install_settle(replica);
    roster_settle(replica);
    if (replica->is_retiring)
        settle_retirement(replica);
}

void replica_wake(struct replica *replica) {
    if (replica->is_awake || !replica->is_started)
        return;
    replica->is_awake = true;
    io_defer(replica->io, &replica->settle);
}

bool replica_disk_answers(const struct replica *replica) {
    return replica->stuck_ticks < STUCK_TICKS_UNTIL_HUNG;
}

static void watch_disk(struct replica *replica) {
    uint64_t write =
        replica->ballot.is_writing ? replica->ballot.sequence : replica->log.write_started_us;
    replica->stuck_ticks =
        write != 0 && write == replica->stuck_write ? replica->stuck_ticks + 1 : 0;
    replica->stuck_write = write;
}

static void lose_leader(struct replica *replica) {
    follower_forget_leader(replica);
    nomination_start_round(replica);
}

static void tick(struct timer *timer) {
    struct replica *replica = CONTAINER_OF(timer, struct replica, tick);
    io_timer_start(replica->io, timer, REPLICA_TICK_US, tick);
    watch_disk(replica);
    replica->retiring_ticks += replica->is_retiring;
    if (replica->role == ROLE_LEADER)
        leader_tick(replica);
    else if (replica->following.leader != NO_MEMBER &&
             ++replica->following.silent_ticks >= SILENT_TICKS_UNTIL_LOST)
        lose_leader(replica);
    entries_trim(replica);
    replica_wake(replica);
}

static void on_peer_changed(struct peer_watcher *watcher, uint32_t module, enum peer_event event) {
    struct replica *replica = CONTAINER_OF(watcher, struct replica, peer_watcher);
    if (event == PEER_UP)
        directory_announce(replica, module);
    else
        directory_forget(replica, module);
    uint32_t member = replica_sender(replica, module);
    if (member == NO_MEMBER)
        return;
    bool was_live = replica->voting.election.live >> member & 1;
    if (replica->role == ROLE_LEADER)
        sender_reset(replica, &replica->members[member]);
    else if (member == replica->following.leader)
        lose_leader(replica);
    else if (replica->following.leader == NO_MEMBER && was_live != (event == PEER_UP) &&
             !replica->voting.is_promising)
        nomination_start_round(replica);
}

void replica_adopt_epoch(struct replica *replica, uint64_t epoch) {
    if (epoch <= replica_epoch(replica))
        return;
    if (replica->role == ROLE_LEADER)
        leader_step_down(replica);
    replica->role = ROLE_FOLLOWER;
    follower_forget_leader(replica);
    replica->following.verified_index = replica->following.round = 0;
    replica->ballot.values[BALLOT_EPOCH] = epoch;
    replica->ballot.values[BALLOT_VOTE] = 0;
    nomination_be_patient(replica);
    replica_wake(replica);
}

static void on_log_written(struct log_store *log) {
    replica_wake(CONTAINER_OF(log, struct replica, log));
}

static void on_ballot_saved(struct durable_record *ballot) {
    replica_wake(CONTAINER_OF(ballot, struct replica, ballot));
}

static void register_handlers(struct replica *replica) {
    net_handle(replica->net, MESSAGE_APPEND, follower_receive_append, replica);
    net_handle(replica->net, MESSAGE_PROGRESS, leader_receive_progress, replica);
    net_handle(replica->net, MESSAGE_RESIGN, follower_receive_resignation, replica);
    net_handle(replica->net, MESSAGE_NOMINATION, nomination_receive, replica);
    net_handle(replica->net, MESSAGE_ASK_VOTE, votes_receive_request, replica);
    net_handle(replica->net, MESSAGE_VOTE, votes_receive_vote, replica);
    rpc_handle(replica->rpc, CALL_INSTALL_STATE, install_receive, replica);
    net_watch(replica->net, &replica->peer_watcher);
}

int replica_open(struct rpc *rpc, struct files *files, struct replica **out, struct error *err) {
    int rc = 0;
    struct replica *replica = NEW(struct replica);
    replica->rpc = rpc;
    replica->net = rpc_net(rpc);
    replica->io = net_io(replica->net);
    replica->files = files;
    replica->following.leader = NO_MEMBER;
    replica->settle.run = settle;
    replica->peer_watcher.changed = on_peer_changed;
    replica->log.written = on_log_written;
    replica->ballot.saved = on_ballot_saved;
    replica->members = NEW_ARRAY(struct member, ELECTION_MAX_MEMBERS);
    TRY(membership_open(replica, err));
    TRY(roster_open(replica, err));
    for (uint64_t index = replica->log.base_index + 1; index <= replica->log.last_index; index++)
        entries_note(replica, index);
    /* The entries may hold times that never left this module, and so lie above its ceiling. */
    net_witness(replica->net, replica->log.clock);
    directory_open(replica);
    register_handlers(replica);
    *out = replica;
out:
    if (rc != 0)
        replica_close(replica);
    return rc;
}

void replica_start(struct replica *replica) {
    struct log_store *log = &replica->log;
    struct error err;
    bool state_is_lost = log->base_index > replica->applied_index;
    if (state_is_lost && roster_disown_disk(replica, &err) != 0) {
        io_halt(replica->io, &err);
        return;
    }
    /* A state that was restored from a checkpoint comes with no ballot. */
    replica_adopt_epoch(replica, replica->applied_epoch);
    uint64_t committed = log->commit_index;
    entries_rebase(replica);
    entries_commit(replica, MIN(committed, log->last_index));
    replica->is_started = true;
    io_timer_start(replica->io, &replica->tick, REPLICA_TICK_US, tick);
    nomination_start_round(replica);
    replica_wake(replica);
}

void replica_close(struct replica *replica) {
    if (!replica)
        return;
    FOR_EACH_PEER (member, replica)
        install_withdraw(replica, member);
    follower_forget_leader(replica);
    entries_truncate(replica, replica->log.base_index);
    log_store_close(&replica->log);
    durable_record_close(&replica->ballot);
    arena_release(&replica->installation.arena);
    arena_release(&replica->scratch);
    free(replica->named_files.items);
    free(replica->directory);
    free(replica->members);
    free(replica);
}

void replica_retire(struct replica *replica, struct replica_wait *wait, replica_done *done) {
    replica->is_retiring = true;
    wait_enlist(&replica->retire_waits, wait, 0, done);
    replica_wake(replica);
}

uint32_t replica_sender(const struct replica *replica, uint32_t module) {
    FOR_EACH_PEER (member, replica)
        if (member->module == module && replica->is_started)
            return member_number(member);
    return NO_MEMBER;
}

const char *replica_member_name(const struct replica *replica, uint32_t member) {
    return net_config(replica->net)->modules.items[replica->members[member].module].name;
}

void replica_set_host(struct replica *replica, const struct state_host *host) {
    FOR_EACH_PEER (member, replica)
        install_withdraw(replica, member);
    replica->host = *host;
}

void replica_watch(struct replica *replica, struct replica_watcher *watcher) {
    list_append(&replica->watchers, &watcher->link);
}

bool replica_is_coordinator(const struct replica *replica) {
    return replica->leading.is_ready;
}

bool replica_is_caught_up(const struct replica *replica) {
    return replica->leading.is_ready || replica->following.is_caught_up;
}

uint64_t replica_epoch(const struct replica *replica) {
    return replica->ballot.values[BALLOT_EPOCH];
}

uint64_t replica_last_index(const struct replica *replica) {
    return replica->log.last_index;
}

uint64_t replica_commit_index(const struct replica *replica) {
    return replica->commit_index;
}

uint64_t replica_applied_index(const struct replica *replica) {
    return replica->applied_index;
}
