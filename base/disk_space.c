#include "base/disk_space.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/vfs_ops.h"

#define RESERVE_PERCENT 5
#define LEAST_RESERVE (UINT64_C(24) << 20)
#define MOST_RESERVE (UINT64_C(512) << 20)

int vfs_measure(struct vfs *vfs, const char *folder, struct disk_space *out, struct error *err) {
    return vfs->measure(vfs, folder, out, err);
}

uint64_t space_kept_from(const struct disk_space *space, enum space_use use) {
    static const uint64_t halves[] = {
        [SPACE_FOR_BULK] = 3, [SPACE_FOR_ROWS] = 2, [SPACE_FOR_UPKEEP] = 1};
    uint64_t reserve = MIN(space->all / 100 * RESERVE_PERCENT, MOST_RESERVE);
    return MAX(reserve, LEAST_RESERVE) / 2 * halves[use];
}

int space_check(struct vfs *vfs, const char *path, uint64_t size, enum space_use use,
                struct error *err) {
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    struct disk_space space;
    PROPAGATE(vfs_measure(vfs, folder, &space, err));
    if (space.free >= size + space_kept_from(&space, use))
        return 0;
    error_set(err, SQLSTATE_DISK_FULL, "the disk is nearly full");
    error_detail(err, "It has %" PRIu64 " MB free, and keeps %" PRIu64 " MB in reserve.",
                 space.free >> 20, space_kept_from(&space, use) >> 20);
    error_hint(err, "Free some space, delete rows or drop a table.");
    return -1;
}

int space_check_file(struct vfs *vfs, const struct file *file, uint64_t size, enum space_use use,
                     struct error *err) {
    return space_check(vfs, file->path, size, use, err);
}
