/* storage/segment/segment.h: reading a segment's file through the cache. Any thread may. */
#pragma once

#include "storage/cache.h"
#include "storage/envelope.h"
#include "storage/segment/format.h"

/* What a call that may not block returns when it would have to. The error is not filled. */
#define WOULD_BLOCK 1

/* What the calling thread may do about data that is not cached. */
struct access {
    bool may_block;
    /* Blocks until the file is replaced by a good copy. If NULL, the read fails instead. */
    int (*repair)(void *context, uint64_t file_id, struct error *err);
    void *context;
    uint64_t damaged_file_id; /* Set, with met_damage, when a read fails for damage. */
    bool met_damage;
    uint32_t misses;
};

struct cached_part {
    struct cache_slot decoded;
    struct cache_slot stored; /* Read ahead, and not yet decoded. */
    atomic_bool is_on_its_way;
};

/* Read on first use, and resident from then on. */
struct footer {
    struct arena arena;
    uint32_t column_count, unit_count, block_count;
    struct part_list parts;
    struct cached_part *cached;  /* For each part. */
    uint8_t *scales;             /* For each column. */
    struct block_bounds *bounds; /* By column, then block. */
    struct bytes *first_keys;    /* For each unit. */
};

struct segment {
    struct segment_info info;
    const struct table_def *table; /* Borrowed, like the next two. */
    struct disk *disk;
    struct cache *cache;
    struct footer *_Atomic footer;
};

/* Copies info, and reads nothing. */
struct segment *segment_create(const struct segment_info *info, const struct table_def *table,
                               struct disk *disk, struct cache *cache);
/* Nothing of it may be pinned. Accepts NULL. */
void segment_destroy(struct segment *segment);

/* Blocks. */
MUST_CHECK int segment_open_file(const struct segment *segment, struct file **out,
                                 struct error *err);
MUST_CHECK int segment_footer(struct segment *segment, struct access *access,
                              const struct footer **out, struct error *err);

static inline uint32_t footer_chunk_part(const struct footer *footer, uint32_t column,
                                         uint32_t unit) {
    return column * (footer->unit_count + 1) + 1 + unit;
}

/* Each of these three gives a pinned slot: with a struct chunk, or with the part's bytes. */
MUST_CHECK int segment_chunk(struct segment *segment, uint32_t column, uint32_t unit,
                             struct access *access, struct cache_slot **out, struct error *err);
MUST_CHECK int segment_filter(struct segment *segment, struct access *access,
                              struct cache_slot **out, struct error *err);
MUST_CHECK int segment_digest(struct segment *segment, struct access *access,
                              struct cache_slot **out, struct error *err);

/* Readies what a scan of the column looks at first in the units after this one: each is otherwise a
 * chain of cache misses, from its slot to its chunk's header. The footer has been read. */
void segment_prefetch(const struct segment *segment, uint32_t column, uint32_t unit);

/* Of the block that starts at this row. It knows nothing until the footer has been read. */
struct column_summary segment_summary(const struct segment *segment, uint32_t column, uint32_t row);

/* Whether an error says that a file is damaged or missing. */
bool error_is_damage(const struct error *err);
