/* A folder of checkpoints, fed by a simulated system. */
#include "admin/admin.h"
#include "tests/sim/sim_files.h"
#include "tests/support/unit.h"
#include "tests/txn/jobs.h"
#include "tests/txn/table.h"

#define KEYS 32

struct scene {
    struct world *world;
    struct client *client;
    struct archive archive;
    struct archive_totals totals;
    int64_t next_key;

    struct checkpoint *checkpoint;
    uint32_t reads_left;
    bool garbles_first_copy;
};

static void load_more(struct scene *scene) {
    struct client *client = scene->client;
    EXPECT_RUNS(client, client_end(client, table_load(client, "t", scene->next_key, KEYS, 1)));
    scene->next_key += KEYS;
}

static struct scene open_scene(uint64_t seed) {
    struct scene scene = {.world = world_create(seed, 1, 3, NO_RULE),
                          .archive = backup_create(),
                          .reads_left = UINT32_MAX};
    scene.client = connect_and_create(scene.world, 0, "t");
    load_more(&scene);
    return scene;
}

static void close_scene(struct scene *scene) {
    world_destroy(scene->world);
    backup_destroy(&scene->archive);
}

static int read_unreliably(void *context, const struct chunk_order *order, struct file_chunk *out,
                           struct error *err) {
    struct scene *scene = context;
    if (scene->reads_left == 0)
        return FAIL(err,
                    order->copy == 0 ? SQLSTATE_CONNECTION_FAILURE : SQLSTATE_INVALID_PARAMETER,
                    "the source is gone");
    scene->reads_left--;
    PROPAGATE(checkpoint_read(scene->checkpoint, order, out, err));
    if (scene->garbles_first_copy && order->copy == 0 && strstr(order->name, ".seg"))
        ((uint8_t *)out->bytes.data)[out->bytes.size / 2] ^= 1;
    return 0;
}

static int add(struct scene *scene, uint32_t keep, struct error *err) {
    PROPAGATE(checkpoint_begin(world_module(scene->world, 0)->admin->checkpoints,
                               &(struct checkpoint_options){0}, &scene->checkpoint, err));
    int rc = archive_add(&scene->archive, checkpoint_manifest(scene->checkpoint), keep,
                         &(struct archive_source){.read = read_unreliably, .context = scene},
                         &scene->world->arena, &scene->totals, err);
    checkpoint_end(scene->checkpoint);
    return rc;
}

static struct checkpoint_manifest manifest_of(struct scene *scene, uint32_t number) {
    struct error err;
    struct checkpoint_manifest manifest;
    EXPECT_OK(archive_read(&scene->archive, number, &scene->world->arena, &manifest, &err));
    return manifest;
}

static struct name_list problems_of(struct scene *scene, uint32_t number) {
    struct checkpoint_manifest manifest = manifest_of(scene, number);
    return archive_verify(&scene->archive, &manifest, &scene->world->arena);
}

static struct id_list numbers_of(struct scene *scene) {
    struct error err;
    struct id_list numbers;
    EXPECT_OK(archive_list(&scene->archive, &scene->world->arena, &numbers, &err));
    return numbers;
}

static const char *path_of(struct scene *scene, const char *name) {
    return arena_format(&scene->world->arena, "/safe/backup/files/%s", name);
}

static void flip_a_bit(struct scene *scene, const char *path) {
    struct error err;
    struct bytes bytes;
    EXPECT_OK(vfs_read_all(scene->archive.vfs, path, &scene->world->arena, &bytes, &err));
    ((uint8_t *)bytes.data)[bytes.size / 2] ^= 4;
    EXPECT_OK(vfs_replace(scene->archive.vfs, path, bytes, &err));
}

