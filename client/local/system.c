#include "client/local/system.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/address.h"
#include "server/disk_lock.h"

/* Only a frozen module takes this long: a dead one refuses at once. */
#define PROBE_TIMEOUT_MS 1000

int local_open(const char *folder, struct local_system *out, struct error *err) {
    *out = (struct local_system){0};
    char absolute[PATH_MAX], path[PATH_MAX];
    if (!local_exists(folder) || realpath(folder, absolute) == NULL) {
        error_set(err, SQLSTATE_UNDEFINED_FILE, "there is no system in \"%s\"", folder);
        error_hint(err, "Make one with: omega up %s", folder);
        return -1;
    }
    snprintf(path, sizeof path, "%s/" LOCAL_CONFIG_FILE, folder);
    PROPAGATE(config_read(path, &out->config, err));

    struct arena *arena = &out->config.arena;
    out->folder = arena_string(arena, absolute);
    out->launches = ARENA_ARRAY(arena, struct local_launch, CONFIG_MAX_MODULES);
    out->probes = ARENA_ARRAY(arena, struct probe, CONFIG_MAX_MODULES);
    const char *config_path = arena_format(arena, "%s/" LOCAL_CONFIG_FILE, absolute);
    for (uint32_t i = 0; i < CONFIG_MAX_MODULES; i++)
        out->launches[i].config_path = config_path;
    return 0;
}

void local_close(struct local_system *system) {
    if (system->lock > 0)
        close(system->lock);
    config_release(&system->config);
}

int local_check_here(const struct local_system *system, struct error *err) {
    ARRAY_FOR_EACH (module, &system->config.modules) {
        if (module->standing == STANDING_REMOVED || host_place(module->host) != HOST_ELSEWHERE)
            continue;
        error_set(err, SQLSTATE_UNSUPPORTED, "module %s is on another host, %s", module->name,
                  module->host);
        error_hint(err,
                   "This command is for local systems. On that host, use the service "
                   "omega@%s.",
                   module->name);
        return -1;
    }
    return 0;
}

void local_probe(struct local_system *system) {
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        system->probes[i].host = system->config.modules.items[i].host;
        system->probes[i].port = system->config.modules.items[i].client_port;
    }
    probe_modules(system->probes, system->config.modules.count, PROBE_TIMEOUT_MS);
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        struct module_status *status = &system->probes[i].status;
        /* Another system, or a copy of this folder, may have taken the port. */
        bool is_local = strcmp(system->probes[i].host, LOCAL_HOST) == 0;
        if (status->system_id != system->config.system_id ||
            (is_local && local_pid(system, i) == 0))
            *status = (struct module_status){0};
    }
}

pid_t local_pid(const struct local_system *system, uint32_t module) {
    return disk_lock_holder(&system->config.modules.items[module]);
}

uint32_t local_running_count(const struct local_system *system) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < system->config.modules.count; i++)
        count += local_pid(system, i) != 0;
    return count;
}

static void put_escaped(struct buffer *url, const char *text) {
    for (const uint8_t *next = (const uint8_t *)text; *next != '\0'; next++)
        buffer_format(url, isalnum(*next) ? "%c" : "%%%02X", *next);
}

static const char *format_url(struct local_system *system, const uint32_t *modules,
                              uint32_t count) {
    struct buffer url = {0};
    buffer_text(&url, "postgresql://omega:");
    put_escaped(&url, system->config.password);
    for (uint32_t i = 0; i < count; i++) {
        const struct module_config *module = &system->config.modules.items[modules[i]];
        buffer_text(&url, i == 0 ? "@" : ",");
        buffer_format(&url, strchr(module->host, ':') != NULL ? "[%s]:%u" : "%s:%u", module->host,
                      module->client_port);
    }
    buffer_text(&url, "/omega");
    if (system->config.tls.authority) {
        buffer_text(&url, "?sslmode=verify-full&sslrootcert=");
        put_escaped(&url, system->config.tls.authority);
    }
    const char *text = arena_string(&system->config.arena, buffer_terminate(&url));
    buffer_release(&url);
    return text;
}

const char *local_module_url(struct local_system *system, uint32_t module) {
    return format_url(system, &module, 1);
}

const char *local_url(struct local_system *system) {
    local_probe(system);
    uint32_t order[CONFIG_MAX_MODULES];
    uint32_t count = 0;
    for (int rank = MODULE_UP + 1; rank >= MODULE_DOWN; rank--) {
        for (uint32_t i = 0; i < system->config.modules.count; i++) {
            const struct module_status *status = &system->probes[i].status;
            if (config_has_module(&system->config, i) &&
                (int)status->state + (status->state == MODULE_UP && status->is_coordinator) == rank)
                order[count++] = i;
        }
    }
    return format_url(system, order, count);
}
