#include "engine/run/sink.h"

#include <stdlib.h>

#include "types/hashing.h"

/* What a thread holds before it sends, over all its sets. */
#define HELD_SIZE (2 << 20)
#define PARCEL_ROWS (1 << 18)

void sink_init(struct sink *sink, struct stage_run *stage) {
    uint32_t set_count =
        stage->stage->exchange == EXCHANGE_REPARTITION ? stage->run->lineup.owners.count : 1;
    *sink = (struct sink){
        .stage = stage, .sets = NEW_ARRAY(struct row_set, set_count), .set_count = set_count};
}

static bool is_repartitioned(const struct sink *sink) {
    return sink->stage->stage->exchange == EXCHANGE_REPARTITION;
}

static void send_set(struct sink *sink, uint32_t fragment) {
    struct stage_run *stage = sink->stage;
    struct run *run = stage->run;
    struct row_set *rows = &sink->sets[fragment];
    struct id_list to = stage->readers;
    if (is_repartitioned(sink)) {
        to.items = &run->lineup.owners.items[fragment];
        to.count = id_list_find(&stage->readers, *to.items) >= 0;
    }
    bool is_read_here = id_list_find(&to, run_module(run)) >= 0;
    uint32_t remote_count = to.count - is_read_here;
    size_t stream_credit = run->lineup.streams ? row_set_size(rows) : 0;

    struct buffer body = {0};
    if (remote_count > 0) {
        buffer_varint(&body, stage->number);
        buffer_varint(&body, fragment);
        buffer_varint(&body, sink->task);
        buffer_varint(&body, stream_credit);
        parcel_encode(&body, rows);
    }
    struct parcel *parcel = is_read_here ? parcel_of(rows) : NULL;
    if (!parcel)
        row_set_clear(rows);

    pthread_mutex_lock(&run->lock);
    run->bytes_in_flight += stream_credit;
    stage->work.bytes_sent += body.size * remote_count;
    if (remote_count > 0)
        exchange_send(run, &to, MESSAGE_QUERY_CHUNK, &body, stream_credit > 0 ? 0 : body.size);
    if (parcel) {
        parcel->module = run_module(run);
        parcel->task = sink->task;
        parcel->size = stream_credit;
        exchange_accept(stage, fragment, parcel);
    }
    pthread_mutex_unlock(&run->lock);
}

static int append(struct sink *sink, uint32_t fragment, struct batch *batch, const uint32_t *rows,
                  uint32_t count, struct error *err) {
    struct run *run = sink->stage->run;
    struct row_set *set = &sink->sets[fragment];
    if (!set->ids)
        row_set_init(set, run->plan, &sink->stage->stage->root->outputs, run->engine->parts.budget);
    PROPAGATE(row_set_append(set, batch, rows, count, err));
    /* A streamed task must arrive whole or not at all. */
    if (!run->lineup.streams &&
        (set->count >= PARCEL_ROWS || row_set_size(set) * sink->set_count > HELD_SIZE))
        send_set(sink, fragment);
    return 0;
}

static int partition(struct sink *sink, struct batch *batch, struct error *err) {
    const struct id_list *key_ids = &sink->stage->stage->partition_keys;
    struct vector *keys = ARENA_ARRAY(batch->arena, struct vector, key_ids->count);
    for (uint32_t k = 0; k < key_ids->count; k++)
        keys[k] = *batch_column(batch, key_ids->items[k]);
    uint32_t fragments[VECTOR_ROWS], rows[VECTOR_ROWS];
    vectors_fragments(keys, key_ids->count, batch->count, sink->set_count, fragments);

    uint32_t *ends = ARENA_ARRAY(batch->arena, uint32_t, sink->set_count + 1);
    for (uint32_t i = 0; i < batch->count; i++)
        ends[fragments[i] + 1]++;
    for (uint32_t fragment = 1; fragment < sink->set_count; fragment++)
        ends[fragment] += ends[fragment - 1];
    for (uint32_t i = 0; i < batch->count; i++)
        rows[ends[fragments[i]]++] = i;
    for (uint32_t fragment = 0, start = 0; fragment < sink->set_count; start = ends[fragment++])
        if (ends[fragment] > start)
            PROPAGATE(append(sink, fragment, batch, rows + start, ends[fragment] - start, err));
    return 0;
}

int sink_drain(struct sink *sink, struct op *root, struct error *err) {
    for (;;) {
        PROPAGATE(op_next(root, err));
        if (root->batch.count == 0)
            return 0;
        PROPAGATE(is_repartitioned(sink)
                      ? partition(sink, &root->batch, err)
                      : append(sink, 0, &root->batch, NULL, root->batch.count, err));
    }
}

void sink_flush(struct sink *sink) {
    for (uint32_t fragment = 0; fragment < sink->set_count; fragment++)
        if (sink->sets[fragment].count > 0)
            send_set(sink, fragment);
}

void sink_release(struct sink *sink) {
    for (uint32_t fragment = 0; fragment < sink->set_count; fragment++)
        row_set_release(&sink->sets[fragment]);
    free(sink->sets);
}
