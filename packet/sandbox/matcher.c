/* Throughout, `at` is a position in the subject and `p` one in the pattern. */
#include "packet/sandbox/matcher.h"

#include <ctype.h>

#define DEEPEST_MATCH 200
#define STEPS_PER_CHECK 1000

static void count_steps(struct pattern_matcher *m, size_t steps) {
    if ((m->steps += steps) < STEPS_PER_CHECK)
        return;
    sandbox_spend(m->lua, m->steps);
    m->steps = 0;
}

static bool is_in_class(uint8_t c, uint8_t letter) {
    static const char letters[] = "acdglpsuwx";
    static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph, islower,
                                        ispunct, isspace, isupper, isalnum, isxdigit};
    const char *found = memchr(letters, tolower(letter), sizeof letters - 1);
    return found ? (tests[found - letters](c) != 0) != (isupper(letter) != 0) : c == letter;
}

/* The end of the character, class or set that starts at p. */
static size_t skip_single(struct pattern_matcher *m, size_t p) {
    const uint8_t *text = m->pattern.data;
    size_t end = p + 1 + (text[p] == '%');
    if (text[p] == '[') {
        size_t first = end + (text[end] == '^');
        for (end = first; end < m->pattern.size && (end == first || text[end] != ']');)
            end += text[end] == '%' ? 2 : 1;
        end++;
    }
    if (end > m->pattern.size)
        luaL_error(m->lua, "the pattern ends inside a class or a set");
    count_steps(m, end - p);
    return end;
}

static bool is_in_single(struct pattern_matcher *m, uint8_t c, size_t p, size_t end) {
    const uint8_t *text = m->pattern.data;
    count_steps(m, end - p);
    if (text[p] != '[')
        return text[p] == '%' ? is_in_class(c, text[p + 1]) : text[p] == '.' || text[p] == c;
    bool is_negated = text[p + 1] == '^', is_listed = false;
    for (p += 1 + is_negated; p < end - 1 && !is_listed;) {
        bool is_class = text[p] == '%', is_range = text[p + 1] == '-' && p + 2 < end - 1;
        is_listed = is_class   ? is_in_class(c, text[p + 1])
                    : is_range ? text[p] <= c && c <= text[p + 2]
                               : text[p] == c;
        p += is_class ? 2 : is_range ? 3 : 1;
    }
    return is_listed != is_negated;
}

static bool fits(struct pattern_matcher *m, size_t at, size_t p, size_t end) {
    return at < m->subject.size && is_in_single(m, m->subject.data[at], p, end);
}

static size_t match(struct pattern_matcher *m, size_t at, size_t p);

static size_t match_repeated(struct pattern_matcher *m, size_t at, size_t p, size_t end) {
    uint8_t repeat = m->pattern.data[end];
    size_t found = NO_MATCH, count = 0;
    if (repeat == '-') {
        while ((found = match(m, at, end + 1)) == NO_MATCH && fits(m, at, p, end))
            at++;
        return found;
    }
    while ((repeat != '?' || count == 0) && fits(m, at + count, p, end))
        count++;
    for (size_t least = repeat == '+', next = count + 1; next > least && found == NO_MATCH; next--)
        found = match(m, at + next - 1, end + 1);
    return found;
}

static size_t match_opening(struct pattern_matcher *m, size_t at, size_t p) {
    bool is_position = m->pattern.data[p + 1] == ')';
    if (m->capture_count == MOST_CAPTURES)
        luaL_error(m->lua, "a pattern has at most %d captures", MOST_CAPTURES);
    m->captures[m->capture_count++] =
        (struct capture){is_position ? CAPTURE_POSITION : CAPTURE_OPEN, at, at};
    size_t found = match(m, at, p + 1 + is_position);
    m->capture_count -= found == NO_MATCH;
    return found;
}

