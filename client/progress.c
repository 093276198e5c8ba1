#include "client/progress.h"

#include <unistd.h>

#include "base/clock.h"
#include "client/display.h"

#define REDRAW_MS 100
#define BAR_WIDTH 30
#define ERASE_LINE "\r\033[K"

struct progress progress_start(const char *label, uint64_t total) {
    return (struct progress){.label = label, .total = total, .on_terminal = isatty(STDERR_FILENO)};
}

void progress_show(struct progress *progress, const char *line) {
    fprintf(stderr, ERASE_LINE "%s", line);
    progress->visible = true;
}

void progress_update(struct progress *progress, uint64_t done) {
    if (!progress->on_terminal || monotonic_ms() - progress->drawn_ms < REDRAW_MS)
        return;
    progress->drawn_ms = monotonic_ms();

    struct arena arena = {0};
    double fraction = progress->total > 0 ? MIN((double)done / (double)progress->total, 1) : 0;
    const char *amount =
        progress->total > 0 ? arena_format(&arena, "[%s] %3.0f%%",
                                           display_bar(&arena, fraction, BAR_WIDTH), 100 * fraction)
                            : display_bytes(&arena, (double)done);
    progress_show(progress, arena_format(&arena, "%s %s", progress->label, amount));
    arena_release(&arena);
}

void progress_end(struct progress *progress) {
    if (progress->visible)
        fputs(ERASE_LINE, stderr);
    progress->visible = false;
}
