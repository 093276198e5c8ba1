#include "engine/write/copy/chunk.h"

#include <errno.h>
#include <iconv.h>

#include "engine/expr/program.h"
#include "engine/write/copy/binary.h"
#include "engine/write/copy/converter.h"
#include "types/utf8.h"

/* Fields are split and converted in rounds of about this many, which stay in the first cache. */
#define ROUND_FIELDS 1024
#define SHOWN_SIZE 100
#define UTF8_BYTES_PER_BYTE 3

struct chunk_parser {
    const struct copy_source *source;
    enum isa isa;
    struct copy_chunk *chunk;
    struct arena *arena;
    struct splitter splitter;
    struct converter *converters;
    struct copy_field *fields;
    uint32_t round_rows;
    uint64_t record_count; /* Before the present batch; on failure, before the bad record. */
    bool names_column;     /* The error's context is set already. */
};

/* A byte that the encoding lacks is passed on as it is, to be refused with its line. */
static int convert_to_utf8(const char *encoding, struct copy_chunk *chunk, struct error *err) {
    size_t left = chunk->size, room = left * UTF8_BYTES_PER_BYTE;
    char *next = (char *)chunk->data, *converted = arena_alloc(&chunk->arena, room, err);
    if (!converted)
        return -1;
    iconv_t conversion = iconv_open("UTF-8", encoding);
    if ((intptr_t)conversion == -1)
        return FAIL_SYSTEM(err, errno, "could not convert from encoding \"%s\"", encoding);
    char *end = converted;
    while (iconv(conversion, &next, &left, &end, &room) == (size_t)-1) {
        *end++ = *next++;
        left--;
        room--;
    }
    iconv_close(conversion);
    chunk->data = converted;
    chunk->size = (size_t)(end - converted);
    return 0;
}

static void append_excerpt(struct error *err, const char *data, size_t size) {
    size_t shown = MIN(size, SHOWN_SIZE);
    while (shown < size && shown > 0 && utf8_is_continuation(data[shown]))
        shown--;
    error_context(err, "%s: \"%.*s%s\"", err->context, (int)shown, data, shown < size ? "..." : "");
}

/* Lines are not tracked for each row, so the bad record is found by reading up to it again. */
static void locate_failure(struct chunk_parser *parser, struct error *err) {
    struct copy_chunk *chunk = parser->chunk;
    if (parser->source->format.is_binary) {
        chunk->line_count = parser->record_count + 1;
        return;
    }
    enum line_ending ending = chunk->ending;
    struct copy_record record = {0};
    struct error ignored;
    size_t start = 0;
    int rc = 0;
    chunk->line_count = 0;
    for (uint64_t i = 0; i <= parser->record_count && rc == 0; i++) {
        start = record.next;
        rc = copy_find_record(&parser->source->format, chunk->data, chunk->size, start, &ending,
                              &record, &ignored);
        chunk->line_count += 1 + record.inner_lines;
    }
    if (rc == 0 && !parser->names_column &&
        utf8_validate(chunk->data + start, record.end - start, &ignored) == 0)
        append_excerpt(err, chunk->data + start, record.end - start);
}

/* Also on failure, *count is the number of good rows. Each later fault lowers it, so the one that
 * is reported is the first in its line, in the first bad line. */
static int read_round(struct chunk_parser *parser, uint32_t first_row, uint32_t limit,
                      uint32_t *count, struct error *err) {
    const struct copy_format *format = &parser->source->format;
    size_t stride = format->columns.count;
    int rc = (format->is_binary ? binary_read : splitter_read)(&parser->splitter, limit,
                                                               parser->fields, count, err);
    for (uint32_t i = 0; i < stride; i++) {
        if (converter_add(&parser->converters[i], parser->fields + i, stride, first_row, count,
                          parser->splitter.is_ascii, err) == 0)
            continue;
        rc = -1;
        const struct copy_field *field = &parser->fields[*count * stride + i];
        parser->names_column = field->size != FIELD_MISSING;
        if (parser->names_column)
            error_context(err, ", column %s", format->columns.items[i].name);
        if (parser->names_column && !format->is_binary)
            append_excerpt(err, field->data, field->size);
    }
    return rc;
}

static int run_expr(struct chunk_parser *parser, struct expr *const *expr, struct batch *batch,
                    struct vector *out, struct error *err) {
    struct program_context context = {parser->isa, parser->source->target->parameters};
    return program_run(program_compile(expr, 1, &context, parser->arena), batch, out, err);
}

/* Keeps the rows that pass the filter, and lists them. */
static int filter_rows(struct chunk_parser *parser, struct batch *batch, struct vector *columns,
                       uint32_t *kept, struct error *err) {
    struct vector verdicts;
    PROPAGATE(run_expr(parser, &parser->source->filter, batch, &verdicts, err));
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        struct value verdict = vector_get(&verdicts, row);
        if (value_is_true(&verdict))
            kept[count++] = row;
    }
    for (uint32_t i = 0; i < batch->column_count; i++)
        columns[i] = vector_gather(&columns[i], kept, count, parser->arena);
    batch->count = count;
    return 0;
}

