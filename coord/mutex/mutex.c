#include <stdlib.h>

#include "coord/mutex/algorithm.h"

static const struct mutex_algorithm *const algorithms[MUTEX_METHOD_COUNT] = {
    [MUTEX_RICART_AGRAWALA] = &ricart_agrawala_algorithm, [MUTEX_LAMPORT] = &lamport_algorithm,
    [MUTEX_TOKEN_RING] = &token_ring_algorithm,           [MUTEX_RAYMOND] = &raymond_algorithm,
    [MUTEX_SUZUKI_KASAMI] = &suzuki_kasami_algorithm,     [MUTEX_MAEKAWA] = &maekawa_algorithm,
};

void mutex_message_encode(struct buffer *out, const struct mutex_message *message) {
    buffer_varint(out, message->kind);
    buffer_varint(out, message->number);
    buffer_bytes(out, message->payload.data, message->payload.size);
}

struct mutex_message mutex_message_decode(struct reader *in) {
    struct mutex_message message = {.kind = reader_below(in, MUTEX_MESSAGE_KIND_COUNT)};
    message.number = reader_varint(in);
    message.payload = reader_bytes(in);
    return message;
}

void mutex_send(struct mutex *mutex, uint32_t to, enum mutex_message_kind kind, uint64_t number) {
    ARRAY_PUSH(NULL, &mutex->sends, {to, {.kind = kind, .number = number}});
}

void mutex_send_to_others(struct mutex *mutex, enum mutex_message_kind kind, uint64_t number) {
    for (uint32_t member = 0; member < mutex->member_count; member++)
        if (member != mutex->self)
            mutex_send(mutex, member, kind, number);
}

uint32_t mutex_dequeue(struct mutex *mutex) {
    struct id_list *queue = &mutex->queue;
    uint32_t first = queue->items[0];
    memmove(queue->items, queue->items + 1, --queue->count * sizeof *queue->items);
    return first;
}

static void receive_own_messages(struct mutex *mutex) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < mutex->sends.count; i++) {
        struct mutex_send send = mutex->sends.items[i];
        if (send.to == mutex->self)
            algorithms[mutex->method]->receive(mutex, mutex->self, &send.message);
        else
            mutex->sends.items[kept++] = send;
    }
    mutex->sends.count = kept;
}

void mutex_init(struct mutex *mutex, enum mutex_method method, uint32_t self,
                uint32_t member_count) {
    *mutex = (struct mutex){.method = method,
                            .self = self,
                            .member_count = member_count,
                            .peers = NEW_ARRAY(struct mutex_peer, member_count),
                            .has_token = self == 0};
    if (algorithms[method]->init)
        algorithms[method]->init(mutex);
}

void mutex_destroy(struct mutex *mutex) {
    free(mutex->sends.items);
    free(mutex->peers);
    free(mutex->queue.items);
    free(mutex->quorum.items);
    buffer_release(&mutex->token);
    *mutex = (struct mutex){0};
}

void mutex_request(struct mutex *mutex) {
    ASSERT(mutex->state == MUTEX_IDLE);
    mutex->state = MUTEX_WANTED;
    mutex->sends.count = 0;
    algorithms[mutex->method]->request(mutex);
    receive_own_messages(mutex);
}

void mutex_release(struct mutex *mutex) {
    ASSERT(mutex->state == MUTEX_HELD);
    mutex->state = MUTEX_IDLE;
    mutex->sends.count = 0;
    algorithms[mutex->method]->release(mutex);
    receive_own_messages(mutex);
}

void mutex_receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message) {
    ASSERT(from < mutex->member_count);
    mutex->sends.count = 0;
    algorithms[mutex->method]->receive(mutex, from, message);
    receive_own_messages(mutex);
}
