/* The stealing protocol in the simulator. All the tasks start on module 0, and each takes a fixed
 * time, so only stealing can share them out. */
#include <stdlib.h>

#include "engine/run/stealing.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

enum {
    MODULES = 3,
    TASKS = 300,
    TASK_ROWS = 100,
    TASK_US = 2000,
    SLOW_FACTOR = 4,
    LIMIT_US = 60000000
};

struct scenario {
    struct sim *sim;
    struct task_list tasks;
    struct id_list modules;
    struct task_ranges done[MODULES];
    uint32_t done_counts[MODULES];
    uint32_t slow_module;
    bool has_failed;
};

struct member {
    struct scenario *scenario;
    struct net *net;
    struct rpc *rpc;
    struct task_queue queue;
    struct thief thief;
    struct timer timer;
    uint32_t span;
    _Atomic uint64_t delay_us;
    bool is_working, is_asking, is_out_of_luck;
};

static void take_turn(struct timer *timer) {
    struct member *member = CONTAINER_OF(timer, struct member, timer);
    struct scenario *scenario = member->scenario;
    uint32_t module = net_module(member->net), task;
    member->queue.done_rows += member->is_working ? TASK_ROWS : 0;
    member->is_working = task_queue_take(&member->queue, &member->span, &task);
    if (member->is_working) {
        task_ranges_add(&scenario->done[module], (struct task_range){task, task + 1});
        scenario->done_counts[module]++;
        io_timer_start(net_io(member->net), timer,
                       module == scenario->slow_module ? SLOW_FACTOR * TASK_US : TASK_US,
                       take_turn);
    }
    if (task_queue_runs_low(&member->queue, io_now_us(net_io(member->net)), member->delay_us) &&
        !member->is_asking && !member->is_out_of_luck) {
        member->is_asking = true;
        thief_search(&member->thief, &member->queue);
    }
}

static void has_searched(struct thief *thief, const struct task_ranges *loot,
                         const struct error *failure) {
    struct member *member = CONTAINER_OF(thief, struct member, thief);
    member->scenario->has_failed |= failure != NULL;
    member->is_asking = false;
    member->is_out_of_luck = failure || !thief->may_ask_again;
    task_queue_add_loot(&member->queue, loot);
    if (!member->is_working)
        take_turn(&member->timer);
}

static void handle_steal(void *context, struct rpc_request *request, struct bytes body) {
    struct reader in = reader_of(body);
    struct steal_request steal = steal_request_decode(&in);
    struct member *member = context;
    steal_answer(request, &steal, &member->queue, io_now_us(net_io(member->net)));
}

static void *start(void *context, struct io *io, const struct config *config, uint32_t module) {
    struct error err;
    struct scenario *scenario = context;
    struct member *member = NEW(struct member);
    *member = (struct member){
        .scenario = scenario, .queue = {.tasks = &scenario->tasks}, .span = NO_SPAN};
    EXPECT_OK(net_create(io, config, module, &member->net, &err));
    member->rpc = rpc_create(member->net);
    rpc_handle(member->rpc, MESSAGE_QUERY_STEAL, handle_steal, member);
    member->thief = (struct thief){.rpc = member->rpc,
                                   .task_count = TASKS,
                                   .modules = &scenario->modules,
                                   .delay_us = &member->delay_us,
                                   .done = has_searched};
    if (module == 0)
        task_queue_add(&member->queue, (struct task_range){0, TASKS});
    return member;
}

static void stop(void *context UNUSED, void *instance) {
    struct member *member = instance;
    thief_stop(&member->thief);
    io_timer_stop(net_io(member->net), &member->timer);
    rpc_destroy(member->rpc);
    net_destroy(member->net);
    task_queue_release(&member->queue);
    free(member);
}

static void begin(struct scenario *scenario, int seed, uint32_t slow_module) {
    *scenario = (struct scenario){.slow_module = slow_module};
    for (uint32_t task = 0; task < TASKS; task++)
        ARRAY_PUSH(NULL, &scenario->tasks,
                   (struct stage_task){.fragment = task / 200, .rows = TASK_ROWS});
    for (uint32_t module = 0; module < MODULES; module++)
        ARRAY_PUSH(NULL, &scenario->modules, module);
    scenario->sim = sim_create(&(struct sim_options){.seed = (uint64_t)seed,
                                                     .clusters = 1,
                                                     .modules_per_cluster = MODULES,
                                                     .context = scenario,
                                                     .start = start,
                                                     .stop = stop});
    sim_set_network_delay(scenario->sim, 200);
    sim_start_all(scenario->sim);
    sim_run(scenario->sim, 500000);
    for (uint32_t module = 0; module < MODULES; module++) {
        struct member *member = sim_instance(scenario->sim, module);
        member->queue.started_us = io_now_us(net_io(member->net));
        take_turn(&member->timer);
    }
}

static bool all_are_idle(void *context) {
    struct scenario *scenario = context;
    for (uint32_t module = 0; module < MODULES; module++) {
        const struct member *member = sim_instance(scenario->sim, module);
        if (member && (member->is_working || member->is_asking))
            return false;
    }
    return true;
}

/* Runs to the end, and returns the gateway's verdict on the living modules' reports. */
static bool tasks_add_up(struct scenario *scenario) {
    ck_assert(sim_run_until(scenario->sim, all_are_idle, scenario, LIMIT_US));
    struct task_ranges reported = {0};
    for (uint32_t module = 0; module < MODULES; module++) {
        ARRAY_FOR_EACH (range, &scenario->done[module])
            if (sim_instance(scenario->sim, module))
                task_ranges_add(&reported, *range);
        free(scenario->done[module].items);
    }
    bool is_partition = task_ranges_are_partition(&reported, TASKS);
    sim_destroy(scenario->sim);
    free(reported.items);
    free(scenario->tasks.items);
    free(scenario->modules.items);
    return is_partition;
}

TEST_EACH(modules_share_the_work_by_their_speed, 10) {
    struct scenario scenario;
    begin(&scenario, _i, 1);
    ck_assert(tasks_add_up(&scenario));
    ck_assert(!scenario.has_failed);
    uint32_t slow_share = TASKS / (2 * SLOW_FACTOR + 1);
    ck_assert_int_le(abs((int)scenario.done_counts[1] - (int)slow_share), 5);
    ck_assert_int_le(abs((int)scenario.done_counts[0] - (int)scenario.done_counts[2]), 15);
}

TEST_EACH(no_task_is_done_twice_or_lost_unnoticed_when_channels_break, 100) {
    struct scenario scenario;
    begin(&scenario, _i, MODULES);
    for (int fault = 0; fault < 200; fault++) {
        sim_run(scenario.sim, sim_random(scenario.sim, TASK_US));
        uint32_t one = (uint32_t)sim_random(scenario.sim, MODULES);
        sim_break(scenario.sim, one, (one + 1) % MODULES);
    }
    bool adds_up = tasks_add_up(&scenario);
    uint32_t done = scenario.done_counts[0] + scenario.done_counts[1] + scenario.done_counts[2];
    ck_assert_uint_le(done, TASKS);
    ck_assert_int_eq(adds_up, done == TASKS);
    ck_assert(adds_up || scenario.has_failed);
}

TEST(the_tasks_of_a_thief_that_died_are_missed_by_the_gateway) {
    struct scenario scenario;
    begin(&scenario, 0, MODULES);
    sim_run(scenario.sim, 20 * TASK_US);
    sim_kill(scenario.sim, 2);
    ck_assert_uint_gt(scenario.done_counts[2], 0);
    ck_assert(!tasks_add_up(&scenario));
}
