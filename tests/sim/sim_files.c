/* Contents and names are each kept twice: as programs see them, and as the disk has them, with the
 * changes that lead from the second to the first. Folders are durable as soon as they are made. */
#include "tests/sim/sim_files.h"

#include <stdlib.h>

#include "base/codec.h"
#include "base/list.h"
#include "base/vfs_ops.h"

/* A write or, with no data, a truncation to offset. */
struct content_change {
    uint64_t offset;
    uint8_t *data;
    size_t size;
};

struct inode {
    struct buffer seen, durable;
    ARRAY(struct content_change) changes;
};

struct name {
    char *path;
    uint64_t hash;
    bool is_folder;
    struct inode *seen, *durable;
};

/* Atomically gives the inode one name and takes away another. Either may be NULL. */
struct name_change {
    struct name *given, *taken;
    struct inode *inode;
};

struct sim_files {
    struct vfs vfs;
    struct arena arena; /* Names and inodes, which last as long as the file system. */
    ARRAY(struct name *) names;
    ARRAY(struct inode *) inodes;
    ARRAY(struct name_change) changes;
    struct list open_files;
    uint64_t calls_until_failure; /* 0 if none is to fail. */
};

struct sim_file {
    struct file file;
    struct sim_files *files;
    struct inode *inode;
    struct link link;
};

static struct sim_files *files_of(struct vfs *vfs) {
    return CONTAINER_OF(vfs, struct sim_files, vfs);
}

static struct inode *inode_of(struct file *file) {
    return CONTAINER_OF(file, struct sim_file, file)->inode;
}

static void resize(struct buffer *content, size_t size) {
    if (size > content->size)
        memset(buffer_reserve(content, size - content->size), 0, size - content->size);
    content->size = size;
}

static void apply_change(struct buffer *content, struct content_change change) {
    resize(content, change.data ? MAX(content->size, change.offset + change.size) : change.offset);
    if (change.data)
        memcpy(content->data + change.offset, change.data, change.size);
}

static void record_change(struct inode *inode, struct content_change change) {
    apply_change(&inode->seen, change);
    ARRAY_PUSH(NULL, &inode->changes, change);
}

static void forget_changes(struct inode *inode) {
    ARRAY_FOR_EACH (change, &inode->changes)
        free(change->data);
    inode->changes.count = 0;
}

static int count_call(struct sim_files *files, struct error *err) {
    if (files->calls_until_failure == 0 || --files->calls_until_failure > 0)
        return 0;
    return FAIL(err, SQLSTATE_IO_ERROR, "the disk has failed");
}

static int count_file_call(struct file *file, struct error *err) {
    return count_call(CONTAINER_OF(file, struct sim_file, file)->files, err);
}

uint64_t sim_files_fail_call(struct vfs *vfs, uint64_t nth) {
    uint64_t left = files_of(vfs)->calls_until_failure;
    files_of(vfs)->calls_until_failure = nth;
    return left;
}

static int sim_read(struct file *file, uint64_t offset, void *data, size_t size,
                    struct error *err) {
    PROPAGATE(count_file_call(file, err));
    const struct buffer *content = &inode_of(file)->seen;
    if (size == 0)
        return 0;
    if (offset > content->size || size > content->size - offset)
        return file_fail_short(file, err);
    memcpy(data, content->data + offset, size);
    return 0;
}

static int sim_write(struct file *file, uint64_t offset, const void *data, size_t size,
                     struct error *err) {
    PROPAGATE(count_file_call(file, err));
    if (size > 0)
        record_change(inode_of(file),
                      (struct content_change){offset, memory_copy(data, size), size});
    return 0;
}

static int sim_size(struct file *file, uint64_t *out, struct error *err) {
    PROPAGATE(count_file_call(file, err));
    *out = inode_of(file)->seen.size;
    return 0;
}

static int sim_truncate(struct file *file, uint64_t size, struct error *err) {
    PROPAGATE(count_file_call(file, err));
    record_change(inode_of(file), (struct content_change){.offset = size});
    return 0;
}

