#include "txn/log/flusher.h"

#include <stdlib.h>

#include "base/log.h"
#include "storage/transfer.h"
#include "txn/log/ledger.h"

/* Bounds the log that a restart replays. */
#define FLUSH_BYTES (4 * 1024 * 1024)
/* Files that a merge or a drop has left unused go only after a flush, so one follows soon. */
#define PROMPT_FLUSH_TICKS (2 * TICKS_PER_SECOND)
#define LAZY_FLUSH_TICKS (30 * TICKS_PER_SECOND)

struct flusher {
    struct txn_service *service;
    uint32_t ticks_since_flush;
    bool is_flushing, has_failed;
    struct completion completion; /* Of the flush or the install: they take turns. */
    struct error error;
    struct saved_state state;

    const struct state_image *image; /* Being installed, or waiting for the flush to end. */
    struct completion *installed;
    struct arena arena;
};

static void end_install(struct flusher *flusher, int rc) {
    arena_release(&flusher->arena);
    flusher->image = NULL;
    complete(flusher->installed, rc);
}

/* The install has failed all the same, and the coordinator will offer it again. */
static void state_file_replaced(struct completion *completion, int rc UNUSED) {
    end_install(CONTAINER_OF(completion, struct flusher, completion), -1);
}

static void install_ended(struct completion *completion, int rc) {
    struct flusher *flusher = CONTAINER_OF(completion, struct flusher, completion);
    const struct txn_parts *parts = &flusher->service->parts;
    if (rc != 0 && error_is(completion->err, SQLSTATE_DATA_CORRUPTED)) {
        /* A copy from an earlier attempt is not fetched again, and it may have rotted since. */
        flusher->completion = (struct completion){state_file_replaced, &flusher->error};
        files_repair(parts->files, flusher->image->files.items[0], completion);
        return;
    }
    end_install(flusher,
                rc != 0 ? rc
                        : replica_load(parts->replica, flusher->state.sections, completion->err));
}

static void start_install(struct flusher *flusher) {
    flusher->completion = (struct completion){install_ended, flusher->installed->err};
    store_install(flusher->service->parts.store, flusher->image->files.items[0], &flusher->arena,
                  &flusher->state, &flusher->completion);
}

static void install(void *context, const struct state_image *image, struct completion *completion) {
    struct flusher *flusher = context;
    flusher->image = image;
    flusher->installed = completion;
    if (!flusher->is_flushing)
        start_install(flusher);
}

static void flush_ended(struct completion *completion, int rc) {
    struct flusher *flusher = CONTAINER_OF(completion, struct flusher, completion);
    flusher->is_flushing = false;
    flusher->has_failed = rc != 0;
    flusher->ticks_since_flush = 0;
    if (rc != 0)
        log_line(LOG_WARNING, "could not flush, so the log keeps growing: %s",
                 flusher->error.message);
    if (flusher->image)
        start_install(flusher);
    else if (rc == 0)
        replica_trim(flusher->service->parts.replica, flusher->state.index);
}

static void start_flush(struct flusher *flusher) {
    const struct txn_parts *parts = &flusher->service->parts;
    struct buffer sections = {0};
    replica_save(parts->replica, &sections);
    flusher->is_flushing = true;
    flusher->completion = (struct completion){flush_ended, &flusher->error};
    flusher->state.index = replica_applied_index(parts->replica);
    flusher->state.sections = buffer_view(&sections);
    if (buffer_check(&sections, &flusher->error) == 0)
        store_flush(parts->store, &flusher->state, &flusher->completion);
    else
        flush_ended(&flusher->completion, -1);
    buffer_release(&sections);
}

static bool flush_is_due(const struct flusher *flusher) {
    const struct txn_parts *parts = &flusher->service->parts;
    uint64_t unsaved = replica_unsaved_bytes(parts->replica);
    if (unsaved >= FLUSH_BYTES && !flusher->has_failed)
        return true;
    if (flusher->has_failed || store_wants_flush(parts->store))
        return flusher->ticks_since_flush >= PROMPT_FLUSH_TICKS;
    return unsaved > 0 && flusher->ticks_since_flush >= LAZY_FLUSH_TICKS;
}

void flusher_tick(struct flusher *flusher) {
    flusher->ticks_since_flush++;
    if (!flusher->is_flushing && !flusher->image && flush_is_due(flusher))
        start_flush(flusher);
}

static void *pin(void *context, struct arena *arena, struct state_image *out) {
    struct flusher *flusher = context;
    *out = (struct state_image){0};
    return store_pin_flush(flusher->service->parts.store, arena, &out->index, &out->files);
}

static void unpin(void *context, void *flush) {
    struct flusher *flusher = context;
    store_unpin_flush(flusher->service->parts.store, flush);
}

static void refetch(void *context, const char *name, struct completion *completion) {
    struct flusher *flusher = context;
    files_repair(flusher->service->parts.files, name, completion);
}

static bool needs_file(void *context, const char *name) {
    struct flusher *flusher = context;
    return replica_names_file(flusher->service->parts.replica, name);
}

static void expect_file(void *store, const char *name) {
    store_expect_file(store, name);
}

struct flusher *flusher_create(struct txn_service *service) {
    struct flusher *flusher = NEW(struct flusher);
    flusher->service = service;
    store_set_hooks(service->parts.store, (struct store_hooks){refetch, needs_file, flusher});
    files_watch_fetches(service->parts.files, expect_file, service->parts.store);
    replica_set_host(service->parts.replica, &(struct state_host){flusher, pin, unpin, install});
    return flusher;
}

void flusher_destroy(struct flusher *flusher) {
    /* Takes back what is pinned, while the store is still open. */
    replica_set_host(flusher->service->parts.replica, &(struct state_host){0});
    arena_release(&flusher->arena);
    free(flusher);
}
