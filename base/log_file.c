#include "base/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_INTERVAL_S 1

/* dup2 is atomic, so each line goes whole to the old file or to the new. */
static bool redirect(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return false;
    dup2(descriptor, STDOUT_FILENO);
    dup2(descriptor, STDERR_FILENO);
    close(descriptor);
    return true;
}

static void shift_files(const char *path) {
    char older[PATH_MAX], newer[PATH_MAX];
    for (int age = LOG_FILES_KEPT; age > 0; age--) {
        snprintf(older, sizeof older, "%s.%d", path, age);
        snprintf(newer, sizeof newer, "%s.%d", path, age - 1);
        if (rename(age > 1 ? newer : path, older) != 0 && errno != ENOENT)
            return;
    }
}

/* Also follows a file that someone else has moved or removed. */
static void *watch(void *path) {
    for (;; sleep(CHECK_INTERVAL_S)) {
        struct stat named, written;
        if (stat(path, &named) == 0 && named.st_size >= LOG_FILE_LIMIT_BYTES)
            shift_files(path);
        if (stat(path, &named) != 0 || fstat(STDERR_FILENO, &written) != 0 ||
            named.st_ino != written.st_ino)
            redirect(path);
    }
    return NULL;
}

int log_file_start(const char *path, struct error *err) {
    if (!redirect(path))
        return FAIL_SYSTEM(err, errno, "could not write the log \"%s\"", path);
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int failure = pthread_create(&thread, &attributes, watch, (void *)path);
    pthread_attr_destroy(&attributes);
    return failure == 0 ? 0 : FAIL_SYSTEM(err, failure, "could not start a thread");
}
