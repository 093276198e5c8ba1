/* The token ring: the token goes from each member to the next, and whoever has it may enter. One
 * message for each entry when all want it.
 *
 * So that an idle system is silent, the token rests at member 0 after a lap in which nobody used
 * it. Its number says whether anyone has in this lap, so a member knows when it must call for it.
 */
#include "coord/mutex/algorithm.h"

static void pass(struct mutex *mutex, bool was_used) {
    mutex->has_token = false;
    mutex->ring.will_return = was_used;
    mutex_send(mutex, (mutex->self + 1) % mutex->member_count, MUTEX_TOKEN, was_used);
}

static void take_token(struct mutex *mutex, bool was_used) {
    mutex->has_token = true;
    if (mutex->state == MUTEX_WANTED) {
        mutex->state = MUTEX_HELD;
    } else if (mutex->self != 0) {
        pass(mutex, was_used);
    } else if (was_used || mutex->ring.is_called) {
        mutex->ring.is_called = false;
        pass(mutex, false);
    }
}

static void request(struct mutex *mutex) {
    if (mutex->has_token)
        mutex->state = MUTEX_HELD;
    else if (mutex->self != 0 && !mutex->ring.will_return)
        mutex_send(mutex, 0, MUTEX_REQUEST, 0);
}

static void release(struct mutex *mutex) {
    mutex->ring.is_called = false;
    pass(mutex, true);
}

static void receive(struct mutex *mutex, uint32_t from UNUSED,
                    const struct mutex_message *message) {
    if (message->kind == MUTEX_TOKEN)
        take_token(mutex, message->number != 0);
    else if (mutex->has_token && mutex->state == MUTEX_IDLE)
        pass(mutex, false);
    else
        mutex->ring.is_called = true;
}

const struct mutex_algorithm token_ring_algorithm = {NULL, request, release, receive};
