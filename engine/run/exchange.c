#include "engine/run/run.h"

#include <stdlib.h>

/* Workers start no task while this much is in flight. */
#define WINDOW_SIZE (4 << 20)

struct outgoing {
    struct id_list to;
    uint32_t sent_count;
    uint32_t type;
    struct buffer body;
    size_t credit;
    struct link link;
};

void exchange_send(struct query_run *run, const struct id_list *to, uint32_t type,
                   struct buffer *body, size_t credit) {
    struct error err;
    if (buffer_check(body, &err) != 0)
        run_fail(run, &err);
    struct outgoing *message = NEW(struct outgoing);
    *message = (struct outgoing){.type = type, .body = *body, .credit = credit};
    *body = (struct buffer){0};
    ARRAY_FOR_EACH (module, to)
        if (*module != run_module(run))
            ARRAY_PUSH(NULL, &message->to, *module);
    run->bytes_in_flight += credit;
    list_append(&run->outbox, &message->link);
    run_poke(run);
}

void exchange_send_to(struct query_run *run, uint32_t to, uint32_t type, struct buffer *body) {
    exchange_send(run, &(struct id_list){.items = &to, .count = 1}, type, body, 0);
}

static void free_outgoing(struct query_run *run, struct outgoing *message) {
    list_remove(&run->outbox, &message->link);
    buffer_release(&message->body);
    free(message->to.items);
    free(message);
}

static void has_credit(struct credit_wait *wait) {
    struct query_run *run = CONTAINER_OF(wait, struct query_run, credit);
    pthread_mutex_lock(&run->lock);
    run_poke(run);
    pthread_mutex_unlock(&run->lock);
}

void exchange_flush(struct query_run *run) {
    struct net *net = run->engine->parts.net;
    net_cancel_credit_wait(&run->credit);
    LIST_FOR_EACH (message, &run->outbox, struct outgoing, link) {
        for (; message->sent_count < message->to.count; message->sent_count++) {
            uint32_t to = message->to.items[message->sent_count];
            if (!net_has_credit(net, to, CHANNEL_BULK)) {
                net_await_credit(net, to, CHANNEL_BULK, &run->credit, has_credit);
                return;
            }
            struct buffer *out = net_begin(net, to, CHANNEL_BULK, message->type);
            attempt_encode(out, run->attempt);
            buffer_put(out, message->body.data, message->body.size);
            net_end(net);
        }
        exchange_return_credit(run, message->credit);
        free_outgoing(run, message);
    }
}

bool exchange_is_congested(const struct query_run *run) {
    return run->bytes_in_flight > WINDOW_SIZE || run->hold_count > 0;
}

void exchange_await_room(struct query_run *run) {
    while (exchange_is_congested(run) && !run->is_stopping)
        pthread_cond_wait(&run->has_drained, &run->lock);
}

static void resume_senders(struct query_run *run) {
    if (exchange_is_congested(run))
        return;
    pthread_cond_broadcast(&run->has_drained);
    for (uint32_t number = 0; number < run->plan->stages.count; number++)
        stage_wake_workers(&run->stages[number]);
}

void exchange_return_credit(struct query_run *run, size_t credit) {
    bool was_congested = exchange_is_congested(run);
    run->bytes_in_flight -= MIN(credit, run->bytes_in_flight);
    if (was_congested)
        resume_senders(run);
}

void exchange_hold(struct query_run *run, bool holds) {
    run->hold_count += holds;
    run->hold_count -= !holds && run->hold_count > 0;
    resume_senders(run);
}

static uint32_t list_count(const struct stage_run *stage) {
    return stage->stage->exchange == EXCHANGE_REPARTITION ? stage->run->lineup.owners.count : 1;
}

void exchange_accept(struct stage_run *stage, uint32_t fragment, struct parcel *parcel) {
    struct query_run *run = stage->run;
    if (run->lineup.streams) {
        list_append(&run->stream, &parcel->link);
        pthread_cond_signal(&run->has_changed);
    } else if (stage->stages_reading > 0) {
        ARRAY_PUSH(NULL, &stage->parcels[fragment % list_count(stage)], parcel);
    } else {
        parcel_free(parcel);
    }
}

void exchange_drop_rows(struct stage_run *stage) {
    for (uint32_t i = 0; i < list_count(stage); i++) {
        ARRAY_FOR_EACH (parcel, &stage->parcels[i])
            parcel_free(*parcel);
        free(stage->parcels[i].items);
        stage->parcels[i] = (struct parcel_list){0};
    }
}

void exchange_release(struct query_run *run) {
    LIST_FOR_EACH (message, &run->outbox, struct outgoing, link)
        free_outgoing(run, message);
    LIST_FOR_EACH (parcel, &run->stream, struct parcel, link)
        parcel_free(parcel);
}

int exchange_read_chunk(struct inputs *inputs, uint32_t stage, uint32_t fragment, uint32_t position,
                        const struct row_chunk **out, struct error *err UNUSED) {
    const struct stage_run *source = &CONTAINER_OF(inputs, struct query_run, inputs)->stages[stage];
    const struct parcel_list *parcels = &source->parcels[fragment % list_count(source)];
    *out = position < parcels->count ? &parcels->items[position]->chunk : NULL;
    return 0;
}
