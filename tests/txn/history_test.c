/* Many clients work on a bank while modules fail, and what they were told is then judged.
 *
 * Each piece of work has a number, and leaves rows under it in the table "work". Readers check as
 * they go that the money adds up, and that they see the work last acknowledged. At the end, work
 * that was acknowledged must be there, work that was refused must not, and the balances must follow
 * from the work that is. OMEGA_SEEDS=FIRST-LAST runs other seeds. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/unit.h"
#include "tests/txn/table.h"

#define DEFAULT_SEEDS 24
#define CLIENTS 8
#define ACCOUNTS 12
#define OPENING_BALANCE 1000
#define FAULTS 12
#define MAX_WORK 4096
/* Enough to reach every cluster. */
#define ROWS_PER_WORK 8
#define GUARDS 2

enum verdict { UNKNOWN, ACKNOWLEDGED, REFUSED };

struct work {
    enum { WORK_TRANSFER, WORK_LOAD, WORK_TABLE, WORK_KIND_COUNT } kind;
    enum isolation isolation;
    int64_t source, target, amount;
    enum verdict verdict;
};

struct history {
    uint64_t seed;
    struct work work[MAX_WORK];
    uint32_t work_count, acknowledged_count, audit_count;
    const struct work *last_acknowledged;
    uint32_t counted, perhaps_counted; /* Increments of one row, each a single request. */
    bool is_over;
};

#define JUDGE(history, condition, what) \
    ((condition) ? (void)0 : (void)ck_abort_msg("seed %d: %s", (int)(history)->seed, what))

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
    JUDGE(history, rows.done == rows.count, "work was done twice");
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
    if (history->work_count == MAX_WORK)
        return;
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
        keys[i] = key_in_cluster(client->world, i % client->world->cluster_count, i);
        PROPAGATE(table_get(client, "guards", keys[i], &present[i]));
    }
    int64_t own = choose(client, GUARDS);
    PROPAGATE(table_set(client, "guards", keys[own], !(present[0] && present[1])));
    PROPAGATE(txn_commit(client->txn, &client->err));
    JUDGE(history_of(client), present[0] || present[1], "write skew");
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
    JUDGE(history, *rows == 0 || *rows == ROWS_PER_WORK, "a transaction was seen in part");
    return 0;
}

static int read_accounts(struct client *client, struct table_scan *scan) {
    *scan = (struct table_scan){.count = ACCOUNTS};
    PROPAGATE(table_scan(client, "accounts", scan));
    int64_t total = 0;
    for (uint32_t i = 0; i < ACCOUNTS; i++)
        total += scan->values[i];
    JUDGE(history_of(client), total == ACCOUNTS * OPENING_BALANCE, "the money does not add up");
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
        JUDGE(history, value != NO_ROW && rows > 0, "a stale read");
        if (recent->kind == WORK_TABLE)
            PROPAGATE(table_get(client, table_of(history, recent).text, 0, &value));
    }
    PROPAGATE(read_accounts(client, &first));
    world_sleep(client->world, (uint64_t)choose(client, 100) * MILLISECOND_US);
    client->statement.reads_locally = choose(client, 2) == 0;
    PROPAGATE(read_accounts(client, &second));
    JUDGE(history, !has_one_snapshot || !memcmp(first.values, second.values, sizeof first.values),
          "a snapshot changed");
    history->audit_count++;
    return 0;
}

static bool is_excusable(const struct error *err) {
    static const char *const codes[] = {
        SQLSTATE_SERIALIZATION_FAILURE, SQLSTATE_DEADLOCK,         SQLSTATE_OUTCOME_UNKNOWN,
        SQLSTATE_UNAVAILABLE,           SQLSTATE_SNAPSHOT_TOO_OLD, SQLSTATE_CANCELED,
        SQLSTATE_CONNECTION_FAILURE,    SQLSTATE_SUCCESS,
    };
    for (size_t i = 0; i < ARRAY_COUNT(codes); i++)
        if (error_is(err, codes[i]))
            return true;
    return false;
}

static int serve(struct client *client) {
    struct history *history = history_of(client);
    while (!history->is_over) {
        int64_t choice = choose(client, 10);
        client->statement = (struct statement_options){
            .may_redo = true,
            .statement_timeout_us = choose(client, 10) == 0 ? 20 * MILLISECOND_US : 0};
        error_set(&client->err, SQLSTATE_SUCCESS, "no error");
        if (choice < 5)
            run_work(client);
        else if (choice < 7)
            client_end(client, audit(client));
        else if (choice < 9)
            client_end(client, change_guard(client));
        else
            count(client);
        JUDGE(history, is_excusable(&client->err), client->err.message);
        world_sleep(client->world, (uint64_t)choose(client, 200) * MILLISECOND_US);
    }
    return 0;
}

/* The run */

static void open_bank(struct world *world) {
    struct client *client = connect_and_create(world, 0, "accounts");
    struct table_batch guards = {.action = ROW_INSERT, .count = TABLE_SCAN_MAX, .value = 1};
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
    world_sleep(world, SECOND_US); /* Local reads must find the accounts too. */
}

static void replace_dead_clients(struct world *world, struct client **clients,
                                 struct history *history) {
    for (uint32_t i = 0; i < CLIENTS; i++) {
        uint32_t module = (uint32_t)sim_random(world->sim, world->module_count);
        if ((clients[i] && !clients[i]->is_dead) || !world_module(world, module))
            continue;
        if (clients[i])
            client_disconnect(clients[i]);
        clients[i] = client_connect(world, module);
        client_start(clients[i], serve, history);
    }
}

