/* Each call that one module makes to its disk in a typical run fails in turn. The module may stop,
 * and a statement may fail; but no answer is wrong, and no acknowledged commit is lost. */
#include "tests/sim/sim_files.h"
#include "tests/support/unit.h"
#include "tests/txn/table.h"

#define LOADED_KEYS 8
#define KEYS (LOADED_KEYS + 3)

enum role { AS_COORDINATOR, AS_FOLLOWER, ROLE_COUNT };

struct run {
    struct client *client;
    bool is_acknowledged[KEYS];
};

static int64_t value_of(int64_t key) {
    return key < LOADED_KEYS ? 100 : key;
}

static void check_scan(const struct run *run, const struct table_scan *scan) {
    for (int64_t key = 0; key < KEYS; key++) {
        ck_assert(scan->values[key] == value_of(key) ||
                  (scan->values[key] == NO_ROW && !run->is_acknowledged[key]));
        ck_assert(key >= LOADED_KEYS || scan->values[key] == scan->values[0]);
    }
}

/* A load, keyed writes, a drop with the flush that follows it, and a scan. */
static void work(struct run *run) {
    struct client *client = run->client;
    bool is_loaded = client_end(client, table_load(client, "t", 0, LOADED_KEYS, value_of(0))) == 0;
    for (int64_t key = 0; key < KEYS; key++)
        run->is_acknowledged[key] = key < LOADED_KEYS
                                        ? is_loaded
                                        : client_end(client, table_set(client, "t", key, key)) == 0;
    client_end(client, table_drop(client, "spare"));
    world_sleep(client->world, 35 * SECOND_US);
    struct table_scan scan = {.count = KEYS};
    if (client_end(client, table_scan(client, "t", &scan)) == 0)
        check_scan(run, &scan);
}

/* Returns whether the run made that many calls. */
static bool run_with_failure(enum role role, uint64_t nth) {
    struct world *world = world_create(1, 1, 3, NO_RULE);
    world->may_halt = true;
    uint32_t coordinator = world_coordinator(world, 0), gateway = (coordinator + 1) % 3;
    struct vfs *victim =
        sim_vfs(world->sim, role == AS_COORDINATOR ? coordinator : (gateway + 1) % 3);
    struct run run = {.client = connect_and_create(world, gateway, "t")};
    EXPECT_RUNS(run.client, client_end(run.client, table_define(run.client, "spare")));

    sim_files_fail_call(victim, nth);
    work(&run);
    bool has_failed = sim_files_fail_call(victim, 0) == 0;
    for (int64_t key = 0; key < KEYS && !has_failed; key++)
        ck_assert(run.is_acknowledged[key]);

    for (uint32_t module = 0; module < world->module_count; module++)
        if (sim_instance(world->sim, module))
            sim_crash(world->sim, module);
    sim_start_all(world->sim);
    ck_assert(world_await(world, world_is_caught_up, world, 60 * SECOND_US));
    for (uint32_t module = 0; module < world->module_count; module++) {
        struct client *reader = client_connect(world, module);
        struct table_scan scan = {.count = KEYS};
        EXPECT_RUNS(reader, client_end(reader, table_scan(reader, "t", &scan)));
        check_scan(&run, &scan);
    }
    world_destroy(world);
    return has_failed;
}

TEST_EACH(no_failed_disk_call_loses_a_commit, ROLE_COUNT) {
    uint64_t nth = 1;
    while (run_with_failure((enum role)_i, nth))
        nth++;
    ck_assert_uint_gt(nth, 50);
}
