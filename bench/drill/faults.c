#include "bench/drill/faults.h"

#include <errno.h>
#include <signal.h>

#include "bench/drill/jobs.h"
#include "client/connection.h"

#define SLOW_SYNC_MS "300"

const char *const fault_names[] = {"mix",       "follower", "coordinator", "all",  "freeze",
                                   "partition", "one-way",  "slow-disk",   "wipe", "checkpoint",
                                   "rebalance", "tamper",   NULL};

enum victim_role { ANY_MODULE, A_FOLLOWER, A_COORDINATOR, MOSTLY_A_COORDINATOR };

static int stop_victim(struct saboteur *saboteur, int signal, struct error *err) {
    struct id_list victims = {.items = &saboteur->victim, .count = 1};
    return local_stop(saboteur->system, &victims, signal, err);
}

static int signal_victim(struct saboteur *saboteur, int signal, struct error *err) {
    pid_t pid = saboteur->system->launches[saboteur->victim].child;
    ASSERT(pid > 0);
    return kill(pid, signal) == 0 ? 0 : FAIL_SYSTEM(err, errno, "could not signal a module");
}

static int kill_victim(struct saboteur *saboteur, struct error *err) {
    return stop_victim(saboteur, SIGKILL, err);
}

static int kill_all(struct saboteur *saboteur, struct error *err) {
    return local_stop(saboteur->system, NULL, SIGKILL, err);
}

static int freeze(struct saboteur *saboteur, struct error *err) {
    return signal_victim(saboteur, SIGSTOP, err);
}

static int thaw(struct saboteur *saboteur, struct error *err) {
    return signal_victim(saboteur, SIGCONT, err);
}

static void cut(struct saboteur *saboteur, bool is_mute, bool is_deaf) {
    for (uint32_t other = 0; other < saboteur->system->config.modules.count; other++) {
        if (is_mute)
            relay_cut(saboteur->relay, saboteur->victim, other);
        if (is_deaf)
            relay_cut(saboteur->relay, other, saboteur->victim);
    }
}

static int cut_off(struct saboteur *saboteur, struct error *err UNUSED) {
    cut(saboteur, true, true);
    return 0;
}

static int cut_one_way(struct saboteur *saboteur, struct error *err UNUSED) {
    bool is_mute = random_below(&saboteur->random, 2);
    cut(saboteur, is_mute, !is_mute);
    saboteur->description =
        arena_format(&saboteur->system->config.arena, "%s, so that it cannot %s",
                     saboteur->description, is_mute ? "send" : "receive");
    return 0;
}

static int mend(struct saboteur *saboteur, struct error *err UNUSED) {
    relay_mend(saboteur->relay);
    return 0;
}

static int restart_with(struct saboteur *saboteur, const char *assignment, struct error *err) {
    PROPAGATE(stop_victim(saboteur, SIGTERM, err));
    saboteur->system->launches[saboteur->victim].assignment = assignment;
    return local_up(saboteur->system, err);
}

static int slow_down(struct saboteur *saboteur, struct error *err) {
    return restart_with(saboteur, "sync_delay_ms=" SLOW_SYNC_MS, err);
}

static int speed_up(struct saboteur *saboteur, struct error *err) {
    return restart_with(saboteur, NULL, err);
}

static int wipe(struct saboteur *saboteur, struct error *err) {
    PROPAGATE(kill_victim(saboteur, err));
    ARRAY_FOR_EACH (disk, &saboteur->system->config.modules.items[saboteur->victim].disks)
        PROPAGATE(remove_tree(*disk, err));
    return 0;
}

static int tamper(struct saboteur *saboteur, struct error *err) {
    PGconn *connection = NULL;
    PROPAGATE(
        connection_open(local_module_url(saboteur->system, saboteur->victim), &connection, err));
    int rc = connection_run(connection,
                            "DELETE FROM ledger WHERE id = (SELECT min(id) FROM ledger)", err);
    PQfinish(connection);
    return rc;
}

