#include "cli/clock_warning.h"

#include <stdlib.h>

#define TOLERANCE_US 1000000

static int compare_offsets(const void *one, const void *other) {
    return COMPARE(((const struct module_clock *)one)->offset_us,
                   ((const struct module_clock *)other)->offset_us);
}

const char *clock_warnings(struct module_clocks *clocks, struct arena *arena) {
    const char *warnings = "";
    if (clocks->count == 0)
        return warnings;
    qsort(clocks->items, clocks->count, sizeof *clocks->items, compare_offsets);
    int64_t low_us = clocks->items[(clocks->count - 1) / 2].offset_us;
    int64_t high_us = clocks->items[clocks->count / 2].offset_us;
    int64_t median_us = llabs(low_us) <= llabs(high_us) ? low_us : high_us;
    ARRAY_FOR_EACH (clock, clocks) {
        int64_t lag_us = clock->offset_us - median_us;
        if (llabs(lag_us) > TOLERANCE_US)
            warnings = arena_format(
                arena, "%somega: warning: the clock of module %s is %.1f s %s the others\n",
                warnings, clock->module, (double)llabs(lag_us) / 1e6,
                lag_us > 0 ? "behind" : "ahead of");
    }
    return warnings;
}
