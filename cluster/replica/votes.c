/* An election only nominates; a majority appoints. The nominee first asks on trial, which changes
 * nothing, so that a module that cannot win never deposes a leader by raising the epoch.
 *
 *   MESSAGE_ASK_VOTE: whether on trial, the epoch sought, last epoch, last index
 *   MESSAGE_VOTE:     whether on trial, the epoch sought, the voter's epoch, whether granted,
 *                     disk id, whether admitted */
#include "cluster/replica/internal.h"

static void canvass(struct replica *replica, enum role role, uint64_t epoch) {
    const struct log_store *log = &replica->log;
    replica->role = role;
    replica_self(replica)->counts = true;
    FOR_EACH_PEER (member, replica) {
        member->tallies[TALLY_VOTE] = false;
        struct buffer *out =
            net_begin(replica->net, member->module, CHANNEL_CONTROL, MESSAGE_ASK_VOTE);
        buffer_u8(out, role == ROLE_NOMINEE);
        buffer_varint(out, epoch);
        buffer_varint(out, log_store_epoch(log, log->last_index));
        buffer_varint(out, log->last_index);
        net_end(replica->net);
    }
    replica_wake(replica);
}

void votes_stand(struct replica *replica) {
    canvass(replica, ROLE_NOMINEE, replica_epoch(replica) + 1);
}

static void send_vote(struct replica *replica, uint32_t to, bool is_trial, uint64_t epoch,
                      bool is_granted) {
    struct buffer *out = net_begin(replica->net, to, CHANNEL_CONTROL, MESSAGE_VOTE);
    buffer_u8(out, is_trial);
    buffer_varint(out, epoch);
    buffer_varint(out, replica_epoch(replica));
    buffer_u8(out, is_granted);
    buffer_u64(out, replica->ballot.values[BALLOT_DISK_ID]);
    buffer_u8(out, replica->ballot.durable[BALLOT_IS_ADMITTED] != 0);
    net_end(replica->net);
}

static bool has_won(struct replica *replica) {
    bool is_founding = replica->log.last_index == 0;
    replica_self(replica)->tallies[TALLY_VOTE] = true;
    return roster_quorum_value(replica, TALLY_VOTE,
                               is_founding ? voter_count(replica) : replica->quorums.majority);
}

void votes_settle(struct replica *replica) {
    uint64_t *ballot = replica->ballot.values;
    if (replica->role == ROLE_NOMINEE && has_won(replica)) {
        replica_adopt_epoch(replica, replica_epoch(replica) + 1);
        ballot[BALLOT_VOTE] = replica->self + 1;
        canvass(replica, ROLE_CANDIDATE, replica_epoch(replica));
    }
    if ((replica->role != ROLE_CANDIDATE && !replica->voting.owes_vote) ||
        !durable_record_is_saved(&replica->ballot))
        return;
    if (replica->role == ROLE_CANDIDATE && has_won(replica))
        leader_take_office(replica);
    if (replica->voting.owes_vote && ballot[BALLOT_VOTE] != 0 &&
        ballot[BALLOT_VOTE] != replica->self + 1)
        send_vote(replica, replica->members[ballot[BALLOT_VOTE] - 1].module, false,
                  replica_epoch(replica), true);
    replica->voting.owes_vote = false;
}

void votes_receive_request(void *context, const struct message *message) {
    struct replica *replica = context;
    const struct log_store *log = &replica->log;
    uint32_t sender = replica_sender(replica, message->from);
    struct reader in = reader_of(message->body);
    bool is_trial = reader_u8(&in);
    uint64_t epoch = reader_varint(&in);
    struct rank theirs = {0}, ours = {.last_epoch = log_store_epoch(log, log->last_index),
                                      .last_index = log->last_index};
    theirs.last_epoch = reader_varint(&in);
    theirs.last_index = reader_varint(&in);
    if (sender == NO_MEMBER || !reader_done(&in))
        return;
    /* What is left of a damaged log is no reason to refuse, since this vote is not relied on. */
    bool is_up_to_date = rank_compare(&theirs, &ours) >= 0 ||
                         (theirs.last_index > 0 && !replica->ballot.values[BALLOT_IS_ADMITTED] &&
                          !roster_vouches_for_self(replica));
    if (is_trial) {
        bool has_leader = replica->role == ROLE_LEADER || replica->following.leader != NO_MEMBER;
        if (!has_leader)
            send_vote(replica, message->from, true, epoch,
                      is_up_to_date && epoch > replica_epoch(replica));
        return;
    }
    replica_adopt_epoch(replica, epoch);
    if (!is_up_to_date || epoch != replica_epoch(replica) ||
        replica->ballot.values[BALLOT_VOTE] != 0)
        return;
    replica->ballot.values[BALLOT_VOTE] = sender + 1;
    replica->voting.owes_vote = replica->voting.is_promising = true;
    replica_wake(replica);
}

void votes_receive_vote(void *context, const struct message *message) {
    struct replica *replica = context;
    uint32_t sender = replica_sender(replica, message->from);
    struct reader in = reader_of(message->body);
    bool is_trial = reader_u8(&in);
    uint64_t sought_epoch = reader_varint(&in);
    uint64_t voter_epoch = reader_varint(&in);
    bool is_granted = reader_u8(&in);
    uint64_t disk_id = reader_u64(&in);
    bool is_admitted = reader_u8(&in);
    if (sender == NO_MEMBER || !reader_done(&in) ||
        replica->role != (is_trial ? ROLE_NOMINEE : ROLE_CANDIDATE) ||
        sought_epoch != replica_epoch(replica) + is_trial)
        return;
    if (voter_epoch > replica_epoch(replica)) {
        replica_adopt_epoch(replica, voter_epoch);
        votes_stand(replica);
        return;
    }
    struct member *member = &replica->members[sender];
    member->tallies[TALLY_VOTE] = is_granted;
    member->progress.disk_id = disk_id;
    member->counts =
        replica->log.last_index == 0 || roster_vouches(replica, sender, disk_id, is_admitted);
    replica_wake(replica);
}