static const struct fault_kind {
    const char *verb;
    enum victim_role role;
    int (*inject)(struct saboteur *saboteur, struct error *err);
    int (*undo)(struct saboteur *saboteur, struct error *err); /* NULL if starting modules does. */
} kinds[] = {
    [FAULT_FOLLOWER] = {"kill", A_FOLLOWER, kill_victim, NULL},
    [FAULT_COORDINATOR] = {"kill", A_COORDINATOR, kill_victim, NULL},
    [FAULT_ALL] = {"kill every module", ANY_MODULE, kill_all, NULL},
    [FAULT_FREEZE] = {"freeze", A_COORDINATOR, freeze, thaw},
    [FAULT_PARTITION] = {"cut off", A_COORDINATOR, cut_off, mend},
    [FAULT_ONE_WAY] = {"half cut off", A_COORDINATOR, cut_one_way, mend},
    [FAULT_SLOW_DISK] = {"add " SLOW_SYNC_MS " ms to each sync of", ANY_MODULE, slow_down,
                         speed_up},
    [FAULT_WIPE] = {"kill and wipe", ANY_MODULE, wipe, NULL},
    [FAULT_CHECKPOINT] = {"during a checkpoint, kill", MOSTLY_A_COORDINATOR, kill_during_checkpoint,
                          audit_checkpoint},
    [FAULT_REBALANCE] = {"during a rebalance, kill", MOSTLY_A_COORDINATOR, kill_during_rebalance,
                         NULL},
    [FAULT_TAMPER] = {"delete a committed row through", ANY_MODULE, tamper, NULL},
};

bool fault_needs_relay(enum fault fault) {
    return fault == FAULT_MIX || kinds[fault].undo == mend;
}

/* The first with the role, from a random module on; or, if an election is under way, that one. */
static uint32_t pick_victim(struct saboteur *saboteur, enum victim_role role) {
    struct local_system *system = saboteur->system;
    uint32_t count = system->config.modules.count;
    uint32_t first = (uint32_t)random_below(&saboteur->random, count);
    if (role == MOSTLY_A_COORDINATOR)
        role = random_below(&saboteur->random, 4) == 0 ? A_FOLLOWER : A_COORDINATOR;
    local_probe(system);
    for (uint32_t i = 0; role != ANY_MODULE && i < count; i++)
        if (system->probes[(first + i) % count].status.is_coordinator == (role == A_COORDINATOR))
            return (first + i) % count;
    return first;
}

/* Modules that the drill stops are reaped at once, so any other that is gone has crashed. */
static int check_for_crashes(struct local_system *system, struct error *err) {
    for (uint32_t i = 0; i < system->config.modules.count; i++)
        if (system->launches[i].child != 0 && local_pid(system, i) == 0)
            return FAIL(err, SQLSTATE_INTERNAL, "module %s ended by itself",
                        system->config.modules.items[i].name);
    return 0;
}

int fault_inject(struct saboteur *saboteur, enum fault fault, struct error *err) {
    struct local_system *system = saboteur->system;
    PROPAGATE(check_for_crashes(system, err));
    enum fault last = system->config.cluster_count > 1 ? FAULT_REBALANCE : FAULT_CHECKPOINT;
    if (fault == FAULT_MIX)
        fault = FAULT_MIX + 1 + (uint32_t)random_below(&saboteur->random, last - FAULT_MIX);
    const struct fault_kind *kind = &kinds[fault];
    saboteur->fault = fault;
    saboteur->victim = pick_victim(saboteur, kind->role);
    saboteur->description =
        fault == FAULT_ALL
            ? kind->verb
            : arena_format(&system->config.arena, "%s %s %s", kind->verb,
                           module_role_name(&system->probes[saboteur->victim].status),
                           system->config.modules.items[saboteur->victim].name);
    return kind->inject(saboteur, err);
}

int fault_heal(struct saboteur *saboteur, struct error *err) {
    PROPAGATE(check_for_crashes(saboteur->system, err));
    if (kinds[saboteur->fault].undo != NULL)
        PROPAGATE(kinds[saboteur->fault].undo(saboteur, err));
    return local_up(saboteur->system, err);
}
