/* Joins: finds the keys, brings the sides together as join_choose says, and picks the build side.
 */
#include <math.h>

#include "sql/distribute/flow.h"

/* A side that only shows which keys exist drops its repeats if it has this many of each. */
#define REPEATS_WORTH_DROPPING 2

struct key_pair {
    struct expr *sides[2];
    bool nulls_match;
};

struct joining {
    struct distributor *distributor;
    const struct logical *node;
    struct flow flows[2];
    ARRAY(struct key_pair) keys;
    struct expr_list others;
    struct expr *test;
    bool is_in;
};

static bool add_key(struct joining *joining, struct expr *condition,
                    const struct column_set columns[2]) {
    struct arena *arena = joining->distributor->arena;
    bool nulls_match = expr_is_comparison(condition, COMPARE_NOT_DISTINCT);
    if ((!nulls_match && !expr_is_comparison(condition, COMPARE_EQUAL)) ||
        expr_is_volatile(condition))
        return false;
    bool is_reversed = expr_reads_any(expr_left(condition), columns[1]);
    struct key_pair key = {
        {condition->arguments.items[is_reversed], condition->arguments.items[!is_reversed]},
        nulls_match};
    if (!expr_reads_only(key.sides[0], columns[0]) || !expr_reads_only(key.sides[1], columns[1]))
        return false;
    for (uint32_t side = 0; side < 2; side++)
        if (type_is_integer(key.sides[side]->type.id) && key.sides[!side]->type.id == TYPE_NUMERIC)
            key.sides[side] = expr_cast(arena, key.sides[side], type_of(TYPE_NUMERIC));
    ARRAY_PUSH(arena, &joining->keys, key);
    return true;
}

static void find_keys(struct joining *joining) {
    struct arena *arena = joining->distributor->arena;
    const struct logical *node = joining->node;
    struct column_set columns[2] = {logical_columns(arena, logical_left(node)),
                                    logical_columns(arena, logical_right(node))};
    ARRAY_FOR_EACH (condition, &node->join.conditions)
        if (!add_key(joining, *condition, columns))
            ARRAY_PUSH(arena, &joining->others, *condition);
    struct expr *test = node->join.test;
    joining->is_in = test && node->join.conditions.count == 0 &&
                     expr_is_comparison(test, COMPARE_EQUAL) && add_key(joining, test, columns);
    joining->test = joining->is_in ? NULL : test;
}

/* For each part of the side's partitioning, a key that holds it, and with both, one that holds the
 * other side's too. Empty if some part has none. */
static struct id_list aligned_keys(const struct joining *joining, uint32_t side, bool with_both) {
    const struct partitioning *own = &joining->flows[side].partitioning,
                              *other = &joining->flows[!side].partitioning;
    struct id_list chosen = {0};
    if (with_both && own->count != other->count)
        return chosen;
    for (uint32_t part = 0; part < own->count; part++) {
        for (uint32_t i = 0; chosen.count == part && i < joining->keys.count; i++) {
            struct expr *const *sides = joining->keys.items[i].sides;
            if (partitioning_holds(own, part, sides[side]) &&
                (!with_both || partitioning_holds(other, part, sides[!side])))
                ARRAY_PUSH(joining->distributor->arena, &chosen, i);
        }
        if (chosen.count == part)
            return (struct id_list){0};
    }
    return chosen;
}

/* The right side's rows if each thread dropped repeated keys, or 0 if that is wrong or useless. */
static double rows_without_repeats(const struct joining *joining) {
    struct optimizer *optimizer = joining->distributor->optimizer;
    const struct flow *right = &joining->flows[1];
    if (join_gives_right(joining->node->join.kind) || joining->others.count > 0 || joining->test ||
        joining->keys.count == 0 || right->is_at_gateway)
        return 0;
    double rows = planner_thread_total(optimizer->context);
    ARRAY_FOR_EACH (key, &joining->keys)
        rows *= estimate_values(optimizer, key->sides[1]).distinct;
    return rows * REPEATS_WORTH_DROPPING < right->node->estimated_rows ? rows : 0;
}

static void drop_repeats(struct joining *joining) {
    struct distributor *distributor = joining->distributor;
    double rows = rows_without_repeats(joining);
    if (rows == 0)
        return;
    struct plan_node *node = flow_add(distributor, &joining->flows[1], PLAN_AGGREGATE);
    node->estimated_rows = rows;
    node->aggregate.is_partial = true;
    ARRAY_FOR_EACH (key, &joining->keys) {
        struct expr *value = key->sides[1];
        struct column_table *columns = distributor->optimizer->columns;
        uint32_t column = value->kind == EXPR_COLUMN
                              ? column_table_copy(columns, distributor->arena, value->column)
                              : column_table_add(columns, distributor->arena, "key", value->type);
        ARRAY_PUSH(distributor->arena, &node->aggregate.keys, {column, value});
        key->sides[1] = optimizer_column(distributor->optimizer, column);
    }
}

