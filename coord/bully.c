/* Garcia-Molina's bully: a member challenges the others, any that outranks it takes over, and the
 * one that nobody overrules announces itself. O(n^2) messages.
 *
 * Ranks here change with the log, so a member cannot know who is above it: it challenges everyone.
 * Those below answer too, which spares the winner the classic wait for silence. */
#include "coord/election_algorithm.h"

static uint64_t others(const struct election *election) {
    return election->live & ~((uint64_t)1 << election->own.member);
}

static struct election_message own_message(const struct election *election,
                                           enum election_message_kind kind) {
    return (struct election_message){.kind = kind, .rank = election->own};
}

static void broadcast(const struct election *election, enum election_message_kind kind,
                      struct election_actions *out) {
    for (uint32_t member = 0; member < ELECTION_MAX_MEMBERS; member++)
        if (others(election) >> member & 1)
            election_send(member, own_message(election, kind), out);
}

static void start(struct election *election, struct election_actions *out) {
    election->awaited = others(election);
    broadcast(election, ELECTION_CHALLENGE, out);
}

static void receive(struct election *election, uint32_t from,
                    const struct election_message *message, struct election_actions *out) {
    if (message->kind == ELECTION_CHALLENGE && election_is_outranked(election, &message->rank)) {
        election_send(from, own_message(election, ELECTION_YIELD), out);
    } else if (message->kind == ELECTION_CHALLENGE) {
        election_send(from, own_message(election, ELECTION_OVERRULE), out);
        election_wake(election, out);
    } else if (message->kind == ELECTION_YIELD && election->awaited == (uint64_t)1 << from) {
        election->awaited = 0;
        broadcast(election, ELECTION_WINNER, out);
        election_declare(election, election->own, out);
    } else if (message->kind == ELECTION_YIELD) {
        election->awaited &= ~((uint64_t)1 << from);
    } else if (message->kind == ELECTION_WINNER) {
        election_declare(election, message->rank, out);
    }
    /* A member that is overruled goes on awaiting that one's yield, and so never wins. */
}

const struct election_algorithm bully_algorithm = {start, receive};
