#include "base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MEBIBYTE ((uint64_t)1 << 20)
#define LEAST_MEMORY_LIMIT (64 * MEBIBYTE)
/* The rest is left to the page cache and to other programs. */
#define DEFAULT_MEMORY_PERCENT 60

enum setting_kind { SETTING_COUNT, SETTING_SIZE, SETTING_CHOICE, SETTING_PATH };

static const char *const io_methods[] = {"io_uring", "poll", NULL};
static const char *const elections[] = {"bully", "ring", "chang-roberts", "hirschberg-sinclair",
                                        NULL};
static const char *const mutexes[] = {"ricart-agrawala", "lamport", "token-ring", "raymond",
                                      "suzuki-kasami",   "maekawa", NULL};
static const char *const clock_methods[] = {"berkeley", "cristian",      "ntp-multicast",
                                            "ntp-call", "ntp-symmetric", NULL};

#define FIELD(field) #field, offsetof(struct settings, field)
static const struct setting {
    const char *name;
    size_t offset;
    enum setting_kind kind;
    const char *meaning;
    uint32_t least, most;       /* Of a count. */
    const char *const *choices; /* In the order of the enum. */
} table[] = {
    {FIELD(threads), SETTING_COUNT,
     "Compute threads per module; by default a share of the host's processors", 1, 256, NULL},
    {FIELD(memory_limit), SETTING_SIZE,
     "Memory per module, such as 512MB; by default a share of the host's", 0, 0, NULL},
    {FIELD(write_quorum), SETTING_COUNT,
     "Modules that have a commit on disk before it is acknowledged; by default a majority", 1, 255,
     NULL},
    {FIELD(read_quorum), SETTING_COUNT, "Modules that confirm a read; by default a majority", 1,
     255, NULL},
    {FIELD(election), SETTING_CHOICE, "How a cluster nominates its coordinator", 0, 0, elections},
    {FIELD(mutex), SETTING_CHOICE, "How the coordinators take turns at a mutex", 0, 0, mutexes},
    {FIELD(clock_sync), SETTING_CHOICE, "How the modules agree on the time", 0, 0, clock_methods},
    {FIELD(checkpoint_folder), SETTING_PATH,
     "Where scheduled checkpoints go; without it there are none", 0, 0, NULL},
    {FIELD(checkpoint_interval_s), SETTING_COUNT,
     "Seconds between scheduled checkpoints; by default an hour", 1, 366 * 86400, NULL},
    {FIELD(checkpoint_keep), SETTING_COUNT, "Scheduled checkpoints that are kept; by default 3", 1,
     1000, NULL},
    {FIELD(disks), SETTING_COUNT,
     "Directories in the virtual disk of a module that lists none; by default 1", 1, 64, NULL},
    {FIELD(io_method), SETTING_CHOICE, "How a module waits for the network and the disk", 0, 0,
     io_methods},
    {FIELD(sync_delay_ms), SETTING_COUNT, "Time added to each sync of the log, for drills", 0,
     60000, NULL},
};

/* Choices are stored like counts. */
_Static_assert(sizeof(enum io_method) == sizeof(uint32_t), "enums are 32 bits wide");

static const struct size_unit {
    const char *name;
    unsigned shift;
} size_units[] = {{"TB", 40}, {"GB", 30}, {"MB", 20}, {"kB", 10}};

/* Returns what follows the leading digits, or NULL if there are none or too many. */
static const char *read_digits(const char *text, uint64_t *out) {
    char *rest = NULL;
    errno = 0;
    *out = strtoull(text, &rest, 10);
    return isdigit((unsigned char)text[0]) && errno == 0 ? rest : NULL;
}

int settings_parse_count(const char *name, const char *text, uint64_t least, uint64_t most,
                         uint64_t *out, struct error *err) {
    const char *rest = read_digits(text, out);
    if (rest == NULL || *rest != '\0' || *out < least || *out > most)
        return FAIL(err, SQLSTATE_CONFIG_ERROR,
                    "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name,
                    least, most, text);
    return 0;
}

