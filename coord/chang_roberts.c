/* Chang and Roberts's ring: a rank is passed on only by members below it, so just the highest comes
 * home. O(n log n) messages on average, and n(n + 1)/2 at worst, then n to announce the winner. */
#include "coord/election_algorithm.h"

static void start(struct election *election, struct election_actions *out) {
    ring_circulate(election, ELECTION_TOKEN, out);
}

static void receive(struct election *election, uint32_t from UNUSED,
                    const struct election_message *message, struct election_actions *out) {
    if (message->kind == ELECTION_WINNER) {
        ring_hear_winner(election, message, out);
    } else if (message->rank.member == election->own.member) {
        ring_announce(election, out);
    } else if (election_is_outranked(election, &message->rank)) {
        election->has_started = true; /* It cannot win, so its own rank need never go. */
        ring_pass(election, *message, out);
    } else {
        election_wake(election, out);
    }
}

const struct election_algorithm chang_roberts_algorithm = {start, receive};
