#include "engine/operators/selector.h"

/* Rough cycles per row. Listing and gathering a survivor costs about GATHER_COST. */
#define SIMPLE_COST 0.15F
#define KEYS_COST 1.5F
#define COMPLEX_COST 8.0F
#define GATHER_COST 4.0F
#define LISTING_COST 0.2F

#define REORDER_PERIOD 32
/* A key filter that passes more than this is left to the join, but for one batch in each period. */
#define USEFUL_PASS_RATE 0.8F

static bool only_compares(const struct expr *expr) {
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST || expr->kind == EXPR_CASE)
        return false;
    ARRAY_FOR_EACH (argument, &expr->arguments)
        if (!only_compares(*argument))
            return false;
    return true;
}

static void add_test(struct selector *selector, struct selector_test test) {
    struct arena *arena = &selector->op->worker->arena;
    ARRAY_FOR_EACH (id, &test.columns)
        id_list_add(arena, &selector->columns, *id);
    ARRAY_PUSH(arena, &selector->tests, test);
}

/* The column that expr compares with a constant, or -1. */
static int64_t bounded_column(const struct expr *expr) {
    if (expr->kind != EXPR_COMPARE)
        return -1;
    const struct expr *left = expr->arguments.items[0], *right = expr->arguments.items[1];
    return left->kind == EXPR_COLUMN && right->kind == EXPR_CONSTANT ? (int64_t)left->column : -1;
}

/* Joins the later bounds on the same column to the filter, since one kernel tests a range. */
static struct expr *take_filter(struct expr **filters, uint32_t count, struct arena *arena) {
    struct expr *range = expr_new(arena, EXPR_AND, type_of(TYPE_BOOL));
    int64_t column = bounded_column(filters[0]);
    ARRAY_PUSH(arena, &range->arguments, filters[0]);
    for (uint32_t i = 1; column >= 0 && i < count; i++) {
        if (filters[i] && bounded_column(filters[i]) == column) {
            ARRAY_PUSH(arena, &range->arguments, filters[i]);
            filters[i] = NULL;
        }
    }
    return range->arguments.count > 1 ? range : filters[0];
}

void selector_init(struct selector *selector, struct op *op, const struct expr_list *filters) {
    struct arena *arena = &op->worker->arena;
    *selector = (struct selector){.op = op};
    batch_init(&selector->survivors, op->batch.column_count, arena, &op->scratch);
    struct expr **left = arena_copy(arena, filters->items, filters->count * sizeof(struct expr *));
    for (uint32_t i = 0; i < filters->count; i++) {
        if (!left[i])
            continue;
        left[i] = take_filter(left + i, filters->count - i, arena);
        struct selector_test test = {.program = op_compile(op, left + i, 1),
                                     .is_simple = only_compares(left[i])};
        test.is_range = program_bounds(test.program, test.scale, &test.low, &test.high);
        expr_columns(left[i], arena, &test.columns);
        add_test(selector, test);
    }
}

void selector_add_keys(struct selector *selector, uint32_t column, const struct key_filter *keys) {
    struct selector_test test = {.keys = keys};
    id_list_add(&selector->op->worker->arena, &test.columns, column);
    add_test(selector, test);
}

static float cost_of(const struct selector_test *test, const struct batch *batch) {
    if (!test->program)
        return KEYS_COST;
    float cost = SIMPLE_COST;
    ARRAY_FOR_EACH (id, &test->columns) {
        const struct vector *source = &batch->columns[*id].source;
        if (source->dictionary && test->columns.count == 1)
            return 2 * SIMPLE_COST;
        bool is_cheap = test->is_simple && source->layout <= LAYOUT_DOUBLE;
        cost += is_cheap ? SIMPLE_COST * (float)layout_size(source->layout) / 4 : COMPLEX_COST;
    }
    return cost;
}

static float pass_rate(const struct selector_test *test) {
    return ((float)test->rows_out + 1) / ((float)test->rows_in + 2);
}

/* What it costs to drop a row. */
static float rank_of(const struct selector_test *test) {
    return test->cost / (1.001F - pass_rate(test));
}

