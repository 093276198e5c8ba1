/* Definitions, loads and large transactions, through restarts, flushes and lost modules. */
#include "tests/support/unit.h"
#include "tests/txn/table.h"
#include "txn/log/ledger.h"

#define SEEDS 3

static void crash_everything(struct world *world) {
    for (uint32_t module = 0; module < world->module_count; module++)
        sim_crash(world->sim, module);
    sim_start_all(world->sim);
}

static uint32_t rows_among(struct client *client, const char *name, int64_t first) {
    struct table_scan scan = {.first = first, .count = TABLE_SCAN_MAX};
    uint32_t rows = 0;
    EXPECT_RUNS(client, table_scan(client, name, &scan));
    for (uint32_t i = 0; i < scan.count; i++)
        rows += scan.values[i] != NO_ROW;
    return rows;
}

static uint32_t segment_files(struct world *world, uint32_t module) {
    struct error err;
    struct arena arena = {0};
    struct name_list names = {0};
    uint32_t count = 0;
    EXPECT_OK(disk_list(world_module(world, module)->parts.disk, &arena, &names, &err));
    ARRAY_FOR_EACH (name, &names)
        count += strstr(*name, ".seg") != NULL;
    arena_release(&arena);
    return count;
}

TEST_EACH(a_table_made_or_dropped_through_one_module_is_so_at_once_through_any, SEEDS) {
    struct world *world = world_create((uint64_t)_i, 2, 3, NO_RULE);
    struct client *maker = client_connect(world, 0);
    for (uint32_t module = 0; module < world->module_count; module++) {
        struct client *user = client_connect(world, module);
        int64_t value;
        EXPECT_RUNS(maker, client_end(maker, table_define(maker, "t")));
        ck_assert_int_eq(committed_value(user, "t", module), NO_ROW);
        commit_value(user, "t", module, 1);
        EXPECT_RUNS(maker, client_end(maker, table_drop(maker, "t")));
        EXPECT_FAILS(user, client_end(user, table_get(user, "t", module, &value)),
                     SQLSTATE_UNDEFINED_TABLE);
    }
    world_destroy(world);
}

static int commit_creation(struct client *client) {
    return client_end(client, table_define(client, "t"));
}

TEST(the_second_maker_of_a_name_waits_and_fails_only_if_the_first_commits) {
    struct world *world = world_create(0, 2, 3, NO_RULE);
    struct client *first = client_connect(world, 0), *second = client_connect(world, 4);
    EXPECT_RUNS(first, table_define(first, "t"));
    client_start(second, commit_creation, NULL);
    world_sleep(world, SECOND_US);
    ck_assert(client_is_busy(second));
    txn_abort(first->txn);
    EXPECT_RUNS(second, client_finish(second));

    EXPECT_RUNS(first, table_drop(first, "t"));
    EXPECT_RUNS(first, table_define(first, "t"));
    EXPECT_FAILS(first, table_define(first, "t"), SQLSTATE_DUPLICATE_TABLE);
    client_start(second, commit_creation, NULL);
    EXPECT_RUNS(first, client_end(first, 0));
    EXPECT_FAILS(second, client_finish(second), SQLSTATE_DUPLICATE_TABLE);
    world_destroy(world);
}

TEST(a_savepoint_takes_back_definitions_segments_and_logged_rows) {
    struct world *world = world_create(0, 2, 3, NO_RULE);
    struct client *client = connect_and_create(world, 1, "t"), *other = client_connect(world, 5);
    EXPECT_RUNS(client, table_set(client, "t", 0, 1));
    uint32_t savepoint = txn_savepoint(client->txn);
    for (int round = 0; round < 2; round++) {
        EXPECT_RUNS(client, table_define(client, "u"));
        EXPECT_RUNS(client, table_set(client, "t", 0, 2));
        EXPECT_RUNS(client, table_load(client, "t", 1, 9, 2));
        ck_assert_uint_eq(rows_among(client, "t", 0), 10);
        ck_assert_uint_eq(rows_among(other, "t", 0), 0);
        txn_rollback_to(client->txn, savepoint);
    }
    EXPECT_RUNS(client, client_end(client, 0));
    ck_assert_uint_eq(rows_among(other, "t", 0), 1);
    ck_assert_int_eq(committed_value(other, "t", 0), 1);
    EXPECT_FAILS(other, table_drop(other, "u"), SQLSTATE_UNDEFINED_TABLE);
    world_destroy(world);
}

static int commit_load(struct client *client) {
    PROPAGATE(table_define(client, "t"));
    return client_end(client, table_load(client, "t", 0, TABLE_SCAN_MAX, 1));
}

static bool is_committing(void *module) {
    return !list_is_empty(&((struct module *)module)->service->ledger->open);
}

/* The crash comes a little later in each round, so it meets every step of the commit. */
TEST_EACH(after_every_module_crashes_a_load_is_whole_or_absent, SEEDS) {
    for (uint64_t delay_us = 0;; delay_us += 2 * MILLISECOND_US) {
        struct world *world = world_create((uint64_t)_i, 2, 3, NO_RULE);
        struct client *loader = client_connect(world, 1);
        client_start(loader, commit_load, NULL);
        ck_assert(world_await(world, is_committing,
                              world_module(world, world_coordinator(world, 1)), 10 * SECOND_US));
        world_sleep(world, delay_us);
        bool was_acknowledged = !client_is_busy(loader);
        ck_assert(!was_acknowledged || loader->rc == 0);
        crash_everything(world);
        struct client *reader = client_connect(world, 4);
        EXPECT_RUNS(reader, txn_sync_catalog(reader->txn, &reader->err));
        if (was_acknowledged || catalog_find(txn_catalog(reader->txn), PUBLIC_SCHEMA_ID, "t"))
            ck_assert_uint_eq(rows_among(reader, "t", 0), TABLE_SCAN_MAX);
        ck_assert(world_await(world, world_is_settled, world, 10 * SECOND_US));
        world_destroy(world);
        if (was_acknowledged)
            break;
    }
}

