#include "client/load/job.h"

#include <ctype.h>
#include <sys/stat.h>

#include "client/connection.h"

#define MAX_FAILOVERS 3
#define CLASS_DATA "22"
#define CLASS_CONSTRAINT "23"

static bool error_in_class(const struct error *err, const char *class) {
    return strncmp(err->sqlstate, class, strlen(class)) == 0;
}

/* As in SQL, a plain name loses its case and one in quotes keeps it. Any other is taken whole. */
static const char *quote_table(struct arena *arena, const char *name) {
    size_t size = strlen(name);
    if (size > 2 && name[0] == '"' && strchr(name + 1, '"') == name + size - 1)
        return name;
    char *folded = arena_string(arena, name);
    for (char *next = folded; *next != '\0'; next++) {
        if (isascii(*next) && !isalnum(*next) && *next != '_' && *next != '.')
            return quote_name(arena, name);
        *next = (char)tolower(*next);
    }
    const char *first = quote_name(arena, strsep(&folded, "."));
    return folded != NULL ? arena_format(arena, "%s.%s", first, quote_name(arena, folded)) : first;
}

static int describe_table(struct load_job *job, struct error *err) {
    PGresult *result = NULL;
    if (connection_query(job->connection,
                         arena_format(&job->arena, "SELECT * FROM %s LIMIT 0", job->table), &result,
                         err) != 0) {
        if (!error_is(err, SQLSTATE_UNDEFINED_TABLE))
            return -1;
        error_hint(err, "Create it first, or pass --create.");
        return job->options->create ? 0 : -1;
    }
    for (int i = 0; i < PQnfields(result); i++)
        ARRAY_PUSH(&job->arena, &job->all,
                   {arena_string(&job->arena, PQfname(result, i)),
                    {type_by_oid(PQftype(result, i)), PQfmod(result, i)},
                    false});
    PQclear(result);
    return 0;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int open_files(struct load_job *job, struct error *err) {
    const struct load_options *options = job->options;
    for (uint32_t i = 0; i < options->path_count; i++) {
        if (options->rejects_path != NULL && is_same_file(options->rejects_path, options->paths[i]))
            return FAIL(err, SQLSTATE_INVALID_PARAMETER, "--rejects would overwrite %s",
                        options->paths[i]);
        ARRAY_PUSH(&job->arena, &job->files, {0});
        struct load_file *file = &job->files.items[i];
        PROPAGATE(source_open(&file->source, options->paths[i], options->encoding, err));
        PROPAGATE(layout_detect(job, file, err));
    }
    return 0;
}

static const char *create_statement(struct load_job *job) {
    struct buffer sql = {0};
    buffer_format(&sql, "CREATE TABLE %s (", job->table);
    ARRAY_FOR_EACH (column, &job->columns)
        buffer_format(&sql, "%s%s %s", column > job->columns.items ? ", " : "",
                      quote_name(&job->arena, column->name),
                      type_format(column->type, &job->arena));
    buffer_text(&sql, ")");
    const char *text = arena_string(&job->arena, buffer_terminate(&sql));
    buffer_release(&sql);
    return text;
}

/* A new table is made in the same transaction, so a failed load leaves none. */
static int create_and_send(struct load_job *job, struct send_outcome *outcome, struct error *err) {
    int rc = 0;
    const char *statement = create_statement(job);
    *outcome = (struct send_outcome){0};
    TRY(connection_run(job->connection, "BEGIN", err));
    TRY(connection_run(job->connection, statement, err));
    rc = send_files(job, outcome, err);
    outcome->may_have_committed = false;
    if (rc != 0)
        goto out;
    rc = connection_run(job->connection, "COMMIT", err);
    outcome->may_have_committed = rc != 0 && connection_left_doubt(err);
    if (rc == 0)
        job_note(job, NULL, "%s", statement);
out:
    if (rc != 0)
        PQclear(PQexec(job->connection, "ROLLBACK"));
    return rc;
}

static void add_refusal(struct load_job *job, const struct refusal *refusal) {
    ARRAY_PUSH(&job->arena, &job->refusals, *refusal);
    struct refusal *place = &job->refusals.items[job->refusals.count - 1];
    for (; place > job->refusals.items &&
           (place[-1].file != refusal->file ? place[-1].file > refusal->file
                                            : place[-1].line > refusal->line);
         place--)
        place[0] = place[-1];
    *place = *refusal;
}

static int reconnect(struct load_job *job, const struct error *cause, struct error *err) {
    job_note(job, NULL, "Nothing was loaded (%s); trying again.", cause->message);
    PQfinish(job->connection);
    job->connection = NULL;
    return connection_open(job->options->target, &job->connection, err);
}

static void add_advice(const struct load_job *job, const struct send_outcome *outcome,
                       struct error *err) {
    const struct refusal *refusal = &outcome->refusal;
    if (outcome->may_have_committed)
        error_hint(err, "The load may or may not have committed: count the table's rows.");
    else if (error_is(err, SQLSTATE_INVALID_ENCODING) && strstr(err->message, ": 0x00") != NULL)
        error_hint(err, "Text cannot hold a zero byte. --rejects FILE sets such rows aside; for a "
                        "file in UTF-16, pass --encoding UTF-16.");
    else if (error_is(err, SQLSTATE_INVALID_ENCODING))
        error_hint(err, ENCODING_HINT);
    else if (refusal->file != NULL && refusal->line == 1 && error_in_class(err, CLASS_DATA))
        error_hint(err, "If this line is a header with other names than the table's, pass "
                        "--header ignore.");
    else if (refusal->file != NULL && err->hint[0] == '\0' && job->options->rejects_path == NULL)
        error_hint(err, "Nothing was loaded. --rejects FILE sets bad rows aside, and --null TEXT "
                        "names a text that means NULL.");
}

/* Every attempt is all or nothing, so one that certainly failed can be followed by another. */
static int send_until_done(struct load_job *job, bool creates, struct load_result *out,
                           struct error *err) {
    struct send_outcome outcome;
    for (uint32_t failovers = 0;
         (creates ? create_and_send(job, &outcome, err) : send_files(job, &outcome, err)) != 0;) {
        struct error cause = *err;
        bool is_lost = PQstatus(job->connection) != CONNECTION_OK ||
                       error_is(err, SQLSTATE_SERIALIZATION_FAILURE);
        bool is_bad_value = error_in_class(err, CLASS_DATA);
        if (is_lost && !outcome.may_have_committed && failovers++ < MAX_FAILOVERS) {
            PROPAGATE(reconnect(job, &cause, err));
        } else if (is_bad_value && !job->is_surveyed && !error_is(err, SQLSTATE_BAD_COPY_FORMAT) &&
                   !error_is(err, SQLSTATE_INVALID_ENCODING)) {
            PROPAGATE(survey_run(job, err));
        } else if (job->options->rejects_path != NULL && outcome.refusal.file != NULL &&
                   (is_bad_value || error_in_class(err, CLASS_CONSTRAINT))) {
            add_refusal(job, &outcome.refusal);
        } else {
            add_advice(job, &outcome, err);
            return -1;
        }
    }
    *out = outcome.result;
    return 0;
}

static int run_job(struct load_job *job, struct load_result *out, struct error *err) {
    PROPAGATE(connection_open(job->options->target, &job->connection, err));
    PROPAGATE(describe_table(job, err));
    bool creates = job->all.count == 0;
    PROPAGATE(open_files(job, err));
    if (job->columns.count == 0)
        return creates
                   ? FAIL(err, SQLSTATE_BAD_COPY_FORMAT, "there are no rows to make a table from")
                   : 0;
    bool needs_survey = creates || job->options->rejects_path != NULL;
    if (!needs_survey)
        PROPAGATE(survey_is_needed(job, &needs_survey, err));
    if (needs_survey)
        PROPAGATE(survey_run(job, err));
    return send_until_done(job, creates, out, err);
}

int load_run(const struct load_options *options, struct load_result *out, struct error *err) {
    struct load_job job = {.options = options};
    job.table = quote_table(&job.arena, options->table);
    *out = (struct load_result){0};
    int rc = run_job(&job, out, err);
    progress_end(&job.progress);
    ARRAY_FOR_EACH (file, &job.files)
        source_close(&file->source);
    PQfinish(job.connection);
    arena_release(&job.arena);
    return rc;
}
