/* engine/expr/program.c: compiles expressions into nodes, of which no two are alike. */
#include "engine/expr/program.h"

#include "base/hash.h"
#include "engine/expr/node.h"
#include "engine/expr/pace.h"
#include "types/datetime.h"
#include "types/hashing.h"

struct compiler {
    struct arena *arena;
    const struct value *parameters;
    struct node **buckets;
    size_t bucket_count;
    struct id_list columns;
    bool makes_text;
};

/* How many of its arguments become nodes: the members after IN do not. */
static uint32_t operand_count(const struct expr *expr) {
    return expr->kind == EXPR_IN ? 1 : expr->arguments.count;
}

static size_t count_nodes(const struct expr *expr) {
    size_t count = 1;
    for (uint32_t i = 0; i < operand_count(expr); i++)
        count += count_nodes(expr->arguments.items[i]);
    return count;
}

static uint64_t hash_node(const struct expr *expr, struct node *const *arguments) {
    uint64_t hash = expr->kind == EXPR_CONSTANT ? value_hash(expr->type.id, &expr->constant)
                    : expr->kind == EXPR_COLUMN ? expr->column
                                                : expr->kind;
    for (uint32_t i = 0; i < operand_count(expr); i++)
        hash = hash_mix(hash + (uintptr_t)arguments[i]);
    return hash;
}

static bool is_alike(const struct node *node, const struct expr *expr,
                     struct node *const *arguments) {
    return !node->is_volatile && expr_heads_equal(node->expr, expr) &&
           memcmp(node->arguments, arguments, node->argument_count * sizeof(struct node *)) == 0 &&
           (expr->kind != EXPR_IN || expr_equal(node->expr, expr));
}

static bool is_text(const struct expr *expr) {
    return type_info(expr->type.id)->layout == LAYOUT_TEXT;
}

static bool only_renames(const struct node *node) {
    return node->expr->kind == EXPR_CAST && !node->expr->zone &&
           cast_keeps_slots(node->arguments[0]->expr->type.id, node->expr->type);
}

/* Whether its own work takes no more than a few cycles a row. */
static bool is_cheap(const struct node *node) {
    const struct expr *expr = node->expr;
    if (expr->zone)
        return false;
    if (expr->kind == EXPR_CAST)
        return only_renames(node) || !(is_text(expr) || is_text(node->arguments[0]->expr));
    if (expr->kind != EXPR_CALL)
        return true;
    const struct node *first = node->argument_count > 0 ? node->arguments[0] : NULL;
    return expr->function->kernel && !(first && first->column && is_text(first->expr));
}

static bool is_strict(const struct node *node) {
    const struct expr *expr = node->expr;
    uint32_t strict_count = 0;
    for (uint32_t i = 0; i < node->argument_count; i++)
        strict_count += node->arguments[i]->is_strict;
    switch (expr->kind) {
    case EXPR_COLUMN:
        return true;
    case EXPR_CALL:
        return strict_count > 0 && !expr->function->takes_nulls;
    case EXPR_COMPARE:
        return strict_count > 0 && expr->comparison < COMPARE_DISTINCT;
    case EXPR_IS_NULL:
        return false;
    default:
        return strict_count > 0 && strict_count == node->argument_count;
    }
}

static void derive_properties(struct node *node) {
    node->column = node->expr->kind == EXPR_COLUMN ? node : NULL;
    node->is_volatile = node->expr->kind == EXPR_CALL && node->expr->function->is_volatile;
    node->is_cheap = is_cheap(node);
    node->is_strict = is_strict(node);
    for (uint32_t i = 0; i < node->argument_count; i++) {
        const struct node *argument = node->arguments[i];
        node->column = node->column ? node->column : argument->column;
        node->reads_many_columns |=
            argument->reads_many_columns || (argument->column && argument->column != node->column);
        node->is_volatile |= argument->is_volatile;
        node->is_cheap &= argument->is_cheap;
    }
}

static bool gains_from_entries(const struct node *node) {
    if (!node->is_strict || !node->column || node->column == node || node->reads_many_columns ||
        node->is_volatile)
        return false;
    return is_text(node->column->expr) ? !only_renames(node) : !node->is_cheap;
}

void node_note_costly(struct node *node, struct arena *arena) {
    node->is_cheap = false;
    if (!node->entry_cache && gains_from_entries(node))
        node->entry_cache = entry_cache_create(arena);
}

