/* base/clock.h: time for the threads that block, which the simulator never runs. */
#pragma once

#include <limits.h>
#include <time.h>

#include "base/common.h"

#define NO_DEADLINE UINT64_MAX

static inline uint64_t monotonic_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t monotonic_ms(void) {
    return monotonic_us() / 1000;
}

/* A timeout for poll. */
static inline int ms_until(uint64_t deadline_ms) {
    uint64_t now_ms = monotonic_ms();
    return deadline_ms <= now_ms ? 0 : (int)MIN(deadline_ms - now_ms, INT_MAX);
}
