/* Each scenario sets up one race, and says whether the system came through it unharmed. It must
 * with every seed, and with its rule switched off it must not with some seed. */
#include "tests/support/unit.h"
#include "tests/txn/jobs.h"
#include "tests/txn/table.h"
#include "txn/log/ledger.h"

#define SEEDS 4
#define SLOW_DISK_US (150 * MILLISECOND_US)

/* Two clusters, P and Q, and a table with two zeros in each. */
struct stage {
    struct world *world;
    struct client *client; /* On a follower of P. */
    int64_t p, other_p, q, other_q;
    struct increment in_p, in_both;
};

enum { P, Q };

static void check_race(bool (*is_unharmed)(struct stage *stage), enum rule rule) {
    bool was_harmed = false;
    for (uint64_t run = 0; run < 2 * SEEDS && !was_harmed; run++) {
        bool holds = run < SEEDS;
        struct world *world = world_create(run % SEEDS, 2, 3, holds ? NO_RULE : (int)rule);
        struct stage stage = {.world = world,
                              .client = connect_and_create(world, world_follower(world, P), "t"),
                              .p = key_in_cluster(world, P, 0),
                              .other_p = key_in_cluster(world, P, 1),
                              .q = key_in_cluster(world, Q, 0),
                              .other_q = key_in_cluster(world, Q, 1)};
        stage.in_p = (struct increment){"t", {stage.p}, 1};
        stage.in_both = (struct increment){"t", {stage.p, stage.q}, 2};
        world_sleep(world, SECOND_US);
        for (int64_t key = 0; key <= MAX(stage.other_p, stage.other_q); key++)
            commit_value(stage.client, "t", key, 0);
        world_sleep(world, SECOND_US);
        was_harmed = !is_unharmed(&stage);
        ck_assert_msg(!holds || !was_harmed, "harmed with seed %d", (int)run);
        world_destroy(world);
    }
    ck_assert_msg(was_harmed, "the scenario does not need its rule");
}

