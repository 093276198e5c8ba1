/* The client's side of COPY, and \copy, which is COPY with a file of the client's. */
#include "cli/shell/shell.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "cli/command.h"
#include "client/display.h"

#define CHUNK_BYTES 65536
#define CANCELED "canceled by the user"

/* These return why the COPY must fail, or NULL. */
static const char *send_file(PGconn *connection, FILE *file) {
    char chunk[CHUNK_BYTES];
    interrupt_take();
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;) {
        if (interrupt_take())
            return CANCELED;
        if (PQputCopyData(connection, chunk, (int)size) < 0)
            break;
    }
    return ferror(file) ? strerror(errno) : NULL;
}

/* The rows follow the statement in the input, up to a line with only \. on it. */
static const char *send_lines(struct shell *shell) {
    struct input standard = {.file = stdin};
    struct input *input = shell->input != NULL ? shell->input : &standard;
    if (input->file == NULL)
        puts("Type the rows, then \\. on a line of its own.");
    enum input_event event;
    while ((event = input_read(input, ">> ")) == INPUT_LINE && strcmp(input->line, "\\.") != 0 &&
           strcmp(input->line, "\\.\r") != 0) {
        PQputCopyData(shell->connection, input->line, (int)strlen(input->line));
        PQputCopyData(shell->connection, "\n", 1);
    }
    input_release(&standard);
    return event == INPUT_INTERRUPTED ? CANCELED : NULL;
}

void shell_copy_in(struct shell *shell) {
    shell->copy.is_receiving = true;
    PQputCopyEnd(shell->connection, shell->copy.source != NULL
                                        ? send_file(shell->connection, shell->copy.source)
                                        : send_lines(shell));
    shell->copy.is_receiving = false;
}

/* The file is opened only now, so a statement that is refused leaves it as it was. */
bool shell_copy_out(struct shell *shell) {
    const char *path = shell->copy.path;
    FILE *file = path != NULL ? fopen(path, "we") : shell->screen.file;
    int failure = file == NULL ? errno : 0;
    bool on_terminal = file != NULL && isatty(fileno(file));
    char *row = NULL;
    for (int size; (size = PQgetCopyData(shell->connection, &row, false)) > 0; PQfreemem(row)) {
        if (on_terminal)
            display_write(file, row, (size_t)size);
        else if (failure == 0 && fwrite(row, (size_t)size, 1, file) != 1)
            failure = errno;
    }
    if (path != NULL && file != NULL && fclose(file) != 0)
        failure = errno;
    struct error err;
    return failure == 0 ||
           report(FAIL_SYSTEM(&err, failure, "could not write \"%s\"", path ?: "the rows"), &err);
}

/* Past a word, a text in quotes, or all that is in a pair of brackets. */
static const char *skip_item(const char *text) {
    char quote = 0;
    for (int depth = 0; *text != '\0'; text++) {
        if (quote != 0)
            quote = (char)(*text == quote ? 0 : quote);
        else if (*text == '\'' || *text == '"')
            quote = *text;
        else if (*text == '(')
            depth++;
        else if (*text == ')' && --depth <= 0)
            return text + 1;
        else if (depth == 0 && isspace((uint8_t)*text))
            break;
    }
    return text;
}

static const char *take_item(const char **text, struct arena *arena) {
    const char *start = *text + strspn(*text, " \t");
    *text = skip_item(start);
    return arena_format(arena, "%.*s", (int)(*text - start), start);
}

static int prepare_copy(struct shell *shell, const char *argument, struct arena *arena,
                        const char **sql, struct error *err) {
    const char *rest = argument, *direction = NULL;
    do
        direction = take_item(&rest, arena);
    while (*rest != '\0' && strcasecmp(direction, "from") != 0 && strcasecmp(direction, "to") != 0);
    int head_size = (int)(rest - argument);
    const char *place = take_item(&rest, arena);
    if (place[0] == '\0')
        return FAIL(err, SQLSTATE_MISUSE, "\\copy needs TABLE FROM FILE, or TABLE TO FILE");
    if (strcasecmp(place, "program") == 0)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "\\copy with PROGRAM is not supported");
    bool reads = strcasecmp(direction, "from") == 0;
    const char *standard = reads ? "STDIN" : "STDOUT";
    *sql = arena_format(arena, "COPY %.*s %s%s", head_size, argument, standard, rest);
    if (strcasecmp(place + (place[0] == 'p'), standard) == 0) /* psql also has pstdin. */
        return 0;
    shell->copy.path = unquote_path(arena, place);
    if (reads && (shell->copy.source = fopen(shell->copy.path, "re")) == NULL)
        return FAIL_SYSTEM(err, errno, "could not read \"%s\"", shell->copy.path);
    return 0;
}

bool shell_run_copy(struct shell *shell, const char *argument) {
    struct arena arena = {0};
    struct error err;
    const char *sql = NULL;
    bool succeeded = report(prepare_copy(shell, argument, &arena, &sql, &err), &err) &&
                     shell_execute(shell, sql);
    if (shell->copy.source != NULL)
        fclose(shell->copy.source);
    shell->copy.source = NULL;
    shell->copy.path = NULL;
    arena_release(&arena);
    return succeeded;
}
