/* Clock synchronisation among simulated modules whose clocks drift and jump. */
#include <stdlib.h>

#include "admin/clocks.h"
#include "base/io_ops.h"
#include "cli/clock_warning.h"
#include "coord/clock_sync.h"
#include "tests/sim/sim.h"
#include "tests/support/unit.h"

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US (1000 * MILLISECOND_US)
#define HOUR_US (3600 * SECOND_US)
#define WALL_START_US INT64_C(1700000000000000)
#define MEMBERS 9
/* Enough to replace a silent source, and for the news to reach the leaves. */
#define SETTLING_US (25 * SECOND_US)

enum { MESSAGE_STEP = MESSAGE_FIRST_SERVER };

struct hardware {
    int64_t drift_ppm, boot_us, wall_error_us;
    int64_t extra_delay_us; /* Of all that the member sends, which makes delays uneven. */
};

struct town {
    struct sim *sim;
    enum clock_method method;
    struct id_list members;
    struct hardware hardware[MEMBERS];
};

struct member {
    struct town *town;
    struct net *net;
    struct clock_sync sync;
    struct timer tick;
    struct list parcels;
};

struct parcel {
    struct member *member;
    struct clock_send send;
    struct timer timer;
    struct link link;
};

static struct clock_reading read_clocks(const struct town *town, uint32_t member) {
    const struct hardware *hardware = &town->hardware[member];
    int64_t true_us = (int64_t)sim_now_us(town->sim);
    int64_t drifted_us = true_us + true_us * hardware->drift_ppm / SECOND_US;
    return (struct clock_reading){hardware->boot_us + drifted_us,
                                  WALL_START_US + hardware->wall_error_us + drifted_us};
}

static void post(struct timer *timer) {
    struct parcel *parcel = CONTAINER_OF(timer, struct parcel, timer);
    struct net *net = parcel->member->net;
    clock_message_encode(net_begin(net, parcel->send.to, CHANNEL_CONTROL, MESSAGE_STEP),
                         &parcel->send.message);
    net_end(net);
    list_remove(&parcel->member->parcels, &parcel->link);
    free(parcel);
}

static void send_all(struct member *member) {
    ARRAY_FOR_EACH (send, &member->sync.sends) {
        struct parcel *parcel = NEW(struct parcel);
        *parcel = (struct parcel){.member = member, .send = *send};
        list_append(&member->parcels, &parcel->link);
        io_timer_start(net_io(member->net), &parcel->timer,
                       (uint64_t)member->town->hardware[member->sync.self].extra_delay_us, post);
    }
}

static void tick(struct timer *timer) {
    struct member *member = CONTAINER_OF(timer, struct member, tick);
    io_timer_start(net_io(member->net), timer, CLOCK_PERIOD_US, tick);
    clock_sync_tick(&member->sync, read_clocks(member->town, member->sync.self),
                    &member->town->members);
    send_all(member);
}

static void receive(void *context, const struct message *message) {
    struct member *member = context;
    struct reader in = reader_of(message->body);
    struct clock_message step = clock_message_decode(&in);
    ck_assert(reader_done(&in));
    clock_sync_receive(&member->sync, read_clocks(member->town, member->sync.self), message->from,
                       &step);
    send_all(member);
}

static void *start_member(void *context, struct io *io, const struct config *config,
                          uint32_t module) {
    struct error err;
    struct member *member = NEW(struct member);
    struct town *town = member->town = context;
    town->hardware[module].boot_us = 1 + (int64_t)sim_random(town->sim, HOUR_US);
    EXPECT_OK(net_create(io, config, module, &member->net, &err));
    net_handle(member->net, MESSAGE_STEP, receive, member);
    clock_sync_init(&member->sync, town->method, module, read_clocks(town, module));
    io_timer_start(io, &member->tick, sim_random(town->sim, CLOCK_PERIOD_US), tick);
    return member;
}

static void stop_member(void *context UNUSED, void *instance) {
    struct member *member = instance;
    LIST_FOR_EACH (parcel, &member->parcels, struct parcel, link)
        free(parcel);
    clock_sync_destroy(&member->sync);
    net_destroy(member->net);
    free(member);
}

static int64_t random_within(struct town *town, int64_t limit) {
    return (int64_t)sim_random(town->sim, (uint64_t)(2 * limit + 1)) - limit;
}

static void found_town(struct town *town, int variant) {
    *town = (struct town){.method = (enum clock_method)(variant % CLOCK_METHOD_COUNT)};
    town->sim = sim_create(&(struct sim_options){.seed = (uint64_t)variant,
                                                 .clusters = MEMBERS,
                                                 .modules_per_cluster = 1,
                                                 .context = town,
                                                 .start = start_member,
                                                 .stop = stop_member});
    for (uint32_t member = 0; member < MEMBERS; member++) {
        ARRAY_PUSH(NULL, &town->members, member);
        town->hardware[member] = (struct hardware){
            .drift_ppm = random_within(town, CLOCK_MAX_DRIFT_PPM),
            .wall_error_us = random_within(town, 20 * MILLISECOND_US),
            .extra_delay_us = member % 3 == 1 ? (int64_t)sim_random(town->sim, 8000) : 0};
    }
    sim_start_all(town->sim);
    sim_run(town->sim, SETTLING_US);
}

