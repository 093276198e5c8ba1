#include "server/disk_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/vfs.h"

static int open_lock_file(const char *directory, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" DISK_LOCK_FILE, directory);
    return open(path, flags | O_CLOEXEC, 0600);
}

static pid_t file_holder(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static int lock_directory(const char *directory, struct disk_lock *lock, struct error *err) {
    PROPAGATE(vfs_make_directory(vfs_system(), directory, err));
    int descriptor = open_lock_file(directory, O_RDWR | O_CREAT);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not open the lock file in \"%s\"", directory);
    ARRAY_PUSH(NULL, &lock->descriptors, descriptor);

    if (fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return 0;
    if (errno != EAGAIN && errno != EACCES)
        return FAIL_SYSTEM(err, errno, "could not lock disk \"%s\"", directory);
    error_set(err, SQLSTATE_OBJECT_IN_USE, "disk \"%s\" is held by process %d", directory,
              file_holder(descriptor));
    error_hint(err, "The module may be running already. Stop it first.");
    return -1;
}

int disk_lock_acquire(const struct module_config *module, struct disk_lock *out,
                      struct error *err) {
    *out = (struct disk_lock){0};
    ARRAY_FOR_EACH (directory, &module->disks) {
        if (lock_directory(*directory, out, err) != 0) {
            disk_lock_release(out);
            return -1;
        }
    }
    return 0;
}

void disk_lock_release(struct disk_lock *lock) {
    ARRAY_FOR_EACH (descriptor, &lock->descriptors)
        close(*descriptor);
    disk_lock_keep(lock);
}

void disk_lock_keep(struct disk_lock *lock) {
    free(lock->descriptors.items);
    *lock = (struct disk_lock){0};
}

pid_t disk_lock_holder(const struct module_config *module) {
    pid_t holder = 0;
    for (uint32_t i = 0; i < module->disks.count && holder == 0; i++) {
        int descriptor = open_lock_file(module->disks.items[i], O_RDONLY);
        if (descriptor >= 0) {
            holder = file_holder(descriptor);
            close(descriptor);
        }
    }
    return holder;
}
