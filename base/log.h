/* base/log.h: lines for the operator, on standard error. Any thread may write them. */
#pragma once

#include "base/common.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_NOTHING };

/* Drops lines below this level, which is LOG_INFO at first. */
void log_set_level(enum log_level level);
/* Stamps lines with this clock, in microseconds since 1970; or with the host's if now_us is NULL.
 * Called while no other thread logs. */
void log_set_clock(int64_t (*now_us)(void *context), void *context);
PRINTF_LIKE(2) void log_line(enum log_level level, const char *format, ...);