static void end_town(struct town *town) {
    sim_destroy(town->sim);
    free(town->members.items);
}

static const struct clock_sync *sync_of(const struct town *town, uint32_t member) {
    return &((const struct member *)sim_instance(town->sim, member))->sync;
}

static int64_t time_at(const struct town *town, uint32_t member) {
    return read_clocks(town, member).monotonic_us + sync_of(town, member)->estimate.offset_us;
}

/* Returns the widest bound. */
static int64_t expect_bounds_to_hold(struct town *town, uint32_t root, int64_t duration_us) {
    int64_t widest_us = 0;
    for (int64_t left_us = duration_us; left_us > 0; left_us -= 50 * MILLISECOND_US) {
        sim_run(town->sim, 50 * MILLISECOND_US);
        ck_assert_uint_eq(sync_of(town, root)->stratum, 1);
        for (uint32_t member = root + 1; member < MEMBERS; member++) {
            if (!sim_instance(town->sim, member))
                continue;
            const struct clock_sync *sync = sync_of(town, member);
            int64_t bound_us =
                clock_error_at(&sync->estimate, read_clocks(town, member).monotonic_us);
            int64_t error_us = llabs(time_at(town, member) - time_at(town, root));
            if (sync->stratum < 2 || error_us > bound_us)
                ck_abort_msg("%s: member %u, of stratum %u, is off by %ld us; its bound is %ld us",
                             clock_method_name(town->method), member, sync->stratum, error_us,
                             bound_us);
            widest_us = MAX(widest_us, bound_us);
        }
    }
    return widest_us;
}

TEST_EACH(the_true_offset_lies_within_the_bound, CLOCK_METHOD_COUNT * 6) {
    struct town town;
    found_town(&town, _i);
    ck_assert_int_lt(expect_bounds_to_hold(&town, 0, 30 * SECOND_US), 40 * MILLISECOND_US);
    ck_assert_uint_eq(sync_of(&town, 8)->stratum, 4);
    ck_assert_uint_eq(sync_of(&town, 8)->source.member, 3);

    town.hardware[3].wall_error_us += HOUR_US;
    town.hardware[6].wall_error_us -= HOUR_US;
    expect_bounds_to_hold(&town, 0, 10 * SECOND_US);
    sim_set_network_delay(town.sim, 20 * MILLISECOND_US);
    expect_bounds_to_hold(&town, 0, 15 * SECOND_US);
    end_town(&town);
}

TEST_EACH(a_silent_source_is_replaced_until_it_returns, CLOCK_METHOD_COUNT * 2) {
    struct town town;
    found_town(&town, _i);
    sim_kill(town.sim, 1);
    expect_bounds_to_hold(&town, 0, SETTLING_US);
    ck_assert_uint_eq(sync_of(&town, 3)->source.member, 0);

    sim_kill(town.sim, 0);
    sim_run(town.sim, SETTLING_US);
    ck_assert_int_lt(expect_bounds_to_hold(&town, 2, 5 * SECOND_US), 40 * MILLISECOND_US);

    sim_start_all(town.sim);
    sim_run(town.sim, SETTLING_US);
    ck_assert_int_lt(expect_bounds_to_hold(&town, 0, 5 * SECOND_US), 40 * MILLISECOND_US);
    ck_assert_uint_eq(sync_of(&town, 3)->source.member, 1);
    end_town(&town);
}

TEST_EACH(only_berkeley_outvotes_a_root_whose_clock_jumps, CLOCK_METHOD_COUNT * 2) {
    struct town town;
    found_town(&town, _i);
    int64_t jump_us = _i < CLOCK_METHOD_COUNT ? HOUR_US : -HOUR_US;
    town.hardware[0].wall_error_us += jump_us;
    sim_run(town.sim, SETTLING_US);
    expect_bounds_to_hold(&town, 0, 5 * SECOND_US);
    int64_t expected_us = WALL_START_US + (int64_t)sim_now_us(town.sim) +
                          (town.method == CLOCK_BERKELEY ? 0 : jump_us);
    ck_assert_int_lt(llabs(time_at(&town, 8) - expected_us), 100 * MILLISECOND_US);
    end_town(&town);
}

