/* admin/clocks.h: the system's time, on which its modules agree by the setting clock_sync. The
 * operating system's clock is never set, and nothing safe depends on this one. */
#pragma once

#include "net/net.h"

struct clocks;

/* Borrows net. */
struct clocks *clocks_create(struct net *net);
/* Once the loop has stopped. Accepts NULL. */
void clocks_destroy(struct clocks *clocks);

/* Microseconds since 1970. Until the module's first estimate, soon after it starts, this is its own
 * wall clock. From then on it never goes back: when it is ahead, it runs at half speed. Any thread.
 */
int64_t clocks_now_us(struct clocks *clocks);

struct clock_status {
    uint32_t stratum;  /* 0 while there is no estimate, and the rest means nothing. */
    uint32_t source;   /* NO_MODULE for the module that defines the time. */
    int64_t offset_us; /* The system's time, less the module's wall clock. */
    int64_t error_us;  /* The true offset is within this of offset_us. */
    uint64_t age_us;   /* Of the estimate. */
};

/* On the communication thread. */
struct clock_status clocks_status(const struct clocks *clocks);
