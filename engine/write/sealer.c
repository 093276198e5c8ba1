#include "engine/write/sealer.h"

#include <pthread.h>
#include <stdlib.h>

#include "storage/segment_writer.h"

struct sealed_segment {
    const struct table_def *table;
    struct segment_info info;
    int128 min, max; /* Of the key's first column, if that is held as integers. */
};

struct sealer {
    const struct write_context *context;
    bool is_finished;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t progress;
    uint32_t job_count;
    size_t held_size;
    bool has_failed;
    struct error failure;
    struct arena arena;
    ARRAY(struct sealed_segment) segments;
};

struct seal_job {
    struct pool_job job;
    struct sealer *sealer;
    struct fragment_rows *rows;
};

struct fragment_rows *fragment_rows_create(const struct row_form *form, uint32_t fragment,
                                           struct budget *budget) {
    struct fragment_rows *rows =
        memory_new(1, sizeof *rows + form->column_count * sizeof(struct builder));
    rows->form = form;
    rows->fragment = fragment;
    for (uint32_t i = 0; i < form->column_count; i++)
        builder_init(&rows->columns[i], form->types[i].id, budget);
    return rows;
}

void fragment_rows_destroy(struct fragment_rows *rows) {
    for (uint32_t i = 0; rows && i < rows->form->column_count; i++)
        builder_release(&rows->columns[i]);
    free(rows);
}

struct sealer *sealer_create(const struct write_context *context) {
    struct sealer *sealer = NEW(struct sealer);
    sealer->context = context;
    pthread_mutex_init(&sealer->mutex, NULL);
    pthread_cond_init(&sealer->progress, NULL);
    return sealer;
}

