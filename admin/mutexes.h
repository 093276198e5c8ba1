/* admin/mutexes.h: named mutexes for the whole system. Any module may claim one.
 *
 * A grant is leased: it ends a few seconds after its module dies or loses touch with its cluster,
 * and a module that is running hears so before anyone else is granted. One that is frozen cannot,
 * so stored data must never depend on a mutex for its safety.
 *
 * Everything runs on the communication thread. No callback runs inside the call that asked for it.
 */
#pragma once

#include "admin/parts.h"

/* Held by checkpoints and by rebalancing, so that they never overlap. */
#define MUTEX_SYSTEM_JOBS "omega.system_jobs"
#define MUTEX_NAME_MAX 255

struct mutexes;

/* Copies parts. Called before replica_load and replica_start. */
struct mutexes *mutexes_create(const struct admin_parts *parts);
/* Once the loop has stopped. It frees any held_mutex, touches no claim, and calls nothing back.
 * Accepts NULL. */
void mutexes_destroy(struct mutexes *mutexes);

struct mutex_claim;
/* Called with no failure once the mutex is held. A failure, which is borrowed, comes instead if a
 * cluster has no coordinator, or afterwards if the grant is lost; the claim is then idle again, and
 * may be freed or used again from here. */
typedef void mutex_changed(struct mutex_claim *claim, const struct error *failure);

/* Embedded in its owner, who may read is_held; {0} is idle. */
struct mutex_claim {
    bool is_held;

    struct mutexes *mutexes; /* NULL while idle. */
    const char *name;
    mutex_changed *changed;
    uint64_t id, valid_until_us;
    struct link link;
};

/* Waits for the mutex for as long as it takes. Borrows the name while the claim lasts. */
void mutexes_claim(struct mutexes *mutexes, struct mutex_claim *claim, const char *name,
                   mutex_changed *changed);
/* Gives the mutex up, or stops waiting for it. No callback follows. Accepts an idle claim. */
void mutexes_release(struct mutex_claim *claim);

/* ---- The same for threads that may wait ---- */

struct mutex_owner {
    /* Asked on the waiting thread every few milliseconds; its failure ends the wait. May be NULL.
     */
    int (*check)(void *context, struct error *err);
    void *check_context;
    /* Called on the communication thread if the grant is lost. May be NULL. */
    void (*lost)(void *context);
    void *lost_context;
};

struct held_mutex;
/* Copies the name and the owner. The caller ends *out with mutexes_unlock, even if it was lost. */
MUST_CHECK int mutexes_lock(struct mutexes *mutexes, const char *name,
                            const struct mutex_owner *owner, struct held_mutex **out,
                            struct error *err);
/* Accepts NULL. */
void mutexes_unlock(struct held_mutex *mutex);
const char *held_mutex_name(const struct held_mutex *mutex);
