/* client/progress.h: a progress bar on standard error, drawn only if that is a terminal. */
#pragma once

#include "base/common.h"

struct progress {
    const char *label; /* Borrowed. */
    uint64_t total;    /* 0 if it is unknown. */
    uint64_t drawn_ms;
    bool on_terminal, visible;
};

struct progress progress_start(const char *label, uint64_t total);
/* Cheap enough to call often: it draws a few times a second. */
void progress_update(struct progress *progress, uint64_t done);
/* Shows this line in place of a bar. */
void progress_show(struct progress *progress, const char *line);
/* Erases the bar. */
void progress_end(struct progress *progress);
