#include "sql/optimize/join_graph.h"

#include <math.h>

#include "sql/optimize/estimate.h"

#define LEAST_SHARE 1e-30

struct collector {
    struct optimizer *optimizer;
    struct arena *arena;
    struct join_graph graph;
    uint32_t join_count;
    struct expr_list conditions;
    struct column_set tested; /* What the conditions so far read. */
};

/* A scalar subquery's error for a second row must not come from rows that another join drops. */
static bool join_can_move(struct arena *arena, struct logical *node) {
    return node->kind == LOGICAL_JOIN && node->join.kind != JOIN_FULL && !node->join.is_dependent &&
           (node->join.kind != JOIN_SINGLE || node->join.conditions.count == 0) &&
           !node_is_volatile(arena, node);
}

bool join_graph_starts_at(struct arena *arena, struct logical *node) {
    return join_can_move(arena, node) ||
           (node->kind == LOGICAL_FILTER && join_can_move(arena, logical_left(node)) &&
            !node_is_volatile(arena, node));
}

static bool can_lift(struct collector *collector, struct logical *node) {
    if (node->kind != LOGICAL_PROJECT || node_is_volatile(collector->arena, node))
        return false;
    ARRAY_FOR_EACH (projection, &node->projections)
        if (projection->expr->arguments.count > 0 &&
            column_set_has(collector->tested, projection->column))
            return false;
    struct logical *child = logical_left(node);
    return join_graph_starts_at(collector->arena, child) || can_lift(collector, child);
}

static void note_tested(struct collector *collector, struct logical *node) {
    struct slot_list slots = logical_slots(collector->arena, node);
    ARRAY_FOR_EACH (slot, &slots)
        expr_add_columns(collector->arena, **slot, &collector->tested);
}

static void add_relation(struct collector *collector, struct logical **slot,
                         const struct logical_join *attachment) {
    struct arena *arena = collector->arena;
    struct join_relation relation = {.slot = slot};
    if (!attachment || join_gives_right(attachment->kind))
        relation.columns = logical_columns(arena, *slot);
    if (attachment && attachment->kind == JOIN_MARK)
        column_set_add(arena, &relation.columns, attachment->mark_column);
    if (attachment) {
        relation.attachment = arena_copy(arena, attachment, sizeof *attachment);
        relation.attachment->conditions = (struct expr_list){0};
        expr_list_append(arena, &relation.attachment->conditions, &attachment->conditions);
    }
    ARRAY_PUSH(arena, &collector->graph.relations, relation);
}

static void collect(struct collector *collector, struct logical **slot) {
    struct logical *node = *slot;
    bool has_room = collector->join_count + 1 < MAX_RELATIONS;
    if (has_room && can_lift(collector, node)) {
        ARRAY_PUSH(collector->arena, &collector->graph.projections, node);
        ARRAY_FOR_EACH (projection, &node->projections)
            if (column_set_has(collector->tested, projection->column))
                expr_add_columns(collector->arena, projection->expr, &collector->tested);
        collect(collector, &node->children.items[0]);
    } else if (!has_room || !join_graph_starts_at(collector->arena, node)) {
        add_relation(collector, slot, NULL);
    } else if (node->kind == LOGICAL_FILTER) {
        note_tested(collector, node);
        expr_list_append(collector->arena, &collector->conditions, &node->filters);
        collect(collector, &node->children.items[0]);
    } else {
        collector->join_count++;
        note_tested(collector, node);
        if (node->join.kind == JOIN_INNER)
            expr_list_append(collector->arena, &collector->conditions, &node->join.conditions);
        collect(collector, &node->children.items[0]);
        if (node->join.kind == JOIN_INNER)
            collect(collector, &node->children.items[1]);
        else
            add_relation(collector, &node->children.items[1], &node->join);
    }
}