static void prepare_members(struct node *node, struct arena *arena) {
    const struct expr_list *list = &node->expr->arguments;
    struct value *members = ARENA_ARRAY(arena, struct value, list->count);
    uint32_t count = 0;
    for (uint32_t i = 1; i < list->count; i++) {
        members[count] = list->items[i]->constant;
        node->has_null_member |= members[count].is_null;
        count += !members[count].is_null;
    }
    node->members = member_set_create(list->items[0]->type.id, members, count, arena);
}

static struct node *intern(struct compiler *compiler, const struct expr *expr,
                           struct node **arguments) {
    struct node **bucket = &compiler->buckets[hash_node(expr, arguments) % compiler->bucket_count];
    for (struct node *node = *bucket; node; node = node->next_in_bucket)
        if (is_alike(node, expr, arguments))
            return node;

    struct node *node = ARENA_NEW(compiler->arena, struct node);
    *node = (struct node){expr, arguments, operand_count(expr), .next_in_bucket = *bucket};
    *bucket = node;
    derive_properties(node);
    if (expr->kind == EXPR_CONSTANT) {
        /* A copy is surely padded. */
        struct value copy = value_copy(expr->type.id, &expr->constant, compiler->arena);
        node->result = vector_constant(expr->type.id, &copy, compiler->arena);
    } else if (expr->kind == EXPR_IN) {
        prepare_members(node, compiler->arena);
    } else if (expr->kind == EXPR_COLUMN) {
        ARRAY_PUSH(compiler->arena, &compiler->columns, expr->column);
    } else if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST) {
        compiler->makes_text |= is_text(expr) && !only_renames(node);
    }
    if (gains_from_entries(node))
        node->entry_cache = entry_cache_create(compiler->arena);
    return node;
}

static struct node *intern_constant(struct compiler *compiler, struct type type,
                                    struct value value) {
    return intern(compiler, expr_constant(compiler->arena, type, value),
                  ARENA_ARRAY(compiler->arena, struct node *, 0));
}

/* Turns a date that is cast to meet a timestamp constant back into a date that meets a date. */
static void compare_as_dates(struct compiler *compiler, enum comparison comparison,
                             struct node **sides) {
    const struct expr *cast = sides[0]->expr, *constant = sides[1]->expr;
    if (cast->kind != EXPR_CAST || cast->zone || !type_is_timestamp(cast->type.id) ||
        cast->arguments.items[0]->type.id != TYPE_DATE || constant->kind != EXPR_CONSTANT ||
        constant->constant.is_null)
        return;
    int64_t timestamp = (int64_t)constant->constant.integer;
    int32_t date = timestamp_to_date(timestamp);
    bool is_between_days = date_is_finite(date) && timestamp % MICROS_PER_DAY != 0;
    if (is_between_days && comparison == comparison_mirror(comparison))
        return;
    date += is_between_days && (comparison == COMPARE_LESS || comparison == COMPARE_GREATER_EQUAL);
    sides[0] = sides[0]->arguments[0];
    sides[1] = intern_constant(compiler, type_of(TYPE_DATE), (struct value){.integer = date});
}

/* Puts a constant on the right. */
static struct node *intern_comparison(struct compiler *compiler, const struct expr *expr,
                                      struct node **sides) {
    if (sides[0]->expr->kind == EXPR_CONSTANT) {
        struct node *constant = sides[0];
        sides[0] = sides[1];
        sides[1] = constant;
        expr = expr_compare(compiler->arena, comparison_mirror(expr->comparison),
                            expr->arguments.items[1], expr->arguments.items[0]);
    }
    compare_as_dates(compiler, expr->comparison, sides);
    return intern(compiler, expr, sides);
}

static struct node *compile(struct compiler *compiler, const struct expr *expr) {
    struct node **arguments = ARENA_ARRAY(compiler->arena, struct node *, operand_count(expr));
    bool is_constant = expr->kind != EXPR_COLUMN && expr->kind != EXPR_CONSTANT &&
                       !(expr->kind == EXPR_CALL && expr->function->is_volatile);
    for (uint32_t i = 0; i < operand_count(expr); i++) {
        arguments[i] = compile(compiler, expr->arguments.items[i]);
        is_constant &= !arguments[i]->column && !arguments[i]->is_volatile;
    }
    struct value value;
    if (is_constant && expr_precompute(expr, compiler->parameters, compiler->arena, &value))
        return intern_constant(compiler, expr->type, value);
    return (expr->kind == EXPR_COMPARE ? intern_comparison : intern)(compiler, expr, arguments);
}

