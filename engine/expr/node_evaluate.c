/* engine/expr/node_evaluate.c: runs nodes for their values. */
#include "engine/expr/node.h"

struct node_rows frame_select(const struct node_rows *frame, const uint8_t *mask) {
    struct node_rows part = *frame;
    uint32_t *rows = arena_take(frame->run.arena, frame->run.count * sizeof *rows), count = 0;
    for (uint32_t i = 0; i < frame->run.count; i++) {
        rows[count] = frame->rows ? frame->rows[i] : i;
        count += mask[i];
    }
    part.run.count = count;
    part.rows = rows;
    part.id = ++frame->program->last_frame_id;
    return part;
}

static struct vector read_column(const struct node_rows *frame, uint32_t id) {
    if (!frame->rows)
        return frame->entries ? *frame->entries : *batch_column(frame->batch, id);
    struct batch_column column =
        frame->entries ? (struct batch_column){*frame->entries, NULL} : frame->batch->columns[id];
    const uint32_t *rows = frame->rows;
    if (column.rows) {
        uint32_t *composed = arena_take(frame->run.arena, frame->run.count * sizeof *composed);
        slots_copy(composed, column.rows, LAYOUT_I32, rows, frame->run.count);
        rows = composed;
    }
    return vector_gather(&column.source, rows, frame->run.count, frame->run.arena);
}

/* Of a call or a cast. One row stands for all if every argument is constant. */
static int evaluate_rows(const struct node_rows *frame, const struct node *node,
                         const struct vector *arguments, bool is_constant, struct vector *out) {
    const struct expr *expr = node->expr;
    struct arena *arena = frame->run.arena;
    uint32_t count = is_constant ? 1 : frame->run.count;
    struct value *results = arena_take(arena, count * sizeof *results);
    struct value *values = arena_take(arena, node->argument_count * sizeof *values);
    for (uint32_t row = 0; row < count; row++) {
        if (expr->kind == EXPR_CAST) {
            results[row] = vector_get(arguments, row);
            PROPAGATE(cast_value(expr->zone, arguments->type, expr->type, expr->is_explicit,
                                 &results[row], arena, frame->err));
            continue;
        }
        for (uint32_t i = 0; i < node->argument_count; i++)
            if (row == 0 || !arguments[i].is_constant)
                values[i] = vector_get(&arguments[i], row);
        PROPAGATE(function_call(expr, values, arena, &results[row], frame->err));
    }
    *out = vector_from_values(expr->type.id, results, count, arena);
    out->is_constant = is_constant;
    return 0;
}

static int evaluate_call(const struct node_rows *frame, struct node *node, struct vector *out) {
    const struct function *function = node->expr->function;
    struct vector *arguments =
        arena_take(frame->run.arena, node->argument_count * sizeof *arguments);
    bool is_constant = !function->is_volatile;
    for (uint32_t i = 0; i < node->argument_count; i++) {
        PROPAGATE(node_evaluate_plain(frame, node->arguments[i], &arguments[i]));
        is_constant &= arguments[i].is_constant;
    }
    if (is_constant)
        return evaluate_rows(frame, node, arguments, true, out);
    if (!function->kernel || node->expr->zone ||
        !function->kernel(&frame->run, function, arguments, out)) {
        node_note_costly(node, frame->program->arena);
        return evaluate_rows(frame, node, arguments, false, out);
    }
    for (uint32_t i = 0; i < node->argument_count; i++)
        vector_add_nulls(&frame->run, out, &arguments[i]);
    return 0;
}

static int evaluate_cast(const struct node_rows *frame, struct node *node, struct vector *out) {
    struct vector operand;
    PROPAGATE(node_evaluate(frame, node->arguments[0], &operand));
    if (!operand.is_constant && !node->expr->zone &&
        cast_kernel(&frame->run, &operand, node->expr->type, out))
        return 0;
    return evaluate_rows(frame, node, &operand, operand.is_constant, out);
}

static int evaluate_not(const struct node_rows *frame, struct node *node, struct vector *out) {
    struct vector operand;
    PROPAGATE(node_evaluate(frame, node->arguments[0], &operand));
    *out = mask_as_vector(mask_filled(&frame->run, true));
    mask_keep_truth(&frame->run, out->values, &operand, false);
    vector_add_nulls(&frame->run, out, &operand);
    return 0;
}

static int evaluate_connective(const struct node_rows *frame, struct node *node,
                               struct vector *out) {
    const struct kernel_run *run = &frame->run;
    bool decisive = node->expr->kind == EXPR_OR;
    uint8_t *open = mask_filled(run, true), *decided = mask_filled(run, true), *known = NULL;
    for (uint32_t i = 0; i < node->argument_count && mask_has(run, open, true); i++) {
        struct vector operand;
        PROPAGATE(node_evaluate_where(frame, node->arguments[i], open, &operand));
        memcpy(decided, open, run->count);
        mask_keep_truth(run, decided, &operand, decisive);
        mask_keep(run, open, decided, false);
        if (operand.nulls) {
            known = known ? known : mask_filled(run, true);
            mask_keep_nulls(run, known, &operand, false);
        }
    }
    *out = mask_as_vector(mask_filled(run, true));
    mask_keep(run, out->values, open, !decisive);
    if (known) {
        mask_keep(run, open, known, false);
        out->nulls = open;
    }
    return 0;
}

