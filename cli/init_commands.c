/* init and init-host: the files for a system on real hosts. */
#include "cli/command.h"
#include "client/grid.h"
#include "client/hosts/hosts.h"

static void print_modules(const struct config *config) {
    struct grid grid = {0};
    grid_column(&grid, "host", ALIGN_LEFT);
    grid_column(&grid, "service", ALIGN_LEFT);
    grid_column(&grid, "client port", ALIGN_RIGHT);
    grid_column(&grid, "peer port", ALIGN_RIGHT);
    grid_column(&grid, "status port", ALIGN_RIGHT);
    ARRAY_FOR_EACH (module, &config->modules) {
        grid_cell(&grid, module->host);
        grid_format(&grid, "omega@%s", module->name);
        grid_format(&grid, "%u", module->client_port);
        grid_format(&grid, "%u", module->peer_port);
        grid_format(&grid, "%u", module->status_port);
    }
    grid_finish(&grid, stdout);
    fflush(stdout);
}

static void warn_of_shared_hosts(const struct config *config) {
    ARRAY_FOR_EACH (module, &config->modules) {
        for (const struct module_config *other = config->modules.items; other < module; other++) {
            if (other->cluster == module->cluster && strcmp(other->host, module->host) == 0) {
                fprintf(stderr, "Warning: %s and %s hold the same data, and would fail together.\n",
                        other->name, module->name);
                break;
            }
        }
    }
}

static int run_init(struct arguments *arguments, struct error *err) {
    const char *site = arguments_text(arguments, "out");
    if (site == NULL)
        return FAIL(err, SQLSTATE_MISUSE, "init needs --out FOLDER");
    int rc = 0;
    struct config config;
    TRY(topology_read(arguments->operands[0], &config, err));
    TRY(site_create(site, &config, err));
    print_modules(&config);
    warn_of_shared_hosts(&config);
    fprintf(stderr,
            "\nCopy %s/" SITE_HOSTS_FOLDER "/HOST/* to /etc/omega on each host, and run there:\n"
            "  chown -R omega: /etc/omega && systemctl enable --now SERVICE\n"
            "Keep %s private. It also serves as a TARGET, as in: omega status %s\n",
            site, site, site);
out:
    config_release(&config);
    return rc;
}

const struct command init_command = {
    .name = "init",
    .operands = "TOPOLOGY",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Make each host's configuration and secrets from a topology file",
    .flags = (const struct flag[]){{"out", "FOLDER", "a new folder for them", 0}, {0}},
    .examples = "  printf '[topology]\\ncluster = db1 db2 db3\\n' > topology.conf\n"
                "  omega init topology.conf --out site\n",
    .run = run_init,
};

static int run_init_host(struct arguments *arguments, struct error *err) {
    const char *folder = arguments->operands[0], *host = arguments->operands[1];
    struct local_system site;
    PROPAGATE(topology_check_host(host, err));
    PROPAGATE(local_open(folder, &site, err));
    bool is_listed = false;
    ARRAY_FOR_EACH (module, &site.config.modules)
        is_listed |= strcmp(module->host, host) == 0;
    local_close(&site);
    if (!is_listed) {
        error_set(err, SQLSTATE_CONFIG_ERROR, "no module has the host \"%s\"", host);
        error_hint(err, "First append its [module NAME] section to %s/" LOCAL_CONFIG_FILE ".",
                   folder);
        return -1;
    }
    PROPAGATE(site_write_host(folder, host, err));
    fprintf(stderr, "Copy %s/" SITE_HOSTS_FOLDER "/%s/* to /etc/omega on that host.\n", folder,
            host);
    return 0;
}

const struct command init_host_command = {
    .name = "init-host",
    .operands = "FOLDER HOST",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Make one host's files anew, in a folder that init made",
    .examples = "  omega init-host site db7\n",
    .run = run_init_host,
};
