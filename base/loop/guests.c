/* Guests: other threads that take a turn of the loop while it sleeps. A call that can be answered
 * from memory then costs no switch between threads. */
#include <sched.h>

#include "base/codec.h"
#include "base/loop.h"
#include "base/loop/internal.h"

/* Enough to span a round trip to a peer that is in the same rush. */
#define YIELDS_BEFORE_SLEEP 12

struct guest_call {
    struct blocking_call call; /* Once it has started, its task's link serves the answered calls. */
    struct loop *loop;
};

static void finish_call(struct completion *completion, int rc) {
    struct guest_call *guest = CONTAINER_OF(completion, struct guest_call, call.completion);
    guest->call.rc = rc;
    list_append(&guest->loop->answered_calls, &guest->call.task.link);
}

/* Callers are woken only now, or they would run first and find the turn taken. */
void loop_give_up_turn(struct loop *loop) {
    struct list answered = loop->answered_calls;
    loop->answered_calls = (struct list){0};
    pthread_mutex_unlock(&loop->turn);
    LIST_FOR_EACH (call, &answered, struct blocking_call, task.link)
        sem_post(&call->finished);
}

/* A transfer must not wait for its start, and takes too long to be met without sleeping. */
void loop_stand_aside(struct loop *loop, uint64_t timeout_us) {
    bool yields = timeout_us > 0 && atomic_load(&loop->is_rush) && list_is_empty(&loop->transfers);
    loop_give_up_turn(loop);
    if (yields)
        sched_yield();
}

void loop_take_turn(struct loop *loop) {
    pthread_mutex_lock(&loop->turn);
    atomic_store(&loop->is_asleep, false);
}

static bool try_turn(struct loop *loop, struct task *task) {
    if (pthread_mutex_trylock(&loop->turn) != 0)
        return false;
    if (!loop->is_running) {
        pthread_mutex_unlock(&loop->turn);
        return false;
    }
    /* What is posted meanwhile is this thread's to run, and need wake nobody. */
    bool was_asleep = atomic_exchange(&loop->is_asleep, false);
    /* The guest's statement may be refused memory, but the loop's work may not. */
    struct buffer_bound *bound = thread_buffer_bound;
    thread_buffer_bound = NULL;
    task->run(task);
    loop_run_tasks(loop);
    thread_buffer_bound = bound;
    atomic_store(&loop->is_asleep, was_asleep);
    bool has_work = loop->needs_backend || atomic_load(&loop->has_mail) ||
                    io_next_due_us(&loop->io) < loop->wakes_us || atomic_load(&loop->is_stopping);
    loop_give_up_turn(loop);
    if (has_work)
        loop_wake(loop);
    return true;
}

static void yield_until_answered(struct blocking_call *call) {
    for (int i = 0, answers; i < YIELDS_BEFORE_SLEEP; i++) {
        sem_getvalue(&call->finished, &answers);
        if (answers > 0)
            return;
        sched_yield();
    }
}

int loop_call(struct io *io, void (*start)(void *argument, struct completion *completion),
              void *argument, struct error *err) {
    struct guest_call guest = {
        {.completion = {finish_call, err}, .start = start, .argument = argument}, loop_of(io)};
    blocking_call_init(&guest.call);
    bool is_rush = atomic_load(&guest.loop->is_rush);
    rush_follow(is_rush);
    if (!try_turn(guest.loop, &guest.call.task))
        io_post(io, &guest.call.task);
    if (is_rush)
        yield_until_answered(&guest.call);
    return blocking_call_wait(&guest.call);
}
