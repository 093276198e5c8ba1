/* Settles how each file spells each column, from all of its values: a reading is chosen only if
 * no other that fits them would give another result. */
#include "client/load/job.h"

#include <stdlib.h>

#include "client/load/tally.h"
#include "types/value.h"

#define GLANCE_ROWS 200
/* Numbers of this many digits always fit. */
#define INTEGER_DIGITS 9
#define BIGINT_DIGITS 18
/* With this many more misfits than fits, a column of unknown type is plainly text. */
#define MISFIT_LEAD 8

enum family { FAMILY_NUMBERS, FAMILY_DATES, FAMILY_COUNT };

/* A column of unknown type has both tallies, one of a known type the one that it needs. */
struct column_survey {
    struct tally tallies[FAMILY_COUNT];
    bool has_values, has_other_than_truth;
    const char *null_marker; /* One that it holds, if its type is unknown. */
};

struct file_survey {
    struct load_job *job;
    struct load_file *file;
    struct column_survey *columns;
    uint64_t totals_line; /* The last row's, if it looks like a row of totals. */
};

static enum family family_of(const struct notation *notation) {
    return notation == &date_notation ? FAMILY_DATES : FAMILY_NUMBERS;
}

static bool is_truth(struct field value) {
    struct spelling_cursor cursor = {value.text, value.text + value.size};
    return (cursor_take(&cursor, "true") || cursor_take(&cursor, "false")) &&
           cursor.next == cursor.end;
}

static void add_value(struct column_survey *column, struct field value, bool is_unknown,
                      uint64_t line) {
    const char *marker = is_unknown ? field_null_marker(value) : NULL;
    if (marker != NULL) {
        column->null_marker = marker;
        return;
    }
    column->has_values = true;
    column->has_other_than_truth |= !is_truth(value);
    for (struct tally *tally = column->tallies; tally < column->tallies + FAMILY_COUNT; tally++)
        if (tally->notation != NULL &&
            !(is_unknown && tally->misfit_count > tally->fit_count + MISFIT_LEAD))
            tally_add(tally, value, line);
}

static bool is_totals_label(struct field field) {
    static const char *const labels[] = {"grand total", "totals", "total", "summe", "sum", NULL};
    field = field_trim(field);
    struct spelling_cursor cursor = {field.text, field.text + field.size};
    return cursor_take_any(&cursor, labels) != NULL &&
           (cursor.next == cursor.end || cursor_take(&cursor, ":"));
}

static int add_row(void *context, const struct record *record, struct error *err UNUSED) {
    struct file_survey *survey = context;
    const struct load_job *job = survey->job;
    if (!record_fits_file(record, survey->file))
        return 0; /* It is refused when it is sent. */
    survey->totals_line = is_totals_label(record->fields.items[0]) ? record->line : 0;
    for (uint32_t i = 0; i < job->columns.count; i++) {
        struct field value = field_trim(record_field(record, survey->file->columns[i].field));
        if (!field_is_null(job->options, value, TYPE_UNKNOWN))
            add_value(&survey->columns[i], value, job->columns.items[i].type.id == TYPE_UNKNOWN,
                      record->line);
    }
    return 0;
}

static int survey_file(struct load_job *job, struct load_file *file, uint64_t limit,
                       struct file_survey *out, struct error *err) {
    *out = (struct file_survey){
        job, file, ARENA_ARRAY(&job->arena, struct column_survey, job->columns.count), 0};
    for (uint32_t i = 0; i < job->columns.count; i++) {
        struct tally *tallies = out->columns[i].tallies;
        const struct notation *notation = notation_of_type(job->columns.items[i].type.id);
        if (job->columns.items[i].type.id == TYPE_UNKNOWN) {
            tallies[FAMILY_NUMBERS] = tally_start(&number_notation);
            tallies[FAMILY_DATES] = tally_start(&date_notation);
        } else if (notation != NULL) {
            tallies[family_of(notation)] = tally_start(notation);
        }
    }
    return job_visit_rows(job, file, (struct row_visit){add_row, out, limit, SKIM_NOTHING}, err);
}

int survey_is_needed(struct load_job *job, bool *out, struct error *err) {
    /* Where semicolons separate, 1.234 is as likely to be a thousand and more. */
    *out = job->options->decimal_mark == DECIMAL_COMMA;
    ARRAY_FOR_EACH (file, &job->files) {
        struct file_survey survey;
        PROPAGATE(survey_file(job, file, GLANCE_ROWS, &survey, err));
        *out |= file->dialect.separator == ';';
        for (uint32_t i = 0; i < job->columns.count; i++)
            for (enum family family = 0; family < FAMILY_COUNT; family++)
                *out |= survey.columns[i].tallies[family].respelled.line != 0;
    }
    return 0;
}