#define RACE(name, rule)                              \
    static bool name##_scenario(struct stage *stage); \
    TEST(name) {                                      \
        check_race(name##_scenario, rule);            \
    }                                                 \
    static bool name##_scenario(struct stage *stage)

static struct client *another_client(struct stage *stage) {
    return client_connect(stage->world, stage->client->module);
}

static void slow_down(struct world *world, uint32_t cluster) {
    for (uint32_t module = 0; module < world->module_count; module++)
        if (world_cluster_of(world, module) == cluster)
            sim_set_disk_delay(world->sim, module, SLOW_DISK_US);
}

static bool has_prepared(void *module) {
    const struct ledger *ledger = ((struct module *)module)->service->ledger;
    struct undecided_txn *txn = LIST_FIRST(&ledger->open, struct undecided_txn, link);
    return txn && txn->is_prepared;
}

/* Starts a commit in both clusters, and returns Q's coordinator once it has voted. */
static uint32_t commit_until_prepared(struct stage *stage, struct client *writer) {
    uint32_t participant = world_coordinator(stage->world, Q);
    client_start(writer, commit_increments, &stage->in_both);
    ck_assert(world_await(stage->world, has_prepared, world_module(stage->world, participant),
                          SECOND_US));
    return participant;
}

RACE(a_snapshot_covers_a_commit_that_is_stamped_but_not_applied, RULE_READS_AWAIT_APPENDED) {
    struct client *writer = another_client(stage), *reader = stage->client;
    slow_down(stage->world, P);
    client_start(writer, commit_increments, &stage->in_p);
    world_sleep(stage->world, 5 * MILLISECOND_US);
    int64_t first, second;
    client_begin(reader, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(reader, table_get(reader, "t", stage->p, &first));
    EXPECT_RUNS(writer, client_finish(writer));
    EXPECT_RUNS(reader, table_get(reader, "t", stage->p, &second));
    return first == second;
}

RACE(a_read_waits_for_the_outcome_of_what_is_prepared, RULE_READS_AWAIT_PREPARED) {
    slow_down(stage->world, Q);
    client_start(stage->client, commit_increments, &stage->in_both);
    EXPECT_RUNS(stage->client, client_finish(stage->client));
    return committed_value(stage->client, "t", stage->q) == 1;
}

RACE(a_deposed_coordinator_serves_no_stale_read, RULE_READS_CONFIRM_EPOCH) {
    struct world *world = stage->world;
    uint32_t old = world_coordinator(world, P);
    struct client *reader = client_connect(world, old);
    world_pause(world, old, true);
    sim_isolate(world->sim, old, true);
    commit_value(stage->client, "t", stage->p, 1);
    world_pause(world, old, false);
    int64_t value;
    return table_get(reader, "t", stage->p, &value) != 0 || value == 1;
}

static int scan_p_then_q(struct client *client) {
    const struct stage *stage = client->argument;
    struct table_scan in_p = {.first = stage->p, .count = 1},
                      in_q = {.first = stage->q, .count = 1};
    client_begin(client, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(client, table_scan(client, "t", &in_p));
    EXPECT_RUNS(client, table_scan(client, "t", &in_q));
    return (int)in_q.values[0];
}

RACE(a_transaction_snapshot_holds_commits_of_clusters_not_yet_read, RULE_SNAPSHOT_ASKS_EVERYONE) {
    struct world *world = stage->world;
    struct client *writer = client_connect(world, world_coordinator(world, Q));
    for (uint32_t module = 0; module < world->module_count; module++)
        if (world_cluster_of(world, module) == Q)
            world_block(world, module, P, true);
    for (int i = 0; i < 20; i++) /* Q's clocks run ahead. */
        commit_value(writer, "t", stage->q, i == 19);
    client_start(stage->client, scan_p_then_q, stage);
    world_sleep(world, 20 * MILLISECOND_US);
    world_heal(world);
    return client_finish(stage->client) == 1;
}

RACE(a_local_read_sees_a_transaction_everywhere_or_nowhere, RULE_LOCAL_READS_AGREE) {
    struct client *writer = another_client(stage), *reader = stage->client;
    commit_until_prepared(stage, writer);
    world_block(stage->world, world_coordinator(stage->world, P), Q, true);
    EXPECT_RUNS(writer, client_finish(writer));
    world_sleep(stage->world, SECOND_US);
    struct table_scan scan = {.count = (uint32_t)MAX(stage->p, stage->q) + 1};
    reader->statement.reads_locally = true;
    EXPECT_RUNS(reader, table_scan(reader, "t", &scan));
    return scan.values[stage->p] == scan.values[stage->q];
}

RACE(a_commit_whose_reply_is_lost_runs_once, RULE_OUTCOMES_ARE_KEPT) {
    struct world *world = stage->world;
    struct client *writer = client_connect(world, world_follower(world, Q));
    uint32_t coordinator = world_coordinator(world, P);
    sim_block(world->sim, coordinator, writer->module, true);
    writer->statement.is_last = true;
    client_start(writer, commit_increments, &stage->in_p);
    world_sleep(world, 50 * MILLISECOND_US);
    sim_crash(world->sim, coordinator);
    EXPECT_RUNS(writer, client_finish(writer));
    return committed_value(stage->client, "t", stage->p) == 1;
}

RACE(a_decision_is_kept_until_every_participant_has_logged_it, RULE_OUTCOMES_LOGGED_FIRST) {
    struct world *world = stage->world;
    uint32_t participant = commit_until_prepared(stage, stage->client);
    world_block(world, participant, Q, true);
    EXPECT_RUNS(stage->client, client_finish(stage->client));
    world_sleep(world, 400 * MILLISECOND_US);
    sim_crash(world->sim, participant);
    return committed_value(stage->client, "t", stage->q) == 1;
}

/* Only the decider hears of Q's new coordinator. Its successor tells the outcome to the old one. */
RACE(a_deposed_coordinator_cannot_take_a_decision, RULE_OUTCOMES_CONFIRM_EPOCH) {
    struct world *world = stage->world;
    uint32_t decider = world_coordinator(world, P), old = world_coordinator(world, Q);
    struct client *writer = client_connect(world, decider);
    for (uint32_t module = 0; module < world->module_count; module++) {
        if (world_cluster_of(world, module) == Q && module != old) {
            world_block(world, module, P, true);
            sim_block(world->sim, module, decider, false);
            sim_block(world->sim, module, old, true);
        }
    }
    world_block(world, old, Q, true);
    sim_block(world->sim, old, decider, true);
    client_start(writer, commit_increments, &stage->in_both);
    world_sleep(world, 20 * MILLISECOND_US);
    world_pause(world, old, true);
    uint32_t successor = world_coordinator(world, Q);
    ck_assert(world_await(world, has_prepared, world_module(world, successor), 4 * SECOND_US));
    world_block(world, decider, Q, true);
    EXPECT_RUNS(writer, client_finish(writer));
    client_disconnect(writer);
    sim_crash(world->sim, decider);
    world_coordinator(world, P);
    world_sleep(world, 20 * MILLISECOND_US);
    world_pause(world, old, false);
    world_sleep(world, 2 * SECOND_US);
    world_heal(world);
    return committed_value(stage->client, "t", stage->q) == 1;
}

RACE(a_transaction_does_not_continue_in_a_new_epoch, RULE_REQUESTS_CARRY_EPOCH) {
    struct client *client = stage->client;
    EXPECT_RUNS(client, table_set(client, "t", stage->p, 1));
    sim_crash(stage->world->sim, world_coordinator(stage->world, P));
    client_end(client, table_set(client, "t", stage->other_p, 1));
    return committed_value(client, "t", stage->p) == committed_value(client, "t", stage->other_p);
}

RACE(a_commit_fails_if_a_read_lock_was_lost, RULE_LOCK_HOLDERS_PREPARE) {
    struct client *client = stage->client;
    int64_t value;
    client_begin(client, ISOLATION_SERIALIZABLE);
    EXPECT_RUNS(client, table_get(client, "t", stage->p, &value));
    EXPECT_RUNS(client, table_set(client, "t", stage->q, value + 1));
    sim_crash(stage->world->sim, world_coordinator(stage->world, P));
    commit_value(another_client(stage), "t", stage->p, 1);
    return client_end(client, 0) != 0 && error_is(&client->err, SQLSTATE_SERIALIZATION_FAILURE);
}

static int increment_once(struct client *client) {
    bool is_done;
    PROPAGATE(txn_claim_request(client->txn, "the request", &is_done, &client->err));
    return client_end(client, is_done ? 0 : increment_keys(client));
}

RACE(two_tries_of_a_request_in_different_clusters_run_once, RULE_REQUEST_IDS_ARE_LOCKED) {
    struct client *first = stage->client, *second = another_client(stage);
    client_start(first, increment_once, &stage->in_p);
    client_start(second, increment_once, &(struct increment){"t", {stage->q}, 1});
    EXPECT_RUNS(first, client_finish(first));
    EXPECT_RUNS(second, client_finish(second));
    return committed_value(first, "t", stage->p) + committed_value(first, "t", stage->q) == 1;
}

RACE(a_frozen_gateway_loses_its_locks_and_cannot_commit, RULE_LEASES_EXPIRE) {
    struct client *holder = client_connect(stage->world, world_follower(stage->world, Q));
    struct client *client = stage->client;
    EXPECT_RUNS(holder, table_set(holder, "t", stage->p, 1));
    world_pause(stage->world, holder->module, true);
    client->statement.lock_timeout_us = 10 * SECOND_US;
    if (client_end(client, table_set(client, "t", stage->p, 2)) != 0)
        return false;
    world_pause(stage->world, holder->module, false);
    EXPECT_FAILS(holder, client_end(holder, 0), SQLSTATE_SERIALIZATION_FAILURE);
    return committed_value(client, "t", stage->p) == 2;
}

RACE(a_check_sees_what_committed_before_its_lock, RULE_CHECKS_READ_LATEST) {
    struct client *client = stage->client;
    struct table_scan scan = {.first = stage->q, .count = 1};
    client_begin(client, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(client, table_scan(client, "t", &scan));
    commit_value(another_client(stage), "t", stage->q, 1);
    EXPECT_RUNS(client, table_lock(client, "t", LOCK_SHARED));
    scan.reads_latest = true;
    EXPECT_RUNS(client, table_scan(client, "t", &scan));
    return scan.values[0] == 1;
}

static int share_p_and_end(struct client *client) {
    const struct stage *stage = client->argument;
    struct table_batch batch = {.action = ROW_LOCK_SHARED, .first = stage->p, .count = 1};
    return client_end(client, table_write(client, "t", &batch));
}

/* The sharer could join the reader, but queues behind the writer. The reader waits for it in Q. */
RACE(a_deadlock_through_a_queue_and_two_clusters_fails_the_youngest, RULE_WAITERS_BLOCK_WAITERS) {
    struct client *reader = stage->client, *writer = another_client(stage);
    struct client *sharer = client_connect(stage->world, world_follower(stage->world, Q));
    struct table_batch share = {.action = ROW_LOCK_SHARED, .first = stage->p, .count = 1};
    sharer->statement.lock_timeout_us = 5 * SECOND_US;
    EXPECT_RUNS(reader, table_write(reader, "t", &share));
    client_start(writer, commit_increments, &stage->in_p);
    world_sleep(stage->world, SECOND_US);
    EXPECT_RUNS(sharer, table_set(sharer, "t", stage->q, 7));
    client_start(sharer, share_p_and_end, stage);
    world_sleep(stage->world, SECOND_US); /* The cycle closes after the first probes have passed. */
    client_start(reader, commit_increments, &(struct increment){"t", {stage->q}, 1});
    ck_assert_int_ne(client_finish(sharer), 0);
    EXPECT_RUNS(reader, client_finish(reader));
    EXPECT_RUNS(writer, client_finish(writer));
    return error_is(&sharer->err, SQLSTATE_DEADLOCK);
}

static int update_every_row(struct client *client) {
    return client_end(client,
                      table_update_all(client, "t", (struct table_update *)client->argument));
}

static int increment_key(struct client *client) {
    return table_add(client, "t", *(const int64_t *)client->argument, 1);
}

static int commit_new_key(struct client *client) {
    return client_end(client, increment_key(client));
}

/* While a pass waits for one row, a writer adds another and locks it, which the next pass meets. */
RACE(a_wide_update_ends_however_many_rows_keep_changing, RULE_REDOS_LOCK_TABLES) {
    struct world *world = stage->world;
    struct client *holder = another_client(stage), *adder = another_client(stage);
    struct table_update update = {.count = TABLE_SCAN_MAX, .amount = 100};
    int64_t key = MAX(stage->other_p, stage->other_q);
    EXPECT_RUNS(holder, table_add(holder, "t", key, 1));
    client_start(stage->client, update_every_row, &update);
    while (client_is_busy(stage->client) && ++key < TABLE_SCAN_MAX / 2) {
        client_start(adder, commit_new_key, &key);
        world_sleep(world, SECOND_US);
        if (!client_is_busy(adder))
            client_start(adder, increment_key, &key);
        world_sleep(world, SECOND_US);
        EXPECT_RUNS(holder, client_end(holder, 0));
        EXPECT_RUNS(adder, client_finish(adder));
        world_sleep(world, SECOND_US);
        struct client *next_holder = adder;
        adder = holder;
        holder = next_holder;
    }
    if (client_is_busy(stage->client))
        return false;
    EXPECT_RUNS(stage->client, client_finish(stage->client));
    return committed_value(stage->client, "t", 0) == update.amount;
}

static int move_p_to_q(struct client *client) {
    const struct stage *stage = client->argument;
    return job_move(client, fragment_of(client->world, stage->p), Q);
}

RACE(a_fragment_waits_for_those_who_have_locked_its_rows, RULE_WRITERS_HOLD_THE_MAP) {
    struct client *mover = another_client(stage), *writer = stage->client;
    EXPECT_RUNS(writer, table_add(writer, "t", stage->p, 1));
    client_start(mover, move_p_to_q, stage);
    world_sleep(stage->world, 100 * MILLISECOND_US);
    EXPECT_RUNS(writer, client_end(writer, 0));
    EXPECT_RUNS(mover, client_finish(mover));
    return committed_value(writer, "t", stage->p) == 1;
}

static int read_p(struct client *client) {
    const struct stage *stage = client->argument;
    int64_t value;
    EXPECT_RUNS(client, table_get(client, "t", stage->p, &value));
    return value == 1;
}

RACE(a_gateway_with_an_old_map_does_not_read_where_the_row_was, RULE_READS_CHECK_THE_MAP) {
    struct world *world = stage->world;
    uint32_t lagging = world_follower(world, Q), leader = world_coordinator(world, Q);
    struct client *reader = client_connect(world, lagging);
    ck_assert_int_eq(committed_value(reader, "t", stage->p), 0);
    sim_block(world->sim, leader, lagging, true);
    stage->client->argument = stage;
    EXPECT_RUNS(stage->client, move_p_to_q(stage->client));
    commit_value(stage->client, "t", stage->p, 1);
    client_start(reader, read_p, stage);
    world_sleep(world, 20 * MILLISECOND_US);
    world_heal(world);
    return client_finish(reader);
}
