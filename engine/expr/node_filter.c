/* engine/expr/node_filter.c: runs boolean nodes straight into masks. */
#include "engine/expr/node.h"

void mask_keep_truth(const struct kernel_run *run, uint8_t *mask, const struct vector *truths,
                     bool wanted) {
    test_range(run, truths, (struct range){wanted, wanted, false}, mask);
    mask_keep_nulls(run, mask, truths, false);
}

static void test_distinct(const struct kernel_run *run, enum comparison comparison,
                          const struct vector *sides, uint8_t *mask) {
    uint8_t *holds = mask_copy(run, mask);
    test_comparison(run, comparison, &sides[0], &sides[1], holds);
    for (uint32_t i = 0; i < run->count; i++) {
        bool left = vector_is_null(&sides[0], i), right = vector_is_null(&sides[1], i);
        mask[i] &= left || right ? (left != right) == (comparison == COMPARE_DISTINCT) : holds[i];
    }
}

/* Runs a comparison, IN or IS NULL. Leaves the rows in which an operand is NULL to the caller, and
 * gives it the operands that matter for that. */
static int run_test(const struct node_rows *frame, struct node *node, bool wanted, uint8_t *mask,
                    struct vector operands[static 2]) {
    const struct kernel_run *run = &frame->run;
    const struct expr *expr = node->expr;
    operands[1].nulls = NULL;
    if (expr->kind == EXPR_IS_NULL) {
        PROPAGATE(node_evaluate(frame, node->arguments[0], operands));
        mask_keep_nulls(run, mask, operands, wanted);
        operands[0].nulls = NULL;
        return 0;
    }
    PROPAGATE(node_evaluate_plain(frame, node->arguments[0], &operands[0]));
    if (expr->kind == EXPR_IN) {
        if (node->has_null_member && !wanted)
            memset(mask, 0, run->count);
        test_membership(run, node->members, operands, wanted, mask);
        return 0;
    }
    PROPAGATE(node_evaluate_plain(frame, node->arguments[1], &operands[1]));
    enum comparison comparison = wanted ? expr->comparison : comparison_negate(expr->comparison);
    if (comparison >= COMPARE_DISTINCT && (operands[0].nulls || operands[1].nulls)) {
        test_distinct(run, comparison, operands, mask);
        operands[0].nulls = operands[1].nulls = NULL;
    } else {
        test_comparison(run, comparison, &operands[0], &operands[1], mask);
    }
    return 0;
}

int node_evaluate_test(const struct node_rows *frame, struct node *node, struct vector *out) {
    const struct kernel_run *run = &frame->run;
    struct vector operands[2];
    *out = mask_as_vector(mask_filled(run, true));
    PROPAGATE(run_test(frame, node, true, out->values, operands));
    if (node->has_null_member) {
        out->nulls = mask_filled(run, true);
        mask_keep(run, out->nulls, out->values, false);
    }
    vector_add_nulls(run, out, &operands[0]);
    vector_add_nulls(run, out, &operands[1]);
    return 0;
}

static int filter_all_rows(const struct node_rows *frame, struct node *node, bool wanted,
                           uint8_t *mask) {
    enum expr_kind kind = node->expr->kind;
    struct vector operands[2];
    if (kind == EXPR_COMPARE || kind == EXPR_IN || kind == EXPR_IS_NULL) {
        PROPAGATE(run_test(frame, node, wanted, mask, operands));
        mask_keep_nulls(&frame->run, mask, &operands[0], false);
        mask_keep_nulls(&frame->run, mask, &operands[1], false);
    } else {
        PROPAGATE(node_evaluate(frame, node, operands));
        mask_keep_truth(&frame->run, mask, operands, wanted);
    }
    return 0;
}

static int filter_leaf(const struct node_rows *frame, struct node *node, bool wanted,
                       uint8_t *mask) {
    if (node->is_cheap && filter_all_rows(frame, node, wanted, mask) == 0)
        return 0;
    node->is_cheap = false;
    if (!mask_has(&frame->run, mask, false))
        return filter_all_rows(frame, node, wanted, mask);
    if (!mask_has(&frame->run, mask, true))
        return 0;

    struct node_rows part = frame_select(frame, mask);
    uint8_t *kept = mask_filled(&part.run, true);
    PROPAGATE(filter_all_rows(&part, node, wanted, kept));
    for (uint32_t i = 0, place = 0; place < part.run.count; i++) {
        uint8_t was_set = mask[i];
        mask[i] &= kept[place];
        place += was_set;
    }
    return 0;
}

