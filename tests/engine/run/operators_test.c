/* Joins and aggregates over seeded chunks, against nested loops over the same values. */
#include <stdlib.h>

#include "engine/operators/operator.h"
#include "engine/spill/workspace.h"
#include "tests/sim/sim_files.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"
#include "types/numeric.h"

enum { SIDES = 2, COLUMNS = 3, CHUNKS = 4, MADE = SIDES * COLUMNS, NODES = 3 };
enum { MEASURE = COLUMNS - 1 }; /* The other columns are keys. */

struct side {
    struct row_chunk chunks[CHUNKS];
    ARRAY(struct value) columns[COLUMNS];
    struct plan_node node;
};

struct fixture {
    struct random random;
    struct budget budget;
    struct arena arena;
    struct plan plan;
    struct workspace workspace;
    struct inputs inputs;
    struct side sides[SIDES];
    struct plan_node root;
    ARRAY(const char *) expected;
};

static enum type_id type_of_column(const struct fixture *fixture, uint32_t id) {
    return fixture->plan.column_types.items[id].id;
}

static struct expr *column(struct fixture *fixture, uint32_t id) {
    return expr_column(&fixture->arena, type_of(type_of_column(fixture, id)), id);
}

static uint32_t add_output(struct fixture *fixture, enum type_id type) {
    ARRAY_PUSH(&fixture->arena, &fixture->root.outputs, fixture->plan.column_types.count);
    ARRAY_PUSH(&fixture->arena, &fixture->plan.column_types, type_of(type));
    return fixture->plan.column_types.count - 1;
}

static void fill_side(struct fixture *fixture, uint32_t number, uint32_t most_rows) {
    struct side *side = &fixture->sides[number];
    struct arena *arena = &fixture->arena;
    struct random *random = &fixture->random;
    struct sample_shape shapes[COLUMNS];
    side->node = (struct plan_node){.kind = PLAN_RECEIVE, .id = number, .receive.stage = number};
    for (uint32_t c = 0; c < COLUMNS; c++) {
        ARRAY_PUSH(arena, &side->node.outputs, number * COLUMNS + c);
        ARRAY_PUSH(arena, &side->node.receive.sources, c);
    }
    for (uint32_t i = 0; i < CHUNKS; i++) {
        uint32_t count = (uint32_t)random_below(random, most_rows + 1);
        struct vector *vectors = ARENA_ARRAY(arena, struct vector, COLUMNS);
        for (uint32_t c = 0; c < COLUMNS; c++) {
            if (i == 0 || random_below(random, 4) == 0)
                shapes[c] = sample_shape(random, type_of_column(fixture, c));
            struct value *values = sample_values(random, &shapes[c], count, arena);
            vectors[c] = sample_vector(random, shapes[c].type, values, count, arena);
            for (uint32_t row = 0; row < count; row++)
                ARRAY_PUSH(arena, &side->columns[c], values[row]);
        }
        side->chunks[i] = (struct row_chunk){.count = count, .columns = vectors};
    }
    ARRAY_PUSH(arena, &fixture->root.children, &side->node);
}

static int read_chunk(struct inputs *inputs, uint32_t stage, uint32_t fragment UNUSED,
                      uint32_t position, const struct row_chunk **out, struct error *err UNUSED) {
    struct fixture *fixture = CONTAINER_OF(inputs, struct fixture, inputs);
    *out = position < CHUNKS ? &fixture->sides[stage].chunks[position] : NULL;
    return 0;
}

