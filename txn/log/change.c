#include "txn/log/change.h"

#include "base/config.h"
#include "storage/transfer.h"

void change_encode(struct buffer *out, const struct change *change) {
    buffer_varint(out, change->kind);
    buffer_varint(out, change->step);
    buffer_varint(out, change->object);
    buffer_varint(out, change->fragment);
    buffer_bytes(out, change->key.data, change->key.size);
    buffer_bytes(out, change->body.data, change->body.size);
}

static struct change change_decode(struct reader *in) {
    struct change change;
    change.kind = reader_below(in, CHANGE_KIND_COUNT);
    change.step = reader_below(in, UINT32_MAX);
    change.object = reader_varint(in);
    change.fragment = reader_below(in, CONFIG_MAX_FRAGMENTS);
    change.key = reader_bytes(in);
    change.body = reader_bytes(in);
    return change;
}

static bool add_segment(struct store *store, const struct writer *writer,
                        const struct change *change) {
    struct reader in = reader_of(change->body);
    struct segment_info info = segment_info_decode(&in);
    if (!reader_done(&in))
        return false;
    store_add_segment(store, writer, change->object, &info);
    return true;
}

static bool change_table(struct store *store, const struct writer *writer,
                         const struct change *change) {
    if (change->body.size == 0) {
        store_drop_table(store, writer, change->object);
        return true;
    }
    struct arena arena = {0};
    struct reader in = reader_of(change->body);
    const struct table_def *table = table_def_decode(&in, &arena);
    if (reader_done(&in))
        store_define_table(store, writer, table);
    arena_release(&arena);
    return reader_done(&in);
}

static bool apply(struct store *store, const struct writer *writer, const struct change *change) {
    switch (change->kind) {
    case CHANGE_ROW:
        store_put_row(store, writer,
                      &(struct row_key){change->object, change->fragment, change->key},
                      change->body);
        return true;
    case CHANGE_SEGMENT:
        return add_segment(store, writer, change);
    case CHANGE_TABLE:
        return change_table(store, writer, change);
    case CHANGE_UNDO:
        store_rollback(store, writer->index, writer->txn_id, change->step);
        return true;
    case CHANGE_MAP:
        store_stage_map(store, writer, change->body);
        return true;
    case CHANGE_DEPARTURE:
        store_stage_departure(store, writer, (uint32_t)change->object);
        return true;
    case CHANGE_ARRIVAL:
        store_stage_arrival(store, writer, change->object, change->body);
        return true;
    case CHANGE_KIND_COUNT:
        break;
    }
    UNREACHABLE();
}

void changes_apply(struct store *store, struct writer writer, struct reader *in) {
    while (in->left > 0 && !in->failed) {
        struct change change = change_decode(in);
        writer.sequence = change.step;
        if (in->failed || !apply(store, &writer, &change))
            in->failed = true;
    }
}