TEST(a_later_checkpoint_fetches_only_what_is_new_and_old_ones_are_dropped) {
    struct error err;
    struct scene scene = open_scene(1);
    EXPECT_OK(add(&scene, 2, &err));
    ck_assert_uint_eq(scene.totals.files_fetched, 1 + scene.world->map.fragment_count);
    commit_value(scene.client, "t", 0, 2);
    EXPECT_OK(add(&scene, 2, &err));
    ck_assert_uint_eq(scene.totals.files_fetched, 1);
    ck_assert_uint_eq(problems_of(&scene, 1).count + problems_of(&scene, 2).count, 0);

    EXPECT_RUNS(scene.client, client_end(scene.client, table_drop(scene.client, "t")));
    EXPECT_OK(add(&scene, 1, &err));
    ck_assert_uint_eq(numbers_of(&scene).count, 1);
    ck_assert_uint_eq(problems_of(&scene, 3).count, 0);
    struct name_list names = {0};
    EXPECT_OK(vfs_list(scene.archive.vfs, "/safe/backup/files", &scene.world->arena, &names, &err));
    ck_assert_uint_eq(names.count, scene.totals.file_count);
    close_scene(&scene);
}

TEST(a_copy_cut_short_anywhere_leaves_the_earlier_one_whole) {
    struct error err;
    struct random random = {1};
    struct scene scene = open_scene(2);
    EXPECT_OK(add(&scene, 1, &err));
    load_more(&scene);
    uint32_t reads = 0;
    for (; scene.reads_left = reads, add(&scene, 1, &err) != 0; reads++) {
        ck_assert_str_eq(err.sqlstate, SQLSTATE_CONNECTION_FAILURE);
        sim_files_cut_power(scene.archive.vfs, &random);
        ck_assert_uint_eq(numbers_of(&scene).count, 1);
        ck_assert_uint_eq(problems_of(&scene, 1).count, 0);
    }
    ck_assert_uint_gt(reads, 2);
    sim_files_cut_power(scene.archive.vfs, &random);
    ck_assert_uint_eq(problems_of(&scene, 2).count, 0);
    close_scene(&scene);
}

TEST(damage_is_named_and_the_next_checkpoint_mends_it) {
    struct error err;
    struct scene scene = open_scene(3);
    EXPECT_OK(add(&scene, 2, &err));
    struct checkpoint_manifest manifest = manifest_of(&scene, 1);
    const char *damaged = path_of(&scene, manifest.files.items[1].name);
    const char *missing = path_of(&scene, manifest.files.items[2].name);
    flip_a_bit(&scene, damaged);
    EXPECT_OK(vfs_remove(scene.archive.vfs, missing, &err));
    struct name_list problems = problems_of(&scene, 1);
    ck_assert_uint_eq(problems.count, 2);
    ck_assert(strstr(problems.items[0], damaged) && strstr(problems.items[0], "damaged"));
    ck_assert(strstr(problems.items[1], missing) && strstr(problems.items[1], "missing"));

    EXPECT_OK(add(&scene, 2, &err));
    ck_assert_uint_eq(problems_of(&scene, 1).count, 0);
    flip_a_bit(&scene, "/safe/backup/000002.manifest");
    EXPECT_ERROR(archive_read(&scene.archive, 2, &scene.world->arena, &manifest, &err),
                 SQLSTATE_DATA_CORRUPTED);
    close_scene(&scene);
}

TEST(a_damaged_segment_is_taken_from_another_module) {
    struct error err;
    struct scene scene = open_scene(4);
    scene.garbles_first_copy = true;
    EXPECT_OK(add(&scene, 1, &err));
    ck_assert_uint_gt(scene.totals.bytes_fetched, scene.totals.bytes);
    ck_assert_uint_eq(problems_of(&scene, 1).count, 0);
    close_scene(&scene);
}

TEST(a_folder_of_another_system_or_with_other_files_is_refused) {
    struct error err;
    struct scene first = open_scene(5);
    EXPECT_OK(add(&first, 1, &err));
    world_destroy(first.world);
    struct scene second = open_scene(6);
    EXPECT_OK(archive_prepare(&second.archive, &err));
    EXPECT_OK(vfs_replace(second.archive.vfs, "/safe/backup/notes",
                          (struct bytes){(uint8_t *)"", 1}, &err));
    EXPECT_ERROR(add(&second, 1, &err), SQLSTATE_CONFIG_ERROR);
    backup_destroy(&second.archive);
    second.archive = first.archive;
    EXPECT_ERROR(add(&second, 1, &err), SQLSTATE_CONFIG_ERROR);
    ck_assert_uint_eq(problems_of(&second, 1).count, 0);
    close_scene(&second);
}
