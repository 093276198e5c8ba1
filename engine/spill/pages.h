/* engine/spill/pages.h: sorted rows on disk, in pages that are read in turn or by position. */
#pragma once

#include "engine/operators/sorted_rows.h"
#include "engine/spill/spill.h"

/* {0} is empty. */
struct pages {
    struct extent_list extents;
    ARRAY(uint64_t) ends; /* For each page, the position after its last row. */
};

/* Writes the first count of the rows, in their sorted order, after those that it has. Uses the
 * op's batch. */
MUST_CHECK int pages_append(struct pages *pages, struct spill *spill,
                            const struct sorted_rows *rows, uint32_t count, struct op *op,
                            struct error *err);
void pages_release(struct pages *pages);

static inline uint64_t pages_row_count(const struct pages *pages) {
    return pages->ends.count > 0 ? pages->ends.items[pages->ends.count - 1] : 0;
}

struct page {
    uint64_t start, end;
    struct parcel *parcel;
};

#define CACHED_PAGES 10

/* The pages that were last asked for, the latest first. It starts with its first four fields. */
struct page_cache {
    const struct pages *pages;
    struct spill *spill;
    const struct id_list *ids;
    struct op *op;
    struct page latest[CACHED_PAGES];
};

/* Makes latest[0] the page that has this position. A failure leaves it as it was. */
MUST_CHECK int page_cache_seek(struct page_cache *cache, uint64_t position, struct error *err);
void page_cache_empty(struct page_cache *cache);
