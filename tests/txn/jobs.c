#include "tests/txn/jobs.h"

#include "admin/admin.h"
#include "admin/rebalance.h"
#include "tests/sim/sim_files.h"
#include "tests/support/unit.h"

#define MOST_ATTEMPTS 4

struct attempts {
    struct world *world;
    uint32_t count;
};

static int rest(void *context, uint64_t duration_us, const struct error *reason,
                struct error *err) {
    struct attempts *attempts = context;
    if (++attempts->count == MOST_ATTEMPTS) {
        *err = *reason;
        return -1;
    }
    world_sleep(attempts->world, duration_us);
    return 0;
}

int job_change_map(struct client *client, const struct map_change *change) {
    struct attempts attempts = {.world = client->world};
    struct error err;
    if (rebalance_carry_out(client->txn, change, &(struct patience){rest, &attempts}, &err) == 0)
        return 0;
    client->err = err;
    return -1;
}

int job_move(struct client *client, uint32_t fragment, uint32_t cluster) {
    return job_change_map(
        client, &(struct map_change){MAP_MOVE, cluster, {.items = &fragment, .count = 1}});
}

int job_change_at_random(struct client *client) {
    struct world *world = client->world;
    const struct fragment_map *map = txn_service_map(world_module(world, client->module)->service);
    if (map->cluster_count < world->cluster_count)
        return job_change_map(
            client, &(struct map_change){.kind = MAP_JOIN, .cluster = map->cluster_count});
    uint32_t cluster = map->clusters.items[sim_random(world->sim, map->clusters.count)];
    arena_reset(&client->arena);
    if (cluster != 0 && fragments_of_cluster(map, cluster, &client->arena).count == 0 &&
        sim_random(world->sim, 4) == 0)
        return job_change_map(client, &(struct map_change){.kind = MAP_LEAVE, .cluster = cluster});
    uint32_t fragment = (uint32_t)sim_random(world->sim, map->fragment_count);
    for (uint32_t i = 0; i < map->fragment_count && map->places[fragment].cluster == cluster; i++)
        fragment = (fragment + 1) % map->fragment_count;
    return job_move(client, fragment, cluster);
}

struct archive backup_create(void) {
    return (struct archive){sim_files_create(), "/safe/backup"};
}

void backup_destroy(struct archive *archive) {
    sim_files_destroy(archive->vfs);
}

int job_checkpoint(struct client *client, const struct archive *archive,
                   struct archive_totals *out) {
    int rc = 0;
    struct error err;
    struct checkpoint *checkpoint = NULL;
    arena_reset(&client->arena);
    TRY(checkpoint_begin(world_module(client->world, client->module)->admin->checkpoints,
                         &(struct checkpoint_options){0}, &checkpoint, &err));
    TRY(archive_add(archive, checkpoint_manifest(checkpoint), UINT32_MAX,
                    &(struct archive_source){.read = checkpoint_read, .context = checkpoint},
                    &client->arena, out, &err));
out:
    checkpoint_end(checkpoint);
    if (rc != 0)
        client->err = err;
    return rc;
}

struct restoring {
    struct world *world;
    const struct archive *archive;
    struct checkpoint_manifest manifest;
};

static void fill_disk(void *context, struct io *io, uint32_t module) {
    const struct restoring *restoring = context;
    struct error err;
    ARRAY_FOR_EACH (cluster, &restoring->manifest.record.clusters)
        if (cluster->coordinator == module)
            EXPECT_OK(archive_restore(restoring->archive, &restoring->manifest, cluster, io,
                                      sim_config(restoring->world->sim), &err));
}

void world_restore(struct world *world, const struct archive *archive, uint32_t number) {
    struct error err;
    struct restoring restoring = {.world = world, .archive = archive};
    EXPECT_OK(archive_read(archive, number, &world->arena, &restoring.manifest, &err));
    ck_assert_uint_eq(archive_verify(archive, &restoring.manifest, &world->arena).count, 0);
    world->starting = fill_disk;
    world->starting_context = &restoring;
    world_start(world);
    world->starting = NULL;
    ck_assert_msg(world_await(world, world_is_caught_up, world, 30 * SECOND_US),
                  "a restored module does not catch up");
}
