/* base/log_tail.h: reading back what base/log.h has written. Any thread that may block. */
#pragma once

#include "base/codec.h"

#define LOG_TAIL_SIZE ((size_t)128 << 10)

/* Appends the last whole lines. If standard error is a file they come from there, and so reach back
 * past a crash; otherwise they are this process's own. */
void log_tail(struct buffer *out);
