#include "cli/shell/splitter.h"

#include <ctype.h>

void splitter_add_line(struct statement_splitter *splitter, const char *line) {
    if (splitter_is_idle(splitter) && splitter->scanned == splitter->text.size)
        splitter->text.size = splitter->scanned = 0;
    buffer_format(&splitter->text, "%s\n", line);
}

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || !isascii(byte);
}

/* The size of a tag such as $body$ at the start of the text, or 0. */
static size_t dollar_tag_size(const char *text) {
    size_t size = 1;
    while (is_word_byte(text[size]))
        size++;
    return text[size] == '$' && !isdigit((unsigned char)text[1]) ? size + 1 : 0;
}

/* Each of the scan functions returns how many bytes it took. */
static size_t scan_token(struct statement_splitter *splitter, const char *next) {
    size_t size = 1;
    if ((*next == 'E' || *next == 'e') && next[1] == '\'') {
        splitter->state = SPLITTER_IN_ESCAPE_STRING;
        size = 2;
    } else if (is_word_byte(*next)) {
        while (is_word_byte(next[size]) || next[size] == '$')
            size++;
    } else if (*next == '\'') {
        splitter->state = SPLITTER_IN_STRING;
    } else if (*next == '"') {
        splitter->state = SPLITTER_IN_NAME;
    } else if (*next == '$' && dollar_tag_size(next) > 0) {
        splitter->state = SPLITTER_IN_DOLLARS;
        splitter->tag = splitter->scanned;
        size = splitter->tag_size = dollar_tag_size(next);
    } else if (*next == '(') {
        splitter->parentheses++;
    } else if (*next == ')' && splitter->parentheses > 0) {
        splitter->parentheses--;
    }
    return size;
}

static size_t scan_plain(struct statement_splitter *splitter, const char *next) {
    if (isspace((unsigned char)*next))
        return 1;
    if (strncmp(next, "--", 2) == 0)
        return strcspn(next, "\n");
    if (strncmp(next, "/*", 2) == 0) {
        splitter->state = SPLITTER_IN_COMMENT;
        splitter->comments = 1;
        return 2;
    }
    if (!splitter->has_tokens)
        splitter->start = splitter->scanned;
    splitter->has_tokens = true;
    return scan_token(splitter, next);
}

static size_t scan_comment(struct statement_splitter *splitter, const char *next) {
    if (strncmp(next, "/*", 2) == 0)
        splitter->comments++;
    else if (strncmp(next, "*/", 2) != 0)
        return 1;
    else if (--splitter->comments == 0)
        splitter->state = SPLITTER_PLAIN;
    return 2;
}

static size_t scan_until(struct statement_splitter *splitter, const char *next, const char *end,
                         size_t size) {
    if (strncmp(next, end, size) != 0)
        return 1;
    splitter->state = SPLITTER_PLAIN;
    return size;
}

static size_t scan(struct statement_splitter *splitter, const char *text) {
    const char *next = text + splitter->scanned;
    switch (splitter->state) {
    case SPLITTER_PLAIN:
        return scan_plain(splitter, next);
    case SPLITTER_IN_ESCAPE_STRING:
        /* A line break follows every line, so there is always a byte to skip. */
        return *next == '\\' || strncmp(next, "''", 2) == 0 ? 2
                                                            : scan_until(splitter, next, "'", 1);
    case SPLITTER_IN_STRING:
        return scan_until(splitter, next, "'", 1);
    case SPLITTER_IN_NAME:
        return scan_until(splitter, next, "\"", 1);
    case SPLITTER_IN_DOLLARS:
        return scan_until(splitter, next, text + splitter->tag, splitter->tag_size);
    case SPLITTER_IN_COMMENT:
        return scan_comment(splitter, next);
    }
    UNREACHABLE();
}

/* Ends the statement at the byte that was scanned last, and hands it out. */
static const char *cut(struct statement_splitter *splitter) {
    splitter->text.data[splitter->scanned - 1] = '\0';
    splitter->has_tokens = false;
    return (const char *)splitter->text.data + splitter->start;
}

const char *splitter_next(struct statement_splitter *splitter) {
    const char *text = buffer_terminate(&splitter->text);
    while (splitter->scanned < splitter->text.size) {
        if (splitter->state != SPLITTER_PLAIN || text[splitter->scanned] != ';' ||
            splitter->parentheses > 0) {
            splitter->scanned += scan(splitter, text);
            continue;
        }
        splitter->scanned++;
        if (splitter->has_tokens)
            return cut(splitter);
    }
    return NULL;
}

const char *splitter_rest(struct statement_splitter *splitter) {
    if (splitter_is_idle(splitter))
        return NULL;
    /* The server is the one to complain of a comment that never ends. */
    return splitter->has_tokens ? cut(splitter) : "/*";
}

bool splitter_is_idle(const struct statement_splitter *splitter) {
    return !splitter->has_tokens && splitter->state == SPLITTER_PLAIN;
}

char splitter_open_mark(const struct statement_splitter *splitter) {
    static const char marks[] = {
        [SPLITTER_PLAIN] = '-',   [SPLITTER_IN_STRING] = '\'', [SPLITTER_IN_ESCAPE_STRING] = '\'',
        [SPLITTER_IN_NAME] = '"', [SPLITTER_IN_DOLLARS] = '$', [SPLITTER_IN_COMMENT] = '*',
    };
    return splitter->state == SPLITTER_PLAIN && splitter->parentheses > 0 ? '('
                                                                          : marks[splitter->state];
}

void splitter_release(struct statement_splitter *splitter) {
    buffer_release(&splitter->text);
    *splitter = (struct statement_splitter){0};
}
