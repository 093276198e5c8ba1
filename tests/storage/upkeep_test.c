/* What merges and flushes keep bounded, and what becomes of damaged files. */
#include <stdio.h>

#include "storage/internal.h"
#include "storage/state/run_codec.h"
#include "tests/storage/model.h"

#define SECOND_US 1000000
#define PLENTY (1 << 28)

static struct model *loaded_model(uint32_t key_count, size_t memory_size) {
    struct model *model = model_create(1, key_count, memory_size);
    struct model_txn *txn = model_begin(model);
    for (uint32_t fragment = 0; fragment < MODEL_FRAGMENTS; fragment++)
        model_load(model, txn, fragment, 0, key_count);
    model_commit(model, txn);
    return model;
}

/* Dead ones too. */
static uint64_t stored_rows(struct model *model, uint32_t *unit_count) {
    struct read_point point = model_point(model, model->clock, NULL);
    struct pinned_table *pin = model_pin(model, &point);
    uint64_t rows = 0;
    for (uint32_t i = 0; i < pin->unit_count; i++)
        rows += pin->units[i].row_count;
    *unit_count = pin->unit_count;
    store_unpin(model->store, pin);
    return rows;
}

static void sweep(struct model *model) {
    model_flush(model);
    sim_run(model->sim, 7 * SECOND_US);
}

TEST(endless_updates_leave_rows_files_and_memory_bounded) {
    struct model *model = loaded_model(20000, 4 << 20);
    uint32_t unit_count;
    for (uint32_t round = 0; round < 100; round++) {
        for (uint32_t i = 0; i < 1000; i++)
            model_set(model, (uint32_t)random_below(&model->random, model->key_count), i);
        model_set_horizon(model, model->clock);
        model_merge_all(model);
        sweep(model);
        ck_assert_uint_le(stored_rows(model, &unit_count), model->key_count * 3 / 2);
        ck_assert_uint_le(model->store->delta_size, delta_share(model->store));
        ck_assert_uint_le(model_files(model, ".seg").count, 12);
        ck_assert_uint_eq(model_files(model, ".state").count, 1);
    }
    model_check(model, model->clock, NULL);
    model_destroy(model);
}

TEST(vacuum_keeps_what_snapshots_need_and_drops_it_once_they_do_not) {
    struct error err;
    struct model *model = loaded_model(1000, PLENTY);
    uint64_t before = model->clock;
    uint32_t unit_count;
    model_set_horizon(model, before);
    model_set(model, 1, DELETED);
    model_set(model, 2, 5);
    ck_assert(!store_wants_merge(model->store));
    store_vacuum(model->store, MODEL_STORE_ID + 1, model->clock);
    ck_assert(!store_is_vacuuming(model->store));

    store_vacuum(model->store, MODEL_STORE_ID, model->clock);
    ck_assert(store_is_vacuuming(model->store));
    model_merge_all(model);
    ck_assert_uint_eq(model->store->delta_size, 0);
    ck_assert_uint_eq(stored_rows(model, &unit_count), 1002);
    model_check(model, before, NULL);

    model_set_horizon(model, model->clock);
    sim_run(model->sim, SECOND_US);
    model_merge_all(model);
    ck_assert_uint_eq(stored_rows(model, &unit_count), 999);
    ck_assert_uint_eq(unit_count, MODEL_FRAGMENTS);
    model_check(model, model->clock, NULL);
    struct pinned_table *pin;
    struct read_point old = model_point(model, before, NULL);
    EXPECT_ERROR(store_pin(model->store, MODEL_STORE_ID, &old, &pin, &err),
                 SQLSTATE_SNAPSHOT_TOO_OLD);
    model_destroy(model);
}

TEST(a_point_can_be_pinned_again_after_merges_for_as_long_as_one_pin_lasts) {
    struct error err;
    struct model *model = loaded_model(1000, PLENTY);
    model_set(model, 1, 5);
    struct read_point point = model_point(model, model->clock, NULL);
    const int64_t *expected = model_expect(model, &point, &model->arena);
    struct pinned_table *first = model_pin(model, &point);
    model_set(model, 1, 6);
    store_vacuum(model->store, MODEL_STORE_ID, model->clock);
    model_merge_all(model);
    sweep(model);

    struct pinned_table *second = model_pin(model, &point);
    store_unpin(model->store, first);
    model_check_scan(model, second, expected);
    store_unpin(model->store, second);
    EXPECT_ERROR(store_pin(model->store, MODEL_STORE_ID, &point, &first, &err),
                 SQLSTATE_SNAPSHOT_TOO_OLD);
    model_destroy(model);
}