static int parse_size(const char *name, const char *text, uint64_t *out, struct error *err) {
    uint64_t count = 0;
    const char *unit = read_digits(text, &count);
    for (size_t i = 0; unit != NULL && i < ARRAY_COUNT(size_units); i++) {
        *out = count << size_units[i].shift;
        if (strcasecmp(unit + strspn(unit, " "), size_units[i].name) == 0 &&
            *out >> size_units[i].shift == count && *out >= LEAST_MEMORY_LIMIT)
            return 0;
    }
    return FAIL(err, SQLSTATE_CONFIG_ERROR,
                "%s must be %" PRIu64 "MB or more, in kB, MB, GB or TB, not \"%s\"", name,
                LEAST_MEMORY_LIMIT / MEBIBYTE, text);
}

/* omega.conf must be able to hold it: there a semicolon may start a comment, and lines are short.
 */
static int parse_path(const char *name, const char *text, char *out, struct error *err) {
    enum { LONGEST = 160 };
    size_t size = strlen(text);
    if (text[0] != '/' || size > LONGEST || strpbrk(text, ";\r\n") != NULL ||
        isspace((unsigned char)text[size - 1]))
        return FAIL(
            err, SQLSTATE_CONFIG_ERROR,
            "%s must be an absolute path of at most %d bytes, with no semicolon, not \"%s\"", name,
            LONGEST, text);
    memcpy(out, text, size + 1);
    return 0;
}

static void list_choices(const char *const *choices, struct buffer *out) {
    for (size_t i = 0; choices[i] != NULL; i++)
        buffer_format(out, "%s%s", i > 0 ? ", " : "", choices[i]);
}

int settings_parse_choice(const char *name, const char *text, const char *const *choices,
                          uint32_t *out, struct error *err) {
    for (uint32_t i = 0; choices[i] != NULL; i++) {
        if (strcasecmp(choices[i], text) == 0) {
            *out = i;
            return 0;
        }
    }
    struct buffer list = {0};
    list_choices(choices, &list);
    error_set(err, SQLSTATE_CONFIG_ERROR, "%s must be one of %s, not \"%s\"", name,
              buffer_terminate(&list), text);
    buffer_release(&list);
    return -1;
}

static int fail_unknown(const char *name, struct error *err) {
    struct buffer names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(table); i++)
        buffer_format(&names, "%s%s", i > 0 ? ", " : "", table[i].name);
    error_set(err, SQLSTATE_CONFIG_ERROR, "there is no setting \"%s\"", name);
    error_hint(err, "The settings are %s.", buffer_terminate(&names));
    buffer_release(&names);
    return -1;
}

int settings_set(struct settings *settings, const char *name, const char *value,
                 struct error *err) {
    const struct setting *setting = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(table); i++)
        if (strcmp(table[i].name, name) == 0)
            setting = &table[i];
    if (setting == NULL)
        return fail_unknown(name, err);

    void *field = (char *)settings + setting->offset;
    uint64_t number = 0;
    switch (setting->kind) {
    case SETTING_SIZE:
        PROPAGATE(parse_size(name, value, &number, err));
        *(uint64_t *)field = number;
        return 0;
    case SETTING_COUNT:
        PROPAGATE(settings_parse_count(name, value, setting->least, setting->most, &number, err));
        *(uint32_t *)field = (uint32_t)number;
        return 0;
    case SETTING_CHOICE:
        return settings_parse_choice(name, value, setting->choices, field, err);
    case SETTING_PATH:
        return parse_path(name, value, field, err);
    }
    UNREACHABLE();
}

int settings_assign(struct settings *settings, const char *assignment, struct error *err) {
    const char *equals = strchr(assignment, '=');
    if (equals == NULL)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "\"%s\" is not of the form NAME=VALUE", assignment);
    char *name = memory_string(assignment);
    name[equals - assignment] = '\0';
    int rc = settings_set(settings, name, equals + 1, err);
    free(name);
    return rc;
}

uint32_t processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed) : 1;
}

/* A container's limit counts, where there is one. */
static uint64_t host_memory_bytes(void) {
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (file == NULL)
        return bytes;
    char text[32];
    uint64_t limit = 0;
    if (fgets(text, sizeof text, file) != NULL && read_digits(text, &limit) != NULL)
        bytes = MIN(bytes, limit);
    fclose(file);
    return bytes;
}

