#include "base/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/log_tail.h"

static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;
static char ring[LOG_TAIL_SIZE];
static size_t ring_total;

static _Atomic enum log_level lowest_level = LOG_INFO;

static int64_t (*clock_now_us)(void *context);
static void *clock_context;

void log_set_clock(int64_t (*now_us)(void *context), void *context) {
    clock_now_us = now_us;
    clock_context = context;
}

static struct timespec read_clock(void) {
    struct timespec now;
    if (!clock_now_us) {
        clock_gettime(CLOCK_REALTIME, &now);
        return now;
    }
    int64_t now_us = clock_now_us(clock_context);
    return (struct timespec){now_us / 1000000, now_us % 1000000 * 1000};
}

void log_set_level(enum log_level level) {
    lowest_level = level;
}

void log_line(enum log_level level, const char *format, ...) {
    static const char *const names[] = {"debug", "info", "warning", "error"};
    if (level < lowest_level || level >= LOG_NOTHING)
        return;

    struct timespec now = read_clock();
    struct tm utc;
    char stamp[32], text[1024], line[sizeof text + 64];
    strftime(stamp, sizeof stamp, "%F %T", gmtime_r(&now.tv_sec, &utc));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "%s.%03ld %s: %s\n", stamp, now.tv_nsec / 1000000, names[level],
             text);
    fputs(line, stderr);
    pthread_mutex_lock(&ring_lock);
    for (const char *at = line; *at != '\0'; at++)
        ring[ring_total++ % LOG_TAIL_SIZE] = *at;
    pthread_mutex_unlock(&ring_lock);
}

/* Both give the number of bytes, and the first gives 0 if standard error is no file. */
static size_t read_file_tail(uint8_t *to) {
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    int descriptor = open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size =
        pread(descriptor, to, LOG_TAIL_SIZE, MAX(status.st_size - (off_t)LOG_TAIL_SIZE, 0));
    close(descriptor);
    return (size_t)MAX(size, 0);
}

static size_t read_ring(uint8_t *to) {
    pthread_mutex_lock(&ring_lock);
    size_t size = MIN(ring_total, LOG_TAIL_SIZE);
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)ring[(ring_total - size + i) % LOG_TAIL_SIZE];
    pthread_mutex_unlock(&ring_lock);
    return size;
}

void log_tail(struct buffer *out) {
    uint8_t *to = buffer_reserve(out, LOG_TAIL_SIZE);
    if (!to)
        return;
    size_t size = read_file_tail(to) ?: read_ring(to);
    const uint8_t *first_end = size == LOG_TAIL_SIZE ? memchr(to, '\n', size) : NULL;
    size_t skipped = first_end ? (size_t)(first_end + 1 - to) : 0;
    memmove(to, to + skipped, size - skipped);
    out->size += size - skipped;
}

void assertion_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
    abort();
}
