/* tests/cluster/ledger.h: a cluster in the simulator whose log builds the simplest state there is,
 * a running hash, and an observer that judges every module by what the others did.
 *
 * The first broken promise is kept in violation: modules that apply different entries at an index,
 * two coordinators in an epoch, a coordinator that lacks a commit, a stale read point, a time given
 * twice, or an entry whose file is missing. */
#pragma once

#include "cluster/replica.h"
#include "tests/sim/sim.h"

#define SECOND_US ((uint64_t)1000000)

struct ledger_options {
    uint64_t seed;
    uint32_t modules;
    struct settings settings;
    uint32_t waived;        /* A bit for each safeguard. */
    uint32_t flush_entries; /* A module flushes and trims after this many entries; 0 for never. */
};

struct ledger {
    struct ledger_options options;
    struct sim *sim;
    const char *violation;
    ARRAY(uint64_t) hashes;      /* Of the state after each index, or 0 if none was seen. */
    uint64_t acknowledged_index; /* The highest whose append has succeeded. */
    uint64_t confirmed_time;     /* The highest that a confirmation covered. */
    uint64_t epoch;              /* Of the latest coordinator. */
    uint64_t last_value;
    uint32_t commits, reads, installs, coordinators;
};

struct ledger_module {
    struct ledger *ledger;
    struct io *io;
    struct config config; /* The simulator's, as of the last start or ledger_reconfigure. */
    struct net *net;
    struct rpc *rpc;
    struct files *files;
    struct replica *replica;
    struct replica_watcher watcher;
    const char *disk;
    uint64_t hash, flushed_index;
    struct timer resume, flush;
    struct list operations;
};

/* Starts every module. */
void ledger_start(struct ledger *ledger, const struct ledger_options *options);
void ledger_end(struct ledger *ledger);
/* Removed modules too. */
uint32_t ledger_module_count(const struct ledger *ledger);
/* Has the module, if it runs, adopt the simulator's configuration. */
void ledger_reconfigure(struct ledger *ledger, uint32_t module);
void ledger_reconfigure_all(struct ledger *ledger);
/* Runs until the coordinator has applied a change that makes the voters the serving modules. Then
 * those that were leaving are stopped and removed. */
bool ledger_await_voters(struct ledger *ledger, uint64_t limit_us);
/* NULL if it is not running. */
struct ledger_module *ledger_module(const struct ledger *ledger, uint32_t module);
/* The running module that believes it coordinates the latest epoch, or NO_MODULE. */
uint32_t ledger_coordinator(const struct ledger *ledger);
/* Runs until there is one. */
uint32_t ledger_await_coordinator(struct ledger *ledger, uint64_t limit_us);
/* Runs until every serving module that runs is caught up and has applied all that the coordinator
 * has. */
bool ledger_await_agreement(struct ledger *ledger, uint64_t limit_us);

/* These three do nothing unless the module believes that it coordinates. */
void ledger_write(struct ledger *ledger, uint32_t module, size_t size);
/* Makes a file on that module alone, and writes an entry that names it. */
void ledger_write_file(struct ledger *ledger, uint32_t module, size_t size);
void ledger_read(struct ledger *ledger, uint32_t module);
/* Writes through whichever module coordinates until a write commits. */
bool ledger_commit(struct ledger *ledger, uint64_t limit_us);

/* Flips a bit of the last bytes that the module wrote to its log, or of any if that is random. */
void ledger_rot_log(struct ledger *ledger, uint32_t module, bool is_random);
