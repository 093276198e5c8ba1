#include "engine/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

/* Expressions and plans are walked by recursion, as deep as the parser's guard allows. */
#define STACK_SIZE (16 << 20)
#define SLICE_NS 3000000

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct list jobs;
    atomic_uint_fast64_t steps;
    bool is_stopping;
    uint32_t thread_count;
    pthread_t threads[];
};

/* A batch thread never takes the core from the thread that woke it, which has more to wake. From
 * Linux 6.12 on, a long slice also lets every other thread take the core as soon as it wakes. */
static void yield_to_others(void) {
    struct { /* The C library has neither this struct sched_attr nor the call. */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, SCHED_BATCH, .nice = getpriority(PRIO_PROCESS, 0),
                    .slice_ns = SLICE_NS};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run_jobs(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "compute");
    yield_to_others();
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        struct pool_job *job = LIST_ITEM(list_pop(&pool->jobs), struct pool_job, link);
        if (job) {
            atomic_fetch_add(&pool->steps, 1);
            pthread_mutex_unlock(&pool->lock);
            bool is_unfinished = job->step(job);
            pthread_mutex_lock(&pool->lock);
            if (is_unfinished)
                list_append(&pool->jobs, &job->link);
        } else if (pool->is_stopping) {
            break;
        } else {
            pthread_cond_wait(&pool->has_work, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

int pool_create(uint32_t thread_count, struct pool **out, struct error *err) {
    struct pool *pool = memory_new(1, sizeof *pool + thread_count * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = 0;
    while (failure == 0 && pool->thread_count < thread_count) {
        failure = pthread_create(&pool->threads[pool->thread_count], &attributes, run_jobs, pool);
        pool->thread_count += failure == 0;
    }
    pthread_attr_destroy(&attributes);
    if (failure != 0) {
        pool_destroy(pool);
        return FAIL_SYSTEM(err, failure, "could not start %u compute threads", thread_count);
    }
    *out = pool;
    return 0;
}

uint32_t pool_thread_count(const struct pool *pool) {
    return pool->thread_count;
}

const atomic_uint_fast64_t *pool_steps(const struct pool *pool) {
    return &pool->steps;
}

void pool_submit(struct pool *pool, struct pool_job *job) {
    pthread_mutex_lock(&pool->lock);
    list_append(&pool->jobs, &job->link);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
}

void pool_destroy(struct pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
