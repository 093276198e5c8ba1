/* Reading a unit's stored bytes into the cache, through the loop, before a scan gets to it. Nobody
 * waits for this: a reader that comes first, or after a failure, reads for itself. */
#include <stdlib.h>

#include "storage/operation.h"

/* Reads that have not ended cannot be evicted, so they take at most this part of the cache. */
#define SHARE_DIVISOR 16

struct part_read {
    struct completion completion;
    struct unit_read *owner;
    const struct part *part;
    struct cached_part *cached;
    void *data;
};

struct unit_read {
    struct operation operation;
    struct task start;
    struct run *run;
    struct file *file;
    ARRAY(struct part_read) parts;
    uint32_t unfinished;
};

static void unit_read_release(struct operation *operation) {
    struct unit_read *read = (struct unit_read *)operation;
    ARRAY_FOR_EACH (part, &read->parts) {
        cache_discard(&operation->store->cache, part->data, part->part->stored_size);
        operation->store->read_ahead_size -= part->part->stored_size;
        part->cached->is_on_its_way = false;
    }
    free(read->parts.items);
    file_close(read->file);
    run_release(read->run);
}

static void on_part_read(struct completion *completion, int rc) {
    struct part_read *part = CONTAINER_OF(completion, struct part_read, completion);
    struct unit_read *read = part->owner;
    if (rc == 0 && !cache_is_filled(&part->cached->decoded)) {
        cache_fill(&read->operation.store->cache, &part->cached->stored, part->data,
                   part->part->stored_size, NULL);
        cache_unpin(&part->cached->stored);
        part->data = NULL;
    }
    if (--read->unfinished == 0)
        operation_end(&read->operation);
}

static void start_reads(struct task *task) {
    struct unit_read *read = CONTAINER_OF(task, struct unit_read, start);
    ARRAY_FOR_EACH (part, &read->parts) {
        if (!read->file || !part->data)
            continue;
        part->completion = (struct completion){on_part_read, &read->operation.err};
        part->owner = read;
        read->unfinished++;
        io_read(read->operation.store->io, read->file, part->part->offset, part->data,
                part->part->stored_size, &part->completion);
    }
    if (read->unfinished == 0)
        operation_end(&read->operation);
}

void read_ahead(struct store *store, const struct unit *unit, const struct id_list *columns) {
    const struct pinned_run *pinned = unit->source;
    struct run *run = pinned->run;
    struct access access = {.may_block = true};
    struct unit_read draft = {.operation.release = unit_read_release, .start.run = start_reads};
    struct error *err = &draft.operation.err;
    const struct footer *footer;
    if (!run->segment || segment_footer(run->segment, &access, &footer, err) != 0)
        return;
    ARRAY_FOR_EACH (column, columns) {
        if (*column >= pinned->width)
            continue;
        uint32_t number = footer_chunk_part(footer, *column, unit->first_row / UNIT_ROWS);
        struct part_read part = {.part = &footer->parts.items[number],
                                 .cached = &footer->cached[number]};
        if (cache_is_filled(&part.cached->decoded) || cache_is_filled(&part.cached->stored) ||
            store->read_ahead_size + part.part->stored_size >
                store->cache.capacity / SHARE_DIVISOR ||
            atomic_exchange(&part.cached->is_on_its_way, true))
            continue;
        store->read_ahead_size += part.part->stored_size;
        part.data = cache_allocate(&store->cache, part.part->stored_size, err);
        ARRAY_PUSH(NULL, &draft.parts, part);
    }
    if (draft.parts.count == 0)
        return;
    if (segment_open_file(run->segment, &draft.file, err) != 0)
        draft.file = NULL;
    draft.run = run_retain(run);
    struct unit_read *read = memory_copy(&draft, sizeof draft);
    operation_enlist(store, &read->operation);
    io_post(store->io, &read->start);
}
