/* tests/sim/sim_internal.h: what the parts of the simulator share. */
#pragma once

#include "base/hash.h"
#include "base/io_ops.h"
#include "tests/sim/sim.h"

#define SIM_FIRST_PORT 1000

/* The machine of one module, or of one spare io. */
struct sim_host {
    struct io io;
    struct sim *sim;
    uint32_t number;
    void *instance;
    bool is_running, is_paused, is_powered_off, has_halted, has_hung_disk;
    uint64_t disk_delay_us;
    bool *blocked;        /* For each host, whether this one cannot send to it. */
    struct list arrivals; /* Its streams that have packets, by when the first is due. */
    struct listener *listener;
    struct list posted;
    struct list jobs; /* The first is running. */
    struct list transfers;
    uint64_t job_due_us;
    bool has_job_worked; /* The first job's work has run, but not yet its done. */
};

struct sim {
    struct sim_options options;
    struct config config;
    struct random random;
    uint64_t now_us, trace, network_delay_us;
    uint32_t halts;
    ARRAY(struct sim_host *) hosts;
    uint32_t host_limit;
    struct list streams, closed_streams;
};

static inline struct sim_host *host_of(struct io *io) {
    return CONTAINER_OF(io, struct sim_host, io);
}

/* Up to usual_us, and now and then ten times that. */
uint64_t sim_delay_us(struct sim *sim, uint64_t usual_us);

MUST_CHECK int sim_listen(struct io *io, const char *host, uint16_t port, struct listener *listener,
                          struct error *err);
struct stream *sim_connect(struct io *io, const char *host, uint16_t port,
                           struct stream_handler *handler);
size_t sim_send(struct io *io, struct stream *stream, struct bytes bytes);
void sim_close(struct io *io, struct stream *stream);
/* The host's stream with the earliest delivery that nothing holds back, if that is before *due_us.
 */
struct stream *sim_next_delivery(struct sim_host *host, uint64_t *due_us);
/* Frees the connections whose ends are both closed. Not from a callback. */
void sim_sweep_streams(struct sim *sim);
void sim_deliver(struct sim *sim, struct stream *stream);
/* Closes the streams of a host that has stopped. */
void sim_close_all(struct sim_host *host);
void sim_free_streams(struct sim *sim);
