/* Each piece of work has a number, and leaves rows under it in the table "work". Readers check as
 * they go that the money adds up, and that they see the work last acknowledged. At the end, work
 * that was acknowledged must be there, work that was refused must not, and the balances must follow
 * from the work that is.
 *
 * With half of the seeds an operator meanwhile changes the map and takes checkpoints, with no mutex
 * between the two. Each checkpoint is then restored, and judged likewise as of its own time.
 *
 * Clients work in bursts around each fault, where the races are, and seldom in between. That keeps
 * a seed cheap. */
#include "tests/txn/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "storage/transfer.h"
#include "tests/support/unit.h"
#include "tests/txn/faults.h"
#include "tests/txn/jobs.h"
#include "tests/txn/table.h"

#define TELLERS 5
#define MOVER TELLERS
#define ARCHIVIST (MOVER + 1)
#define CLIENTS (ARCHIVIST + 1)
#define MAX_CHECKPOINTS 3
#define ACCOUNTS 12
#define OPENING_BALANCE 1000
#define FAULTS 5
/* One seed in this many has so many times the faults. */
#define LONG_RUN_ODDS 32
#define LONG_RUN_FACTOR 8
#define BURST_US (20 * MILLISECOND_US)
#define MAX_WORK 1024
/* Enough to reach every cluster. */
#define ROWS_PER_WORK 4
#define GUARDS 2

enum verdict { UNKNOWN, ACKNOWLEDGED, REFUSED };

struct work {
    enum { WORK_TRANSFER, WORK_LOAD, WORK_TABLE, WORK_KIND_COUNT } kind;
    enum isolation isolation;
    int64_t source, target, amount;
    enum verdict verdict;
    uint64_t acknowledged_us;
};

/* When a state of the bank was taken. */
struct moment {
    uint32_t checkpoint; /* Its number in the archive. */
    uint64_t begun_us;   /* It has all that was acknowledged before, */
    uint32_t counted;
    uint32_t work_count; /* and none that was started after these. */
};

struct history {
    struct work work[MAX_WORK];
    uint32_t work_count, acknowledged_count, audit_count;
    const struct work *last_acknowledged;
    uint32_t counted, perhaps_counted; /* Increments of one row, each a single request. */
    uint32_t client_count;
    struct archive archive;
    struct moment checkpoints[MAX_CHECKPOINTS];
    struct history_totals totals;
    uint64_t burst_end_us;
    bool is_over;
};

#define JUDGE(condition, what) ((condition) ? (void)0 : (void)ck_abort_msg("%s", what))

static struct history *history_of(const struct client *client) {
    return (struct history *)client->argument;
}

static int64_t choose(const struct client *client, int64_t bound) {
    return (int64_t)sim_random(client->world->sim, (uint64_t)bound);
}

static int64_t first_row(const struct history *history, const struct work *work) {
    return (work - history->work) * ROWS_PER_WORK;
}

struct table_name {
    char text[32];
};

static struct table_name table_of(const struct history *history, const struct work *work) {
    struct table_name name;
    snprintf(name.text, sizeof name.text, "made_%d", (int)(work - history->work));
    return name;
}

/* Work */

/* Above READ COMMITTED, a read and then a blind write must lose no update either. */
static int change_balance(struct client *client, const struct work *work, int64_t account,
                          int64_t amount) {
    int64_t method = choose(client, work->isolation == ISOLATION_READ_COMMITTED ? 2 : 3);
    if (method < 2)
        return (method == 0 ? table_add : table_update)(client, "accounts", account, amount);
    int64_t balance;
    PROPAGATE(table_get(client, "accounts", account, &balance));
    return table_set(client, "accounts", account, balance + amount);
}

static int transfer(struct client *client, const struct work *work) {
    PROPAGATE(change_balance(client, work, work->source, -work->amount));
    if (choose(client, 4) == 0) {
        uint32_t savepoint = txn_savepoint(client->txn);
        PROPAGATE(change_balance(client, work, work->source, OPENING_BALANCE));
        PROPAGATE(change_balance(client, work, work->target, OPENING_BALANCE));
        txn_rollback_to(client->txn, savepoint);
    }
    return change_balance(client, work, work->target, work->amount);
}

static int do_work(struct client *client, const struct work *work) {
    struct history *history = history_of(client);
    if (work->kind == WORK_LOAD)
        return table_load(client, "work", first_row(history, work), ROWS_PER_WORK, 1);
    PROPAGATE(work->kind == WORK_TABLE ? table_define(client, table_of(history, work).text)
                                       : transfer(client, work));
    struct table_batch rows = {.action = ROW_INSERT,
                               .first = first_row(history, work),
                               .count = ROWS_PER_WORK,
                               .value = 1};
    PROPAGATE(table_write(client, "work", &rows));
    JUDGE(rows.done == rows.count, "work was done twice");
    return 0;
}

