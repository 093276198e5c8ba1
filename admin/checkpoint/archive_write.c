/* Adding a checkpoint to an archive, and dropping old ones. */
#include <ctype.h>
#include <stdlib.h>

#include "admin/checkpoint/archive_internal.h"
#include "storage/envelope.h"

#define PARTIAL_SUFFIX ".part"

struct copy {
    const struct archive *archive;
    const struct archive_source *source;
    struct archive_totals *totals;
    struct arena *arena;
};

/* A manifest's draft starts like the manifest, and a mount point has a lost+found. */
static bool belongs_in_archive(const char *name) {
    return strcmp(name, ARCHIVE_FILES) == 0 || strcmp(name, "lost+found") == 0 ||
           (isdigit((unsigned char)name[0]) && strstr(name, ".manifest"));
}

int archive_prepare(const struct archive *archive, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names = {0};
    TRY(vfs_make_directory(archive->vfs, archive->folder, err));
    TRY(vfs_list(archive->vfs, archive->folder, &arena, &names, err));
    ARRAY_FOR_EACH (name, &names) {
        if (belongs_in_archive(*name))
            continue;
        error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" holds \"%s\", which is no checkpoint",
                  archive->folder, *name);
        error_hint(err, "Name a new or empty folder, or one with this system's checkpoints.");
        TRY(-1);
    }
    TRY(vfs_make_directory(archive->vfs, arena_format(&arena, "%s/" ARCHIVE_FILES, archive->folder),
                           err));
    TRY(vfs_sync_directory(archive->vfs, archive->folder, err));
    TRY(vfs_sync_parent(archive->vfs, archive->folder, err));
out:
    arena_release(&arena);
    return rc;
}

static int check_same_system(struct copy *copy, const struct id_list *numbers, uint64_t system_id,
                             struct error *err) {
    ARRAY_FOR_EACH (number, numbers) {
        struct checkpoint_manifest earlier;
        if (archive_read(copy->archive, *number, copy->arena, &earlier, err) != 0 ||
            earlier.config.system_id == system_id)
            continue;
        error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" holds checkpoints of another system",
                  copy->archive->folder);
        error_hint(err, "Name another folder.");
        return -1;
    }
    return 0;
}

static int report_progress(const struct copy *copy, struct error *err) {
    const struct archive_source *source = copy->source;
    return source->progress ? source->progress(source->progress_context, copy->totals, err) : 0;
}

/* By the checksums that every segment and state file has of its own. */
static int check_contents(const struct copy *copy, const char *path, struct checkpoint_file *entry,
                          struct error *err) {
    enum file_kind kind;
    uint64_t id;
    struct file *file = NULL;
    ASSERT(file_name_parse(entry->name, &kind, &id));
    PROPAGATE(vfs_open(copy->archive->vfs, path, FILE_READ, &file, err));
    int rc = envelope_verify(file, kind, err);
    file_close(file);
    return rc != 0 ? rc : archive_measure(copy->archive->vfs, path, NULL, entry, err);
}

/* Each chunk opens the file anew, so that nothing is held while the source is awaited. */
static int write_chunk(const struct copy *copy, const char *path, uint64_t offset,
                       const struct file_chunk *chunk, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    TRY(vfs_open(copy->archive->vfs, path, offset == 0 ? FILE_CREATE : FILE_WRITE, &file, err));
    TRY(file_write(file, offset, chunk->bytes.data, chunk->bytes.size, err));
    if (offset + chunk->bytes.size >= chunk->file_size)
        TRY(file_sync(file, err));
out:
    file_close(file);
    return rc;
}

/* *is_source_at_fault tells whether another module's copy is worth a try. */
static int download(struct copy *copy, struct chunk_order order, const char *path,
                    struct checkpoint_file *entry, bool *is_source_at_fault, struct error *err) {
    struct file_chunk chunk;
    *is_source_at_fault = false;
    do {
        if (copy->source->read(copy->source->context, &order, &chunk, err) != 0) {
            *is_source_at_fault = true;
            return -1;
        }
        PROPAGATE(write_chunk(copy, path, order.offset, &chunk, err));
        order.offset += chunk.bytes.size;
        copy->totals->bytes_fetched += chunk.bytes.size;
        PROPAGATE(report_progress(copy, err));
    } while (order.offset < chunk.file_size && chunk.bytes.size > 0);
    *is_source_at_fault = true;
    return check_contents(copy, path, entry, err);
}

static int fetch_file(struct copy *copy, const char *path, struct checkpoint_file *entry,
                      struct error *err) {
    const char *partial = arena_format(copy->arena, "%s" PARTIAL_SUFFIX, path);
    struct chunk_order order = {.name = entry->name, .cluster = entry->cluster};
    struct error other;
    bool is_source_at_fault;
    int rc = download(copy, order, partial, entry, &is_source_at_fault, err);
    while (rc != 0 && is_source_at_fault && ++order.copy < CONFIG_MAX_MODULES) {
        rc = download(copy, order, partial, entry, &is_source_at_fault, &other);
        if (rc != 0 && !is_source_at_fault)
            *err = other;
        is_source_at_fault &= rc != 0 && !error_is(&other, SQLSTATE_INVALID_PARAMETER);
    }
    if (rc != 0)
        return error_prefix(err, "could not copy %s of cluster %u", entry->name, entry->cluster);
    copy->totals->files_fetched++;
    return vfs_rename(copy->archive->vfs, partial, path, err);
}