relation_set join_graph_readers(const struct join_graph *graph, const struct expr *expr) {
    relation_set set = 0;
    for (uint32_t i = 0; expr->kind == EXPR_COLUMN && i < graph->relations.count; i++)
        if (column_set_has(graph->relations.items[i].columns, expr->column))
            return relation_bit(i);
    ARRAY_FOR_EACH (argument, &expr->arguments)
        set |= join_graph_readers(graph, *argument);
    return set;
}

int join_graph_class_of(const struct join_graph *graph, uint32_t column) {
    for (uint32_t i = 0; i < graph->classes.count; i++)
        ARRAY_FOR_EACH (member, &graph->classes.items[i].members)
            if (member->column == column)
                return (int)i;
    return -1;
}

static struct expr *below_projections(struct collector *collector, struct expr *expr) {
    ARRAY_FOR_EACH (projection, &collector->graph.projections)
        expr = expr_substitute(collector->arena, expr, &(*projection)->projections);
    return expr;
}

/* The column's class, which is new if it had none; or -1 if it cannot have one. */
static int class_for(struct collector *collector, struct expr *column) {
    struct join_graph *graph = &collector->graph;
    int found = join_graph_class_of(graph, column->column);
    relation_set set = join_graph_readers(graph, column);
    if (found >= 0 || set == 0 || graph->classes.count == MAX_CLASSES ||
        graph->relations.items[__builtin_ctzll(set)].attachment)
        return found;
    struct column_class class = {.relations = set};
    ARRAY_PUSH(collector->arena, &class.members,
               {(uint32_t)__builtin_ctzll(set), column->column,
                log(estimate_values(collector->optimizer, column).distinct)});
    ARRAY_PUSH(collector->arena, &graph->classes, class);
    return (int)graph->classes.count - 1;
}

static bool merge_classes(struct collector *collector, struct expr *condition) {
    struct join_graph *graph = &collector->graph;
    if (!expr_equates_columns(condition) ||
        __builtin_popcountll(join_graph_readers(graph, condition)) != 2)
        return false;
    int left = class_for(collector, expr_left(condition));
    int right = class_for(collector, expr_right(condition));
    if (left < 0 || right < 0)
        return false;
    if (left == right)
        return true;
    struct column_class *kept = &graph->classes.items[MIN(left, right)];
    struct column_class *merged = &graph->classes.items[MAX(left, right)];
    ARRAY_FOR_EACH (member, &merged->members)
        ARRAY_PUSH(collector->arena, &kept->members, *member);
    kept->relations |= merged->relations;
    *merged = graph->classes.items[--graph->classes.count];
    return true;
}

bool attachment_equates(const struct join_relation *relation, const struct expr *condition,
                        uint32_t *own, uint32_t *other) {
    struct arena scratch = {0};
    if (!expr_equates_columns(condition))
        return false;
    struct column_set columns = logical_columns(&scratch, *relation->slot);
    bool is_reversed = column_set_has(columns, expr_left(condition)->column);
    *own = condition->arguments.items[!is_reversed]->column;
    *other = condition->arguments.items[is_reversed]->column;
    bool is_across = column_set_has(columns, *own) && !column_set_has(columns, *other);
    arena_release(&scratch);
    return is_across;
}

static void settle_attachment(struct collector *collector, uint32_t number) {
    struct optimizer *optimizer = collector->optimizer;
    struct join_relation *relation = &collector->graph.relations.items[number];
    struct logical_join *join = relation->attachment;
    ARRAY_FOR_EACH (condition, &join->conditions) {
        uint32_t own, other;
        *condition = below_projections(collector, *condition);
        relation->needs |= join_graph_readers(&collector->graph, *condition);
        if (attachment_equates(relation, *condition, &own, &other))
            (void)class_for(collector, optimizer_column(optimizer, other));
    }
    if (join->test) {
        join->test = below_projections(collector, join->test);
        relation->needs |= join_graph_readers(&collector->graph, join->test);
    }
    relation->needs &= ~relation_bit(number);
    double factor =
        estimate_join_factor(optimizer, join, logical_columns(collector->arena, *relation->slot),
                             (*relation->slot)->rows);
    relation->log_rows = log(fmax(factor, LEAST_SHARE));
}

