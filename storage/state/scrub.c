#include "storage/state/scrub.h"

#include <stdlib.h>

#include "storage/operation.h"
#include "storage/state/files.h"

#define SLOW_PAUSE_US 1000000

/* It checks one file in each job, so that other jobs get their turns. */
struct scrub {
    struct operation operation; /* With a completion unless it is a slow one. */
    ARRAY(struct file_use *) files;
    uint32_t next;
    struct file_name name;
    struct timer timer;
    struct error file_err;
    int file_rc;
};

static void scrub_release(struct operation *operation) {
    struct scrub *scrub = (struct scrub *)operation;
    io_timer_stop(operation->store->io, &scrub->timer);
    for (uint32_t i = scrub->next; i < scrub->files.count; i++)
        file_use_end(scrub->files.items[i]);
    free(scrub->files.items);
}

static void check_next(struct timer *timer);

static void on_file_done(struct completion *completion, int rc) {
    struct scrub *scrub = CONTAINER_OF(completion, struct scrub, operation.repaired);
    struct operation *operation = &scrub->operation;
    if (rc != 0) {
        operation->rc = FAIL(&operation->err, SQLSTATE_DATA_CORRUPTED,
                             "file %s is damaged, and could not be repaired", scrub->name.text);
        error_detail(&operation->err, "The fault: %s. The repair: %s.", scrub->file_err.message,
                     operation->repair_err.message);
    }
    file_use_end(scrub->files.items[scrub->next++]);
    io_timer_start(operation->store->io, &scrub->timer, operation->completion ? 0 : SLOW_PAUSE_US,
                   check_next);
}

static void verify(struct job *job) {
    struct scrub *scrub = CONTAINER_OF(job, struct scrub, operation.job);
    scrub->file_rc =
        disk_verify(scrub->operation.store->disk, scrub->name.text, NULL, &scrub->file_err);
}

static void on_verified(struct job *job) {
    struct scrub *scrub = CONTAINER_OF(job, struct scrub, operation.job);
    struct operation *operation = &scrub->operation;
    operation->repaired = (struct completion){on_file_done, &operation->repair_err};
    if (scrub->file_rc == 0) {
        complete(&operation->repaired, 0);
    } else if (scrub->files.items[scrub->next]->kind == FILE_STATE) {
        /* No peer has this file, but memory has all that it held: the next flush replaces it. */
        operation->store->wants_flush = true;
        complete(&operation->repaired, 0);
    } else {
        store_repair(operation->store, scrub->name.text, &operation->repaired);
    }
}

static void check_next(struct timer *timer) {
    struct scrub *scrub = CONTAINER_OF(timer, struct scrub, timer);
    struct operation *operation = &scrub->operation;
    while (scrub->next < scrub->files.count && scrub->files.items[scrub->next]->users == 1)
        file_use_end(scrub->files.items[scrub->next++]); /* Only the scrub still has it. */
    if (scrub->next < scrub->files.count) {
        scrub->name = file_use_name(scrub->files.items[scrub->next]);
        operation->job = (struct job){.work = verify, .done = on_verified};
        io_submit(operation->store->io, &operation->job);
        return;
    }
    if (operation->completion) {
        *operation->completion->err = operation->err;
        complete(operation->completion, operation->rc);
    } else {
        operation->store->is_scrubbing = false;
    }
    operation_end(operation);
}

void store_scrub(struct store *store, struct completion *completion) {
    struct scrub *scrub = NEW(struct scrub);
    scrub->operation = (struct operation){.release = scrub_release, .completion = completion};
    LIST_FOR_EACH (use, &store->files, struct file_use, link) {
        if (use->users > 0) {
            use->users++;
            ARRAY_PUSH(NULL, &scrub->files, use);
        }
    }
    operation_enlist(store, &scrub->operation);
    io_timer_start(store->io, &scrub->timer, 0, check_next);
}

void scrub_slowly(struct store *store) {
    if (!store->is_scrubbing)
        store_scrub(store, NULL);
    store->is_scrubbing = true;
}