static void inject_fault(struct world *world) {
    struct sim *sim = world->sim;
    uint32_t one = (uint32_t)sim_random(sim, world->module_count);
    uint32_t other = (uint32_t)sim_random(sim, world->module_count);
    struct module *module = world_module(world, one);
    if (module && sim_random(sim, 2) == 0) {
        uint32_t coordinator =
            replica_coordinator_of(module->parts.replica, world_cluster_of(world, one));
        one = coordinator != NO_MODULE ? coordinator : one;
    }
    enum { CRASH, KILL, BLACKOUT, PAUSE, ISOLATE, BLOCK, BREAK, SLOW_DISK, FAULT_COUNT };
    uint64_t fault = sim_random(sim, FAULT_COUNT * 3 / 2);
    if (fault >= FAULT_COUNT || !world_module(world, one))
        world_heal(world);
    else if (fault == CRASH || fault == KILL)
        (fault == CRASH ? sim_crash : sim_kill)(sim, one);
    else if (fault == PAUSE)
        world_pause(world, one, true);
    else if (fault == ISOLATE)
        sim_isolate(sim, one, true);
    else if (fault == BLOCK && one != other)
        sim_block(sim, one, other, true);
    else if (fault == BREAK && one != other)
        sim_break(sim, one, other);
    else if (fault == SLOW_DISK)
        sim_set_disk_delay(sim, one, 50 * MILLISECOND_US);
    for (uint32_t victim = 0; victim < world->module_count && fault == BLACKOUT; victim++) {
        if (world_module(world, victim))
            sim_crash(sim, victim);
        sim_start(sim, victim);
    }
}

static void judge_the_end(struct client *client, struct history *history) {
    struct table_scan accounts;
    client->argument = history;
    client_begin(client, ISOLATION_REPEATABLE_READ);
    EXPECT_RUNS(client, read_accounts(client, &accounts));
    EXPECT_RUNS(client, txn_sync_catalog(client->txn, &client->err));
    for (const struct work *work = history->work; work < history->work + history->work_count;
         work++) {
        uint32_t rows = 0;
        EXPECT_RUNS(client, read_work(client, work, &rows));
        JUDGE(history, rows > 0 || work->verdict != ACKNOWLEDGED, "acknowledged work is lost");
        JUDGE(history, rows == 0 || work->verdict != REFUSED, "refused work was committed");
        bool has_table = catalog_find(txn_catalog(client->txn), table_of(history, work).text);
        JUDGE(history, has_table == (rows > 0 && work->kind == WORK_TABLE), "a table is amiss");
        accounts.values[work->source] += rows > 0 ? work->amount : 0;
        accounts.values[work->target] -= rows > 0 ? work->amount : 0;
    }
    for (uint32_t i = 0; i < ACCOUNTS; i++)
        JUDGE(history, accounts.values[i] == OPENING_BALANCE, "a balance is not what was moved");
    EXPECT_RUNS(client, client_end(client, 0));
    int64_t counted =
        committed_value(client, "counter", 0) + committed_value(client, "replicated_counter", 0);
    JUDGE(history, counted >= history->counted && counted <= history->perhaps_counted,
          "an increment was lost or repeated");
}

static bool has_made_progress(void *context) {
    const struct history *history = context;
    return history->acknowledged_count >= CLIENTS && history->audit_count > 0;
}

/* Returns the trace. */
static uint64_t run_seed(uint64_t seed) {
    static const uint32_t shapes[][2] = {{2, 3}, {2, 3}, {1, 3}, {3, 3}, {2, 1}, {2, 5}};
    const uint32_t *shape = shapes[seed % ARRAY_COUNT(shapes)];
    struct world *world = world_create(seed, shape[0], shape[1], NO_RULE);
    struct history *history = ARENA_NEW(&world->arena, struct history);
    struct client *clients[CLIENTS] = {0};
    history->seed = seed;
    open_bank(world);
    for (uint32_t i = 0; i < FAULTS; i++) {
        replace_dead_clients(world, clients, history);
        world_sleep(world, sim_random(world->sim, 2 * SECOND_US));
        inject_fault(world);
    }
    world_heal(world);
    replace_dead_clients(world, clients, history);
    history->acknowledged_count = history->audit_count = 0;
    JUDGE(history, world_await(world, has_made_progress, history, 30 * SECOND_US), "no progress");
    history->is_over = true;
    for (uint32_t i = 0; i < CLIENTS; i++)
        client_finish(clients[i]);
    JUDGE(history, world_await(world, world_is_settled, world, 30 * SECOND_US), "leftovers");
    judge_the_end(clients[0], history);
    uint64_t trace = sim_trace(world->sim);
    world_destroy(world);
    return trace;
}

static uint64_t first_seed, last_seed = DEFAULT_SEEDS - 1;

static int seed_count(void) {
    char *range = getenv("OMEGA_SEEDS");
    if (range) {
        first_seed = strtoull(range, &range, 10);
        last_seed = *range == '-' ? strtoull(range + 1, NULL, 10) : first_seed;
    }
    return (int)(last_seed - first_seed + 1);
}

TEST_EACH(what_clients_are_told_is_true_whatever_fails, seed_count()) {
    run_seed(first_seed + (uint64_t)_i);
}

TEST(a_seed_replays_exactly) {
    ck_assert_uint_eq(run_seed(0), run_seed(0));
}
