/* Changing which modules a system has. omega.conf is edited as text, so that its owner's comments
 * and settings stay. */
#include "client/local/system.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/vfs.h"
#include "coord/election.h"

#define LOCK_FILE "change.lock"
#define POLL_PAUSE_US 20000
#define READ_LIMIT_MS 30000

static const char *path_in(struct local_system *system, const char *name) {
    return arena_format(&system->config.arena, "%s/%s", system->folder, name);
}

int local_lock(struct local_system *system, struct error *err) {
    PROPAGATE(local_check_here(system, err));
    const char *path = path_in(system, LOCK_FILE);
    system->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (system->lock < 0)
        return FAIL_SYSTEM(err, errno, "could not open \"%s\"", path);
    if (flock(system->lock, LOCK_EX | LOCK_NB) != 0)
        return FAIL(err, SQLSTATE_OBJECT_IN_USE, "another command is changing the system in \"%s\"",
                    system->folder);
    struct config latest;
    PROPAGATE(config_read(path_in(system, LOCAL_CONFIG_FILE), &latest, err));
    int rc = config_adopt(&system->config, &latest, err);
    config_release(&latest);
    return rc;
}

int local_add_module(struct local_system *system, uint32_t cluster, uint32_t *module,
                     struct error *err) {
    struct config *config = &system->config;
    uint32_t position = 0, port = 0;
    ARRAY_FOR_EACH (other, &config->modules) {
        position += other->cluster == cluster;
        port = MAX(port, other->client_port + (uint32_t)LOCAL_PORTS_PER_MODULE);
    }
    if (position == ELECTION_MAX_MEMBERS)
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "a cluster can have at most %d modules, removed ones included",
                    ELECTION_MAX_MEMBERS);
    while (local_check_ports(port, LOCAL_PORTS_PER_MODULE, err) != 0)
        if ((port += LOCAL_PORTS_PER_MODULE) > UINT16_MAX)
            return -1;
    struct module_config added = {.cluster = cluster,
                                  .host = LOCAL_HOST,
                                  .client_port = (uint16_t)port,
                                  .peer_port = (uint16_t)(port + 1),
                                  .status_port = (uint16_t)(port + 2)};
    do
        added.name = arena_format(&config->arena, "c%um%u", cluster, position++);
    while (config_find_module(config, added.name) >= 0);
    for (uint32_t disk = 0; disk < config->settings.disks; disk++)
        ARRAY_PUSH(&config->arena, &added.disks,
                   arena_format(&config->arena, "%s/%s/disk%u", system->folder, added.name, disk));
    *module = config->modules.count;
    return config_add_module(config, &added, err);
}

void local_set_standing(struct local_system *system, uint32_t module, enum standing standing) {
    system->config.modules.items[module].standing = standing;
}

static bool sets_key(const char *line, const char *key) {
    size_t size = strlen(key);
    return strncmp(line, key, size) == 0 && !isalnum((uint8_t)line[size]) && line[size] != '_';
}

/* What this command knows of a section follows its heading, in place of what the file said. */
static void rewrite_line(const struct config *config, const char *line, struct arena *arena,
                         struct buffer *out) {
    const char *text = line + strspn(line, " \t");
    if (sets_key(text, "standing"))
        return;
    buffer_format(out, "%s\n", line);
    ARRAY_FOR_EACH (module, &config->modules) {
        const char *heading = arena_format(arena, "[module %s]", module->name);
        if (module->standing != STANDING_SERVING && strncmp(text, heading, strlen(heading)) == 0)
            buffer_format(out, "standing = %s\n", standing_names[module->standing]);
    }
}

static void rewrite_text(const struct config *config, uint32_t listed_count, char *text,
                         struct arena *arena, struct buffer *out) {
    bool has_founding = false;
    for (const char *line; (line = strsep(&text, "\n")) && (text || line[0] != '\0');) {
        has_founding |= sets_key(line + strspn(line, " \t"), "founding_modules");
        rewrite_line(config, line, arena, out);
    }
    if (!has_founding)
        buffer_format(out, "\n[system]\nfounding_modules = %u\n", config->founding_modules);
    for (uint32_t module = listed_count; module < config->modules.count; module++)
        local_format_module(&config->modules.items[module], out);
}

/* The new file is read back before it takes the old one's place, so no module ever sees a bad one.
 */
static int rewrite_file(struct local_system *system, struct error *err) {
    int rc = 0;
    struct arena *arena = &system->config.arena;
    const char *path = path_in(system, LOCAL_CONFIG_FILE);
    const char *draft = path_in(system, LOCAL_CONFIG_FILE ".next");
    struct config old = {0}, checked = {0};
    struct buffer text = {0};
    struct bytes bytes;
    TRY(config_check_quorums(&system->config, err));
    TRY(config_read(path, &old, err));
    TRY(vfs_read_all(vfs_system(), path, arena, &bytes, err));
    rewrite_text(&system->config, old.modules.count,
                 arena_format(arena, "%.*s", (int)bytes.size, (const char *)bytes.data), arena,
                 &text);
    TRY(buffer_check(&text, err));
    TRY(local_write_file(draft, buffer_view(&text), err));
    TRY(config_read(draft, &checked, err));
    TRY(config_adopt(&old, &checked, err));
    TRY(vfs_rename(vfs_system(), draft, path, err));
    TRY(vfs_sync_directory(vfs_system(), system->folder, err));
out:
    buffer_release(&text);
    config_release(&checked);
    config_release(&old);
    return rc;
}

/* One that does not answer is signalled too: if it is frozen, it reads the file when it wakes. */
static const char *signal_outdated(struct local_system *system) {
    const char *outdated = NULL;
    local_probe(system);
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        const struct module_status *status = &system->probes[i].status;
        pid_t pid = local_pid(system, i);
        if (pid == 0 || status->config_revision >= config_revision(&system->config))
            continue;
        kill(pid, SIGHUP);
        if (status->state != MODULE_DOWN)
            outdated = system->config.modules.items[i].name;
    }
    return outdated;
}

int local_publish(struct local_system *system, struct error *err) {
    PROPAGATE(rewrite_file(system, err));
    uint64_t deadline_ms = monotonic_ms() + READ_LIMIT_MS;
    for (const char *name; (name = signal_outdated(system)); usleep(POLL_PAUSE_US)) {
        if (monotonic_ms() >= deadline_ms) {
            error_set(err, SQLSTATE_UNAVAILABLE, "module %s has not read the new configuration",
                      name);
            error_hint(err, "Its log is %s/%s/module.log", system->folder, name);
            return -1;
        }
    }
    return 0;
}
