#include "client/local/system.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define POLL_PAUSE_US 2000
/* Longer than a module waits for open transactions. */
#define GRACE_MS 20000
#define KILL_LIMIT_MS 10000

/* A child that has only just started does not hold its disk yet. */
static pid_t process_of(struct local_system *system, uint32_t module) {
    struct local_launch *launch = &system->launches[module];
    if (launch->child != 0 && waitpid(launch->child, NULL, WNOHANG) != 0)
        launch->child = 0;
    return launch->child != 0 ? launch->child : local_pid(system, module);
}

static int signal_all(struct local_system *system, const struct id_list *modules, int signal,
                      struct error *err) {
    ARRAY_FOR_EACH (module, modules) {
        pid_t pid = process_of(system, *module);
        /* A frozen process acts on nothing but SIGKILL until it is continued. */
        if (pid > 0 && (kill(pid, signal) != 0 || kill(pid, SIGCONT) != 0) && errno != ESRCH)
            return FAIL_SYSTEM(err, errno, "could not stop module %s",
                               system->config.modules.items[*module].name);
    }
    return 0;
}

/* The name of a module that still runs after this long, or NULL. */
static const char *wait_for_all(struct local_system *system, const struct id_list *modules,
                                uint32_t limit_ms) {
    uint64_t deadline_ms = monotonic_ms() + limit_ms;
    ARRAY_FOR_EACH (module, modules) {
        while (process_of(system, *module) != 0) {
            if (monotonic_ms() >= deadline_ms)
                return system->config.modules.items[*module].name;
            usleep(POLL_PAUSE_US);
        }
    }
    return NULL;
}

int local_stop(struct local_system *system, const struct id_list *modules, int signal,
               struct error *err) {
    struct id_list all = {0};
    if (modules == NULL) {
        for (uint32_t i = 0; i < system->config.modules.count; i++)
            ARRAY_PUSH(&system->config.arena, &all, i);
        modules = &all;
    }
    PROPAGATE(signal_all(system, modules, signal, err));
    const char *slow = wait_for_all(system, modules, GRACE_MS);
    if (slow == NULL)
        return 0;
    fprintf(stderr, "Module %s did not stop in %d s, and is being killed.\n", slow,
            GRACE_MS / 1000);
    PROPAGATE(signal_all(system, modules, SIGKILL, err));
    slow = wait_for_all(system, modules, KILL_LIMIT_MS);
    return slow == NULL ? 0 : FAIL(err, SQLSTATE_OBJECT_IN_USE, "module %s does not end", slow);
}