static struct join_choice choose(const struct joining *joining) {
    /* In a recursion's step, a table that is built from the other side serves every round. */
    enum join_kind kind = joining->node->join.kind;
    bool right_changes = tree_outer_recursion(logical_right(joining->node)) != 0;
    if (right_changes || tree_outer_recursion(logical_left(joining->node)) != 0)
        return (struct join_choice){.method = METHOD_AT_GATEWAY,
                                    .build_side = !right_changes || kind != JOIN_INNER};
    struct optimizer *optimizer = joining->distributor->optimizer;
    struct join_question question = {.kind = joining->node->join.kind,
                                     .rows = joining->node->rows,
                                     .has_keys = joining->keys.count > 0,
                                     .is_co_located = aligned_keys(joining, 0, true).count > 0,
                                     .needs_all_right = joining->is_in};
    for (uint32_t i = 0; i < 2; i++) {
        struct join_side *side = &question.sides[i];
        *side = flow_as_join_side(&joining->flows[i],
                                  estimate_width(optimizer, joining->node->children.items[i]));
        side->is_aligned = aligned_keys(joining, i, false).count > 0;
        ARRAY_FOR_EACH (key, &joining->keys)
            side->hot_share =
                fmin(side->hot_share, estimate_values(optimizer, key->sides[i]).hot_share);
    }
    if (!question.sides[1].is_aligned && rows_without_repeats(joining) > 0) {
        question.sides[1].rows = rows_without_repeats(joining);
        question.sides[1].hot_share = 0;
    }
    return join_choose(optimizer->context, &question);
}

static void make_whole(struct plan_node *node) {
    if (node->kind == PLAN_SCAN)
        node->scan.is_whole = true;
    ARRAY_FOR_EACH (child, &node->children)
        make_whole(*child);
}

/* When both sides move, one key with many values and none hot is enough, and serves more joins and
 * groupings above. */
static struct id_list keys_to_move_by(const struct joining *joining) {
    struct optimizer *optimizer = joining->distributor->optimizer;
    double fragment_count = optimizer->context->map->fragment_count;
    struct id_list chosen = {0};
    for (uint32_t i = 0; i < joining->keys.count; i++) {
        struct column_estimate values = estimate_values(optimizer, joining->keys.items[i].sides[0]);
        bool is_enough = values.distinct > fragment_count * fragment_count &&
                         values.hot_share * fragment_count < 1;
        if (is_enough)
            chosen.count = 0;
        ARRAY_PUSH(optimizer->arena, &chosen, i);
        if (is_enough)
            break;
    }
    return chosen;
}

static void repartition_sides(struct joining *joining, const bool moves[2]) {
    struct id_list chosen =
        moves[0] && moves[1] ? keys_to_move_by(joining) : aligned_keys(joining, moves[0], false);
    if (moves[1])
        drop_repeats(joining);
    for (uint32_t side = 0; side < 2; side++) {
        struct expr_list keys = {0};
        ARRAY_FOR_EACH (position, &chosen)
            ARRAY_PUSH(joining->distributor->arena, &keys,
                       joining->keys.items[*position].sides[side]);
        if (moves[side])
            joining->flows[side] =
                flow_repartition(joining->distributor, joining->flows[side], &keys);
    }
}

/* Moves both sides by the key that is least hot, and has each treat its hot values apart. */
static void spread_sides(struct joining *joining, uint32_t build_side) {
    struct distributor *distributor = joining->distributor;
    const struct key_pair *coldest = NULL;
    struct column_estimate probed = {.hot_share = INFINITY};
    drop_repeats(joining);
    ARRAY_FOR_EACH (key, &joining->keys) {
        struct column_estimate values =
            estimate_values(distributor->optimizer, key->sides[!build_side]);
        if (values.hot_share < probed.hot_share) {
            probed = values;
            coldest = key;
        }
    }
    ASSERT(coldest);
    for (uint32_t side = 0; side < 2; side++) {
        struct expr_list keys = expr_list_of(distributor->arena, coldest->sides[side], NULL);
        struct flow *flow = &joining->flows[side];
        *flow = flow_repartition(distributor, *flow, &keys);
        flow->partitioning = (struct partitioning){0};
        flow->largest_share = 0;
        struct stage *stage = &distributor->plan->stages.items[flow->node->receive.stage];
        stage->hot_keys = probed.hot_keys;
        stage->copies_hot_rows = side == build_side;
    }
}

