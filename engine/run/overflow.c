/* Rows that reach a module with no room for them go to the run's spill file. The communication
 * thread may not write, so a thread of the engine's does; and while that lags, the senders hold
 * back. */
#include <stdlib.h>

#include "engine/run/run.h"

#define MOST_UNWRITTEN_SIZE (4 << 20)

struct overflow_job {
    struct pool_job job;
    struct stage_run *stage;
    struct parcel *parcel;
    struct bytes encoded;
};

bool overflow_is_needed(const struct query_run *run) {
    return !run->lineup.streams &&
           (run->lineup.forces_spills || !workspace_has_room_for_exchange(&run->engine->workspace));
}

static struct parcel *absent_parcel(struct query_run *run) {
    struct parcel *parcel = NEW(struct parcel);
    parcel->chunk.spill = &run->spill;
    return parcel;
}

int overflow_write(struct query_run *run, struct bytes encoded, struct parcel **out,
                   struct error *err) {
    struct extent extent;
    PROPAGATE(spill_write(&run->spill, encoded, &extent, err));
    *out = absent_parcel(run);
    (*out)->chunk.extent = extent;
    return 0;
}

static void ask_to_hold(struct query_run *run, bool holds) {
    if (run->asks_to_hold == holds)
        return;
    run->asks_to_hold = holds;
    struct buffer body = {0};
    buffer_u8(&body, holds);
    exchange_send(run, &run->peers, MESSAGE_QUERY_HOLD, &body, 0);
}

static bool write_received(struct pool_job *job) {
    struct overflow_job *self = CONTAINER_OF(job, struct overflow_job, job);
    struct query_run *run = self->stage->run;
    struct error err;
    int rc = run->is_stopping
                 ? 0
                 : spill_write(&run->spill, self->encoded, &self->parcel->chunk.extent, &err);
    pthread_mutex_lock(&run->lock);
    if (rc != 0)
        run_fail(run, &err);
    run->unwritten_size -= self->encoded.size;
    if (run->unwritten_size == 0)
        ask_to_hold(run, false);
    if (--self->stage->unwritten_count == 0)
        stage_note_progress(self->stage);
    run_drop_worker(run);
    pthread_mutex_unlock(&run->lock);
    free((void *)self->encoded.data);
    free(self);
    return false;
}

int overflow_receive(struct stage_run *stage, uint32_t fragment, struct bytes encoded,
                     struct error *err) {
    struct query_run *run = stage->run;
    struct engine *engine = run->engine;
    if (stage->stages_reading == 0)
        return 0;
    if (!engine->spiller)
        PROPAGATE(pool_create(1, &engine->spiller, err));
    struct overflow_job *job = NEW(struct overflow_job);
    *job = (struct overflow_job){{.step = write_received},
                                 stage,
                                 absent_parcel(run),
                                 {memory_copy(encoded.data, encoded.size), encoded.size}};
    exchange_accept(stage, fragment, job->parcel);
    stage->unwritten_count++;
    run->worker_count++;
    run->unwritten_size += encoded.size;
    if (run->unwritten_size > MOST_UNWRITTEN_SIZE)
        ask_to_hold(run, true);
    pool_submit(engine->spiller, &job->job);
    return 0;
}
