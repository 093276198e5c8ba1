/* Sealing and merging, one at a time: the store builds the files, and an entry names them. */
#include "base/log.h"
#include "storage/transfer.h"
#include "txn/coordinator/request.h"

#define TICKS_AFTER_FAILURE (5 * TICKS_PER_SECOND)

static void start_merge(struct coordinator *coordinator);

static void merge_applied(struct replica_wait *wait, const struct error *failure) {
    struct coordinator *coordinator = CONTAINER_OF(wait, struct coordinator, merger.applied);
    coordinator->merger.is_busy = false;
    if (!failure)
        start_merge(coordinator);
}

static bool has_entry(const struct coordinator *coordinator) {
    return coordinator->merger.entry.payload.size > 0 && coordinator->is_active &&
           coordinator->epoch == coordinator->merger.epoch;
}

static void merge_shipped(struct completion *completion, int rc) {
    struct coordinator *coordinator = CONTAINER_OF(completion, struct coordinator, merger.built);
    struct merger *merger = &coordinator->merger;
    merger->resting_ticks = rc != 0 ? TICKS_AFTER_FAILURE : 0;
    if (rc != 0)
        log_line(LOG_WARNING, "could not merge: %s", merger->error.message);
    if (rc == 0 && has_entry(coordinator)) {
        replica_append(coordinator->service->parts.replica, ENTRY_MERGE, merger->entry.payload,
                       &merger->entry.files, &merger->applied, merge_applied);
    } else {
        merger->is_busy = false;
        requests_poll(coordinator);
    }
    arena_release(&merger->entry.arena);
    merger->entry = (struct merge_entry){0};
}

/* The files go first. Otherwise commits would queue behind their copying, and for ever if the only
 * copy were damaged. */
static void merge_built(struct completion *completion, int rc) {
    struct coordinator *coordinator = CONTAINER_OF(completion, struct coordinator, merger.built);
    struct name_list *files = &coordinator->merger.entry.files;
    completion->done = merge_shipped;
    ARRAY_FOR_EACH (name, files) /* No entry names them yet. */
        store_expect_file(coordinator->service->parts.store, *name);
    if (rc == 0 && has_entry(coordinator) && files->count > 0)
        files_ship(coordinator->service->parts.files, files, coordinator->service->cluster,
                   completion);
    else
        complete(completion, rc);
}

static void start_merge(struct coordinator *coordinator) {
    struct merger *merger = &coordinator->merger;
    struct store *store = coordinator->service->parts.store;
    if (merger->is_busy || merger->resting_ticks > 0 || !store_wants_merge(store))
        return;
    merger->is_busy = true;
    merger->epoch = coordinator->epoch;
    merger->built = (struct completion){merge_built, &merger->error};
    store_build_merge(store, &merger->entry, &merger->built);
}

void merger_tick(struct coordinator *coordinator) {
    if (coordinator->merger.resting_ticks > 0)
        coordinator->merger.resting_ticks--;
    start_merge(coordinator);
}

int serve_vacuum(struct request *request, struct reader *in, struct error *err) {
    struct coordinator *coordinator = request->coordinator;
    struct store *store = coordinator->service->parts.store;
    uint64_t store_id = reader_varint(in);
    PROPAGATE(protocol_check(in, err));
    if (request_begins(request, STEP_BEGUN)) {
        store_vacuum(store, store_id, coordinator->service->ledger->newest_commit);
        coordinator->merger.resting_ticks = 0;
    }
    if (!store_is_vacuuming(store))
        return 0;
    if (coordinator->merger.resting_ticks > 0) {
        *err = coordinator->merger.error;
        return -1;
    }
    start_merge(coordinator);
    return request_poll(request);
}
