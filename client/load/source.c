#include "client/load/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOL_STEP_BYTES 65536
#define ZLIB_BUFFER_BYTES 65536
/* No encoding grows by more on the way to UTF-8. */
#define MOST_GROWTH 4

static int spool(struct source *source, int from, struct error *err) {
    char path[PATH_MAX], bytes[SPOOL_STEP_BYTES];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/omega-load-XXXXXX", folder != NULL ? folder : P_tmpdir);
    source->spool = mkostemp(path, O_CLOEXEC);
    if (source->spool < 0 || unlink(path) != 0)
        return FAIL_SYSTEM(err, errno, "could not make \"%s\"", path);
    for (ssize_t size; (size = read(from, bytes, sizeof bytes)) != 0;
         source->size += (size_t)size) {
        if (size < 0)
            return FAIL_SYSTEM(err, errno, "could not read %s", source->name);
        errno = ENOSPC; /* What a short write means. */
        if (write(source->spool, bytes, (size_t)size) != size)
            return FAIL_SYSTEM(err, errno, "could not keep %s in \"%s\"", source->name, path);
    }
    return 0;
}

int source_open(struct source *source, const char *path, const char *encoding, struct error *err) {
    *source = (struct source){.path = path, .name = path, .encoding = encoding, .spool = -1};
    if (strcmp(path, "-") == 0) {
        source->name = "standard input";
        return spool(source, STDIN_FILENO, err);
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_SYSTEM(err, errno, "could not read %s", path);
    int rc = 0;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        source->size = (uint64_t)status.st_size;
    else
        rc = spool(source, descriptor, err);
    close(descriptor);
    return rc;
}

void source_close(struct source *source) {
    if (source->spool >= 0)
        close(source->spool);
}

int source_begin(struct source *source, struct error *err) {
    if (source->spool < 0)
        source->file = gzopen(source->path, "rbe");
    else if (lseek(source->spool, 0, SEEK_SET) == 0)
        source->file = gzdopen(dup(source->spool), "rb");
    if (source->file == NULL)
        return FAIL_SYSTEM(err, errno, "could not read %s", source->name);
    gzbuffer(source->file, ZLIB_BUFFER_BYTES);
    if (source->encoding == NULL)
        return 0;
    iconv_t converter = iconv_open("UTF-8", source->encoding);
    if ((intptr_t)converter == -1) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "there is no encoding \"%s\"", source->encoding);
        error_hint(err, "\"iconv --list\" names them all.");
        return -1;
    }
    source->converter = converter;
    return 0;
}

/* zlib passes through a file that is not compressed. */
static int read_stored(struct source *source, size_t size, struct buffer *out, bool *at_end,
                       struct error *err) {
    uint8_t *room = buffer_reserve(out, size);
    PROPAGATE(buffer_check(out, err));
    size_t got = gzfread(room, 1, size, source->file);
    out->size += got;
    *at_end = got < size;

    int code = Z_OK;
    gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return FAIL_SYSTEM(err, errno, "could not read %s", source->name);
    if (code != Z_OK)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "%s: the gzip data %s", source->name,
                    code == Z_BUF_ERROR ? "ends too soon" : "is damaged");
    return 0;
}

static int convert(struct source *source, struct buffer *out, bool at_end, struct error *err) {
    struct buffer *stored = &source->unconverted;
    size_t left = stored->size, room = MOST_GROWTH * left;
    char *from = (char *)stored->data, *to = (char *)buffer_reserve(out, room);
    PROPAGATE(buffer_check(out, err));
    bool stopped = iconv(source->converter, &from, &left, &to, &room) == (size_t)-1;
    /* EINVAL is a character whose other bytes are yet to be read. */
    if (stopped && (errno != EINVAL || at_end)) {
        error_set(err, SQLSTATE_INVALID_ENCODING, "%s: byte %ju is not valid in the encoding %s",
                  source->name, (uintmax_t)gztell(source->file) - left + 1, source->encoding);
        error_hint(err, "Name another with --encoding.");
        return -1;
    }
    out->size += MOST_GROWTH * stored->size - room;
    buffer_consume(stored, stored->size - left);
    return 0;
}

int source_read(struct source *source, size_t size, struct buffer *out, bool *at_end,
                struct error *err) {
    if (source->encoding == NULL)
        return read_stored(source, size, out, at_end, err);
    PROPAGATE(read_stored(source, size, &source->unconverted, at_end, err));
    return convert(source, out, *at_end, err);
}

uint64_t source_offset(const struct source *source) {
    return (uint64_t)gzoffset(source->file);
}

void source_end(struct source *source) {
    if (source->file != NULL)
        gzclose(source->file);
    if (source->converter != NULL)
        iconv_close(source->converter);
    buffer_release(&source->unconverted);
    source->file = NULL;
    source->converter = NULL;
    source->unconverted = (struct buffer){0};
}
