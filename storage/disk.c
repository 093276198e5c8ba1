#include "storage/disk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/disk_space.h"
#include "base/hash.h"
#include "storage/envelope.h"

#define ID_DIGITS 16

static const char *const suffixes[FILE_KIND_COUNT] = {
    [FILE_SEGMENT] = "seg",
    [FILE_STATE] = "state",
};

struct disk {
    struct vfs *vfs;
    struct arena arena;
    const char *home;
    struct name_list folders; /* The one for our files in each directory. */
    atomic_uint_fast64_t scratch_count;
};

struct file_name file_name_of(enum file_kind kind, uint64_t id) {
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%0*" PRIx64 ".%s", ID_DIGITS, id, suffixes[kind]);
    return name;
}

bool file_name_parse(const char *name, enum file_kind *kind, uint64_t *id) {
    *id = strtoull(name, NULL, ID_DIGITS);
    for (*kind = 0; *kind < FILE_KIND_COUNT; ++*kind)
        if (strcmp(name, file_name_of(*kind, *id).text) == 0)
            return true;
    return false;
}

static bool is_finished_name(const char *name) {
    enum file_kind kind;
    uint64_t id;
    return file_name_parse(name, &kind, &id);
}

/* A draft has a file's name with a further suffix. */
static bool is_draft_name(const char *name) {
    struct file_name stem;
    const char *last_dot = strrchr(name, '.');
    if (!last_dot || (size_t)(last_dot - name) >= sizeof stem.text)
        return false;
    snprintf(stem.text, sizeof stem.text, "%.*s", (int)(last_dot - name), name);
    return is_finished_name(stem.text);
}

static int prepare_folder(struct vfs *vfs, const char *folder, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names = {0};
    TRY(vfs_make_directory(vfs, folder, err));
    TRY(vfs_sync_parent(vfs, folder, err));
    TRY(vfs_list(vfs, folder, &arena, &names, err));
    ARRAY_FOR_EACH (name, &names)
        if (is_draft_name(*name))
            TRY(vfs_remove(vfs, arena_format(&arena, "%s/%s", folder, *name), err));
out:
    arena_release(&arena);
    return rc;
}

int disk_open(struct vfs *vfs, const char *const *directories, uint32_t count, struct disk **out,
              struct error *err) {
    ASSERT(count > 0);
    struct disk *disk = NEW(struct disk);
    disk->vfs = vfs;
    disk->home = arena_string(&disk->arena, directories[0]);
    for (uint32_t i = 0; i < count; i++) {
        char *folder = arena_format(&disk->arena, "%s/data", directories[i]);
        ARRAY_PUSH(&disk->arena, &disk->folders, folder);
        if (prepare_folder(vfs, folder, err) != 0) {
            disk_close(disk);
            return -1;
        }
    }
    *out = disk;
    return 0;
}

void disk_close(struct disk *disk) {
    if (!disk)
        return;
    arena_release(&disk->arena);
    free(disk);
}

const char *disk_home(const struct disk *disk) {
    return disk->home;
}

void disk_locate(const struct disk *disk, const char *name, char path[PATH_MAX]) {
    uint64_t folder = hash_memory(name, strlen(name)) % disk->folders.count;
    snprintf(path, PATH_MAX, "%s/%s", disk->folders.items[folder], name);
}

int disk_write(struct disk *disk, const char *name, struct bytes contents, struct error *err) {
    char path[PATH_MAX];
    enum file_kind kind;
    disk_locate(disk, name, path);
    if (file_name_parse(name, &kind, &(uint64_t){0}) && kind == FILE_SEGMENT)
        PROPAGATE(space_check(disk->vfs, path, contents.size, SPACE_FOR_UPKEEP, err));
    return vfs_replace(disk->vfs, path, contents, err);
}

int disk_write_unsynced(struct disk *disk, const char *name, struct bytes contents,
                        struct error *err) {
    char path[PATH_MAX];
    struct file *file = NULL;
    disk_locate(disk, name, path);
    PROPAGATE(space_check(disk->vfs, path, contents.size, SPACE_FOR_BULK, err));
    PROPAGATE(vfs_open(disk->vfs, path, FILE_CREATE, &file, err));
    int rc = file_write(file, 0, contents.data, contents.size, err);
    file_close(file);
    return rc;
}

int disk_open_scratch(struct disk *disk, struct file **out, struct error *err) {
    char name[sizeof(struct file_name) + sizeof ".spill"], path[PATH_MAX];
    /* It is named as a draft, so that the next start removes it if a crash comes first. */
    snprintf(name, sizeof name, "%s.spill", file_name_of(FILE_STATE, disk->scratch_count++).text);
    disk_locate(disk, name, path);
    PROPAGATE(vfs_open(disk->vfs, path, FILE_CREATE, out, err));
    return vfs_remove(disk->vfs, path, err);
}

int disk_write_scratch(struct disk *disk, struct file *file, uint64_t offset, struct bytes bytes,
                       struct error *err) {
    PROPAGATE(space_check_file(disk->vfs, file, bytes.size, SPACE_FOR_BULK, err));
    return file_write(file, offset, bytes.data, bytes.size, err);
}

int disk_open_file(struct disk *disk, const char *name, struct file **out, struct error *err) {
    char path[PATH_MAX];
    disk_locate(disk, name, path);
    return vfs_open(disk->vfs, path, FILE_READ, out, err);
}

int disk_remove(struct disk *disk, const char *name, struct error *err) {
    char path[PATH_MAX];
    disk_locate(disk, name, path);
    return vfs_remove(disk->vfs, path, err);
}

int disk_list(struct disk *disk, struct arena *arena, struct name_list *out, struct error *err) {
    *out = (struct name_list){0};
    ARRAY_FOR_EACH (folder, &disk->folders) {
        struct name_list names = {0};
        PROPAGATE(vfs_list(disk->vfs, *folder, arena, &names, err));
        ARRAY_FOR_EACH (name, &names)
            if (is_finished_name(*name))
                ARRAY_PUSH(arena, out, *name);
    }
    return 0;
}

int disk_verify(struct disk *disk, const char *name, const char *path, struct error *err) {
    enum file_kind kind;
    uint64_t id;
    struct file *file = NULL;
    if (!file_name_parse(name, &kind, &id))
        return FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" names no segment or state file", name);
    PROPAGATE(path ? vfs_open(disk->vfs, path, FILE_READ, &file, err)
                   : disk_open_file(disk, name, &file, err));
    int rc = envelope_verify(file, kind, err);
    file_close(file);
    return rc;
}
