/* tests/sim/sim_files.h: a file system in memory that knows what has not been synced. */
#pragma once

#include "base/hash.h"
#include "base/vfs.h"

struct vfs *sim_files_create(void);
void sim_files_destroy(struct vfs *vfs);
/* Keeps, loses or tears each change that was not synced. */
void sim_files_cut_power(struct vfs *vfs, struct random *random);
/* Removes every file, and keeps the folders. */
void sim_files_wipe(struct vfs *vfs);
/* Makes the nth call from now fail with an I/O error and do nothing; or none, if nth is 0. Returns
 * how many calls the last such order still had to wait for. */
uint64_t sim_files_fail_call(struct vfs *vfs, uint64_t nth);
