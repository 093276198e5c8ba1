#include "storage/state/run_codec.h"

#include <stdlib.h>

static void stamp_encode(struct buffer *out, const struct stamp *stamp, uint64_t index) {
    buffer_varint(out, stamp->id);
    buffer_varint(out, stamp->txn_id);
    buffer_varint(out, stamp->sequence);
    buffer_varint(out, stamp->index);
    buffer_varint(out, stamp_timestamp_at(stamp, index));
}

void run_encode(struct buffer *out, const struct run *run, uint64_t index) {
    buffer_u8(out, run->delta != NULL);
    if (run->delta) {
        buffer_u8(out, run->delta->is_closed);
    } else {
        segment_info_encode(out, &run->segment->info);
        version_summary_encode(out, &run->versions);
        buffer_varint(out, run->stamps.count);
        ARRAY_FOR_EACH (stamp, &run->stamps)
            stamp_encode(out, *stamp, index);
    }
    buffer_varint(out, run->id);
    buffer_varint(out, run->group);
    buffer_varint(out, run->schema->width);
    bool has_added_column =
        run->schema->table->columns.items[run->schema->width - 1].addition_id != 0;
    buffer_u8(out, has_added_column);
    if (has_added_column)
        table_def_encode(out, run->schema->table);
}

void versions_encode(struct buffer *out, const struct delta *delta, uint32_t count,
                     uint64_t index) {
    const struct stamp *stamp = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const struct version *version = delta_version(delta, i);
        buffer_u8(out, version->stamp != stamp);
        if (version->stamp != stamp)
            stamp_encode(out, version->stamp, index);
        stamp = version->stamp;
        buffer_bytes(out, version_key(version).data, version->key_size);
        buffer_bytes(out, version_row(version).data, version->row_size);
    }
}

struct pending_stamp {
    struct hash_link by_id;
    struct stamp *stamp;
};

static struct stamp *share_pending(struct run_decoder *decoder, struct stamp *stamp) {
    struct pending_stamp *known =
        HASH_TABLE_FIND(&decoder->pending_stamps, stamp->id, struct pending_stamp, by_id);
    if (known) {
        free(stamp);
        known->stamp->references++;
        return known->stamp;
    }
    known = ARENA_NEW(&decoder->arena, struct pending_stamp);
    known->stamp = stamp;
    hash_table_insert(&decoder->pending_stamps, &known->by_id, stamp->id);
    stamp_list_add(&open_txn_of(decoder->store, stamp->txn_id)->stamps, stamp);
    return stamp;
}

/* Returns a new reference. */
static struct stamp *stamp_decode(struct run_decoder *decoder, struct reader *in) {
    struct stamp *stamp = NEW(struct stamp);
    stamp->references = 1;
    stamp->id = reader_varint(in);
    stamp->txn_id = reader_varint(in);
    stamp->sequence = reader_varint(in);
    stamp->index = reader_varint(in);
    uint64_t timestamp = reader_varint(in);
    if (decoder->is_foreign) {
        stamp->id = ++decoder->store->last_id;
        stamp->index = decoder->index;
        timestamp = timestamp == TIMESTAMP_PENDING ? TIMESTAMP_ABORTED : timestamp;
    }
    stamp_decide(stamp, decoder->index, timestamp);
    return timestamp == TIMESTAMP_PENDING ? share_pending(decoder, stamp) : stamp;
}

static struct run *decode_delta(struct run_decoder *decoder, struct reader *outline,
                                struct table *table, uint32_t fragment) {
    struct run *run = table_add_delta(decoder->store, table, fragment,
                                      table->fragments[fragment].count, decoder->index);
    struct reader in = reader_of(decoder->next_versions(decoder));
    struct stamp *stamp = NULL;
    while (in.left > 0 && !in.failed) {
        if (reader_u8(&in)) {
            stamp_release(stamp);
            stamp = stamp_decode(decoder, &in);
        }
        struct bytes key = reader_bytes(&in), row = reader_bytes(&in);
        in.failed |= !stamp || run->delta->is_closed;
        if (!in.failed)
            run_append(decoder->store, run, stamp, key, row);
    }
    stamp_release(stamp);
    run->delta->is_closed |= reader_u8(outline);
    outline->failed |= in.failed;
    return run;
}

static struct run *decode_segment(struct run_decoder *decoder, struct reader *in,
                                  struct table *table, uint32_t fragment) {
    struct segment_info info = segment_info_decode(in);
    info.fragment = fragment;
    struct run *run = table_add_segment(decoder->store, table, &info,
                                        table->fragments[fragment].count, decoder->index);
    run->versions = version_summary_decode(in);
    for (uint32_t left = reader_count(in); left > 0; left--) {
        struct stamp *stamp = stamp_decode(decoder, in);
        ARRAY_PUSH(NULL, &run->stamps, stamp);
        if (stamp->timestamp == TIMESTAMP_PENDING)
            open_txn_of(decoder->store, stamp->txn_id)->has_segments = true;
    }
    return run;
}

static bool ids_are_below(const struct id_list *ids, uint32_t limit) {
    ARRAY_FOR_EACH (id, ids)
        if (*id >= limit)
            return false;
    return true;
}

/* The run has its table's schema so far. With no added column, its own is the start of that. */
static void decode_schema(struct reader *in, struct run *run) {
    struct arena arena = {0};
    struct table_def start = *run->schema->table;
    uint32_t width = start.columns.count = reader_below(in, UINT32_MAX);
    const struct table_def *own = reader_u8(in) ? table_def_decode(in, &arena) : &start;
    in->failed |= width == 0 || (own == &start && width > run->schema->width) ||
                  !ids_are_below(&start.key, width) || !ids_are_below(&start.fragment_key, width);
    if (own && !in->failed && !have_same_columns(own, run->schema->table)) {
        start.indexes.count = start.foreign_keys.count = 0; /* They may name later columns. */
        struct schema *schema = schema_create(own);
        run_set_schema(run, schema);
        schema_release(schema);
    }
    arena_release(&arena);
}

void run_decode(struct run_decoder *decoder, struct reader *in, struct table *table,
                uint32_t fragment) {
    struct run *run = (reader_u8(in) ? decode_delta : decode_segment)(decoder, in, table, fragment);
    uint64_t id = reader_varint(in), group = reader_varint(in);
    decode_schema(in, run);
    if (!decoder->is_foreign) {
        run->id = id;
        run->group = group;
        return;
    }
    if (group == decoder->foreign_group)
        run->group = decoder->own_group;
    decoder->foreign_group = group;
    decoder->own_group = run->group;
}

void run_decoder_release(struct run_decoder *decoder) {
    hash_table_release(&decoder->pending_stamps);
    arena_release(&decoder->arena);
}
