/* coord/election.h: four ways to find the live member of highest rank.
 *
 * Each is a pure state machine for one round: it is begun, is given messages, and answers with
 * messages to send and, in the end, a winner. The host numbers the rounds, and starts a new one if
 * a member fails or the round takes too long. Members are numbered from 0, which is also their
 * order on the ring; the ring closes over those that the host did not call live. */
#pragma once

#include "base/codec.h"
#include "base/config.h"

#define ELECTION_MAX_MEMBERS 64

/* Compared field by field. No two members have the same. */
struct rank {
    bool stands; /* False for a member that passes messages on but should not win. */
    uint64_t last_epoch, last_index;
    uint32_t member;
};

int rank_compare(const struct rank *one, const struct rank *other);

enum election_message_kind {
    ELECTION_CHALLENGE, /* Bully: does anyone outrank the sender? */
    ELECTION_OVERRULE,  /* Bully: yes, and it carries on itself. */
    ELECTION_YIELD,     /* Bully: no. */
    ELECTION_TOKEN,     /* Rings: a rank on its way round. */
    ELECTION_PROBE,     /* Hirschberg-Sinclair: a rank on its way out. */
    ELECTION_ECHO,      /* Hirschberg-Sinclair: the same on its way back, unbeaten. */
    ELECTION_WINNER,
    ELECTION_MESSAGE_KIND_COUNT,
};

enum direction { CLOCKWISE, ANTICLOCKWISE, DIRECTION_COUNT };

struct election_message {
    enum election_message_kind kind;
    struct rank rank;
    uint32_t hops_left; /* So that a message whose origin has gone does not circle for ever. */
    enum direction direction;
};

void election_message_encode(struct buffer *out, const struct election_message *message);
struct election_message election_message_decode(struct reader *in, uint32_t member_count);

struct election_send {
    uint32_t to;
    struct election_message message;
};

/* What one step asks for. */
struct election_actions {
    struct election_send sends[ELECTION_MAX_MEMBERS + DIRECTION_COUNT];
    uint32_t send_count;
    bool has_winner; /* True in one step of a round at most. */
    struct rank winner;
};

struct election {
    enum election_method method;
    uint64_t live; /* A bit for each member, this one included. */
    struct rank own;
    bool has_started, has_winner;
    struct rank best; /* LeLann: the highest that has passed. */
    uint64_t awaited; /* Bully: the members that have not yielded. */
    uint32_t reach;   /* Hirschberg-Sinclair: how far this phase's probes go, */
    uint32_t echoes;  /* and how many have come back. */
};

/* Joins a round. The rank and the live members are frozen until the next. */
void election_join(struct election *election, enum election_method method, uint64_t live,
                   struct rank own);
/* For a member that begins the round itself, rather than being woken by a message. */
void election_start(struct election *election, struct election_actions *out);
void election_receive(struct election *election, uint32_t from,
                      const struct election_message *message, struct election_actions *out);
