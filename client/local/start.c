#include "client/local/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/loop.h"
#include "client/connection.h"
#include "cluster/members.h"

#define POLL_PAUSE_US 10000
/* Rebuilding a module may take any time, so only the lack of progress is timed. */
#define STALL_LIMIT_MS 60000
#define FAILURE_PREFIX "omega: "
#define LOG_TAIL_BYTES 4096

struct start {
    struct local_system *system;
    const struct id_list *only; /* NULL for the whole system. */
    const char *io_assignment;  /* Set if the modules must do without io_uring. */
    char program[PATH_MAX];
    bool started[CONFIG_MAX_MODULES], serving[CONFIG_MAX_MODULES];
};

static const char *choose_io_method(const struct settings *settings) {
    struct error refusal;
    if (settings->io_method != IO_METHOD_URING || loop_probe_uring(&refusal) == 0)
        return NULL;
    fprintf(stderr, "The modules use io_method = poll: %s.\n", refusal.message);
    return "io_method=poll";
}

static const char *log_path(struct local_system *system, uint32_t module) {
    return arena_format(&system->config.arena, "%s/%s/module.log", system->folder,
                        system->config.modules.items[module].name);
}

/* The module gets a session of its own, and none of our descriptors or signal settings. */
static int spawn_detached(const char *const *words, const char *log, pid_t *out) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_APPEND,
                                     S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    int number = posix_spawn(out, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

static int start_module(struct start *start, uint32_t module, struct error *err) {
    struct local_system *system = start->system;
    struct arena *arena = &system->config.arena;
    struct local_launch *launch = &system->launches[module];
    const char *name = system->config.modules.items[module].name;
    PROPAGATE(
        vfs_make_directory(vfs_system(), arena_format(arena, "%s/%s", system->folder, name), err));

    const char *log = log_path(system, module);
    const char *command[] = {start->program, "module", "--config", launch->config_path,
                             "--name",       name,     "--log",    log};
    const char *assignments[] = {start->io_assignment, launch->assignment};
    const char *words[ARRAY_COUNT(command) + ARRAY_COUNT(assignments) + 1] = {0};
    memcpy(words, command, sizeof command);
    for (size_t i = 0, count = ARRAY_COUNT(command); i < ARRAY_COUNT(assignments); i++)
        if (assignments[i] != NULL)
            words[count++] = arena_format(arena, "--set=%s", assignments[i]);

    int number = spawn_detached(words, log, &launch->child);
    if (number != 0)
        return FAIL_SYSTEM(err, number, "could not start module %s", name);
    start->started[module] = true;
    return 0;
}

/* The last line of a log in which `omega module` said why it failed, or NULL. */
static const char *last_failure(const char *path, char tail[static LOG_TAIL_BYTES]) {
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return NULL;
    if (fseek(file, 1 - LOG_TAIL_BYTES, SEEK_END) != 0)
        rewind(file);
    tail[fread(tail, 1, LOG_TAIL_BYTES - 1, file)] = '\0';
    fclose(file);

    const char *failure = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(tail, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest))
        if (strncmp(line, FAILURE_PREFIX, strlen(FAILURE_PREFIX)) == 0)
            failure = line + strlen(FAILURE_PREFIX);
    return failure;
}

static int fail_ended(struct local_system *system, uint32_t module, int status, struct error *err) {
    char tail[LOG_TAIL_BYTES];
    const char *path = log_path(system, module);
    const char *cause =
        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : last_failure(path, tail);
    error_set(err, SQLSTATE_UNAVAILABLE, "module %s did not start: %s",
              system->config.modules.items[module].name, cause != NULL ? cause : "it ended");
    error_hint(err, "Its log is %s", path);
    return -1;
}

static bool is_awaited(const struct start *start, uint32_t module) {
    return start->only ? id_list_find(start->only, module) >= 0
                       : start->system->config.modules.items[module].standing == STANDING_SERVING;
}

static bool is_needed(const struct start *start, uint32_t module) {
    const struct config *config = &start->system->config;
    const struct module_config *own = &config->modules.items[module];
    if (start->only || own->standing != STANDING_LEAVING)
        return is_awaited(start, module);
    uint32_t staying = 0, listed = 0;
    ARRAY_FOR_EACH (other, &config->modules) {
        listed += other->cluster == own->cluster && other->standing != STANDING_REMOVED;
        staying += other->cluster == own->cluster && other->standing == STANDING_SERVING;
    }
    /* One of those that stay may be its replacement, which does not count yet. */
    return staying <= cluster_quorums(config, listed - 1).write;
}

