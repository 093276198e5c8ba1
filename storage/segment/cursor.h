/* storage/segment/cursor.h: one thread's place in a segment: the chunks that it has pinned, and
 * the search for a key among them. Calls return WOULD_BLOCK as the access demands. */
#pragma once

#include "storage/key.h"
#include "storage/segment/segment.h"

struct held_chunk {
    struct cache_slot *slot; /* Pinned, or NULL. */
    uint32_t unit;
};

/* Embedded in its owner. Set access in {0} to start one. */
struct cursor {
    struct access *access;
    struct segment *segment;
    struct cache_slot *filter;
    struct held_chunk *held; /* By column. */
    uint32_t capacity;
};

/* Lets go of all that it holds, and turns to a segment, which may be NULL. */
void cursor_move(struct cursor *cursor, struct segment *segment);
void cursor_release(struct cursor *cursor);

/* The results of these two are valid until it moves, or is asked for another unit of the column. */
MUST_CHECK int cursor_column(struct cursor *cursor, uint32_t column, uint32_t unit,
                             const struct vector **out, struct error *err);
MUST_CHECK int cursor_value(struct cursor *cursor, uint32_t column, uint32_t row, struct value *out,
                            struct error *err);
/* Appends the row's key. */
MUST_CHECK int cursor_key(struct cursor *cursor, uint32_t row, struct buffer *out,
                          struct error *err);

/* The first row whose key is not below this one; the number of rows if there is none. */
MUST_CHECK int cursor_seek(struct cursor *cursor, const struct key *key, uint32_t *out,
                           struct error *err);
/* The rows that have this key: *count, which may be 0, from *first on. */
MUST_CHECK int cursor_find(struct cursor *cursor, const struct key *key, uint32_t *first,
                           uint32_t *count, struct error *err);

static inline bool segment_spans(const struct segment *segment, struct bytes key) {
    return key_compare(segment->info.min_key, key) <= 0 &&
           key_compare(key, segment->info.max_key) <= 0;
}

static inline bool segments_overlap(const struct segment *a, const struct segment *b) {
    return key_compare(a->info.min_key, b->info.max_key) <= 0 &&
           key_compare(b->info.min_key, a->info.max_key) <= 0;
}
