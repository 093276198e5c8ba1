#include "cli/shell/screen.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shell/input.h"
#include "client/display.h"

/* What sh exits with if it cannot run a command, or find it. */
#define EXIT_NOT_RUN 126
#define EXIT_NOT_FOUND 127

static struct winsize window_of(const struct screen *screen) {
    struct winsize window;
    return ioctl(fileno(screen->file), TIOCGWINSZ, &window) == 0 ? window : (struct winsize){0};
}

size_t screen_width(const struct screen *screen) {
    return window_of(screen).ws_col;
}

FILE *screen_begin(struct screen *screen) {
    if (isatty(fileno(screen->file)))
        screen->held = open_memstream(&screen->held_text, &screen->held_size);
    return screen->held != NULL ? screen->held : screen->file;
}

static bool overflows(const char *text, struct winsize window) {
    size_t lines = 0;
    while (window.ws_row > 0 && window.ws_col > 0 && *text != '\0') {
        size_t size = strcspn(text, "\n");
        lines += 1 + (MAX(display_width(text, size), 1) - 1) / window.ws_col;
        if (lines >= window.ws_row)
            return true;
        text += size + (text[size] == '\n');
    }
    return false;
}

/* False if no pager ran. One that quits early closes the pipe, which is no fault. */
static bool page(const char *text, size_t size) {
    const char *command = getenv("PAGER") ?: "LESS=${LESS-FRX} pager";
    FILE *pipe = command[0] != '\0' ? popen(command, "we") : NULL; // NOLINT(cert-env33-c)
    if (pipe == NULL)
        return false;
    sighandler_t on_closed_pipe = signal(SIGPIPE, SIG_IGN);
    display_write(pipe, text, size);
    int status = pclose(pipe);
    signal(SIGPIPE, on_closed_pipe);
    interrupt_take();
    return !WIFEXITED(status) ||
           (WEXITSTATUS(status) != EXIT_NOT_RUN && WEXITSTATUS(status) != EXIT_NOT_FOUND);
}

void screen_end(struct screen *screen) {
    fflush(screen->file);
    if (screen->held == NULL)
        return;
    fclose(screen->held);
    screen->held = NULL;
    bool wants_pager = !screen->avoids_pager && isatty(STDIN_FILENO) &&
                       overflows(screen->held_text, window_of(screen));
    if (!wants_pager || !page(screen->held_text, screen->held_size))
        display_write(screen->file, screen->held_text, screen->held_size);
    fflush(screen->file);
    free(screen->held_text);
}

int screen_redirect(struct screen *screen, const char *path, struct error *err) {
    FILE *old = screen->file;
    screen->file = stdout;
    if (old != stdout && (ferror(old) | fclose(old)) != 0)
        return FAIL(err, SQLSTATE_IO_ERROR, "could not write all of the results to their file");
    FILE *file = path != NULL ? fopen(path, "we") : stdout;
    if (file == NULL)
        return FAIL_SYSTEM(err, errno, "could not write \"%s\"", path);
    screen->file = file;
    return 0;
}
