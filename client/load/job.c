#include "client/load/job.h"

#include <stdarg.h>

#include "client/display.h"

#define MAX_NOTE_BYTES 512
#define ROWS_PER_PROGRESS_STEP 4096

void job_note(struct load_job *job, const struct load_file *file, const char *format, ...) {
    char note[MAX_NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    const char *line =
        file != NULL ? arena_format(&job->arena, "%s: %s", file->source.name, note) : note;
    progress_end(&job->progress);
    display_write(stderr, line, strlen(line));
    fputc('\n', stderr);
}

int job_locate(struct error *err, const struct load_file *file, uint64_t line, const char *column) {
    /* A message has little room, so a long path gives up its folders. */
    const char *name = file->source.name;
    if (strlen(name) > sizeof err->message / 3)
        name = basename(name);
    return error_prefix(err, "%s, line %ju%s%s", name, (uintmax_t)line,
                        column != NULL ? ", column " : "", column != NULL ? column : "");
}

void job_begin_pass(struct load_job *job, const char *label) {
    uint64_t total = 0;
    ARRAY_FOR_EACH (file, &job->files)
        total += file->source.size;
    progress_end(&job->progress);
    job->progress = progress_start(label, total);
    job->bytes_before = 0;
}

static bool has_typed_column(const struct load_job *job) {
    ARRAY_FOR_EACH (column, &job->columns)
        if (!type_is_string(column->type.id))
            return true;
    return false;
}

int job_visit_rows(struct load_job *job, struct load_file *file, struct row_visit visit,
                   struct error *err) {
    if (file->columns == NULL)
        return 0;
    /* Files that were joined repeat their header, but a table of texts could hold such a row. */
    size_t header_size = file->header != NULL && has_typed_column(job) ? strlen(file->header) : 0;
    int rc = 0;
    struct record_reader reader;
    TRY(records_open(&reader, &file->source, file->dialect, err));
    reader.skimming = visit.skimming;
    for (uint64_t count = 0; count < visit.limit;) {
        const struct record *record = NULL;
        TRY(records_next(&reader, &record, err));
        if (record == NULL)
            break;
        if (record->line <= file->header_line || record_is_blank(record) ||
            (record->size == header_size && memcmp(record->text, file->header, header_size) == 0))
            continue;
        TRY(visit.visit(visit.context, record, err));
        if (++count % ROWS_PER_PROGRESS_STEP == 0 && job->progress.on_terminal)
            progress_update(&job->progress, job->bytes_before + source_offset(&file->source));
    }
    job->bytes_before += file->source.size;
out:
    records_close(&reader);
    return rc;
}

bool record_fits_file(const struct record *record, const struct load_file *file) {
    uint32_t count = record->fields.count;
    bool has_width = count == file->width || count == file->header_width ||
                     (file->is_padded && count < file->width);
    if (record->fault != RECORD_SOUND || !has_width)
        return false;
    for (uint32_t i = file->used_width; i < count; i++)
        if (field_trim(record->fields.items[i]).size > 0)
            return false;
    return true;
}

/* Text follows COPY: only a bare field is NULL, and with --null an empty one is just empty. */
bool field_is_null(const struct load_options *options, struct field field, enum type_id type) {
    const char *null_text = options->null_text != NULL ? options->null_text : "";
    if (type_is_string(type))
        return !field.was_quoted && field_equals(field, null_text);
    field = field_trim(field);
    return field.size == 0 || field_equals(field, null_text);
}

const char *field_null_marker(struct field field) {
    static const char *const markers[] = {"NA",   "N/A",  "n/a", "#N/A", "NULL",
                                          "null", "None", "\\N", "NaN",  "nan"};
    for (size_t i = 0; i < ARRAY_COUNT(markers); i++)
        if (field_equals(field, markers[i]))
            return markers[i];
    return NULL;
}

const struct notation *notation_of_type(enum type_id type) {
    if (type_is_integer(type))
        return &integer_notation;
    if (type_is_float(type) || type == TYPE_NUMERIC)
        return &number_notation;
    return type == TYPE_DATE || type_is_timestamp(type) ? &date_notation : NULL;
}
