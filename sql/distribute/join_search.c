#include "sql/distribute/join_search.h"

#include <math.h>

#define MOST_SEARCHED_WHOLE 10

struct search {
    struct optimizer *optimizer;
    const struct join_graph *graph;
    struct join_tree *leaves;
    double widths[MAX_RELATIONS];             /* Of what the graph must give. */
    uint64_t attached_classes[MAX_RELATIONS]; /* Those that an attachment's keys equal. */
    double hot_shares[MAX_CLASSES][MAX_RELATIONS];
};

static uint32_t first_of(relation_set set) {
    return (uint32_t)__builtin_ctzll(set);
}

static const struct join_relation *attached_relation(const struct search *search,
                                                     const struct join_tree *tree) {
    const struct join_relation *relation =
        &search->graph->relations.items[first_of(tree->relations)];
    return !tree->sides[0] && relation->attachment ? relation : NULL;
}

static void connect(struct search *search, relation_set set) {
    for (relation_set left = set; left; left &= left - 1)
        search->leaves[first_of(left)].neighbours |= set;
}

/* The class that a column of the relation is in, or that its attachment sets it equal to. */
static int class_of(const struct search *search, const struct join_relation *relation,
                    uint32_t column) {
    if (!relation->attachment)
        return join_graph_class_of(search->graph, column);
    ARRAY_FOR_EACH (condition, &relation->attachment->conditions) {
        uint32_t own, other;
        if (attachment_equates(relation, *condition, &own, &other) && own == column)
            return join_graph_class_of(search->graph, other);
    }
    return -1;
}

static uint64_t placing_classes(const struct search *search, const struct join_relation *relation,
                                const struct flow *flow) {
    uint64_t classes = 0;
    ARRAY_FOR_EACH (part, &flow->partitioning) {
        int class = -1;
        for (uint32_t i = 0; class < 0 && i < part->count; i++)
            class = class_of(search, relation, part->items[i]);
        if (class < 0)
            return 0;
        classes |= (uint64_t)1 << class;
    }
    return flow->is_at_gateway ? 0 : classes;
}

static void add_leaf(struct search *search, uint32_t number, const struct flow *flow,
                     struct column_set needed) {
    struct optimizer *optimizer = search->optimizer;
    const struct join_relation *relation = &search->graph->relations.items[number];
    struct join_tree *leaf = &search->leaves[number];
    leaf->relations = relation_bit(number);
    leaf->side = flow_as_join_side(flow, estimate_width(optimizer, *relation->slot));
    leaf->placing_classes = placing_classes(search, relation, flow);
    search->widths[number] = estimate_columns_width(
        optimizer, column_set_intersection(optimizer->arena, needed, relation->columns));
    for (uint32_t i = 0; relation->attachment && i < relation->attachment->conditions.count; i++) {
        uint32_t own, other;
        if (!attachment_equates(relation, relation->attachment->conditions.items[i], &own, &other))
            continue;
        int class = join_graph_class_of(search->graph, other);
        if (class >= 0) {
            search->attached_classes[number] |= (uint64_t)1 << class;
            search->hot_shares[class][number] = estimate_of_column(optimizer, own)->hot_share;
        }
    }
    connect(search, relation->needs | leaf->relations);
}

static bool is_key(const struct join_graph *graph, const struct expr *condition,
                   relation_set left) {
    if (!expr_is_comparison(condition, COMPARE_EQUAL) &&
        !expr_is_comparison(condition, COMPARE_NOT_DISTINCT))
        return false;
    relation_set a = join_graph_readers(graph, expr_left(condition));
    relation_set b = join_graph_readers(graph, expr_right(condition));
    return (relations_within(a, left) && !(b & left)) || (relations_within(b, left) && !(a & left));
}

static bool has_other_keys(const struct search *search, const struct join_tree *const sides[2]) {
    const struct join_graph *graph = search->graph;
    const struct join_relation *attached = attached_relation(search, sides[1]);
    relation_set left = sides[0]->relations, right = sides[1]->relations;
    if (attached) {
        ARRAY_FOR_EACH (condition, &attached->attachment->conditions)
            if (is_key(graph, *condition, left))
                return true;
        return attached->attachment->test && is_key(graph, attached->attachment->test, left);
    }
    ARRAY_FOR_EACH (predicate, &graph->predicates)
        if (predicate->expr && relations_within(predicate->relations, left | right) &&
            predicate->relations & left && predicate->relations & right &&
            is_key(graph, predicate->expr, left))
            return true;
    return false;
}

