/* Which fragments rebalancing moves. */
#include "admin/rebalance.h"
#include "base/hash.h"
#include "tests/support/unit.h"

#define FRAGMENTS 32
#define MEGABYTE (UINT64_C(1) << 20)
#define ROWS 1000

struct system {
    struct arena arena;
    struct system_load load;
};

/* Like fragments, dealt to the first clusters. */
static struct system deal(uint32_t cluster_count, uint32_t holder_count, uint64_t bytes) {
    struct system system = {0};
    for (uint32_t cluster = 0; cluster < cluster_count; cluster++)
        ARRAY_PUSH(&system.arena, &system.load.clusters, cluster);
    for (uint32_t i = 0; i < FRAGMENTS; i++)
        ARRAY_PUSH(&system.arena, &system.load.fragments,
                   {.cluster = i % holder_count, .bytes = bytes, .rows = ROWS});
    return system;
}

static uint32_t apply(struct system *system, struct move_list moves) {
    ARRAY_FOR_EACH (move, &moves) {
        ck_assert_uint_eq(system->load.fragments.items[move->fragment].cluster, move->from);
        system->load.fragments.items[move->fragment].cluster = move->to;
    }
    return moves.count;
}

static uint32_t rebalance(struct system *system) {
    return apply(system, rebalance_plan(&system->load, &system->arena));
}

static struct fragment_load total_of(const struct system *system, uint32_t cluster) {
    struct fragment_load total = {0};
    ARRAY_FOR_EACH (fragment, &system->load.fragments) {
        if (fragment->cluster != cluster)
            continue;
        total.bytes += fragment->bytes;
        total.rows += fragment->rows;
        total.rows_scanned += fragment->rows_scanned;
    }
    return total;
}

TEST_EACH(a_new_cluster_gets_its_share_and_nothing_else_moves, 2) {
    struct system system = deal(3, 2, _i == 0 ? 0 : 100 * MEGABYTE);
    ck_assert_uint_eq(rebalance(&system), 10);
    ck_assert_uint_eq(total_of(&system, 0).rows, 11 * ROWS);
    ck_assert_uint_eq(total_of(&system, 2).rows, 10 * ROWS);
    ck_assert_uint_eq(rebalance(&system), 0);
    arena_release(&system.arena);
}

TEST(bytes_count_and_not_fragments) {
    struct system system = deal(2, 2, 10 * MEGABYTE);
    system.load.fragments.items[0].bytes = 310 * MEGABYTE;
    ck_assert_uint_eq(rebalance(&system), 14);
    ck_assert_uint_eq(total_of(&system, 0).bytes, 320 * MEGABYTE);
    ck_assert_uint_eq(total_of(&system, 1).bytes, 300 * MEGABYTE);
    arena_release(&system.arena);
}

TEST(scanned_fragments_are_spread_and_cold_ones_make_up_for_them) {
    struct system system = deal(2, 2, 10 * MEGABYTE);
    for (uint32_t i = 0; i < 8; i += 2)
        system.load.fragments.items[i].rows_scanned = 100 * ROWS;
    ck_assert_uint_eq(rebalance(&system), 4);
    ck_assert_uint_eq(total_of(&system, 0).rows_scanned, total_of(&system, 1).rows_scanned);
    ck_assert_uint_eq(total_of(&system, 0).bytes, total_of(&system, 1).bytes);
    arena_release(&system.arena);
}

TEST_EACH(slight_differences_and_a_few_scans_move_nothing, 10) {
    struct system system = deal(4, 4, 0);
    struct random random = {(uint64_t)_i};
    ARRAY_FOR_EACH (fragment, &system.load.fragments)
        fragment->bytes = (95 + random_below(&random, 10)) * MEGABYTE;
    system.load.fragments.items[0].rows_scanned = system.load.fragments.items[4].rows_scanned = 100;
    ck_assert_uint_eq(rebalance(&system), 0);
    arena_release(&system.arena);
}

TEST(draining_moves_only_that_clusters_fragments) {
    struct system system = deal(4, 4, 10 * MEGABYTE);
    system.load.fragments.items[0].bytes = 100 * MEGABYTE;
    ck_assert_uint_eq(apply(&system, rebalance_plan_drain(&system.load, 1, &system.arena)), 8);
    ck_assert_uint_eq(total_of(&system, 1).rows, 0);
    ck_assert_uint_eq(total_of(&system, 2).rows, 12 * ROWS);
    ck_assert_uint_eq(total_of(&system, 3).rows, 12 * ROWS);
    arena_release(&system.arena);
}
