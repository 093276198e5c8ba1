#include "engine/write/copy/binary.h"

#include "types/format.h"

#define SIGNATURE "PGCOPY\n\377\r\n" /* With its terminator. */
#define CRITICAL_FLAGS 0xffff0000U
#define TRAILER UINT16_MAX
#define NULL_SIZE UINT32_MAX

#define BAD_FORMAT(err, ...) FAIL(err, SQLSTATE_BAD_COPY_FORMAT, __VA_ARGS__)

/* In these two, running out of bytes also fails the reader. */

static int take_header(struct reader *in, struct error *err) {
    const uint8_t *signature = reader_take(in, sizeof SIGNATURE);
    if (!signature || memcmp(signature, SIGNATURE, sizeof SIGNATURE) != 0)
        return BAD_FORMAT(err, "COPY file signature not recognized");
    if (reader_u32(in) & CRITICAL_FLAGS)
        return BAD_FORMAT(err, "unrecognized critical flags in COPY file header");
    reader_take(in, reader_u32(in));
    return in->failed ? BAD_FORMAT(err, "invalid COPY file header (wrong length)") : 0;
}

/* fields may be NULL. */
static int take_record(struct reader *in, uint32_t width, struct copy_field *fields,
                       bool *is_trailer, struct error *err) {
    uint16_t count = reader_u16(in);
    *is_trailer = count == TRAILER;
    if (*is_trailer)
        return in->left > 0 ? BAD_FORMAT(err, "received copy data after EOF marker") : 0;
    if (count != width && !in->failed)
        return BAD_FORMAT(err, "row field count is %d, expected %u", (int16_t)count, width);
    for (uint32_t i = 0; i < width; i++) {
        uint32_t size = reader_u32(in);
        struct copy_field field = {"", FIELD_NULL};
        if (size != NULL_SIZE && size > TEXT_MAX_SIZE)
            return BAD_FORMAT(err, "invalid field size");
        if (size != NULL_SIZE)
            field = (struct copy_field){(const char *)reader_take(in, size), size};
        if (fields)
            fields[i] = field;
    }
    return in->failed ? BAD_FORMAT(err, "unexpected EOF in COPY data") : 0;
}

size_t binary_cut(const struct copy_format *format, const char *data, size_t size,
                  bool has_header) {
    struct reader in = reader_of((struct bytes){(const uint8_t *)data, size});
    struct error ignored;
    bool is_trailer = false;
    size_t whole = 0;
    int rc = has_header ? take_header(&in, &ignored) : 0;
    while (rc == 0 && !is_trailer) {
        whole = size - in.left;
        rc = take_record(&in, format->columns.count, NULL, &is_trailer, &ignored);
    }
    return in.failed ? whole : size;
}

static struct reader unread_bytes(const struct splitter *splitter) {
    return reader_of((struct bytes){(const uint8_t *)splitter->data + splitter->position,
                                    splitter->size - splitter->position});
}

int binary_read_header(struct splitter *splitter, struct error *err) {
    struct reader in = unread_bytes(splitter);
    PROPAGATE(take_header(&in, err));
    splitter->position = splitter->size - in.left;
    return 0;
}

int binary_read(struct splitter *splitter, uint32_t limit, struct copy_field *out, uint32_t *count,
                struct error *err) {
    uint32_t width = splitter->format->columns.count;
    struct reader in = unread_bytes(splitter);
    for (*count = 0; *count < limit && !splitter_is_done(splitter); out += width) {
        PROPAGATE(take_record(&in, width, out, &splitter->saw_marker, err));
        splitter->position = splitter->size - in.left;
        splitter->line_count++;
        *count += !splitter->saw_marker;
    }
    return 0;
}

void binary_print_header(struct buffer *out) {
    buffer_put(out, SIGNATURE, sizeof SIGNATURE);
    buffer_u32(out, 0); /* Flags. */
    buffer_u32(out, 0); /* The size of an extension. */
}

void binary_print_row(const struct copy_format *format, const struct vector *columns, uint32_t row,
                      struct buffer *out) {
    buffer_u16(out, (uint16_t)format->columns.count);
    for (uint32_t i = 0; i < format->columns.count; i++) {
        struct value value = vector_get(&columns[i], row);
        value_print_sized(out, NULL, format->columns.items[i].type.id, &value, true);
    }
}

void binary_print_trailer(struct buffer *out) {
    buffer_u16(out, TRAILER);
}
