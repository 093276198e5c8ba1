#include "engine/write/copy/stream.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "engine/write/copy/binary.h"

#define MAX_RECORD_SIZE ((size_t)1 << 30)
/* Enough that no compute thread waits for the client's. All loads share them. */
#define CHUNKS_PER_THREAD 4

struct chunk_job {
    struct pool_job job;
    struct link link;
    struct copy_stream *stream;
    char *bytes;
    size_t size, capacity;
    struct copy_chunk chunk;
    bool is_parsed, has_failed;
    struct error failure;
};

struct copy_stream {
    const struct write_context *context;
    const struct copy_source *source;
    struct copy_sink sink;
    size_t chunk_size;
    enum line_ending ending;
    struct chunk_job *filling;
    bool has_submitted;

    /* These belong to the thread that is delivering. */
    uint64_t line_count, row_count;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t progress;
    struct list jobs; /* In the order of the input. */
    uint32_t job_count, awaited_count;
    bool is_delivering;
    bool is_over; /* After a failure or the end marker, no more rows count. */
    bool has_failed;
    struct error failure;
};

struct copy_stream *copy_stream_create(const struct write_context *context,
                                       const struct copy_source *source, struct copy_sink sink,
                                       size_t chunk_size) {
    struct copy_stream *stream = NEW(struct copy_stream);
    stream->context = context;
    stream->source = source;
    stream->sink = sink;
    stream->chunk_size = chunk_size;
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->progress, NULL);
    return stream;
}

static void destroy_job(struct chunk_job *job) {
    if (!job)
        return;
    data_free(job->chunk.arena.budget, job->bytes, job->capacity);
    arena_release(&job->chunk.arena);
    free(job);
}

static int deliver(struct copy_stream *stream, struct chunk_job *job) {
    struct error *err = &job->failure;
    stream->line_count += job->chunk.line_count;
    if (job->has_failed) {
        error_context(err, "COPY %s, line %" PRIu64 "%s", stream->source->target->form.table->name,
                      stream->line_count, err->context);
        return -1;
    }
    ARRAY_FOR_EACH (rows, &job->chunk.batches) {
        PROPAGATE(stream->sink.add(stream->sink.context, rows, err));
        stream->row_count += rows->count;
    }
    return 0;
}

/* Called with the mutex held, which it lets go of meanwhile. */
static void deliver_parsed_jobs(struct copy_stream *stream) {
    struct chunk_job *job;
    stream->is_delivering = true;
    while ((job = LIST_FIRST(&stream->jobs, struct chunk_job, link)) && job->is_parsed) {
        list_remove(&stream->jobs, &job->link);
        if (!stream->is_over) {
            pthread_mutex_unlock(&stream->mutex);
            bool has_failed = deliver(stream, job) != 0;
            pthread_mutex_lock(&stream->mutex);
            if (has_failed)
                stream->failure = job->failure;
            stream->has_failed = has_failed;
            stream->is_over |= has_failed || job->chunk.saw_marker;
        }
        destroy_job(job);
        if (--stream->job_count == stream->awaited_count)
            pthread_cond_signal(&stream->progress);
    }
    stream->is_delivering = false;
}

static bool run_job(struct pool_job *pool_job) {
    struct chunk_job *job = CONTAINER_OF(pool_job, struct chunk_job, job);
    struct copy_stream *stream = job->stream;
    job->has_failed = copy_parse_chunk(stream->source, stream->context->query_options.isa,
                                       &job->chunk, &job->failure) != 0;
    pthread_mutex_lock(&stream->mutex);
    job->is_parsed = true;
    if (!stream->is_delivering)
        deliver_parsed_jobs(stream);
    pthread_mutex_unlock(&stream->mutex);
    return false;
}

/* If more than limit jobs are left, waits for half of those: each wake-up then feeds several. */
static int wait_for_jobs(struct copy_stream *stream, uint32_t limit, bool *is_over,
                         struct error *err) {
    pthread_mutex_lock(&stream->mutex);
    stream->awaited_count = stream->job_count > limit ? limit / 2 : UINT32_MAX;
    while (stream->job_count > stream->awaited_count)
        pthread_cond_wait(&stream->progress, &stream->mutex);
    bool has_failed = stream->has_failed;
    if (has_failed)
        *err = stream->failure;
    *is_over = stream->is_over;
    pthread_mutex_unlock(&stream->mutex);
    return has_failed ? -1 : 0;
}