/* On failure sets *bad_row. */
static int add_batch(struct chunk_parser *parser, uint32_t count, uint32_t *bad_row,
                     struct error *err) {
    const struct copy_source *source = parser->source;
    uint32_t width = source->target->form.column_count, kept[VECTOR_ROWS];
    struct vector *columns = ARENA_ARRAY(parser->arena, struct vector, width);
    struct batch batch;
    batch_init(&batch, width, parser->arena, parser->arena);
    batch.count = count;
    *bad_row = 0;
    for (uint32_t i = 0; i < source->format.columns.count; i++)
        columns[source->format.columns.items[i].position] =
            converter_finish(&parser->converters[i], count);
    ARRAY_FOR_EACH (missing, &source->defaults)
        PROPAGATE(run_expr(parser, &missing->expr, &batch, &columns[missing->column], err));
    for (uint32_t i = 0; i < width; i++)
        batch_set(&batch, i, columns[i]);
    ARRAY_FOR_EACH (generated, &source->target->generated) {
        PROPAGATE(run_expr(parser, &generated->expr, &batch, &columns[generated->column], err));
        batch_set(&batch, generated->column, columns[generated->column]);
    }
    if (source->filter)
        PROPAGATE(filter_rows(parser, &batch, columns, kept, err));

    if (target_check_columns(source->target, columns, batch.count, parser->isa, parser->arena,
                             bad_row, err) != 0) {
        *bad_row = source->filter ? kept[*bad_row] : *bad_row;
        return -1;
    }
    if (batch.count > 0)
        ARRAY_PUSH(parser->arena, &parser->chunk->batches,
                   (struct result_rows){batch.count, columns});
    return 0;
}

static int read_batch(struct chunk_parser *parser, struct error *err) {
    const struct copy_format *format = &parser->source->format;
    struct splitter *splitter = &parser->splitter;
    /* Every field of a good record takes a byte or more. */
    size_t most_rows = (splitter->size - splitter->position) / MAX(format->columns.count, 1) + 1;
    uint32_t capacity = (uint32_t)MIN(most_rows, VECTOR_ROWS), count = 0, bad_row;
    for (uint32_t i = 0; i < format->columns.count; i++)
        PROPAGATE(converter_start(&parser->converters[i], format, &format->columns.items[i],
                                  capacity, parser->arena, err));
    int rc = 0;
    while (rc == 0 && count < capacity && !splitter_is_done(splitter)) {
        uint32_t added;
        rc = read_round(parser, count, MIN(parser->round_rows, capacity - count), &added, err);
        count += added;
    }
    struct error earlier;
    if (count > 0 && add_batch(parser, count, &bad_row, &earlier) != 0) {
        *err = earlier;
        parser->names_column = false;
        count = bad_row;
        rc = -1;
    }
    parser->record_count += count;
    return rc;
}

static int start_splitter(struct chunk_parser *parser, struct error *err) {
    struct copy_chunk *chunk = parser->chunk;
    const struct copy_format *format = &parser->source->format;
    if (format->is_binary) {
        parser->splitter =
            (struct splitter){.format = format, .data = chunk->data, .size = chunk->size};
        return chunk->is_first ? binary_read_header(&parser->splitter, err) : 0;
    }
    if (format->encoding)
        PROPAGATE(convert_to_utf8(format->encoding, chunk, err));
    PROPAGATE(splitter_init(&parser->splitter, format, chunk->data, chunk->size, chunk->ending,
                            parser->isa, parser->arena, err));
    if (chunk->is_first && format->header != COPY_HEADER_NONE) {
        PROPAGATE(splitter_read_header(&parser->splitter, err));
        parser->record_count++;
    }
    return 0;
}

static int read_records(struct chunk_parser *parser, struct error *err) {
    PROPAGATE(start_splitter(parser, err));
    while (!splitter_is_done(&parser->splitter))
        PROPAGATE(read_batch(parser, err));
    return 0;
}

int copy_parse_chunk(const struct copy_source *source, enum isa isa, struct copy_chunk *chunk,
                     struct error *err) {
    struct arena *arena = &chunk->arena;
    uint32_t width = source->format.columns.count;
    uint32_t round_rows = ROUND_FIELDS / (width + 1) + 1;
    struct chunk_parser parser = {
        .source = source,
        .isa = isa,
        .chunk = chunk,
        .arena = arena,
        .converters = ARENA_ARRAY(arena, struct converter, width),
        .fields = ARENA_ARRAY(arena, struct copy_field, (size_t)round_rows * width),
        .round_rows = round_rows};
    if (read_records(&parser, err) != 0) {
        locate_failure(&parser, err);
        return -1;
    }
    chunk->line_count = parser.splitter.line_count;
    chunk->saw_marker = parser.splitter.saw_marker;
    return 0;
}