/* The readings that the user's flag allows, or 0 if there is none. */
static uint32_t flagged_readings(const struct load_options *options, enum family family) {
    uint32_t flagged = family == FAMILY_DATES ? options->date_order : options->decimal_mark;
    return flagged == 0 ? 0 : 1u << (flagged - 1);
}

/* The readings that all of the file's columns of numbers, or of dates, fit. */
static uint32_t file_readings(const struct file_survey *survey, enum family family) {
    uint32_t readings = UINT32_MAX;
    for (uint32_t i = 0; i < survey->job->columns.count; i++) {
        const struct tally *tally = &survey->columns[i].tallies[family];
        if (tally->notation != NULL && tally->misfit_count == 0)
            readings &= tally->possible;
    }
    return readings;
}

static uint32_t likely_readings(const struct file_survey *survey, const struct tally *tally) {
    enum family family = family_of(tally->notation);
    uint32_t flagged = flagged_readings(survey->job->options, family);
    if (flagged != 0)
        return flagged;
    uint32_t shared = tally->possible & file_readings(survey, family);
    uint32_t readings = shared != 0 ? shared : tally->possible;
    /* Numbers that are all in PostgreSQL's form are what they seem, if nothing speaks against it.
     */
    char separator = survey->file->dialect.separator;
    bool seems_plain = family == FAMILY_NUMBERS && tally->respelled.line == 0 && separator != ';' &&
                       (separator == ',' || (readings >> READING_POINT & 1));
    return seems_plain ? 1u << READING_POINT : readings;
}

static int fail_ambiguous(const struct file_survey *survey, uint32_t column,
                          const struct tally *tally, const struct example *doubt,
                          struct error *err) {
    const struct notation *notation = tally->notation;
    if (doubt == &tally->contrary)
        error_set(err, SQLSTATE_INVALID_TEXT,
                  "the spelling is ambiguous: \"%s\" disagrees with \"%s\" on line %ju",
                  doubt->text, tally->decisive.text, (uintmax_t)tally->decisive.line);
    else
        error_set(err, SQLSTATE_INVALID_TEXT,
                  "\"%s\" is ambiguous, and no other value settles how to read it", doubt->text);
    struct buffer choices = {0};
    for (uint32_t i = 0; i < notation->reading_count; i++)
        buffer_format(&choices, "%s%s %s", i > 0 ? " or " : "", notation->flag,
                      notation->readings[i].choice);
    error_hint(err, "Pass %s.", buffer_terminate(&choices));
    buffer_release(&choices);
    return job_locate(err, survey->file, doubt->line, survey->job->columns.items[column].name);
}

static int settle_column(const struct file_survey *survey, uint32_t column, struct error *err) {
    struct load_job *job = survey->job;
    const struct notation *notation = notation_of_type(job->columns.items[column].type.id);
    if (notation == NULL)
        return 0;
    const struct tally *tally = &survey->columns[column].tallies[family_of(notation)];
    uint32_t readings = likely_readings(survey, tally);
    const struct example *doubt = tally_doubt(tally, readings);
    if (tally->contrary.line != 0 && flagged_readings(job->options, family_of(notation)) == 0)
        doubt = &tally->contrary;
    if (doubt != NULL)
        return fail_ambiguous(survey, column, tally, doubt, err);

    uint32_t reading = (uint32_t)__builtin_ctz(readings);
    survey->file->columns[column].notation = notation;
    survey->file->columns[column].reading = reading;
    const struct example *example = tally->respelled.line != 0 ? &tally->respelled
                                    : reading != 0             ? tally_doubt(tally, UINT32_MAX)
                                                               : NULL;
    struct respelled value;
    if (example != NULL &&
        notation->read((struct field){example->text, (uint32_t)strlen(example->text), false},
                       reading, &value))
        job_note(job, survey->file, "column %s is read so that %s is %s",
                 job->columns.items[column].name, example->text, value.text);
    return 0;
}

/* Over all files. False if some value is not of the family. */
static bool merge_extremes(const struct file_survey *surveys, uint32_t count, uint32_t column,
                           enum family family, struct respelled *out) {
    *out = (struct respelled){0};
    for (const struct file_survey *survey = surveys; survey < surveys + count; survey++) {
        const struct tally *tally = &survey->columns[column].tallies[family];
        if (tally->misfit_count > 0 || tally->contrary.line != 0)
            return false;
        respelled_widen(out, &tally->extremes[__builtin_ctz(likely_readings(survey, tally))]);
    }
    return !out->is_label;
}

