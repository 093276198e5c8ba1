/* engine/pool.h: a module's compute threads. They take turns between jobs, a step at a time. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/list.h"

struct pool;

struct pool_job {
    /* Does a few milliseconds of work. Returns true to be run again, after the other jobs; once it
     * returns false the pool does not touch the job. One thread runs it at a time. */
    bool (*step)(struct pool_job *job);
    struct link link;
};

MUST_CHECK int pool_create(uint32_t thread_count, struct pool **out, struct error *err);
uint32_t pool_thread_count(const struct pool *pool);
/* Counts the steps that have begun. */
const atomic_uint_fast64_t *pool_steps(const struct pool *pool);
/* Any thread. */
void pool_submit(struct pool *pool, struct pool_job *job);
/* Waits for every job to end. Accepts NULL. */
void pool_destroy(struct pool *pool);