TEST(berkeley_takes_the_average) {
    struct town town;
    found_town(&town, CLOCK_BERKELEY);
    for (uint32_t member = 0; member < MEMBERS; member++)
        town.hardware[member] = (struct hardware){.wall_error_us = member * 10 * MILLISECOND_US};
    sim_run(town.sim, 10 * SETTLING_US);
    int64_t expected_us = WALL_START_US + (int64_t)sim_now_us(town.sim) + 40 * MILLISECOND_US;
    ck_assert_int_lt(llabs(time_at(&town, 0) - expected_us), 2 * MILLISECOND_US);
    end_town(&town);
}

/* The service, on an io whose wall clock the test can set. */

struct module {
    struct io_ops ops;
    const struct io_ops *original_ops;
    int64_t wall_error_us;
    struct net *net;
    struct clocks *clocks;
};

static int64_t erring_wall_us(struct io *io) {
    const struct module *module = CONTAINER_OF(io->ops, const struct module, ops);
    return WALL_START_US + (int64_t)io_now_us(io) + module->wall_error_us;
}

static void *start_module(void *context UNUSED, struct io *io, const struct config *config,
                          uint32_t number) {
    struct error err;
    struct module *module = NEW(struct module);
    module->ops = *io->ops;
    module->ops.wall_us = erring_wall_us;
    module->wall_error_us = number == 2 ? HOUR_US : 0;
    EXPECT_OK(net_create(io, config, number, &module->net, &err));
    module->original_ops = io->ops;
    io->ops = &module->ops;
    module->clocks = clocks_create(module->net);
    return module;
}

static void stop_module(void *context UNUSED, void *instance) {
    struct module *module = instance;
    net_io(module->net)->ops = module->original_ops;
    clocks_destroy(module->clocks);
    net_destroy(module->net);
    free(module);
}

static struct sim *start_modules(enum clock_method method, uint32_t count) {
    struct sim *sim = sim_create(&(struct sim_options){.clusters = count,
                                                       .modules_per_cluster = 1,
                                                       .settings.clock_sync = method,
                                                       .start = start_module,
                                                       .stop = stop_module});
    sim_start_all(sim);
    sim_run(sim, SETTLING_US);
    return sim;
}

TEST_EACH(the_corrected_time_never_goes_back, CLOCK_METHOD_COUNT) {
    struct sim *sim = start_modules((enum clock_method)_i, 3);
    struct module *last = sim_instance(sim, 2);
    struct clock_status status = clocks_status(last->clocks);
    ck_assert_int_le(llabs(status.offset_us + HOUR_US), status.error_us + 2 * MILLISECOND_US);

    for (uint32_t number = 0; number < 3; number++)
        ((struct module *)sim_instance(sim, number))->wall_error_us -= 5 * SECOND_US;
    int64_t time_us = clocks_now_us(last->clocks);
    for (int i = 0; i < 300; i++) {
        sim_run(sim, 100 * MILLISECOND_US);
        int64_t later_us = clocks_now_us(last->clocks);
        ck_assert_int_ge(later_us, time_us + 49 * MILLISECOND_US);
        time_us = later_us;
    }
    int64_t expected_us = WALL_START_US + (int64_t)sim_now_us(sim) - 5 * SECOND_US;
    ck_assert_int_lt(llabs(time_us - expected_us), 10 * MILLISECOND_US);
    sim_destroy(sim);
}

static uint64_t most_messages_of_a_module(enum clock_method method, uint32_t count) {
    struct sim *sim = start_modules(method, count);
    uint64_t *before = NEW_ARRAY(uint64_t, count), most = 0;
    for (uint32_t number = 0; number < count; number++)
        before[number] = net_sent_count(((struct module *)sim_instance(sim, number))->net);
    sim_run(sim, 20 * SECOND_US);
    for (uint32_t number = 0; number < count; number++)
        most = MAX(most, net_sent_count(((struct module *)sim_instance(sim, number))->net) -
                             before[number]);
    free(before);
    sim_destroy(sim);
    return most;
}

TEST_EACH(a_modules_traffic_does_not_grow_with_the_system, CLOCK_METHOD_COUNT) {
    uint64_t small = most_messages_of_a_module((enum clock_method)_i, 7);
    ck_assert_uint_gt(small, 0);
    ck_assert_uint_le(most_messages_of_a_module((enum clock_method)_i, 63), small + small / 5);
}

TEST(the_warning_blames_the_clock_that_disagrees_with_most) {
    struct arena arena = {0};
    /* The others take their time from a, which is 90 s fast. */
    struct module_clock clocks[] = {{"a", 0}, {"b", 90 * SECOND_US}, {"c", 90 * SECOND_US + 300}};
    struct module_clocks list = {clocks, 3, 3};
    ck_assert_str_eq(clock_warnings(&list, &arena),
                     "omega: warning: the clock of module a is 90.0 s ahead of the others\n");
    clocks[0].offset_us = 89 * SECOND_US + SECOND_US / 2;
    ck_assert_str_eq(clock_warnings(&list, &arena), "");
    arena_release(&arena);
}
