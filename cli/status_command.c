/* status: a folder's modules are each asked directly, and a URL's through omega.modules. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/clock_warning.h"
#include "cli/command.h"
#include "client/connection.h"
#include "client/grid.h"
#include "client/local/system.h"

#define UNKNOWN (-1)

struct status_row {
    const char *name, *state, *role, *address, *url;
    int64_t cluster, pid, epoch, applied_index; /* Or UNKNOWN. */
    const struct module_config *config;         /* Known only from a folder. */
};

struct status_rows {
    ARRAY_FIELDS(struct status_row);
    struct module_clocks clocks;
};

static void read_folder(struct local_system *system, struct arena *arena,
                        struct status_rows *rows) {
    local_probe(system);
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        const struct module_config *module = &system->config.modules.items[i];
        const struct module_status *status = &system->probes[i].status;
        if (!config_has_module(&system->config, i))
            continue;
        bool answered = status->state != MODULE_DOWN;
        if (status->knows_time)
            ARRAY_PUSH(arena, &rows->clocks, {module->name, status->clock_offset_us});
        pid_t pid = local_pid(system, i);
        ARRAY_PUSH(arena, rows,
                   {.name = module->name,
                    .state = module_state_name(status->state),
                    .role = module_role_name(status),
                    .address = arena_format(arena, "%s:%u", module->host, module->client_port),
                    .url = local_module_url(system, i),
                    .cluster = module->cluster,
                    .pid = pid != 0 ? pid : UNKNOWN,
                    .epoch = answered ? (int64_t)status->epoch : UNKNOWN,
                    .applied_index = answered ? (int64_t)status->applied_index : UNKNOWN,
                    .config = module});
    }
}

static const char *text_in(struct arena *arena, const PGresult *result, int row, const char *name) {
    return arena_string(arena, PQgetvalue(result, row, PQfnumber(result, name)));
}

static int64_t number_in(const PGresult *result, int row, const char *name) {
    int column = PQfnumber(result, name);
    return PQgetisnull(result, row, column) ? UNKNOWN : result_integer(result, row, column);
}

static int read_clocks(PGconn *connection, struct arena *arena, struct module_clocks *clocks,
                       struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(
        connection, "SELECT module, offset_us FROM omega.clocks WHERE stratum > 0", &result, err));
    for (int i = 0; i < PQntuples(result); i++)
        ARRAY_PUSH(arena, clocks,
                   {text_in(arena, result, i, "module"), number_in(result, i, "offset_us")});
    PQclear(result);
    return 0;
}

static int read_view(const char *url, struct arena *arena, struct status_rows *rows,
                     struct error *err) {
    int rc = 0;
    PGconn *connection = NULL;
    PGresult *result = NULL;
    TRY(connection_open(url, &connection, err));
    TRY(connection_query(connection,
                         "SELECT module, cluster, state, role, host, port, pid, epoch, "
                         "applied_index FROM omega.modules ORDER BY cluster, module",
                         &result, err));
    for (int i = 0; i < PQntuples(result); i++) {
        const char *address = arena_format(arena, "%s:%s", text_in(arena, result, i, "host"),
                                           text_in(arena, result, i, "port"));
        ARRAY_PUSH(arena, rows,
                   {.name = text_in(arena, result, i, "module"),
                    .state = text_in(arena, result, i, "state"),
                    .role = text_in(arena, result, i, "role"),
                    .address = address,
                    .url = arena_format(arena, "postgresql://%s@%s/%s", PQuser(connection), address,
                                        PQdb(connection)),
                    .cluster = number_in(result, i, "cluster"),
                    .pid = number_in(result, i, "pid"),
                    .epoch = number_in(result, i, "epoch"),
                    .applied_index = number_in(result, i, "applied_index")});
    }
    TRY(read_clocks(connection, arena, &rows->clocks, err));
out:
    PQclear(result);
    PQfinish(connection);
    return rc;
}

static char *url_option(struct arena *arena, const PQconninfoOption *options, const char *keyword) {
    while (strcmp(options->keyword, keyword) != 0)
        options++;
    return arena_string(arena, options->val != NULL ? options->val : "");
}