static int sim_sync(struct file *file, struct error *err) {
    PROPAGATE(count_file_call(file, err));
    struct inode *inode = inode_of(file);
    ARRAY_FOR_EACH (change, &inode->changes)
        apply_change(&inode->durable, *change);
    forget_changes(inode);
    return 0;
}

static void sim_close(struct file *file) {
    struct sim_file *self = CONTAINER_OF(file, struct sim_file, file);
    list_remove(&self->files->open_files, &self->link);
    free(file->path);
    free(self);
}

static struct name *find_name(struct sim_files *files, const char *path, size_t length) {
    uint64_t hash = hash_memory(path, length);
    ARRAY_FOR_EACH (name, &files->names)
        if ((*name)->hash == hash && strncmp((*name)->path, path, length) == 0 &&
            (*name)->path[length] == '\0')
            return *name;
    struct name *name = ARENA_NEW(&files->arena, struct name);
    name->hash = hash;
    name->path = arena_format(&files->arena, "%.*s", (int)length, path);
    ARRAY_PUSH(&files->arena, &files->names, name);
    return name;
}

static struct name *name_at(struct sim_files *files, const char *path) {
    return find_name(files, path, strlen(path));
}

static bool has_folder(struct sim_files *files, const char *path) {
    const char *slash = strrchr(path, '/');
    return !slash || slash == path || find_name(files, path, (size_t)(slash - path))->is_folder;
}

static bool is_inside(const struct name *name, const char *folder) {
    size_t length = strlen(folder);
    return name && strncmp(name->path, folder, length) == 0 && name->path[length] == '/' &&
           !strchr(name->path + length + 1, '/');
}

static int fail_missing(const char *path, struct error *err) {
    return FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" does not exist", path);
}

static void change_names(struct sim_files *files, struct name_change change) {
    if (change.taken)
        change.taken->seen = NULL;
    if (change.given)
        change.given->seen = change.inode;
    ARRAY_PUSH(&files->arena, &files->changes, change);
}

static void make_durable(const struct name_change *change) {
    if (change->taken)
        change->taken->durable = NULL;
    if (change->given)
        change->given->durable = change->inode;
}

static int sim_open(struct vfs *vfs, const char *path, enum file_mode mode, struct file **out,
                    struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    static const struct file_ops ops = {sim_read,     sim_write, sim_size,
                                        sim_truncate, sim_sync,  sim_close};
    struct sim_files *files = files_of(vfs);
    struct name *name = name_at(files, path);
    if (!name->seen && (mode != FILE_CREATE || !has_folder(files, path)))
        return fail_missing(path, err);
    struct inode *inode = name->seen;
    if (!inode) {
        inode = ARENA_NEW(&files->arena, struct inode);
        ARRAY_PUSH(&files->arena, &files->inodes, inode);
        change_names(files, (struct name_change){.given = name, .inode = inode});
    } else if (mode == FILE_CREATE) {
        record_change(inode, (struct content_change){0});
    }
    struct sim_file *file = NEW(struct sim_file);
    *file = (struct sim_file){{&ops, memory_string(path), -1}, files, .inode = inode};
    list_append(&files->open_files, &file->link);
    *out = &file->file;
    return 0;
}

static int sim_rename(struct vfs *vfs, const char *from, const char *to, struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    struct sim_files *files = files_of(vfs);
    struct name *source = name_at(files, from);
    if (!source->seen || !has_folder(files, to))
        return fail_missing(source->seen ? to : from, err);
    change_names(files, (struct name_change){name_at(files, to), source, source->seen});
    return 0;
}

static int sim_remove(struct vfs *vfs, const char *path, struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    struct name *name = name_at(files_of(vfs), path);
    if (!name->seen)
        return fail_missing(path, err);
    change_names(files_of(vfs), (struct name_change){.taken = name});
    return 0;
}

