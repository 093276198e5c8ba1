/* coord/mutex/algorithm.h: what a mutual exclusion algorithm provides, and what it may use. */
#pragma once

#include "coord/mutex.h"

/* The state is already MUTEX_WANTED in request, and MUTEX_IDLE in release. */
struct mutex_algorithm {
    void (*init)(struct mutex *mutex); /* May be NULL. */
    void (*request)(struct mutex *mutex);
    void (*release)(struct mutex *mutex);
    void (*receive)(struct mutex *mutex, uint32_t from, const struct mutex_message *message);
};

extern const struct mutex_algorithm lamport_algorithm, ricart_agrawala_algorithm,
    token_ring_algorithm, raymond_algorithm, suzuki_kasami_algorithm, maekawa_algorithm;

/* A message to the member itself is received before the step ends. */
void mutex_send(struct mutex *mutex, uint32_t to, enum mutex_message_kind kind, uint64_t number);
void mutex_send_to_others(struct mutex *mutex, enum mutex_message_kind kind, uint64_t number);
/* Takes the first member off the queue. */
uint32_t mutex_dequeue(struct mutex *mutex);

/* Requests are ordered by their time, then by their member. */
static inline bool request_precedes(uint64_t time, uint32_t member, uint64_t other_time,
                                    uint32_t other_member) {
    return time != other_time ? time < other_time : member < other_member;
}
