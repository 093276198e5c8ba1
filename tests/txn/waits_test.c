/* What a transaction sees of others, how long it waits for them, and what failures cost it. */
#include "tests/support/unit.h"
#include "tests/txn/table.h"

/* Two clusters, a table t with a zero at key 0, and a client in each cluster. */
struct pair {
    struct world *world;
    struct client *one, *other;
};

static const struct increment key_zero = {"t", {0}, 1};

static struct pair set_up(void) {
    struct world *world = world_create(0, 2, 3, NO_RULE);
    struct pair pair = {world, connect_and_create(world, world_follower(world, 0), "t"),
                        client_connect(world, world_follower(world, 1))};
    commit_value(pair.one, "t", 0, 0);
    return pair;
}

static int commit_update(struct client *client) {
    return client_end(client, table_update(client, "t", 0, 1));
}

TEST(writers_to_one_row_wait_for_as_long_as_it_takes) {
    struct pair pair = set_up();
    struct client *third = client_connect(pair.world, 0);
    EXPECT_RUNS(pair.one, table_add(pair.one, "t", 0, 1));
    client_start(pair.other, commit_increments, &key_zero);
    client_start(third, commit_update, NULL);
    world_sleep(pair.world, 30 * SECOND_US);
    ck_assert(client_is_busy(pair.other) && client_is_busy(third));
    EXPECT_RUNS(pair.one, client_end(pair.one, 0));
    EXPECT_RUNS(pair.other, client_finish(pair.other));
    EXPECT_RUNS(third, client_finish(third));
    ck_assert_int_eq(committed_value(third, "t", 0), 3);
    world_destroy(pair.world);
}

