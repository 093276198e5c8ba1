/* Tries each likely separator on the start of a file, and keeps the one under which it finds the
 * table's column names, or else the table's number of columns, or else the most even rows. */
#include "client/load/job.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "client/load/sample.h"
#include "types/utf8.h"

#define NO_COLUMN (-1)
/* PostgreSQL cuts names at 63 bytes, and a repeated one needs room for a number. */
#define MAX_NEW_NAME_BYTES 56
#define FIRST_HEADING_YEAR 1900
#define LAST_HEADING_YEAR 2100
#define LEAST_HEADING_YEARS 3

struct guess {
    struct sample sample;
    const struct sample_row *header; /* Or NULL. */
    uint32_t named_count;            /* The header's fields that name a column. */
};

static bool has_suffix(const char *path, const char *suffix) {
    const char *name = basename(path);
    for (const char *dot = strchr(name, '.'); dot != NULL; dot = strchr(dot + 1, '.'))
        if (strncasecmp(dot + 1, suffix, strlen(suffix)) == 0 && !isalpha(dot[1 + strlen(suffix)]))
            return true;
    return false;
}

/* Lower case, with the joint in place of each run of ASCII punctuation and spaces. */
static char *fold_name(struct arena *arena, struct field name, const char *joint) {
    struct buffer folded = {0};
    bool is_broken = false;
    name = field_trim(name);
    for (ssize_t at = 0, size = 0; at < name.size; at += MAX(size, 1)) {
        int32_t character = 0;
        uint8_t bytes[sizeof character];
        size = utf8proc_iterate((const uint8_t *)name.text + at, name.size - at, &character);
        if (size <= 0 || (isascii(character) && !isalnum(character))) {
            is_broken = folded.size > 0;
            continue;
        }
        if (is_broken)
            buffer_text(&folded, joint);
        is_broken = false;
        buffer_put(&folded, bytes,
                   (size_t)utf8proc_encode_char(utf8proc_tolower(character), bytes));
    }
    char *text = arena_string(arena, buffer_terminate(&folded));
    buffer_release(&folded);
    return text;
}

/* An exact name wins over one that differs in case, spacing or punctuation. */
static int find_column(const struct load_columns *columns, struct field heading) {
    struct arena arena = {0};
    const char *folded = fold_name(&arena, heading, "");
    int found = NO_COLUMN;
    for (uint32_t i = 0; i < columns->count; i++) {
        const char *name = columns->items[i].name;
        struct field whole = {.text = name, .size = (uint32_t)strlen(name)};
        if (field_equals(field_trim(heading), name) ||
            (found == NO_COLUMN && folded[0] != '\0' &&
             strcmp(fold_name(&arena, whole, ""), folded) == 0))
            found = (int)i;
    }
    arena_release(&arena);
    return found;
}

static bool is_typed(struct field field) {
    struct respelled value;
    field = field_trim(field);
    return field.size > 0 && (number_notation.read(field, READING_POINT, &value) ||
                              number_notation.read(field, READING_COMMA, &value) ||
                              date_notation.read(field, READING_DMY, &value) ||
                              date_notation.read(field, READING_MDY, &value));
}

static bool has_typed_field(const struct sample_row *row) {
    ARRAY_FOR_EACH (field, &row->fields)
        if (is_typed(*field))
            return true;
    return false;
}

/* Headings that each span several columns leave gaps, and have the real header below them. */
static bool may_group_columns(const struct sample *sample, const struct sample_row *row) {
    return row->filled_count < sample->used_width && !has_typed_field(row);
}

static void find_named_header(const struct load_columns *columns, struct guess *guess) {
    ARRAY_FOR_EACH (row, &guess->sample.rows) {
        uint32_t named_count = 0;
        ARRAY_FOR_EACH (field, &row->fields)
            named_count += find_column(columns, *field) != NO_COLUMN;
        bool names_all = named_count >= MAX(columns->count, 2);
        if (named_count > guess->named_count &&
            (names_all || 2 * named_count >= row->filled_count)) {
            guess->header = row;
            guess->named_count = named_count;
        }
        if (!sample_row_is_title(&guess->sample, row) && !may_group_columns(&guess->sample, row))
            break;
    }
}