void settings_fill_defaults(struct settings *settings, uint32_t modules_on_host) {
    ASSERT(modules_on_host > 0);
    if (settings->threads == 0)
        settings->threads = (processor_count() + modules_on_host - 1) / modules_on_host;
    if (settings->memory_limit == 0) {
        uint64_t share = host_memory_bytes() / 100 * DEFAULT_MEMORY_PERCENT / modules_on_host;
        settings->memory_limit = MAX(share / MEBIBYTE * MEBIBYTE, LEAST_MEMORY_LIMIT);
    }
    if (settings->disks == 0)
        settings->disks = 1;
}

int settings_check_quorums(const struct settings *settings, uint32_t cluster_size,
                           struct error *err) {
    uint32_t majority = cluster_size / 2 + 1;
    uint32_t write = settings->write_quorum > 0 ? settings->write_quorum : majority;
    uint32_t read = settings->read_quorum > 0 ? settings->read_quorum : majority;
    if (write > cluster_size || read > cluster_size)
        return FAIL(err, SQLSTATE_CONFIG_ERROR, "%s is %u, but a cluster has only %u modules",
                    write > read ? "write_quorum" : "read_quorum", MAX(write, read), cluster_size);
    if (write < majority) {
        error_set(err, SQLSTATE_CONFIG_ERROR,
                  "two write quorums of %u do not always intersect in a cluster of %u", write,
                  cluster_size);
        error_detail(err, "Two coordinators could each commit, unknown to the other.");
        error_hint(err, "Make write_quorum at least %u.", majority);
        return -1;
    }
    if (read + write <= cluster_size) {
        error_set(err, SQLSTATE_CONFIG_ERROR,
                  "read_quorum %u and write_quorum %u do not always intersect in a cluster of %u",
                  read, write, cluster_size);
        error_detail(err, "A read could miss a commit that was acknowledged.");
        error_hint(err, "Make their sum at least %u.", cluster_size + 1);
        return -1;
    }
    return 0;
}

static const char *path_of(const struct settings *settings, const struct setting *setting) {
    return setting->kind == SETTING_PATH ? (const char *)settings + setting->offset : "";
}

/* Of a path, its length. */
static uint64_t value_of(const struct settings *settings, const struct setting *setting) {
    const void *field = (const char *)settings + setting->offset;
    if (setting->kind == SETTING_PATH)
        return strlen(field);
    return setting->kind == SETTING_SIZE ? *(const uint64_t *)field : *(const uint32_t *)field;
}

static void describe_value(const struct settings *settings, const struct setting *setting,
                           struct buffer *out) {
    uint64_t value = value_of(settings, setting);
    const struct size_unit *unit = size_units;
    switch (setting->kind) {
    case SETTING_SIZE:
        while (value % ((uint64_t)1 << unit->shift) != 0)
            unit++;
        buffer_format(out, "%" PRIu64 "%s", value >> unit->shift, unit->name);
        break;
    case SETTING_COUNT:
        buffer_format(out, "%" PRIu64, value);
        break;
    case SETTING_CHOICE:
        buffer_text(out, setting->choices[value]);
        break;
    case SETTING_PATH:
        buffer_text(out, path_of(settings, setting));
        break;
    }
}

void settings_describe(const struct settings *settings, struct buffer *out) {
    for (const struct setting *setting = table; setting < table + ARRAY_COUNT(table); setting++) {
        uint64_t value = value_of(settings, setting);
        buffer_format(out, "# %s", setting->meaning);
        if (setting->kind == SETTING_CHOICE) {
            buffer_text(out, ": ");
            list_choices(setting->choices, out);
        }
        buffer_format(out, ".\n%s%s = ", value == 0 ? "#" : "", setting->name);
        if (value != 0 || setting->kind == SETTING_CHOICE)
            describe_value(settings, setting, out);
        buffer_text(out, "\n");
    }
}

bool settings_equal(const struct settings *a, const struct settings *b) {
    for (size_t i = 0; i < ARRAY_COUNT(table); i++)
        if (value_of(a, &table[i]) != value_of(b, &table[i]) ||
            strcmp(path_of(a, &table[i]), path_of(b, &table[i])) != 0)
            return false;
    return true;
}

const char *election_method_name(enum election_method method) {
    return elections[method];
}

const char *mutex_method_name(enum mutex_method method) {
    return mutexes[method];
}

const char *clock_method_name(enum clock_method method) {
    return clock_methods[method];
}
