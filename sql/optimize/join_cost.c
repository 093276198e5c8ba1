#include "sql/optimize/join_cost.h"

#include <math.h>

#include "engine/spill/workspace.h"

#define STAGE_NS 100000.0
#define STAGE_PER_MODULE_NS 60000.0
#define SCAN_ROW_NS 3.0
#define PROBE_ROW_NS 1.0
#define BUILD_ROW_NS 6.0
#define BUILD_VALUE_NS 1.0
#define RESULT_ROW_NS 3.0
#define PAIR_NS 2.0
#define SEND_VALUE_NS 2.0
#define NETWORK_VALUE_NS 3.0
#define REPARTITION_ROW_NS 6.0
#define CARRY_ROW_NS 4.0
#define SPREAD_ROW_NS 1.0
#define SPREAD_NS 100.0
/* A match in a shared table with more rows than this misses the cache. */
#define CACHED_ROWS 100000.0
#define MISS_NS 6.0
#define BUILD_ROW_BYTES 20.0
#define VALUE_BYTES 8.0
#define GATEWAY_GROUPS 40000.0
/* No more modules than this are taken to work at once, since they may share their processors. */
#define MAX_SPEEDUP 8.0

bool groups_suit_gateway(const struct planner_context *context, double groups, double input_rows) {
    return fmin(input_rows, groups * planner_thread_total(context)) <= GATEWAY_GROUPS;
}

static double stage_cost(const struct planner_context *context) {
    return STAGE_NS + STAGE_PER_MODULE_NS * (context->module_count - 1);
}

static double send_cost(const struct planner_context *context, const struct join_side *side,
                        double remote_copies) {
    return stage_cost(context) +
           side->rows * fmax(1, side->width) * (SEND_VALUE_NS + NETWORK_VALUE_NS * remote_copies);
}

static double remote_share(const struct planner_context *context) {
    return 1 - 1.0 / context->module_count;
}

static double build_cost(const struct join_side *side) {
    return side->rows * (BUILD_ROW_NS + BUILD_VALUE_NS * side->width);
}

static double probe_cost(const struct join_question *question, uint32_t build_side) {
    const struct join_side *build = &question->sides[build_side],
                           *probe = &question->sides[!build_side];
    return probe->rows * (question->has_keys ? PROBE_ROW_NS : PAIR_NS * build->rows) +
           question->rows * RESULT_ROW_NS;
}

/* How many times dearer work is when one thread must do this share of it. */
static double imbalance(const struct planner_context *context, double share) {
    return fmax(1, share * fmin(planner_thread_total(context), MAX_SPEEDUP));
}

static void consider(struct join_choice *best, struct join_choice choice) {
    if (choice.cost < best->cost)
        *best = choice;
}

static void consider_gateway(const struct planner_context *context,
                             const struct join_question *question, uint32_t build_side,
                             struct join_choice *best) {
    double cost = (build_cost(&question->sides[build_side]) + probe_cost(question, build_side)) *
                  imbalance(context, 1);
    for (uint32_t side = 0; side < 2; side++)
        if (!question->sides[side].is_at_gateway)
            cost += send_cost(context, &question->sides[side], remote_share(context));
    consider(best, (struct join_choice){METHOD_AT_GATEWAY, build_side, .cost = cost});
}

/* As the engine judges it: a table must have room to double. */
static bool fits_memory(const struct planner_context *context, const struct join_side *build) {
    return 2 * build->rows * (BUILD_ROW_BYTES + VALUE_BYTES * build->width) <=
           (double)context->memory_size * OPERATOR_PERCENT / 100;
}

static void consider_broadcast(const struct planner_context *context,
                               const struct join_question *question, uint32_t build_side,
                               struct join_choice *best) {
    const struct join_side *build = &question->sides[build_side];
    if (question->sides[!build_side].is_at_gateway || question->kind == JOIN_FULL ||
        (build_side == 0 && question->kind != JOIN_INNER))
        return;
    /* Every thread waits while one of its module builds. */
    double threads = planner_thread_total(context);
    double cost = build_cost(build) * threads + probe_cost(question, build_side) +
                  (build->rows > CACHED_ROWS ? question->rows * MISS_NS : 0);
    if (!fits_memory(context, build)) /* It is then divided on disk anew for each fragment. */
        cost += build_cost(build) * context->map->fragment_count;
    double sending = build->is_broadcast ? 0 : send_cost(context, build, context->module_count - 1);
    double scanning = build->whole_rows * SCAN_ROW_NS * (threads - 1);
    bool reads_whole = build->whole_rows > 0 && scanning < sending;
    consider(best, (struct join_choice){METHOD_BROADCAST, build_side, reads_whole,
                                        .cost = cost + (reads_whole ? scanning : sending)});
}

static void consider_fragments(const struct planner_context *context,
                               const struct join_question *question, struct join_choice choice,
                               struct join_choice *best) {
    bool keeps_units =
        question->kind == JOIN_INNER || (choice.build_side == 1 && question->kind != JOIN_FULL);
    const struct join_side *build = &question->sides[choice.build_side];
    if (choice.spreads && !keeps_units)
        return;
    if (choice.spreads)
        choice.cost +=
            (build_cost(build) * build->hot_share + SPREAD_NS) * context->map->fragment_count +
            question->sides[!choice.build_side].rows * SPREAD_ROW_NS;
    for (uint32_t i = 0; i < 2; i++) {
        const struct join_side *side = &question->sides[i];
        double work =
            i == choice.build_side ? build_cost(side) : probe_cost(question, choice.build_side);
        double share = choice.moves[i] ? side->hot_share : side->largest_share;
        if ((!choice.moves[i] || choice.spreads) && i != choice.build_side && keeps_units)
            share = 0;
        /* A row that has moved is the receiver's to carry through the rest of the stage too. */
        choice.cost += work + (work + side->rows * CARRY_ROW_NS) * (imbalance(context, share) - 1);
        if (choice.moves[i])
            choice.cost +=
                send_cost(context, side, remote_share(context)) +
                side->rows * REPARTITION_ROW_NS * imbalance(context, side->is_at_gateway);
    }
    consider(best, choice);
}

struct join_choice join_choose(const struct planner_context *context,
                               const struct join_question *question) {
    struct join_choice best = {METHOD_AT_GATEWAY, 1, .cost = INFINITY};
    const struct join_side *sides = question->sides;
    bool can_swap = question->kind != JOIN_SINGLE && question->kind != JOIN_MARK;
    for (uint32_t build_side = 2; build_side-- > (can_swap ? 0 : 1);) {
        consider_gateway(context, question, build_side, &best);
        consider_broadcast(context, question, build_side, &best);
        if (!question->has_keys || question->needs_all_right ||
            (sides[0].is_at_gateway && sides[1].is_at_gateway))
            continue;
        for (uint32_t moved = 0; moved < 4; moved++) {
            struct join_choice choice = {METHOD_BY_FRAGMENT, build_side,
                                         .moves = {moved & 1, moved >> 1}};
            bool is_possible = moved == 0 ? question->is_co_located
                                          : (choice.moves[0] || sides[0].is_aligned) &&
                                                (choice.moves[1] || sides[1].is_aligned);
            if (is_possible)
                consider_fragments(context, question, choice, &best);
        }
        if (imbalance(context, sides[!build_side].hot_share) > 1)
            consider_fragments(context, question,
                               (struct join_choice){METHOD_BY_FRAGMENT, build_side,
                                                    .moves = {true, true}, .spreads = true},
                               &best);
    }
    return best;
}
