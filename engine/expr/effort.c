#include "engine/expr/effort.h"

#include "engine/query.h"

_Thread_local struct effort thread_effort;

struct interrupt *effort_heed(struct interrupt *interrupt) {
    struct interrupt *last = thread_effort.interrupt;
    thread_effort = (struct effort){.interrupt = interrupt};
    return last;
}

/* After a failure the count stays high, so that the next step fails too. */
int effort_check(struct error *err) {
    struct interrupt *interrupt = thread_effort.interrupt;
    if (interrupt)
        PROPAGATE(interrupt->check(interrupt, err));
    thread_effort.steps = 0;
    return 0;
}
