#include "sql/parse_size.h"

#include <ctype.h>
#include <string.h>

#define MAX_TOKENS 5000000
/* The parser's tree and its two serialised forms, and their copies of the text. */
#define BYTES_PER_TOKEN 200
#define BYTES_PER_BYTE 6
#define PLANNING_BYTES_PER_TOKEN 600
/* Shorter text is covered by bookkeeping. */
#define UNCHARGED_SIZE 16384

static bool is_word_part(char c) {
    return isalnum((uint8_t)c) || c == '_' || (uint8_t)c >= 0x80;
}

static const char *skip_word(const char *at) {
    while (is_word_part(*at) || *at == '$')
        at++;
    return at;
}

/* Without escapes, a doubled quote counts as two strings. */
static const char *skip_quoted(const char *at, bool has_escapes) {
    char quote = *at++;
    while (*at != '\0' && (*at != quote || (has_escapes && at[1] == quote)))
        at += has_escapes && (*at == '\\' || *at == quote) && at[1] != '\0' ? 2 : 1;
    return at + (*at != '\0');
}

static const char *skip_dollar_quoted(const char *at, const char *end) {
    const char *body = at + 1;
    while (is_word_part(*body))
        body++;
    if (*body++ != '$' || isdigit((uint8_t)at[1]))
        return at + 1;
    size_t size = (size_t)(body - at);
    const char *closing = memmem(body, (size_t)(end - body), at, size);
    return closing ? closing + size : end;
}

static const char *skip_block_comment(const char *at) {
    size_t depth = 0;
    do {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    } while (depth > 0 && *at != '\0');
    return at;
}

static const char *skip_token(const char *at, const char *end) {
    if ((*at == 'e' || *at == 'E') && at[1] == '\'')
        return skip_quoted(at + 1, true);
    if (*at == '\'' || *at == '"')
        return skip_quoted(at, false);
    if (*at == '$')
        return skip_dollar_quoted(at, end);
    if (at[0] == '-' && at[1] == '-')
        return at + strcspn(at, "\r\n");
    if (at[0] == '/' && at[1] == '*')
        return skip_block_comment(at);
    return is_word_part(*at) ? skip_word(at) : at + 1;
}

/* It stops past the limit. */
static size_t count_tokens(const char *text, size_t size) {
    size_t tokens = 0;
    for (const char *at = text; *at != '\0' && tokens <= MAX_TOKENS;
         at = skip_token(at, text + size))
        tokens += !isspace((uint8_t)*at);
    return tokens;
}

size_t planning_size(const char *text) {
    size_t size = strlen(text);
    if (size < UNCHARGED_SIZE)
        return 0;
    return count_tokens(text, size) * (BYTES_PER_TOKEN + PLANNING_BYTES_PER_TOKEN) +
           size * BYTES_PER_BYTE;
}

int parse_reserve(const char *text, size_t size, struct budget *budget, size_t *charged,
                  struct error *err) {
    *charged = 0;
    if (size < UNCHARGED_SIZE)
        return 0;
    size_t tokens = count_tokens(text, size);
    size_t estimate = tokens * BYTES_PER_TOKEN + size * BYTES_PER_BYTE;
    if (tokens > MAX_TOKENS) {
        error_set(err, SQLSTATE_LIMIT_EXCEEDED, "statement is too long");
        error_detail(err, "One message may have %d words, numbers and signs.", MAX_TOKENS);
    } else if (budget_charge(budget, estimate, err) == 0) {
        *charged = estimate;
        return 0;
    }
    error_hint(err, "Split the statement, or use COPY or an array parameter.");
    return -1;
}
