/* base/loop.h: the real implementation of the seam, on io_uring or on poll.
 *
 * A module is built before loop_run, on the thread that will call it, and may use the io from
 * there. It is torn down after loop_run has returned, and before loop_destroy. */
#pragma once

#include <stdatomic.h>

#include "base/config.h"
#include "base/io.h"

/* Fails, with the reason, if the kernel or a container forbids io_uring. */
MUST_CHECK int loop_probe_uring(struct error *err);

MUST_CHECK int loop_create(enum io_method method, struct io **out, struct error *err);
/* For drills: makes every sync and durable write complete this much later, as on a slow disk. */
void loop_delay_syncs(struct io *io, uint64_t delay_us);
/* See base/loop/rush.h. The counter grows whenever a compute thread takes up work. */
void loop_allow_rushes(struct io *io, const atomic_uint_fast64_t *compute_steps);
/* Runs callbacks on this thread until loop_stop. When it returns no job is running, the kernel
 * holds no buffer, and no callback will ever run again. */
void loop_run(struct io *io);
/* Any thread. */
void loop_stop(struct io *io);
/* Accepts NULL. */
void loop_destroy(struct io *io);

/* As io_call. But if the loop is waiting for events, the calling thread runs start, and all that is
 * posted or deferred meanwhile, in the loop's place. So it must hold no lock that a callback takes.
 */
MUST_CHECK int loop_call(struct io *io,
                         void (*start)(void *argument, struct completion *completion),
                         void *argument, struct error *err);
