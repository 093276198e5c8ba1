/* sql/optimize/join_cost.h: the cheapest way to bring a join's two sides together. Join ordering
 * and distribution both ask it, so they agree. Costs are nanoseconds of all threads together. */
#pragma once

#include "sql/planner.h"

/* A shared tree with more rows stays in fragments. */
#define MAX_BROADCAST_SHARED_ROWS 20000

struct join_side {
    double rows, width;
    bool is_at_gateway;
    bool is_broadcast;    /* At the gateway, and every module has it too. */
    bool is_aligned;      /* In fragments, by some of the join's keys. */
    double whole_rows;    /* What a module would scan to make all of it alone; 0 if it cannot. */
    double largest_share; /* Of its rows, in one fragment as it lies. */
    double hot_share;     /* Of its rows, that one value of the keys has. */
};

struct join_question {
    enum join_kind kind;
    struct join_side sides[2];
    double rows;
    bool has_keys;
    bool is_co_located;   /* Both are aligned by the same keys. */
    bool needs_all_right; /* As `IN` does, to know whether any key is NULL. */
};

enum join_method { METHOD_AT_GATEWAY, METHOD_BROADCAST, METHOD_BY_FRAGMENT };

struct join_choice {
    enum join_method method;
    uint32_t build_side;
    bool reads_whole; /* Each module scans the build side, in place of a broadcast. */
    bool moves[2];    /* Which sides are repartitioned. */
    /* Both move. Probe rows with a hot key go anywhere, and build rows with one go everywhere. */
    bool spreads;
    double cost;
};

struct join_choice join_choose(const struct planner_context *context,
                               const struct join_question *question);

static inline double planner_thread_total(const struct planner_context *context) {
    return (double)context->module_count * context->thread_count;
}

/* Whether the gateway should finish so many groups, of which each thread sends it a copy. */
bool groups_suit_gateway(const struct planner_context *context, double groups, double input_rows);