static uint64_t classes_between(const struct search *search, relation_set a, relation_set b) {
    uint64_t classes = 0;
    for (uint32_t i = 0; i < search->graph->classes.count; i++) {
        relation_set members = search->graph->classes.items[i].relations;
        classes |= (uint64_t)(members & a && members & b) << i;
    }
    return classes;
}

static double hot_share(const struct search *search, uint64_t classes, relation_set set) {
    double coldest = 1;
    for (; classes; classes &= classes - 1) {
        double hottest = 0;
        for (relation_set left = set; left; left &= left - 1)
            hottest = MAX(hottest, search->hot_shares[first_of(classes)][first_of(left)]);
        coldest = MIN(coldest, hottest);
    }
    return coldest;
}

/* Says where the rows lie after the join, as distribute_join will leave them. */
static void place_result(struct join_tree *tree, const struct join_question *question,
                         const struct join_choice *choice, uint64_t keys) {
    const struct join_tree *probe = tree->sides[!choice->build_side];
    const struct join_tree *build = tree->sides[choice->build_side];
    bool is_by_fragment = choice->method == METHOD_BY_FRAGMENT;
    tree->side.is_at_gateway = choice->method == METHOD_AT_GATEWAY;
    tree->side.is_broadcast = false;
    tree->side.largest_share = choice->moves[!choice->build_side]
                                   ? question->sides[!choice->build_side].hot_share
                                   : probe->side.largest_share;
    bool is_whole = !tree->side.is_at_gateway && !choice->moves[0] && !choice->moves[1] &&
                    probe->side.whole_rows > 0 && (!is_by_fragment || build->side.whole_rows > 0);
    tree->side.whole_rows = is_whole ? probe->side.whole_rows + build->side.whole_rows : 0;
    if (tree->side.is_at_gateway || choice->spreads)
        tree->placing_classes = 0;
    else if (!choice->moves[!choice->build_side])
        tree->placing_classes = probe->placing_classes;
    else
        tree->placing_classes =
            choice->moves[choice->build_side] ? keys & -keys : build->placing_classes;
}

/* A tree of these relations, with its size but as yet no way to make it. */
static struct join_tree sized_tree(const struct search *search, const struct join_tree *left,
                                   const struct join_tree *right) {
    relation_set set = left->relations | right->relations;
    struct join_tree tree = {.relations = set,
                             .neighbours = left->neighbours | right->neighbours,
                             .side.rows = join_graph_rows(search->graph, set),
                             .cost = INFINITY};
    tree.side.width = __builtin_popcountll(classes_between(search, set, ~set));
    for (relation_set rest = set; rest; rest &= rest - 1)
        tree.side.width += search->widths[first_of(rest)];
    return tree;
}

/* Makes the tree this join of its relations, if that is cheaper than what it was. */
static void try_join(const struct search *search, struct join_tree *tree,
                     const struct join_tree *left, const struct join_tree *right) {
    if (left->cost + right->cost >= tree->cost)
        return;
    const struct join_tree *sides[] = {left, right};
    const struct join_relation *attached = attached_relation(search, right);
    uint64_t keys = attached ? search->attached_classes[first_of(right->relations)]
                             : classes_between(search, left->relations, right->relations);
    struct join_question question = {
        .kind = attached ? attached->attachment->kind : JOIN_INNER,
        .rows = tree->side.rows,
        .has_keys = keys != 0 || has_other_keys(search, sides),
        .needs_all_right = attached && attached->attachment->test,
    };
    for (uint32_t i = 0; i < 2; i++) {
        question.sides[i] = sides[i]->side;
        question.sides[i].is_aligned =
            sides[i]->placing_classes != 0 && (sides[i]->placing_classes & ~keys) == 0;
        question.sides[i].hot_share = keys ? hot_share(search, keys, sides[i]->relations) : 0;
    }
    question.is_co_located =
        question.sides[0].is_aligned && left->placing_classes == right->placing_classes;
    struct join_choice choice = join_choose(search->optimizer->context, &question);
    if (left->cost + right->cost + choice.cost >= tree->cost)
        return;
    tree->cost = left->cost + right->cost + choice.cost;
    tree->sides[0] = left;
    tree->sides[1] = right;
    place_result(tree, &question, &choice, keys);
}

static bool is_isolated(const struct join_tree *tree) {
    return relations_within(tree->neighbours, tree->relations);
}

