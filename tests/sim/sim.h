/* tests/sim/sim.h: the seeded simulator: many modules in one thread, over a simulated network,
 * clock and file system. The same seed and calls give the same run.
 *
 * A crash is as a stopped loop: no callback of that module runs again, and its stop hook must free
 * everything. Jobs run whole, between other events. io_call must not be used. */
#pragma once

#include "base/config.h"
#include "base/io.h"

struct sim;

struct sim_options {
    uint64_t seed;
    uint32_t clusters, modules_per_cluster;
    struct settings settings; /* Zero fields get defaults. */
    void *context;
    /* Builds a module on io, as a server would before its loop runs, and returns it. Its disk
     * folders exist. */
    void *(*start)(void *context, struct io *io, const struct config *config, uint32_t module);
    void (*stop)(void *context, void *instance);
};

/* No module runs yet. */
struct sim *sim_create(const struct sim_options *options);
/* Stops the modules that still run. */
void sim_destroy(struct sim *sim);
const struct config *sim_config(const struct sim *sim);
uint64_t sim_now_us(const struct sim *sim);
/* For the scenario's own choices: from 0 to bound - 1. */
uint64_t sim_random(struct sim *sim, uint64_t bound);
/* A hash of every event so far, to show that a seed replays. */
uint64_t sim_trace(const struct sim *sim);

/* These two change the configuration that start was given; each running module that uses it then
 * needs net_reconfigure. A module is added stopped, to any cluster or to the next new one, and not
 * after sim_spare_io. */
uint32_t sim_add_module(struct sim *sim, uint32_t cluster);
void sim_set_standing(struct sim *sim, uint32_t module, enum standing standing);

void sim_start(struct sim *sim, uint32_t module);
/* Starts those that are neither running nor removed. */
void sim_start_all(struct sim *sim);
/* What start returned, or NULL if the module is not running. A module that calls io_halt crashes.
 */
void *sim_instance(const struct sim *sim, uint32_t module);
/* How many times any module called io_halt. */
uint32_t sim_halts(const struct sim *sim);

/* The test may call into a running module between these, as if from its loop. */
void sim_run(struct sim *sim, uint64_t duration_us);
/* Runs until done, which is asked after each event, is true. False if the time ran out. */
bool sim_run_until(struct sim *sim, bool (*done)(void *context), void *context, uint64_t limit_us);

/* Faults. None may be called from a module's callback. */

/* A power cut: each write, creation, rename and removal that was not synced is kept, lost or torn.
 */
void sim_crash(struct sim *sim, uint32_t module);
/* Like kill -9: what was written stays, though it is still not synced. */
void sim_kill(struct sim *sim, uint32_t module);
/* Like SIGSTOP and SIGCONT. */
void sim_pause(struct sim *sim, uint32_t module, bool is_paused);
/* Holds back, or lets through, what one module sends to another. */
void sim_block(struct sim *sim, uint32_t from, uint32_t to, bool is_blocked);
/* Blocks, or unblocks, both directions between the module and all others. */
void sim_isolate(struct sim *sim, uint32_t module, bool is_isolated);
/* Resets the connections between the two, losing what is in flight. */
void sim_break(struct sim *sim, uint32_t one, uint32_t other);
/* The longest usual delay of a message; a few take ten times as long. */
void sim_set_network_delay(struct sim *sim, uint64_t delay_us);
/* The same for the module's reads, writes, syncs and jobs. */
void sim_set_disk_delay(struct sim *sim, uint32_t module, uint64_t delay_us);
/* Holds back, or lets through, all of those. */
void sim_hang_disk(struct sim *sim, uint32_t module, bool is_hung);
/* Empties the disk of a module that is not running. */
void sim_wipe(struct sim *sim, uint32_t module);
/* Undoes pauses, blocks and hung or slow disks, and starts every module. */
void sim_heal(struct sim *sim);

/* The module's files, whether or not it runs: to look at them, or to damage them. */
struct vfs *sim_vfs(struct sim *sim, uint32_t module);

/* An io with no module on it and its own files, for tests of one component. It lives as long as
 * the simulator, and sim_run drives it. */
struct io *sim_spare_io(struct sim *sim);
