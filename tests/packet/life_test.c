/* A packet on one module: its states, its schedule, its sensors, its neighbours, and restarts. */
#include "tests/packet/world.h"

#define REPORT_EVENT "omega.sql(omega.event .. (omega.subject and ' ' .. omega.subject or '')) "

TEST(the_allowed_moves_are_these_and_no_others) {
    /* A row for each state that is left; f is allowed on a fault only. */
    const char *allowed[] = {
        [PACKET_PASSIVE] = "---y-", [PACKET_ACTIVE] = "y-yyy", [PACKET_WAITING] = "-y--f",
        [PACKET_ASLEEP] = "-y--f",  [PACKET_ZOMBIE] = "-----",
    };
    for (enum packet_state from = 0; from < PACKET_STATE_COUNT; from++) {
        for (enum packet_state to = 0; to < PACKET_STATE_COUNT; to++) {
            ck_assert(packet_may_move(from, to, false) == (allowed[from][to] == 'y'));
            ck_assert(packet_may_move(from, to, true) == (allowed[from][to] != '-'));
        }
    }
}

TEST(a_call_ends_in_the_state_that_the_packet_asks_for) {
    const char *cases[][2] = {
        {"", "asleep v1"},
        {"omega.schedule(60)", "waiting v1"},
        {"omega.schedule(60) omega.schedule(nil)", "asleep v1"},
        {"omega.send_me('c0m1')", "asleep v1; passive v1 to c0m1"},
        {"omega.send_me('c0m1') omega.remove_me()", "passive v1 to c0m1"},
        {"omega.put_item('a', 'b') omega.remove_me()", "zombie v2: it has finished"},
        {"omega.put_item('a', 'b') omega.send_me('c0m1') error('no')", "zombie v1: main.lua:1: no"},
        {"omega.send_me('127.0.0.1')",
         "zombie v1: main.lua:1: this system has no module \"127.0.0.1\""},
    };
    struct world world;
    world_start(&world, 1, 2);
    sim_kill(world.sim, 1);
    uint64_t families[ARRAY_COUNT(cases)];
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        families[i] = issue(&world, NAMED("p"), cases[i][0]);
        ck_assert_str_eq(listing(&world, 0, families[i]), cases[i][1]);
    }
    sim_crash(world.sim, 0);
    sim_start(world.sim, 0);
    sim_run(world.sim, SECOND_US);
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ck_assert_str_eq(listing(&world, 0, families[i]), cases[i][1]);
    world_end(&world);
}

TEST(a_module_with_no_packet_does_no_work_for_them) {
    struct world world;
    struct error err;
    struct name_list names;
    world_start(&world, 1, 2);
    sim_kill(world.sim, 1);
    packets_announce(node_of(&world, 0)->packets, SENSOR_CHECKPOINT, "c0m0");
    sim_run(world.sim, 120 * SECOND_US);
    ck_assert_uint_eq(world.jobs, 0);
    const char *disk = sim_config(world.sim)->modules.items[0].disks.items[0];
    EXPECT_ERROR(vfs_list(sim_vfs(world.sim, 0), arena_format(&world.arena, "%s/packets", disk),
                          &world.arena, &names, &err),
                 "58P01");
    world_end(&world);
}

TEST(a_change_raises_the_versions_and_takes_a_new_id) {
    struct world world;
    world_start(&world, 1, 1);
    uint64_t family = issue(&world, NAMED("p"),
                            "omega.put_item('same', 'x') omega.schedule(10)"
                            "if omega.version < 3 then omega.put_item('n', omega.version) end");
    struct packet first = fetch(&world, 0, family);
    sim_run(world.sim, 15 * SECOND_US);
    struct packet second = fetch(&world, 0, family);
    sim_run(world.sim, 30 * SECOND_US);
    struct packet third = fetch(&world, 0, family);
    ck_assert(first.version == 2 && second.version == 3 && second.id != first.id);
    ck_assert(third.version == 3 && third.id == second.id);
    ck_assert_uint_eq(repository_find(&third.repository, "n")->version, 2);
    ck_assert_uint_eq(repository_find(&third.repository, "same")->version, 1);
    packet_release(&first);
    packet_release(&second);
    packet_release(&third);
    world_end(&world);
}

