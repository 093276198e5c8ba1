/* What a packet may learn of its module without SQL, and so without a quorum. */
#include <time.h>

#include "base/disk_space.h"
#include "base/log_tail.h"
#include "packet/rows.h"
#include "server/packet/station.h"
#include "server/system/system.h"

/* A directory is low when it has less free than both. */
#define LOW_DISK_PERCENT 10
#define LOW_DISK_BYTES (UINT64_C(10) << 30)

struct member_report {
    const struct module_parts *parts;
    struct buffer *out;
};

static void report_members(void *argument, struct completion *completion) {
    static const char *const names[] = {"name",        "cluster",   "host",
                                        "client_port", "peer_port", "is_coordinator"};
    const struct module_parts *parts = ((struct member_report *)argument)->parts;
    struct buffer *out = ((struct member_report *)argument)->out;
    rows_put_columns(out, names, ARRAY_COUNT(names));
    for (uint32_t i = 0; i < parts->config->modules.count; i++) {
        const struct module_config *module = &parts->config->modules.items[i];
        if (!config_has_module(parts->config, i))
            continue;
        rows_put_text(out, module->name);
        rows_put_integer(out, module->cluster);
        rows_put_text(out, module->host);
        rows_put_integer(out, module->client_port);
        rows_put_integer(out, module->peer_port);
        rows_put_cell(out, CELL_BOOLEAN,
                      replica_coordinator_of(parts->replica, module->cluster) == i ? "t" : "f", 1);
    }
    complete(completion, 0);
}

/* One that cannot be measured counts as full. */
static struct disk_space measure(const char *directory) {
    struct disk_space space;
    struct error err;
    return vfs_measure(vfs_system(), directory, &space, &err) == 0 ? space : (struct disk_space){0};
}

/* Early enough that something can be done before rows are refused. */
const char *station_find_low_disk(void *context) {
    ARRAY_FOR_EACH (directory, &own_config(((struct station *)context)->parts)->disks) {
        struct disk_space space = measure(*directory);
        if (space.free < MAX(MIN(space.all / 100 * LOW_DISK_PERCENT, LOW_DISK_BYTES),
                             space_kept_from(&space, SPACE_FOR_BULK)))
            return *directory;
    }
    return NULL;
}

static uint64_t least_free_bytes(const struct module_parts *parts) {
    uint64_t least = INT64_MAX;
    ARRAY_FOR_EACH (directory, &own_config(parts)->disks) {
        struct disk_space space = measure(*directory);
        least = MIN(least, space.free);
    }
    return least;
}

static uint64_t processor_time_us(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

static void report_statistics(struct module_parts *parts, struct buffer *out) {
    struct module_status status = system_own_status(parts);
    struct activity_totals totals = activity_totals(parts->activity);
    struct module_work work = engine_total_work(parts->engine);
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"pid", status.pid},
        {"epoch", status.epoch},
        {"applied_index", status.applied_index},
        {"cpu_us", processor_time_us()},
        {"memory_used_bytes", parts->memory.budget.used},
        {"disk_free_bytes", least_free_bytes(parts)},
        {"connections", totals.connection_count},
        {"queries_running", totals.running_count},
        {"queries", totals.query_count},
        {"query_failures", totals.failure_count},
        {"query_us", totals.duration_us},
        {"rows_scanned", work.rows_scanned},
        {"units", work.units},
        {"units_stolen", work.units_stolen},
    };
    enum { TEXT_COUNT = 3 };
    const char *names[TEXT_COUNT + ARRAY_COUNT(figures)] = {"version", "state", "role"};
    for (size_t i = 0; i < ARRAY_COUNT(figures); i++)
        names[TEXT_COUNT + i] = figures[i].name;
    rows_put_columns(out, names, ARRAY_COUNT(names));
    rows_put_text(out, PACKAGE_VERSION);
    rows_put_text(out, module_state_name(status.state));
    rows_put_text(out, module_role_name(&status));
    for (size_t i = 0; i < ARRAY_COUNT(figures); i++)
        rows_put_integer(out, (int64_t)figures[i].value);
}

static void report_settings(const struct module_parts *parts, struct buffer *out) {
    struct buffer text = {0};
    settings_describe(&parts->config->settings, &text);
    rows_put_columns(out, (const char *[]){"name", "value"}, 2);
    for (const char *line = buffer_terminate(&text), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        const char *equals = strstr(line, " = ");
        if (line[0] == '#' || !equals || equals > end)
            continue;
        rows_put_cell(out, CELL_TEXT, line, (size_t)(equals - line));
        rows_put_cell(out, CELL_TEXT, equals + 3, (size_t)(end - equals - 3));
    }
    buffer_release(&text);
}

/* Omega logs no secret, but a packet may have printed one that it was given. */
static void blot_out(struct buffer *text, const char *secret) {
    size_t size = strlen(secret);
    for (uint8_t *at = text->data;
         at && (at = memmem(at, text->size - (size_t)(at - text->data), secret, size)); at += size)
        memset(at, '*', size);
}

void station_report(void *context, enum report report, struct buffer *out) {
    struct module_parts *parts = ((struct station *)context)->parts;
    struct error err;
    switch (report) {
    case REPORT_MEMBERS:
        ASSERT(io_call(parts->io, report_members, &(struct member_report){parts, out}, &err) == 0);
        break;
    case REPORT_STATISTICS:
        report_statistics(parts, out);
        break;
    case REPORT_SETTINGS:
        report_settings(parts, out);
        break;
    case REPORT_LOG:
        log_tail(out);
        blot_out(out, parts->config->secret);
        blot_out(out, parts->config->password);
        break;
    }
}