static int gather_files(struct copy *copy, struct checkpoint_manifest *manifest,
                        struct error *err) {
    ARRAY_FOR_EACH (entry, &manifest->files) {
        const char *path = archive_file_path(copy->archive, entry->name, copy->arena);
        if (check_contents(copy, path, entry, err) != 0)
            PROPAGATE(fetch_file(copy, path, entry, err));
        copy->totals->files_done++;
        copy->totals->bytes += entry->size;
        PROPAGATE(report_progress(copy, err));
    }
    return vfs_sync_directory(copy->archive->vfs,
                              arena_format(copy->arena, "%s/" ARCHIVE_FILES, copy->archive->folder),
                              err);
}

static int write_manifest(struct copy *copy, const struct checkpoint_manifest *manifest,
                          struct error *err) {
    struct buffer bytes = {0};
    checkpoint_manifest_encode(&bytes, manifest);
    int rc = buffer_check(&bytes, err);
    if (rc == 0)
        rc = vfs_replace(copy->archive->vfs,
                         archive_manifest_path(copy->archive, copy->totals->number, copy->arena),
                         buffer_view(&bytes), err);
    buffer_release(&bytes);
    return rc;
}

static int compare_names(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static bool is_our_file(const char *name) {
    struct file_name stem = {{0}};
    enum file_kind kind;
    uint64_t id;
    const char *suffix = strstr(name, PARTIAL_SUFFIX);
    size_t size = suffix ? (size_t)(suffix - name) : strlen(name);
    memcpy(stem.text, name, MIN(size, sizeof stem.text - 1));
    return file_name_parse(stem.text, &kind, &id);
}

/* While a manifest cannot be read, nobody knows which files it needs, so all stay. */
static int remove_unused_files(struct copy *copy, const uint32_t *kept, uint32_t kept_count,
                               struct error *err) {
    const struct archive *archive = copy->archive;
    ARRAY(const char *) used = {0};
    for (uint32_t i = 0; i < kept_count; i++) {
        struct checkpoint_manifest manifest;
        if (archive_read(archive, kept[i], copy->arena, &manifest, err) != 0)
            return 0;
        ARRAY_FOR_EACH (file, &manifest.files)
            ARRAY_PUSH(copy->arena, &used, file->name);
    }
    ASSERT(used.count > 0);
    qsort(used.items, used.count, sizeof *used.items, compare_names);
    struct name_list names = {0};
    PROPAGATE(vfs_list(archive->vfs,
                       arena_format(copy->arena, "%s/" ARCHIVE_FILES, archive->folder), copy->arena,
                       &names, err));
    ARRAY_FOR_EACH (name, &names)
        if (is_our_file(*name) &&
            !bsearch(name, used.items, used.count, sizeof *used.items, compare_names))
            PROPAGATE(
                vfs_remove(archive->vfs, archive_file_path(archive, *name, copy->arena), err));
    return 0;
}

static int drop_old(struct copy *copy, const struct id_list *numbers, uint32_t keep,
                    struct error *err) {
    const struct archive *archive = copy->archive;
    uint32_t dropped = numbers->count - MIN(keep, numbers->count);
    for (uint32_t i = 0; i < dropped; i++)
        PROPAGATE(vfs_remove(archive->vfs,
                             archive_manifest_path(archive, numbers->items[i], copy->arena), err));
    PROPAGATE(vfs_sync_directory(archive->vfs, archive->folder, err));
    return remove_unused_files(copy, numbers->items + dropped, numbers->count - dropped, err);
}

int archive_add(const struct archive *archive, const struct checkpoint_manifest *manifest,
                uint32_t keep, const struct archive_source *source, struct arena *scratch,
                struct archive_totals *out, struct error *err) {
    ASSERT(keep > 0);
    struct copy copy = {archive, source, out, scratch};
    struct checkpoint_manifest measured = *manifest;
    struct id_list numbers = {0};
    measured.files.items = arena_copy(scratch, manifest->files.items,
                                      manifest->files.count * sizeof *manifest->files.items);
    *out = (struct archive_totals){.file_count = manifest->files.count};
    PROPAGATE(archive_prepare(archive, err));
    PROPAGATE(archive_numbers(archive, scratch, &numbers, err));
    PROPAGATE(check_same_system(&copy, &numbers, manifest->config.system_id, err));
    out->number = numbers.count > 0 ? numbers.items[numbers.count - 1] + 1 : 1;
    ARRAY_PUSH(scratch, &numbers, out->number);
    PROPAGATE(gather_files(&copy, &measured, err));
    PROPAGATE(write_manifest(&copy, &measured, err));
    return drop_old(&copy, &numbers, keep, err);
}
