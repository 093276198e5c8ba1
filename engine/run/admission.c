#include "engine/run/admission.h"

#include <time.h>

#include "base/clock.h"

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

void admission_init(struct admission *admission, uint64_t lapse_ms) {
    *admission = (struct admission){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                    .lapse_ms = lapse_ms};
}

static bool may_enter(const struct admission *admission, const struct admission_turn *turn,
                      uint64_t capacity) {
    if (admission->waiting.first != &turn->link)
        return false;
    uint64_t taken = 0, now = monotonic_ms();
    LIST_FOR_EACH (other, &admission->admitted, struct admission_turn, link)
        if (admission->lapse_ms == 0 || now - other->admitted_ms < admission->lapse_ms)
            taken += other->weight;
    return taken == 0 || taken + turn->weight <= capacity;
}

int admission_enter(struct admission *admission, struct admission_turn *turn, uint64_t weight,
                    uint64_t capacity, struct interrupt *interrupt, struct error *err) {
    int rc = 0;
    ASSERT(weight > 0 && turn->weight == 0);
    pthread_mutex_lock(&admission->lock);
    turn->weight = weight;
    list_append(&admission->waiting, &turn->link);
    while (rc == 0 && !may_enter(admission, turn, capacity))
        rc = interruptible_wait(&admission->has_changed, &admission->lock, interrupt, err);
    list_remove(&admission->waiting, &turn->link);
    turn->admitted_ms = monotonic_ms();
    if (rc == 0)
        list_append(&admission->admitted, &turn->link);
    else
        turn->weight = 0;
    pthread_cond_broadcast(&admission->has_changed);
    pthread_mutex_unlock(&admission->lock);
    return rc;
}

void admission_leave(struct admission *admission, struct admission_turn *turn) {
    if (turn->weight == 0)
        return;
    pthread_mutex_lock(&admission->lock);
    list_remove(&admission->admitted, &turn->link);
    turn->weight = 0;
    pthread_cond_broadcast(&admission->has_changed);
    pthread_mutex_unlock(&admission->lock);
}
