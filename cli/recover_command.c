/* recover: restarting a cluster that has lost its majority for good from what is left of it. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/loop.h"
#include "cli/command.h"
#include "cluster/members.h"
#include "cluster/replica.h"
#include "server/disk_lock.h"
#include "storage/state/manifest.h"

#define CONFIRMATION "recover"

struct recovery {
    struct local_system system;
    struct io *io;
    uint32_t cluster, survivor;
    struct id_list members;
    struct replica_remains *remains; /* For each member. */
};

static const char *name_of(const struct recovery *recovery, uint32_t module) {
    return recovery->system.config.modules.items[module].name;
}

static int refuse(const struct recovery *recovery, const char *reason, struct error *err) {
    error_set(err, SQLSTATE_OBJECT_IN_USE, "cluster %u needs no recovery: %s", recovery->cluster,
              reason);
    error_hint(err, "\"omega up\" starts its modules, and rebuilds those with empty disks.");
    return -1;
}

/* The catalog of a module that runs is its own alone to open. */
static int inspect(struct recovery *recovery, uint32_t module, struct replica_remains *out,
                   struct error *err) {
    struct config *config = &recovery->system.config;
    const struct module_status *status = &recovery->system.probes[module].status;
    struct manifest manifest = {.index = status->applied_index};
    if (status->is_coordinator)
        return refuse(recovery, "it has a coordinator", err);
    if (status->state == MODULE_DOWN && local_pid(&recovery->system, module) != 0)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE,
                    "module %s runs but does not answer; stop it first", name_of(recovery, module));
    if (status->state == MODULE_DOWN &&
        manifest_load(vfs_system(), config->modules.items[module].disks.items[0], &config->arena,
                      &manifest, err) != 0)
        manifest.index = 0;
    *out = replica_inspect(recovery->io, config, module, manifest.index);
    return 0;
}

static int choose_survivor(struct recovery *recovery, struct error *err) {
    struct config *config = &recovery->system.config;
    uint32_t count = recovery->members.count, sound = 0;
    struct replica_remains best = {0};
    recovery->remains = ARENA_ARRAY(&config->arena, struct replica_remains, count);
    local_probe(&recovery->system);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t module = recovery->members.items[i];
        PROPAGATE(inspect(recovery, module, &recovery->remains[i], err));
        struct replica_remains found = recovery->remains[i];
        sound += found.is_sound;
        if (found.epoch > best.epoch || (found.epoch == best.epoch && found.index > best.index)) {
            best = found;
            recovery->survivor = module;
        }
    }
    if (sound > 0 && sound >= MIN(cluster_quorums(config, count).majority, count - 1))
        return refuse(recovery, "enough of its disks are sound", err);
    if (best.index > 0)
        return 0;
    error_set(err, SQLSTATE_DATA_CORRUPTED, "no module of cluster %u has any data left",
              recovery->cluster);
    error_hint(err, "Restore the system from a checkpoint.");
    return -1;
}

static void describe(const struct recovery *recovery) {
    printf("Cluster %u has lost its majority.\n", recovery->cluster);
    for (uint32_t i = 0; i < recovery->members.count; i++) {
        const struct replica_remains *remains = &recovery->remains[i];
        printf("  %s: ", name_of(recovery, recovery->members.items[i]));
        if (remains->index == 0)
            puts("nothing is left");
        else
            printf("%s, up to log entry %" PRIu64 " of epoch %" PRIu64 "\n",
                   remains->is_sound ? "sound" : "incomplete", remains->index, remains->epoch);
    }
    const char *survivor = name_of(recovery, recovery->survivor);
    printf("Recovery restarts the cluster from %s, and erases its other modules to copy that one.\n"
           "Every commit that had not reached %s is lost, though its client was told it was safe.\n"
           "If such a transaction also wrote to another cluster, that part of it stays.\n"
           "If the lost disks may yet come back, wait for them instead.\n",
           survivor, survivor);
}

static int confirm(const struct arguments *arguments, struct error *err) {
    if (arguments_text(arguments, "yes"))
        return 0;
    char answer[sizeof CONFIRMATION + 1] = "";
    fflush(stdout);
    if (isatty(STDIN_FILENO)) {
        fputs("Type \"" CONFIRMATION "\" to go on: ", stderr);
        if (fgets(answer, sizeof answer, stdin) && strcmp(answer, CONFIRMATION "\n") == 0)
            return 0;
    }
    error_set(err, SQLSTATE_UNAVAILABLE, "the recovery was not confirmed, so nothing was changed");
    error_hint(err, "To confirm it without a terminal, add --yes.");
    return -1;
}

/* Nothing that the others hold may contradict the survivor, so they go first. */
static int prepare_disks(struct recovery *recovery, struct error *err) {
    const struct config *config = &recovery->system.config;
    ARRAY_FOR_EACH (module, &recovery->members) {
        if (*module == recovery->survivor)
            continue;
        struct disk_lock lock;
        PROPAGATE(disk_lock_acquire(&config->modules.items[*module], &lock, err));
        int rc = replica_erase(vfs_system(), config, *module, err);
        disk_lock_release(&lock);
        PROPAGATE(rc);
    }
    return replica_force_recovery(recovery->io, config, recovery->survivor, err);
}

static int run_recover(struct arguments *arguments, struct error *err) {
    struct recovery recovery = {.cluster = UINT32_MAX};
    struct local_system *system = &recovery.system;
    PROPAGATE(arguments_count(arguments, "cluster", 0, CONFIG_MAX_MODULES, &recovery.cluster, err));
    if (recovery.cluster == UINT32_MAX)
        return FAIL(err, SQLSTATE_MISUSE, "recover needs --cluster");
    int rc = 0;
    PROPAGATE(local_open(arguments->operands[0], system, err));
    TRY(local_lock(system, err));
    recovery.members = cluster_members(&system->config, recovery.cluster, &system->config.arena);
    if (recovery.members.count == 0)
        TRY(FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no cluster %u", recovery.cluster));
    TRY(loop_create(IO_METHOD_POLL, &recovery.io, err));
    TRY(choose_survivor(&recovery, err));
    describe(&recovery);
    TRY(confirm(arguments, err));
    TRY(local_stop(system, &recovery.members, SIGTERM, err));
    TRY(prepare_disks(&recovery, err));
    TRY(local_start(system, &recovery.members, err));
    printf("Cluster %u is up again.\n", recovery.cluster);
out:
    loop_destroy(recovery.io);
    local_close(system);
    return rc;
}

const struct command recover_command = {
    .name = "recover",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Restart a cluster that has lost its majority for good; commits may be lost",
    .flags = (const struct flag[]){{"cluster", "C", "the cluster's number", 0},
                                   {"yes", NULL, "do not ask for confirmation", 0},
                                   {0}},
    .examples = "  omega recover db --cluster 1\n",
    .run = run_recover,
};
