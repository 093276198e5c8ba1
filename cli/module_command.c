#include "base/config.h"
#include "base/log.h"
#include "base/log_file.h"
#include "base/loop.h"
#include "cli/command.h"
#include "server/address.h"
#include "server/module.h"

static void settle_io_method(struct settings *settings) {
    struct error refusal;
    if (settings->io_method != IO_METHOD_URING || loop_probe_uring(&refusal) == 0)
        return;
    log_line(LOG_WARNING, "using io_method = poll: %s", refusal.message);
    settings->io_method = IO_METHOD_POLL;
}

/* Debian's /etc/hosts gives a host's own name a loopback address. */
static int check_reachable(const struct config *config, const char *name, struct error *err) {
    int number = config_find_module(config, name);
    const char *host = number >= 0 ? config->modules.items[number].host : NULL;
    if (host == NULL || host_place(host) != HOST_LOOPBACK)
        return 0;
    ARRAY_FOR_EACH (other, &config->modules) {
        if (other->standing == STANDING_REMOVED || host_place(other->host) != HOST_ELSEWHERE)
            continue;
        error_set(err, SQLSTATE_CONFIG_ERROR,
                  "\"%s\" is a loopback address here, which module %s on %s cannot reach", host,
                  other->name, other->host);
        error_hint(err, "Correct /etc/hosts, or give the host's address in omega.conf.");
        return -1;
    }
    return 0;
}

static int run_module(struct arguments *arguments, struct error *err) {
    const char *path = arguments_text(arguments, "config");
    const char *name = arguments_text(arguments, "name");
    if (path == NULL || name == NULL)
        return FAIL(err, SQLSTATE_MISUSE, "module needs --config and --name");
    const char *log = arguments_text(arguments, "log");
    if (log != NULL)
        PROPAGATE(log_file_start(log, err));
    int rc = 0;
    struct config config;
    PROPAGATE(config_read(path, &config, err));
    TRY(arguments_settings(arguments, &config.settings, err));
    TRY(config_check_quorums(&config, err));
    TRY(check_reachable(&config, name, err));
    settle_io_method(&config.settings);
    TRY(module_run(&config, path, name, err));
out:
    config_release(&config);
    return rc;
}

const struct command module_command = {
    .name = "module",
    .operands = "",
    .summary = "Run one module in the foreground",
    .flags =
        (const struct flag[]){
            {"config", "FILE", "the system's omega.conf", 0},
            {"name", "NAME", "which of its modules to run", 0},
            {"log", "FILE", "write the log there, and rotate it (standard error)", 0},
            {"set", "NAME=VALUE", "overrides a setting of the file; may be repeated", 0},
            {0}},
    .examples = "  omega module --config db/omega.conf --name c0m0\n",
    .run = run_module,
};
