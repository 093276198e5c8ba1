/* LeLann's ring: every member's rank goes all the way round. Links keep order, and a member sends
 * its own before it passes another's, so when its own returns it has seen them all. n^2 messages.
 */
#include "coord/election_algorithm.h"

static void start(struct election *election, struct election_actions *out) {
    ring_circulate(election, ELECTION_TOKEN, out);
}

static void receive(struct election *election, uint32_t from UNUSED,
                    const struct election_message *message, struct election_actions *out) {
    election_wake(election, out);
    if (message->rank.member == election->own.member) {
        election_declare(election, election->best, out);
        return;
    }
    if (rank_compare(&message->rank, &election->best) > 0)
        election->best = message->rank;
    ring_pass(election, *message, out);
}

const struct election_algorithm lelann_algorithm = {start, receive};