static bool has_word_above_typed(const struct sample *sample, const struct sample_row *row) {
    const struct sample_row *end = sample->rows.items + sample->rows.count;
    for (uint32_t i = 0; i < row->fields.count; i++) {
        uint32_t typed_below = 0, filled_below = 0;
        for (const struct sample_row *below = row + 1; below < end; below++) {
            typed_below += i < below->fields.count && is_typed(below->fields.items[i]);
            filled_below += i < below->fields.count && field_trim(below->fields.items[i]).size > 0;
        }
        struct field field = field_trim(row->fields.items[i]);
        if (field.size > 0 && !is_typed(field) && field_null_marker(field) == NULL &&
            typed_below > 0 && typed_below == filled_below)
            return true;
    }
    return false;
}

/* As in "country,2021,2022,2023". */
static bool counts_years(const struct sample_row *row) {
    long last = 0, count = 0;
    ARRAY_FOR_EACH (field, &row->fields) {
        if (!is_typed(*field))
            continue;
        char digits[sizeof "2000"] = "", *end = NULL;
        if (field->size == sizeof digits - 1)
            memcpy(digits, field->text, field->size);
        long year = strtol(digits, &end, 10);
        if (*end != '\0' || year < FIRST_HEADING_YEAR || year > LAST_HEADING_YEAR ||
            (count++ > 0 && labs(year - last) != 1))
            return false;
        last = year;
    }
    return count >= LEAST_HEADING_YEARS;
}

/* With no names to go by. */
static bool looks_like_header(const struct sample *sample, const struct sample_row *row) {
    return !has_typed_field(row) || has_word_above_typed(sample, row) ||
           (counts_years(row) &&
            (row + 1 == sample->rows.items + sample->rows.count || !counts_years(row + 1)));
}

static const struct sample_row *first_row_past_title(const struct sample *sample) {
    const struct sample_row *last = sample->rows.items + sample->rows.count - 1;
    ARRAY_FOR_EACH (row, &sample->rows) {
        if (sample_row_is_title(sample, row))
            continue;
        bool groups_next = row < last && may_group_columns(sample, row) &&
                           row[1].filled_count == sample->used_width && !has_typed_field(row + 1) &&
                           has_word_above_typed(sample, row + 1);
        return row + groups_next;
    }
    return sample->rows.items;
}

static void find_header(const struct load_job *job, enum header_mode mode, struct guess *guess) {
    if (mode == HEADER_NONE || guess->sample.rows.count == 0)
        return;
    if (mode != HEADER_IGNORE)
        find_named_header(&job->all, guess);
    const struct sample_row *first = first_row_past_title(&guess->sample);
    if (guess->header == NULL &&
        (mode != HEADER_DETECT ||
         (job->all.count == 0 && looks_like_header(&guess->sample, first))))
        guess->header = first;
}

static bool has_table_width(const struct load_job *job, const struct sample *sample) {
    return sample->used_width <= job->all.count && job->all.count <= sample->width;
}

static bool is_better(const struct load_job *job, const struct guess *guess,
                      const struct guess *best) {
    const struct sample *a = &guess->sample, *b = &best->sample;
    if (guess->named_count != best->named_count)
        return guess->named_count > best->named_count;
    if (has_table_width(job, a) != has_table_width(job, b))
        return has_table_width(job, a);
    if (a->width == 1 || b->width == 1)
        return a->width > b->width;
    return a->rows_of_width * b->rows.count > b->rows_of_width * a->rows.count;
}

static struct dialect base_dialect(const struct load_options *options, bool is_tbl,
                                   const struct buffer *text) {
    static const char quotes[] = {[QUOTING_DETECT] = '"',
                                  [QUOTING_DOUBLE] = '"',
                                  [QUOTING_SINGLE] = '\'',
                                  [QUOTING_NONE] = 0};
    const char *first_return = memchr(text->data, '\r', text->size);
    const char *first_feed = memchr(text->data, '\n', text->size);
    struct dialect dialect = {.quote = quotes[options->quoting], .newline = '\n'};
    if (is_tbl && options->quoting == QUOTING_DETECT)
        dialect.quote = 0;
    if (first_return != NULL && first_feed == NULL)
        dialect.newline = '\r';
    return dialect;
}

