/* What the coordinator sends its followers, and when.
 *
 *   MESSAGE_APPEND: epoch, previous index, its epoch, commit index, shared index, round,
 *                   whether to answer at once, entries
 *
 * Only as many followers as a quorum needs are sent to at once: those that answered first last
 * time. The rest get larger batches a moment later, which saves most of their messages and syncs,
 * and still completes the quorum if one of the first has stalled. */
#include "cluster/replica/internal.h"

#define SPARE_FOLLOWER_DELAY_US 4000
#define MESSAGE_BYTES (256 << 10)
#define UNACKNOWLEDGED_BYTES (8 << 20)

void sender_reset(struct replica *replica, struct member *member) {
    struct follower_progress *progress = &member->progress;
    install_withdraw(replica, member);
    member->tallies[TALLY_DURABLE_INDEX] = 0;
    *progress = (struct follower_progress){.next_index = replica->log.last_index + 1,
                                           .disk_id = progress->disk_id,
                                           .silent_ticks = progress->silent_ticks,
                                           .needs_heartbeat = true};
    replica_wake(replica);
}

/* The last entry that the next message may carry. */
static uint64_t batch_end(const struct replica *replica, const struct member *member) {
    const struct log_store *log = &replica->log;
    uint64_t index = member->progress.next_index - 1;
    if (!member->progress.is_streaming || index < log->base_index)
        return index;
    uint64_t start = log_store_position(log, index);
    uint64_t durable = MAX(member->tallies[TALLY_DURABLE_INDEX], log->base_index);
    if (durable < index && start - log_store_position(log, durable) >= UNACKNOWLEDGED_BYTES)
        return index;
    while (index < log->last_index && log_store_position(log, index) - start < MESSAGE_BYTES)
        index++;
    return index;
}

static void send_append(struct replica *replica, struct member *member, uint64_t last) {
    struct follower_progress *progress = &member->progress;
    const struct log_store *log = &replica->log;
    uint64_t previous = MAX(progress->next_index - 1, log->base_index);
    struct buffer *out = net_begin(replica->net, member->module, CHANNEL_CONTROL, MESSAGE_APPEND);
    buffer_varint(out, replica_epoch(replica));
    buffer_varint(out, previous);
    buffer_varint(out, log_store_epoch(log, previous));
    buffer_varint(out, replica->commit_index);
    buffer_varint(out, replica->shared_index);
    buffer_varint(out, replica->leading.started_round);
    buffer_u8(out,
              progress->needs_heartbeat || progress->sent_round < replica->leading.started_round);
    log_store_encode(log, previous + 1, last, out);
    net_end(replica->net);
    progress->next_index = last + 1;
    progress->sent_round = replica->leading.started_round;
    progress->sent_commit = replica->commit_index;
    progress->needs_heartbeat = false;
}

/* How many followers are to be asked before this one. */
static uint32_t place_in_line(const struct replica *replica, const struct member *member) {
    uint32_t place = 0;
    FOR_EACH_PEER (other, replica) {
        uint64_t theirs = other->progress.last_useful, ours = member->progress.last_useful;
        place += other->progress.is_streaming && other->counts &&
                 is_voter(replica, member_number(other)) &&
                 (theirs > ours || (theirs == ours && other < member));
    }
    return place;
}

/* Returns whether something was put off. */
static bool send_to(struct replica *replica, struct member *member) {
    struct follower_progress *progress = &member->progress;
    const struct leading *leading = &replica->leading;
    uint32_t place = leading->sends_to_all ? 0 : place_in_line(replica, member) + 1;
    bool is_awaited = progress->wanted_commit > progress->sent_commit &&
                      replica->commit_index > progress->sent_commit;
    bool needs_round = leading->confirmed_round < leading->started_round &&
                       progress->sent_round < leading->started_round;
    bool is_due = progress->needs_heartbeat || is_awaited ||
                  (needs_round && place < leader_confirmations_needed(replica));
    while (net_has_credit(replica->net, member->module, CHANNEL_CONTROL)) {
        uint64_t last = batch_end(replica, member);
        bool has_entries = last >= progress->next_index;
        bool is_urgent = place < replica->quorums.write || last < replica->log.last_index;
        if (!is_due && !(has_entries && is_urgent))
            return has_entries || needs_round;
        send_append(replica, member, last);
        is_due = needs_round = false;
    }
    return true;
}

static void send_to_spare_followers(struct timer *timer) {
    struct replica *replica = CONTAINER_OF(timer, struct replica, leading.spare_followers);
    replica->leading.sends_to_all = true;
    replica_wake(replica);
}

static void find_shared_index(struct replica *replica) {
    replica->shared_index = replica->log.last_index;
    FOR_EACH_PEER (member, replica) {
        uint64_t index =
            member->install_call.rpc ? member->install_index : member->tallies[TALLY_DURABLE_INDEX];
        if (net_is_up(replica->net, member->module))
            replica->shared_index = MIN(replica->shared_index, index);
    }
}

void sender_send(struct replica *replica) {
    struct leading *leading = &replica->leading;
    bool has_put_off = false;
    find_shared_index(replica);
    FOR_EACH_PEER (member, replica)
        if (net_is_up(replica->net, member->module))
            has_put_off |= send_to(replica, member);
    leading->sends_to_all = false;
    if (has_put_off && leading->spare_followers.slot == 0)
        io_timer_start(replica->io, &leading->spare_followers, SPARE_FOLLOWER_DELAY_US,
                       send_to_spare_followers);
}
