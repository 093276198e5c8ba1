/* The coordinator's side: taking and leaving office, and turning answers into commits and
 * confirmations. A leader is the coordinator once its epoch's first entry is applied. */
#include <inttypes.h>

#include "base/log.h"
#include "cluster/replica/internal.h"

#define SILENT_TICKS_UNTIL_IDLE 5

static void tell_role(struct replica *replica) {
    LIST_FOR_EACH (watcher, &replica->watchers, struct replica_watcher, link)
        if (watcher->role_changed)
            watcher->role_changed(watcher);
}

void leader_take_office(struct replica *replica) {
    struct member *self = replica_self(replica);
    replica->role = ROLE_LEADER;
    nomination_conclude(replica, replica->self);
    replica->leading = (struct leading){0};
    self->progress.disk_id = replica->ballot.values[BALLOT_DISK_ID];
    bool is_founding = replica->log.last_index == 0;
    FOR_EACH_PEER (member, replica) {
        member->progress = (struct follower_progress){.disk_id = member->progress.disk_id};
        member->tallies[TALLY_ROUND] = 0;
        sender_reset(replica, member);
    }
    if (is_founding)
        roster_append(replica, replica->membership.latest.voters);
    else if (roster_latest(replica, replica->self).disk_id != self->progress.disk_id)
        roster_append(replica, member_bit(replica->self));
    replica->leading.first_index =
        entries_append(replica, ENTRY_NEW_EPOCH, (struct bytes){0}, NULL);
}

void leader_step_down(struct replica *replica) {
    struct leading *leading = &replica->leading;
    bool was_ready = leading->is_ready;
    replica->role = ROLE_FOLLOWER;
    leading->is_ready = false;
    io_timer_stop(replica->io, &leading->spare_followers);
    FOR_EACH_PEER (member, replica)
        install_withdraw(replica, member);
    directory_forget(replica, net_module(replica->net));
    struct error failure;
    error_set(&failure, SQLSTATE_OUTCOME_UNKNOWN,
              "cluster %u lost its coordinator during the write", replica->cluster);
    waits_end(&leading->commit_waits, UINT64_MAX, &failure);
    error_set(&failure, SQLSTATE_SERIALIZATION_FAILURE, "cluster %u lost its coordinator",
              replica->cluster);
    waits_end(&leading->confirm_waits, UINT64_MAX, &failure);
    if (was_ready)
        tell_role(replica);
}

/* MESSAGE_RESIGN has no body: it follows the sender's last append on their channel. */
void leader_resign(struct replica *replica, const char *reason) {
    log_line(LOG_INFO, "%s resigns as coordinator: %s", replica_member_name(replica, replica->self),
             reason);
    leader_step_down(replica);
    FOR_EACH_PEER (member, replica)
        net_send(replica->net, member->module, CHANNEL_CONTROL, MESSAGE_RESIGN, (struct bytes){0});
    nomination_start_round(replica);
}

void leader_entry_applied(struct replica *replica) {
    struct leading *leading = &replica->leading;
    if (!leading->is_ready && replica->applied_index >= leading->first_index) {
        leading->is_ready = true;
        log_line(LOG_INFO, "%s coordinates cluster %u in epoch %" PRIu64,
                 replica_member_name(replica, replica->self), replica->cluster,
                 replica_epoch(replica));
        for (uint32_t module = 0; module < net_config(replica->net)->modules.count; module++)
            directory_announce(replica, module);
        tell_role(replica);
    }
    waits_end(&leading->commit_waits, replica->applied_index, NULL);
}

/* One module's clock is not enough for a read point: that module may lose its disk. And while the
 * voters change, only a majority is sure to meet a write quorum of the old ones. */
uint32_t leader_confirmations_needed(const struct replica *replica) {
    bool needs_two =
        voter_count(replica) > 1 && net_upholds(replica->net, SAFEGUARD_TWO_CONFIRMATIONS);
    bool is_changing = replica->membership.index > replica->commit_index;
    return MAX(replica->quorums.read, is_changing ? replica->quorums.majority
                                      : needs_two ? 2U
                                                  : 1U);
}

