/* engine/run/admission.h: the queue in which a gateway's statements wait their turn, so that no
 * more run at once than have room for their least needs. For clients' threads. */
#pragma once

#include <pthread.h>

#include "engine/query.h"

struct admission {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    struct list waiting;
    uint32_t running_count;
};

void admission_init(struct admission *admission);
/* Waits until all who came earlier are in, and so many of the capacity's turns are free. */
MUST_CHECK int admission_enter(struct admission *admission, uint32_t turns, uint32_t capacity,
                               struct interrupt *interrupt, struct error *err);
void admission_leave(struct admission *admission, uint32_t turns);

/* Waits on the condition, but no longer than a cancel may go unheeded. Then checks for one. */
MUST_CHECK int interruptible_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                  struct interrupt *interrupt, struct error *err);
