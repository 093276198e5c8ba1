/* Programs, on every instruction set, must agree with expr_evaluate on every row. */
#include <stdlib.h>

#include "engine/expr/program.h"

#include "tests/expr/sampler.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"

#define MOST_ROWS 150

struct fixture {
    struct sampler sampler;
    int seed;
    struct arena scratch;
    struct batch batch;
    struct value (*rows)[SAMPLE_COLUMNS];
    const char *names[SAMPLE_COLUMNS];
};

/* Some columns are late. */
static void fill_batch(struct fixture *fixture, uint32_t count) {
    struct sampler *sampler = &fixture->sampler;
    batch_init(&fixture->batch, SAMPLE_COLUMNS, &sampler->arena, &fixture->scratch);
    fixture->batch.count = count;
    fixture->rows = arena_new(&sampler->arena, count, sizeof *fixture->rows);
    uint32_t *reversed = ARENA_ARRAY(&sampler->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        reversed[i] = count - 1 - i;
    for (uint32_t id = TYPE_BOOL * COLUMNS_PER_TYPE; id < TYPE_VOID * COLUMNS_PER_TYPE; id++) {
        enum type_id type = id / COLUMNS_PER_TYPE;
        struct batch_column column = {draw_vector(sampler, type, count), id % 2 ? reversed : NULL};
        fixture->batch.columns[id] = column;
        fixture->names[id] =
            arena_format(&sampler->arena, "%s_%u", type_info(type)->catalog_name, id);
        for (uint32_t i = 0; i < count; i++)
            fixture->rows[i][id] = vector_get(&column.source, column.rows ? column.rows[i] : i);
    }
}

static void start(struct fixture *fixture, int seed) {
    *fixture = (struct fixture){.sampler.random = {(uint64_t)seed}, .seed = seed};
    fill_batch(fixture,
               1 + (uint32_t)random_below(&fixture->sampler.random, seed % 2 ? MOST_ROWS : 40));
}

static void finish(struct fixture *fixture) {
    arena_release(&fixture->scratch);
    arena_release(&fixture->sampler.arena);
}

static void expect(struct fixture *fixture, const struct expr *expr, bool holds, const char *what) {
    if (holds)
        return;
    struct buffer text = {0};
    expr_print(&text, expr, fixture->names);
    ck_abort_msg("seed %d: %.300s in %.1500s", fixture->seed, what, buffer_terminate(&text));
}

/* The operators may have late columns gathered, so each run gets its own copy. */
static struct batch fresh_batch(struct fixture *fixture) {
    struct batch batch = fixture->batch;
    batch.columns = arena_copy(batch.arena, batch.columns, SAMPLE_COLUMNS * sizeof *batch.columns);
    return batch;
}

static void check_values(struct fixture *fixture, struct expr *expr, const struct vector *vector,
                         const struct value *expected) {
    struct arena *arena = &fixture->scratch;
    expect(fixture, expr, vector->type == expr->type.id, "wrong type");
    for (uint32_t i = 0; i < fixture->batch.count; i++) {
        struct value got = vector_get(vector, i);
        struct expr a = {.type = expr->type, .constant = got}, b = a;
        b.constant = expected[i];
        if (!expr_equal(&a, &b) &&
            !(type_is_float(a.type.id) && !got.is_null && !expected[i].is_null &&
              value_compare(a.type.id, &got, &expected[i]) == 0))
            expect(fixture, expr, false,
                   arena_format(arena, "row %u is %s, not %s", i,
                                sample_text(vector->type, &got, arena),
                                sample_text(vector->type, &expected[i], arena)));
        if (layout_is_integer(vector->layout)) {
            int128 slot = integer_at(vector->values, vector->layout, vector->is_constant ? 0 : i);
            expect(fixture, expr, slot >= vector->min && slot <= vector->max, "wrong bounds");
        }
    }
}

/* Rows that raise an error start out clear, and so must not matter. */
static void check_filter(struct fixture *fixture, struct expr *expr, struct program *program,
                         const struct value *expected, const uint8_t *is_sound) {
    struct batch batch = fresh_batch(fixture);
    uint8_t *mask = memory_copy(is_sound, batch.count);
    struct error err = {0};
    expect(fixture, expr, program_filter(program, &batch, mask, &err) == 0, err.message);
    for (uint32_t i = 0; i < batch.count; i++)
        expect(fixture, expr,
               mask[i] == (is_sound[i] && !expected[i].is_null && expected[i].integer),
               "wrong mask");
    free(mask);
}

static void check(struct fixture *fixture, struct expr *expr) {
    struct arena *arena = &fixture->scratch;
    struct value expected[MOST_ROWS] = {0};
    uint8_t is_sound[MOST_ROWS] = {0};
    struct error err = {0};
    for (uint32_t i = 0; i < fixture->batch.count; i++)
        is_sound[i] = expr_evaluate(expr, fixture->rows[i], NULL, arena, &expected[i], &err) == 0;
    bool can_fail = memchr(is_sound, false, fixture->batch.count);

    for (enum isa isa = ISA_PORTABLE; isa <= isa_detect(); isa++) {
        struct program *program =
            program_compile(&expr, 1, &(struct program_context){isa, NULL}, arena);
        struct batch batch = fresh_batch(fixture);
        struct vector vector;
        if (expr->type.id == TYPE_BOOL)
            check_filter(fixture, expr, program, expected, is_sound);
        /* A filter stops at a NULL, so it may skip what a row's full value would have needed. */
        if (program_run(program, &batch, &vector, &err) != 0)
            expect(fixture, expr, can_fail, err.message);
        else if (!can_fail)
            check_values(fixture, expr, &vector, expected);
        else
            expect(fixture, expr,
                   expr->kind != EXPR_CALL || expr->arguments.items[0]->arguments.count > 0 ||
                       expr->arguments.items[expr->arguments.count - 1]->arguments.count > 0,
                   "no error");
    }
    arena_reset(arena);
}

TEST_EACH(programs_agree_with_rows_on_random_expressions, 80) {
    struct fixture fixture;
    start(&fixture, _i);
    for (int i = 0; i < 150; i++) {
        enum type_id type = i % 2 ? TYPE_BOOL : draw_type(&fixture.sampler);
        check(&fixture, draw_expr(&fixture.sampler, type, 1 + i % 3));
    }
    finish(&fixture);
}

TEST_EACH(every_kernel_agrees_with_its_scalar_function, 80) {
    struct fixture fixture;
    start(&fixture, _i);
    for (const struct function *row = NULL; (row = function_next(NULL, row));)
        if (!row->is_volatile && can_draw_call(row) && (row->kernel || _i % 10 == 0))
            check(&fixture, draw_call(&fixture.sampler, row, 1));
    finish(&fixture);
}

TEST_EACH(results_kept_for_a_dictionary_or_a_range_follow_the_batches, 8) {
    static const enum type_id types[] = {TYPE_CHAR, TYPE_INT4, TYPE_NUMERIC, TYPE_DATE};
    struct fixture fixture;
    start(&fixture, _i);
    struct arena *arena = &fixture.sampler.arena;
    enum type_id type = types[(size_t)_i % ARRAY_COUNT(types)];
    struct expr *cast = expr_new(arena, EXPR_CAST, type_of(TYPE_TEXT));
    ARRAY_PUSH(arena, &cast->arguments, expr_column(arena, type_of(type), type * COLUMNS_PER_TYPE));
    struct program *program = program_compile(&cast, 1, &(struct program_context){0}, arena);
    for (int round = 0; round < 60; round++) {
        struct value expected[MOST_ROWS] = {0};
        struct vector vector;
        struct error err;
        if (round % 3 == 0)
            fill_batch(&fixture, 40);
        for (uint32_t i = 0; i < fixture.batch.count; i++)
            EXPECT_OK(expr_evaluate(cast, fixture.rows[i], NULL, arena, &expected[i], &err));
        struct batch batch = fresh_batch(&fixture);
        EXPECT_OK(program_run(program, &batch, &vector, &err));
        check_values(&fixture, cast, &vector, expected);
        arena_release(&fixture.scratch);
    }
    finish(&fixture);
}

TEST(volatile_calls_are_not_shared) {
    struct fixture fixture;
    start(&fixture, 0);
    struct expr *call = draw_call(&fixture.sampler, function_next("random", NULL), 1);
    struct program *program = program_compile((struct expr *[]){call, call}, 2,
                                              &(struct program_context){0}, &fixture.scratch);
    struct vector out[2];
    struct error err;
    EXPECT_OK(program_run(program, &fixture.batch, out, &err));
    ck_assert(!out[0].is_constant);
    ck_assert_ptr_ne(out[0].values, out[1].values);
    finish(&fixture);
}

TEST_EACH(expressions_survive_encoding_and_damage_is_refused_or_harmless, 20) {
    struct fixture fixture;
    start(&fixture, _i);
    for (int i = 0; i < 100; i++) {
        struct expr *expr = draw_expr(&fixture.sampler, draw_type(&fixture.sampler), 3);
        struct buffer bytes = {0};
        expr_encode(&bytes, expr);
        struct reader in = reader_of(buffer_view(&bytes));
        struct expr *copy = expr_decode(&in, SAMPLE_COLUMNS, &fixture.scratch);
        expect(&fixture, expr, reader_done(&in) && expr_equal(expr, copy), "changed");

        size_t place = random_below(&fixture.sampler.random, bytes.size);
        in = reader_of((struct bytes){bytes.data, place});
        expect(&fixture, expr, !expr_decode(&in, SAMPLE_COLUMNS, &fixture.scratch),
               "read when cut");
        bytes.data[place] ^= (uint8_t)random_next(&fixture.sampler.random);
        in = reader_of(buffer_view(&bytes));
        copy = expr_decode(&in, SAMPLE_COLUMNS, &fixture.scratch);
        expect(&fixture, expr, (copy == NULL) == in.failed, "failed in silence");
        buffer_release(&bytes);
    }
    finish(&fixture);
}

TEST(no_two_functions_have_one_name_and_the_same_arguments) {
    for (const struct function *row = NULL; (row = function_next(NULL, row));)
        ck_assert_msg(function_find(row->name, row->arguments, row->argument_count) == row, "%s",
                      row->name);
}