static struct guess make_guess(const struct load_job *job, const struct record_reader *reader,
                               bool is_tbl, struct arena *arena) {
    const struct load_options *options = job->options;
    struct dialect dialect = base_dialect(options, is_tbl, &reader->text);
    enum header_mode mode = options->header;
    if (is_tbl && mode == HEADER_DETECT && job->all.count == 0)
        mode = HEADER_NONE;
    /* On a tie the earlier wins, and a comma is the likeliest to be data. */
    const char *separators = options->separator != 0 ? (const char[]){options->separator, '\0'}
                             : is_tbl                ? "|"
                                                     : "\t|;,";
    struct guess best = {0};
    for (const char *separator = separators; *separator != '\0'; separator++) {
        dialect.separator = *separator;
        dialect.skips_spaces = false;
        struct guess guess = {.sample = sample_take(reader, dialect, arena)};
        dialect.skips_spaces = !is_tbl && sample_has_spaced_separators(&guess.sample);
        if (dialect.skips_spaces)
            guess.sample = sample_take(reader, dialect, arena);
        find_header(job, mode, &guess);
        if (separator == separators || is_better(job, &guess, &best))
            best = guess;
    }
    return best;
}

/* Headings become names that need no quotes. */
static void name_new_columns(struct load_job *job, const struct guess *guess) {
    const struct sample_row *header = guess->header;
    uint32_t count = header != NULL ? header->used_width : guess->sample.used_width;
    for (uint32_t i = 0; i < MAX(count, 1); i++) {
        char *base = header != NULL ? fold_name(&job->arena, header->fields.items[i], "_") : "";
        if (base[0] == '\0')
            base = arena_format(&job->arena, "column%u", i + 1);
        size_t size = MIN(strlen(base), MAX_NEW_NAME_BYTES);
        while (utf8_is_continuation(base[size]))
            size--;
        base[size] = '\0';
        struct field name = {.text = base, .size = (uint32_t)size};
        if (find_column(&job->all, name) != NO_COLUMN)
            base = arena_format(&job->arena, "%s_%u", base, i + 1);
        ARRAY_PUSH(&job->arena, &job->all, {.name = base, .type = type_of(TYPE_UNKNOWN)});
    }
}

/* A heading that matches no column is a mistake if a column is left without a field. */
static int leave_out(struct load_job *job, const struct load_file *file, const struct guess *guess,
                     uint32_t field, struct error *err) {
    struct field heading = field_trim(guess->header->fields.items[field]);
    if (heading.size == 0 || guess->named_count >= job->all.count) {
        job_note(job, file, "field %u (\"%.*s\") matches no column, and is left out", field + 1,
                 SHOWN(heading));
        return 0;
    }
    error_set(err, SQLSTATE_UNDEFINED_COLUMN, "table %s has no column \"%.*s\"", job->table,
              SHOWN(heading));
    error_hint(err, "To match fields to columns by position, pass --header ignore; or "
                    "--header none if this line is data.");
    return job_locate(err, file, guess->header->line, NULL);
}

/* fields[c] becomes one more than the field of the table's column c, or stays 0. */
static int place_by_name(struct load_job *job, const struct load_file *file,
                         const struct guess *guess, uint32_t *fields, struct error *err) {
    for (uint32_t i = 0; i < guess->header->used_width; i++) {
        int column = find_column(&job->all, guess->header->fields.items[i]);
        if (column == NO_COLUMN) {
            PROPAGATE(leave_out(job, file, guess, i, err));
        } else if (fields[column] != 0) {
            error_set(err, SQLSTATE_DUPLICATE_COLUMN, "the header names column \"%s\" twice",
                      job->all.items[column].name);
            return job_locate(err, file, guess->header->line, NULL);
        } else {
            fields[column] = i + 1;
        }
    }
    return 0;
}

