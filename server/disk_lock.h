/* server/disk_lock.h: keeps two processes off one virtual disk, and tells which process has it.
 * The kernel drops a lock when its process ends, so it is never stale. */
#pragma once

#include <sys/types.h>

#include "base/config.h"

#define DISK_LOCK_FILE "lock"

struct disk_lock {
    ARRAY(int) descriptors;
};

/* Makes any missing directory. Fails with SQLSTATE_OBJECT_IN_USE if another process has one. */
MUST_CHECK int disk_lock_acquire(const struct module_config *module, struct disk_lock *out,
                                 struct error *err);
void disk_lock_release(struct disk_lock *lock);
/* Frees the struct, but holds the lock until the process ends: `omega down` waits on it. */
void disk_lock_keep(struct disk_lock *lock);

/* The process of this host that runs the module, even if it is frozen or starting; or 0.
 * Never called by that process: closing the file would drop its own lock. */
pid_t disk_lock_holder(const struct module_config *module);
