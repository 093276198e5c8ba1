/* What Tab offers depends on the word before: a table after FROM, a file after \i, and otherwise
 * the columns of the tables that the statement names, and keywords. */
#include "cli/shell/shell.h"

#include <ctype.h>
#include <readline/readline.h>

#include "base/array.h"
#include "client/display.h"

#define WORD_BREAKS " \t\n,;()[]=<>+-*/%|:'"

#define NAMES_QUERY                                                                            \
    "SELECT quote_ident(nspname), quote_ident(relname), quote_ident(attname) FROM pg_class c " \
    "JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid "       \
    "WHERE relkind IN ('r', 'v') AND attnum > 0 AND NOT attisdropped "                         \
    "AND nspname !~ '^(pg_|information_schema$)'"

static const char statement_words[] =
    "ALTER ANALYZE BEGIN CALL COMMIT COPY CREATE DELETE DROP EXPLAIN GRANT INSERT PREPARE RELEASE "
    "RESET REVOKE ROLLBACK SAVEPOINT SELECT SET SHOW TRUNCATE UPDATE VACUUM VALUES WITH";
static const char other_words[] =
    "ADD ALL ANALYZE AND ANY AS ASC AVG BETWEEN BIGINT BOOLEAN BY CASCADE CASE CAST CHECK COALESCE "
    "COLUMN COMMITTED CONFLICT CONSTRAINT COUNT CROSS DATE DEFAULT DESC DISTINCT DOUBLE ELSE END "
    "EXCEPT EXISTS EXTRACT FALSE FILTER FOREIGN FROM FULL GROUP HAVING ILIKE IN INDEX INNER "
    "INTEGER INTERSECT INTERVAL INTO IS ISOLATION JOIN KEY LEFT LEVEL LIKE LIMIT MAX MIN NOT NULL "
    "NUMERIC OFFSET ON OR ORDER OUTER OVER PARTITION PRECISION PRIMARY READ RECURSIVE REFERENCES "
    "RENAME REPEATABLE RETURNING RIGHT ROLE SELECT SEQUENCE SERIALIZABLE SET SUM TABLE TEXT THEN "
    "TIMESTAMP TRANSACTION TRUE UNION UNIQUE USING VALUES VARCHAR VIEW WHEN WHERE WITH";
static const char words_before_tables[] =
    "FROM JOIN INTO UPDATE TABLE TRUNCATE COPY REFERENCES \\d \\dt \\dv \\skew \\copy";
static const char words_before_files[] = "\\i \\o";

/* readline's callbacks take no argument. */
static struct {
    struct shell *shell;
    struct buffer *entry;
    struct arena arena;
    const char *typed;
    ARRAY(const char *) offers;
    uint32_t next_offer;
} completion;

static bool is_word_byte(char byte) {
    return isalnum((uint8_t)byte) || byte == '_' || !isascii(byte);
}

static bool has_word(const char *text, const char *word) {
    size_t size = strlen(word);
    for (const char *at = text; size > 0 && (at = strcasestr(at, word)) != NULL; at++)
        if ((at == text || (!is_word_byte(at[-1]) && at[-1] != '\\')) && !is_word_byte(at[size]))
            return true;
    return false;
}

/* A name with control characters would reach the terminal raw. */
static void offer(const char *text) {
    struct buffer escaped = {0};
    display_escape(&escaped, text, strlen(text), "");
    if (strncasecmp(text, completion.typed, strlen(completion.typed)) == 0 &&
        strcmp(buffer_terminate(&escaped), text) == 0)
        ARRAY_PUSH(&completion.arena, &completion.offers, text);
    buffer_release(&escaped);
}

/* In the case in which they were begun. */
static void offer_keywords(const char *words) {
    char *rest = arena_string(&completion.arena, words);
    for (char *next = rest; *next != '\0' && islower((uint8_t)completion.typed[0]); next++)
        *next = (char)tolower(*next);
    while (rest != NULL)
        offer(strsep(&rest, " "));
}

