/* engine/run/admission.h: a queue in which a gateway's statements wait their turn, so that no more
 * run at once than have room for their least needs. For clients' threads. */
#pragma once

#include <pthread.h>

#include "engine/query.h"

struct admission {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    struct list waiting, admitted;
    /* If not 0, a turn stops counting after so long. That lets a holder wait for things that may
     * never come, or that depend on those in the queue: its client, or a row's lock. */
    uint64_t lapse_ms;
};

struct admission_turn {
    struct link link;
    uint64_t weight; /* 0 unless it is waiting or admitted. */
    uint64_t admitted_ms;
};

void admission_init(struct admission *admission, uint64_t lapse_ms);
/* Waits until all who came earlier are in, and the weight fits. One that is too great for the
 * capacity goes in alone. */
MUST_CHECK int admission_enter(struct admission *admission, struct admission_turn *turn,
                               uint64_t weight, uint64_t capacity, struct interrupt *interrupt,
                               struct error *err);
/* Accepts a turn that is not admitted. */
void admission_leave(struct admission *admission, struct admission_turn *turn);

/* Waits on the condition, but no longer than a cancel may go unheeded. Then checks for one. */
MUST_CHECK int interruptible_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                  struct interrupt *interrupt, struct error *err);
