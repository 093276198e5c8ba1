#include "cli/shell/shell.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/vfs.h"
#include "client/local/system.h"

#define SUFFIX ".sql"

static int edit_file(const char *path, struct error *err) {
    /* The path goes through the environment, so that sh never reads it as code. */
    setenv("OMEGA_EDITED", path, true);
    // NOLINTNEXTLINE(cert-env33-c)
    if (system("exec ${VISUAL:-${EDITOR:-editor}} \"$OMEGA_EDITED\"") == 0)
        return 0;
    error_set(err, SQLSTATE_IO_ERROR, "the editor failed, so nothing was run");
    error_hint(err, "EDITOR names the editor.");
    return -1;
}

int editor_run(struct buffer *text, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct bytes edited;
    char *path = arena_format(&arena, "%s/omega-XXXXXX" SUFFIX, getenv("TMPDIR") ?: P_tmpdir);
    int descriptor = mkstemps(path, strlen(SUFFIX));
    if (descriptor < 0)
        TRY(FAIL_SYSTEM(err, errno, "could not make \"%s\"", path));
    close(descriptor);
    buffer_text(text, "\n");
    TRY(local_write_file(path, buffer_view(text), err));
    TRY(edit_file(path, err));
    TRY(vfs_read_all(vfs_system(), path, &arena, &edited, err));
    while (edited.size > 0 && edited.data[edited.size - 1] == '\n')
        edited.size--;
    text->size = 0;
    buffer_put(text, edited.data, edited.size);
out:
    if (descriptor >= 0)
        unlink(path);
    arena_release(&arena);
    return rc;
}
