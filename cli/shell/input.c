#include "cli/shell/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HISTORY_ENTRIES 1000

/* Neither a signal handler nor readline's callback takes an argument. */
static PGcancel *volatile cancel_key;
static volatile sig_atomic_t interrupted;
static struct {
    char *text;
    bool is_whole;
} edited;

static void on_interrupt(int signal UNUSED) {
    int saved_errno = errno;
    char reason[1];
    interrupted = true;
    if (cancel_key != NULL) /* libpq documents this one call as safe in a handler. */
        PQcancel(cancel_key, reason, sizeof reason);
    errno = saved_errno;
}

void interrupt_watch(PGconn *connection) {
    PGcancel *old = cancel_key;
    cancel_key = connection != NULL ? PQgetCancel(connection) : NULL;
    PQfreeCancel(old);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

bool interrupt_take(void) {
    bool was = interrupted;
    interrupted = false;
    return was;
}

static void on_line(char *text) {
    edited.text = text;
    edited.is_whole = true;
    rl_callback_handler_remove();
}

/* SIGINT is let in only while waiting, so that none slips between the test and the wait. */
static void edit_line(const char *prompt) {
    sigset_t blocked, usual;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigprocmask(SIG_BLOCK, &blocked, &usual);
    PGcancel *key = cancel_key;
    cancel_key = NULL; /* Nothing is running, and a late request could hit the next statement. */

    edited.is_whole = false;
    interrupted = false;
    rl_catch_signals = false;
    rl_callback_handler_install(prompt, on_line);
    rl_reset_screen_size(); /* The window may have changed while a statement ran. */
    while (!edited.is_whole && !interrupted)
        if (ppoll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, NULL, &usual) > 0)
            rl_callback_read_char();

    cancel_key = key;
    sigprocmask(SIG_SETMASK, &usual, NULL);
}

static enum input_event read_terminal(struct input *input, const char *prompt) {
    edit_line(prompt);
    if (!edited.is_whole) {
        interrupted = false;
        rl_point = rl_end;
        rl_redisplay();
        fputs("^C", stdout);
        rl_free_line_state();
        rl_callback_sigcleanup();
        rl_callback_handler_remove();
        putchar('\n');
        return INPUT_INTERRUPTED;
    }
    free(input->line);
    input->line = edited.text;
    if (input->line == NULL)
        putchar('\n');
    return input->line != NULL ? INPUT_LINE : INPUT_END;
}

enum input_event input_read(struct input *input, const char *prompt) {
    if (input->file == NULL)
        return read_terminal(input, prompt);
    ssize_t size = getline(&input->line, &input->capacity, input->file);
    if (interrupt_take())
        return INPUT_INTERRUPTED;
    if (size < 0)
        return INPUT_END;
    if (input->line[size - 1] == '\n')
        input->line[size - 1] = '\0';
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t mark = strlen(byte_order_mark);
    if (input->line_number++ == 0 && strncmp(input->line, byte_order_mark, mark) == 0)
        memmove(input->line, input->line + mark, strlen(input->line + mark) + 1);
    return INPUT_LINE;
}

void input_release(struct input *input) {
    free(input->line);
}

static bool history_path(char path[static PATH_MAX]) {
    const char *home = getenv("HOME");
    return home != NULL && snprintf(path, PATH_MAX, "%s/.omega_history", home) < PATH_MAX;
}

void input_load_history(void) {
    char path[PATH_MAX];
    rl_readline_name = "omega";
    /* Text is UTF-8 even where no locale is set up, as in a container. */
    setlocale(LC_CTYPE, "C.UTF-8");
    rl_initialize();
    rl_variable_bind("input-meta", "on");
    rl_variable_bind("output-meta", "on");
    rl_variable_bind("convert-meta", "off");
    /* With time stamps between them, entries of several lines are read back whole. */
    history_write_timestamps = true;
    history_comment_char = '#';
    using_history();
    if (!history_path(path))
        return;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0)
        close(descriptor);
    history_truncate_file(path, HISTORY_ENTRIES);
    read_history(path);
}

const char *input_last_statement(void) {
    for (int i = history_length - 1; i >= 0; i--) {
        const char *entry = history_get(history_base + i)->line;
        if (entry[0] != '\\')
            return entry;
    }
    return "";
}

void input_remember(const char *entry) {
    char path[PATH_MAX];
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (strcasestr(entry, "password '") != NULL || (last != NULL && strcmp(last->line, entry) == 0))
        return;
    add_history(entry);
    if (history_path(path))
        append_history(1, path);
}
