/* add-module, remove-module and replace-module. Each only edits the configuration and waits: the
 * cluster's coordinator logs the change. So an interruption at any point does no harm. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cluster/members.h"

#define POLL_PAUSE_US 20000
#define LEAVE_LIMIT_MS 30000

static int open_for_change(const struct arguments *arguments, struct local_system *system,
                           struct error *err) {
    PROPAGATE(local_open(arguments->operands[0], system, err));
    if (local_lock(system, err) == 0)
        return 0;
    local_close(system);
    return -1;
}

static const struct module_status *find_coordinator(struct local_system *system, uint32_t cluster) {
    const struct module_status *found = NULL;
    local_probe(system);
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        const struct module_status *status = &system->probes[i].status;
        if (status->is_coordinator && status->cluster == cluster &&
            (!found || status->epoch > found->epoch))
            found = status;
    }
    return found;
}

static int require_coordinator(struct local_system *system, uint32_t cluster, struct error *err) {
    if (find_coordinator(system, cluster))
        return 0;
    error_set(err, SQLSTATE_UNAVAILABLE, "cluster %u has no coordinator to log the change",
              cluster);
    error_hint(err, "\"omega up\" starts its modules. If most of them are lost for good, see "
                    "\"omega recover\".");
    return -1;
}

static int find_module(struct local_system *system, const char *name, uint32_t *out,
                       struct error *err) {
    int module = config_find_module(&system->config, name);
    if (module < 0 || !config_has_module(&system->config, (uint32_t)module)) {
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no module \"%s\"", name);
        error_hint(err, "\"omega status\" lists its modules.");
        return -1;
    }
    *out = (uint32_t)module;
    return 0;
}

static int await_joining(struct local_system *system, uint32_t module, struct error *err) {
    const struct module_config *added = &system->config.modules.items[module];
    fprintf(stderr, "Module %s is copying the data of cluster %u.\n", added->name, added->cluster);
    PROPAGATE(local_start(system, &(struct id_list){.items = &module, .count = 1}, err));
    fprintf(stderr, "Module %s has joined cluster %u, on port %u.\n", added->name, added->cluster,
            added->client_port);
    return 0;
}

static bool is_voter(struct local_system *system, uint32_t module) {
    const struct config *config = &system->config;
    uint32_t cluster = config->modules.items[module].cluster, position = 0;
    for (uint32_t other = 0; other < module; other++)
        position += config->modules.items[other].cluster == cluster;
    const struct module_status *coordinator = find_coordinator(system, cluster);
    return !coordinator || coordinator->config_revision < config_revision(config) ||
           (coordinator->voters >> position & 1);
}

/* A planned stop lets its clients finish, and hands over if it coordinates. */
static int stop_if_spare(struct local_system *system, uint32_t module, struct error *err) {
    uint32_t cluster = system->config.modules.items[module].cluster, others_up = 0;
    struct id_list members = cluster_members(&system->config, cluster, &system->config.arena);
    local_probe(system);
    ARRAY_FOR_EACH (other, &members)
        others_up += *other != module && system->probes[*other].status.state == MODULE_UP;
    if (others_up < cluster_quorums(&system->config, members.count).write)
        return 0;
    return local_stop(system, &(struct id_list){.items = &module, .count = 1}, SIGTERM, err);
}

static int await_leaving(struct local_system *system, uint32_t module, struct error *err) {
    const struct module_config *leaving = &system->config.modules.items[module];
    PROPAGATE(stop_if_spare(system, module, err));
    for (uint64_t deadline_ms = monotonic_ms() + LEAVE_LIMIT_MS; is_voter(system, module);
         usleep(POLL_PAUSE_US)) {
        if (monotonic_ms() >= deadline_ms) {
            error_set(err, SQLSTATE_UNAVAILABLE, "cluster %u cannot do without module %s yet",
                      leaving->cluster, leaving->name);
            error_detail(err, "Too few of the modules that stay are up.");
            error_hint(err, "Run \"omega up\", then \"omega remove-module\" again.");
            return -1;
        }
    }
    PROPAGATE(local_stop(system, &(struct id_list){.items = &module, .count = 1}, SIGTERM, err));
    local_set_standing(system, module, STANDING_REMOVED);
    PROPAGATE(local_publish(system, err));
    fprintf(stderr, "Module %s has left cluster %u. Its files are no longer needed: %s/%s\n",
            leaving->name, leaving->cluster, system->folder, leaving->name);
    return 0;
}

