#include "engine/run/sink.h"

#include <stdlib.h>

#include "engine/operators/loops.h"
#include "types/hashing.h"

/* What a thread holds before it sends, over all its sets. */
#define HELD_SIZE (2 << 20)
#define PARCEL_ROWS (1 << 18)

void sink_init(struct sink *sink, struct stage_run *stage) {
    uint32_t set_count =
        stage->stage->exchange == EXCHANGE_REPARTITION ? stage->run->lineup.owners.count : 1;
    *sink = (struct sink){.stage = stage,
                          .sets = NEW_ARRAY(struct row_set, set_count),
                          .set_count = set_count,
                          .turn = run_module(stage->run)};
}

static bool is_repartitioned(const struct sink *sink) {
    return sink->stage->stage->exchange == EXCHANGE_REPARTITION;
}

/* Gives the rows as a parcel for this module, in memory or on disk. */
static int keep_here(struct query_run *run, struct row_set *rows, struct parcel **out,
                     struct error *err) {
    if (!overflow_is_needed(run)) {
        *out = parcel_of(rows);
        return 0;
    }
    struct buffer encoded = {0};
    parcel_encode(&encoded, rows);
    int rc = buffer_check(&encoded, err);
    if (rc == 0)
        rc = overflow_write(run, buffer_view(&encoded), out, err);
    buffer_release(&encoded);
    return rc;
}

static int send_set(struct sink *sink, uint32_t fragment, struct error *err) {
    struct stage_run *stage = sink->stage;
    struct query_run *run = stage->run;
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
    struct parcel *parcel = NULL;
    int rc = is_read_here ? keep_here(run, rows, &parcel, err) : 0;
    if (rows->ids)
        row_set_clear(rows);

    pthread_mutex_lock(&run->lock);
    if (remote_count > 0 && !run->lineup.streams)
        exchange_await_room(run);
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
    return rc;
}

static int append(struct sink *sink, uint32_t fragment, struct batch *batch, const uint32_t *rows,
                  uint32_t count, struct error *err);

/* Wide rows make small parcels, and so small batches for all that read them. */
static int append_in_halves(struct sink *sink, uint32_t fragment, struct batch *batch,
                            const uint32_t *rows, uint32_t count, struct error *err) {
    if (!rows) {
        uint32_t *all = arena_take(batch->arena, count * sizeof *all);
        for (uint32_t i = 0; i < count; i++)
            all[i] = i;
        rows = all;
    }
    uint32_t half = count / 2;
    PROPAGATE(append(sink, fragment, batch, rows, half, err));
    return append(sink, fragment, batch, rows + half, count - half, err);
}

static int append(struct sink *sink, uint32_t fragment, struct batch *batch, const uint32_t *rows,
                  uint32_t count, struct error *err) {
    struct query_run *run = sink->stage->run;
    struct row_set *set = &sink->sets[fragment];
    if (!set->ids)
        row_set_init(set, run->plan, &sink->stage->stage->root->outputs, run_budget(run));
    if (count > 1 && row_set_text_size(set, batch, rows, count) > HELD_SIZE)
        return append_in_halves(sink, fragment, batch, rows, count, err);
    PROPAGATE(row_set_append(set, batch, rows, count, err));
    /* A streamed task must arrive whole or not at all, so one that is too large ends streaming. */
    if (run->lineup.streams &&
        workspace_passes(&run->engine->workspace, row_set_size(set), STREAMED_TASK_PERCENT))
        return FAIL(err, SQLSTATE_OUT_OF_MEMORY, "a unit's rows are too large to stream");
    if (!run->lineup.streams &&
        (set->count >= PARCEL_ROWS || row_set_size(set) * sink->set_count > HELD_SIZE))
        return send_set(sink, fragment, err);
    return 0;
}

static int copy_everywhere(struct sink *sink, struct batch *batch, const uint32_t *rows,
                           uint32_t count, struct error *err) {
    for (uint32_t fragment = 0; count > 0 && fragment < sink->set_count; fragment++)
        PROPAGATE(append(sink, fragment, batch, rows, count, err));
    return 0;
}

/* Deals the batch's hot rows to one fragment, the next in turn; or copies them to all, and then
 * gives them the fragment after the last. */
static int place_hot_rows(struct sink *sink, struct batch *batch, const struct vector *keys,
                          uint32_t *fragments, struct error *err) {
    const struct stage *stage = sink->stage->stage;
    uint32_t tags[VECTOR_ROWS], hot[VECTOR_ROWS], hot_count = 0;
    uint32_t place = stage->copies_hot_rows ? sink->set_count : sink->turn++ % sink->set_count;
    vector_tags(keys, batch->count, tags);
    for (uint32_t i = 0; i < batch->count; i++) {
        bool is_hot = false;
        ARRAY_FOR_EACH (tag, &stage->hot_keys)
            is_hot |= tags[i] == *tag;
        fragments[i] = is_hot ? place : fragments[i];
        hot[hot_count] = i;
        hot_count += is_hot;
    }
    return stage->copies_hot_rows ? copy_everywhere(sink, batch, hot, hot_count, err) : 0;
}

static int partition(struct sink *sink, struct batch *batch, struct error *err) {
    const struct id_list *key_ids = &sink->stage->stage->partition_keys;
    struct vector *keys = ARENA_ARRAY(batch->arena, struct vector, key_ids->count);
    for (uint32_t k = 0; k < key_ids->count; k++)
        keys[k] = *batch_column(batch, key_ids->items[k]);
    uint32_t fragments[VECTOR_ROWS], rows[VECTOR_ROWS];
    vectors_fragments(keys, key_ids->count, batch->count, sink->set_count, fragments);
    if (sink->stage->stage->hot_keys.count > 0)
        PROPAGATE(place_hot_rows(sink, batch, keys, fragments, err));

    uint32_t *ends = ARENA_ARRAY(batch->arena, uint32_t, sink->set_count + 2);
    list_by_place(fragments, batch->count, sink->set_count, rows, ends);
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

int sink_flush(struct sink *sink, struct error *err) {
    for (uint32_t fragment = 0; fragment < sink->set_count; fragment++)
        if (sink->sets[fragment].count > 0)
            PROPAGATE(send_set(sink, fragment, err));
    return 0;
}

void sink_release(struct sink *sink) {
    for (uint32_t fragment = 0; fragment < sink->set_count; fragment++)
        row_set_release(&sink->sets[fragment]);
    free(sink->sets);
}
