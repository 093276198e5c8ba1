#include "base/ini_file.h"

#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>

struct ini_reader {
    FILE *file;
    uint32_t line, failed_line;
    ini_key_handler *handler;
    void *context;
    struct error *err;
};

static int on_key(void *context, const char *section, const char *key, const char *value) {
    struct ini_reader *reader = context;
    if (reader->failed_line == 0 &&
        reader->handler(reader->context, section, key, value, reader->err) != 0)
        reader->failed_line = reader->line;
    return reader->failed_line == 0;
}

/* inih does not tell its handler the line, so lines are counted as it reads them. */
static char *read_line(char *line, int size, void *context) {
    struct ini_reader *reader = context;
    reader->line++;
    return fgets(line, size, reader->file);
}

__attribute__((constructor)) static void set_ini_options(void) {
    ini_allow_multiline = false;
    ini_max_line = PATH_MAX;
}

int ini_file_read(const char *path, ini_key_handler *handler, void *context, struct error *err) {
    struct ini_reader reader = {
        .file = fopen(path, "re"), .handler = handler, .context = context, .err = err};
    if (reader.file == NULL)
        return FAIL_SYSTEM(err, errno, "could not read \"%s\"", path);
    int bad_line = ini_parse_stream(read_line, &reader, on_key, &reader);
    fclose(reader.file);
    if (bad_line == 0)
        return 0;
    if ((uint32_t)bad_line != reader.failed_line)
        error_set(err, SQLSTATE_CONFIG_ERROR, "expected NAME = VALUE or [SECTION]");
    return error_prefix(err, "%s, line %d", path, bad_line);
}