static int try_work(struct client *client, const struct work *work, bool has_request_id) {
    bool is_done = false;
    client_begin(client, work->isolation);
    if (has_request_id)
        PROPAGATE(txn_claim_request(client->txn, table_of(history_of(client), work).text, &is_done,
                                    &client->err));
    return is_done ? 0 : do_work(client, work);
}

static void run_work(struct client *client) {
    struct history *history = history_of(client);
    JUDGE(history->work_count < MAX_WORK, "the history is too long");
    struct work *work = &history->work[history->work_count++];
    work->kind = choose(client, 4) > 0 ? WORK_TRANSFER : (uint32_t)choose(client, WORK_KIND_COUNT);
    work->isolation = (enum isolation)choose(client, 3);
    work->source = choose(client, ACCOUNTS);
    work->target = choose(client, ACCOUNTS);
    work->amount = work->kind == WORK_TRANSFER ? 1 + choose(client, 9) : 0;
    bool has_request_id = choose(client, 4) == 0, may_have_committed = false;
    for (int tries = has_request_id ? 3 : 1; tries > 0; tries--) {
        if (client_end(client, try_work(client, work, has_request_id)) != 0) {
            may_have_committed |= error_is(&client->err, SQLSTATE_OUTCOME_UNKNOWN);
        } else if (work->verdict != ACKNOWLEDGED) {
            work->verdict = ACKNOWLEDGED;
            work->acknowledged_us = sim_now_us(client->world->sim);
            history->last_acknowledged = work;
            history->acknowledged_count++;
        }
    }
    if (work->verdict == UNKNOWN && !may_have_committed)
        work->verdict = REFUSED;
}

static void count(struct client *client) {
    struct history *history = history_of(client);
    history->perhaps_counted++;
    client_begin(client, ISOLATION_READ_COMMITTED);
    client->statement.is_last = true;
    int rc = client_end(client, table_add(client, "replicated_counter", 0, 1));
    history->counted += rc == 0;
    history->perhaps_counted -= rc != 0 && !error_is(&client->err, SQLSTATE_OUTCOME_UNKNOWN);
    history->perhaps_counted++;
    rc = client_end(client, table_add(client, "counter", 0, 1));
    history->counted += rc == 0;
    history->perhaps_counted -= rc != 0 && !error_is(&client->err, SQLSTATE_OUTCOME_UNKNOWN);
}

/* A guard leaves only while the other is there: write skew would let both go. */
static int change_guard(struct client *client) {
    int64_t keys[GUARDS], present[GUARDS];
    client_begin(client, ISOLATION_SERIALIZABLE);
    for (uint32_t i = 0; i < GUARDS; i++) {
        keys[i] = key_in_cluster(client->world, i % client->world->map.cluster_count, i);
        PROPAGATE(table_get(client, "guards", keys[i], &present[i]));
    }
    int64_t own = choose(client, GUARDS);
    PROPAGATE(table_set(client, "guards", keys[own], !(present[0] && present[1])));
    PROPAGATE(txn_commit(client->txn, &client->err));
    JUDGE(present[0] || present[1], "write skew");
    return 0;
}

/* Reading */

/* How many of its rows are there. */
static int read_work(struct client *client, const struct work *work, uint32_t *rows) {
    struct history *history = history_of(client);
    struct table_scan scan = {.first = first_row(history, work), .count = ROWS_PER_WORK};
    PROPAGATE(table_scan(client, "work", &scan));
    *rows = 0;
    for (uint32_t i = 0; i < scan.count; i++)
        *rows += scan.values[i] != NO_ROW;
    JUDGE(*rows == 0 || *rows == ROWS_PER_WORK, "a transaction was seen in part");
    return 0;
}

static int read_accounts(struct client *client, struct table_scan *scan) {
    *scan = (struct table_scan){.count = ACCOUNTS};
    PROPAGATE(table_scan(client, "accounts", scan));
    if (client->statement.reads_locally && scan->values[0] == NO_ROW) {
        for (uint32_t i = 0; i < ACCOUNTS; i++) /* It is older than the accounts. */
            JUDGE(scan->values[i] == NO_ROW, "a load was seen in part");
        return 0;
    }
    int64_t total = 0;
    for (uint32_t i = 0; i < ACCOUNTS; i++)
        total += scan->values[i];
    JUDGE(total == ACCOUNTS * OPENING_BALANCE, "the money does not add up");
    return 0;
}

