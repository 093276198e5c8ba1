/* sql/bind/ranking.h: mode and percentiles of groups that do not fit in memory. Windows below the
 * aggregate, which can spill, rank each group's values, and it collects only those that it needs.
 */
#pragma once

#include "sql/bind/internal.h"

/* One ordered-set call. The rest are the columns that it can read. */
struct ranking {
    struct expr *sorted; /* NULL in the rows that do not count. */
    bool descending, is_by_frequency;
    uint32_t value; /* Of sorted. */
    uint32_t rank;  /* From 1: in the values' order, or else the most frequent first. */
    uint32_t count; /* The group's values, or else those that equal this one. */
};

struct ranking ranking_add(struct binder *binder, struct aggregation *aggregation,
                           struct expr *sorted, bool descending, bool is_by_frequency);
/* Adds the windows to the aggregate's input, and makes its keys read columns of that. */
struct logical *rankings_apply(struct binder *binder, const struct aggregation *aggregation,
                               struct assignment_list *keys, struct logical *tree);