TEST(an_open_snapshot_holds_the_horizon_and_the_first_writer_wins) {
    struct pair pair = set_up();
    struct store *store = world_module(pair.world, 0)->parts.store;
    int64_t value;
    client_begin(pair.one, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(pair.one, table_get(pair.one, "t", 0, &value));
    commit_value(pair.other, "t", 0, 1);
    world_sleep(pair.world, 10 * SECOND_US);
    EXPECT_RUNS(pair.other, txn_vacuum(pair.other->txn, NULL, &pair.other->err));
    EXPECT_RUNS(pair.one, table_get(pair.one, "t", 0, &value));
    ck_assert_int_eq(value, 0);
    EXPECT_FAILS(pair.one, table_update(pair.one, "t", 0, 1), SQLSTATE_SERIALIZATION_FAILURE);
    EXPECT_FAILS(pair.one, table_add(pair.one, "t", 0, 1), SQLSTATE_SERIALIZATION_FAILURE);
    uint64_t held_horizon = store_horizon(store);
    txn_abort(pair.one->txn);
    world_sleep(pair.world, 5 * SECOND_US);
    ck_assert_uint_gt(store_horizon(store), held_horizon);
    world_destroy(pair.world);
}

TEST(a_serializable_scan_keeps_out_new_rows) {
    struct pair pair = set_up();
    client_begin(pair.one, ISOLATION_SERIALIZABLE);
    EXPECT_RUNS(pair.one, table_scan(pair.one, "t", &(struct table_scan){.count = 8}));
    client_start(pair.other, commit_increments, &(struct increment){"t", {5}, 1});
    world_sleep(pair.world, SECOND_US);
    ck_assert(client_is_busy(pair.other));
    EXPECT_RUNS(pair.one, client_end(pair.one, 0));
    EXPECT_RUNS(pair.other, client_finish(pair.other));
    world_destroy(pair.world);
}

TEST(a_key_share_lock_keeps_out_deletes_but_not_updates) {
    struct pair pair = set_up();
    struct table_batch share = {.action = ROW_LOCK_KEY_SHARED, .count = 1};
    struct table_batch removal = {.action = ROW_DELETE, .count = 1, .never_waits = true};
    client_begin(pair.one, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(pair.one, table_scan(pair.one, "t", &(struct table_scan){.count = 1}));
    EXPECT_RUNS(pair.other, table_add(pair.other, "t", 0, 1));
    EXPECT_RUNS(pair.one, table_write(pair.one, "t", &share));
    EXPECT_RUNS(pair.other, client_end(pair.other, table_update(pair.other, "t", 0, 1)));
    EXPECT_RUNS(pair.one, table_write(pair.one, "t", &share));
    ck_assert_uint_eq(share.done, 1);
    EXPECT_FAILS(pair.other, table_write(pair.other, "t", &removal), SQLSTATE_LOCK_NOT_AVAILABLE);
    EXPECT_RUNS(pair.one, client_end(pair.one, 0));
    EXPECT_RUNS(pair.other, table_write(pair.other, "t", &removal));
    world_destroy(pair.world);
}

TEST(timeouts_and_cancels_fail_only_the_statement) {
    struct pair pair = set_up();
    struct client *waiter = pair.other;
    EXPECT_RUNS(pair.one, table_add(pair.one, "t", 0, 1));
    EXPECT_RUNS(waiter, table_set(waiter, "t", 1, 9));
    struct table_batch at_once = {.action = ROW_LOCK_SHARED, .count = 1, .never_waits = true};
    EXPECT_FAILS(waiter, table_write(waiter, "t", &at_once), SQLSTATE_LOCK_NOT_AVAILABLE);
    waiter->statement = (struct statement_options){.lock_timeout_us = 250 * MILLISECOND_US};
    EXPECT_FAILS(waiter, table_add(waiter, "t", 0, 1), SQLSTATE_LOCK_NOT_AVAILABLE);
    waiter->statement = (struct statement_options){.statement_timeout_us = 250 * MILLISECOND_US};
    EXPECT_FAILS(waiter, table_add(waiter, "t", 0, 1), SQLSTATE_CANCELED);
    ck_assert_str_eq(waiter->err.message, "canceling statement due to statement timeout");
    waiter->statement = (struct statement_options){0};
    client_start(waiter, increment_keys, &key_zero);
    world_sleep(pair.world, SECOND_US);
    txn_cancel(waiter->txn);
    EXPECT_FAILS(waiter, client_finish(waiter), SQLSTATE_CANCELED);
    EXPECT_FAILS(waiter, table_add(waiter, "t", 1, INT64_MAX), SQLSTATE_NUMERIC_OUT_OF_RANGE);
    EXPECT_RUNS(pair.one, client_end(pair.one, 0));
    EXPECT_RUNS(waiter, client_end(waiter, 0));
    ck_assert_int_eq(committed_value(waiter, "t", 0), 1);
    ck_assert_int_eq(committed_value(waiter, "t", 1), 9);
    world_destroy(pair.world);
}

static const struct advisory_lock lasting = {.key = 42, .outlives_transaction = true};

static bool try_lock(struct client *client) {
    bool granted;
    EXPECT_RUNS(client, txn_advisory_lock(client->txn, &lasting, false, &granted, &client->err));
    return granted;
}

static bool unlock(struct client *client) {
    bool was_held;
    EXPECT_RUNS(client, txn_advisory_unlock(client->txn, &lasting, &was_held, &client->err));
    return was_held;
}

TEST(a_connections_advisory_lock_is_counted_and_outlives_transactions) {
    struct pair pair = set_up();
    ck_assert(try_lock(pair.one) && try_lock(pair.one));
    txn_abort(pair.one->txn);
    world_sleep(pair.world, 10 * SECOND_US);
    ck_assert(unlock(pair.one));
    ck_assert(!try_lock(pair.other) && !unlock(pair.other));
    ck_assert(unlock(pair.one));
    ck_assert(try_lock(pair.other));
    client_disconnect(pair.other);
    world_sleep(pair.world, 10 * MILLISECOND_US);
    ck_assert(try_lock(pair.one));
    world_destroy(pair.world);
}

static int await_lasting_lock(struct client *client) {
    bool granted;
    return client_end(client,
                      txn_advisory_lock(client->txn, &lasting, true, &granted, &client->err));
}

TEST(a_deadlock_through_a_connections_advisory_lock_is_found) {
    struct pair pair = set_up();
    ck_assert(try_lock(pair.one));
    EXPECT_RUNS(pair.other, table_add(pair.other, "t", 0, 1));
    client_start(pair.one, commit_increments, &key_zero);
    world_sleep(pair.world, SECOND_US);
    client_start(pair.other, await_lasting_lock, NULL);
    EXPECT_FAILS(pair.other, client_finish(pair.other), SQLSTATE_DEADLOCK);
    EXPECT_RUNS(pair.one, client_finish(pair.one));
    world_destroy(pair.world);
}

static int lock_around_a_crash(struct client *client, const struct table_def *table,
                               void *crashes) {
    struct row_operation lock = {.action = ROW_LOCK_SHARED, .key = {(const uint8_t *)"k", 1}};
    struct row_batch batch = {.table = table, .operations = &lock, .count = 1};
    PROPAGATE(txn_write(client->txn, &batch, &client->err));
    if ((*(int *)crashes)-- > 0)
        sim_crash(client->world->sim, world_coordinator(client->world, 0));
    return txn_write(client->txn, &batch, &client->err);
}

TEST(a_first_statement_is_redone_under_a_new_coordinator) {
    struct pair pair = set_up();
    int crashes = 1;
    pair.other->statement.may_redo = true;
    EXPECT_RUNS(pair.other,
                client_end(pair.other, client_run(pair.other, "t", lock_around_a_crash, &crashes)));
    ck_assert_int_eq(crashes, -1);
    world_destroy(pair.world);
}

TEST(without_a_quorum_only_local_reads_and_other_clusters_go_on) {
    struct pair pair = set_up();
    struct world *world = pair.world;
    struct client *client = pair.one;
    int64_t lost_key = key_in_cluster(world, 1, 1), value;
    commit_value(client, "t", lost_key, 5);
    world_sleep(world, 2 * SECOND_US);
    uint32_t survivor = world_coordinator(world, 1);
    for (uint32_t module = 0; module < world->module_count; module++)
        if (world_cluster_of(world, module) == 1 && module != survivor)
            sim_kill(world->sim, module);
    uint64_t start_us = sim_now_us(world->sim);
    EXPECT_FAILS(client, table_get(client, "t", lost_key, &value), SQLSTATE_UNAVAILABLE);
    ck_assert_uint_lt(sim_now_us(world->sim) - start_us, 10 * SECOND_US);
    ck_assert_ptr_nonnull(strstr(client->err.message, "cluster 1"));
    commit_value(client, "t", key_in_cluster(world, 0, 0), 1);
    client->statement.reads_locally = true;
    ck_assert_int_eq(committed_value(client, "t", lost_key), 5);
    sim_kill(world->sim, survivor);
    EXPECT_FAILS(client, table_get(client, "t", lost_key, &value), SQLSTATE_UNAVAILABLE);
    world_destroy(world);
}

static int commit_in_a_second(struct client *client) {
    world_sleep(client->world, SECOND_US);
    return client_end(client, 0);
}

static int increment_in_a_moment(struct client *client) {
    world_sleep(client->world, MILLISECOND_US);
    return increment_keys(client);
}

TEST(a_planned_stop_fails_neither_an_open_transaction_nor_a_new_one) {
    struct pair pair = set_up();
    struct world *world = pair.world;
    struct increment later = {"t", {key_in_cluster(world, 0, 1), key_in_cluster(world, 0, 2)}, 2};
    EXPECT_RUNS(pair.one, table_add(pair.one, "t", key_in_cluster(world, 0, 0), 1));
    client_start(pair.one, commit_in_a_second, NULL);
    client_start(pair.other, increment_in_a_moment, &later);
    world_stop_gently(world, world_coordinator(world, 0));
    EXPECT_RUNS(pair.one, client_finish(pair.one));
    EXPECT_RUNS(pair.other, client_end(pair.other, client_finish(pair.other)));
    world_destroy(world);
}

TEST(an_idle_system_logs_nothing) {
    struct pair pair = set_up();
    struct replica *replica = world_module(pair.world, 0)->parts.replica;
    world_sleep(pair.world, 10 * SECOND_US);
    uint64_t index = replica_last_index(replica);
    world_sleep(pair.world, 10 * SECOND_US);
    ck_assert_uint_eq(replica_last_index(replica), index);
    world_destroy(pair.world);
}

TEST(an_idle_gateway_wakes_to_fresh_local_reads_and_a_snapshot_that_lasts) {
    struct pair pair = set_up();
    struct world *world = pair.world;
    struct client *reader = pair.other;
    int64_t near = key_in_cluster(world, 0, 1), far = key_in_cluster(world, 1, 1);
    struct table_scan scan = {.count = (uint32_t)MAX(near, far) + 1};
    world_sleep(world, 100 * SECOND_US);
    commit_value(pair.one, "t", near, 1);
    sim_crash(world->sim, pair.one->module);
    world_sleep(world, 2 * SECOND_US);
    reader->statement.reads_locally = true;
    EXPECT_RUNS(reader, client_end(reader, table_scan(reader, "t", &scan)));
    ck_assert_int_eq(scan.values[near], 1);

    world_sleep(world, 100 * SECOND_US);
    client_begin(reader, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(reader, table_scan(reader, "t", &scan));
    commit_value(client_connect(world, world_coordinator(world, 0)), "t", near, 2);
    world_sleep(world, 100 * SECOND_US);
    EXPECT_RUNS(reader, table_scan(reader, "t", &scan));
    ck_assert_int_eq(scan.values[near], 1);
    world_destroy(world);
}