TEST(vacuum_ends_under_constant_writes) {
    struct model *model = loaded_model(1000, PLENTY);
    model_set(model, 0, 1);
    store_vacuum(model->store, ALL_TABLES, model->clock);
    for (uint32_t round = 0; store_is_vacuuming(model->store); round++) {
        struct merge_entry entry = {0};
        struct model_wait wait;
        ck_assert_uint_lt(round, 5);
        store_build_merge(model->store, &entry, model_start(&wait));
        model_set(model, round, round);
        ck_assert_int_eq(model_finish(model, &wait), 0);
        model_log_merge(model, &entry);
        model_set_horizon(model, model->clock);
    }
    model_destroy(model);
}

TEST(versions_of_one_key_may_fill_several_units) {
    struct model *model = loaded_model(4, PLENTY);
    uint64_t first = model->clock;
    for (uint32_t i = 0; i < 2 * UNIT_ROWS + 5; i++)
        model_set(model, 2, i % 5 ? (int64_t)i : DELETED);
    for (uint32_t pass = 0; pass < 2; pass++) {
        for (uint64_t timestamp = first; timestamp <= model->clock; timestamp += UNIT_ROWS / 2 + 1)
            model_check(model, timestamp, NULL);
        store_vacuum(model->store, ALL_TABLES, 0);
        model_merge_all(model);
    }
    model_destroy(model);
}

TEST(files_go_only_after_their_readers_and_a_flush) {
    struct arena arena = {0};
    struct model *model = loaded_model(1000, PLENTY);
    struct read_point point = model_point(model, model->clock, NULL);
    const int64_t *expected = model_expect(model, &point, &arena);
    struct pinned_table *pin = model_pin(model, &point);
    sweep(model);
    for (uint32_t key = 0; key < model->key_count; key++)
        model_set(model, key, DELETED);
    model_set_horizon(model, model->clock);
    store_vacuum(model->store, ALL_TABLES, 0);
    model_merge_all(model);
    ck_assert(store_wants_flush(model->store));
    sweep(model);
    model_check_scan(model, pin, expected);
    store_unpin(model->store, pin);
    sweep(model);
    ck_assert_uint_eq(model_files(model, ".seg").count, 0);
    arena_release(&arena);
    model_destroy(model);
}

TEST(an_aborted_load_and_a_file_that_was_never_logged_are_removed) {
    struct error err;
    struct model *model = model_create(1, 1000, PLENTY);
    struct model_txn *txn = model_begin(model);
    model_load(model, txn, 0, 0, model->key_count);
    EXPECT_OK(disk_write(model->disk, file_name_of(FILE_SEGMENT, 1).text,
                         (struct bytes){(const uint8_t *)"x", 1}, &err));
    sweep(model);
    model_crash(model);
    ck_assert_uint_eq(model_files(model, ".seg").count, 2);
    model_abort(model, txn);
    sweep(model);
    ck_assert_uint_eq(model_files(model, ".seg").count, 1);
    sim_run(model->sim, (uint64_t)700 * SECOND_US);
    ck_assert_uint_eq(model_files(model, ".seg").count, 0);
    model_destroy(model);
}

/* ---- Damage ---- */

struct victim {
    struct model *model;
    char path[PATH_MAX];
    struct bytes contents;
    struct task answer;
    struct completion *completion;
};

static void damage(struct victim *victim, size_t at) {
    struct error err;
    struct vfs *vfs = sim_vfs(victim->model->sim, 0);
    struct arena *arena = &victim->model->arena;
    if (!victim->contents.data)
        EXPECT_OK(vfs_read_all(vfs, victim->path, arena, &victim->contents, &err));
    uint8_t *copy = arena_copy(arena, victim->contents.data, victim->contents.size);
    copy[at % victim->contents.size] ^= 1;
    EXPECT_OK(vfs_replace(vfs, victim->path, (struct bytes){copy, victim->contents.size}, &err));
}

static void supply_copy(struct task *task) {
    struct victim *victim = CONTAINER_OF(task, struct victim, answer);
    complete(victim->completion, vfs_replace(sim_vfs(victim->model->sim, 0), victim->path,
                                             victim->contents, victim->completion->err));
}

static void refetch(void *context, const char *name, struct completion *completion) {
    struct victim *victim = context;
    ck_assert_ptr_nonnull(strstr(victim->path, name));
    victim->completion = completion;
    victim->answer.run = supply_copy;
    io_post(victim->model->io, &victim->answer);
}

static int look_up_all(struct model *model, struct error *err) {
    struct read_point point = model_point(model, model->clock, NULL);
    const int64_t *expected = model_expect(model, &point, &model->arena);
    for (uint32_t key = 0; key < model->key_count; key++)
        PROPAGATE(model_check_lookup(model, &point, key, expected[key], err));
    return 0;
}

