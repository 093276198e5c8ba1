/* Runs the configured election of coord/ among the members that are up, while there is no leader.
 *
 *   MESSAGE_NOMINATION: round, the algorithm's message
 *
 * A module that has a leader takes no part, so one that restarts merely hears the next heartbeat.
 */
#include "cluster/replica/internal.h"

/* A round is given this long, up to twice that at random, and longer for each that has failed. */
#define ROUND_US 100000
#define MOST_PATIENCE 10

static uint64_t live_members(const struct replica *replica) {
    uint64_t live = 0;
    for (uint32_t member = 0; member < replica->member_count; member++)
        live |= (uint64_t)net_is_up(replica->net, replica->members[member].module) << member;
    return live;
}

/* One that the log's last entries drop still stands, since it may be the only one to hold them. */
static bool could_win(struct replica *replica) {
    return !replica->is_retiring && !replica->installation.request &&
           (replica_voters(replica) & member_bit(replica->self)) &&
           (replica->log.last_index == 0 || membership_is_alone(replica) ||
            roster_vouches_for_self(replica));
}

/* Otherwise the highest rank would win every round, and keep those that can lead from doing so. */
static bool is_fit(const struct replica *replica) {
    uint32_t needed = replica->log.last_index == 0 ? voter_count(replica) : replica->quorums.write;
    uint64_t live_voters = live_members(replica) & replica->membership.latest.voters;
    return (replica->voting.rounds_to_sit_out == 0 && replica_disk_answers(replica) &&
            (uint32_t)__builtin_popcountll(live_voters) >= needed) ||
           !net_upholds(replica->net, SAFEGUARD_FITNESS);
}

static void time_out(struct timer *timer) {
    struct replica *replica = CONTAINER_OF(timer, struct replica, voting.timeout);
    struct voting *voting = &replica->voting;
    /* If this module's vote is slow to reach its disk, the others' probably are too. */
    if (replica->ballot.is_writing && replica_disk_answers(replica)) {
        nomination_be_patient(replica);
        return;
    }
    voting->fruitless_rounds = voting->is_promising ? voting->fruitless_rounds + 1 : 0;
    nomination_start_round(replica);
}

void nomination_be_patient(struct replica *replica) {
    uint64_t delay_us = ROUND_US + io_random(replica->io) % ROUND_US;
    uint64_t patience = MIN(replica->voting.fruitless_rounds + 1, MOST_PATIENCE);
    io_timer_start(replica->io, &replica->voting.timeout, delay_us * patience, time_out);
}

static void open_record(struct replica *replica) {
    struct voting *voting = &replica->voting;
    voting->is_open = true;
    voting->started_us = io_now_us(replica->io);
    voting->current =
        (struct election_record){.method = net_config(replica->net)->settings.election,
                                 .started_wall_us = io_wall_us(replica->io)};
}

static void join_round(struct replica *replica, uint64_t round) {
    struct voting *voting = &replica->voting;
    if (!voting->is_open)
        open_record(replica);
    if (replica->role != ROLE_FOLLOWER) { /* It was nominated, and has not made it. */
        voting->failures++;
        voting->rounds_to_sit_out =
            1 + (uint32_t)(io_random(replica->io) % MIN(voting->failures, replica->member_count));
    }
    replica->role = ROLE_FOLLOWER;
    const struct log_store *log = &replica->log;
    struct rank rank = {could_win(replica) && is_fit(replica),
                        log_store_epoch(log, log->last_index), log->last_index, replica->self};
    voting->rounds_to_sit_out -= voting->rounds_to_sit_out > 0;
    voting->round = round;
    voting->is_promising = false;
    election_join(&voting->election, voting->current.method, live_members(replica), rank);
    nomination_be_patient(replica);
}

static void act(struct replica *replica, const struct election_actions *actions) {
    struct voting *voting = &replica->voting;
    for (uint32_t i = 0; i < actions->send_count; i++) {
        uint32_t module = replica->members[actions->sends[i].to].module;
        struct buffer *out = net_begin(replica->net, module, CHANNEL_CONTROL, MESSAGE_NOMINATION);
        buffer_varint(out, voting->round);
        election_message_encode(out, &actions->sends[i].message);
        net_end(replica->net);
    }
    voting->current.messages += actions->send_count;
    if (!actions->has_winner || !actions->winner.stands)
        return;
    voting->is_promising = true;
    if (actions->winner.member == replica->self)
        votes_stand(replica);
}

void nomination_start_round(struct replica *replica) {
    struct election_actions actions = {0};
    join_round(replica, replica->voting.round + 1);
    election_start(&replica->voting.election, &actions);
    act(replica, &actions);
}

void nomination_receive(void *context, const struct message *message) {
    struct replica *replica = context;
    struct voting *voting = &replica->voting;
    uint32_t sender = replica_sender(replica, message->from);
    struct reader in = reader_of(message->body);
    uint64_t round = reader_varint(&in);
    struct election_message content = election_message_decode(&in, ELECTION_MAX_MEMBERS);
    if (sender == NO_MEMBER || !reader_done(&in))
        return;
    if (replica->role == ROLE_LEADER || replica->following.leader != NO_MEMBER) {
        /* The sender's round cannot end without this message. If the leader goes, we start the
         * next. */
        voting->round = MAX(voting->round, round);
        return;
    }
    if (round > voting->round)
        join_round(replica, round);
    if (round < voting->round) {
        /* The sender is waiting for an answer, in a round that no one else is in. */
        if (!voting->is_promising && voting->election.has_winner)
            nomination_start_round(replica);
        return;
    }
    struct election_actions actions = {0};
    election_receive(&voting->election, sender, &content, &actions);
    act(replica, &actions);
}

void nomination_conclude(struct replica *replica, uint32_t winner) {
    struct voting *voting = &replica->voting;
    io_timer_stop(replica->io, &voting->timeout);
    voting->fruitless_rounds = voting->failures = voting->rounds_to_sit_out = 0;
    bool is_news =
        voting->recorded == 0 ||
        voting->history[(voting->recorded - 1) % ELECTION_HISTORY].epoch != replica_epoch(replica);
    if (voting->is_open && is_news) {
        voting->current.epoch = replica_epoch(replica);
        voting->current.winner = replica->members[winner].module;
        voting->current.duration_us = io_now_us(replica->io) - voting->started_us;
        voting->history[voting->recorded++ % ELECTION_HISTORY] = voting->current;
    }
    voting->is_open = false;
}

struct election_record *replica_elections(const struct replica *replica, struct arena *arena,
                                          uint32_t *count) {
    const struct voting *voting = &replica->voting;
    *count = (uint32_t)MIN(voting->recorded, ELECTION_HISTORY);
    struct election_record *records = ARENA_ARRAY(arena, struct election_record, *count);
    for (uint32_t i = 0; i < *count; i++)
        records[i] = voting->history[(voting->recorded - *count + i) % ELECTION_HISTORY];
    return records;
}
