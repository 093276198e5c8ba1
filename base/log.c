#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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
    char stamp[32], text[1024];
    strftime(stamp, sizeof stamp, "%F %T", gmtime_r(&now.tv_sec, &utc));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s.%03ld %s: %s\n", stamp, now.tv_nsec / 1000000, names[level], text);
}

void assertion_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
    abort();
}
