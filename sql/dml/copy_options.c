#include "sql/dml/copy_options.h"

#include <ctype.h>
#include <strings.h>

#include "sql/ddl/options.h"

enum option {
    OPTION_FORMAT,
    OPTION_FREEZE,
    OPTION_DELIMITER,
    OPTION_NULL,
    OPTION_HEADER,
    OPTION_QUOTE,
    OPTION_ESCAPE,
    OPTION_FORCE_QUOTE,
    OPTION_FORCE_NOT_NULL,
    OPTION_FORCE_NULL,
    OPTION_ENCODING,
    OPTION_COUNT,
};

static const struct {
    const char *name;
    const char *csv_phrase; /* How messages name it, if it is only for CSV. */
    bool is_boolean;
} option_rules[OPTION_COUNT] = {
    [OPTION_FORMAT] = {.name = "format"},
    [OPTION_FREEZE] = {.name = "freeze", .is_boolean = true},
    [OPTION_DELIMITER] = {.name = "delimiter"},
    [OPTION_NULL] = {.name = "null"},
    [OPTION_HEADER] = {.name = "header", .is_boolean = true},
    [OPTION_QUOTE] = {.name = "quote", .csv_phrase = "quote"},
    [OPTION_ESCAPE] = {.name = "escape", .csv_phrase = "escape"},
    [OPTION_FORCE_QUOTE] = {.name = "force_quote", .csv_phrase = "force quote"},
    [OPTION_FORCE_NOT_NULL] = {.name = "force_not_null", .csv_phrase = "force not null"},
    [OPTION_FORCE_NULL] = {.name = "force_null", .csv_phrase = "force null"},
    [OPTION_ENCODING] = {.name = "encoding"},
};

/* PostgreSQL's names, without case or punctuation, and iconv's. */
static const struct {
    const char *name, *iconv_name;
} encodings[] = {
    {"utf8", NULL},
    {"unicode", NULL},
    {"sqlascii", NULL},
    {"latin1", "ISO-8859-1"},
    {"iso88591", "ISO-8859-1"},
    {"latin2", "ISO-8859-2"},
    {"latin9", "ISO-8859-15"},
    {"iso885915", "ISO-8859-15"},
    {"win1250", "CP1250"},
    {"win1251", "CP1251"},
    {"win1252", "CP1252"},
    {"windows1252", "CP1252"},
    {"koi8r", "KOI8-R"},
};

struct options {
    const PgQuery__DefElem *given[OPTION_COUNT];
    bool is_from;
    struct arena *arena;
    struct copy_format *format;
};

static int collect(struct options *options, const PgQuery__DefElem *given, struct error *err) {
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (strcmp(given->defname, option_rules[option].name) != 0)
            continue;
        if (options->given[option])
            return FAIL_AT(err, given->location, SQLSTATE_SYNTAX_ERROR,
                           "conflicting or redundant options");
        if (!given->arg && !option_rules[option].is_boolean)
            return FAIL(err, SQLSTATE_SYNTAX_ERROR, "%s requires a parameter", given->defname);
        options->given[option] = given;
        return 0;
    }
    return FAIL_AT(err, given->location, SQLSTATE_SYNTAX_ERROR, "option \"%s\" not recognized",
                   given->defname);
}

static const char *text_or(const struct options *options, enum option option, const char *usual) {
    const PgQuery__DefElem *given = options->given[option];
    return given ? option_text(given->arg, options->arena) : usual;
}

static int read_format(struct options *options, struct error *err) {
    const char *name = text_or(options, OPTION_FORMAT, "text");
    options->format->is_csv = strcmp(name, "csv") == 0;
    options->format->is_binary = strcmp(name, "binary") == 0;
    if (options->format->is_binary &&
        (options->given[OPTION_DELIMITER] || options->given[OPTION_NULL]))
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "cannot specify %s in BINARY mode",
                    options->given[OPTION_DELIMITER] ? "DELIMITER" : "NULL");
    if (!options->format->is_csv && !options->format->is_binary && strcmp(name, "text") != 0)
        return FAIL_AT(err, options->given[OPTION_FORMAT]->location, SQLSTATE_INVALID_PARAMETER,
                       "COPY format \"%s\" not recognized", name);
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (options->given[option] && option_rules[option].csv_phrase && !options->format->is_csv)
            return FAIL(err, SQLSTATE_UNSUPPORTED, "COPY %s available only in CSV mode",
                        option_rules[option].csv_phrase);
    return 0;
}

static int read_character(const struct options *options, enum option option, char usual, char *out,
                          struct error *err) {
    const char *text = text_or(options, option, (char[]){usual, '\0'});
    if (strlen(text) != 1)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "COPY %s must be a single one-byte character",
                    option_rules[option].name);
    *out = text[0];
    return 0;
}

static int check_characters(const struct copy_format *format, struct error *err) {
    if (format->delimiter == '\n' || format->delimiter == '\r')
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "COPY delimiter cannot be newline or carriage return");
    if (strpbrk(format->null_text, "\r\n"))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                    "COPY null representation cannot use newline or carriage return");
    if (!format->is_csv && strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", format->delimiter))
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "COPY delimiter cannot be \"%c\"",
                    format->delimiter);
    if (format->is_csv && format->delimiter == format->quote)
        return FAIL(err, SQLSTATE_INVALID_PARAMETER, "COPY delimiter and quote must be different");
    if (format->quote == '\n' || format->quote == '\r')
        return FAIL_UNSUPPORTED(err, -1, "a line break as the COPY quote");
    if (strchr(format->null_text, format->delimiter))
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "COPY delimiter must not appear in the NULL specification");
    if (format->is_csv && strchr(format->null_text, format->quote))
        return FAIL(err, SQLSTATE_UNSUPPORTED,
                    "CSV quote character must not appear in the NULL specification");
    return 0;
}

