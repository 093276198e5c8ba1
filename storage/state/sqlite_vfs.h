/* storage/state/sqlite_vfs.h: SQLite's files through base/vfs.h, so that the simulator runs it too.
 * It takes no locks: a module has one connection at a time, and its disk to itself. */
#pragma once

#include <sqlite3.h>

#include "base/vfs.h"

struct sqlite_vfs {
    sqlite3_vfs base;
    struct vfs *vfs;
    char name[32]; /* For sqlite3_open_v2. */
    bool has_failed;
    struct error failure; /* Why, since SQLite passes on only a code. */
};

/* Returns SQLite's result code. sqlite3_vfs_unregister(&out->base) ends it. */
MUST_CHECK int sqlite_vfs_register(struct sqlite_vfs *out, struct vfs *vfs);
