#include "tests/cluster/chaos.h"

#include "base/hash.h"
#include "tests/cluster/ledger.h"

#define FAULT_COUNT 30
#define MEMBERSHIP_CHANGES 4
#define LARGE_SIZE 70000
#define RECOVERY_LIMIT_US (30 * SECOND_US)

struct chaos {
    struct ledger ledger;
    /* The module whose disk was harmed last, until it is whole again: a cluster survives one. */
    uint32_t harmed;
    uint32_t changes_left; /* Of membership. */
};

static void work(struct ledger *ledger) {
    struct sim *sim = ledger->sim;
    for (uint64_t steps = sim_random(sim, 8); steps > 0; steps--) {
        for (uint32_t module = 0; module < ledger_module_count(ledger); module++) {
            uint64_t choice = sim_random(sim, 40);
            if (choice == 0)
                ledger_write(ledger, module, sim_random(sim, LARGE_SIZE));
            else if (choice < 3)
                ledger_write_file(ledger, module, sim_random(sim, 2000));
            else if (choice < 28)
                ledger_write(ledger, module, sim_random(sim, 1200));
            else
                ledger_read(ledger, module);
        }
        sim_run(sim, sim_random(sim, 3000));
    }
}

/* Adds, removes or replaces a module. The others hear of it one by one, or as they restart. */
static void change_membership(struct chaos *chaos, uint32_t victim) {
    struct sim *sim = chaos->ledger.sim;
    const struct config *config = sim_config(sim);
    bool adds = sim_random(sim, 3) > 0, removes = !adds || sim_random(sim, 2);
    if (chaos->changes_left == 0 || chaos->ledger.commits == 0)
        return;
    chaos->changes_left--;
    if (adds)
        sim_start(sim, sim_add_module(sim, 0));
    if (removes && config->modules.items[victim].standing == STANDING_SERVING &&
        config_cluster_size(config, 0) > 2)
        sim_set_standing(sim, victim, STANDING_LEAVING);
}

static void harm_disk(struct chaos *chaos, uint32_t module) {
    struct ledger *ledger = &chaos->ledger;
    if (ledger->commits == 0 || (chaos->harmed != NO_MODULE && chaos->harmed != module))
        return;
    chaos->harmed = module;
    sim_crash(ledger->sim, module);
    if (sim_random(ledger->sim, 2))
        sim_wipe(ledger->sim, module);
    else
        ledger_rot_log(ledger, module, sim_random(ledger->sim, 2));
}

static void inject_fault(struct chaos *chaos) {
    enum {
        CRASH,
        KILL,
        BLACKOUT,
        PAUSE,
        BLOCK,
        ISOLATE,
        BREAK,
        SLOW_NETWORK,
        SLOW_DISK,
        HANG_DISK,
        HARM_DISK,
        CHANGE_MEMBERSHIP,
        RESTART,
        HEAL,
        KIND_COUNT = HEAL + 3
    };
    struct ledger *ledger = &chaos->ledger;
    struct sim *sim = ledger->sim;
    uint32_t count = ledger_module_count(ledger), coordinator = ledger_coordinator(ledger);
    uint32_t victim = coordinator != NO_MODULE && sim_random(sim, 2)
                          ? coordinator
                          : (uint32_t)sim_random(sim, count);
    uint32_t other = (uint32_t)sim_random(sim, count);
    switch (sim_random(sim, KIND_COUNT)) {
    case CRASH:
        sim_crash(sim, victim);
        break;
    case KILL:
        sim_kill(sim, victim);
        break;
    case BLACKOUT:
        for (uint32_t module = 0; module < count; module++)
            sim_crash(sim, module);
        sim_start_all(sim);
        break;
    case PAUSE:
        sim_pause(sim, victim, true);
        break;
    case BLOCK:
        sim_block(sim, victim, other, true);
        break;
    case ISOLATE:
        sim_isolate(sim, victim, true);
        break;
    case BREAK:
        sim_break(sim, victim, other);
        break;
    case SLOW_NETWORK:
        sim_set_network_delay(sim, sim_random(sim, 30000));
        break;
    case SLOW_DISK:
        sim_set_disk_delay(sim, victim, sim_random(sim, 200000));
        break;
    case HANG_DISK:
        sim_hang_disk(sim, victim, true);
        break;
    case HARM_DISK:
        harm_disk(chaos, victim);
        break;
    case CHANGE_MEMBERSHIP:
        change_membership(chaos, victim);
        break;
    case RESTART:
        sim_start_all(sim);
        break;
    default:
        sim_heal(sim);
    }
}

static struct ledger_options choose_options(uint64_t seed) {
    static const struct {
        uint32_t modules, write_quorum, read_quorum;
    } shapes[] = {{3, 0, 0}, {3, 0, 0}, {3, 0, 0}, {3, 3, 1},
                  {5, 0, 0}, {5, 4, 2}, {2, 0, 0}, {4, 3, 2}};
    struct random random = {seed};
    uint64_t shape = random_below(&random, ARRAY_COUNT(shapes));
    struct ledger_options options = {.seed = seed,
                                     .modules = shapes[shape].modules,
                                     .settings = {.write_quorum = shapes[shape].write_quorum,
                                                  .read_quorum = shapes[shape].read_quorum}};
    options.settings.election =
        (enum election_method)random_below(&random, ELECTION_HIRSCHBERG_SINCLAIR + 1);
    options.flush_entries = (uint32_t)random_below(&random, 20);
    return options;
}

const char *chaos_run(uint64_t seed) {
    struct chaos chaos = {.harmed = NO_MODULE, .changes_left = seed % 2 ? MEMBERSHIP_CHANGES : 0};
    struct ledger *ledger = &chaos.ledger;
    struct ledger_options options = choose_options(seed);
    ledger_start(ledger, &options);
    struct sim *sim = ledger->sim;
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        /* From the middle of an election to past every timeout. */
        sim_run(sim, sim_random(sim, (uint64_t)1000 << sim_random(sim, 13)));
        struct ledger_module *harmed =
            chaos.harmed == NO_MODULE ? NULL : ledger_module(ledger, chaos.harmed);
        if (harmed && replica_is_caught_up(harmed->replica) && ledger_await_agreement(ledger, 0))
            chaos.harmed = NO_MODULE;
        for (uint32_t module = 0; module < ledger_module_count(ledger); module++)
            if (sim_random(sim, 2))
                ledger_reconfigure(ledger, module);
        ledger_await_voters(ledger, 0);
        work(ledger);
        inject_fault(&chaos);
    }
    sim_heal(sim);
    ledger_reconfigure_all(ledger);
    bool has_recovered = ledger_await_voters(ledger, RECOVERY_LIMIT_US) &&
                         ledger_commit(ledger, RECOVERY_LIMIT_US) &&
                         ledger_await_agreement(ledger, RECOVERY_LIMIT_US);
    ledger_end(ledger);
    return ledger->violation || has_recovered ? ledger->violation : "the cluster did not recover";
}
