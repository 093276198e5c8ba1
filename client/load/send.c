/* Turns records into rows of the COPY, and sets aside those that are bad if the user asked. */
#include "client/load/job.h"

#include <errno.h>

#include "client/load/stream.h"
#include "types/format.h"

#define COPY_NULL "\\N"
#define REJECTS_EXPLAINED 10

struct sender {
    struct load_job *job;
    struct load_stream stream;
    struct load_file *file;
    bool may_pass_through;      /* The file's plain records are rows of the COPY. */
    struct id_list date_fields; /* Which must be watched until the survey. */

    FILE *rejects; /* Or NULL. */
    uint64_t rejected_count;
    const struct load_file *last_rejected_file;
    ARRAY(const char *) reasons; /* Of the first few. */
    uint32_t next_refusal;
    struct arena scratch;
};

static bool passes_through(const struct sender *sender, const struct record *record) {
    const struct load_file *file = sender->file;
    uint32_t trailing = file->width - file->used_width;
    if (!sender->may_pass_through || !record->is_plain || record->fields.count != file->width ||
        record->empty_count != trailing)
        return false;
    const struct field *last = &record->fields.items[file->used_width - 1];
    if (last->text + last->size + trailing != record->text + record->size)
        return false;
    ARRAY_FOR_EACH (field, &sender->date_fields)
        if (date_is_doubtful(record->fields.items[*field]))
            return false;
    return true;
}

static int fail_shape(const struct sender *sender, const struct record *record, struct error *err) {
    const struct load_file *file = sender->file;
    const char *column = NULL;
    if (record->fault == RECORD_SOUND) {
        uint32_t count = record->fields.count, trailing = file->width - file->used_width;
        for (uint32_t i = 0; i < sender->job->columns.count; i++)
            if (file->columns[i].field + trailing == count)
                column = sender->job->columns.items[i].name;
        error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the row has too %s fields",
                  count < file->width ? "few" : "many");
        error_detail(err, "It has %u, and should have %u%s. It starts: %.*s", count, file->width,
                     trailing > 0 ? ", the last of them empty" : "", SHOWN(record[0]));
        error_hint(err,
                   "%s--rejects FILE sets such rows aside. The separator is taken to be '%s'; "
                   "--delimiter names another.",
                   count < file->width ? "--pad fills short rows with NULL, and " : "",
                   file->dialect.separator == '\t' ? "\\t" : (char[]){file->dialect.separator, 0});
    } else {
        error_set(err, SQLSTATE_BAD_COPY_FORMAT, "%s",
                  record->fault == RECORD_OPEN_QUOTE ? "a quote is never closed"
                                                     : "text follows a closing quote");
        error_hint(err, "A quote inside quotes is doubled. If quotes are data, pass --quote none.");
    }
    return job_locate(err, file, record->line, column);
}

static bool fits_any_reading(const struct notation *notation, struct field value) {
    struct respelled respelled;
    for (uint32_t reading = 0; reading < notation->reading_count; reading++)
        if (notation->read(value, reading, &respelled))
            return true;
    return false;
}

/* A value that fits no reading, such as NaN or a mistake, is left for the server to judge. */
static int respell(const struct file_column *column, struct field *value, struct respelled *room,
                   struct error *err) {
    const struct notation *notation = column->notation;
    if (notation->read(*value, column->reading, room))
        *value = (struct field){.text = room->text, .size = (uint32_t)strlen(room->text)};
    else if (fits_any_reading(notation, *value))
        return FAIL(err, SQLSTATE_INVALID_TEXT, "\"%.*s\" is not written %s", SHOWN(*value),
                    notation->readings[column->reading].description);
    return 0;
}

/* Each row that the server refuses costs another attempt, so most are found here. */
static int check_value(struct sender *sender, struct type type, struct field value,
                       struct error *err) {
    PROPAGATE(utf8_validate(value.text, value.size, err));
    if (type.id == TYPE_COUNT)
        return 0;
    struct value parsed;
    arena_reset(&sender->scratch);
    return value_parse(type, arena_copy(&sender->scratch, value.text, value.size), value.size,
                       &sender->scratch, &parsed, err);
}

static int put_value(struct sender *sender, const struct record *record, uint32_t index,
                     struct error *err) {
    const struct load_job *job = sender->job;
    const struct file_column *column = &sender->file->columns[index];
    struct type type = job->columns.items[index].type;
    struct field value = record_field(record, column->field);
    if (column->field >= record->fields.count || field_is_null(job->options, value, type.id) ||
        (job->columns.items[index].takes_null_markers && field_null_marker(field_trim(value)))) {
        buffer_text(&sender->stream.text, COPY_NULL);
        return 0;
    }
    struct respelled room;
    if (!type_is_string(type.id))
        value = field_trim(value);
    if (column->notation != NULL)
        PROPAGATE(respell(column, &value, &room, err));
    else if (notation_of_type(type.id) == &date_notation && date_is_doubtful(value))
        return FAIL(err, SQLSTATE_INVALID_TEXT, "the spelling of dates has not been settled");
    if (sender->rejects != NULL)
        PROPAGATE(check_value(sender, type, value, err));
    stream_put_value(&sender->stream, value.text, value.size);
    return 0;
}

