/* client/load/job.h: what the steps of one load share. One thread runs them all. */
#pragma once

#include <libpq-fe.h>
#include <stdio.h>

#include "client/load/load.h"
#include "client/load/notation.h"
#include "client/progress.h"
#include "types/type.h"

/* How much of a value a message shows. */
#define SHOWN_BYTES 60
#define SHOWN(field) (int)MIN((field).size, SHOWN_BYTES), (field).text
#define ENCODING_HINT \
    "Name the file's encoding, as in --encoding windows-1252 or --encoding UTF-16."

struct load_column {
    const char *name;
    struct type type;        /* TYPE_UNKNOWN until --create has inferred it. */
    bool takes_null_markers; /* It was inferred, and is not text. */
};

struct load_columns {
    ARRAY_FIELDS(struct load_column);
};

/* Where a file has one of the load's columns, and how it writes it. */
struct file_column {
    uint32_t field;
    const struct notation *notation; /* NULL if its values go to the server as they are. */
    uint32_t reading;
};

struct load_file {
    struct source source;
    struct dialect dialect;
    bool is_tbl;                 /* So a program wrote it, and its first rows speak for the rest. */
    uint64_t header_line;        /* Rows come after it; 0 if there is no header. */
    const char *header;          /* As it is written, or NULL. */
    uint32_t header_width;       /* Its fields, or 0. */
    uint32_t width;              /* The fields of a row, with empty ones that trail it. */
    uint32_t used_width;         /* Without those. */
    bool is_padded;              /* A row may have fewer. */
    struct file_column *columns; /* One for each column of the load; NULL if the file is empty. */
};

/* A row that the server refused, to be set aside in the next attempt. */
struct refusal {
    const struct load_file *file;
    uint64_t line;
    struct error reason;
};

struct load_job {
    const struct load_options *options;
    struct arena arena;
    PGconn *connection;
    const char *table;           /* Quoted. */
    struct load_columns all;     /* Of the table; none if it is to be created. */
    struct load_columns columns; /* Those that the files have. */
    ARRAY(struct load_file) files;
    bool is_surveyed; /* Until then, values are taken to be spelled as PostgreSQL spells them. */
    ARRAY(struct refusal) refusals; /* In the order of the rows. */
    struct progress progress;
    uint64_t bytes_before; /* Of the files that this pass has finished. */
};

/* job.c */
/* Tells the user what was chosen. */
PRINTF_LIKE(3)
void job_note(struct load_job *job, const struct load_file *file, const char *format, ...);
/* Puts the place before the error's message. column may be NULL. Returns -1. */
int job_locate(struct error *err, const struct load_file *file, uint64_t line, const char *column);
/* Starts the progress bar for a pass over all files. */
void job_begin_pass(struct load_job *job, const char *label);
struct row_visit {
    int (*visit)(void *context, const struct record *record, struct error *err);
    void *context;
    uint64_t limit;
    enum skimming skimming;
};
/* Visits the rows of a file: not its title, its header or its empty rows. */
MUST_CHECK int job_visit_rows(struct load_job *job, struct load_file *file, struct row_visit visit,
                              struct error *err);
/* Whether its quotes are sound and it has the right number of fields. */
bool record_fits_file(const struct record *record, const struct load_file *file);
bool field_is_null(const struct load_options *options, struct field field, enum type_id type);
/* What programs write for a missing value, such as NA, if the field is that; or NULL. */
const char *field_null_marker(struct field field);
/* Empty past the record's end. */
static inline struct field record_field(const struct record *record, uint32_t index) {
    return index < record->fields.count ? record->fields.items[index] : (struct field){.text = ""};
}
/* NULL for a type that is neither a number nor a date. */
const struct notation *notation_of_type(enum type_id type);

/* layout.c: finding a file's separator, its header and its columns. The first file
 * that is not empty sets job->columns. */
MUST_CHECK int layout_detect(struct load_job *job, struct load_file *file, struct error *err);

/* survey.c */
/* Whether the first rows of some file already call for a survey. */
MUST_CHECK int survey_is_needed(struct load_job *job, bool *out, struct error *err);
/* Reads every file, and settles how it spells each column. Infers the types that are unknown. */
MUST_CHECK int survey_run(struct load_job *job, struct error *err);

/* send.c */
struct send_outcome {
    struct load_result result;
    bool may_have_committed; /* The server had every row, and gave no answer. */
    struct refusal refusal;  /* The row that the server named, if file is not NULL. */
};
/* One attempt. Before the survey, a date in another spelling gives SQLSTATE_INVALID_TEXT. */
MUST_CHECK int send_files(struct load_job *job, struct send_outcome *out, struct error *err);
