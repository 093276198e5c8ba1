#include "server/disk_marks.h"

#include <stdlib.h>

#include "base/log.h"
#include "cluster/members.h"
#include "cluster/replica.h"
#include "server/probe.h"

#define MARK_FILE "mark"
#define MARK_START "Omega disk, format "
/* Rises whenever the format of anything on a disk does. It is read before all else, so a version
 * that would not understand the disk leaves it untouched. */
#define MARK_FORMAT 1
#define PROBE_TIMEOUT_MS 1000

static const char *mark_path(const struct module_config *module, uint32_t disk,
                             struct arena *arena) {
    return arena_format(arena, "%s/" MARK_FILE, module->disks.items[disk]);
}

static const char *mark_text(const struct module_config *module, uint32_t disk,
                             struct arena *arena) {
    return arena_format(arena, MARK_START "%d: directory %u of %u\n", MARK_FORMAT, disk + 1,
                        module->disks.count);
}

static int check_format(const char *directory, struct bytes mark, struct arena *arena,
                        struct error *err) {
    const char *text = arena_format(arena, "%.*s", (int)mark.size, (const char *)mark.data);
    if (strncmp(text, MARK_START, strlen(MARK_START)) != 0)
        return 0;
    unsigned long format = strtoul(text + strlen(MARK_START), NULL, 10);
    if (format == MARK_FORMAT)
        return 0;
    error_set(err, SQLSTATE_UNSUPPORTED,
              "\"%s\" has disk format %lu, but this version of Omega reads format %d", directory,
              format, MARK_FORMAT);
    error_hint(err, "Run the version that wrote it.");
    return -1;
}

/* Files are spread by the number of directories, so with another number none would be found. */
static int read_mark(const struct module_config *module, uint32_t disk, struct arena *arena,
                     bool *is_marked, struct error *err) {
    const char *path = mark_path(module, disk, arena), *expected = mark_text(module, disk, arena);
    struct bytes text;
    *is_marked = vfs_read_all(vfs_system(), path, arena, &text, err) == 0;
    if (!*is_marked)
        return error_is(err, SQLSTATE_UNDEFINED_FILE) ? 0 : -1;
    if (text.size == strlen(expected) && memcmp(text.data, expected, text.size) == 0)
        return 0;
    PROPAGATE(check_format(module->disks.items[disk], text, arena, err));
    error_set(err, SQLSTATE_CONFIG_ERROR, "\"%s\" is not marked as directory %u of %u",
              module->disks.items[disk], disk + 1, module->disks.count);
    error_hint(err, "To give a module other directories, empty them all, one module at a time.");
    return -1;
}

static bool can_be_rebuilt(const struct config *config, uint32_t module, struct arena *arena) {
    struct id_list members = cluster_members(config, config->modules.items[module].cluster, arena);
    ARRAY(struct probe) probes = {0};
    ARRAY_FOR_EACH (member, &members) {
        const struct module_config *peer = &config->modules.items[*member];
        if (*member != module)
            ARRAY_PUSH(arena, &probes, {.host = peer->host, .port = peer->client_port});
    }
    probe_modules(probes.items, probes.count, PROBE_TIMEOUT_MS);
    uint32_t running = 0;
    ARRAY_FOR_EACH (probe, &probes)
        running += probe->status.system_id == config->system_id && probe->status.epoch > 0;
    return running > 0 &&
           running >= MIN(cluster_quorums(config, members.count).majority, probes.count);
}

static int give_up_disk(const struct config *config, uint32_t module, const char *lost,
                        struct arena *arena, struct error *err) {
    if (!can_be_rebuilt(config, module, arena)) {
        error_set(err, SQLSTATE_OBJECT_IN_USE,
                  "directory \"%s\" is empty, and too few modules are up to rebuild it from", lost);
        error_hint(err, "Mount it, or start the other modules of the cluster.");
        return -1;
    }
    log_line(LOG_WARNING, "directory \"%s\" was lost; the module will be rebuilt from its peers",
             lost);
    return replica_erase(vfs_system(), config, module, err);
}

int disk_marks_check(const struct config *config, uint32_t module, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    const struct module_config *own = &config->modules.items[module];
    struct id_list unmarked = {0};
    for (uint32_t disk = 0; disk < own->disks.count; disk++) {
        bool is_marked;
        TRY(read_mark(own, disk, &arena, &is_marked, err));
        if (!is_marked)
            ARRAY_PUSH(&arena, &unmarked, disk);
    }
    if (unmarked.count > 0 && unmarked.count < own->disks.count)
        TRY(give_up_disk(config, module, own->disks.items[unmarked.items[0]], &arena, err));
    ARRAY_FOR_EACH (disk, &unmarked) {
        const char *text = mark_text(own, *disk, &arena);
        TRY(vfs_replace(vfs_system(), mark_path(own, *disk, &arena),
                        (struct bytes){(const uint8_t *)text, strlen(text)}, err));
    }
out:
    arena_release(&arena);
    return rc;
}
