/* The operating system's files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/vfs_ops.h"

static int system_read(struct file *file, uint64_t offset, void *data, size_t size,
                       struct error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return FAIL_SYSTEM(err, errno, "could not read file \"%s\"", file->path);
        if (count == 0)
            return file_fail_short(file, err);
        done += (size_t)count;
    }
    return 0;
}

static int system_write(struct file *file, uint64_t offset, const void *data, size_t size,
                        struct error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(pwrite(file->descriptor, (const char *)data + done,
                                                  size - done, (off_t)(offset + done)));
        if (count <= 0)
            return FAIL_SYSTEM(err, count < 0 ? errno : ENOSPC, "could not write file \"%s\"",
                               file->path);
        done += (size_t)count;
    }
    return 0;
}

static int system_size(struct file *file, uint64_t *out, struct error *err) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return FAIL_SYSTEM(err, errno, "could not get the size of file \"%s\"", file->path);
    *out = (uint64_t)status.st_size;
    return 0;
}

static int system_truncate(struct file *file, uint64_t size, struct error *err) {
    if (TEMP_FAILURE_RETRY(ftruncate(file->descriptor, (off_t)size)) != 0)
        return FAIL_SYSTEM(err, errno, "could not truncate file \"%s\"", file->path);
    return 0;
}

static int system_sync(struct file *file, struct error *err) {
    if (TEMP_FAILURE_RETRY(fdatasync(file->descriptor)) != 0)
        return FAIL_SYSTEM(err, errno, "could not sync file \"%s\"", file->path);
    return 0;
}

static void system_close(struct file *file) {
    close(file->descriptor);
    free(file->path);
    free(file);
}

static int system_open(struct vfs *vfs UNUSED, const char *path, enum file_mode mode,
                       struct file **out, struct error *err) {
    static const struct file_ops ops = {system_read,     system_write, system_size,
                                        system_truncate, system_sync,  system_close};
    static const int flags[] = {
        [FILE_READ] = O_RDONLY, [FILE_WRITE] = O_RDWR, [FILE_CREATE] = O_RDWR | O_CREAT | O_TRUNC};
    int descriptor = open(path, flags[mode] | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not open file \"%s\"", path);
    *out = NEW(struct file);
    **out = (struct file){.ops = &ops, .path = memory_string(path), .descriptor = descriptor};
    return 0;
}

static int system_rename(struct vfs *vfs UNUSED, const char *from, const char *to,
                         struct error *err) {
    if (rename(from, to) != 0)
        return FAIL_SYSTEM(err, errno, "could not rename \"%s\" to \"%s\"", from, to);
    return 0;
}

static int system_remove(struct vfs *vfs UNUSED, const char *path, struct error *err) {
    if (remove(path) != 0)
        return FAIL_SYSTEM(err, errno, "could not remove \"%s\"", path);
    return 0;
}

static int system_make_directory(struct vfs *vfs UNUSED, const char *path, struct error *err) {
    char prefix[PATH_MAX];
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (mkdir(prefix, S_IRWXU) != 0 && errno != EEXIST)
            return FAIL_SYSTEM(err, errno, "could not make folder \"%s\"", prefix);
    }
    return 0;
}

static int system_sync_directory(struct vfs *vfs UNUSED, const char *path, struct error *err) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not open folder \"%s\"", path);
    int rc = 0;
    if (TEMP_FAILURE_RETRY(fsync(descriptor)) != 0)
        rc = FAIL_SYSTEM(err, errno, "could not sync folder \"%s\"", path);
    close(descriptor);
    return rc;
}

static int system_list(struct vfs *vfs UNUSED, const char *path, struct arena *arena,
                       struct name_list *out, struct error *err) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, NULL);
    if (count < 0)
        return FAIL_SYSTEM(err, errno, "could not list folder \"%s\"", path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            ARRAY_PUSH(arena, out, arena_string(arena, name));
        free(entries[i]);
    }
    free(entries);
    return 0;
}

/* A file system that gives no size, as some network ones do, counts as endless. */
static int system_measure(struct vfs *vfs UNUSED, const char *folder, struct disk_space *out,
                          struct error *err) {
    struct statvfs status;
    if (statvfs(folder, &status) != 0)
        return FAIL_SYSTEM(err, errno, "could not measure the disk of \"%s\"", folder);
    *out = status.f_blocks == 0 ? ENDLESS_SPACE
                                : (struct disk_space){status.f_bavail * status.f_frsize,
                                                      status.f_blocks * status.f_frsize};
    return 0;
}

struct vfs *vfs_system(void) {
    static struct vfs system = {system_open,           system_rename,         system_remove,
                                system_make_directory, system_sync_directory, system_list,
                                system_measure};
    return &system;
}
