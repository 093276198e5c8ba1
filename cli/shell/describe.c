/* \d and its kin, from pg_catalog. */
#include "cli/shell/shell.h"

#include <ctype.h>

#include "client/connection.h"

#define RELATIONS "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
#define KIND_NAME                                                                      \
    "CASE c.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'i' THEN 'index' " \
    "ELSE 'sequence' END"

/* As in SQL, a name loses its case unless it is in double quotes. */
static const char *unquote_name(struct arena *arena, const char *typed) {
    char *name = arena_string(arena, typed), *next = name;
    for (bool is_quoted = false; *typed != '\0'; typed++) {
        if (*typed != '"')
            *next++ = is_quoted || !isascii(*typed) ? *typed : (char)tolower(*typed);
        else if (is_quoted && typed[1] == '"')
            *next++ = *typed++;
        else
            is_quoted = !is_quoted;
    }
    *next = '\0';
    return name;
}

static const char *like_pattern(struct arena *arena, const char *typed) {
    struct buffer like = {0};
    for (const char *next = unquote_name(arena, typed); *next != '\0'; next++) {
        if (strchr("%_\\", *next) != NULL)
            buffer_u8(&like, '\\');
        buffer_u8(&like, (uint8_t)(*next == '*' ? '%' : *next == '?' ? '_' : *next));
    }
    const char *quoted = quote_text(arena, buffer_terminate(&like));
    buffer_release(&like);
    return quoted;
}

static const char *condition_for(struct arena *arena, const char *pattern) {
    if (strchr(pattern, '.') != NULL)
        return arena_format(arena, "n.nspname || '.' || c.relname LIKE %s",
                            like_pattern(arena, pattern));
    if (pattern[0] == '\0')
        return "pg_table_is_visible(c.oid) AND n.nspname <> 'pg_catalog'";
    return arena_format(arena, "pg_table_is_visible(c.oid) AND c.relname LIKE %s",
                        like_pattern(arena, pattern));
}

/* Prints nothing for an empty result. The title may be NULL. */
static int print_query(struct shell *shell, const char *title, const char *sql, int *row_count,
                       FILE *file, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(shell->connection, sql, &result, err));
    *row_count = PQntuples(result);
    if (*row_count > 0 && shell->screen.format != FORMAT_TABLE) {
        print_rows(&shell->screen, result, file);
    } else if (*row_count > 0) {
        if (title != NULL)
            fprintf(file, "%s\n", title);
        print_table(&shell->screen, result, file);
        fputc('\n', file);
    }
    PQclear(result);
    return 0;
}

int describe_list(struct shell *shell, const char *kinds, const char *pattern, FILE *file,
                  struct error *err) {
    struct arena arena = {0};
    int count = 0;
    int rc = print_query(shell, NULL,
                         arena_format(&arena,
                                      "SELECT n.nspname AS schema, c.relname AS name, " KIND_NAME
                                      " AS type FROM " RELATIONS
                                      " WHERE c.relkind IN (%s) AND %s ORDER BY 1, 2",
                                      kinds, condition_for(&arena, pattern)),
                         &count, file, err);
    if (rc == 0 && count == 0)
        fputs("There are none.\n", stderr);
    arena_release(&arena);
    return rc;
}

int describe_schemas(struct shell *shell, FILE *file, struct error *err) {
    return print_query(shell, NULL,
                       "SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner "
                       "FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' ORDER BY 1",
                       &(int){0}, file, err);
}

int describe_roles(struct shell *shell, FILE *file, struct error *err) {
    return print_query(shell, NULL,
                       "SELECT rolname AS name, rolcanlogin AS login, rolsuper AS superuser, "
                       "(SELECT string_agg(pg_get_userbyid(roleid)::text, ', ') "
                       "FROM pg_auth_members WHERE member = r.oid) AS member_of "
                       "FROM pg_roles r ORDER BY 1",
                       &(int){0}, file, err);
}

/* $1 stands for the oid of the table. */
static const char *const table_parts[] = {
    "SELECT attname AS column, format_type(atttypid, atttypmod) AS type, "
    "CASE WHEN attnotnull THEN 'not null' END AS nullable, "
    "CASE WHEN attidentity IN ('a', 'd') THEN 'identity' ELSE pg_get_expr(adbin, adrelid) END "
    "AS default FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum "
    "WHERE attnum > 0 AND NOT attisdropped AND attrelid = $1 ORDER BY attnum",

    "SELECT conname AS constraint, pg_get_constraintdef(oid, true) AS definition "
    "FROM pg_constraint WHERE conrelid = $1 ORDER BY 1",

    "SELECT relname AS index, pg_get_indexdef(indexrelid, 0, true) AS definition "
    "FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = $1 "
    "AND indexrelid NOT IN (SELECT conindid FROM pg_constraint) ORDER BY 1",

    "SELECT pg_get_viewdef(oid, true) AS definition FROM pg_class "
    "WHERE relkind = 'v' AND oid = $1 AND pg_get_viewdef(oid, true) <> ''",

    "SELECT array_to_string(reloptions, ', ') AS options FROM pg_class "
    "WHERE reloptions IS NOT NULL AND oid = $1",
};

static int describe_table(struct shell *shell, const char *oid, const char *title,
                          struct arena *arena, FILE *file, struct error *err) {
    for (size_t i = 0; i < ARRAY_COUNT(table_parts); i++) {
        const char *part = table_parts[i], *mark = strstr(part, "$1");
        const char *sql =
            arena_format(arena, "%.*s%s%s", (int)(mark - part), part, oid, mark + strlen("$1"));
        int count = 0;
        PROPAGATE(print_query(shell, i == 0 ? title : NULL, sql, &count, file, err));
    }
    return 0;
}

int describe_tables(struct shell *shell, const char *pattern, FILE *file, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    PGresult *found = NULL;
    TRY(connection_query(shell->connection,
                         arena_format(&arena,
                                      "SELECT c.oid, " KIND_NAME " || ' ' || n.nspname || '.' || "
                                      "c.relname FROM " RELATIONS
                                      " WHERE c.relkind IN ('r', 'v') AND %s ORDER BY 2",
                                      condition_for(&arena, pattern)),
                         &found, err));
    if (PQntuples(found) == 0)
        TRY(FAIL(err, SQLSTATE_UNDEFINED_TABLE, "no table or view matches %s", pattern));
    for (int row = 0; row < PQntuples(found); row++)
        TRY(describe_table(shell, PQgetvalue(found, row, 0), PQgetvalue(found, row, 1), &arena,
                           file, err));
out:
    PQclear(found);
    arena_release(&arena);
    return rc;
}
