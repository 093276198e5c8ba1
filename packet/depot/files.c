/* FAMILY.dossier is replaced whole. NUMBER.image never changes: it is written before the dossier
 * that names it, and removed after the last that does. */
#include <limits.h>
#include <stdio.h>

#include "base/log.h"
#include "packet/depot/internal.h"
#include "packet/signature.h"

#define DOSSIER_ENDING ".dossier"
#define IMAGE_ENDING ".image"

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const struct depot *depot, uint64_t number, const char *ending) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/" PACKET_ID "%s", depot->folder, number, ending);
    return path;
}

static bool parse_name(const char *name, const char *ending, uint64_t *number) {
    char digits[17] = "";
    memcpy(digits, name, strnlen(name, sizeof digits - 1));
    return packet_parse_id(digits, number) && strcmp(name + strlen(digits), ending) == 0;
}

/* The folder is made with the first packet, so a module that never has one writes nothing. */
static int write_file(struct depot *depot, const struct path *path, const struct buffer *contents,
                      struct error *err) {
    PROPAGATE(buffer_check(contents, err));
    if (depot->dossiers.count == 0) {
        PROPAGATE(vfs_make_directory(depot->vfs, depot->folder, err));
        PROPAGATE(vfs_sync_parent(depot->vfs, depot->folder, err));
    }
    return vfs_replace(depot->vfs, path->text, buffer_view(contents), err);
}

static void remove_image_unless_used(struct depot *depot, uint64_t image,
                                     const struct dossier *user) {
    struct error err;
    if (image != 0 && !(user && dossier_uses_image(user, image)) &&
        vfs_remove(depot->vfs, path_of(depot, image, IMAGE_ENDING).text, &err) != 0 &&
        !error_is(&err, SQLSTATE_UNDEFINED_FILE))
        log_line(LOG_WARNING, "%s", err.message);
}

static void remove_images(struct depot *depot, const struct dossier *from,
                          const struct dossier *kept) {
    remove_image_unless_used(depot, from->image, kept);
    ARRAY_FOR_EACH (parcel, &from->parcels)
        remove_image_unless_used(depot, parcel->image, kept);
}

int depot_commit(struct depot *depot, struct dossier *draft, struct error *err) {
    const struct dossier *old = depot_find(depot, draft->family);
    struct path path = path_of(depot, draft->family, DOSSIER_ENDING);
    struct buffer bytes = {0};
    dossier_encode(&bytes, draft);
    int rc = write_file(depot, &path, &bytes, err);
    buffer_release(&bytes);
    if (rc != 0) {
        remove_images(depot, draft, old);
        dossier_release(draft);
        return rc;
    }
    if (old)
        remove_images(depot, old, draft);
    depot_install(depot, draft);
    return 0;
}

int depot_remove_dossier(struct depot *depot, uint64_t family, struct error *err) {
    int rc = vfs_remove(depot->vfs, path_of(depot, family, DOSSIER_ENDING).text, err);
    return rc != 0 && error_is(err, SQLSTATE_UNDEFINED_FILE) ? 0 : rc;
}

int depot_store(struct depot *depot, const struct packet *packet, struct dossier *draft,
                struct error *err) {
    int rc = 0;
    struct buffer image = {0};
    uint64_t number = depot_random(depot);
    struct path path = path_of(depot, number, IMAGE_ENDING);
    TRY(packet_encode(packet, &image, err));
    TRY(write_file(depot, &path, &image, err));
    draft->family = packet->charter.family;
    memcpy(draft->name, packet->charter.name, sizeof draft->name);
    draft->sensors = packet->charter.sensors;
    draft->expiry_us = packet_expiry_us(packet);
    draft->id = packet->id;
    draft->version = packet->version;
    draft->hops = packet->hops;
    draft->image = number;
    draft->size = image.size;
out:
    buffer_release(&image);
    return rc;
}

int depot_read_image(struct depot *depot, uint64_t image, struct buffer *out, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    uint64_t size = 0;
    TRY(vfs_open(depot->vfs, path_of(depot, image, IMAGE_ENDING).text, FILE_READ, &file, err));
    TRY(file_size(file, &size, err));
    size = MIN(size, 2 * PACKET_MOST_IMAGE);
    uint8_t *to = buffer_reserve(out, size + 1);
    TRY(buffer_check(out, err));
    TRY(file_read(file, 0, to, size, err));
    out->size += size;
out:
    file_close(file);
    return rc;
}

int depot_load(struct depot *depot, const struct dossier *dossier, struct packet *out,
               struct error *err) {
    int rc = 0;
    struct buffer image = {0};
    *out = (struct packet){0};
    TRY(depot_read_image(depot, dossier->image, &image, err));
    TRY(packet_decode(buffer_view(&image), depot->host->budget, out, err));
    TRY(packet_verify(out, depot->host->config, err));
    if (out->charter.family != dossier->family)
        rc = FAIL(err, SQLSTATE_DATA_CORRUPTED, "its file holds another packet");
out:
    buffer_release(&image);
    return rc;
}

static int recover_dossier(struct depot *depot, uint64_t family, struct arena *arena,
                           struct error *err) {
    struct path path = path_of(depot, family, DOSSIER_ENDING);
    struct bytes bytes;
    struct dossier dossier = {0};
    if (vfs_read_all(depot->vfs, path.text, arena, &bytes, err) != 0 ||
        dossier_decode(bytes, &dossier, err) != 0) {
        dossier_release(&dossier);
        if (error_is(err, SQLSTATE_UNSUPPORTED))
            return error_prefix(err, "%s", path.text);
        log_line(LOG_WARNING, "%s: %s", path.text, err->message);
        int64_t due_us = host_now_us(depot->host) + DEPOT_ZOMBIE_US;
        dossier = (struct dossier){
            .name = "unknown", .state = PACKET_ZOMBIE, .due_us = due_us, .expiry_us = due_us};
        snprintf(dossier.note, sizeof dossier.note, "%s", err->message);
    }
    dossier.family = family;
    depot_install(depot, &dossier);
    return 0;
}

static bool is_left_over(const struct depot *depot, const char *name) {
    uint64_t number;
    if (!parse_name(name, IMAGE_ENDING, &number))
        return parse_name(name, IMAGE_ENDING ".new", &number) ||
               parse_name(name, DOSSIER_ENDING ".new", &number);
    ARRAY_FOR_EACH (dossier, &depot->dossiers)
        if (dossier_uses_image(*dossier, number))
            return false;
    return true;
}

int depot_recover(struct depot *depot, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct name_list names;
    if (vfs_list(depot->vfs, depot->folder, &arena, &names, err) != 0) {
        rc = error_is(err, SQLSTATE_UNDEFINED_FILE) ? 0 : -1;
        goto out;
    }
    ARRAY_FOR_EACH (name, &names) {
        uint64_t family;
        if (parse_name(*name, DOSSIER_ENDING, &family))
            TRY(recover_dossier(depot, family, &arena, err));
    }
    ARRAY_FOR_EACH (name, &names)
        if (is_left_over(depot, *name))
            TRY(vfs_remove(depot->vfs, arena_format(&arena, "%s/%s", depot->folder, *name), err));
out:
    arena_release(&arena);
    return rc;
}
