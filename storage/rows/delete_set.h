/* storage/rows/delete_set.h: which rows of an older run a newer run replaces or deletes, and when.
 *
 * A write only appends its key, so applying it reads no segment. The first scan that needs to know
 * looks the newer run's keys up in the older one, and later scans add only what was appended since.
 * A delete set follows from the two runs, so it is never saved. The newer run owns it. */
#pragma once

#include "storage/rows/run.h"

/* A run as a pin sees it. */
struct pinned_run {
    struct run *run;
    uint32_t row_count;
    uint32_t width;                         /* How many of the pin's columns it holds. */
    const struct pinned_run *next_replacer; /* The next in its fragment that may replace rows. */
};

/* A unit's visible rows, which cost nothing while all are. */
struct visibility {
    bool is_whole; /* Then rows is not filled. */
    uint32_t count;
    uint8_t *rows;
};

/* For threads that may wait. Hides the rows of a unit of older that the point sees replaced by
 * any later run. */
MUST_CHECK int hide_replaced(const struct pinned_run *older, uint32_t unit,
                             const struct read_point *point, struct access *access,
                             struct visibility *visibility, struct error *err);
