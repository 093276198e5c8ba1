/* What the depot's files share. Only the packet thread changes a dossier, and it does so under the
 * lock: it edits a copy, the draft, and commits that. Other threads read under the lock. */
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "packet/depot.h"
#include "packet/sandbox.h"

#define DEPOT_RETRY_US (INT64_C(5) * 1000000)

struct depot {
    const struct packet_host *host;
    struct vfs *vfs;
    struct arena arena;
    const char *folder;
    struct random random;
    pthread_mutex_t lock;
    ARRAY(struct dossier *) dossiers;
    int64_t disk_check_us;
    uint32_t nesting;
    uint64_t tries;
    atomic_bool is_stopping;
};

/* Never 0. */
static inline uint64_t depot_random(struct depot *depot) {
    return random_next(&depot->random) ?: 1;
}

struct dossier *depot_find(const struct depot *depot, uint64_t family);
/* Takes the draft, and puts it in memory alone. */
void depot_install(struct depot *depot, struct dossier *draft);
/* Makes the dossier a zombie. If it has failed, its family is barred. */
void depot_bury(struct depot *depot, struct dossier *dossier, const char *why, bool has_failed);
/* After a failure that may pass. */
void depot_postpone(struct depot *depot, struct dossier *dossier, const struct error *why);

/* files.c */

MUST_CHECK int depot_recover(struct depot *depot, struct error *err);
/* Takes the draft, whether or not this succeeds. Images that nothing names any more are removed. */
MUST_CHECK int depot_commit(struct depot *depot, struct dossier *draft, struct error *err);
MUST_CHECK int depot_remove_dossier(struct depot *depot, uint64_t family, struct error *err);
/* Writes a new image, and makes the draft describe it. */
MUST_CHECK int depot_store(struct depot *depot, const struct packet *packet, struct dossier *draft,
                           struct error *err);
MUST_CHECK int depot_read_image(struct depot *depot, uint64_t image, struct buffer *out,
                                struct error *err);
/* Checks its signature too. The caller releases *out either way. */
MUST_CHECK int depot_load(struct depot *depot, const struct dossier *dossier, struct packet *out,
                          struct error *err);

/* call.c */

#define EVENT_ARRIVAL "arrival"
#define EVENT_SCHEDULE "schedule"

struct occasion {
    const char *event, *subject;
    struct sandbox_run *caller; /* NULL unless another packet waits for this call. */
    struct bytes arguments;
    struct buffer *results;
};
/* The dossier is asleep or waiting. What comes of a failure is in the dossier afterwards. */
void depot_call(struct depot *depot, struct dossier *dossier, const struct occasion *occasion);

/* arrival.c */

/* As depot_issue. If a packet that carries it is the caller, a known family is no error. */
MUST_CHECK int depot_launch(struct depot *depot, struct sandbox_run *caller, struct bytes image,
                            uint64_t *family, struct error *err);