static void reorder(struct selector *selector, const struct batch *batch) {
    struct selector_test *tests = selector->tests.items;
    if (!selector->order)
        selector->order =
            ARENA_ARRAY(&selector->op->worker->arena, uint32_t, selector->tests.count);
    for (uint32_t i = 0; i < selector->tests.count; i++) {
        tests[i].cost = cost_of(&tests[i], batch);
        tests[i].rows_in /= 2;
        tests[i].rows_out /= 2;
        uint32_t place = i;
        for (; place > 0 && !selector->is_strict &&
               rank_of(&tests[selector->order[place - 1]]) > rank_of(&tests[i]);
             place--)
            selector->order[place] = selector->order[place - 1];
        selector->order[place] = i;
    }
}

/* Whether the rows that pass all ranges would be listed next anyway. */
static bool ranges_leave_few(const struct selector *selector) {
    float left = 1, next_cost = 0;
    for (uint32_t i = selector->tests.count; i-- > 0;) {
        const struct selector_test *test = &selector->tests.items[selector->order[i]];
        if (test->is_range)
            left *= pass_rate(test);
        else
            next_cost = test->cost;
    }
    return next_cost == 0 ? left < 0.4F : left * (GATHER_COST + next_cost) < next_cost;
}

static bool is_worth_running(const struct selector *selector, const struct selector_test *test) {
    return test->program || (test->keys->bits && (pass_rate(test) < USEFUL_PASS_RATE ||
                                                  selector->batch_count % REORDER_PERIOD == 1));
}

/* The state of one run: the rows of the batch that are still in play, and a mask over them. */
struct pass {
    struct batch *input, *current; /* NULL while the rows are only listed. */
    const uint32_t *rows;
    uint8_t *mask;
    uint32_t count;
};

static void list_survivors(struct selector *selector, struct pass *pass) {
    struct op *op = selector->op;
    uint32_t *rows = arena_take(&op->scratch, (pass->count + ROWS_SLACK) * sizeof *rows);
    mask_to_rows(op_isa(op), pass->mask, pass->current->count, 0, rows);
    for (uint32_t i = 0; pass->rows && i < pass->count; i++)
        rows[i] = pass->rows[rows[i]];
    pass->rows = rows;
}

static void show_survivors(struct selector *selector, struct pass *pass) {
    batch_select(&selector->survivors, pass->input, &selector->columns, pass->rows, pass->count);
    pass->current = &selector->survivors;
    memset(pass->mask, 1, pass->count);
}

static int run_test(struct selector *selector, struct selector_test *test, struct pass *pass,
                    struct error *err) {
    struct op *op = selector->op;
    if (!pass->current)
        show_survivors(selector, pass);
    float all = (float)pass->current->count, left = (float)pass->count;
    if (left < all && (selector->is_strict ||
                       all * LISTING_COST + left * (GATHER_COST + test->cost) < all * test->cost)) {
        list_survivors(selector, pass);
        show_survivors(selector, pass);
    }

    if (test->program) {
        PROPAGATE(program_filter(test->program, pass->current, pass->mask, err));
    } else {
        uint32_t slots[VECTOR_ROWS];
        key_filter_test(test->keys, op_isa(op), batch_column(pass->current, test->columns.items[0]),
                        pass->current->count, &op->scratch, slots, pass->mask);
    }
    test->rows_in += pass->count;
    pass->count = mask_count(op_isa(op), pass->mask, pass->current->count);
    test->rows_out += pass->count;
    return 0;
}

/* A band for each range that drops rows here, and for each array of flags. False if a column is
 * in no form for that, no row can pass, or there may be too many. */
static bool make_bands(struct selector *selector, struct batch *batch, const uint8_t *visible,
                       struct band *bands, uint32_t *count) {
    *count = 0;
    if (visible)
        bands[(*count)++] = (struct band){visible, LAYOUT_I8, true, true};
    ARRAY_FOR_EACH (test, &selector->tests) {
        if (!test->is_range)
            continue;
        const struct vector *column = batch_column(batch, test->columns.items[0]);
        if (column->layout > LAYOUT_I64 || column->is_constant || *count + 2 > MOST_BANDS)
            return false;
        if (column->scale != test->scale)
            program_bounds(test->program, test->scale = column->scale, &test->low, &test->high);
        int128 low = MAX(test->low, column->min), high = MIN(test->high, column->max);
        if (low > high)
            return false;
        if (low > column->min || high < column->max)
            bands[(*count)++] =
                (struct band){column->values, column->layout, (int64_t)low, (int64_t)high};
        if (column->nulls)
            bands[(*count)++] = (struct band){column->nulls, LAYOUT_I8, false, false};
    }
    return *count > 0;
}

