/* What a fragment takes along when it moves, and clusters that join and leave. */
#include "tests/support/unit.h"
#include "tests/txn/jobs.h"
#include "tests/txn/table.h"

#define KEYS 48

static void move_all(struct client *client, uint32_t cluster) {
    for (uint32_t fragment = 0; fragment < client->world->map.fragment_count; fragment++)
        EXPECT_RUNS(client, job_move(client, fragment, cluster));
}

static void expect_values(struct client *client, const char *table, int64_t first_value,
                          int64_t other_values) {
    struct table_scan scan = {.count = KEYS};
    EXPECT_RUNS(client, table_scan(client, table, &scan));
    for (uint32_t key = 0; key < KEYS; key++)
        ck_assert_int_eq(scan.values[key], key == 0 ? first_value : other_values);
}

static struct client *connect_and_load(struct world *world, const char *table) {
    struct client *client = connect_and_create(world, 0, table);
    EXPECT_RUNS(client, client_end(client, table_load(client, table, 0, KEYS, 7)));
    return client;
}

static int change(struct client *client, enum map_change_kind kind, uint32_t cluster) {
    return job_change_map(client, &(struct map_change){.kind = kind, .cluster = cluster});
}

TEST(an_older_snapshot_finds_its_versions_wherever_they_go) {
    struct world *world = world_create(1, 2, 3, NO_RULE);
    struct client *client = connect_and_load(world, "t"), *reader = client_connect(world, 4);
    client_begin(reader, ISOLATION_REPEATABLE_READ);
    expect_values(reader, "t", 7, 7);
    for (uint32_t round = 0; round < 3; round++) {
        commit_value(client, "t", 0, round);
        move_all(client, round % 2);
        world_sleep(world, 4 * SECOND_US);
        expect_values(reader, "t", 7, 7);
        expect_values(client, "t", round, 7);
        EXPECT_RUNS(client, client_end(client, 0));
    }
    EXPECT_FAILS(reader, table_add(reader, "t", 0, 1), SQLSTATE_SERIALIZATION_FAILURE);
    world_destroy(world);
}

/* A gateway does not sync the files that it writes for other clusters, nor their removal. */
TEST(what_a_crash_left_of_a_file_is_not_taken_for_it) {
    struct world *world = world_create(4, 2, 1, NO_RULE);
    struct client *client = connect_and_load(world, "t");
    struct name_list names = {0};
    struct error err;
    EXPECT_OK(disk_list(world_module(world, 1)->parts.disk, &world->arena, &names, &err));
    ck_assert_uint_gt(names.count, 0);
    ARRAY_FOR_EACH (name, &names)
        EXPECT_OK(disk_write(world_module(world, 0)->parts.disk, *name, (struct bytes){0}, &err));
    move_all(client, 0);
    expect_values(client, "t", 7, 7);
    world_destroy(world);
}

static bool was_done(struct client *client) {
    bool is_done;
    EXPECT_RUNS(client, txn_claim_request(client->txn, "once", &is_done, &client->err));
    EXPECT_RUNS(client, client_end(client, is_done ? 0 : table_add(client, "t", 0, 1)));
    return is_done;
}

TEST(a_request_id_moves_with_its_fragment) {
    struct world *world = world_create(2, 2, 1, NO_RULE);
    struct client *client = connect_and_create(world, 0, "t");
    ck_assert(!was_done(client));
    for (uint32_t cluster = 0; cluster < 2; cluster++) {
        move_all(client, cluster);
        ck_assert_int_eq(committed_value(client, "t", 0), 1);
        ck_assert(was_done(client));
    }
    world_destroy(world);
}

TEST(a_long_transaction_delays_a_move_but_not_the_other_writers) {
    struct world *world = world_create(3, 2, 1, NO_RULE);
    struct client *client = connect_and_create(world, 0, "t"), *mover = client_connect(world, 1);
    int64_t key = key_in_cluster(world, 0, 0);
    EXPECT_RUNS(client, table_add(client, "t", key, 1));
    EXPECT_FAILS(mover, job_move(mover, fragment_of(world, key), 1), SQLSTATE_LOCK_NOT_AVAILABLE);
    commit_value(mover, "t", key_in_cluster(world, 0, 1), 5);
    EXPECT_RUNS(client, client_end(client, 0));
    EXPECT_RUNS(mover, job_move(mover, fragment_of(world, key), 1));
    ck_assert_int_eq(committed_value(client, "t", key), 1);
    world_destroy(world);
}

TEST(a_cluster_joins_with_the_catalog_and_replicated_rows_and_leaves_only_when_empty) {
    struct world *world = world_prepare(4, 1, 3, &(struct settings){0}, NO_RULE);
    world_add_cluster(world);
    world_start(world);
    connect_and_load(world, "replicated");
    struct client *client = connect_and_load(world, "t"), *newcomer = client_connect(world, 3);
    commit_value(client, "replicated", 0, 1);
    int64_t value;
    EXPECT_FAILS(newcomer, table_get(newcomer, "replicated", 0, &value), SQLSTATE_UNAVAILABLE);
    EXPECT_FAILS(client, job_move(client, 0, 1), SQLSTATE_UNDEFINED_OBJECT);

    EXPECT_RUNS(client, change(client, MAP_JOIN, 1));
    commit_value(client, "replicated", 1, 2);
    ck_assert_int_eq(committed_value(newcomer, "replicated", 0), 1);
    ck_assert_int_eq(committed_value(newcomer, "replicated", 1), 2);
    ck_assert_int_eq(committed_value(newcomer, "replicated", KEYS - 1), 7);
    move_all(newcomer, 1);
    commit_value(newcomer, "t", 0, 3);

    EXPECT_FAILS(client, change(client, MAP_LEAVE, 1), SQLSTATE_OBJECT_IN_USE);
    EXPECT_FAILS(newcomer, change(newcomer, MAP_LEAVE, 0), SQLSTATE_UNSUPPORTED);
    move_all(client, 0);
    EXPECT_RUNS(client, change(client, MAP_LEAVE, 1));
    EXPECT_FAILS(newcomer, table_get(newcomer, "replicated", 0, &value), SQLSTATE_UNAVAILABLE);
    EXPECT_FAILS(client, change(client, MAP_JOIN, 1), SQLSTATE_OBJECT_IN_USE);
    for (uint32_t module = 3; module < world->module_count; module++)
        sim_kill(world->sim, module);
    expect_values(client, "t", 3, 7);
    commit_value(client, "replicated", 0, 4);
    world_destroy(world);
}

TEST(a_cluster_that_never_started_can_be_given_up) {
    struct world *world = world_prepare(5, 1, 1, &(struct settings){0}, NO_RULE);
    world_add_cluster(world);
    sim_start(world->sim, 0);
    world_coordinator(world, 0);
    struct client *client = connect_and_load(world, "t");
    EXPECT_RUNS(client, change(client, MAP_LEAVE, 1));
    EXPECT_FAILS(client, change(client, MAP_JOIN, 1), SQLSTATE_OBJECT_IN_USE);
    expect_values(client, "t", 7, 7);
    world_destroy(world);
}