static struct bytes copy_bytes(struct arena *arena, struct bytes bytes) {
    return (struct bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

static void note_segment(struct sealer *sealer, const struct fragment_rows *rows,
                         struct segment_info info) {
    const struct table_def *table = rows->form->table;
    const struct vector *first_key = &rows->columns[table->key.items[0]].vector;
    pthread_mutex_lock(&sealer->mutex);
    info.min_key = copy_bytes(&sealer->arena, info.min_key);
    info.max_key = copy_bytes(&sealer->arena, info.max_key);
    ARRAY_PUSH(&sealer->arena, &sealer->segments,
               (struct sealed_segment){table, info, first_key->min, first_key->max});
    pthread_mutex_unlock(&sealer->mutex);
}

static int seal(struct sealer *sealer, const struct fragment_rows *rows, struct error *err) {
    int rc = 0;
    const struct write_context *context = sealer->context;
    const struct row_form *form = rows->form;
    struct arena arena = {.budget = context->budget};
    struct buffer file = {0};
    struct segment_info info;

    struct vector *columns = ARENA_ARRAY(&arena, struct vector, form->column_count);
    for (uint32_t i = 0; i < form->column_count; i++)
        columns[i] = rows->columns[i].vector;
    TRY(segment_write(form->table, columns, rows->count, &arena, &file, &info, err));
    info.fragment = rows->fragment;
    TRY(txn_new_ids(context->txn_service, ID_DATA, 1, &info.file_id, err));
    TRY(txn_add_segment(context->txn, form->table, &info, buffer_view(&file), err));
    note_segment(sealer, rows, info);
out:
    buffer_release(&file);
    arena_release(&arena);
    return rc;
}

static bool run_seal_job(struct pool_job *pool_job) {
    struct seal_job *job = CONTAINER_OF(pool_job, struct seal_job, job);
    struct sealer *sealer = job->sealer;
    pthread_mutex_lock(&sealer->mutex);
    bool is_wanted = !sealer->has_failed;
    pthread_mutex_unlock(&sealer->mutex);

    struct error err;
    bool has_failed = is_wanted && seal(sealer, job->rows, &err) != 0;
    size_t size = job->rows->size;
    fragment_rows_destroy(job->rows);
    free(job);

    pthread_mutex_lock(&sealer->mutex);
    if (has_failed && !sealer->has_failed) {
        sealer->has_failed = true;
        sealer->failure = err;
    }
    sealer->job_count--;
    sealer->held_size -= size;
    pthread_cond_signal(&sealer->progress);
    pthread_mutex_unlock(&sealer->mutex);
    return false;
}

void sealer_submit(struct sealer *sealer, struct fragment_rows *rows) {
    struct seal_job *job = NEW(struct seal_job);
    *job = (struct seal_job){.job.step = run_seal_job, .sealer = sealer, .rows = rows};
    pthread_mutex_lock(&sealer->mutex);
    sealer->job_count++;
    sealer->held_size += rows->size;
    pthread_mutex_unlock(&sealer->mutex);
    pool_submit(sealer->context->pool, &job->job);
}

static int wait_for_jobs(struct sealer *sealer, uint32_t job_count, size_t size,
                         struct error *err) {
    struct interrupt *interrupt = sealer->context->query_options.interrupt;
    int rc = 0;
    pthread_mutex_lock(&sealer->mutex);
    while (!sealer->has_failed && (sealer->job_count > job_count || sealer->held_size > size)) {
        TRY(interrupt->check(interrupt, err));
        pthread_cond_wait(&sealer->progress, &sealer->mutex);
    }
    if (sealer->has_failed) {
        *err = sealer->failure;
        rc = -1;
    }
out:
    pthread_mutex_unlock(&sealer->mutex);
    return rc;
}

int sealer_wait_for_room(struct sealer *sealer, size_t size, struct error *err) {
    return wait_for_jobs(sealer, pool_thread_count(sealer->context->pool), size, err);
}

int sealer_finish(struct sealer *sealer, struct error *err) {
    PROPAGATE(wait_for_jobs(sealer, 0, 0, err));
    sealer->is_finished = true;
    return txn_finish_segments(sealer->context->txn, err);
}

static int compare_keys(struct bytes a, struct bytes b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order != 0 ? order : COMPARE(a.size, b.size);
}

static int compare_segments(const void *left, const void *right) {
    const struct segment_info *a = &((const struct sealed_segment *)left)->info;
    const struct segment_info *b = &((const struct sealed_segment *)right)->info;
    return a->fragment != b->fragment ? COMPARE(a->fragment, b->fragment)
                                      : compare_keys(a->min_key, b->min_key);
}

struct loaded_keys sealer_keys(struct sealer *sealer, const struct table_def *table) {
    enum type_id first_type = table->columns.items[table->key.items[0]].type.id;
    struct loaded_keys keys = {.table = table,
                               .has_bounds = type_is_integer(first_type),
                               .min = INT128_MAX,
                               .max = INT128_MIN};
    if (sealer->segments.count > 0)
        qsort(sealer->segments.items, sealer->segments.count, sizeof(struct sealed_segment),
              compare_segments);
    const struct segment_info *previous = NULL;
    ARRAY_FOR_EACH (segment, &sealer->segments) {
        if (segment->table != table)
            continue;
        keys.row_count += segment->info.row_count;
        keys.min = MIN(keys.min, segment->min);
        keys.max = MAX(keys.max, segment->max);
        keys.segments_overlap |= previous && previous->fragment == segment->info.fragment &&
                                 compare_keys(previous->max_key, segment->info.min_key) >= 0;
        previous = &segment->info;
    }
    return keys;
}

void sealer_destroy(struct sealer *sealer) {
    if (!sealer)
        return;
    pthread_mutex_lock(&sealer->mutex);
    sealer->has_failed = true;
    while (sealer->job_count > 0)
        pthread_cond_wait(&sealer->progress, &sealer->mutex);
    pthread_mutex_unlock(&sealer->mutex);

    /* The load has failed already, so a second failure adds nothing. */
    if (!sealer->is_finished) {
        int ignored UNUSED = txn_finish_segments(sealer->context->txn, &sealer->failure);
    }
    pthread_cond_destroy(&sealer->progress);
    pthread_mutex_destroy(&sealer->mutex);
    arena_release(&sealer->arena);
    free(sealer);
}