static int put_row(struct sender *sender, const struct record *record, struct error *err) {
    const struct load_job *job = sender->job;
    if (sender->next_refusal < job->refusals.count) {
        const struct refusal *refusal = &job->refusals.items[sender->next_refusal];
        if (refusal->file == sender->file && refusal->line == record->line) {
            sender->next_refusal++;
            *err = refusal->reason;
            return -1;
        }
    }
    if (!record_fits_file(record, sender->file))
        return fail_shape(sender, record, err);
    for (uint32_t i = 0; i < job->columns.count; i++) {
        if (i > 0)
            buffer_u8(&sender->stream.text, (uint8_t)sender->stream.separator);
        if (put_value(sender, record, i, err) != 0)
            return job_locate(err, sender->file, record->line, job->columns.items[i].name);
    }
    return 0;
}

/* Under their header, so that the rows can be mended and loaded. */
static void set_aside(struct sender *sender, const struct record *record, const struct error *why) {
    const struct load_file *file = sender->file;
    if (sender->last_rejected_file != file && file->header != NULL)
        fprintf(sender->rejects, "%s\n", file->header);
    sender->last_rejected_file = file;
    fwrite(record->text, 1, record->size, sender->rejects);
    fputc('\n', sender->rejects);
    if (sender->rejected_count++ < REJECTS_EXPLAINED)
        ARRAY_PUSH(&sender->job->arena, &sender->reasons,
                   arena_string(&sender->job->arena, why->message));
}

static int send_row(void *context, const struct record *record, struct error *err) {
    struct sender *sender = context;
    const struct load_file *file = sender->file;
    struct buffer *text = &sender->stream.text;
    size_t start = text->size;
    if (record_was_skimmed(record) || passes_through(sender, record)) {
        buffer_put(text, record->text, record->size - (file->width - file->used_width));
    } else if (put_row(sender, record, err) != 0) {
        /* An open quote has swallowed every row after it. */
        if (sender->rejects == NULL || record->fault == RECORD_OPEN_QUOTE)
            return -1;
        text->size = start;
        set_aside(sender, record, err);
        return 0;
    }
    return stream_end_row(&sender->stream, file, record->line, err);
}

static void choose_path(struct sender *sender, struct load_file *file) {
    struct load_job *job = sender->job;
    sender->file = file;
    sender->may_pass_through = !job->is_surveyed && job->options->null_text == NULL &&
                               file->dialect.separator == sender->stream.separator &&
                               file->used_width == job->columns.count;
    sender->date_fields.count = 0;
    for (uint32_t i = 0; i < job->columns.count; i++) {
        sender->may_pass_through &= file->columns[i].field == i;
        if (notation_of_type(job->columns.items[i].type.id) == &date_notation)
            ARRAY_PUSH(&job->arena, &sender->date_fields, i);
    }
}

/* The server counts the fields of a line that is skimmed. */
static enum skimming choose_skimming(const struct sender *sender) {
    const struct load_file *file = sender->file;
    uint32_t trailing = file->width - file->used_width;
    if (!sender->may_pass_through || trailing > 1 || file->dialect.skips_spaces ||
        file->is_padded || (sender->date_fields.count > 0 && !file->is_tbl))
        return SKIM_NOTHING;
    return trailing > 0 ? SKIM_TERMINATED : SKIM_SEPARATED;
}

static int send_all(struct sender *sender, struct error *err) {
    struct load_job *job = sender->job;
    job_begin_pass(job, "Loading");
    ARRAY_FOR_EACH (file, &job->files) {
        if (file->columns == NULL)
            continue;
        choose_path(sender, file);
        struct row_visit visit = {send_row, sender, UINT64_MAX, choose_skimming(sender)};
        PROPAGATE(job_visit_rows(job, file, visit, err));
    }
    if (sender->rejects != NULL && (fflush(sender->rejects) != 0 || ferror(sender->rejects)))
        return FAIL_SYSTEM(err, errno, "could not write %s", job->options->rejects_path);
    return 0;
}

int send_files(struct load_job *job, struct send_outcome *out, struct error *err) {
    const char *rejects_path = job->options->rejects_path;
    struct sender sender = {.job = job};
    *out = (struct send_outcome){0};
    if (rejects_path != NULL && (sender.rejects = fopen(rejects_path, "we")) == NULL)
        return FAIL_SYSTEM(err, errno, "could not write %s", rejects_path);

    int rc = 0;
    TRY(stream_begin(&sender.stream, job, err));
    rc = send_all(&sender, err);
    if (rc != 0) {
        stream_abort(&sender.stream);
        goto out;
    }
    TRY(stream_commit(&sender.stream, out, err));
    out->result.rejected_rows = sender.rejected_count;
    ARRAY_FOR_EACH (reason, &sender.reasons)
        job_note(job, NULL, "set aside: %s", *reason);
out:
    if (sender.rejects != NULL)
        fclose(sender.rejects);
    arena_release(&sender.scratch);
    return rc;
}
