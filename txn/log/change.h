/* txn/log/change.h: one write of a transaction, as write sets and log entries hold it. */
#pragma once

#include "storage/store.h"

/* Stored, so new kinds go at the end. */
enum change_kind {
    CHANGE_ROW,       /* object is a store id; body is the row, or empty to delete it. */
    CHANGE_SEGMENT,   /* object is a store id; body is a segment_info. */
    CHANGE_TABLE,     /* object is a table id; body is a table_def, or empty to drop it. */
    CHANGE_UNDO,      /* Takes back the changes logged earlier from step on. */
    CHANGE_MAP,       /* body is a fragment_map. */
    CHANGE_DEPARTURE, /* object is a fragment. */
    CHANGE_ARRIVAL,   /* object is a store id; body is what another cluster exported of it. */
    CHANGE_KIND_COUNT,
};

/* Borrows its bytes. */
struct change {
    enum change_kind kind;
    uint32_t step;
    uint64_t object;
    uint32_t fragment;
    struct bytes key, body;
};

void change_encode(struct buffer *out, const struct change *change);
/* Applies the changes that fill the rest of the reader, and fails it at one that is malformed. */
void changes_apply(struct store *store, struct writer writer, struct reader *in);
