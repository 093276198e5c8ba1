/* admin/checkpoints.h: taking a checkpoint of the whole system while it runs. Every module has the
 * service, takes part in cuts, and can start one. archive.h copies what a cut has pinned. */
#pragma once

#include "admin/checkpoint/manifest.h"
#include "admin/mutexes.h"

struct checkpoints;

/* Copies parts, and borrows mutexes. Called before replica_load and replica_start. */
struct checkpoints *checkpoints_create(const struct admin_parts *parts, struct mutexes *mutexes);
/* Once the loop has stopped. Frees any struct checkpoint that is left. Accepts NULL. */
void checkpoints_destroy(struct checkpoints *checkpoints);

/* The latest that this cluster's modules started and that were copied whole, oldest first, as
 * checkpoint_record_encode writes them, one after another. On the communication thread. */
void checkpoints_history(const struct checkpoints *checkpoints, struct buffer *out);
/* Whether this module keeps the schedule, as the coordinator of the first cluster does, and the
 * last scheduled checkpoint is that old. On the communication thread. */
bool checkpoints_are_due(const struct checkpoints *checkpoints, uint64_t interval_us);

/* ---- For threads that may wait ---- */

struct checkpoint_options {
    bool is_scheduled;
    /* Asked between attempts, and while another job has the mutex. May be NULL. */
    int (*check)(void *context, struct error *err);
    void *context;
};

struct checkpoint;
/* Takes MUTEX_SYSTEM_JOBS and makes a cut, trying again if modules fail meanwhile. The cut's files
 * stay, and other jobs wait, until the caller ends *out. */
MUST_CHECK int checkpoint_begin(struct checkpoints *checkpoints,
                                const struct checkpoint_options *options, struct checkpoint **out,
                                struct error *err);
/* Its files have no sizes or checksums yet. */
const struct checkpoint_manifest *checkpoint_manifest(const struct checkpoint *checkpoint);
/* Reads as archive_source says; its context is the checkpoint. */
MUST_CHECK int checkpoint_read(void *context, const struct chunk_order *order,
                               struct file_chunk *out, struct error *err);
/* Enters the checkpoint in the history, once it has been copied. */
MUST_CHECK int checkpoint_note_copied(struct checkpoint *checkpoint, struct error *err);
/* Accepts NULL. */
void checkpoint_end(struct checkpoint *checkpoint);
