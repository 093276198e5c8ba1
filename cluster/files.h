/* cluster/files.h: copying immutable files between virtual disks.
 *
 * A file is known by a name with no slash, which means the same bytes throughout the system. The
 * receiver pulls it a chunk at a time, so memory stays bounded. A copy appears under its name only
 * once it is whole and durable. Everything runs on the communication thread. */
#pragma once

#include <limits.h>

#include "net/rpc.h"

struct files;

/* How the virtual disk is reached. Both may be called on a background thread. */
struct file_host {
    void *context;
    /* Where the named file is, or would be. Its folder exists. */
    void (*locate)(void *context, const char *name, char path[PATH_MAX]);
    /* Checks a copy, which lies at path, before it counts as fetched. May be NULL. */
    int (*verify)(void *context, const char *name, const char *path, struct error *err);
};

/* The suffix of a copy in progress. Files that end in it may be removed at start. */
#define FILES_PARTIAL_SUFFIX ".part"

/* Borrows rpc, and copies host. */
struct files *files_create(struct rpc *rpc, const struct file_host *host);
/* Accepts NULL. */
void files_destroy(struct files *files);

/* How much this module has copied from others since it started. */
uint64_t files_fetched_bytes(const struct files *files);

/* expect is told each name that is to be fetched, before the disk is searched for it. */
void files_watch_fetches(struct files *files, void (*expect)(void *context, const char *name),
                         void *context);

/* Each of these three copies the names, and always completes. */

/* Makes the files, which this module holds, durable in the cluster: on every module that is up,
 * and at least a write quorum. The local files need not be synced yet. */
void files_ship(struct files *files, const struct name_list *names, uint32_t cluster,
                struct completion *completion);
/* Makes the files durable here. Those that are missing come from source, which may be NO_MODULE,
 * or else from any module of this cluster. */
void files_fetch(struct files *files, const struct name_list *names, uint32_t source,
                 struct completion *completion);
/* Replaces a damaged or missing file with a verified copy from a module of this cluster. Whoever
 * has the old one open must open it again. */
void files_repair(struct files *files, const char *name, struct completion *completion);

void name_list_encode(struct buffer *out, const struct name_list *names);
/* Fails the reader if a name is not one that a file may have. */
struct name_list name_list_decode(struct reader *in, struct arena *arena);
