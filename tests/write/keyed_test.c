#include "sql/dml/keyed_plan.h"
#include "tests/support/unit.h"
#include "types/row.h"

struct fixture {
    struct arena arena;
    struct catalog *catalog;
    struct keyed_cache *cache;
};

/* t (id int PRIMARY KEY, n int NOT NULL CHECK (n < 100), note text) */
static void start(struct fixture *fixture) {
    *fixture = (struct fixture){.cache = keyed_cache_create(NULL)};
    struct arena *arena = &fixture->arena;
    struct table_def table = {
        .id = 1, .version = 1, .store_id = 2, .schema_id = PUBLIC_SCHEMA_ID, .name = "t"};
    ARRAY_PUSH(arena, &table.columns, {.name = "id", .type = type_of(TYPE_INT4), .not_null = true});
    ARRAY_PUSH(arena, &table.columns, {.name = "n", .type = type_of(TYPE_INT4), .not_null = true});
    ARRAY_PUSH(arena, &table.columns, {.name = "note", .type = type_of(TYPE_TEXT)});
    ARRAY_PUSH(arena, &table.key, 0);
    table.fragment_key = table.key;
    ARRAY_PUSH(arena, &table.indexes,
               {.name = "t_pkey", .columns = table.key, .is_unique = true, .is_primary = true});
    ARRAY_PUSH(arena, &table.checks, {.name = "small", .sql = "n < 100"});
    struct catalog *empty = catalog_initial();
    fixture->catalog = catalog_put(empty, &table);
    catalog_release(empty);
}

static void stop(struct fixture *fixture) {
    keyed_cache_destroy(fixture->cache);
    catalog_release(fixture->catalog);
    arena_release(&fixture->arena);
}

static const struct keyed_statement *find(struct fixture *fixture, const char *text,
                                          const struct value **parameters) {
    return keyed_find_literal(fixture->cache, fixture->catalog, text, &fixture->arena, parameters);
}

static const struct {
    const char *text;
    bool is_keyed;
} statements[] = {
    {"SELECT n, n + 1 FROM t WHERE id = 7;", true},
    {" select * from t as x where n > 3 and -7 = x.id for update", true},
    {"UPDATE t SET n = n + -5, note = 'it''s' WHERE id = '7' RETURNING n", true},
    {"DELETE FROM t WHERE id = 5000000000", true},
    {"INSERT INTO t VALUES (1, 2.5) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n", true},
    {"SELECT n FROM t WHERE id > 7", false},
    {"SELECT n FROM t WHERE id = n", false},
    {"SELECT n FROM t WHERE id = 7.5", false},
    {"SELECT n FROM t WHERE id = 7 OR id = 8", false},
    {"SELECT n FROM t WHERE id = 7 LIMIT 0", false},
    {"SELECT count(*) FROM t WHERE id = 7", false},
    {"SELECT n FROM t WHERE id = (SELECT 7)", false},
    {"SELECT n FROM t WHERE id = 'seven'", false},
    {"SELECT n FROM t WHERE id = 7; SELECT 1", false},
    {"SELECT n FROM t WHERE id = $1", false},
    {"SELECT n FROM missing WHERE id = 7", false},
    {"UPDATE t SET id = 8 WHERE id = 7", false},
    {"UPDATE t SET note = E'a\\'b' WHERE id = 7", false},
    {"UPDATE t SET n = 1 WHERE id = 7 -- it's", false},
    {"INSERT INTO t VALUES (1, 2), (3, 4)", false},
};

TEST_EACH(only_a_statement_that_names_one_row_is_keyed, ARRAY_COUNT(statements)) {
    struct fixture fixture;
    const struct value *parameters;
    start(&fixture);
    ck_assert_int_eq(find(&fixture, statements[_i].text, &parameters) != NULL,
                     statements[_i].is_keyed);
    stop(&fixture);
}

