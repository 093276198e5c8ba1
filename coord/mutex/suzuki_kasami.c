/* Suzuki and Kasami's algorithm: a member sends a numbered request to all, and the token goes
 * straight to it. The token carries a queue, and the number of each member's last granted request,
 * which tells a waiting request from an old one. n messages for each entry, or none if the member
 * still has the token. */
#include "coord/mutex/algorithm.h"

static void send_token(struct mutex *mutex, uint32_t to) {
    struct buffer *token = &mutex->token;
    token->size = 0;
    for (uint32_t member = 0; member < mutex->member_count; member++)
        buffer_varint(token, mutex->peers[member].served);
    ARRAY_FOR_EACH (member, &mutex->queue)
        buffer_varint(token, *member);
    ASSERT(!token->failed);
    mutex->queue.count = 0;
    mutex->has_token = false;
    ARRAY_PUSH(NULL, &mutex->sends, {to, {.kind = MUTEX_TOKEN, .payload = buffer_view(token)}});
}

static void take_token(struct mutex *mutex, struct bytes token) {
    struct reader in = reader_of(token);
    for (uint32_t member = 0; member < mutex->member_count; member++)
        mutex->peers[member].served = reader_varint(&in);
    while (in.left > 0 && !in.failed)
        id_list_add(NULL, &mutex->queue, reader_below(&in, mutex->member_count));
    mutex->has_token = true;
    mutex->state = MUTEX_HELD;
}

static void pass_token_on(struct mutex *mutex) {
    for (uint32_t i = 1; i < mutex->member_count; i++) {
        uint32_t member = (mutex->self + i) % mutex->member_count;
        if (mutex->peers[member].request > mutex->peers[member].served)
            id_list_add(NULL, &mutex->queue, member);
    }
    if (mutex->queue.count > 0)
        send_token(mutex, mutex_dequeue(mutex));
}

static void request(struct mutex *mutex) {
    if (mutex->has_token)
        mutex->state = MUTEX_HELD;
    else
        mutex_send_to_others(mutex, MUTEX_REQUEST, ++mutex->peers[mutex->self].request);
}

static void release(struct mutex *mutex) {
    mutex->peers[mutex->self].served = mutex->peers[mutex->self].request;
    pass_token_on(mutex);
}

static void receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    if (message->kind == MUTEX_TOKEN) {
        take_token(mutex, message->payload);
        return;
    }
    mutex->peers[from].request = MAX(mutex->peers[from].request, message->number);
    if (mutex->has_token && mutex->state == MUTEX_IDLE)
        pass_token_on(mutex);
}

const struct mutex_algorithm suzuki_kasami_algorithm = {NULL, request, release, receive};