static struct fixture *fixture_create(int seed, enum plan_kind kind, enum type_id measure) {
    static const enum type_id key_types[] = {TYPE_INT8, TYPE_INT8, TYPE_INT8,  TYPE_NUMERIC,
                                             TYPE_TEXT, TYPE_CHAR, TYPE_FLOAT8};
    struct fixture *fixture = NEW(struct fixture);
    fixture->random.state = (uint64_t)seed;
    fixture->budget.limit = fixture->workspace.budget.limit = SIZE_MAX;
    fixture->workspace.budget.parent = &fixture->budget;
    fixture->inputs = (struct inputs){
        .plan = &fixture->plan, .workspace = &fixture->workspace, .read_chunk = read_chunk};
    fixture->root = (struct plan_node){.kind = kind, .id = SIDES};
    for (uint32_t id = 0; id < MADE; id++) {
        enum type_id type = id >= COLUMNS ? type_of_column(fixture, id - COLUMNS)
                            : id == MEASURE
                                ? measure
                                : key_types[random_below(&fixture->random, ARRAY_COUNT(key_types))];
        ARRAY_PUSH(&fixture->arena, &fixture->plan.column_types, type_of(type));
    }
    return fixture;
}

static const char *line_of(struct fixture *fixture, const struct value *values) {
    const char *line = "";
    for (uint32_t i = 0; i < fixture->root.outputs.count; i++) {
        enum type_id type = type_of_column(fixture, fixture->root.outputs.items[i]);
        line = arena_format(&fixture->arena, "%s|%s", line,
                            sample_text(type, &values[i], &fixture->arena));
    }
    return line;
}

static void expect_row(struct fixture *fixture, const struct value *values) {
    ARRAY_PUSH(&fixture->arena, &fixture->expected, line_of(fixture, values));
}

