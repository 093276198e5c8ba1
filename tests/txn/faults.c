#include "tests/txn/faults.h"

#include "base/hash.h"
#include "base/log.h"
#include "tests/support/unit.h"

#define GROWTH_ODDS 5

struct design {
    uint32_t clusters, modules, write_quorum, read_quorum;
};

struct world *faults_prepare_world(uint64_t seed) {
    static const struct design designs[] = {
        {2, 3, 0, 0}, {2, 3, 0, 0}, {2, 3, 0, 0}, {2, 3, 3, 1}, {2, 3, 2, 3},
        {1, 3, 0, 0}, {1, 3, 0, 0}, {1, 3, 3, 1}, {3, 3, 0, 0}, {2, 1, 0, 0},
        {2, 2, 0, 0}, {1, 5, 0, 0}, {1, 5, 4, 2}, {2, 5, 0, 0}, {1, 4, 3, 2},
    };
    struct random random = {hash_mix(seed)};
    const struct design *design = &designs[random_below(&random, ARRAY_COUNT(designs))];
    struct settings settings = {
        .write_quorum = design->write_quorum,
        .read_quorum = design->read_quorum,
        .disks = 1 + (uint32_t)random_below(&random, 2),
        .election = (enum election_method)random_below(&random, ELECTION_HIRSCHBERG_SINCLAIR + 1),
        .mutex = (enum mutex_method)random_below(&random, MUTEX_METHOD_COUNT),
    };
    log_line(LOG_INFO, "seed %d: %ux%u, W=%u, R=%u, %s", (int)seed, design->clusters,
             design->modules, design->write_quorum, design->read_quorum,
             election_method_name(settings.election));
    struct world *world =
        world_prepare(seed, design->clusters, design->modules, &settings, NO_RULE);
    if (design->clusters < 3 && random_below(&random, GROWTH_ODDS) == 0)
        world_add_cluster(world);
    return world;
}

static uint32_t choose(struct world *world, uint32_t bound) {
    return (uint32_t)sim_random(world->sim, bound);
}

static uint32_t cluster_size(const struct world *world) {
    return world->module_count / world->cluster_count;
}

/* Every fault is given a module that runs. */

static void crash(struct world *world, uint32_t module) {
    sim_crash(world->sim, module);
}

static void kill_process(struct world *world, uint32_t module) {
    sim_kill(world->sim, module);
}

static void restart(struct world *world, uint32_t module) {
    (choose(world, 2) == 0 ? sim_crash : sim_kill)(world->sim, module);
    sim_start(world->sim, module);
}

static void black_out(struct world *world, uint32_t module) {
    bool spares_other_clusters = choose(world, 2) == 0;
    for (uint32_t victim = 0; victim < world->module_count; victim++) {
        if (spares_other_clusters &&
            world_cluster_of(world, victim) != world_cluster_of(world, module))
            continue;
        sim_crash(world->sim, victim);
        sim_start(world->sim, victim);
    }
}

static void freeze(struct world *world, uint32_t module) {
    world_pause(world, module, true);
}

static void isolate(struct world *world, uint32_t module) {
    sim_isolate(world->sim, module, true);
}

/* Half the time, in one direction only. */
static void partition(struct world *world, uint32_t module) {
    uint32_t side = choose(world, 1U << world->module_count) | 1U << module;
    bool is_one_way = choose(world, 2) == 0;
    for (uint32_t from = 0; from < world->module_count; from++)
        for (uint32_t to = 0; to < world->module_count; to++)
            if ((side >> from & 1) != (side >> to & 1) && (side >> from & 1 || !is_one_way))
                sim_block(world->sim, from, to, true);
}

static void cut_link(struct world *world, uint32_t module) {
    uint32_t other = choose(world, world->module_count);
    if (other != module)
        sim_block(world->sim, module, other, true);
}

static void reset_connections(struct world *world, uint32_t module) {
    for (uint32_t other = 0; other < world->module_count; other++)
        if (other != module && choose(world, 2) == 0)
            sim_break(world->sim, module, other);
}

static void slow_network(struct world *world, uint32_t module UNUSED) {
    sim_set_network_delay(world->sim, 20 * MILLISECOND_US);
}

static void slow_disk(struct world *world, uint32_t module) {
    sim_set_disk_delay(world->sim, module, 50 * MILLISECOND_US);
}

static void hang_disk(struct world *world, uint32_t module) {
    sim_hang_disk(world->sim, module, true);
}