struct program *program_compile(struct expr *const *exprs, uint32_t count,
                                const struct program_context *context, struct arena *arena) {
    struct compiler compiler = {arena, context->parameters, .bucket_count = 1};
    for (uint32_t i = 0; i < count; i++)
        compiler.bucket_count += count_nodes(exprs[i]);
    compiler.buckets = ARENA_ARRAY(arena, struct node *, compiler.bucket_count);

    struct program *program = ARENA_NEW(arena, struct program);
    *program = (struct program){ARENA_ARRAY(arena, struct node *, count), count, context->isa,
                                .arena = arena};
    for (uint32_t i = 0; i < count; i++)
        program->roots[i] = compile(&compiler, exprs[i]);
    program->columns = compiler.columns;
    program->makes_text = compiler.makes_text;
    program->pace = compiler.makes_text ? PACE_FIRST_ROWS : VECTOR_ROWS;
    return program;
}

static bool narrow_bounds(const struct node *node, uint8_t scale, struct range *range) {
    const struct expr *expr = node->expr;
    if (expr->kind == EXPR_AND) {
        for (uint32_t i = 0; i < node->argument_count; i++)
            if (!narrow_bounds(node->arguments[i], scale, range))
                return false;
        return true;
    }
    if (expr->kind != EXPR_COMPARE || expr->comparison >= COMPARE_DISTINCT ||
        expr->comparison == COMPARE_NOT_EQUAL)
        return false;
    const struct node *right = node->arguments[1];
    if (node->arguments[0]->expr->kind != EXPR_COLUMN || right->expr->kind != EXPR_CONSTANT ||
        right->result.nulls || !layout_is_integer(right->result.layout))
        return false;
    struct range own = range_of(scale, expr->comparison, &right->expr->constant);
    range->low = MAX(range->low, own.low);
    range->high = MIN(range->high, own.high);
    return true;
}

bool program_bounds(const struct program *program, uint8_t scale, int128 *low, int128 *high) {
    struct range range = {INT128_MIN, INT128_MAX, false};
    bool is_range =
        !program->roots[0]->reads_many_columns && narrow_bounds(program->roots[0], scale, &range);
    *low = range.low;
    *high = range.high;
    return is_range;
}

static struct node_rows frame_of(struct program *program, struct batch *batch, struct error *err) {
    return (struct node_rows){.run = {program->isa, batch->count, batch->arena},
                              .program = program,
                              .batch = batch,
                              .id = ++program->last_frame_id,
                              .err = err};
}

bool program_makes_text(const struct program *program) {
    return program->makes_text;
}

uint32_t program_pace(const struct program *program) {
    return program->pace;
}

static void adjust_pace(struct program *program, const struct batch *batch, size_t used_before) {
    if (program->makes_text && batch->count > 0)
        program->pace =
            pace_adjusted(program->pace, batch->count, arena_used(batch->arena) - used_before);
}

int program_run(struct program *program, struct batch *batch, struct vector *out,
                struct error *err) {
    struct node_rows frame = frame_of(program, batch, err);
    size_t used = arena_used(batch->arena);
    for (uint32_t i = 0; i < program->root_count; i++) {
        if (batch->count > 0)
            PROPAGATE(node_evaluate(&frame, program->roots[i], &out[i]));
        else
            out[i] = vector_from_values(program->roots[i]->expr->type.id, NULL, 0, batch->arena);
    }
    adjust_pace(program, batch, used);
    return 0;
}

static int filter_at_once(struct program *program, struct batch *batch, uint8_t *mask,
                          struct error *err) {
    struct node_rows frame = frame_of(program, batch, err);
    size_t used = arena_used(batch->arena);
    PROPAGATE(node_filter(&frame, program->roots[0], true, mask));
    adjust_pace(program, batch, used);
    return 0;
}

static int filter_in_slices(struct program *program, const struct batch *batch, uint8_t *mask,
                            struct error *err) {
    int rc = 0;
    struct arena scratch = {.budget = batch->arena->budget};
    struct batch slice;
    batch_init(&slice, batch->column_count, batch->arena, &scratch);
    for (uint32_t start = 0; start < batch->count; start += slice.count) {
        arena_reset(&scratch);
        batch_slice(&slice, batch, &program->columns, start, program->pace);
        /* A copy, since kernels write past a mask's end. */
        uint8_t *part = arena_copy(&scratch, mask + start, slice.count);
        TRY(filter_at_once(program, &slice, part, err));
        memcpy(mask + start, part, slice.count);
    }
out:
    arena_release(&scratch);
    return rc;
}

int program_filter(struct program *program, struct batch *batch, uint8_t *mask, struct error *err) {
    if (batch->count > program->pace)
        return filter_in_slices(program, batch, mask, err);
    return batch->count == 0 ? 0 : filter_at_once(program, batch, mask, err);
}