static void bring_together(struct joining *joining, const struct join_choice *choice) {
    struct distributor *distributor = joining->distributor;
    struct flow *build = &joining->flows[choice->build_side];
    if (choice->method == METHOD_AT_GATEWAY) {
        drop_repeats(joining);
        for (uint32_t side = 0; side < 2; side++)
            joining->flows[side] = flow_gather(distributor, joining->flows[side]);
    } else if (choice->spreads) {
        spread_sides(joining, choice->build_side);
    } else if (choice->method == METHOD_BY_FRAGMENT) {
        repartition_sides(joining, choice->moves);
    } else if (choice->reads_whole) {
        make_whole(build->node);
    } else {
        drop_repeats(joining);
        *build = flow_broadcast(distributor, *build);
    }
}

static enum join_kind swapped_kind(enum join_kind kind) {
    return kind == JOIN_LEFT   ? JOIN_RIGHT
           : kind == JOIN_SEMI ? JOIN_RIGHT_SEMI
           : kind == JOIN_ANTI ? JOIN_RIGHT_ANTI
                               : kind;
}

static struct plan_node *make_node(const struct joining *joining, uint32_t build_side) {
    struct arena *arena = joining->distributor->arena;
    const struct logical_join *join = &joining->node->join;
    struct plan_node *node = flow_new_node(joining->distributor, PLAN_JOIN, joining->node->rows);
    ARRAY_PUSH(arena, &node->children, joining->flows[!build_side].node);
    ARRAY_PUSH(arena, &node->children, joining->flows[build_side].node);
    node->join = (struct plan_join){
        .kind = build_side == 0 ? swapped_kind(join->kind) : join->kind,
        .condition =
            joining->others.count > 0 ? expr_junction(arena, EXPR_AND, joining->others) : NULL,
        .mark_column = join->mark_column,
        .test = joining->test,
        .is_in = joining->is_in,
    };
    ARRAY_FOR_EACH (key, &joining->keys)
        ARRAY_PUSH(arena, &node->join.keys,
                   {key->sides[!build_side], key->sides[build_side], key->nulls_match});
    return node;
}

/* After an inner join, a column that equals a part of the partitioning holds it too. */
static struct partitioning widen_partitioning(const struct joining *joining, uint32_t side,
                                              bool is_by_fragment) {
    struct arena *arena = joining->distributor->arena;
    struct assignment_list equals = {0};
    ARRAY_FOR_EACH (key, &joining->keys) {
        const struct expr *other = expr_without_widening(key->sides[!side]);
        if (other->kind == EXPR_COLUMN)
            ARRAY_PUSH(arena, &equals, {other->column, key->sides[side]});
    }
    struct partitioning widened =
        partitioning_rename(arena, &joining->flows[side].partitioning, &equals, true);
    const struct partitioning *other = &joining->flows[!side].partitioning;
    for (uint32_t part = 0; is_by_fragment && other->count == widened.count && part < widened.count;
         part++)
        ARRAY_FOR_EACH (column, &other->items[part])
            id_list_add(arena, &widened.items[part], *column);
    return widened;
}

static struct flow combine(const struct joining *joining, const struct join_choice *choice) {
    enum join_kind kind = joining->node->join.kind;
    const struct flow *probe = &joining->flows[!choice->build_side],
                      *build = &joining->flows[choice->build_side];
    bool is_by_fragment = choice->method == METHOD_BY_FRAGMENT;
    struct flow flow = kind == JOIN_INNER ? *probe : joining->flows[0];
    flow.node = make_node(joining, choice->build_side);
    flow.is_broadcast = false;
    flow.is_volatile = probe->is_volatile || build->is_volatile;
    flow.reads_clusters = probe->reads_clusters || (is_by_fragment && build->reads_clusters);
    /* A thief builds its own table for a fragment, which must be the same as the victim's. */
    bool gives_build_rows = flow.node->join.kind >= JOIN_RIGHT;
    flow.can_run_by_unit = probe->can_run_by_unit && !gives_build_rows && !build->is_volatile;
    bool can_be_whole =
        probe->whole_rows > 0 && !gives_build_rows && (!is_by_fragment || build->whole_rows > 0);
    flow.whole_rows = can_be_whole ? probe->whole_rows + build->whole_rows : 0;
    if (kind == JOIN_INNER)
        flow.partitioning = widen_partitioning(joining, !choice->build_side, is_by_fragment);
    if (kind == JOIN_FULL) {
        flow.partitioning = (struct partitioning){0};
        flow.is_pruned = false;
    }
    if (kind == JOIN_INNER && is_by_fragment && build->is_pruned && !flow.is_pruned) {
        flow.is_pruned = true;
        flow.fragments = build->fragments;
    }
    return flow;
}

struct flow distribute_join(struct distributor *distributor, const struct logical *node,
                            struct flow left, struct flow right) {
    struct joining joining = {distributor, node, .flows = {left, right}};
    find_keys(&joining);
    struct join_choice choice = choose(&joining);
    bring_together(&joining, &choice);
    return combine(&joining, &choice);
}