/* The same one or two of the module's cluster all through a seed, or NO_MODULE if it has none to
 * spare. Damage may lie unnoticed, so another module's would add to it. */
static uint32_t fragile_module(struct world *world, uint32_t module) {
    const struct config *config = sim_config(world->sim);
    uint32_t size = cluster_size(world), cluster = world_cluster_of(world, module);
    uint32_t spare = config->settings.write_quorum == 0 ? (size - 1) / 2 : 1;
    if (spare == 0)
        return NO_MODULE;
    uint32_t first = (uint32_t)(hash_mix(config->system_id + cluster) % size);
    return cluster * size + (first + choose(world, spare)) % size;
}

static void lose_disk(struct world *world, uint32_t module) {
    module = fragile_module(world, module);
    if (module == NO_MODULE)
        return;
    log_line(LOG_INFO, "wiping module %u", module);
    sim_crash(world->sim, module);
    sim_wipe(world->sim, module);
    if (choose(world, 2) == 0)
        sim_start(world->sim, module);
}

static void list_files(struct vfs *vfs, const char *folder, struct arena *arena,
                       struct name_list *paths) {
    struct name_list names = {0};
    struct error err;
    if (vfs_list(vfs, folder, arena, &names, &err) != 0)
        ARRAY_PUSH(arena, paths, (char *)folder);
    ARRAY_FOR_EACH (name, &names)
        list_files(vfs, arena_format(arena, "%s/%s", folder, *name), arena, paths);
}

/* Log files are mostly zeros, so it favours a file's start. */
static void flip_bit(struct world *world, struct vfs *vfs, const char *path) {
    struct error err;
    struct file *file;
    uint64_t size;
    EXPECT_OK(vfs_open(vfs, path, FILE_WRITE, &file, &err));
    EXPECT_OK(file_size(file, &size, &err));
    if (size > 0) {
        uint8_t byte;
        uint64_t offset = sim_random(world->sim, 1 + sim_random(world->sim, size));
        log_line(LOG_INFO, "flipping a bit of %s at %d of %d", path, (int)offset, (int)size);
        EXPECT_OK(file_read(file, offset, &byte, 1, &err));
        byte ^= (uint8_t)(1 << choose(world, 8));
        EXPECT_OK(file_write(file, offset, &byte, 1, &err));
        EXPECT_OK(file_sync(file, &err));
    }
    file_close(file);
}

static void rot(struct world *world, uint32_t module) {
    module = fragile_module(world, module);
    if (module == NO_MODULE)
        return;
    struct arena arena = {0};
    struct name_list paths = {0};
    struct vfs *vfs = sim_vfs(world->sim, module);
    ARRAY_FOR_EACH (folder, &sim_config(world->sim)->modules.items[module].disks)
        list_files(vfs, *folder, &arena, &paths);
    for (uint32_t left = 1 + choose(world, 4); left > 0 && paths.count > 0; left--)
        flip_bit(world, vfs, paths.items[choose(world, paths.count)]);
    arena_release(&arena);
    if (choose(world, 2) == 0)
        restart(world, module);
}

static void heal(struct world *world, uint32_t module UNUSED) {
    world_heal(world);
}

static const struct {
    const char *name;
    void (*inject)(struct world *world, uint32_t module);
} faults[] = {
    {"crash", crash},
    {"kill", kill_process},
    {"restart", restart},
    {"planned stop", world_stop_gently},
    {"blackout", black_out},
    {"freeze", freeze},
    {"isolation", isolate},
    {"partition", partition},
    {"cut link", cut_link},
    {"reset connections", reset_connections},
    {"slow network", slow_network},
    {"slow disk", slow_disk},
    {"hung disk", hang_disk},
    {"lost disk", lose_disk},
    {"bit rot", rot},
    {"healing", heal},
};

void faults_inject(struct world *world) {
    uint32_t victim = choose(world, world->module_count);
    struct module *module = world_module(world, victim);
    if (module && choose(world, 2) == 0) {
        uint32_t coordinator =
            replica_coordinator_of(module->parts.replica, world_cluster_of(world, victim));
        victim = coordinator != NO_MODULE ? coordinator : victim;
    }
    uint32_t last = ARRAY_COUNT(faults) - 1, fault = choose(world, last * 4 / 3);
    if (fault > last || !world_module(world, victim))
        fault = last;
    log_line(LOG_INFO, "at %d ms, module %u: %s", (int)(sim_now_us(world->sim) / MILLISECOND_US),
             victim, faults[fault].name);
    faults[fault].inject(world, victim);
}