/* Starts the next chunk with these bytes. The last one stays the caller's. */
static int start_chunk(struct copy_stream *stream, const char *bytes, size_t size,
                       struct error *err) {
    struct budget *budget = stream->context->budget;
    if (size >= MAX_RECORD_SIZE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "a record of COPY data is larger than 1 GB");
    size_t capacity = MAX(stream->chunk_size, 2 * size);
    char *room = data_alloc(budget, capacity, err);
    if (!room)
        return -1;
    memcpy(room, bytes, size);
    stream->filling = NEW(struct chunk_job);
    *stream->filling = (struct chunk_job){.job.step = run_job,
                                          .stream = stream,
                                          .bytes = room,
                                          .size = size,
                                          .capacity = capacity,
                                          .chunk.arena.budget = budget};
    return 0;
}

static void enqueue(struct copy_stream *stream, struct chunk_job *job, size_t size) {
    job->chunk.data = job->bytes;
    job->chunk.size = size;
    job->chunk.is_first = !stream->has_submitted;
    job->chunk.ending = job->chunk.is_first ? LINE_ENDING_UNKNOWN : stream->ending;
    stream->has_submitted = true;
    pthread_mutex_lock(&stream->mutex);
    list_append(&stream->jobs, &job->link);
    stream->job_count++;
    pthread_mutex_unlock(&stream->mutex);
}

static int submit_whole_records(struct copy_stream *stream, struct error *err) {
    struct pool *pool = stream->context->pool;
    struct chunk_job *job = stream->filling;
    bool is_over;
    uint32_t load_count = *stream->context->load_count;
    PROPAGATE(wait_for_jobs(
        stream, CHUNKS_PER_THREAD * pool_thread_count(pool) / MAX(load_count, 1), &is_over, err));
    if (is_over) {
        job->size = 0;
        return 0;
    }
    PROPAGATE(stream->sink.prepare(stream->sink.context, err));
    const struct copy_format *format = &stream->source->format;
    size_t cut = format->is_binary
                     ? binary_cut(format, job->bytes, job->size, !stream->has_submitted)
                     : copy_cut(format, job->bytes, job->size, &stream->ending);
    PROPAGATE(start_chunk(stream, job->bytes + cut, job->size - cut, err));
    if (cut == 0) {
        destroy_job(job);
        return 0;
    }
    enqueue(stream, job, cut);
    if (stream->source->is_serial)
        run_job(&job->job);
    else
        pool_submit(pool, &job->job);
    return 0;
}

int copy_stream_feed(struct copy_stream *stream, struct bytes data, struct error *err) {
    if (!stream->filling)
        PROPAGATE(start_chunk(stream, "", 0, err));
    for (size_t done = 0, part; done < data.size; done += part) {
        if (stream->filling->size == stream->filling->capacity)
            PROPAGATE(submit_whole_records(stream, err));
        struct chunk_job *job = stream->filling;
        part = MIN(data.size - done, job->capacity - job->size);
        memcpy(job->bytes + job->size, data.data + done, part);
        job->size += part;
    }
    return 0;
}

int copy_stream_finish(struct copy_stream *stream, uint64_t *row_count, struct error *err) {
    if (!stream->filling)
        PROPAGATE(start_chunk(stream, "", 0, err));
    struct chunk_job *last = stream->filling;
    stream->filling = NULL;
    enqueue(stream, last, last->size);
    run_job(&last->job);
    bool is_over;
    PROPAGATE(wait_for_jobs(stream, 0, &is_over, err));
    *row_count = stream->row_count;
    return 0;
}

void copy_stream_destroy(struct copy_stream *stream) {
    if (!stream)
        return;
    pthread_mutex_lock(&stream->mutex);
    stream->is_over = true;
    stream->awaited_count = 0;
    while (stream->job_count > 0)
        pthread_cond_wait(&stream->progress, &stream->mutex);
    pthread_mutex_unlock(&stream->mutex);
    destroy_job(stream->filling);
    pthread_cond_destroy(&stream->progress);
    pthread_mutex_destroy(&stream->mutex);
    free(stream);
}