static int never_interrupt(struct interrupt *interrupt UNUSED, struct error *err UNUSED) {
    return 0;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void expect_rows_from(struct fixture *fixture, struct op *root) {
    struct error err;
    __typeof__(fixture->expected) got = {0};
    op_rewind(root);
    do {
        EXPECT_OK(op_next(root, &err));
        for (uint32_t row = 0; row < root->batch.count; row++) {
            struct value values[MADE + 1];
            for (uint32_t i = 0; i < fixture->root.outputs.count; i++)
                values[i] =
                    vector_get(batch_column(&root->batch, fixture->root.outputs.items[i]), row);
            ARRAY_PUSH(&fixture->arena, &got, line_of(fixture, values));
        }
    } while (root->batch.count > 0);

    ck_assert_uint_eq(got.count, fixture->expected.count);
    if (got.count == 0)
        return;
    qsort(got.items, got.count, sizeof(char *), compare_lines);
    qsort(fixture->expected.items, got.count, sizeof(char *), compare_lines);
    for (uint32_t i = 0; i < got.count; i++)
        if (strcmp(got.items[i], fixture->expected.items[i]) != 0)
            ck_abort_msg("got %s, expected %s", got.items[i], fixture->expected.items[i]);
}

/* As for three tasks, of which the second spills at every chance. Ends the fixture. */
static void run_and_compare(struct fixture *fixture) {
    uint64_t node_rows[NODES] = {0};
    struct worker worker = {
        .inputs = &fixture->inputs,
        .stage = &(struct stage){.kind = STAGE_AT_GATEWAY, .root = &fixture->root},
        .programs = {.isa = (enum isa)random_below(&fixture->random, isa_detect() + 1)},
        .interrupt = &(struct interrupt){never_interrupt},
        .arena = {.budget = &fixture->budget},
        .node_rows = node_rows,
    };
    struct error err;
    struct vfs *vfs = sim_files_create();
    EXPECT_OK(disk_open(vfs, &(const char *){"/disk"}, 1, &fixture->workspace.disk, &err));
    struct op *root = op_create(&worker, &fixture->root);
    for (worker.fragment = 0; worker.fragment < 3; worker.fragment++) {
        fixture->inputs.forces_spills = worker.fragment == 1;
        expect_rows_from(fixture, root);
    }
    op_release(root);
    disk_close(fixture->workspace.disk);
    sim_files_destroy(vfs);
    arena_release(&worker.arena);
    ck_assert_uint_eq(fixture->budget.used, 0);
    arena_release(&fixture->arena);
    free(fixture);
}

static const struct value *cell(const struct fixture *fixture, uint32_t side, uint32_t c,
                                uint32_t row) {
    return &fixture->sides[side].columns[c].items[row];
}

static bool is_match(const struct fixture *fixture, uint32_t probe, uint32_t build) {
    const struct plan_join *join = &fixture->root.join;
    for (uint32_t k = 0; k < join->keys.count; k++) {
        const struct value *a = cell(fixture, 0, k, probe), *b = cell(fixture, 1, k, build);
        if (sample_compare(type_of_column(fixture, k), a, b) != 0 ||
            (a->is_null && !join->keys.items[k].nulls_match))
            return false;
    }
    const struct value *a = cell(fixture, 0, MEASURE, probe), *b = cell(fixture, 1, MEASURE, build);
    return !join->condition || (!a->is_null && !b->is_null && a->integer < b->integer);
}

static void expect_join(struct fixture *fixture) {
    enum join_kind kind = fixture->root.join.kind;
    uint32_t probe_count = fixture->sides[0].columns[0].count,
             build_count = fixture->sides[1].columns[0].count;
    bool *build_matched = ARENA_ARRAY(&fixture->arena, bool, build_count);
    for (uint32_t probe = 0; probe < probe_count; probe++) {
        struct value own = *cell(fixture, 0, MEASURE, probe);
        bool matched = false;
        for (uint32_t build = 0; build < build_count; build++) {
            if (!is_match(fixture, probe, build))
                continue;
            matched = build_matched[build] = true;
            if (kind <= JOIN_LEFT || kind == JOIN_RIGHT || kind == JOIN_FULL)
                expect_row(fixture, (struct value[]){own, *cell(fixture, 1, MEASURE, build)});
        }
        if (kind == JOIN_MARK)
            expect_row(fixture, (struct value[]){own, {.integer = matched}});
        else if (matched ? kind == JOIN_SEMI
                         : kind == JOIN_LEFT || kind == JOIN_FULL || kind == JOIN_ANTI)
            expect_row(fixture, (struct value[]){own, NULL_VALUE});
    }
    for (uint32_t build = 0; build < build_count; build++) {
        struct value own = *cell(fixture, 1, MEASURE, build);
        if (kind == (build_matched[build] ? JOIN_RIGHT_SEMI : JOIN_RIGHT_ANTI))
            expect_row(fixture, &own);
        else if (!build_matched[build] && (kind == JOIN_RIGHT || kind == JOIN_FULL))
            expect_row(fixture, (struct value[]){NULL_VALUE, own});
    }
}

TEST_EACH(every_kind_of_join_gives_what_nested_loops_do, 360) {
    static const enum join_kind kinds[] = {JOIN_INNER, JOIN_LEFT,       JOIN_SEMI,
                                           JOIN_ANTI,  JOIN_MARK,       JOIN_RIGHT,
                                           JOIN_FULL,  JOIN_RIGHT_SEMI, JOIN_RIGHT_ANTI};
    struct fixture *fixture = fixture_create(_i, PLAN_JOIN, TYPE_INT8);
    struct random *random = &fixture->random;
    struct plan_join *join = &fixture->root.join;
    fill_side(fixture, 0, 60);
    fill_side(fixture, 1, random_below(random, 4) ? 40 : 1);
    join->kind = kinds[(size_t)_i % ARRAY_COUNT(kinds)];
    for (uint32_t k = 0, count = (uint32_t)(random_below(random, 6) + 2) / 3; k < count; k++)
        ARRAY_PUSH(&fixture->arena, &join->keys,
                   (struct join_key){column(fixture, k), column(fixture, COLUMNS + k),
                                     random_below(random, 3) == 0});
    if (random_below(random, 2))
        join->condition = expr_compare(&fixture->arena, COMPARE_LESS, column(fixture, MEASURE),
                                       column(fixture, COLUMNS + MEASURE));
    if (join->kind < JOIN_RIGHT_SEMI)
        ARRAY_PUSH(&fixture->arena, &fixture->root.outputs, MEASURE);
    if (join->kind == JOIN_MARK)
        join->mark_column = add_output(fixture, TYPE_BOOL);
    else if (join->kind != JOIN_SEMI && join->kind != JOIN_ANTI)
        ARRAY_PUSH(&fixture->arena, &fixture->root.outputs, COLUMNS + MEASURE);
    expect_join(fixture);
    run_and_compare(fixture);
}

static bool is_same_group(const struct fixture *fixture, uint32_t a, uint32_t b) {
    for (uint32_t k = 0; k < fixture->root.aggregate.keys.count; k++)
        if (sample_compare(type_of_column(fixture, k), cell(fixture, 0, k, a),
                           cell(fixture, 0, k, b)) != 0)
            return false;
    return true;
}

/* The keys of its first row, then count, sum, min and max. */
static void expect_group(struct fixture *fixture, uint32_t first, bool *is_done) {
    struct error err;
    enum type_id type = type_of_column(fixture, MEASURE);
    uint32_t key_count = fixture->root.aggregate.keys.count;
    struct value row[MADE + 1] = {0}, *count = &row[key_count], *sum = count + 1, *min = count + 2,
                            *max = count + 3;
    *sum = *min = *max = NULL_VALUE;
    for (uint32_t k = 0; k < key_count; k++)
        row[k] = *cell(fixture, 0, k, first);
    for (uint32_t other = first; other < fixture->sides[0].columns[0].count; other++) {
        if (is_done[other] || !is_same_group(fixture, first, other))
            continue;
        is_done[other] = true;
        const struct value *value = cell(fixture, 0, MEASURE, other);
        if (value->is_null)
            continue;
        if (count->integer++ == 0)
            *sum = *min = *max = *value;
        else if (type == TYPE_FLOAT8)
            sum->real += value->real;
        else
            EXPECT_OK(numeric_add(sum, value, &fixture->arena, sum, &err));
        *min = value_compare(type, value, min) < 0 ? *value : *min;
        *max = value_compare(type, value, max) > 0 ? *value : *max;
    }
    expect_row(fixture, row);
}

TEST_EACH(aggregates_give_what_nested_loops_do, 240) {
    static const enum type_id measures[] = {TYPE_INT8, TYPE_NUMERIC, TYPE_NUMERIC, TYPE_FLOAT8};
    enum type_id type = measures[(size_t)_i % ARRAY_COUNT(measures)];
    struct fixture *fixture = fixture_create(_i, PLAN_AGGREGATE, type);
    struct plan_aggregate *plan = &fixture->root.aggregate;
    fill_side(fixture, 0, _i % 7 ? 150 : 1);
    for (uint32_t k = 0; k < (uint32_t)_i % 3; k++)
        ARRAY_PUSH(&fixture->arena, &plan->keys,
                   (struct assignment){add_output(fixture, type_of_column(fixture, k)),
                                       column(fixture, k)});
    const enum type_id results[] = {TYPE_INT8, type == TYPE_INT8 ? TYPE_NUMERIC : type, type, type};
    for (enum aggregate_kind kind = AGGREGATE_COUNT; kind <= AGGREGATE_MAX; kind++)
        ARRAY_PUSH(
            &fixture->arena, &plan->aggregates,
            (struct aggregate){kind, column(fixture, MEASURE), add_output(fixture, results[kind])});

    uint32_t count = fixture->sides[0].columns[0].count;
    bool *is_done = ARENA_ARRAY(&fixture->arena, bool, count + 1);
    for (uint32_t row = 0; row < MAX(count, plan->keys.count == 0); row++)
        if (!is_done[row])
            expect_group(fixture, row, is_done);
    run_and_compare(fixture);
}