static int audit(struct client *client) {
    struct history *history = history_of(client);
    const struct work *recent = history->last_acknowledged;
    bool has_one_snapshot = choose(client, 2) == 0;
    struct table_scan first, second;
    client_begin(client, has_one_snapshot ? ISOLATION_REPEATABLE_READ : ISOLATION_READ_COMMITTED);
    if (recent) {
        int64_t value;
        uint32_t rows;
        PROPAGATE(table_get(client, "work",
                            first_row(history, recent) + choose(client, ROWS_PER_WORK), &value));
        PROPAGATE(read_work(client, recent, &rows));
        JUDGE(value != NO_ROW && rows > 0, "a stale read");
        if (recent->kind == WORK_TABLE)
            PROPAGATE(table_get(client, table_of(history, recent).text, 0, &value));
    }
    PROPAGATE(read_accounts(client, &first));
    world_sleep(client->world, (uint64_t)choose(client, 8) * MILLISECOND_US);
    client->statement.reads_locally = choose(client, 2) == 0;
    PROPAGATE(read_accounts(client, &second));
    JUDGE(!has_one_snapshot || !memcmp(first.values, second.values, sizeof first.values),
          "a snapshot changed");
    history->audit_count++;
    return 0;
}

static bool is_excusable(const struct error *err) {
    static const char *const codes[] = {
        SQLSTATE_SERIALIZATION_FAILURE, SQLSTATE_DEADLOCK,         SQLSTATE_OUTCOME_UNKNOWN,
        SQLSTATE_UNAVAILABLE,           SQLSTATE_SNAPSHOT_TOO_OLD, SQLSTATE_CANCELED,
        SQLSTATE_CONNECTION_FAILURE,    SQLSTATE_STALE_PLAN,       SQLSTATE_SUCCESS,
    };
    for (size_t i = 0; i < ARRAY_COUNT(codes); i++)
        if (error_is(err, codes[i]))
            return true;
    /* The only copy of a new file has rotted before it could be shipped. */
    return error_is(err, SQLSTATE_DATA_CORRUPTED) && strstr(err->message, "could not store");
}

static int serve(struct client *client) {
    struct history *history = history_of(client);
    while (!history->is_over) {
        int64_t choice = choose(client, 21);
        client->statement = (struct statement_options){
            .may_redo = true,
            .statement_timeout_us = choose(client, 10) == 0 ? 4 * MILLISECOND_US : 0};
        error_set(&client->err, SQLSTATE_SUCCESS, "no error");
        if (choice < 10)
            run_work(client);
        else if (choice < 15)
            client_end(client, audit(client));
        else if (choice < 18)
            client_end(client, change_guard(client));
        else if (choice < 20)
            count(client);
        else
            client_end(client, txn_vacuum(client->txn, NULL, &client->err));
        if (!is_excusable(&client->err))
            ck_abort_msg("%s %s. %s", client->err.sqlstate, client->err.message,
                         client->err.detail);
        bool is_in_burst = sim_now_us(client->world->sim) < history->burst_end_us;
        if (!history->is_over)
            world_sleep(client->world, (uint64_t)choose(client, is_in_burst ? 4000 : 4000000));
    }
    return 0;
}

/* The operator */

static void rest_until_next_burst(struct client *client) {
    if (!history_of(client)->is_over)
        world_sleep(client->world, (uint64_t)choose(client, 8000000));
    world_sleep(client->world, (uint64_t)choose(client, BURST_US / 2));
}

static int change_maps(struct client *client) {
    for (; !history_of(client)->is_over; rest_until_next_burst(client)) {
        const struct error *err = &client->err;
        /* Its map may be stale, and a file that it ships may have rotted. */
        if (job_change_at_random(client) != 0 && !is_excusable(err) &&
            !error_is(err, SQLSTATE_LOCK_NOT_AVAILABLE) && !error_is(err, SQLSTATE_OBJECT_IN_USE) &&
            !error_is(err, SQLSTATE_UNDEFINED_OBJECT))
            ck_abort_msg("%s %s. %s", err->sqlstate, err->message, err->detail);
    }
    return 0;
}

static int take_checkpoint(struct client *client, struct history *history) {
    struct archive_totals totals;
    struct moment moment = {.begun_us = sim_now_us(client->world->sim),
                            .counted = history->counted};
    PROPAGATE(job_checkpoint(client, &history->archive, &totals));
    moment.checkpoint = totals.number;
    moment.work_count = history->work_count;
    history->checkpoints[history->totals.checkpoints++] = moment;
    return 0;
}

