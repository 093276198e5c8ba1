/* coord/election_algorithm.h: what an election algorithm provides, and what it may use. */
#pragma once

#include "coord/election.h"

struct election_algorithm {
    /* Called once at most, through election_wake. */
    void (*start)(struct election *election, struct election_actions *out);
    void (*receive)(struct election *election, uint32_t from,
                    const struct election_message *message, struct election_actions *out);
};

extern const struct election_algorithm bully_algorithm, lelann_algorithm, chang_roberts_algorithm,
    hirschberg_sinclair_algorithm;

/* Starts the algorithm at this member, unless it has started. */
void election_wake(struct election *election, struct election_actions *out);
bool election_is_outranked(const struct election *election, const struct rank *rank);
void election_declare(struct election *election, struct rank winner, struct election_actions *out);

void election_send(uint32_t to, struct election_message message, struct election_actions *out);
/* Sends the message one hop in its direction, if it has any left. */
void ring_pass(const struct election *election, struct election_message message,
               struct election_actions *out);
/* Sends a message with this member's rank clockwise, to go once round the ring. */
void ring_circulate(const struct election *election, enum election_message_kind kind,
                    struct election_actions *out);
/* Declares this member the winner, and tells the ring. */
void ring_announce(struct election *election, struct election_actions *out);
/* Takes an ELECTION_WINNER, and passes it on. */
void ring_hear_winner(struct election *election, const struct election_message *message,
                      struct election_actions *out);
