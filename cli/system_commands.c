/* up, down and url: the life of a local system. */
#include <signal.h>

#include "cli/command.h"
#include "client/local/system.h"

static int create_system(const struct arguments *arguments, struct error *err) {
    struct local_design design = LOCAL_DEFAULT_DESIGN;
    PROPAGATE(arguments_design(arguments, &design, err));
    if (design.first_port == 0)
        PROPAGATE(local_choose_ports(&design, LOCAL_FIRST_PORT, err));
    return local_create(arguments->operands[0], &design, err);
}

/* Repeating the command that made a system is fine, but it cannot change the system. */
static int check_same_design(const struct arguments *arguments, const struct local_system *system,
                             struct error *err) {
    const struct config *config = &system->config;
    uint32_t clusters = config->modules.items[config->founding_modules - 1].cluster + 1;
    struct local_design made = {.clusters = clusters,
                                .modules_per_cluster = config->founding_modules / clusters,
                                .first_port = config->modules.items[0].client_port,
                                .settings = config->settings};
    struct local_design asked = made;
    PROPAGATE(arguments_design(arguments, &asked, err));
    if (asked.clusters == made.clusters && asked.modules_per_cluster == made.modules_per_cluster &&
        asked.first_port == made.first_port && settings_equal(&asked.settings, &made.settings))
        return 0;
    error_set(err, SQLSTATE_MISUSE, "the system in \"%s\" was made with other options",
              arguments->operands[0]);
    error_hint(err,
               "Leave the options out. To change a setting, edit %s/" LOCAL_CONFIG_FILE
               " and restart the modules.",
               system->folder);
    return -1;
}

static int run_up(struct arguments *arguments, struct error *err) {
    const char *folder = arguments->operands[0];
    if (!local_exists(folder))
        PROPAGATE(create_system(arguments, err));
    int rc = 0;
    struct local_system system;
    PROPAGATE(local_open(folder, &system, err));
    TRY(check_same_design(arguments, &system, err));
    TRY(local_up(&system, err));
    const struct config *config = &system.config;
    uint32_t modules = 0, clusters = 0;
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++) {
        modules += config_cluster_size(config, cluster);
        clusters += config_has_cluster(config, cluster);
    }
    fprintf(stderr, "The system in %s is up: %u module%s in %u cluster%s, from port %u.\n", folder,
            modules, modules == 1 ? "" : "s", clusters, clusters == 1 ? "" : "s",
            config->modules.items[0].client_port);
    const struct module_config *shown = config->modules.items;
    while (shown->standing == STANDING_REMOVED)
        shown++;
    if (shown->status_port != 0)
        fprintf(stderr, "Its status page is http://%s:%u/, for the user and password in its URL.\n",
                shown->host, shown->status_port);
out:
    local_close(&system);
    return rc;
}

const struct command up_command = {
    .name = "up",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Make a local system if DIR is new, and start its modules",
    .flags =
        (const struct flag[]){DESIGN_FLAGS("2", "3"),
                              {"port", "P", "the first port (5500, or the next free hundred)", 0},
                              {0}},
    .examples = "  omega up db\n"
                "  omega up small --clusters 1 --modules 1 --set memory_limit=512MB\n",
    .run = run_up,
};

static int run_down(struct arguments *arguments, struct error *err) {
    struct local_system system;
    PROPAGATE(local_open(arguments->operands[0], &system, err));
    int rc = local_check_here(&system, err);
    if (rc == 0)
        rc = local_stop(&system, NULL, SIGTERM, err);
    local_close(&system);
    return rc;
}

const struct command down_command = {
    .name = "down",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Stop every module of a local system",
    .examples = "  omega down db\n",
    .run = run_down,
};

static int run_url(struct arguments *arguments, struct error *err) {
    struct local_system system;
    PROPAGATE(local_open(arguments->operands[0], &system, err));
    puts(local_url(&system));
    local_close(&system);
    return 0;
}

const struct command url_command = {
    .name = "url",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print a URL for PostgreSQL clients, with the administrator's password",
    .examples = "  psql \"$(omega url db)\"\n",
    .run = run_url,
};
