/* client/load/records.h: splits delimited text into records and fields. */
#pragma once

#include "base/array.h"
#include "client/load/source.h"

struct dialect {
    char separator;
    char quote;        /* 0 if quotes are data. It is special only at the start of a field. */
    char newline;      /* '\n', which may follow a '\r'; or '\r'. */
    bool skips_spaces; /* Those that follow a separator. */
};

struct field {
    const char *text; /* Without its quotes. */
    uint32_t size;
    bool was_quoted;
};

enum record_fault { RECORD_SOUND, RECORD_OPEN_QUOTE, RECORD_TEXT_AFTER_QUOTE };

/* {0} is ready for record_split, and its texts last until the next. */
struct record {
    const char *text; /* As in the file, without the line break. */
    size_t size;
    ARRAY(struct field) fields;
    uint64_t line;         /* Where it starts, from 1. */
    uint32_t inner_breaks; /* Line breaks inside its quotes. */
    /* No field is quoted or holds what COPY would have to escape, and this many are empty. */
    bool is_plain;
    uint32_t empty_count;
    enum record_fault fault;
    struct arena unquoted;
};

/* Splits the first record of the text, which is padded and not empty. Returns the bytes that it
 * took; or 0 if it goes on past them and is_last is false. */
size_t record_split(struct record *record, struct dialect dialect, const char *text, size_t size,
                    bool is_last);
/* True if it holds nothing but separators and spaces. */
bool record_is_blank(const struct record *record);
void record_release(struct record *record);

static inline bool record_was_skimmed(const struct record *record) {
    return record->fields.count == 0;
}

static inline bool field_equals(struct field field, const char *text) {
    return field.size == strlen(text) && memcmp(field.text, text, field.size) == 0;
}
/* Without the spaces, tabs and no-break spaces at its ends. */
struct field field_trim(struct field field);

/* A line that has no empty field and nothing that COPY would have to escape can be handed out
 * unsplit, which takes a fraction of the time. */
enum skimming {
    SKIM_NOTHING,
    SKIM_SEPARATED,
    SKIM_TERMINATED, /* A separator follows the last field too. */
};

struct record_reader {
    struct source *source; /* Borrowed. */
    struct dialect dialect;
    struct buffer text;
    enum skimming skimming;
    size_t next;
    size_t plain_end; /* Up to here, lines may be skimmed. */
    uint64_t next_line;
    bool at_end;
    struct record record;
};

/* Reads the first stretch of text, and steps over a byte-order mark. The reader is closed even
 * after an error. */
MUST_CHECK int records_open(struct record_reader *reader, struct source *source,
                            struct dialect dialect, struct error *err);
/* *out is NULL at the end, and otherwise lasts until the next call. */
MUST_CHECK int records_next(struct record_reader *reader, const struct record **out,
                            struct error *err);
void records_close(struct record_reader *reader);
