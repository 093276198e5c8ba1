#include "txn/protocol.h"

#include <stdlib.h>

#include "base/config.h"

_Static_assert(CONFIG_MAX_MODULES <= 1 << TXN_ID_MODULE_BITS, "an id must name its gateway");

void request_header_encode(struct buffer *out, const struct request_header *header) {
    buffer_u64(out, header->sent_time);
    buffer_u8(out, (uint8_t)header->kind);
    buffer_u8(out, header->flags);
    buffer_u64(out, header->map_version);
    buffer_u64(out, header->txn_id);
    buffer_u64(out, header->epoch);
    buffer_u32(out, header->sequence);
    buffer_u32(out, header->connection);
    buffer_u32(out, header->step);
    buffer_u32(out, header->first_undone);
    buffer_u32(out, header->lock_timeout_ms);
}

struct request_header request_header_decode(struct reader *in) {
    struct request_header header;
    header.sent_time = reader_u64(in);
    header.kind = reader_below(in, REQUEST_KIND_COUNT);
    header.flags = reader_u8(in);
    header.map_version = reader_u64(in);
    header.txn_id = reader_u64(in);
    header.epoch = reader_u64(in);
    header.sequence = reader_u32(in);
    header.connection = reader_u32(in);
    header.step = reader_u32(in);
    header.first_undone = reader_u32(in);
    header.lock_timeout_ms = reader_u32(in);
    return header;
}

void reply_header_encode(struct buffer *out, const struct reply_header *header) {
    buffer_varint(out, header->epoch);
    buffer_u8(out, header->has_written);
    buffer_u8(out, header->has_failed);
}

struct reply_header reply_header_decode(struct reader *in) {
    struct reply_header header;
    header.epoch = reader_varint(in);
    header.has_written = reader_u8(in);
    header.has_failed = reader_u8(in);
    return header;
}

void table_use_encode(struct buffer *out, const struct table_use *use) {
    buffer_varint(out, use->table_id);
    buffer_varint(out, use->store_id);
    buffer_u64(out, use->version);
}

struct table_use table_use_decode(struct reader *in) {
    struct table_use use;
    use.table_id = reader_varint(in);
    use.store_id = reader_varint(in);
    use.version = reader_u64(in);
    return use;
}

void read_order_encode(struct buffer *out, const struct read_order *order) {
    buffer_varint(out, order->timestamp);
    buffer_u8(out, order->asks_every_cluster);
    buffer_bytes(out, order->tables.data, order->tables.size);
}

struct read_order read_order_decode(struct reader *in) {
    struct read_order order;
    order.timestamp = reader_varint(in);
    order.asks_every_cluster = reader_u8(in);
    order.tables = reader_bytes(in);
    return order;
}

void read_answer_encode(struct buffer *out, const struct read_answer *answer) {
    buffer_varint(out, answer->timestamp);
    buffer_varint(out, answer->newest_commit);
    buffer_varint(out, answer->index);
    id_list_write(out, &answer->modules);
}

struct read_answer read_answer_decode(struct reader *in, uint32_t module_count,
                                      struct arena *arena) {
    struct read_answer answer;
    answer.timestamp = reader_varint(in);
    answer.newest_commit = reader_varint(in);
    answer.index = reader_varint(in);
    answer.modules = id_list_read(in, module_count, arena);
    return answer;
}

bool roster_has_ended(const struct roster *roster, uint64_t txn_id) {
    if (txn_id < roster->fence)
        return true;
    if (txn_id >= roster->next_id)
        return false;
    ARRAY_FOR_EACH (open, &roster->open)
        if (*open == txn_id)
            return false;
    return true;
}

void roster_encode(struct buffer *out, const struct roster *roster) {
    buffer_varint(out, roster->fence);
    buffer_varint(out, roster->next_id);
    buffer_varint(out, roster->open.count);
    ARRAY_FOR_EACH (open, &roster->open)
        buffer_varint(out, *open);
}

void roster_merge(struct roster *roster, struct reader *in) {
    struct roster news = {0};
    news.fence = reader_varint(in);
    news.next_id = reader_varint(in);
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(NULL, &news.open, reader_varint(in));
    if (in->failed) {
        roster_release(&news);
        return;
    }
    uint64_t fence = MAX(roster->fence, news.fence);
    if (news.next_id > roster->next_id) {
        roster_release(roster);
        *roster = news;
    } else {
        roster_release(&news);
    }
    roster->fence = fence;
}

void roster_release(struct roster *roster) {
    free(roster->open.items);
    *roster = (struct roster){0};
}

void id_list_write(struct buffer *out, const struct id_list *ids) {
    buffer_varint(out, ids->count);
    ARRAY_FOR_EACH (id, ids)
        buffer_varint(out, *id);
}

struct id_list id_list_read(struct reader *in, uint32_t bound, struct arena *arena) {
    struct id_list ids = {0};
    for (uint32_t left = reader_count(in); left > 0; left--)
        ARRAY_PUSH(arena, &ids, reader_below(in, bound));
    return ids;
}

struct bytes reader_rest(struct reader *in) {
    struct bytes rest = {in->next, in->left};
    reader_take(in, in->left);
    return rest;
}

int protocol_check(const struct reader *in, struct error *err) {
    if (reader_done(in))
        return 0;
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION,
                "another module sent a malformed message about a transaction");
}