TEST(statements_that_differ_in_their_literals_share_a_plan) {
    struct fixture fixture;
    const struct value *parameters;
    start(&fixture);
    const struct keyed_statement *first =
        find(&fixture, "UPDATE t SET note = 'a' WHERE id = 1", &parameters);
    ck_assert_ptr_nonnull(first);
    ck_assert_ptr_eq(find(&fixture, "UPDATE t SET note = 'b''c' WHERE id = 22", &parameters),
                     first);
    ck_assert_mem_eq(text_data(&parameters[0].text), "b'c", sizeof "b'c");
    ck_assert_int_eq((int)parameters[1].integer, 22);
    stop(&fixture);
}

TEST(a_plan_does_not_outlive_its_table) {
    struct fixture fixture;
    const char *text = "SELECT n FROM t WHERE id = $1";
    start(&fixture);
    ck_assert_int_eq(keyed_find(fixture.cache, fixture.catalog, text, NULL, 0)->parameter_types[0],
                     TYPE_INT4);
    struct catalog *without = catalog_drop(fixture.catalog, 1);
    ck_assert_ptr_null(keyed_find(fixture.cache, without, text, NULL, 0));
    catalog_release(without);
    stop(&fixture);
}

/* Runs the statement's program on the row (7, 10, NULL), cut to at most size bytes. */
static const char *run_program(struct fixture *fixture, const char *text, size_t size) {
    const struct value *parameters;
    const struct keyed_plan *plan =
        CONTAINER_OF(find(fixture, text, &parameters), struct keyed_plan, statement);
    const struct row_form *form = &plan->program.target.form;
    struct value row[] = {{.integer = 7}, {.integer = 10}, NULL_VALUE};
    struct buffer program = {0}, found = {0}, written = {0}, reply = {0};
    row_encode(&found, form->types, row, ARRAY_COUNT(row));
    buffer_put(&program, plan->encoded_program.data, plan->encoded_program.size);
    keyed_program_add_arguments(&program, &plan->program, parameters, NULL);
    program.size = MIN(program.size, size);

    struct keyed_effect effect = {.row = &written, .reply = &reply};
    struct error err;
    const char *outcome;
    if (keyed_program_run(&(struct keyed_limits){0}, buffer_view(&program), buffer_view(&found),
                          &effect, &err) != 0) {
        outcome = arena_string(&fixture->arena, err.sqlstate);
    } else if (effect.change == KEYED_PUT) {
        EXPECT_OK(row_form_decode(form, buffer_view(&written), row, &err));
        outcome = arena_format(&fixture->arena, "put %d", (int)row[1].integer);
    } else {
        outcome = effect.change == KEYED_DELETE ? "delete" : "keep";
    }
    buffer_release(&program);
    buffer_release(&found);
    buffer_release(&written);
    buffer_release(&reply);
    return outcome;
}

TEST(a_program_filters_changes_and_checks_the_row_that_it_finds) {
    static const char *const cases[][2] = {
        {"UPDATE t SET n = n + 5 WHERE id = 7", "put 15"},
        {"UPDATE t SET n = 1 WHERE id = 7 AND note = 'a'", "keep"},
        {"UPDATE t SET n = n * 10 WHERE id = 7", SQLSTATE_CHECK_VIOLATION},
        {"UPDATE t SET n = NULL WHERE id = 7", SQLSTATE_NOT_NULL_VIOLATION},
        {"UPDATE t SET n = 1 / (n - 10) WHERE id = 7", SQLSTATE_DIVISION_BY_ZERO},
        {"DELETE FROM t WHERE id = 7 AND n = 10", "delete"},
    };
    struct fixture fixture;
    start(&fixture);
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ck_assert_str_eq(run_program(&fixture, cases[i][0], SIZE_MAX), cases[i][1]);
    stop(&fixture);
}

TEST(a_program_that_is_cut_short_is_refused) {
    struct fixture fixture;
    const char *text = "UPDATE t SET n = n + 5 WHERE id = 7", *outcome;
    start(&fixture);
    for (size_t size = 0; strcmp(outcome = run_program(&fixture, text, size), "put 15") != 0;
         size++)
        ck_assert_str_eq(outcome, SQLSTATE_PROTOCOL_VIOLATION);
    stop(&fixture);
}