static int merge_once(struct model *model, struct error *err) {
    struct merge_entry entry = {0};
    struct model_wait wait;
    store_vacuum(model->store, ALL_TABLES, 0);
    store_build_merge(model->store, &entry, model_start(&wait));
    int rc = model_finish(model, &wait);
    model_log_merge(model, &entry);
    *err = wait.err;
    return rc;
}

static int scrub(struct model *model, struct error *err) {
    struct model_wait wait;
    store_scrub(model->store, model_start(&wait));
    int rc = model_finish(model, &wait);
    *err = wait.err;
    return rc;
}

TEST_EACH(a_damaged_segment_is_an_error_until_a_peer_supplies_it, 3) {
    static int (*const readers[])(struct model *, struct error *) = {look_up_all, merge_once,
                                                                     scrub};
    struct error err;
    struct victim victim = {.model = loaded_model(200, PLENTY)};
    struct model *model = victim.model;
    model_set(model, 0, 1);
    model_set(model, 1, 1);
    disk_locate(model->disk, model_files(model, ".seg").items[0], victim.path);
    damage(&victim, 15);
    EXPECT_ERROR(readers[_i](model, &err), SQLSTATE_DATA_CORRUPTED);
    store_set_hooks(model->store, (struct store_hooks){.refetch = refetch, .context = &victim});
    EXPECT_OK(readers[_i](model, &err));
    model_check(model, model->clock, NULL);
    model_destroy(model);
}

TEST(a_damaged_state_file_is_refused_at_start_and_replaced_while_running) {
    struct error err;
    struct victim victim = {.model = loaded_model(200, PLENTY)};
    struct model *model = victim.model;
    model_set(model, 3, 4);
    sweep(model);
    disk_locate(model->disk, model_files(model, ".state").items[0], victim.path);
    damage(&victim, 40);
    EXPECT_OK(scrub(model, &err));
    ck_assert(store_wants_flush(model->store));
    sweep(model);
    model_crash(model);
    model_check(model, model->clock, NULL);

    victim = (struct victim){.model = model};
    disk_locate(model->disk, model_files(model, ".state").items[0], victim.path);
    for (size_t at = 0; at == 0 || at < victim.contents.size; at += 7) {
        damage(&victim, at);
        model_crash(model);
        ck_assert_ptr_null(model->store);
        ck_assert_str_eq(model->open_error.sqlstate, SQLSTATE_DATA_CORRUPTED);
    }
    EXPECT_OK(store_erase(model->io, model->disk, &err));
    model_crash(model);
    ck_assert_uint_eq(model->saved.index, 0);
    model_check(model, model->clock, NULL);
    model_destroy(model);
}

TEST(a_damaged_catalog_is_refused_or_harmless) {
    struct victim victim = {.model = loaded_model(200, PLENTY)};
    struct model *model = victim.model;
    uint32_t refusals = 0;
    snprintf(victim.path, sizeof victim.path, "%s/catalog.db", disk_home(model->disk));
    sweep(model);
    for (size_t at = 0; at == 0 || at < victim.contents.size; at++) {
        if (at > 0 && (victim.contents.data[at] == 0 || at % 3 != 0))
            continue;
        damage(&victim, at);
        model_crash(model);
        refusals += !model->store;
        if (model->store)
            model_check(model, model->clock, NULL);
        else
            ck_assert_str_eq(model->open_error.sqlstate, SQLSTATE_DATA_CORRUPTED);
    }
    ck_assert_uint_gt(refusals, 0);
    model_destroy(model);
}

static struct bytes no_versions(UNUSED struct run_decoder *decoder) {
    return (struct bytes){0};
}

TEST(a_stored_run_too_narrow_for_its_key_is_malformed) {
    struct model *model = model_create(1, 1, SIZE_MAX);
    struct table_def definition = model->table;
    definition.store_id++;
    definition.key = (struct id_list){.items = (uint32_t[]){1}, .count = 1};
    struct table *table = table_create(model->store, &definition, 1);
    for (uint8_t width = 1; width <= 2; width++) {
        uint8_t empty_delta[] = {true, false, 1, 1, width, false};
        struct reader in = reader_of((struct bytes){empty_delta, sizeof empty_delta});
        struct run_decoder decoder = {model->store, 1, .next_versions = no_versions};
        run_decode(&decoder, &in, table, 0);
        run_decoder_release(&decoder);
        ck_assert_int_eq(reader_done(&in), width == 2);
    }
    model_destroy(model);
}