/* False if the ranges must be tested one by one. Their rates are measured only then. */
static bool start_with_ranges(struct selector *selector, const uint8_t *visible,
                              struct pass *pass) {
    struct op *op = selector->op;
    struct band bands[MOST_BANDS];
    uint32_t band_count;
    if (!selector->starts_with_ranges || selector->batch_count % REORDER_PERIOD == 0 ||
        !make_bands(selector, pass->input, visible, bands, &band_count))
        return false;
    uint32_t *rows = arena_take(&op->scratch, (pass->count + ROWS_SLACK) * sizeof *rows);
    pass->count = bands_to_rows(op_isa(op), bands, band_count, pass->count, rows);
    pass->rows = rows;
    pass->current = NULL;
    return true;
}

static void start_with_mask(struct selector *selector, const uint8_t *visible, struct pass *pass) {
    if (visible) {
        memcpy(pass->mask, visible, pass->count);
        pass->count = mask_count(op_isa(selector->op), visible, pass->count);
    } else {
        memset(pass->mask, 1, pass->count);
    }
}

static int run_tests(struct selector *selector, struct batch *batch, const uint8_t *visible,
                     struct selection *out, struct error *err) {
    struct op *op = selector->op;
    struct pass pass = {batch, batch, NULL, arena_take(&op->scratch, batch->count), batch->count};
    bool has_run_ranges = start_with_ranges(selector, visible, &pass);
    if (!has_run_ranges)
        start_with_mask(selector, visible, &pass);
    for (uint32_t i = 0; i < selector->tests.count && pass.count > 0; i++) {
        struct selector_test *test = &selector->tests.items[selector->order[i]];
        if (!(has_run_ranges && test->is_range) && is_worth_running(selector, test))
            PROPAGATE(run_test(selector, test, &pass, err));
    }

    *out = (struct selection){.count = pass.count};
    if (pass.rows && pass.current && pass.count < pass.current->count)
        list_survivors(selector, &pass);
    if (pass.rows)
        out->rows = pass.rows;
    else if (pass.count < batch->count)
        out->mask = pass.mask;
    return 0;
}

int selector_run(struct selector *selector, struct batch *batch, const uint8_t *visible,
                 struct selection *out, struct error *err) {
    if (selector->tests.count == 0) {
        uint32_t count =
            visible ? mask_count(op_isa(selector->op), visible, batch->count) : batch->count;
        *out = (struct selection){.count = count, .mask = count < batch->count ? visible : NULL};
        return 0;
    }
    uint32_t number = selector->batch_count++;
    if (number % REORDER_PERIOD == 0 || number == 2) {
        reorder(selector, batch);
        selector->starts_with_ranges = number > 0 && ranges_leave_few(selector);
    }
    int rc = run_tests(selector, batch, visible, out, err);
    if (rc == 0 || selector->is_strict)
        return rc;
    selector->is_strict = true;
    reorder(selector, batch);
    return run_tests(selector, batch, visible, out, err);
}

TARGET_PORTABLE void selection_list(const struct selection *selection, enum isa isa,
                                    uint32_t batch_count, uint32_t first, uint32_t *rows) {
    if (selection->mask) {
        mask_to_rows(isa, selection->mask, batch_count, first, rows);
        return;
    }
    const uint32_t *listed = selection->rows;
    uint32_t count = selection->count;
    for (uint32_t i = 0; listed && i < count; i++)
        rows[i] = first + listed[i];
    for (uint32_t i = 0; !listed && i < count; i++)
        rows[i] = first + i;
}

bool selection_is_dense(const struct selection *selection, uint32_t batch_count) {
    return !selection->rows && selection->count * 2 > batch_count;
}
