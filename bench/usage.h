/* bench/usage.h: what the modules of a local system take of their machine. One thread at a time. */
#pragma once

#include "client/local/system.h"

struct usage {
    uint64_t resident_size, disk_size, descriptor_count;
};

/* Of its virtual disk: segments, state files, the log and the catalog. */
uint64_t module_disk_size(const struct module_config *module);
/* The sum over all modules. One that is not running counts only its disk. */
struct usage system_usage(const struct local_system *system);