static int read_boolean(const struct options *options, enum option option, bool *out,
                        struct error *err) {
    const PgQuery__DefElem *given = options->given[option];
    *out = false;
    if (given && option_boolean(given, options->arena, out, err) != 0)
        return FAIL(err, SQLSTATE_SYNTAX_ERROR, "%s requires a Boolean value", given->defname);
    return 0;
}

static int read_header(const struct options *options, struct error *err) {
    bool is_present;
    if (strcasecmp(text_or(options, OPTION_HEADER, ""), "match") == 0) {
        options->format->header = COPY_HEADER_MATCH;
        return options->is_from
                   ? 0
                   : FAIL(err, SQLSTATE_UNSUPPORTED, "cannot use \"match\" with HEADER in COPY TO");
    }
    PROPAGATE(read_boolean(options, OPTION_HEADER, &is_present, err));
    options->format->header = is_present ? COPY_HEADER_PRESENT : COPY_HEADER_NONE;
    return 0;
}

static int read_encoding(const struct options *options, struct error *err) {
    const char *written = text_or(options, OPTION_ENCODING, "utf8");
    char *name = arena_string(options->arena, written), *end = name;
    for (const char *next = written; *next; next++)
        if (isalnum((uint8_t)*next))
            *end++ = (char)tolower((uint8_t)*next);
    *end = '\0';
    for (size_t i = 0; i < ARRAY_COUNT(encodings); i++) {
        if (strcmp(encodings[i].name, name) == 0) {
            options->format->encoding = options->format->is_binary ? NULL : encodings[i].iconv_name;
            return 0;
        }
    }
    return FAIL(err, SQLSTATE_UNSUPPORTED, "COPY %s encoding \"%s\" is not supported",
                options->is_from ? "from" : "to", written);
}

static void force(struct copy_column *column, enum option option) {
    column->force_quote |= option == OPTION_FORCE_QUOTE;
    column->force_not_null |= option == OPTION_FORCE_NOT_NULL;
    column->force_null |= option == OPTION_FORCE_NULL;
}

static int read_forced_columns(const struct options *options, enum option option,
                               struct error *err) {
    const PgQuery__DefElem *given = options->given[option];
    if (!given)
        return 0;
    if (options->is_from == (option == OPTION_FORCE_QUOTE))
        return FAIL(err, SQLSTATE_UNSUPPORTED, "COPY %s only available using COPY %s",
                    option_rules[option].csv_phrase, options->is_from ? "TO" : "FROM");
    if (option == OPTION_FORCE_QUOTE && NODE_IS(given->arg, A_STAR)) {
        ARRAY_FOR_EACH (column, &options->format->columns)
            force(column, option);
        return 0;
    }
    if (!NODE_IS(given->arg, LIST))
        return FAIL_AT(err, given->location, SQLSTATE_INVALID_PARAMETER,
                       "argument to option \"%s\" must be a list of column names", given->defname);
    for (size_t i = 0; i < given->arg->list->n_items; i++) {
        const char *name = option_text(given->arg->list->items[i], options->arena);
        struct copy_column *named = NULL;
        ARRAY_FOR_EACH (column, &options->format->columns)
            named = strcmp(column->name, name) == 0 ? column : named;
        if (!named)
            return FAIL(err, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "%s column \"%s\" not referenced by COPY", given->defname, name);
        force(named, option);
    }
    return 0;
}

int copy_read_options(const PgQuery__CopyStmt *statement, struct arena *arena,
                      struct copy_format *format, struct error *err) {
    struct options options = {.is_from = statement->is_from, .arena = arena, .format = format};
    bool freezes; /* A physical hint, which is only checked. */
    if (statement->is_program || statement->filename[0] != '\0') {
        error_set(err, SQLSTATE_UNSUPPORTED, "COPY with a file or a program is not supported");
        error_hint(err, "Use psql's \\copy, or omega load.");
        return -1;
    }
    for (size_t i = 0; i < statement->n_options; i++)
        PROPAGATE(collect(&options, statement->options[i]->def_elem, err));
    PROPAGATE(read_format(&options, err));
    PROPAGATE(read_boolean(&options, OPTION_FREEZE, &freezes, err));
    PROPAGATE(read_header(&options, err));
    if (format->is_binary && format->header != COPY_HEADER_NONE)
        return FAIL(err, SQLSTATE_UNSUPPORTED, "cannot specify HEADER in BINARY mode");
    PROPAGATE(read_encoding(&options, err));
    PROPAGATE(read_character(&options, OPTION_DELIMITER, format->is_csv ? ',' : '\t',
                             &format->delimiter, err));
    PROPAGATE(read_character(&options, OPTION_QUOTE, '"', &format->quote, err));
    PROPAGATE(read_character(&options, OPTION_ESCAPE, format->quote, &format->escape, err));
    format->null_text = text_or(&options, OPTION_NULL, format->is_csv ? "" : "\\N");
    format->null_size = strlen(format->null_text);
    PROPAGATE(check_characters(format, err));
    for (enum option option = OPTION_FORCE_QUOTE; option <= OPTION_FORCE_NULL; option++)
        PROPAGATE(read_forced_columns(&options, option, err));
    return 0;
}
