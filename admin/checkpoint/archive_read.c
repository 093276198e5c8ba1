/* Listing and checking what an archive holds. */
#include <inttypes.h>
#include <stdlib.h>

#include "admin/checkpoint/archive_internal.h"
#include "base/hash.h"

/* A file's checksum is chained from those of pieces of this size, so it is part of the format. */
#define PIECE_SIZE ((size_t)1 << 20)

char *archive_manifest_path(const struct archive *archive, uint32_t number, struct arena *arena) {
    return arena_format(arena, "%s/%06u.manifest", archive->folder, number);
}

char *archive_file_path(const struct archive *archive, const char *name, struct arena *arena) {
    return arena_format(arena, "%s/" ARCHIVE_FILES "/%s", archive->folder, name);
}

static int compare_numbers(const void *one, const void *other) {
    return COMPARE(*(const uint32_t *)one, *(const uint32_t *)other);
}

int archive_numbers(const struct archive *archive, struct arena *arena, struct id_list *out,
                    struct error *err) {
    struct name_list names = {0};
    PROPAGATE(vfs_list(archive->vfs, archive->folder, arena, &names, err));
    *out = (struct id_list){0};
    ARRAY_FOR_EACH (name, &names) {
        uint32_t number = (uint32_t)strtoul(*name, NULL, 10);
        if (strcmp(strrchr(archive_manifest_path(archive, number, arena), '/') + 1, *name) == 0)
            ARRAY_PUSH(arena, out, number);
    }
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, compare_numbers);
    return 0;
}

int archive_list(const struct archive *archive, struct arena *arena, struct id_list *out,
                 struct error *err) {
    PROPAGATE(archive_numbers(archive, arena, out, err));
    if (out->count == 0)
        return FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" holds no finished checkpoint",
                    archive->folder);
    return 0;
}

int archive_read(const struct archive *archive, uint32_t number, struct arena *arena,
                 struct checkpoint_manifest *out, struct error *err) {
    const char *path = archive_manifest_path(archive, number, arena);
    struct bytes bytes;
    PROPAGATE(vfs_read_all(archive->vfs, path, arena, &bytes, err));
    if (checkpoint_manifest_decode(bytes, arena, out, err) != 0)
        return error_prefix(err, "cannot use \"%s\"", path);
    return 0;
}

int archive_measure(struct vfs *vfs, const char *path, struct file *copy,
                    struct checkpoint_file *out, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    uint8_t *piece = memory_resize(NULL, PIECE_SIZE, 1);
    TRY(vfs_open(vfs, path, FILE_READ, &file, err));
    TRY(file_size(file, &out->size, err));
    out->checksum = 0;
    for (uint64_t offset = 0; offset < out->size; offset += PIECE_SIZE) {
        size_t size = MIN(out->size - offset, PIECE_SIZE);
        TRY(file_read(file, offset, piece, size, err));
        out->checksum = hash_mix(out->checksum) ^ hash_memory(piece, size);
        if (copy)
            TRY(file_write(copy, offset, piece, size, err));
    }
out:
    file_close(file);
    free(piece);
    return rc;
}

int archive_check(const struct archive *archive, const struct checkpoint_file *file,
                  struct file *copy, struct error *err) {
    struct arena arena = {0};
    struct checkpoint_file found;
    const char *path = archive_file_path(archive, file->name, &arena);
    int rc = archive_measure(archive->vfs, path, copy, &found, err);
    if (rc != 0 && error_is(err, SQLSTATE_UNDEFINED_FILE))
        rc = FAIL(err, SQLSTATE_UNDEFINED_FILE, "\"%s\" is missing", path);
    else if (rc == 0 && found.size != file->size)
        rc = FAIL(err, SQLSTATE_DATA_CORRUPTED,
                  "\"%s\" is damaged: it has %" PRIu64 " bytes, not %" PRIu64, path, found.size,
                  file->size);
    else if (rc == 0 && found.checksum != file->checksum)
        rc = FAIL(err, SQLSTATE_DATA_CORRUPTED, "\"%s\" is damaged: its checksum is wrong", path);
    arena_release(&arena);
    return rc;
}

struct name_list archive_verify(const struct archive *archive,
                                const struct checkpoint_manifest *manifest, struct arena *arena) {
    struct name_list problems = {0};
    struct error err;
    ARRAY_FOR_EACH (file, &manifest->files)
        if (archive_check(archive, file, NULL, &err) != 0)
            ARRAY_PUSH(arena, &problems, arena_string(arena, err.message));
    return problems;
}
