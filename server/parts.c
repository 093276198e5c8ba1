#include "server/parts.h"

#include <openssl/rand.h>

#include "admin/admin.h"
#include "base/log.h"
#include "base/loop.h"
#include "cluster/replica.h"
#include "engine/write/sequence.h"
#include "server/system/catalog.h"
#include "storage/store.h"

static void locate_file(void *disk, const char *name, char path[PATH_MAX]) {
    disk_locate(disk, name, path);
}

static int verify_file(void *disk, const char *name, const char *path, struct error *err) {
    return disk_verify(disk, name, path, err);
}

static bool has_peers(const struct module_parts *parts) {
    const struct module_config *own = own_config(parts);
    return config_cluster_size(parts->config, own->cluster) > (own->standing == STANDING_SERVING);
}

static int open_store(struct module_parts *parts, struct arena *arena, struct saved_state *saved,
                      struct error *err) {
    struct store_options options = {.io = parts->io,
                                    .disk = parts->disk,
                                    .budget = &parts->memory.budget,
                                    .fragment_count = parts->map.fragment_count};
    if (store_open(&options, arena, saved, &parts->store, err) == 0)
        return 0;
    bool is_lost = error_is(err, SQLSTATE_DATA_CORRUPTED) || error_is(err, SQLSTATE_UNDEFINED_FILE);
    if (!is_lost || !has_peers(parts))
        return -1;
    log_line(LOG_WARNING, "%s; the module will be rebuilt from its peers", err->message);
    PROPAGATE(store_erase(parts->io, parts->disk, err));
    return store_open(&options, arena, saved, &parts->store, err);
}

static int64_t corrected_time_us(void *clocks) {
    return clocks_now_us(clocks);
}

static void create_services(struct module_parts *parts) {
    parts->txn_service = txn_service_create(&(struct txn_parts){.io = parts->io,
                                                                .rpc = parts->rpc,
                                                                .disk = parts->disk,
                                                                .files = parts->files,
                                                                .replica = parts->replica,
                                                                .store = parts->store,
                                                                .budget = &parts->memory.budget,
                                                                .config = parts->config,
                                                                .map = &parts->map,
                                                                .module = parts->number,
                                                                .call = loop_call});
    parts->keyed_limits =
        (struct keyed_limits){&parts->memory.budget, row_size_limit_under(parts->memory.limit)};
    txn_service_set_keyed_runner(parts->txn_service, keyed_program_run, &parts->keyed_limits);
    parts->admin = admin_create(&(struct admin_parts){.io = parts->io,
                                                      .net = parts->net,
                                                      .rpc = parts->rpc,
                                                      .replica = parts->replica,
                                                      .disk = parts->disk,
                                                      .store = parts->store,
                                                      .txn = parts->txn_service,
                                                      .call = io_call});
    log_set_clock(corrected_time_us, parts->admin->clocks);
    parts->engine = engine_create(&(struct engine_parts){.io = parts->io,
                                                         .net = parts->net,
                                                         .rpc = parts->rpc,
                                                         .replica = parts->replica,
                                                         .store = parts->store,
                                                         .disk = parts->disk,
                                                         .pool = parts->pool,
                                                         .budget = &parts->memory.budget,
                                                         .config = parts->config,
                                                         .module = parts->number});
    parts->planner = (struct planner_context){.cluster = own_config(parts)->cluster,
                                              .module_count = parts->config->modules.count,
                                              .thread_count = parts->config->settings.threads,
                                              .memory_size = parts->memory.budget.limit,
                                              .store = parts->store,
                                              .get_statistics = store_statistics,
                                              .release_statistics = statistics_release};
    parts->leases = sequence_leases_create();
    parts->activity = activity_create();
    system_install(parts);
    catalog_install(parts);

    uint8_t salt[SCRAM_SALT_SIZE];
    ASSERT(RAND_bytes(salt, sizeof salt) == 1);
    scram_derive(parts->config->password, salt, &parts->verifier);
}

int parts_open(struct module_parts *parts, const struct config *config, uint32_t number,
               struct error *err) {
    *parts = (struct module_parts){.config = config, .number = number};
    turn_queues_init(&parts->queues);
    module_memory_init(&parts->memory, config->settings.memory_limit);
    parts->map = fragment_map_initial(config, &parts->arena);
    const struct module_config *module = own_config(parts);

    int rc = 0;
    struct arena arena = {0};
    struct saved_state saved = {0};
    TRY(loop_create(config->settings.io_method, &parts->io, err));
    loop_delay_syncs(parts->io, config->settings.sync_delay_ms * UINT64_C(1000));
    TRY(disk_open(io_vfs(parts->io), module->disks.items, module->disks.count, &parts->disk, err));
    TRY(net_create(parts->io, config, number, &parts->net, err));
    parts->rpc = rpc_create(parts->net);
    parts->files =
        files_create(parts->rpc, &(struct file_host){parts->disk, locate_file, verify_file});
    TRY(replica_open(parts->rpc, parts->files, &parts->replica, err));
    TRY(open_store(parts, &arena, &saved, err));
    TRY(pool_create(config->settings.threads, &parts->pool, err));
    loop_allow_rushes(parts->io, pool_steps(parts->pool));
    create_services(parts);
    if (saved.index > 0)
        TRY(replica_load(parts->replica, saved.sections, err));
    replica_start(parts->replica);
out:
    arena_release(&arena);
    return rc;
}

void parts_close(struct module_parts *parts) {
    engine_destroy(parts->engine);
    pool_destroy(parts->pool);
    log_set_clock(NULL, NULL);
    admin_destroy(parts->admin);
    txn_service_destroy(parts->txn_service);
    store_close(parts->store);
    replica_close(parts->replica);
    files_destroy(parts->files);
    rpc_destroy(parts->rpc);
    net_destroy(parts->net);
    disk_close(parts->disk);
    loop_destroy(parts->io);
    sequence_leases_destroy(parts->leases);
    activity_destroy(parts->activity);
    arena_release(&parts->arena);
    heap_watch(NULL);
}