static int run_add_module(struct arguments *arguments, struct error *err) {
    uint32_t cluster = UINT32_MAX, module;
    PROPAGATE(arguments_count(arguments, "cluster", 0, CONFIG_MAX_MODULES, &cluster, err));
    if (cluster == UINT32_MAX)
        return FAIL(err, SQLSTATE_MISUSE, "add-module needs --cluster");
    int rc = 0;
    struct local_system system;
    PROPAGATE(open_for_change(arguments, &system, err));
    if (!config_has_cluster(&system.config, cluster))
        TRY(FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "the system has no cluster %u", cluster));
    TRY(require_coordinator(&system, cluster, err));
    TRY(local_add_module(&system, cluster, &module, err));
    TRY(local_publish(&system, err));
    TRY(await_joining(&system, module, err));
out:
    local_close(&system);
    return rc;
}

const struct command add_module_command = {
    .name = "add-module",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Add a module to a cluster of a running system",
    .flags = (const struct flag[]){{"cluster", "C", "the cluster's number", 0}, {0}},
    .examples = "  omega add-module db --cluster 1\n",
    .run = run_add_module,
};

static int run_remove_module(struct arguments *arguments, struct error *err) {
    int rc = 0;
    uint32_t module;
    struct local_system system;
    PROPAGATE(open_for_change(arguments, &system, err));
    TRY(find_module(&system, arguments->operands[1], &module, err));
    uint32_t cluster = system.config.modules.items[module].cluster;
    local_set_standing(&system, module, STANDING_LEAVING);
    if (config_cluster_size(&system.config, cluster) == 0)
        TRY(FAIL(err, SQLSTATE_OBJECT_IN_USE, "module %s holds the only copy of cluster %u",
                 arguments->operands[1], cluster));
    TRY(require_coordinator(&system, cluster, err));
    TRY(local_publish(&system, err));
    TRY(await_leaving(&system, module, err));
out:
    local_close(&system);
    return rc;
}

const struct command remove_module_command = {
    .name = "remove-module",
    .operands = "DIR MODULE",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Take a module, running or not, out of its cluster for good",
    .examples = "  omega remove-module db c1m3\n",
    .run = run_remove_module,
};

static int run_replace_module(struct arguments *arguments, struct error *err) {
    int rc = 0;
    uint32_t old, added;
    struct local_system system;
    PROPAGATE(open_for_change(arguments, &system, err));
    TRY(find_module(&system, arguments->operands[1], &old, err));
    const struct module_config *leaving = &system.config.modules.items[old];
    if (leaving->standing == STANDING_LEAVING) {
        error_set(err, SQLSTATE_OBJECT_IN_USE, "module %s is leaving already", leaving->name);
        error_hint(err, "\"omega up\" and then \"omega remove-module\" finish that.");
        TRY(-1);
    }
    TRY(require_coordinator(&system, leaving->cluster, err));
    TRY(local_add_module(&system, leaving->cluster, &added, err));
    local_set_standing(&system, old, STANDING_LEAVING);
    TRY(local_publish(&system, err));
    TRY(await_joining(&system, added, err));
    TRY(await_leaving(&system, old, err));
out:
    local_close(&system);
    return rc;
}

const struct command replace_module_command = {
    .name = "replace-module",
    .operands = "DIR MODULE",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Add a module to a cluster, then remove the named one",
    .examples = "  omega replace-module db c1m0\n",
    .run = run_replace_module,
};
