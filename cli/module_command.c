#include "base/config.h"
#include "cli/command.h"
#include "server/module.h"

static int run_module(struct arguments *arguments, struct error *err) {
    const char *path = arguments_text(arguments, "config");
    const char *name = arguments_text(arguments, "name");
    if (path == NULL || name == NULL)
        return FAIL(err, SQLSTATE_MISUSE, "module needs --config and --name");
    int rc = 0;
    struct config config;
    PROPAGATE(config_read(path, &config, err));
    TRY(arguments_settings(arguments, &config.settings, err));
    TRY(config_check_quorums(&config, err));
    TRY(module_run(&config, path, name, err));
out:
    config_release(&config);
    return rc;
}

const struct command module_command = {
    .name = "module",
    .operands = "",
    .summary = "Run one module in the foreground",
    .flags = (const struct flag[]){{"config", "FILE", "the system's omega.conf", 0},
                                   {"name", "NAME", "which of its modules to run", 0},
                                   {"set", "NAME=VALUE",
                                    "overrides a setting of the file; may be repeated", 0},
                                   {0}},
    .examples = "  omega module --config db/omega.conf --name c0m0\n",
    .run = run_module,
};
