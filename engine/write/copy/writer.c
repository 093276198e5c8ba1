#include "engine/write/copy/writer.h"

#include <errno.h>

#include "engine/write/copy/binary.h"

/* In place, since a character takes one byte in every encoding that is offered. */
static int convert_record(struct copy_writer *writer, struct error *err) {
    const char *encoding = writer->format->encoding;
    if (!writer->conversion) {
        iconv_t conversion = iconv_open(encoding, "UTF-8");
        if ((intptr_t)conversion == -1)
            return FAIL_SYSTEM(err, errno, "could not convert to encoding \"%s\"", encoding);
        writer->conversion = conversion;
    }
    writer->scratch.size = 0;
    buffer_put(&writer->scratch, writer->record.data, writer->record.size);
    PROPAGATE(buffer_check(&writer->scratch, err));
    char *next = (char *)writer->scratch.data, *end = (char *)writer->record.data;
    size_t left = writer->record.size, room = left;
    if (iconv(writer->conversion, &next, &left, &end, &room) == (size_t)-1)
        return FAIL(err, SQLSTATE_UNTRANSLATABLE,
                    "a character has no equivalent in encoding \"%s\"", encoding);
    writer->record.size -= room;
    return 0;
}

static int give_record(struct copy_writer *writer, struct bytes *out, struct error *err) {
    PROPAGATE(buffer_check(&writer->record, err));
    if (writer->format->encoding && writer->record.size > 0)
        PROPAGATE(convert_record(writer, err));
    *out = buffer_view(&writer->record);
    writer->record.size = 0;
    return 0;
}

int copy_write_header(struct copy_writer *writer, struct bytes *out, struct error *err) {
    if (writer->format->header != COPY_HEADER_NONE)
        copy_print_header(writer->format, &writer->record);
    PROPAGATE(give_record(writer, out, err));
    /* Clients expect the binary header in one message with what follows it. */
    if (writer->format->is_binary)
        binary_print_header(&writer->record);
    return 0;
}

int copy_write_row(struct copy_writer *writer, const struct vector *columns, uint32_t row,
                   struct bytes *out, struct error *err) {
    if (writer->format->is_binary)
        binary_print_row(writer->format, columns, row, &writer->record);
    else
        copy_print_row(writer->format, columns, row, &writer->scratch, &writer->record);
    return give_record(writer, out, err);
}

int copy_write_trailer(struct copy_writer *writer, struct bytes *out, struct error *err) {
    if (writer->format->is_binary)
        binary_print_trailer(&writer->record);
    return give_record(writer, out, err);
}

void copy_writer_release(struct copy_writer *writer) {
    if (writer->conversion)
        iconv_close(writer->conversion);
    buffer_release(&writer->scratch);
    buffer_release(&writer->record);
}