static int take_checkpoints(struct client *client) {
    struct history *history = history_of(client);
    for (; !history->is_over; rest_until_next_burst(client))
        if (history->totals.checkpoints < MAX_CHECKPOINTS && choose(client, 2) == 0 &&
            take_checkpoint(client, history) != 0 && !is_excusable(&client->err) &&
            !strstr(client->err.message, "could not copy"))
            ck_abort_msg("%s %s", client->err.sqlstate, client->err.message);
    return 0;
}

/* The run */

static void open_bank(struct world *world) {
    struct client *client = connect_and_create(world, 0, "accounts");
    struct table_batch guards = {.action = ROW_INSERT, .count = 4 * GUARDS * GUARDS, .value = 1};
    EXPECT_RUNS(client, table_lock(client, "accounts", LOCK_EXCLUSIVE));
    EXPECT_RUNS(client, table_load(client, "accounts", 0, ACCOUNTS, OPENING_BALANCE));
    EXPECT_RUNS(client, table_define(client, "work"));
    EXPECT_RUNS(client, table_define(client, "guards"));
    EXPECT_RUNS(client, table_define(client, "counter"));
    EXPECT_RUNS(client, table_define(client, "replicated_counter"));
    EXPECT_RUNS(client, table_write(client, "guards", &guards));
    EXPECT_RUNS(client, table_set(client, "counter", 0, 0));
    EXPECT_RUNS(client, table_set(client, "replicated_counter", 0, 0));
    EXPECT_RUNS(client, client_end(client, 0));
    client_disconnect(client);
}

/* Wakes the clients, and replaces those whose modules have died. */
static void start_burst(struct world *world, struct client **clients, struct history *history,
                        uint64_t duration_us) {
    history->burst_end_us = sim_now_us(world->sim) + duration_us;
    for (uint32_t i = 0; i < history->client_count; i++) {
        /* Cluster 0 alone is sure to be a member. */
        uint32_t module = (uint32_t)sim_random(
            world->sim, i == 0 ? world->module_count / world->cluster_count : world->module_count);
        if (clients[i] && !clients[i]->is_dead) {
            client_rouse(clients[i]);
        } else if (world_module(world, module)) {
            if (clients[i])
                client_disconnect(clients[i]);
            clients[i] = client_connect(world, module);
            client_start(clients[i],
                         i < TELLERS  ? serve
                         : i == MOVER ? change_maps
                                      : take_checkpoints,
                         history);
        }
    }
}

/* From a moment, which meets what the last fault has set off, to longer than a lease. */
static uint64_t choose_interval_us(struct sim *sim) {
    static const uint64_t longest_ms[] = {10, 300, 1000, 2500, 2500, 7000};
    return sim_random(sim, longest_ms[sim_random(sim, ARRAY_COUNT(longest_ms))] * MILLISECOND_US);
}

static void inject_faults(struct world *world, struct client **clients, struct history *history) {
    struct sim *sim = world->sim;
    uint32_t count = sim_random(sim, LONG_RUN_ODDS) == 0 ? FAULTS * LONG_RUN_FACTOR : FAULTS;
    for (uint32_t i = 0; i < count; i++) {
        start_burst(world, clients, history, BURST_US);
        world_sleep(world, sim_random(sim, BURST_US));
        faults_inject(world);
        world_sleep(world, choose_interval_us(sim));
    }
}

/* A coordinator has applied all that the snapshot before this has seen. */
static void judge_the_places(struct client *client) {
    struct world *world = client->world;
    const struct fragment_map *map = txn_map(client->txn);
    struct fragment_use *uses =
        ARENA_ARRAY(&world->arena, struct fragment_use, map->fragment_count);
    ARRAY_FOR_EACH (cluster, &map->clusters) {
        const struct module *module = world_module(world, world_coordinator(world, *cluster));
        JUDGE(txn_service_map(module->service)->version == map->version, "the maps differ");
        store_fragment_use(module->parts.store, uses);
        for (uint32_t fragment = 0; fragment < map->fragment_count; fragment++)
            JUDGE(uses[fragment].rows == 0 || map->places[fragment].cluster == *cluster,
                  "a cluster has rows of another's fragment");
    }
}

