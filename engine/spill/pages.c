#include "engine/spill/pages.h"

#include <stdlib.h>

#define LARGEST_PAGE_SIZE (128 << 10)
/* A merge holds a page of each of its runs twice, and several merges may run at once. */
#define LEAST_PAGES_IN_MEMORY 2048

int pages_append(struct pages *pages, struct spill *spill, const struct sorted_rows *rows,
                 uint32_t count, struct op *op, struct error *err) {
    int rc = 0;
    size_t page_size =
        MIN(spill->workspace->budget.parent->limit / LEAST_PAGES_IN_MEMORY, LARGEST_PAGE_SIZE);
    size_t step = MAX(1, page_size * rows->set.count / (row_set_size(&rows->set) + 1));
    struct row_set page;
    row_set_init(&page, op_plan(op), rows->set.ids, op->scratch.budget);
    for (uint32_t start = 0, part; (part = (uint32_t)MIN(count - start, step)) > 0; start += part) {
        TRY(op_check_interrupt(op, err));
        row_set_show(&rows->set, &op->batch, 0, NULL);
        TRY(row_set_append(&page, &op->batch, rows->order + start, part, err));
        TRY(spill_write_rows(spill, &page, &pages->extents, err));
        ARRAY_PUSH(NULL, &pages->ends, pages_row_count(pages) + part);
    }
out:
    row_set_release(&page);
    return rc;
}

void pages_release(struct pages *pages) {
    free(pages->extents.items);
    free(pages->ends.items);
    *pages = (struct pages){0};
}

static int read_page(struct page_cache *cache, uint64_t position, struct page *page,
                     struct error *err) {
    const uint64_t *ends = cache->pages->ends.items;
    uint32_t low = 0, high = cache->pages->ends.count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ends[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    page->start = page->end = 0;
    PROPAGATE(op_check_interrupt(cache->op, err));
    PROPAGATE(spill_read(cache->spill, &cache->pages->extents.items[low], op_plan(cache->op),
                         cache->ids, &page->parcel, err));
    page->end = ends[low];
    page->start = page->end - page->parcel->chunk.count;
    return 0;
}

static bool has_position(const struct page *page, uint64_t position) {
    return page->start <= position && position < page->end;
}

int page_cache_seek(struct page_cache *cache, uint64_t position, struct error *err) {
    struct page *page = cache->latest;
    while (!has_position(page, position) && page < cache->latest + CACHED_PAGES - 1)
        page++;
    if (!has_position(page, position))
        PROPAGATE(read_page(cache, position, page, err));
    struct page found = *page;
    for (; page > cache->latest; page--)
        page[0] = page[-1];
    *page = found;
    return 0;
}

void page_cache_empty(struct page_cache *cache) {
    for (struct page *page = cache->latest; page < cache->latest + CACHED_PAGES; page++) {
        parcel_free(page->parcel);
        *page = (struct page){0};
    }
}