/* One COPY has one list of columns, which the first file sets. */
static int adopt_columns(struct load_job *job, struct load_file *file, const uint32_t *fields,
                         struct error *err) {
    bool is_first = job->columns.count == 0;
    file->columns = ARENA_ARRAY(&job->arena, struct file_column, job->all.count);
    for (uint32_t i = 0, count = 0; i < job->all.count; i++) {
        const struct load_column *column = &job->all.items[i];
        if (is_first && fields[i] != 0)
            ARRAY_PUSH(&job->arena, &job->columns, *column);
        else if (is_first)
            job_note(job, file, "there is no column %s, so it gets its default", column->name);
        bool is_loaded =
            count < job->columns.count && job->columns.items[count].name == column->name;
        if (is_loaded != (fields[i] != 0)) {
            error_set(err, SQLSTATE_BAD_COPY_FORMAT, "%s %s column %s, unlike the files before it",
                      file->source.name, is_loaded ? "lacks" : "has", column->name);
            error_hint(err, "Load it separately.");
            return -1;
        }
        if (is_loaded)
            file->columns[count++].field = fields[i] - 1;
    }
    return 0;
}

/* Rows may all end in separators, as in a .tbl file; but one with a field too many is bad. */
static void set_widths(struct load_file *file, const struct guess *guess, uint32_t used_width) {
    const struct sample *sample = &guess->sample;
    bool has_trailing = sample->width >= used_width && sample->used_width <= used_width;
    file->used_width = used_width;
    file->width = has_trailing ? sample->width : used_width;
    if (guess->header != NULL && guess->header->fields.count >= used_width)
        file->header_width = guess->header->fields.count;
}

static int apply_guess(struct load_job *job, struct load_file *file, const struct guess *guess,
                       struct error *err) {
    const struct sample_row *header = guess->header;
    bool by_name = header != NULL && job->all.count > 0 && job->options->header != HEADER_IGNORE;
    if (job->all.count == 0 && header == NULL && job->options->header == HEADER_DETECT)
        job_note(job, file,
                 "the first row is taken as data; if it is a header, pass --header names");
    if (job->all.count == 0)
        name_new_columns(job, guess);
    uint32_t *fields = ARENA_ARRAY(&job->arena, uint32_t, job->all.count);
    if (by_name)
        PROPAGATE(place_by_name(job, file, guess, fields, err));
    for (uint32_t i = 0; !by_name && i < job->all.count; i++)
        fields[i] = i + 1;
    PROPAGATE(adopt_columns(job, file, fields, err));

    file->dialect = guess->sample.dialect;
    file->is_padded = job->options->pad;
    set_widths(file, guess, by_name ? header->used_width : job->all.count);
    if (header == NULL)
        return 0;
    file->header_line = header->line;
    file->header = arena_string(&job->arena, header->text);
    if (header != guess->sample.rows.items)
        job_note(job, file, "the header is on line %ju; what is above it is passed over",
                 (uintmax_t)header->line);
    return 0;
}

/* The server checks every row. This is for the header, and for files that are no text at all. */
static int check_encoding(const struct load_file *file, const struct record_reader *reader,
                          struct error *err) {
    const char *text = (const char *)reader->text.data;
    const char *feed = memchr(text, '\n', reader->text.size);
    size_t size = feed != NULL ? (size_t)(feed - text) : reader->at_end ? reader->text.size : 0;
    if (utf8_validate(text, size, err) == 0)
        return 0;
    error_set(err, SQLSTATE_INVALID_ENCODING, "this is not text in UTF-8");
    error_hint(err, ENCODING_HINT);
    return job_locate(err, file, 1, NULL);
}

int layout_detect(struct load_job *job, struct load_file *file, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct record_reader reader;
    TRY(records_open(&reader, &file->source, (struct dialect){0}, err));
    TRY(check_encoding(file, &reader, err));
    file->is_tbl = has_suffix(file->source.path, "tbl");
    struct guess guess = make_guess(job, &reader, file->is_tbl, &arena);
    if (guess.sample.rows.count > 0 || !reader.at_end)
        TRY(apply_guess(job, file, &guess, err));
out:
    records_close(&reader);
    arena_release(&arena);
    return rc;
}
