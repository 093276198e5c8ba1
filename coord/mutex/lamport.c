/* Lamport's algorithm: every member keeps the queue of all requests, in the order of their logical
 * times. One enters when its request is first and it has heard something later from each of the
 * others, since no earlier request can then be on its way. 3(n - 1) messages for each entry. */
#include "coord/mutex/algorithm.h"

static void try_to_enter(struct mutex *mutex) {
    if (mutex->state != MUTEX_WANTED)
        return;
    uint64_t own = mutex->peers[mutex->self].request;
    for (uint32_t member = 0; member < mutex->member_count; member++) {
        const struct mutex_peer *peer = &mutex->peers[member];
        if (member == mutex->self)
            continue;
        if (request_precedes(peer->heard, member, own, mutex->self) ||
            (peer->request != 0 && request_precedes(peer->request, member, own, mutex->self)))
            return;
    }
    mutex->state = MUTEX_HELD;
}

static void request(struct mutex *mutex) {
    mutex->peers[mutex->self].request = ++mutex->clock;
    mutex_send_to_others(mutex, MUTEX_REQUEST, mutex->clock);
    try_to_enter(mutex);
}

static void release(struct mutex *mutex) {
    mutex_send_to_others(mutex, MUTEX_RELEASE, ++mutex->clock);
}

static void receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    mutex->clock = MAX(mutex->clock, message->number) + 1;
    mutex->peers[from].heard = message->number;
    if (message->kind == MUTEX_REQUEST) {
        mutex->peers[from].request = message->number;
        mutex_send(mutex, from, MUTEX_REPLY, mutex->clock);
    } else if (message->kind == MUTEX_RELEASE) {
        mutex->peers[from].request = 0;
    }
    try_to_enter(mutex);
}

const struct mutex_algorithm lamport_algorithm = {NULL, request, release, receive};
