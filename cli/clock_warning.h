/* cli/clock_warning.h: which module's own clock is far off. */
#pragma once

#include "base/array.h"

struct module_clock {
    const char *module;
    int64_t offset_us; /* The system's time, less the module's wall clock. */
};

struct module_clocks {
    ARRAY_FIELDS(struct module_clock);
};

/* A line for each clock that is far from the median. That blames the right one, even if it is
 * the one that the system takes its time from. Sorts the clocks. */
const char *clock_warnings(struct module_clocks *clocks, struct arena *arena);
