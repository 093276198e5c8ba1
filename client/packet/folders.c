#include "client/packet/folders.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/vfs.h"
#include "client/local/system.h"
#include "packet/draft.h"
#include "packet/rows.h"

bool packet_source_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int packet_read_file(const char *path, struct arena *arena, struct bytes *out, struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_SYSTEM(err, errno, "could not read \"%s\"", path);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a file", path);
    if ((size_t)status.st_size > PACKET_MOST_IMAGE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "\"%s\" is larger than the %d MB of a packet",
                    path, PACKET_MOST_CONTENT_MB);
    return vfs_read_all(vfs_system(), path, arena, out, err);
}

static int add_file(struct packet *draft, const char *file, const char *path, struct error *err) {
    struct arena arena = {0};
    struct bytes bytes;
    int rc = packet_read_file(file, &arena, &bytes, err);
    if (rc == 0)
        rc = draft_add(draft, path, bytes, err);
    arena_release(&arena);
    return rc;
}

/* prefix is "" or ends with a slash. Its length also ends a loop of symbolic links. */
static int add_folder(struct packet *draft, const char *root, const char *prefix,
                      struct arena *arena, struct error *err) {
    struct name_list names;
    if (strlen(prefix) >= PACKET_PATH_SIZE)
        return FAIL(err, SQLSTATE_LIMIT_EXCEEDED, "the path \"%.100s...\" is too long", prefix);
    PROPAGATE(
        vfs_list(vfs_system(), arena_format(arena, "%s/%s", root, prefix), arena, &names, err));
    ARRAY_FOR_EACH (name, &names) {
        const char *path = arena_format(arena, "%s%s", prefix, *name);
        const char *file = arena_format(arena, "%s/%s", root, path);
        if (**name == '.' || strcmp(path, MANIFEST_FILE) == 0 || strcmp(path, START_UP_FILE) == 0)
            continue;
        PROPAGATE(packet_source_is_folder(file)
                      ? add_folder(draft, root, arena_format(arena, "%s/", path), arena, err)
                      : add_file(draft, file, path, err));
    }
    return 0;
}

int packet_read_folder(const char *folder, struct packet *out, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct bytes manifest, code;
    *out = (struct packet){0};
    TRY(packet_read_file(arena_format(&arena, "%s/" MANIFEST_FILE, folder), &arena, &manifest,
                         err));
    TRY(packet_read_file(arena_format(&arena, "%s/" START_UP_FILE, folder), &arena, &code, err));
    TRY(draft_begin(arena_format(&arena, "%.*s", (int)manifest.size, (const char *)manifest.data),
                    code, out, err));
    TRY(add_folder(out, folder, "", &arena, err));
out:
    arena_release(&arena);
    return rc;
}

static int write_item(const char *folder, const char *path, enum item_kind kind, struct bytes bytes,
                      struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct buffer csv = {0};
    const char *file = arena_format(&arena, "%s/%s", folder, path);
    if (kind == ITEM_ROWS && !rows_to_csv(bytes, &csv))
        TRY(FAIL(err, SQLSTATE_DATA_CORRUPTED, "the rows of \"%s\" are malformed", path));
    TRY(buffer_check(&csv, err));
    TRY(vfs_make_directory(
        vfs_system(), arena_format(&arena, "%.*s", (int)(strrchr(file, '/') - file), file), err));
    TRY(local_write_file(file, kind == ITEM_ROWS ? buffer_view(&csv) : bytes, err));
out:
    buffer_release(&csv);
    arena_release(&arena);
    return rc;
}

int packet_write_items(const struct packet *packet, const char *folder, struct error *err) {
    int rc = 0;
    struct buffer index = {0};
    rows_put_columns(&index, (const char *[]){"path", "kind", "version", "origin"}, 4);
    ARRAY_FOR_EACH (item, &packet->repository.items) {
        if (item->kind == ITEM_CODE || item->kind == ITEM_DELETED)
            continue;
        TRY(write_item(folder, item->path, item->kind, item_bytes(item), err));
        rows_put_text(&index, item->path);
        rows_put_text(&index, item_kind_names[item->kind]);
        rows_put_integer(&index, (int64_t)item->version);
        rows_put_text(&index, item->origin);
    }
    TRY(write_item(folder, PACKET_INDEX_FILE, ITEM_ROWS, buffer_view(&index), err));
out:
    buffer_release(&index);
    return rc;
}
