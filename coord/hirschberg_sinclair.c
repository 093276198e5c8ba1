/* Hirschberg and Sinclair's two-way ring: in each phase a member probes twice as far in both
 * directions, and goes on only if both probes come back unbeaten. The one whose probe goes all the
 * way round has won. O(n log n) messages at worst. */
#include "coord/election_algorithm.h"

static void probe(struct election *election, uint32_t reach, struct election_actions *out) {
    election->reach = MIN(reach, ELECTION_MAX_MEMBERS);
    election->echoes = 0;
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        ring_pass(
            election,
            (struct election_message){ELECTION_PROBE, election->own, election->reach, direction},
            out);
}

static void start(struct election *election, struct election_actions *out) {
    probe(election, 1, out);
}

static void receive_probe(struct election *election, struct election_message message,
                          struct election_actions *out) {
    if (message.rank.member == election->own.member) {
        ring_announce(election, out);
    } else if (!election_is_outranked(election, &message.rank)) {
        election_wake(election, out);
    } else if (message.hops_left > 0) {
        ring_pass(election, message, out);
    } else {
        enum direction back = message.direction == CLOCKWISE ? ANTICLOCKWISE : CLOCKWISE;
        ring_pass(
            election,
            (struct election_message){ELECTION_ECHO, message.rank, ELECTION_MAX_MEMBERS, back},
            out);
    }
}

static void receive(struct election *election, uint32_t from UNUSED,
                    const struct election_message *message, struct election_actions *out) {
    if (message->kind == ELECTION_WINNER)
        ring_hear_winner(election, message, out);
    else if (message->kind == ELECTION_PROBE)
        receive_probe(election, *message, out);
    else if (message->rank.member != election->own.member)
        ring_pass(election, *message, out);
    else if (++election->echoes == DIRECTION_COUNT && election->reach < ELECTION_MAX_MEMBERS)
        probe(election, 2 * election->reach, out);
}

const struct election_algorithm hirschberg_sinclair_algorithm = {start, receive};