static void judge(struct client *client, struct history *history, const struct moment *moment) {
    struct table_scan accounts;
    client->argument = history;
    client->statement = (struct statement_options){0};
    client_begin(client, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(client, read_accounts(client, &accounts));
    struct table_scan latest = accounts;
    EXPECT_RUNS(client, txn_sync_catalog(client->txn, &client->err));
    for (const struct work *work = history->work; work < history->work + history->work_count;
         work++) {
        uint32_t rows = 0;
        EXPECT_RUNS(client, read_work(client, work, &rows));
        JUDGE(rows > 0 || work->verdict != ACKNOWLEDGED ||
                  work->acknowledged_us >= moment->begun_us,
              "acknowledged work is lost");
        JUDGE(rows == 0 || work < history->work + moment->work_count, "work from the future");
        JUDGE(rows == 0 || work->verdict != REFUSED, "refused work was committed");
        bool has_table =
            catalog_find(txn_catalog(client->txn), PUBLIC_SCHEMA_ID, table_of(history, work).text);
        JUDGE(has_table == (rows > 0 && work->kind == WORK_TABLE), "a table is amiss");
        accounts.values[work->source] += rows > 0 ? work->amount : 0;
        accounts.values[work->target] -= rows > 0 ? work->amount : 0;
    }
    for (uint32_t i = 0; i < ACCOUNTS; i++)
        JUDGE(accounts.values[i] == OPENING_BALANCE, "a balance is not what was moved");
    EXPECT_RUNS(client, client_end(client, 0));
    int64_t counted =
        committed_value(client, "counter", 0) + committed_value(client, "replicated_counter", 0);
    JUDGE(counted >= moment->counted && counted <= history->perhaps_counted,
          "an increment was lost or repeated");
    world_sleep(client->world, 2 * SECOND_US);
    client->statement.reads_locally = true;
    EXPECT_RUNS(client, client_end(client, read_accounts(client, &accounts)));
    JUDGE(!memcmp(accounts.values, latest.values, sizeof latest.values), "a local read is too old");
    judge_the_places(client);
}

static bool has_made_progress(void *context) {
    const struct history *history = context;
    return history->acknowledged_count > 1 && history->audit_count > 0;
}

static void judge_checkpoint(uint64_t seed, struct history *history, const struct moment *moment) {
    struct world *world = faults_prepare_world(seed);
    world_restore(world, &history->archive, moment->checkpoint);
    JUDGE(world_await(world, world_is_settled, world, 90 * SECOND_US), "a restore has leftovers");
    judge(client_connect(world, 0), history, moment);
    struct error err;
    struct checkpoint_manifest manifest;
    EXPECT_OK(archive_read(&history->archive, moment->checkpoint, &world->arena, &manifest, &err));
    ARRAY_FOR_EACH (cluster, &manifest.record.clusters)
        history->totals.commit_messages_in_flight += cluster->flights.two_phase_count;
    world_destroy(world);
}

static void finish_work(struct world *world, struct client **clients, struct history *history) {
    world_heal(world);
    start_burst(world, clients, history, BURST_US);
    JUDGE(world_await(world, world_is_caught_up, world, 30 * SECOND_US),
          "a module does not recover");
    history->acknowledged_count = history->audit_count = 0;
    start_burst(world, clients, history, SECOND_US);
    JUDGE(world_await(world, has_made_progress, history, 30 * SECOND_US), "no progress");
    history->is_over = true;
    for (uint32_t i = 0; i < history->client_count; i++) {
        client_rouse(clients[i]);
        client_finish(clients[i]);
    }
    JUDGE(world_await(world, world_is_settled, world, 90 * SECOND_US), "leftovers");
    JUDGE(world_await(world, world_is_caught_up, world, 30 * SECOND_US),
          "a module does not recover");
}

struct history_totals history_run(uint64_t seed) {
    struct world *world = faults_prepare_world(seed);
    struct history *history = NEW(struct history);
    struct client *clients[CLIENTS] = {0};
    history->client_count = seed % 2 == 1 ? CLIENTS : TELLERS;
    history->archive = backup_create();
    world_start(world);
    open_bank(world);
    inject_faults(world, clients, history);
    finish_work(world, clients, history);
    judge(clients[0], history,
          &(struct moment){0, UINT64_MAX, history->counted, history->work_count});
    if (history->client_count > ARCHIVIST && history->totals.checkpoints == 0)
        EXPECT_RUNS(clients[0], take_checkpoint(clients[0], history));
    history->totals.map_changes = txn_map(clients[0]->txn)->version - 1;
    history->totals.trace = sim_trace(world->sim);
    world_destroy(world);
    for (uint32_t i = 0; i < history->totals.checkpoints; i++)
        judge_checkpoint(seed, history, &history->checkpoints[i]);
    struct history_totals totals = history->totals;
    backup_destroy(&history->archive);
    free(history);
    return totals;
}
