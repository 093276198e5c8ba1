/* Packets between modules: delivery under faults, meetings of versions, and recall. */
#include "tests/packet/world.h"

#define SEEDS 20

TEST(a_send_to_a_module_that_is_down_arrives_once_when_it_returns) {
    struct world world;
    world_start(&world, 1, 2);
    sim_kill(world.sim, 1);
    uint64_t family = issue(&world, NAMED("p"),
                            "if omega.module == 'c0m1' then return omega.sql('here') end "
                            "omega.send_me('c0m1') omega.remove_me()");
    sim_run(world.sim, 60 * SECOND_US);
    sim_crash(world.sim, 0);
    sim_start_all(world.sim);
    sim_run(world.sim, 60 * SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m1 here");
    ck_assert_str_eq(listing(&world, 0, family), "");
    ck_assert_str_eq(listing(&world, 1, family), "asleep v1");
    world_end(&world);
}

static void inflict_faults(struct world *world, uint32_t modules) {
    for (int round = 0; round < 60; round++) {
        sim_run(world->sim,
                sim_random(world->sim, 4) == 0 ? 1100000 : sim_random(world->sim, 5000));
        uint32_t victim = (uint32_t)sim_random(world->sim, modules);
        if (sim_random(world->sim, 2) == 0) {
            sim_break(world->sim, victim, (victim + 1) % modules);
        } else {
            sim_crash(world->sim, victim);
            sim_start(world->sim, victim);
        }
    }
    sim_run(world->sim, 30 * SECOND_US);
}

/* The packet never changes, so only the receipts can tell a repeat from its next lap. Each arrival
 * counts a hop: a repeat would add some, and a loss would stop it short. */
TEST_EACH(a_packet_that_circles_through_faults_is_neither_lost_nor_doubled, SEEDS) {
    struct world world;
    world_start(&world, _i, 3);
    uint64_t family = issue(&world, NAMED("p"),
                            "if omega.hops % 3 ~= tonumber(omega.module:sub(-1)) then error() end "
                            "if omega.hops == 30 then return end "
                            "omega.send_me('c0m' .. (omega.hops + 1) % 3) omega.remove_me()");
    inflict_faults(&world, 3);
    ck_assert_str_eq(listing(&world, 0, family), "asleep v1");
    ck_assert_str_eq(listing(&world, 1, family), "");
    ck_assert_str_eq(listing(&world, 2, family), "");
    struct packet packet = fetch(&world, 0, family);
    ck_assert_uint_eq(packet.hops, 30);
    packet_release(&packet);
    world_end(&world);
}

#define VISIT_ALL_AND_RETURN                                                 \
    "if omega.hops == 0 then for i = 1, 3 do omega.send_me('c0m' .. i) end " \
    "elseif omega.module ~= omega.home then "                                \
    "omega.put_item(omega.module, 'x') omega.send_me(omega.home) end "

TEST_EACH(of_rival_copies_the_one_with_the_highest_id_stays, SEEDS) {
    struct world world;
    world_start(&world, _i, 4);
    uint64_t family = issue(&world, NAMED("p"), VISIT_ALL_AND_RETURN), highest = 0;
    sim_run(world.sim, SECOND_US);
    for (uint32_t module = 1; module < 4; module++) {
        struct packet rival = fetch(&world, module, family);
        highest = MAX(highest, rival.id);
        packet_release(&rival);
    }
    struct packet home = fetch(&world, 0, family);
    ck_assert(home.version == 2 && home.id == highest && home.repository.items.count == 1);
    packet_release(&home);
    world_end(&world);
}

TEST_EACH(a_family_that_gathers_keeps_the_items_of_every_copy, SEEDS) {
    struct world world;
    world_start(&world, _i, 4);
    uint64_t family = issue(&world, NAMED("p") "gather = yes", VISIT_ALL_AND_RETURN);
    inflict_faults(&world, 4);
    struct packet home = fetch(&world, 0, family);
    ck_assert_uint_eq(home.repository.items.count, 3);
    ARRAY_FOR_EACH (item, &home.repository.items)
        ck_assert_str_eq(item->origin, item->path);
    packet_release(&home);
    world_end(&world);
}

TEST_EACH(an_older_copy_neither_replaces_a_newer_one_nor_undoes_its_deletion, 2) {
    struct world world;
    world_start(&world, 1, 2);
    sim_kill(world.sim, 1);
    uint64_t family = issue(&world, _i ? NAMED("p") "gather = yes" : NAMED("p"),
                            "omega.sql(omega.event .. omega.version)"
                            "if omega.module == 'c0m1' then omega.send_me('c0m0') "
                            "elseif omega.version == 1 then "
                            "omega.put_item('a', 'x') omega.send_me('c0m1') omega.schedule(1) "
                            "else omega.delete_item('a') end");
    sim_run(world.sim, 5 * SECOND_US);
    sim_start(world.sim, 1);
    sim_run(world.sim, 5 * SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m0 arrival1; c0m0 schedule2; c0m1 arrival2");
    ck_assert_str_eq(listing(&world, 1, family), "asleep v2");
    struct packet home = fetch(&world, 0, family);
    ck_assert(home.version == 3 && !repository_find(&home.repository, "a"));
    packet_release(&home);
    world_end(&world);
}

TEST_EACH(a_packet_that_resends_itself_everywhere_dies_out, 3) {
    struct world world;
    world_start(&world, _i, 3);
    uint64_t family =
        issue(&world, NAMED("p") "hops = 20", "for i = 0, 2 do omega.send_me('c0m' .. i) end");
    sim_run(world.sim, 30 * SECOND_US);
    uint32_t jobs = world.jobs;
    sim_run(world.sim, 30 * SECOND_US);
    ck_assert_uint_eq(world.jobs, jobs);
    for (uint32_t module = 0; module < 3; module++)
        ck_assert_str_eq(listing(&world, module, family), "zombie v1: it made more than 20 hops");
    world_end(&world);
}

TEST_EACH(a_recall_reaches_a_module_that_was_down_and_outruns_no_copy, 5) {
    struct world world;
    world_start(&world, _i, 3);
    uint64_t family = issue(&world, NAMED("p") "hops = 100000",
                            "omega.schedule(0.5) if omega.event == 'schedule' then "
                            "for i = 0, 2 do omega.send_me('c0m' .. i) end end");
    sim_run(world.sim, 2 * SECOND_US);
    ck_assert(strstr(listing(&world, 2, family), " v1"));
    sim_crash(world.sim, 2);
    recall(&world, 1, family);
    sim_crash(world.sim, 1);
    sim_start(world.sim, 1);
    sim_run(world.sim, 5 * SECOND_US);
    sim_start(world.sim, 2);
    sim_run(world.sim, 5 * SECOND_US);
    for (uint32_t module = 0; module < 3; module++)
        ck_assert_str_eq(listing(&world, module, family), "");
    world_end(&world);
}

TEST(a_parcel_for_a_module_that_is_removed_is_given_up_with_a_note) {
    struct world world;
    world_start(&world, 1, 2);
    sim_kill(world.sim, 1);
    uint64_t family = issue(&world, NAMED("p"), "omega.send_me('c0m1')");
    sim_set_standing(world.sim, 1, STANDING_REMOVED);
    net_reconfigure(node_of(&world, 0)->net);
    sim_run(world.sim, 5 * SECOND_US);
    ck_assert_str_eq(listing(&world, 0, family),
                     "asleep v1: not delivered to c0m1: it is no longer a member");
    world_end(&world);
}
