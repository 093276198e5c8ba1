#include <stdlib.h>

#include "base/loop/internal.h"

static struct job *next_job(struct workers *workers) {
    pthread_mutex_lock(&workers->mutex);
    while (!workers->is_stopping && list_is_empty(&workers->queue))
        pthread_cond_wait(&workers->changed, &workers->mutex);
    struct link *link = workers->is_stopping ? NULL : list_pop(&workers->queue);
    pthread_mutex_unlock(&workers->mutex);
    return LIST_ITEM(link, struct job, link);
}

static void *work(void *argument) {
    struct workers *workers = argument;
    for (struct job *job; (job = next_job(workers));) {
        job->work(job);
        loop_finish_job(workers->loop, job);
    }
    return NULL;
}

int workers_start(struct workers *workers, struct loop *loop, uint32_t count, const char *name,
                  struct error *err) {
    *workers = (struct workers){
        .loop = loop, .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (uint32_t i = 0; i < count; i++) {
        pthread_t thread;
        int failure = pthread_create(&thread, NULL, work, workers);
        if (failure != 0)
            return FAIL_SYSTEM(err, failure, "could not start a %s thread", name);
        pthread_setname_np(thread, name);
        ARRAY_PUSH(NULL, &workers->threads, thread);
    }
    return 0;
}

void workers_submit(struct workers *workers, struct job *job) {
    pthread_mutex_lock(&workers->mutex);
    if (!workers->is_stopping)
        list_append(&workers->queue, &job->link);
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_signal(&workers->changed);
}

void workers_stop(struct workers *workers) {
    if (!workers->threads.items)
        return;
    pthread_mutex_lock(&workers->mutex);
    workers->is_stopping = true;
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_broadcast(&workers->changed);
    ARRAY_FOR_EACH (thread, &workers->threads)
        pthread_join(*thread, NULL);
    free(workers->threads.items);
    workers->threads.items = NULL;
}
