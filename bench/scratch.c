#include "bench/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/vfs.h"

/* Apart from where users' systems go, and below the ports that the kernel hands out. */
#define FIRST_SCRATCH_PORT 15000
#define SCRATCH_PORT_BLOCKS 48
#define OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED) {
    return remove(path);
}

int remove_tree(const char *folder, struct error *err) {
    if (nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
        return FAIL_SYSTEM(err, errno, "could not remove \"%s\"", folder);
    return 0;
}

static int clean_up(const char *folder, bool keeps_folder, struct error *err) {
    struct arena arena = {0};
    struct name_list names = {0};
    int rc = vfs_list(vfs_system(), folder, &arena, &names, err);
    ARRAY_FOR_EACH (name, &names) {
        struct local_system system;
        if (local_open(arena_format(&arena, "%s/%s", folder, *name), &system, err) == 0) {
            rc |= local_stop(&system, NULL, SIGKILL, err);
            local_close(&system);
        }
    }
    arena_release(&arena);
    return rc != 0 || keeps_folder ? rc : remove_tree(folder, err);
}

/* In a session of its own, so that Ctrl-C does not reach it. */
static _Noreturn void run_janitor(const char *folder, int lifeline) {
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    char request;
    bool keeps_folder = read(STDIN_FILENO, &request, 1) == 1;
    struct error err;
    if (clean_up(folder, keeps_folder, &err) != 0)
        fprintf(stderr, "omega: %s is left behind: %s\n", folder, err.message);
    _exit(EXIT_SUCCESS);
}

int scratch_create(struct scratch *out, struct error *err) {
    const char *parent = getenv("TMPDIR");
    snprintf(out->folder, sizeof out->folder, "%s/omega-XXXXXX",
             parent != NULL ? parent : P_tmpdir);
    if (mkdtemp(out->folder) == NULL)
        return FAIL_SYSTEM(err, errno, "could not make \"%s\"", out->folder);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (out->janitor = fork()) < 0) {
        error_set_system(err, errno, "could not start a process");
        rmdir(out->folder);
        return -1;
    }
    if (out->janitor == 0)
        run_janitor(out->folder, ends[0]);
    close(ends[0]);
    out->lifeline = ends[1];
    return 0;
}

int scratch_add_system(const struct scratch *scratch, const char *name, struct local_design design,
                       struct local_system *out, struct error *err) {
    char folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s", scratch->folder, name);
    /* Runs at the same time start apart, since a port is not taken until its module starts. */
    int first_port = FIRST_SCRATCH_PORT + getpid() % SCRATCH_PORT_BLOCKS * LOCAL_PORT_BLOCK;
    PROPAGATE(local_choose_ports(&design, (uint16_t)first_port, err));
    PROPAGATE(local_create(folder, &design, err));
    return local_open(folder, out, err);
}

void scratch_end(struct scratch *scratch, bool keeps_folder) {
    if (keeps_folder && write(scratch->lifeline, "", 1) != 1)
        perror("omega: could not keep the scratch folder");
    close(scratch->lifeline);
    waitpid(scratch->janitor, NULL, 0);
}
