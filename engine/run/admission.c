#include "engine/run/admission.h"

#include <time.h>

#define INTERRUPT_PERIOD_NS 10000000
#define NS_PER_SECOND 1000000000

int interruptible_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                       struct interrupt *interrupt, struct error *err) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += INTERRUPT_PERIOD_NS;
    until.tv_sec += until.tv_nsec / NS_PER_SECOND;
    until.tv_nsec %= NS_PER_SECOND;
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
    return interrupt->check(interrupt, err);
}

void admission_init(struct admission *admission) {
    *admission = (struct admission){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, {0}, 0};
}

int admission_enter(struct admission *admission, uint32_t turns, uint32_t capacity,
                    struct interrupt *interrupt, struct error *err) {
    int rc = 0;
    struct link place = {0};
    pthread_mutex_lock(&admission->lock);
    list_append(&admission->waiting, &place);
    while (rc == 0 &&
           (admission->waiting.first != &place || admission->running_count + turns > capacity))
        rc = interruptible_wait(&admission->has_changed, &admission->lock, interrupt, err);
    list_remove(&admission->waiting, &place);
    admission->running_count += rc == 0 ? turns : 0;
    pthread_cond_broadcast(&admission->has_changed);
    pthread_mutex_unlock(&admission->lock);
    return rc;
}

void admission_leave(struct admission *admission, uint32_t turns) {
    pthread_mutex_lock(&admission->lock);
    admission->running_count -= turns;
    pthread_cond_broadcast(&admission->has_changed);
    pthread_mutex_unlock(&admission->lock);
}
