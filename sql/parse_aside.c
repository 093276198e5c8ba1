#include "sql/parse_aside.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/expr/effort.h"
#include "engine/run/admission.h"

/* A shorter text takes about a tenth of a second at most. */
#define LONG_TEXT_SIZE (64 << 10)
#define STACK_SIZE (16 << 20)
/* They never end, because the parser leaks a pthread key for each. */
#define MOST_THREADS 16

struct parse_job {
    char *text;
    PgQueryProtobufParseResult result;
    bool is_done, is_abandoned;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static struct parse_job *offered; /* Until a thread takes it. */
static uint32_t thread_count, job_count;
/* No budget pays for these any more, so no new job starts beside one. */
static uint32_t abandoned_count;

/* With the lock, which it lets go of meanwhile. */
static void run_job(struct parse_job *job) {
    pthread_cond_broadcast(&has_changed);
    pthread_mutex_unlock(&lock);
    job->result = pg_query_parse_protobuf(job->text);
    free(job->text);
    pthread_mutex_lock(&lock);
    job->is_done = true;
    job_count--;
    if (job->is_abandoned) {
        pg_query_free_protobuf_parse_result(job->result);
        free(job);
        abandoned_count--;
    }
    pthread_cond_broadcast(&has_changed);
}

static void *run_jobs(void *argument UNUSED) {
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!offered)
            pthread_cond_wait(&has_changed, &lock);
        struct parse_job *job = offered;
        offered = NULL;
        run_job(job);
    }
    return NULL;
}

static int add_thread(struct error *err) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int code = pthread_create(&(pthread_t){0}, &attributes, run_jobs, NULL);
    pthread_attr_destroy(&attributes);
    if (code != 0)
        return FAIL(err, SQLSTATE_OUT_OF_MEMORY, "could not start a thread to parse the statement");
    thread_count++;
    return 0;
}

/* With the lock. */
static int await_job(const char *text, size_t size, PgQueryProtobufParseResult *out,
                     struct error *err) {
    while (offered || abandoned_count > 0 || job_count == MOST_THREADS)
        PROPAGATE(interruptible_wait(&has_changed, &lock, thread_effort.interrupt, err));
    if (job_count == thread_count)
        PROPAGATE(add_thread(err));
    struct parse_job *job = offered = NEW(struct parse_job);
    job->text = memory_copy(text, size + 1);
    job_count++;
    pthread_cond_broadcast(&has_changed);
    int rc = 0;
    while (!job->is_done && rc == 0)
        rc = interruptible_wait(&has_changed, &lock, thread_effort.interrupt, err);
    if (!job->is_done) {
        job->is_abandoned = true;
        abandoned_count++;
        return rc;
    }
    *out = job->result;
    free(job);
    return 0;
}

int parse_aside(const char *text, size_t size, PgQueryProtobufParseResult *out, struct error *err) {
    if (size < LONG_TEXT_SIZE || !thread_effort.interrupt) {
        *out = pg_query_parse_protobuf(text);
        return 0;
    }
    pthread_mutex_lock(&lock);
    int rc = await_job(text, size, out, err);
    pthread_mutex_unlock(&lock);
    return rc;
}

static void *allocate_unless_interrupted(void *arena, size_t size) {
    return effort_is_in_vain(size) ? NULL : arena_take(arena, size);
}

ProtobufCAllocator parse_aside_allocator(struct arena *arena, size_t size) {
    ProtobufCAllocator allocator = parse_allocator(arena);
    if (size >= LONG_TEXT_SIZE)
        allocator.alloc = allocate_unless_interrupted;
    return allocator;
}

int parse_aside_fail(struct error *err) {
    PROPAGATE(effort_check(err));
    return FAIL(err, SQLSTATE_TOO_COMPLEX, "statement is too large to parse");
}