/* The rows that no branch has taken yet, and the branches so far. */
struct choice {
    uint8_t *open;
    ARRAY(struct branch) branches;
};

static void add_branch(const struct kernel_run *run, struct choice *choice, struct vector values,
                       const uint8_t *taken) {
    ARRAY_PUSH(run->arena, &choice->branches, {values, mask_copy(run, taken)});
    mask_keep(run, choice->open, taken, false);
}

/* Tries the arm of a CASE, or the argument of a COALESCE, that starts at this argument. */
static int try_arm(const struct node_rows *frame, struct node *node, uint32_t first,
                   struct choice *choice, uint8_t *taken) {
    const struct kernel_run *run = &frame->run;
    bool is_last = first + 1 == node->argument_count, is_case = node->expr->kind == EXPR_CASE;
    struct vector values;
    memcpy(taken, choice->open, run->count);
    if (is_case && !is_last)
        PROPAGATE(node_filter(frame, node->arguments[first++], true, taken));
    if (!mask_has(run, taken, true))
        return 0;
    PROPAGATE(node_evaluate_where(frame, node->arguments[first], taken, &values));
    if (!is_case && !is_last)
        mask_keep_nulls(run, taken, &values, false);
    if (mask_has(run, taken, true))
        add_branch(run, choice, values, taken);
    return 0;
}

static int evaluate_choice(const struct node_rows *frame, struct node *node, struct vector *out) {
    const struct kernel_run *run = &frame->run;
    struct choice choice = {.open = mask_filled(run, true)};
    uint8_t *taken = arena_take(run->arena, run->count);
    uint32_t step = node->expr->kind == EXPR_CASE ? 2 : 1;
    for (uint32_t i = 0; i < node->argument_count && mask_has(run, choice.open, true); i += step)
        PROPAGATE(try_arm(frame, node, i, &choice, taken));
    *out = choice.branches.count == 1
               ? choice.branches.items[0].values
               : blend_branches(run, node->expr->type.id, choice.branches.items,
                                choice.branches.count);
    out->type = node->expr->type.id;
    return 0;
}

static int evaluate_afresh(const struct node_rows *frame, struct node *node, struct vector *out) {
    const struct vector *entry_results = node_entry_results(frame, node);
    if (entry_results) {
        struct vector codes;
        PROPAGATE(node_entry_codes(frame, node, &codes));
        *out = gather_entry_results(&frame->run, entry_results, &codes);
        return 0;
    }
    switch (node->expr->kind) {
    case EXPR_COLUMN:
        *out = read_column(frame, node->expr->column);
        out->type = node->expr->type.id;
        return 0;
    case EXPR_CALL:
        return evaluate_call(frame, node, out);
    case EXPR_CAST:
        return evaluate_cast(frame, node, out);
    case EXPR_NOT:
        return evaluate_not(frame, node, out);
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_connective(frame, node, out);
    case EXPR_CASE:
    case EXPR_COALESCE:
        return evaluate_choice(frame, node, out);
    default:
        return node_evaluate_test(frame, node, out);
    }
}

int node_evaluate(const struct node_rows *frame, struct node *node, struct vector *out) {
    if (node->expr->kind == EXPR_CONSTANT || node->frame_id == frame->id) {
        *out = node->result;
        return 0;
    }
    PROPAGATE(evaluate_afresh(frame, node, out));
    node->result = *out;
    node->frame_id = frame->id;
    return 0;
}

int node_evaluate_plain(const struct node_rows *frame, struct node *node, struct vector *out) {
    PROPAGATE(node_evaluate(frame, node, out));
    if (out->dictionary)
        *out = vector_flatten(out, frame->run.count, frame->run.arena);
    return 0;
}

int node_evaluate_where(const struct node_rows *frame, struct node *node, const uint8_t *mask,
                        struct vector *out) {
    const struct kernel_run *run = &frame->run;
    if (!mask_has(run, mask, false))
        return node_evaluate(frame, node, out);
    if (node->is_cheap && node_evaluate(frame, node, out) == 0)
        return 0;
    node->is_cheap = false;

    struct node_rows part = frame_select(frame, mask);
    PROPAGATE(node_evaluate(&part, node, out));
    uint32_t *places = arena_take(run->arena, run->count * sizeof *places), place = 0;
    for (uint32_t i = 0; i < run->count; i++) {
        places[i] = mask[i] ? place : 0;
        place += mask[i];
    }
    *out = vector_gather(out, places, run->count, run->arena);
    return 0;
}
