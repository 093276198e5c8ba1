/* Claims for threads that may wait. */
#include <stdlib.h>

#include "admin/mutex/internal.h"

#define CHECK_INTERVAL_US 10000

struct held_mutex {
    struct mutexes *mutexes;
    struct mutex_owner owner;
    char *name;
    struct mutex_claim claim;
    enum { UNCLAIMED, WAITING, GRANTED, ENDED } stage;
    bool is_granted; /* The thread's own copy of that. */
    struct error failure;
    struct completion *completion; /* While the thread waits. */
    struct timer interval;
    struct link link;
};

static void wake_thread(struct timer *timer) {
    struct held_mutex *mutex = CONTAINER_OF(timer, struct held_mutex, interval);
    struct completion *completion = mutex->completion;
    mutex->completion = NULL;
    mutex->is_granted = mutex->stage == GRANTED;
    if (mutex->stage == ENDED)
        *completion->err = mutex->failure;
    complete(completion, mutex->stage == ENDED ? -1 : 0);
}

static void claim_changed(struct mutex_claim *claim, const struct error *failure) {
    struct held_mutex *mutex = CONTAINER_OF(claim, struct held_mutex, claim);
    mutex->stage = failure ? ENDED : GRANTED;
    if (failure)
        mutex->failure = *failure;
    if (mutex->completion)
        io_timer_start(mutex->mutexes->parts.io, &mutex->interval, 0, wake_thread);
    else if (mutex->is_granted && mutex->owner.lost)
        mutex->owner.lost(mutex->owner.lost_context);
}

static void await_claim(void *argument, struct completion *completion) {
    struct held_mutex *mutex = argument;
    if (mutex->stage == UNCLAIMED) {
        mutex->stage = WAITING;
        list_append(&mutex->mutexes->held, &mutex->link);
        mutexes_claim(mutex->mutexes, &mutex->claim, mutex->name, claim_changed);
    }
    mutex->completion = completion;
    io_timer_start(mutex->mutexes->parts.io, &mutex->interval,
                   mutex->stage == WAITING ? CHECK_INTERVAL_US : 0, wake_thread);
}

int mutexes_lock(struct mutexes *mutexes, const char *name, const struct mutex_owner *owner,
                 struct held_mutex **out, struct error *err) {
    int rc = 0;
    struct held_mutex *mutex = NEW(struct held_mutex);
    *mutex = (struct held_mutex){.mutexes = mutexes, .owner = *owner, .name = memory_string(name)};
    while (!mutex->is_granted) {
        TRY(mutexes->parts.call(mutexes->parts.io, await_claim, mutex, err));
        if (!mutex->is_granted && owner->check)
            TRY(owner->check(owner->check_context, err));
    }
    *out = mutex;
out:
    if (rc != 0)
        mutexes_unlock(mutex);
    return rc;
}

static void held_mutex_free(struct held_mutex *mutex) {
    mutexes_release(&mutex->claim);
    io_timer_stop(mutex->mutexes->parts.io, &mutex->interval);
    list_remove(&mutex->mutexes->held, &mutex->link);
    free(mutex->name);
    free(mutex);
}

void blocking_close(struct mutexes *mutexes) {
    LIST_FOR_EACH (mutex, &mutexes->held, struct held_mutex, link) {
        mutex->claim.mutexes = NULL; /* Its neighbours in the list of claims may be gone. */
        held_mutex_free(mutex);
    }
}

static void release_claim(void *argument, struct completion *completion) {
    held_mutex_free(argument);
    complete(completion, 0);
}

void mutexes_unlock(struct held_mutex *mutex) {
    if (!mutex)
        return;
    const struct admin_parts *parts = &mutex->mutexes->parts;
    struct error err;
    int rc = parts->call(parts->io, release_claim, mutex, &err);
    ASSERT(rc == 0);
}

const char *held_mutex_name(const struct held_mutex *mutex) {
    return mutex->name;
}