/* Whether it is <, <=, > or >= with a constant in an integer layout. */
static bool is_bound(const struct node *node) {
    const struct expr *expr = node->expr;
    if (expr->kind != EXPR_COMPARE || expr->comparison == comparison_mirror(expr->comparison))
        return false;
    const struct node *right = node->arguments[1];
    return node->is_cheap && right->expr->kind == EXPR_CONSTANT && !right->result.nulls &&
           layout_is_integer(right->result.layout);
}

/* Tests two bounds on one operand in one pass. False if that is not what the two nodes are. */
static bool filter_between(const struct node_rows *frame, struct node *const *pair, uint8_t *mask) {
    struct vector operand;
    if (!is_bound(pair[0]) || !is_bound(pair[1]) ||
        pair[0]->arguments[0] != pair[1]->arguments[0] ||
        node_evaluate(frame, pair[0]->arguments[0], &operand) != 0 ||
        !layout_is_integer(operand.layout))
        return false;
    struct range both = {INT128_MIN, INT128_MAX, false};
    for (int i = 0; i < 2; i++) {
        struct range range = range_of(operand.scale, pair[i]->expr->comparison,
                                      &pair[i]->arguments[1]->expr->constant);
        both.low = MAX(both.low, range.low);
        both.high = MIN(both.high, range.high);
    }
    test_range(&frame->run, &operand, both, mask);
    mask_keep_nulls(&frame->run, mask, &operand, false);
    return true;
}

static int filter_by_all(const struct node_rows *frame, struct node *node, bool wanted,
                         uint8_t *mask) {
    for (uint32_t i = 0; i < node->argument_count && mask_has(&frame->run, mask, true); i++) {
        if (wanted && i + 1 < node->argument_count &&
            filter_between(frame, node->arguments + i, mask))
            i++;
        else
            PROPAGATE(node_filter(frame, node->arguments[i], wanted, mask));
    }
    return 0;
}

static int filter_by_any(const struct node_rows *frame, struct node *node, bool wanted,
                         uint8_t *mask) {
    const struct kernel_run *run = &frame->run;
    uint8_t *open = mask_copy(run, mask), *passed = arena_take(run->arena, run->count);
    for (uint32_t i = 0; i < node->argument_count && mask_has(run, open, true); i++) {
        memcpy(passed, open, run->count);
        PROPAGATE(node_filter(frame, node->arguments[i], wanted, passed));
        mask_keep(run, open, passed, false);
    }
    mask_keep(run, mask, open, false);
    return 0;
}

static int filter_by_codes(const struct node_rows *frame, struct node *node,
                           const struct vector *results, bool wanted, uint8_t *mask) {
    struct vector codes;
    PROPAGATE(node_entry_codes(frame, node, &codes));
    if (results->nulls || results->layout != LAYOUT_I8) {
        struct vector truths = gather_entry_results(&frame->run, results, &codes);
        mask_keep_truth(&frame->run, mask, &truths, wanted);
    } else {
        test_lookup(&frame->run, &codes, results->values, wanted, mask);
        mask_keep_nulls(&frame->run, mask, &codes, false);
    }
    return 0;
}

int node_filter(const struct node_rows *frame, struct node *node, bool wanted, uint8_t *mask) {
    enum expr_kind kind = node->expr->kind;
    const struct vector *entry_results = node_entry_results(frame, node);
    if (entry_results)
        return filter_by_codes(frame, node, entry_results, wanted, mask);
    if (kind == EXPR_NOT)
        return node_filter(frame, node->arguments[0], !wanted, mask);
    if (kind == EXPR_AND || kind == EXPR_OR)
        return ((kind == EXPR_AND) == wanted ? filter_by_all : filter_by_any)(frame, node, wanted,
                                                                              mask);
    return filter_leaf(frame, node, wanted, mask);
}