static const struct class_member *member_in(const struct column_class *class, uint32_t relation) {
    ARRAY_FOR_EACH (member, &class->members)
        if (member->relation == relation)
            return member;
    return NULL;
}

/* Two relations that share several classes most likely share one key of several columns, which has
 * no more values than the smaller has rows. */
static void correct_for_long_key(struct collector *collector, uint32_t first, uint32_t second) {
    relation_set both = relation_bit(first) | relation_bit(second);
    double values = 0, widest = 0, source_rows = INFINITY;
    ARRAY_FOR_EACH (class, &collector->graph.classes) {
        if (!relations_within(both, class->relations))
            continue;
        const struct class_member *pair[] = {member_in(class, first), member_in(class, second)};
        ASSERT(pair[0] && pair[1]);
        values += fmax(pair[0]->log_distinct, pair[1]->log_distinct);
        for (uint32_t i = 0; i < 2; i++) {
            widest = fmax(widest, pair[i]->log_distinct);
            source_rows =
                fmin(source_rows,
                     estimate_of_column(collector->optimizer, pair[i]->column)->source_rows);
        }
    }
    /* A key that has a value for each row of its table is whole without the other columns. */
    double limit = log(fmax(1, source_rows));
    if (values > limit && widest < limit - log(2))
        ARRAY_PUSH(collector->arena, &collector->graph.predicates, {NULL, both, values - limit});
}

struct join_graph join_graph_of(struct optimizer *optimizer, struct logical *root) {
    struct collector collector = {.optimizer = optimizer, .arena = optimizer->arena};
    struct join_graph *graph = &collector.graph;
    collect(&collector, &root);
    ARRAY_FOR_EACH (relation, &graph->relations)
        relation->log_rows = log(estimate_rows(optimizer, *relation->slot));
    for (uint32_t i = graph->projections.count; i-- > 0;)
        estimate_assignments(optimizer, &graph->projections.items[i]->projections);

    ARRAY_FOR_EACH (written, &collector.conditions) {
        struct expr *condition = below_projections(&collector, *written);
        relation_set readers = join_graph_readers(graph, condition);
        if (!merge_classes(&collector, condition))
            ARRAY_PUSH(collector.arena, &graph->predicates,
                       {condition, readers ? readers : relation_bit(0),
                        log(fmax(estimate_selectivity(optimizer, condition), LEAST_SHARE))});
    }
    for (uint32_t i = 0; i < graph->relations.count; i++) {
        if (graph->relations.items[i].attachment)
            settle_attachment(&collector, i);
        for (uint32_t earlier = 0; graph->classes.count > 1 && earlier < i; earlier++)
            correct_for_long_key(&collector, earlier, i);
    }
    return *graph;
}

double join_graph_rows(const struct join_graph *graph, relation_set set) {
    double log_rows = 0;
    for (relation_set left = set; left; left &= left - 1)
        log_rows += graph->relations.items[__builtin_ctzll(left)].log_rows;
    ARRAY_FOR_EACH (predicate, &graph->predicates)
        log_rows += relations_within(predicate->relations, set) ? predicate->log_share : 0;
    /* The member with the fewest values is taken to have no value that the others lack. */
    ARRAY_FOR_EACH (class, &graph->classes) {
        double fewest = INFINITY;
        ARRAY_FOR_EACH (member, &class->members) {
            if (set & relation_bit(member->relation)) {
                log_rows -= member->log_distinct;
                fewest = MIN(fewest, member->log_distinct);
            }
        }
        log_rows += set & class->relations ? fewest : 0;
    }
    return fmin(MAX_ESTIMATED_ROWS, fmax(1, exp(log_rows)));
}