static size_t match_closing(struct pattern_matcher *m, size_t at, size_t p) {
    for (uint32_t i = m->capture_count; i > 0; i--) {
        struct capture *capture = &m->captures[i - 1];
        if (capture->kind != CAPTURE_OPEN)
            continue;
        *capture = (struct capture){CAPTURE_CLOSED, capture->start, at};
        size_t found = match(m, at, p + 1);
        if (found == NO_MATCH)
            capture->kind = CAPTURE_OPEN;
        return found;
    }
    return (size_t)luaL_error(m->lua, "the pattern closes a capture that is not open");
}

/* These three take one part of the pattern, and move *p past it. */

static size_t take_balanced(struct pattern_matcher *m, size_t at, size_t *p) {
    if ((*p += 4) > m->pattern.size)
        luaL_error(m->lua, "%%b needs two characters");
    uint8_t opening = m->pattern.data[*p - 2], closing = m->pattern.data[*p - 1];
    if (at == m->subject.size || m->subject.data[at] != opening)
        return NO_MATCH;
    for (size_t open = 1; ++at < m->subject.size; count_steps(m, 1)) {
        if (m->subject.data[at] != closing)
            open += m->subject.data[at] == opening;
        else if (--open == 0)
            return at + 1;
    }
    return NO_MATCH;
}

static size_t take_frontier(struct pattern_matcher *m, size_t at, size_t *p) {
    size_t set = *p + 2;
    if (m->pattern.data[set] != '[')
        luaL_error(m->lua, "%%f needs a set");
    *p = skip_single(m, set);
    return !is_in_single(m, at > 0 ? m->subject.data[at - 1] : 0, set, *p) &&
                   is_in_single(m, m->subject.data[at], set, *p)
               ? at
               : NO_MATCH;
}

static size_t take_copy(struct pattern_matcher *m, size_t at, size_t *p) {
    uint32_t number = (uint32_t)(m->pattern.data[*p + 1] - '1');
    *p += 2;
    if (number >= m->capture_count || m->captures[number].kind == CAPTURE_OPEN)
        return (size_t)luaL_error(m->lua, "the pattern refers to a capture that it has not made");
    const struct capture *capture = &m->captures[number];
    size_t size = capture->end - capture->start;
    count_steps(m, size);
    return capture->kind == CAPTURE_CLOSED && size <= m->subject.size - at &&
                   memcmp(m->subject.data + capture->start, m->subject.data + at, size) == 0
               ? at + size
               : NO_MATCH;
}

static size_t match_rest(struct pattern_matcher *m, size_t at, size_t p) {
    const uint8_t *text = m->pattern.data;
    while (p < m->pattern.size && at != NO_MATCH) {
        uint8_t escaped = text[p] == '%' ? text[p + 1] : 0;
        count_steps(m, 1);
        if (text[p] == '(' || text[p] == ')')
            return text[p] == '(' ? match_opening(m, at, p) : match_closing(m, at, p);
        if (text[p] == '$' && p + 1 == m->pattern.size)
            return at == m->subject.size ? at : NO_MATCH;
        if (escaped == 'b' || escaped == 'f' || isdigit(escaped)) {
            at = (escaped == 'b'   ? take_balanced
                  : escaped == 'f' ? take_frontier
                                   : take_copy)(m, at, &p);
            continue;
        }
        size_t end = skip_single(m, p);
        if (text[end] != 0 && strchr("*+-?", text[end]))
            return match_repeated(m, at, p, end);
        at = fits(m, at, p, end) ? at + 1 : NO_MATCH;
        p = end;
    }
    return at;
}

static size_t match(struct pattern_matcher *m, size_t at, size_t p) {
    if (++m->depth > DEEPEST_MATCH)
        luaL_error(m->lua, "the pattern is too complex");
    count_steps(m, 1);
    size_t found = match_rest(m, at, p);
    m->depth--;
    return found;
}

size_t matcher_try(struct pattern_matcher *matcher, size_t start) {
    matcher->depth = matcher->capture_count = 0;
    return match(matcher, start, 0);
}
