/* coord/cut.h: Chandy and Lamport's way to record a global state while everything runs on.
 *
 * A member records its own state when it starts the cut or gets its first marker, and sends a
 * marker on each of its channels before anything else. What arrives on a channel between then and
 * that channel's marker was in flight. This is one member's pure state machine: the host records,
 * and sends the markers, when a step tells it to. Members are numbered from 0. */
#pragma once

#include "base/common.h"

struct cut_member {
    uint32_t member_count, channels_per_pair;
    uint32_t markers_awaited;
    bool has_recorded;
    bool *is_marked; /* For each incoming channel. */
};

void cut_member_init(struct cut_member *member, uint32_t self, uint32_t member_count,
                     uint32_t channels_per_pair);
/* Accepts {0}. */
void cut_member_destroy(struct cut_member *member);

/* The steps. Each returns true if the host must record and send its markers now. */
bool cut_start(struct cut_member *member);
bool cut_receive_marker(struct cut_member *member, uint32_t from, uint32_t channel);

/* Whether a message that arrives now is part of the channel's state. */
bool cut_is_in_flight(const struct cut_member *member, uint32_t from, uint32_t channel);
bool cut_is_complete(const struct cut_member *member);

/* A cut is consistent if no member had heard of an event that lies past another's record. clocks
 * has each member's vector clock as it recorded, one after another. If it is not, two members that
 * show it are given. */
bool cut_is_consistent(const uint64_t *clocks, uint32_t member_count, uint32_t *sender,
                       uint32_t *receiver);