static struct type number_type(const struct respelled *extremes) {
    uint32_t whole = extremes->whole_digits, scale = extremes->fraction_digits;
    if (extremes->has_exponent || whole + scale > NUMERIC_MAX_DIGITS)
        return type_of(TYPE_NUMERIC);
    if (scale == 0 && whole <= BIGINT_DIGITS)
        return type_of(whole <= INTEGER_DIGITS ? TYPE_INT4 : TYPE_INT8);
    /* A fixed scale makes arithmetic fast, and the precision leaves room for later rows. */
    uint32_t precision = whole + scale <= BIGINT_DIGITS ? BIGINT_DIGITS : NUMERIC_MAX_DIGITS;
    return (struct type){TYPE_NUMERIC, (int32_t)(precision << 16 | scale) + MODIFIER_BIAS};
}

static struct type infer_type(const struct file_survey *surveys, uint32_t count, uint32_t column) {
    bool has_values = false, has_other_than_truth = false;
    for (uint32_t i = 0; i < count; i++) {
        has_values |= surveys[i].columns[column].has_values;
        has_other_than_truth |= surveys[i].columns[column].has_other_than_truth;
    }
    struct respelled extremes;
    if (!has_other_than_truth)
        return type_of(has_values ? TYPE_BOOL : TYPE_TEXT);
    if (merge_extremes(surveys, count, column, FAMILY_NUMBERS, &extremes))
        return number_type(&extremes);
    if (merge_extremes(surveys, count, column, FAMILY_DATES, &extremes))
        return type_of(extremes.has_zone   ? TYPE_TIMESTAMPTZ
                       : extremes.has_time ? TYPE_TIMESTAMP
                                           : TYPE_DATE);
    return type_of(TYPE_TEXT);
}

/* Says why a column that is mostly numbers or dates is not of their type. */
static bool explain_text(const struct file_survey *survey, uint32_t column) {
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        const struct tally *tally = &survey->columns[column].tallies[family];
        const struct example *cause = tally->misfit.line != 0     ? &tally->misfit
                                      : tally->contrary.line != 0 ? &tally->contrary
                                                                  : &tally->label;
        if (cause->line != 0 && tally->fit_count >= tally->misfit_count) {
            job_note(survey->job, survey->file, "column %s is text because of \"%s\" on line %ju",
                     survey->job->columns.items[column].name, cause->text, (uintmax_t)cause->line);
            return true;
        }
    }
    return false;
}

static bool explain_nulls(const struct file_survey *survey, uint32_t column) {
    const char *marker = survey->columns[column].null_marker;
    if (marker != NULL)
        job_note(survey->job, survey->file, "column %s is read so that %s is NULL",
                 survey->job->columns.items[column].name, marker);
    return marker != NULL;
}

static void infer_column(const struct file_survey *surveys, uint32_t count, uint32_t index,
                         struct load_column *column) {
    column->type = infer_type(surveys, count, index);
    column->takes_null_markers = column->type.id != TYPE_TEXT;
    for (uint32_t i = 0; i < count; i++)
        if (column->takes_null_markers ? explain_nulls(&surveys[i], index)
                                       : explain_text(&surveys[i], index))
            return;
}

int survey_run(struct load_job *job, struct error *err) {
    uint32_t count = 0;
    struct file_survey *surveys = ARENA_ARRAY(&job->arena, struct file_survey, job->files.count);
    job_begin_pass(job, "Reading");
    job->is_surveyed = true;
    ARRAY_FOR_EACH (file, &job->files)
        if (file->columns != NULL)
            PROPAGATE(survey_file(job, file, UINT64_MAX, &surveys[count++], err));
    for (uint32_t column = 0; column < job->columns.count; column++) {
        if (job->columns.items[column].type.id == TYPE_UNKNOWN)
            infer_column(surveys, count, column, &job->columns.items[column]);
        for (uint32_t i = 0; i < count; i++)
            PROPAGATE(settle_column(&surveys[i], column, err));
    }
    for (uint32_t i = 0; i < count; i++)
        if (surveys[i].totals_line != 0)
            job_note(job, surveys[i].file, "line %ju looks like totals, but is taken as a row",
                     (uintmax_t)surveys[i].totals_line);
    return 0;
}