static int sim_make_directory(struct vfs *vfs, const char *path, struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    for (size_t end = 1, length = strlen(path); end <= length; end++)
        if (path[end] == '/' || path[end] == '\0')
            find_name(files_of(vfs), path, end)->is_folder = true;
    return 0;
}

static int sim_sync_directory(struct vfs *vfs, const char *path, struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    struct sim_files *files = files_of(vfs);
    if (!name_at(files, path)->is_folder)
        return fail_missing(path, err);
    uint32_t kept = 0;
    ARRAY_FOR_EACH (change, &files->changes) {
        if (is_inside(change->given, path) || is_inside(change->taken, path))
            make_durable(change);
        else
            files->changes.items[kept++] = *change;
    }
    files->changes.count = kept;
    return 0;
}

static int sim_list(struct vfs *vfs, const char *path, struct arena *arena, struct name_list *out,
                    struct error *err) {
    PROPAGATE(count_call(files_of(vfs), err));
    if (!name_at(files_of(vfs), path)->is_folder)
        return fail_missing(path, err);
    ARRAY_FOR_EACH (name, &files_of(vfs)->names)
        if (((*name)->seen || (*name)->is_folder) && is_inside(*name, path))
            ARRAY_PUSH(arena, out, arena_string(arena, (*name)->path + strlen(path) + 1));
    return 0;
}

static int sim_measure(struct vfs *vfs UNUSED, const char *folder UNUSED, struct disk_space *out,
                       struct error *err UNUSED) {
    *out = ENDLESS_SPACE;
    return 0;
}

struct vfs *sim_files_create(void) {
    struct sim_files *files = NEW(struct sim_files);
    files->vfs = (struct vfs){sim_open,           sim_rename, sim_remove, sim_make_directory,
                              sim_sync_directory, sim_list,   sim_measure};
    return &files->vfs;
}

/* Each sector of the write reaches the disk, or not, on its own. */
static void tear(struct buffer *content, struct content_change change, struct random *random) {
    while (change.size > 0) {
        size_t size = MIN(change.size, SECTOR_SIZE - change.offset % SECTOR_SIZE);
        if (random_below(random, 2))
            apply_change(content, (struct content_change){change.offset, change.data, size});
        change =
            (struct content_change){change.offset + size, change.data + size, change.size - size};
    }
}

void sim_files_cut_power(struct vfs *vfs, struct random *random) {
    enum { KEPT, LOST, TORN, FATE_COUNT };
    struct sim_files *files = files_of(vfs);
    ARRAY_FOR_EACH (item, &files->inodes) {
        struct inode *inode = *item;
        if (inode->changes.count == 0)
            continue;
        ARRAY_FOR_EACH (change, &inode->changes) {
            uint64_t fate = random_below(random, FATE_COUNT);
            if (fate == KEPT)
                apply_change(&inode->durable, *change);
            else if (fate == TORN)
                tear(&inode->durable, *change, random);
        }
        forget_changes(inode);
        inode->seen.size = 0;
        buffer_put(&inode->seen, inode->durable.data, inode->durable.size);
    }
    ARRAY_FOR_EACH (change, &files->changes)
        if (random_below(random, 2))
            make_durable(change);
    files->changes.count = 0;
    ARRAY_FOR_EACH (name, &files->names)
        (*name)->seen = (*name)->durable;
}

void sim_files_wipe(struct vfs *vfs) {
    files_of(vfs)->changes.count = 0;
    ARRAY_FOR_EACH (name, &files_of(vfs)->names)
        (*name)->seen = (*name)->durable = NULL;
}

void sim_files_destroy(struct vfs *vfs) {
    struct sim_files *files = files_of(vfs);
    LIST_FOR_EACH (file, &files->open_files, struct sim_file, link)
        sim_close(&file->file);
    ARRAY_FOR_EACH (inode, &files->inodes) {
        forget_changes(*inode);
        free((*inode)->changes.items);
        buffer_release(&(*inode)->seen);
        buffer_release(&(*inode)->durable);
    }
    arena_release(&files->arena);
    free(files);
}
