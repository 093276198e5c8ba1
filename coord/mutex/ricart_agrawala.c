/* Ricart and Agrawala's algorithm: a member asks all the others, and one with an earlier request
 * keeps its permission back until it has had its turn. 2(n - 1) messages for each entry. */
#include "coord/mutex/algorithm.h"

static void agree(struct mutex *mutex, uint32_t from) {
    mutex->peers[from].has_agreed = true;
    for (uint32_t member = 0; member < mutex->member_count; member++)
        if (!mutex->peers[member].has_agreed)
            return;
    mutex->state = MUTEX_HELD;
}

static void request(struct mutex *mutex) {
    mutex->peers[mutex->self].request = ++mutex->clock;
    mutex_send_to_others(mutex, MUTEX_REQUEST, mutex->clock);
    agree(mutex, mutex->self);
}

static void release(struct mutex *mutex) {
    for (uint32_t member = 0; member < mutex->member_count; member++) {
        if (mutex->peers[member].is_owed)
            mutex_send(mutex, member, MUTEX_REPLY, mutex->clock);
        mutex->peers[member] = (struct mutex_peer){0};
    }
}

static void receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    mutex->clock = MAX(mutex->clock, message->number);
    if (message->kind == MUTEX_REPLY)
        agree(mutex, from);
    else if (mutex->state != MUTEX_IDLE && request_precedes(mutex->peers[mutex->self].request,
                                                            mutex->self, message->number, from))
        mutex->peers[from].is_owed = true;
    else
        mutex_send(mutex, from, MUTEX_REPLY, mutex->clock);
}

const struct mutex_algorithm ricart_agrawala_algorithm = {NULL, request, release, receive};