TEST(a_load_stays_only_in_its_clusters_and_its_files_go_with_the_table) {
    struct world *world = world_create(0, 2, 3, NO_RULE);
    struct client *client = connect_and_create(world, 0, "t");
    EXPECT_RUNS(client, client_end(client, table_load(client, "t", 0, TABLE_SCAN_MAX, 1)));
    for (uint32_t module = 0; module < world->module_count; module++)
        ck_assert_uint_eq(segment_files(world, module), world->map.fragment_count / 2);
    EXPECT_RUNS(client, client_end(client, table_drop(client, "t")));
    world_sleep(world, 60 * SECOND_US);
    for (uint32_t module = 0; module < world->module_count; module++)
        ck_assert_uint_eq(segment_files(world, module), 0);
    world_destroy(world);
}

TEST(a_replicated_table_is_written_in_every_cluster) {
    struct world *world = world_create(0, 2, 1, NO_RULE);
    struct client *near = connect_and_create(world, 0, "replicated"),
                  *far = client_connect(world, 1);
    struct table_batch removal = {.action = ROW_DELETE, .first = 2, .count = 1};
    EXPECT_RUNS(far, table_load(far, "replicated", 1, 2, 5));
    EXPECT_RUNS(far, table_add(far, "replicated", 0, 7));
    EXPECT_RUNS(far, table_add(far, "replicated", 1, 7));
    EXPECT_RUNS(far, client_end(far, table_write(far, "replicated", &removal)));
    for (int64_t key = 0; key < 3; key++) {
        int64_t expected = (int64_t[]){7, 12, NO_ROW}[key];
        ck_assert_int_eq(committed_value(near, "replicated", key), expected);
        ck_assert_int_eq(committed_value(far, "replicated", key), expected);
    }
    world_destroy(world);
}

#define BATCH_ROWS 10000
#define LARGE_ROWS (7 * BATCH_ROWS)

static void write_many(struct client *client, enum row_action action, int64_t value) {
    for (int64_t first = 0; first < LARGE_ROWS; first += BATCH_ROWS) {
        struct table_batch batch = {
            .action = action, .first = first, .count = BATCH_ROWS, .value = value};
        EXPECT_RUNS(client, table_write(client, "t", &batch));
        ck_assert_uint_eq(batch.done, BATCH_ROWS);
    }
}

TEST(a_large_transaction_goes_to_the_log_and_holds_one_lock) {
    struct world *world = world_create(0, 1, 3, NO_RULE);
    struct client *client = connect_and_create(world, 0, "t");
    struct txn_activity activity;
    write_many(client, ROW_INSERT, 1);
    ck_assert(is_committing(world_module(world, world_coordinator(world, 0))));
    EXPECT_RUNS(client, txn_activity(client->txn, &world->arena, &activity, &client->err));
    ck_assert_uint_eq(activity.locks.count, 1);
    ck_assert_str_eq(activity.locks.items[0].mode, "exclusive");
    ck_assert_uint_eq(activity.transactions.items[0].rows_written, LARGE_ROWS);
    uint32_t savepoint = txn_savepoint(client->txn);
    write_many(client, ROW_REPLACE, 2);
    txn_rollback_to(client->txn, savepoint);
    EXPECT_RUNS(client, client_end(client, 0));
    ck_assert_int_eq(committed_value(client, "t", 0), 1);
    ck_assert_int_eq(committed_value(client, "t", LARGE_ROWS - 1), 1);
    world_destroy(world);
}

TEST(a_wiped_module_is_rebuilt_from_a_flush_and_can_take_over) {
    struct world *world = world_create(0, 1, 3, NO_RULE);
    uint32_t coordinator = world_coordinator(world, 0), wiped = world_follower(world, 0);
    struct client *client = connect_and_create(world, coordinator, "t");
    bool is_done;
    EXPECT_RUNS(client, txn_claim_request(client->txn, "once", &is_done, &client->err));
    write_many(client, ROW_INSERT, 1);
    EXPECT_RUNS(client, client_end(client, 0));
    EXPECT_RUNS(client, txn_vacuum(client->txn, NULL, &client->err));
    ck_assert_uint_gt(segment_files(world, coordinator), 0);
    world_sleep(world, 40 * SECOND_US);
    ck_assert_uint_eq(replica_unsaved_bytes(world_module(world, coordinator)->parts.replica), 0);
    sim_crash(world->sim, wiped);
    sim_wipe(world->sim, wiped);
    sim_start(world->sim, wiped);
    world_sleep(world, 10 * SECOND_US);
    sim_crash(world->sim, coordinator);
    client = client_connect(world, wiped);
    ck_assert_uint_eq(rows_among(client, "t", LARGE_ROWS - 10), 10);
    EXPECT_RUNS(client, txn_claim_request(client->txn, "once", &is_done, &client->err));
    ck_assert(is_done);
    world_destroy(world);
}

TEST(ids_are_not_given_again_after_a_crash) {
    struct world *world = world_create(0, 2, 3, NO_RULE);
    struct error err;
    for (enum id_kind kind = 0; kind < ID_KIND_COUNT; kind++) {
        uint64_t before, after;
        EXPECT_OK(txn_new_ids(world_module(world, 4)->service, kind, 100, &before, &err));
        crash_everything(world);
        EXPECT_OK(txn_new_ids(world_module(world, 5)->service, kind, 1, &after, &err));
        ck_assert_uint_ge(after, before + 100);
    }
    world_destroy(world);
}