/* This runs on every round, because a process that was just killed still seems to run. */
static int start_missing(struct start *start, struct error *err) {
    struct local_system *system = start->system;
    for (uint32_t i = 0; i < system->config.modules.count; i++) {
        struct local_launch *launch = &system->launches[i];
        int status = 0;
        if (launch->child != 0 && waitpid(launch->child, &status, WNOHANG) != 0) {
            launch->child = 0;
            if (start->started[i])
                return fail_ended(system, i, status, err);
        }
        if (launch->child == 0 && local_pid(system, i) == 0 && is_needed(start, i))
            PROPAGATE(start_module(start, i, err));
    }
    return 0;
}

static int try_statement(struct local_system *system, uint32_t module, struct error *err) {
    PGconn *connection = NULL;
    PROPAGATE(connection_open(local_module_url(system, module), &connection, err));
    int rc = connection_run(connection, "SELECT 1", err);
    PQfinish(connection);
    return rc;
}

/* Fails with what is still being waited for. */
static int check_ready(struct start *start, struct error *err) {
    struct local_system *system = start->system;
    const struct config *config = &system->config;
    uint32_t coordinators[CONFIG_MAX_MODULES] = {0};
    for (uint32_t i = 0; i < config->modules.count; i++) {
        const struct module_status *status = &system->probes[i].status;
        if (status->state != MODULE_UP && is_awaited(start, i)) {
            error_set(err, SQLSTATE_UNAVAILABLE, "module %s is still %s",
                      config->modules.items[i].name,
                      status->state == MODULE_DOWN ? "not answering" : "catching up");
            error_hint(err, "Its log is %s/%s/module.log", system->folder,
                       config->modules.items[i].name);
            return -1;
        }
        coordinators[config->modules.items[i].cluster] += status->is_coordinator;
    }
    for (uint32_t cluster = 0; cluster < config->cluster_count; cluster++)
        if (coordinators[cluster] != 1 && config_cluster_size(config, cluster) > 0 && !start->only)
            return FAIL(err, SQLSTATE_UNAVAILABLE, "cluster %u has not agreed on a coordinator",
                        cluster);
    for (uint32_t i = 0; i < config->modules.count; i++) {
        if (!start->serving[i] && is_awaited(start, i))
            PROPAGATE(try_statement(system, i, err));
        start->serving[i] = true;
    }
    return 0;
}

/* Changes whenever a module that is not up gets any further. */
static uint64_t progress_of(const struct local_system *system) {
    uint64_t progress = 0;
    for (uint32_t i = 0; i < system->config.modules.count; i++)
        if (system->probes[i].status.state == MODULE_CATCHING_UP)
            progress +=
                1 + system->probes[i].status.applied_index + system->probes[i].status.fetched_bytes;
    return progress;
}

static int start_and_wait(struct start *start, struct error *err) {
    uint64_t progress = 0, progress_ms = monotonic_ms();
    for (;;) {
        PROPAGATE(start_missing(start, err));
        local_probe(start->system);
        if (check_ready(start, err) == 0)
            return 0;
        if (progress_of(start->system) != progress) {
            progress = progress_of(start->system);
            progress_ms = monotonic_ms();
        }
        if (monotonic_ms() - progress_ms > STALL_LIMIT_MS)
            return -1;
        usleep(POLL_PAUSE_US);
    }
}

int local_up(struct local_system *system, struct error *err) {
    return local_start(system, NULL, err);
}

int local_start(struct local_system *system, const struct id_list *modules, struct error *err) {
    PROPAGATE(local_check_here(system, err));
    struct start start = {.system = system,
                          .only = modules,
                          .io_assignment = choose_io_method(&system->config.settings)};
    if (readlink("/proc/self/exe", start.program, sizeof start.program - 1) < 0)
        return FAIL_SYSTEM(err, errno, "could not find the omega program");
    /* Two callers at once would each start the same modules. */
    int folder = open(system->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return FAIL_SYSTEM(err, errno, "could not open \"%s\"", system->folder);
    int rc = flock(folder, LOCK_EX) == 0
                 ? start_and_wait(&start, err)
                 : FAIL_SYSTEM(err, errno, "could not lock \"%s\"", system->folder);
    close(folder);
    return rc;
}