/* Orders the two so that they can be joined, if they can. A product is allowed only on request, or
 * with a side that no condition ties to the rest. */
static bool can_join(const struct search *search, const struct join_tree *pair[2],
                     bool allows_product) {
    if (attached_relation(search, pair[0])) {
        const struct join_tree *attached = pair[0];
        pair[0] = pair[1];
        pair[1] = attached;
    }
    const struct join_relation *attached = attached_relation(search, pair[1]);
    if (attached)
        return !attached_relation(search, pair[0]) &&
               relations_within(attached->needs, pair[0]->relations);
    return allows_product || pair[0]->neighbours & pair[1]->relations || is_isolated(pair[0]) ||
           is_isolated(pair[1]);
}

/* Finds the best tree of each set of relations from those of its subsets. */
static const struct join_tree *search_whole(struct search *search) {
    struct arena *arena = search->optimizer->arena;
    relation_set all = join_graph_all(search->graph);
    struct join_tree **best = ARENA_ARRAY(arena, struct join_tree *, all + 1);
    for (relation_set set = 1; set <= all; set++) {
        relation_set rest = set & (set - 1);
        if (rest == 0)
            best[set] = &search->leaves[first_of(set)];
        for (relation_set right = rest; right; right = (right - 1) & rest) {
            const struct join_tree *pair[] = {best[set ^ right], best[right]};
            if (!pair[0] || !pair[1] || !can_join(search, pair, false))
                continue;
            if (!best[set]) {
                best[set] = ARENA_NEW(arena, struct join_tree);
                *best[set] = sized_tree(search, pair[0], pair[1]);
            }
            try_join(search, best[set], pair[0], pair[1]);
        }
    }
    return best[all];
}

/* Of all joins of two of the trees, the one with the fewest rows; its cost is infinite if none. */
static struct join_tree smallest_join(const struct search *search,
                                      const struct join_tree *const *trees, uint32_t count,
                                      bool allows_product) {
    struct join_tree best = {.side.rows = INFINITY, .cost = INFINITY};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = i + 1; k < count; k++) {
            const struct join_tree *pair[] = {trees[i], trees[k]};
            if (!can_join(search, pair, allows_product))
                continue;
            struct join_tree tree = sized_tree(search, pair[0], pair[1]);
            if (tree.side.rows <= best.side.rows)
                try_join(search, &tree, pair[0], pair[1]);
            if (tree.sides[0] && (tree.side.rows < best.side.rows || tree.cost < best.cost))
                best = tree;
        }
    }
    return best;
}

static const struct join_tree *search_greedily(struct search *search) {
    const struct join_tree *trees[MAX_RELATIONS] = {0};
    uint32_t count = search->graph->relations.count;
    for (uint32_t i = 0; i < count; i++)
        trees[i] = &search->leaves[i];
    while (count > 1) {
        struct join_tree joined = smallest_join(search, trees, count, false);
        if (!joined.sides[0])
            joined = smallest_join(search, trees, count, true);
        ASSERT(joined.sides[0]);
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++)
            if (!(trees[i]->relations & joined.relations))
                trees[kept++] = trees[i];
        trees[kept] = arena_copy(search->optimizer->arena, &joined, sizeof joined);
        count = kept + 1;
    }
    return trees[0];
}

const struct join_tree *join_search(struct optimizer *optimizer, const struct join_graph *graph,
                                    const struct flow *flows, struct column_set needed) {
    struct search *search = ARENA_NEW(optimizer->arena, struct search);
    search->optimizer = optimizer;
    search->graph = graph;
    search->leaves = ARENA_ARRAY(optimizer->arena, struct join_tree, graph->relations.count);
    for (uint32_t i = 0; i < graph->relations.count; i++)
        add_leaf(search, i, &flows[i], needed);
    for (uint32_t i = 0; i < graph->classes.count; i++) {
        connect(search, graph->classes.items[i].relations);
        ARRAY_FOR_EACH (member, &graph->classes.items[i].members)
            search->hot_shares[i][member->relation] =
                estimate_of_column(optimizer, member->column)->hot_share;
    }
    ARRAY_FOR_EACH (predicate, &graph->predicates)
        connect(search, predicate->relations);
    const struct join_tree *best =
        graph->relations.count <= MOST_SEARCHED_WHOLE ? search_whole(search) : NULL;
    return best ? best : search_greedily(search);
}