static bool advance_commit(struct replica *replica) {
    replica_self(replica)->tallies[TALLY_DURABLE_INDEX] = replica->log.durable_index;
    uint64_t index = roster_quorum_value(replica, TALLY_DURABLE_INDEX, replica->quorums.write);
    /* An older epoch's entry may be on a quorum and still be replaced, until one of ours follows.
     */
    if (index <= replica->commit_index ||
        log_store_epoch(&replica->log, index) != replica_epoch(replica))
        return false;
    entries_commit(replica, index);
    return true;
}

static bool advance_confirmation(struct replica *replica) {
    struct leading *leading = &replica->leading;
    if (leading->confirmed_round == leading->started_round)
        return false;
    replica_self(replica)->tallies[TALLY_ROUND] = leading->started_round;
    uint64_t round =
        roster_quorum_value(replica, TALLY_ROUND, leader_confirmations_needed(replica));
    leading->confirmed_round = MAX(leading->confirmed_round, round);
    return round == leading->started_round;
}

/* One round is out at a time; the waits that come meanwhile share the next. */
static void start_round(struct replica *replica) {
    struct leading *leading = &replica->leading;
    struct replica_wait *last = LIST_ITEM(leading->confirm_waits.last, struct replica_wait, link);
    if (last && last->target > leading->started_round &&
        leading->confirmed_round == leading->started_round) {
        leading->started_round++;
        advance_confirmation(replica);
    }
}

void leader_settle(struct replica *replica) {
    advance_commit(replica);
    start_round(replica);
    entries_apply(replica);
    waits_end(&replica->leading.confirm_waits, replica->leading.confirmed_round, NULL);
    sender_send(replica);
}

struct report {
    uint64_t epoch, disk_id;
    bool is_admitted, is_caught_up;
    uint64_t verified_index, durable_index, round, wanted_commit, refused_index, resume_index;
};

static bool decode_report(struct bytes body, struct report *report) {
    struct reader in = reader_of(body);
    report->epoch = reader_varint(&in);
    report->disk_id = reader_u64(&in);
    report->is_admitted = reader_u8(&in);
    report->is_caught_up = reader_u8(&in);
    report->verified_index = reader_varint(&in);
    report->durable_index = reader_varint(&in);
    report->round = reader_varint(&in);
    report->wanted_commit = reader_varint(&in);
    report->refused_index = reader_varint(&in);
    report->resume_index = reader_varint(&in);
    return reader_done(&in) && report->durable_index <= report->verified_index;
}

static void check_disk_id(struct replica *replica, uint32_t sender, const struct report *report) {
    struct member *member = &replica->members[sender];
    struct follower_progress *progress = &member->progress;
    if (progress->is_known && progress->disk_id == report->disk_id &&
        progress->is_admitted == report->is_admitted)
        return;
    progress->is_known = true;
    progress->disk_id = report->disk_id;
    progress->is_admitted = report->is_admitted;
    if (roster_latest(replica, sender).disk_id != report->disk_id)
        roster_append(replica, member_bit(sender));
    member->counts = roster_vouches(replica, sender, report->disk_id, report->is_admitted);
}

/* A refusal that answers an append before the latest probe says nothing new. */
static void follow_log_end(struct member *member, const struct report *report) {
    struct follower_progress *progress = &member->progress;
    if (report->refused_index != 0 &&
        (progress->is_streaming || report->refused_index == progress->next_index)) {
        progress->is_streaming = false;
        progress->next_index = MIN(report->resume_index + 1, progress->next_index);
        progress->needs_heartbeat = true;
    } else if (!progress->is_streaming && report->verified_index + 1 >= progress->next_index) {
        progress->is_streaming = true;
        progress->next_index = report->verified_index + 1;
    }
}