TEST_EACH(a_schedule_outlives_a_power_cut_and_other_calls, 5) {
    struct world world;
    world_start(&world, _i, 1);
    issue(&world, NAMED("p") "sensors = start",
          REPORT_EVENT "if omega.event == 'arrival' then omega.schedule(100) end");
    sim_run(world.sim, 40 * SECOND_US);
    sim_crash(world.sim, 0);
    sim_start(world.sim, 0);
    sim_run(world.sim, 55 * SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m0 arrival; c0m0 start");
    sim_run(world.sim, 200 * SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m0 schedule");
    world_end(&world);
}

TEST(a_sensor_wakes_the_packets_that_have_it_once_for_each_event) {
    struct world world;
    world_start(&world, 1, 2);
    issue(&world, NAMED("deaf"), "assert(omega.event == 'arrival' or not omega.sql('woken'))");
    issue(&world, NAMED("p") "sensors = member_down, checkpoint, low_disk", REPORT_EVENT);
    ck_assert_str_eq(diary(&world), "c0m0 arrival");
    packets_announce(node_of(&world, 1)->packets, SENSOR_CHECKPOINT, "c0m1");
    sim_run(world.sim, SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m0 checkpoint c0m1");
    for (int round = 0; round < 2; round++) {
        sim_kill(world.sim, 1);
        sim_run(world.sim, 20 * SECOND_US);
        world.low_disk = "/disk";
        sim_run(world.sim, 20 * SECOND_US);
        world.low_disk = NULL;
        sim_start(world.sim, 1);
        sim_run(world.sim, 20 * SECOND_US);
        ck_assert_str_eq(diary(&world), "c0m0 member_down c0m1; c0m0 low_disk /disk");
    }
    world_end(&world);
}

static struct name_list list_files(struct world *world, const char **folder) {
    struct error err;
    struct name_list names;
    *folder = arena_format(&world->arena, "%s/packets",
                           sim_config(world->sim)->modules.items[0].disks.items[0]);
    EXPECT_OK(vfs_list(sim_vfs(world->sim, 0), *folder, &world->arena, &names, &err));
    return names;
}

TEST(a_lifetime_ends_in_a_zombie_which_is_collected_later) {
    struct world world;
    const char *folder;
    world_start(&world, 1, 1);
    uint64_t sleeper = issue(&world, NAMED("p") "lifetime_s = 10", "");
    uint64_t waiter = issue(&world, NAMED("p") "lifetime_s = 10", "omega.schedule(3)");
    sim_run(world.sim, 11 * SECOND_US);
    ck_assert_str_eq(listing(&world, 0, sleeper), "zombie v1: its lifetime is over");
    ck_assert_str_eq(listing(&world, 0, waiter), "zombie v1: its lifetime is over");
    world.clock_jump_us = DEPOT_ZOMBIE_US;
    sim_run(world.sim, 70 * SECOND_US);
    ck_assert_str_eq(listing(&world, 0, sleeper), "");
    ck_assert_uint_eq(list_files(&world, &folder).count, 0);
    world_end(&world);
}

TEST_EACH(a_damaged_file_makes_a_zombie_and_is_never_run, 2) {
    struct world world;
    struct error err;
    const char *folder;
    world_start(&world, 1, 1);
    uint64_t family = issue(&world, NAMED("p"), "omega.sql('ran') omega.schedule(10)");
    sim_kill(world.sim, 0);
    struct name_list names = list_files(&world, &folder);
    struct file *file;
    ck_assert_uint_eq(names.count, 2);
    const char *name = names.items[!strstr(names.items[0], _i ? ".image" : ".dossier")];
    EXPECT_OK(vfs_open(sim_vfs(world.sim, 0), arena_format(&world.arena, "%s/%s", folder, name),
                       FILE_WRITE, &file, &err));
    EXPECT_OK(file_write(file, 20, "damage", 6, &err));
    file_close(file);
    sim_start(world.sim, 0);
    sim_run(world.sim, 20 * SECOND_US);
    ck_assert_str_eq(listing(&world, 0, family),
                     _i ? "zombie v1: the packet is damaged: its checksum is wrong"
                        : "zombie v0: the packet dossier is damaged: its checksum is wrong");
    ck_assert_str_eq(diary(&world), "c0m0 ran");
    world_end(&world);
}

TEST(a_packet_waits_while_its_module_is_short_of_memory) {
    struct world world;
    world_start(&world, 1, 1);
    node_of(&world, 0)->budget.limit = 1 << 20;
    uint64_t family = issue(&world, NAMED("p"), "pcall(string.rep, 'x', 2 << 20)" REPORT_EVENT);
    sim_run(world.sim, 20 * SECOND_US);
    ck_assert_str_eq(listing(&world, 0, family), "asleep v1");
    ck_assert_str_eq(diary(&world), "");
    node_of(&world, 0)->budget.limit = SIZE_MAX;
    sim_run(world.sim, 20 * SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m0 arrival");
    world_end(&world);
}

TEST(a_packet_finds_and_invokes_another_and_survives_its_failure) {
    struct world world;
    world_start(&world, 1, 1);
    uint64_t adder =
        issue(&world, NAMED("adder"),
              "if omega.event ~= 'invoke' then return end local t, n = ... "
              "omega.put_item('sum', t.list[2] + n) return {sum = t.list[2] + n}, nil, 0.5");
    uint64_t caller =
        issue(&world, NAMED("caller"),
              "local p = omega.find('adder') assert(p.state == 'asleep')"
              "assert(omega.find(p.id).family == p.family and omega.find(p.family, 1))"
              "assert(not omega.find(p.family, 2) and not omega.find('nobody'))"
              "local a, b, c = omega.invoke(p, {list = {1, 2}}, 40)"
              "assert(a.sum == 42 and b == nil and c == 0.5)"
              "assert(omega.find(p.family, 2) and not omega.find(p.id))"
              "local loop = {} loop[1] = loop "
              "for _, bad in ipairs{print, loop, ('x'):rep(1 << 20), 'no table', 'too late'} do "
              "omega.sql(select(2, pcall(omega.invoke, 'adder', bad)):sub(1, 30)) end");
    ck_assert_str_eq(listing(&world, 0, caller), "asleep v1");
    ck_assert_str_eq(diary(&world),
                     "c0m0 a function cannot be passed to; c0m0 tables that are passed may nes; "
                     "c0m0 the values that are passed tak; c0m0 packet adder failed: main.lua:; "
                     "c0m0 packet adder cannot be invoked");
    ck_assert(strstr(listing(&world, 0, adder), "zombie v2: main.lua:1: attempt to index"));
    world_end(&world);
}

TEST(invoking_cannot_recurse_or_nest_without_end) {
    struct world world;
    world_start(&world, 1, 1);
    uint64_t family = issue(&world, NAMED("self"), "omega.invoke(omega.family)");
    ck_assert_str_eq(listing(&world, 0, family),
                     "zombie v1: main.lua:1: packet self cannot be invoked: its state is active");
    for (int i = RUN_MOST_NESTING + 1; i > 0; i--)
        family = issue(&world, arena_format(&world.arena, NAMED("%d"), i),
                       "if omega.event == 'invoke' or omega.name == '1' then "
                       "omega.invoke(tostring(omega.name + 1)) end");
    ck_assert(strstr(listing(&world, 0, family), "nest at most 4 deep"));
    world_end(&world);
}

TEST(a_nested_packet_starts_under_its_own_signature_and_permissions) {
    struct world world;
    struct error err;
    world_start(&world, 1, 2);
    struct packet inner = make_draft(NAMED("inner"), "omega.sql(omega.event .. ' ' .. omega.home)"
                                                     "return 'answer'");
    struct packet forged = make_draft(NAMED("forged"), "omega.sql('forged')");
    struct packet outer =
        make_draft("name = outer\ninterface = 1\n",
                   "if omega.module == 'c0m0' then return omega.send_me('c0m1') end "
                   "local family = omega.execute_item('inner.packet')"
                   "assert(omega.execute_item('inner.packet') == family)"
                   "assert(omega.invoke(family) == 'answer' and not pcall(omega.sql, 'outer'))"
                   "omega.execute_item('forged.packet')");
    EXPECT_OK(draft_add(&outer, "inner.packet", sign(&world, &inner), &err));
    EXPECT_OK(draft_add(&outer, "forged.packet", image_of(&world, &forged), &err));
    uint64_t family = issue_draft(&world, &outer);
    sim_run(world.sim, SECOND_US);
    ck_assert_str_eq(diary(&world), "c0m1 arrival c0m1; c0m1 invoke c0m1");
    ck_assert_str_eq(listing(&world, 1, family),
                     "zombie v1: main.lua:1: packet \"forged\" is not signed");
    world_end(&world);
}
