/* engine/expr/functions/pattern.c: LIKE and ILIKE. */
#include "engine/expr/effort.h"
#include "engine/expr/functions/letter_case.h"
#include "engine/expr/functions/table.h"
#include "engine/expr/kernels/kernels.h"
#include "types/utf8.h"

#define ESCAPE '\\'
/* Going back fewer bytes is not worth counting. */
#define SHORT_RETREAT 16

enum { NEGATED = 1, IGNORES_CASE = 2 };
enum match { MISMATCH, MATCH, DANGLING_ESCAPE, ABANDONED };

/* After a mismatch, only the last % needs to take another character: so there is no recursion. */
static enum match match_pattern(const struct text *text, const struct text *pattern) {
    const char *at = text_data(text), *end = at + text->size;
    const char *next = text_data(pattern), *last = next + pattern->size;
    const char *retry_at = NULL, *retry_next = NULL;
    while (at < end) {
        bool is_escaped = next < last && *next == ESCAPE;
        if (is_escaped && next + 1 == last)
            return DANGLING_ESCAPE;
        if (next < last && *next == '%') {
            retry_next = ++next;
            retry_at = at;
        } else if (next < last && *next == '_') {
            at += utf8_width(*at);
            next++;
        } else if (next < last && next[is_escaped] == *at) {
            at++;
            next += 1 + is_escaped;
        } else if (retry_at) {
            if (at - retry_at > SHORT_RETREAT && effort_is_in_vain((size_t)(at - retry_at)))
                return ABANDONED;
            at = retry_at += utf8_width(*retry_at);
            next = retry_next;
        } else {
            return MISMATCH;
        }
    }
    while (next < last && *next == '%')
        next++;
    return next == last ? MATCH : MISMATCH;
}

static int like(const struct call *call) {
    struct text text = call->arguments[0].text, pattern = call->arguments[1].text;
    if (call->function->variant & IGNORES_CASE) {
        PROPAGATE(text_to_case(call, &call->arguments[0].text, CASE_LOWER, &text));
        PROPAGATE(text_to_case(call, &call->arguments[1].text, CASE_LOWER, &pattern));
    }
    enum match match = match_pattern(&text, &pattern);
    if (match == DANGLING_ESCAPE)
        return FAIL(call->err, SQLSTATE_INVALID_ESCAPE,
                    "LIKE pattern must not end with escape character");
    return return_integer(call, (match == MATCH) != (call->function->variant & NEGATED));
}

/* The literal runs between a pattern's percent signs. The first and the last may be empty. */
struct pieces {
    ARRAY_FIELDS(struct bytes);
};

/* False if the pattern has an underscore, or ends in an escape. */
static bool split_pattern(const struct text *pattern, struct arena *arena, struct pieces *pieces) {
    const char *next = text_data(pattern), *last = next + pattern->size;
    uint8_t *start = arena_take(arena, pattern->size), *end = start;
    for (; next < last; next++) {
        if (*next == '_' || (*next == ESCAPE && next + 1 == last))
            return false;
        if (*next != '%') {
            next += *next == ESCAPE;
            *end++ = (uint8_t)*next;
        } else if (end > start || pieces->count == 0) {
            ARRAY_PUSH(arena, pieces, {start, (size_t)(end - start)});
            start = end;
        }
    }
    ARRAY_PUSH(arena, pieces, {start, (size_t)(end - start)});
    return true;
}

static inline bool match_pieces(enum isa isa, const struct text *text,
                                const struct pieces *pieces) {
    const struct bytes *first = pieces->items, *last = first + pieces->count - 1;
    if (first->size > 0 && text->prefix[0] != (char)first->data[0])
        return false;
    const char *at = text_data(text);
    if (first == last)
        return text->size == first->size && memcmp(at, first->data, first->size) == 0;
    if (text->size < first->size + last->size)
        return false;
    const char *end = at + text->size - last->size;
    if ((first->size > 0 && memcmp(at, first->data, first->size) != 0) ||
        (last->size > 0 && memcmp(end, last->data, last->size) != 0))
        return false;
    at += first->size;
    for (const struct bytes *piece = first + 1; piece < last && at; piece++)
        at = text_search(isa, at, (size_t)(end - at), (const char *)piece->data, piece->size);
    return at != NULL;
}

/* In the arena. NULL unless all are ASCII. */
static const struct text *lowered(const struct text *texts, uint32_t count, struct arena *arena) {
    size_t size = sizeof(uint64_t);
    for (uint32_t i = 0; i < count; i++)
        size += texts[i].size;
    char *next = arena_alloc(arena, size, &(struct error){0});
    struct text *results = arena_take(arena, count * sizeof *results);
    for (uint32_t i = 0; i < count; next += texts[i++].size) {
        if (!next || !ascii_to_lower(&texts[i], next))
            return NULL;
        results[i] = text_of(next, texts[i].size);
    }
    return results;
}

static bool like_kernel(const struct kernel_run *run, const struct function *function,
                        const struct vector *arguments, struct vector *out) {
    if (!arguments[1].is_constant)
        return false;
    const struct text *texts = arguments[0].values, *pattern = arguments[1].values;
    if (function->variant & IGNORES_CASE && (!(pattern = lowered(pattern, 1, run->arena)) ||
                                             !(texts = lowered(texts, run->count, run->arena))))
        return false;
    struct pieces pieces = {0};
    bool is_split = split_pattern(pattern, run->arena, &pieces);
    uint8_t *results = arena_take(run->arena, run->count);
    for (uint32_t i = 0; i < run->count; i++) {
        enum match match = is_split ? (enum match)match_pieces(run->isa, &texts[i], &pieces)
                                    : match_pattern(&texts[i], pattern);
        if (match == DANGLING_ESCAPE || match == ABANDONED)
            return false;
        results[i] = (match == MATCH) != (function->variant & NEGATED);
    }
    *out = mask_as_vector(results);
    return true;
}

/* Rewrites a pattern that has its own escape character, or none, to use the backslash. */
static int like_escape(const struct call *call) {
    const struct text *pattern = &call->arguments[0].text, *escape = &call->arguments[1].text;
    if (utf8_length(text_data(escape), escape->size) > 1) {
        error_set(call->err, SQLSTATE_INVALID_ESCAPE, "invalid escape string");
        error_hint(call->err, "Escape string must be empty or one character.");
        return -1;
    }
    char *result = call_text_room(call, (uint128)pattern->size * 2), *end = result;
    if (!result)
        return -1;
    bool is_escaped = false;
    for (const char *at = text_data(pattern), *last = at + pattern->size; at < last;) {
        size_t width = utf8_width(*at);
        bool escapes =
            !is_escaped && width == escape->size && memcmp(at, text_data(escape), width) == 0;
        if (escapes || (*at == ESCAPE && !is_escaped))
            *end++ = ESCAPE;
        if (!escapes)
            end = mempcpy(end, at, width);
        is_escaped = escapes;
        at += width;
    }
    return return_text(call, result, (size_t)(end - result));
}

#define LIKE(name, ...)                                    \
    FUNCTION_2(name, TEXT, TEXT, BOOL, like, __VA_ARGS__), \
        FUNCTION_2(name, CHAR, TEXT, BOOL, like, __VA_ARGS__)

const struct function pattern_functions[] = {
    LIKE("~~", like_kernel),
    LIKE("!~~", like_kernel, NEGATED),
    LIKE("~~*", like_kernel, IGNORES_CASE),
    LIKE("!~~*", like_kernel, IGNORES_CASE | NEGATED),
    FUNCTION_2("like_escape", TEXT, TEXT, TEXT, like_escape),
    END_OF_PART,
};