void leader_receive_progress(void *context, const struct message *message) {
    struct replica *replica = context;
    uint32_t sender = replica_sender(replica, message->from);
    struct report report;
    if (sender == NO_MEMBER || !decode_report(message->body, &report))
        return;
    replica_adopt_epoch(replica, report.epoch);
    if (replica->role != ROLE_LEADER || report.epoch != replica_epoch(replica) ||
        report.verified_index > replica->log.last_index)
        return;
    struct member *member = &replica->members[sender];
    check_disk_id(replica, sender, &report);
    follow_log_end(member, &report);
    member->progress.silent_ticks = 0;
    member->progress.is_caught_up = report.is_caught_up;
    member->progress.wanted_commit = report.wanted_commit;
    member->tallies[TALLY_DURABLE_INDEX] = report.durable_index;
    member->tallies[TALLY_ROUND] = report.round;
    bool has_committed = advance_commit(replica), has_confirmed = advance_confirmation(replica);
    if (has_committed || has_confirmed)
        member->progress.last_useful = ++replica->leading.quorums_completed;
    replica_wake(replica);
}

/* Forcing ends once enough modules are admitted to elect a coordinator in the usual way. */
static void end_forced_recovery(struct replica *replica) {
    uint32_t admitted = replica->ballot.durable[BALLOT_IS_ADMITTED] != 0;
    FOR_EACH_PEER (member, replica)
        admitted += is_voter(replica, member_number(member)) && member->progress.is_admitted;
    if (admitted < replica->quorums.write)
        return;
    replica->ballot.values[BALLOT_IS_FORCED] = false;
    FOR_EACH_PEER (member, replica)
        member->progress.is_known = false;
}

void leader_tick(struct replica *replica) {
    struct leading *leading = &replica->leading;
    leading->recent_commits[1] = leading->recent_commits[0];
    leading->recent_commits[0] = replica->commit_index;
    replica_self(replica)->tallies[TALLY_CONTACT] = true;
    FOR_EACH_PEER (member, replica) {
        member->tallies[TALLY_CONTACT] = ++member->progress.silent_ticks < SILENT_TICKS_UNTIL_LOST;
        member->progress.needs_heartbeat = true;
        if (member->progress.next_index <= replica->log.base_index)
            install_offer(replica, member);
    }
    if (replica->ballot.values[BALLOT_IS_FORCED])
        end_forced_recovery(replica);
    if (!roster_quorum_value(replica, TALLY_CONTACT, replica->quorums.write))
        leader_resign(replica, "too few modules answer");
    else if (!replica_disk_answers(replica) && voter_count(replica) > 1 &&
             net_upholds(replica->net, SAFEGUARD_FITNESS))
        leader_resign(replica, "its disk does not answer");
    else
        membership_steer(replica);
}

uint64_t replica_append(struct replica *replica, uint32_t type, struct bytes body,
                        const struct name_list *files, struct replica_wait *wait,
                        replica_done *done) {
    ASSERT(replica_is_coordinator(replica));
    uint64_t index = entries_append(replica, type, body, files);
    if (wait)
        wait_enlist(&replica->leading.commit_waits, wait, index, done);
    return index;
}

void replica_confirm(struct replica *replica, struct replica_wait *wait, replica_done *done) {
    ASSERT(replica_is_coordinator(replica));
    wait_enlist(&replica->leading.confirm_waits, wait, replica->leading.started_round + 1, done);
    replica_wake(replica);
}

bool leader_finds_current(const struct replica *replica, const struct member *member) {
    return member->progress.silent_ticks < SILENT_TICKS_UNTIL_IDLE &&
           member->tallies[TALLY_DURABLE_INDEX] >= replica->leading.recent_commits[1];
}

struct id_list replica_working_modules(const struct replica *replica, struct arena *arena) {
    struct id_list modules = {0};
    for (uint32_t i = 0; i < replica->member_count; i++) {
        const struct member *member = &replica->members[i];
        if (i == replica->self ||
            (member->progress.is_caught_up && leader_finds_current(replica, member)))
            ARRAY_PUSH(arena, &modules, member->module);
    }
    return modules;
}