/* With nobody to ask, all that is known is the addresses that the URL lists. */
static void list_as_down(const char *url, struct arena *arena, struct status_rows *rows) {
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    char *hosts = url_option(arena, options, "host"), *ports = url_option(arena, options, "port");
    while (hosts != NULL && ports != NULL) {
        const char *host = strsep(&hosts, ","), *port = strsep(&ports, ",");
        const char *address = arena_format(arena, "%s:%s", host, port);
        ARRAY_PUSH(arena, rows,
                   {.name = address,
                    .state = module_state_name(MODULE_DOWN),
                    .role = module_role_name(&(struct module_status){0}),
                    .address = address,
                    .url = arena_format(arena, "postgresql://%s/omega", address),
                    .cluster = UNKNOWN,
                    .pid = UNKNOWN,
                    .epoch = UNKNOWN,
                    .applied_index = UNKNOWN});
    }
    PQconninfoFree(options);
}

static int read_url(const char *url, struct arena *arena, struct status_rows *rows,
                    struct error *err) {
    if (read_view(url, arena, rows, err) == 0)
        return 0;
    if (PQping(url) != PQPING_NO_RESPONSE)
        return -1;
    list_as_down(url, arena, rows);
    return 0;
}

static void print_json_text(const char *prefix, const char *text) {
    printf("%s\"", prefix);
    for (const uint8_t *next = (const uint8_t *)text; *next != '\0'; next++)
        printf(*next < ' ' || *next == '"' || *next == '\\' ? "\\u%04x" : "%c", *next);
    putchar('"');
}

static void print_json_number(const char *key, int64_t number) {
    if (number == UNKNOWN)
        printf(", \"%s\": null", key);
    else
        printf(", \"%s\": %" PRId64, key, number);
}

static void print_json(const struct status_rows *rows) {
    fputs("{\"modules\": [", stdout);
    ARRAY_FOR_EACH (row, rows) {
        fputs(row == rows->items ? "\n" : ",\n", stdout);
        print_json_text("  {\"name\": ", row->name);
        print_json_number("cluster", row->cluster);
        print_json_text(", \"state\": ", row->state);
        print_json_text(", \"role\": ", row->role);
        print_json_number("pid", row->pid);
        print_json_number("epoch", row->epoch);
        print_json_number("applied_index", row->applied_index);
        print_json_text(", \"url\": ", row->url);
        fputs(", \"disk\": [", stdout);
        for (uint32_t i = 0; row->config != NULL && i < row->config->disks.count; i++)
            print_json_text(i > 0 ? ", " : "", row->config->disks.items[i]);
        fputs("]}", stdout);
    }
    puts("\n]}");
}

static void add_number(struct grid *grid, int64_t number) {
    grid_cell(grid, number == UNKNOWN ? "" : arena_format(&grid->arena, "%" PRId64, number));
}

static void print_grid(const struct status_rows *rows) {
    struct grid grid = {0};
    grid_column(&grid, "module", ALIGN_LEFT);
    grid_column(&grid, "cluster", ALIGN_RIGHT);
    grid_column(&grid, "state", ALIGN_LEFT);
    grid_column(&grid, "role", ALIGN_LEFT);
    grid_column(&grid, "epoch", ALIGN_RIGHT);
    grid_column(&grid, "applied", ALIGN_RIGHT);
    grid_column(&grid, "pid", ALIGN_RIGHT);
    grid_column(&grid, "address", ALIGN_LEFT);
    ARRAY_FOR_EACH (row, rows) {
        grid_cell(&grid, row->name);
        add_number(&grid, row->cluster);
        grid_cell(&grid, row->state);
        grid_cell(&grid, strcmp(row->state, module_state_name(MODULE_DOWN)) != 0 ? row->role : "");
        add_number(&grid, row->epoch);
        add_number(&grid, row->applied_index);
        add_number(&grid, row->pid);
        grid_cell(&grid, row->address);
    }
    grid_finish(&grid, stdout);
}

static int run_status(struct arguments *arguments, struct error *err) {
    const char *target = arguments->operands[0];
    struct local_system system = {0};
    struct status_rows rows = {0};
    if (target_is_url(target)) {
        PROPAGATE(read_url(target, &arguments->arena, &rows, err));
    } else {
        PROPAGATE(local_open(target, &system, err));
        read_folder(&system, &arguments->arena, &rows);
    }
    if (arguments_text(arguments, "json") != NULL)
        print_json(&rows);
    else
        print_grid(&rows);
    fflush(stdout);
    fputs(clock_warnings(&rows.clocks, &arguments->arena), stderr);
    local_close(&system);
    return 0;
}

const struct command status_command = {
    .name = "status",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Show the state of each module",
    .flags = (const struct flag[]){{"json", NULL, "print JSON, with URLs and disks", 0}, {0}},
    .examples = "  omega status db\n  omega status db --json\n",
    .run = run_status,
};
