/* Guests: other threads that take a turn of the loop while it sleeps. A call that can be answered
 * from memory then costs no switch between threads. */
#include <errno.h>
#include <semaphore.h>

#include "base/loop.h"
#include "base/loop/internal.h"

struct guest_call {
    struct loop *loop;
    struct task task; /* Posted if the turn is taken. Its link then serves the answered calls. */
    struct completion completion;
    void (*start)(void *argument, struct completion *completion);
    void *argument;
    sem_t finished;
    int rc;
};

static void start_call(struct task *task) {
    struct guest_call *call = CONTAINER_OF(task, struct guest_call, task);
    call->start(call->argument, &call->completion);
}

static void finish_call(struct completion *completion, int rc) {
    struct guest_call *call = CONTAINER_OF(completion, struct guest_call, completion);
    call->rc = rc;
    list_append(&call->loop->answered_calls, &call->task.link);
}

/* Callers are woken only now, or they would run first and find the turn taken. */
void loop_give_up_turn(struct loop *loop) {
    struct list answered = loop->answered_calls;
    loop->answered_calls = (struct list){0};
    pthread_mutex_unlock(&loop->turn);
    LIST_FOR_EACH (call, &answered, struct guest_call, task.link)
        sem_post(&call->finished);
}

void loop_take_turn(struct loop *loop) {
    pthread_mutex_lock(&loop->turn);
    atomic_store(&loop->is_asleep, false);
}

static bool try_turn(struct loop *loop, struct guest_call *call) {
    if (pthread_mutex_trylock(&loop->turn) != 0)
        return false;
    if (!loop->is_running) {
        pthread_mutex_unlock(&loop->turn);
        return false;
    }
    /* What is posted meanwhile is this thread's to run, and need wake nobody. */
    bool was_asleep = atomic_exchange(&loop->is_asleep, false);
    start_call(&call->task);
    loop_run_tasks(loop);
    atomic_store(&loop->is_asleep, was_asleep);
    bool has_work = loop->needs_backend || atomic_load(&loop->has_mail) ||
                    io_next_due_us(&loop->io) < loop->wakes_us || atomic_load(&loop->is_stopping);
    loop_give_up_turn(loop);
    if (has_work)
        loop_wake(loop);
    return true;
}

int loop_call(struct io *io, void (*start)(void *argument, struct completion *completion),
              void *argument, struct error *err) {
    struct guest_call call = {.loop = loop_of(io),
                              .task.run = start_call,
                              .completion = {finish_call, err},
                              .start = start,
                              .argument = argument};
    sem_init(&call.finished, 0, 0);
    if (!try_turn(call.loop, &call))
        io_post(io, &call.task);
    while (sem_wait(&call.finished) != 0)
        ASSERT(errno == EINTR);
    sem_destroy(&call.finished);
    return call.rc;
}