static const char *table_at(const PGresult *names, int row) {
    const char *schema = PQgetvalue(names, row, 0), *table = PQgetvalue(names, row, 1);
    return strcmp(schema, "public") == 0 ? arena_string(&completion.arena, table)
                                         : arena_format(&completion.arena, "%s.%s", schema, table);
}

/* Before any table is named, as in a select list, the columns of all the user's tables. */
static void offer_columns(const PGresult *names, const char *statement) {
    bool names_table = false;
    for (int row = 0; row < PQntuples(names); row++)
        names_table |= has_word(statement, table_at(names, row));
    const char *dot = strrchr(completion.typed, '.');
    int qualifier_size = dot != NULL ? (int)(dot + 1 - completion.typed) : 0;
    for (int row = 0; row < PQntuples(names); row++)
        if (names_table ? has_word(statement, table_at(names, row))
                        : strcmp(PQgetvalue(names, row, 0), "public") == 0)
            offer(arena_format(&completion.arena, "%.*s%s", qualifier_size, completion.typed,
                               PQgetvalue(names, row, 2)));
}

static void offer_names(bool wants_table) {
    PGresult *names = PQexec(shell_observer(completion.shell), NAMES_QUERY);
    for (int row = 0; wants_table && row < PQntuples(names); row++)
        offer(table_at(names, row));
    if (!wants_table)
        offer_columns(names, arena_format(&completion.arena, "%s\n%s",
                                          buffer_terminate(completion.entry), rl_line_buffer));
    PQclear(names);
}

/* "" at the start of a statement. */
static const char *word_before(int start) {
    char *text = arena_format(&completion.arena, "%s\n%.*s", buffer_terminate(completion.entry),
                              start, rl_line_buffer);
    char *end = text + strlen(text);
    while (end > text && isspace((uint8_t)end[-1]))
        *--end = '\0';
    if (end > text && end[-1] == ';')
        return "";
    while (end > text && !isspace((uint8_t)end[-1]))
        end--;
    return end;
}

static char *next_offer(const char *typed UNUSED, int state UNUSED) {
    return completion.next_offer < completion.offers.count
               ? strdup(completion.offers.items[completion.next_offer++])
               : NULL;
}

/* A path has slashes, which end other words. */
static char *choose_word_breaks(void) {
    const char *line = rl_line_buffer + strspn(rl_line_buffer, " ");
    return line[0] == '\\' ? " \t'(," : WORD_BREAKS;
}

static char **complete(const char *typed, int start, int end UNUSED) {
    arena_reset(&completion.arena);
    memset(&completion.offers, 0, sizeof completion.offers);
    completion.next_offer = 0;
    completion.typed = typed;
    const char *before = word_before(start);
    bool is_in_copy = strncmp(rl_line_buffer, "\\copy ", strlen("\\copy ")) == 0;
    if (has_word(words_before_files, before) || (is_in_copy && has_word("FROM TO '", before)))
        return NULL; /* readline then offers files. */

    rl_attempted_completion_over = true;
    if (typed[0] == '\\') {
        for (size_t i = 0; backslash_name(i) != NULL; i++)
            offer(backslash_name(i));
    } else if (before[0] == '\0') {
        offer_keywords(statement_words);
    } else {
        bool wants_table = has_word(words_before_tables, before);
        offer_names(wants_table);
        if (!wants_table && typed[0] != '\0')
            offer_keywords(other_words);
    }
    return rl_completion_matches(typed, next_offer);
}

/* A tab stays one where it indents, and between the fields of COPY. */
static int on_tab(int count, int key) {
    bool indents = (int)strspn(rl_line_buffer, " \t") >= rl_point;
    if (indents || completion.shell->copy.is_receiving)
        return rl_insert(count, key);
    return rl_complete_internal(rl_last_func == on_tab ? '!' : TAB);
}

void completion_start(struct shell *shell, struct buffer *entry) {
    completion.shell = shell;
    completion.entry = entry;
    rl_attempted_completion_function = complete;
    rl_completion_word_break_hook = choose_word_breaks;
    rl_variable_bind("completion-ignore-case", "on");
    rl_bind_key('\t', on_tab);
}
