/* engine/expr/functions/moments.h: what the statistics of floating-point columns are made from.
 * Deviations are summed, and not squares, so a large mean costs no precision. As the bytes of a
 * value, moments are this struct; or for a single row, just x, or x and y. */
#pragma once

#include "types/value.h"

struct moments {
    double count, sum_x, sum_y;
    double xx, yy, xy; /* Sums of the products of deviations from the means. */
};

static inline struct moments moments_of(const struct text *bytes) {
    struct moments moments = {.count = 1};
    if (bytes->size == sizeof moments) {
        memcpy(&moments, text_data(bytes), sizeof moments);
        return moments;
    }
    double row[2] = {0};
    memcpy(row, text_data(bytes), MIN(bytes->size, sizeof row));
    /* An infinity or a NaN makes these NaN. */
    double xx = row[0] * 0 + 0, yy = row[1] * 0 + 0;
    return (struct moments){1, row[0], row[1], xx, yy, xx + yy};
}
