/*   MESSAGE_CLOCK: a clock_message */
#include "admin/clocks.h"

#include <stdlib.h>

#include "admin/parts.h"
#include "coord/clock_sync.h"

enum { MESSAGE_CLOCK = MESSAGE_FIRST_CLOCK };

struct clocks {
    struct net *net;
    struct io *io;
    struct clock_sync sync;
    struct timer tick;

    /* The time is the later of monotonic + offset and monotonic / 2 + slow_offset. */
    _Atomic int64_t offset_us, slow_offset_us;
    atomic_bool has_estimate;
    _Atomic int64_t latest_us; /* That any thread was given. */
};

static struct clock_reading read_clocks(struct io *io) {
    return (struct clock_reading){(int64_t)io_now_us(io), io_wall_us(io)};
}

static int64_t time_at(const struct clocks *clocks, int64_t monotonic_us) {
    int64_t time_us = monotonic_us + clocks->offset_us;
    int64_t slow_time_us = monotonic_us / 2 + clocks->slow_offset_us;
    return MAX(time_us, slow_time_us);
}

int64_t clocks_now_us(struct clocks *clocks) {
    if (!clocks->has_estimate)
        return io_wall_us(clocks->io);
    int64_t time_us = time_at(clocks, (int64_t)io_now_us(clocks->io));
    int64_t latest_us = clocks->latest_us;
    while (latest_us < time_us &&
           !atomic_compare_exchange_weak(&clocks->latest_us, &latest_us, time_us))
        continue;
    return MAX(time_us, latest_us);
}

static void finish_step(struct clocks *clocks, struct clock_reading now) {
    const struct clock_sync *sync = &clocks->sync;
    if (clocks->has_estimate)
        clocks->slow_offset_us = time_at(clocks, now.monotonic_us) - now.monotonic_us / 2;
    clocks->offset_us = sync->estimate.offset_us;
    clocks->has_estimate = sync->stratum > 0;
    ARRAY_FOR_EACH (send, &sync->sends) {
        clock_message_encode(net_begin(clocks->net, send->to, CHANNEL_CONTROL, MESSAGE_CLOCK),
                             &send->message);
        net_end(clocks->net);
    }
}

static void tick(struct timer *timer) {
    struct clocks *clocks = CONTAINER_OF(timer, struct clocks, tick);
    const struct config *config = net_config(clocks->net);
    io_timer_start(clocks->io, timer, CLOCK_PERIOD_US, tick);
    struct id_list members = {0};
    for (uint32_t module = 0; module < config->modules.count; module++)
        if (config_has_module(config, module))
            ARRAY_PUSH(NULL, &members, module);
    struct clock_reading now = read_clocks(clocks->io);
    clock_sync_tick(&clocks->sync, now, &members);
    finish_step(clocks, now);
    free(members.items);
}

static void receive(void *context, const struct message *message) {
    struct clocks *clocks = context;
    struct reader in = reader_of(message->body);
    struct clock_message decoded = clock_message_decode(&in);
    if (!reader_done(&in))
        return;
    struct clock_reading now = read_clocks(clocks->io);
    clock_sync_receive(&clocks->sync, now, message->from, &decoded);
    finish_step(clocks, now);
}

struct clock_status clocks_status(const struct clocks *clocks) {
    const struct clock_sync *sync = &clocks->sync;
    struct clock_reading now = read_clocks(clocks->io);
    bool is_root = sync->source.member == CLOCK_NO_SOURCE;
    return (struct clock_status){
        .stratum = sync->stratum,
        .source = is_root ? NO_MODULE : sync->source.member,
        .offset_us = now.monotonic_us + sync->estimate.offset_us - now.wall_us,
        .error_us = is_root ? 0 : clock_error_at(&sync->estimate, now.monotonic_us),
        .age_us = (uint64_t)(now.monotonic_us - sync->estimate.at_us)};
}

struct clocks *clocks_create(struct net *net) {
    struct clocks *clocks = NEW(struct clocks);
    clocks->net = net;
    clocks->io = net_io(net);
    clock_sync_init(&clocks->sync, net_config(net)->settings.clock_sync, net_module(net),
                    read_clocks(clocks->io));
    net_handle(net, MESSAGE_CLOCK, receive, clocks);
    io_timer_start(clocks->io, &clocks->tick, 0, tick);
    return clocks;
}

void clocks_destroy(struct clocks *clocks) {
    if (!clocks)
        return;
    io_timer_stop(clocks->io, &clocks->tick);
    clock_sync_destroy(&clocks->sync);
    free(clocks);
}
