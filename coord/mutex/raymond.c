/* Raymond's algorithm: the members form a binary tree, and each knows only which neighbour lies
 * toward the token. Requests go that way, one for a whole subtree, and the token comes back along
 * the same edges. O(log n) messages for each entry, and about four when all want it. */
#include "coord/mutex/algorithm.h"

static void init(struct mutex *mutex) {
    mutex->tree.toward_token = mutex->self == 0 ? 0 : (mutex->self - 1) / 2;
}

static void advance(struct mutex *mutex) {
    if (mutex->has_token && mutex->state != MUTEX_HELD && mutex->queue.count > 0) {
        uint32_t next = mutex_dequeue(mutex);
        mutex->tree.has_asked = false;
        if (next == mutex->self) {
            mutex->state = MUTEX_HELD;
        } else {
            mutex->has_token = false;
            mutex->tree.toward_token = next;
            mutex_send(mutex, next, MUTEX_TOKEN, 0);
        }
    }
    if (!mutex->has_token && mutex->queue.count > 0 && !mutex->tree.has_asked) {
        mutex->tree.has_asked = true;
        mutex_send(mutex, mutex->tree.toward_token, MUTEX_REQUEST, 0);
    }
}

static void request(struct mutex *mutex) {
    id_list_add(NULL, &mutex->queue, mutex->self);
    advance(mutex);
}

static void receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    if (message->kind == MUTEX_TOKEN)
        mutex->has_token = true;
    else
        id_list_add(NULL, &mutex->queue, from);
    advance(mutex);
}

const struct mutex_algorithm raymond_algorithm = {init, request, advance, receive};
