#include "engine/expr/functions/matcher.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <stdlib.h>

#include "engine/expr/effort.h"
#include "types/utf8.h"

#define KEPT_PATTERNS 16
#define MATCH_LIMIT 10000000
#define HEAP_LIMIT_KB (32 * 1024)
#define USUAL_OPTIONS (PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY)
/* Compiling to machine code pays only for a pattern that is used again and again. */
#define USES_BEFORE_JIT 32

struct compiled {
    struct buffer pattern;
    uint32_t options, uses;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

struct cache {
    struct compiled entries[KEPT_PATTERNS];
    uint32_t next_victim;
};

static pthread_key_t cache_key;
static pthread_once_t cache_key_once = PTHREAD_ONCE_INIT;

static void release(struct compiled *compiled) {
    buffer_release(&compiled->pattern);
    pcre2_code_free(compiled->code);
    pcre2_match_data_free(compiled->match);
    pcre2_match_context_free(compiled->limits);
    *compiled = (struct compiled){0};
}

static void free_cache(void *memory) {
    struct cache *cache = memory;
    for (size_t i = 0; i < KEPT_PATTERNS; i++)
        release(&cache->entries[i]);
    free(cache);
}

static void make_cache_key(void) {
    ASSERT(pthread_key_create(&cache_key, free_cache) == 0);
}

static struct cache *thread_cache(void) {
    pthread_once(&cache_key_once, make_cache_key);
    if (!pthread_getspecific(cache_key))
        pthread_setspecific(cache_key, NEW(struct cache));
    return pthread_getspecific(cache_key);
}

static int read_flags(const struct text *flags, uint32_t *options, bool *is_global,
                      struct error *err) {
    static const struct {
        const char *letters;
        uint32_t set, cleared;
    } meanings[] = {
        {"i", PCRE2_CASELESS, 0},
        {"c", 0, PCRE2_CASELESS},
        {"mn", PCRE2_MULTILINE, PCRE2_DOTALL},
        {"p", 0, PCRE2_DOTALL | PCRE2_MULTILINE},
        {"w", PCRE2_DOTALL | PCRE2_MULTILINE, 0},
        {"s", PCRE2_DOTALL, PCRE2_MULTILINE},
        {"x", PCRE2_EXTENDED, 0},
        {"t", 0, PCRE2_EXTENDED},
        {"q", PCRE2_LITERAL, 0},
        {"ge", 0, 0},
    };
    *options = USUAL_OPTIONS;
    for (const char *flag = text_data(flags), *end = flag + flags->size; flag < end; flag++) {
        size_t i = 0;
        while (i < ARRAY_COUNT(meanings) && !strchr(meanings[i].letters, *flag))
            i++;
        if (i == ARRAY_COUNT(meanings))
            return FAIL(err, SQLSTATE_INVALID_PARAMETER,
                        "invalid regular expression option: \"%.*s\"", (int)utf8_width(*flag),
                        flag);
        *options = (*options | meanings[i].set) & ~meanings[i].cleared;
        *is_global |= *flag == 'g';
    }
    if (*options & PCRE2_LITERAL)
        *options &= PCRE2_LITERAL | PCRE2_UTF | PCRE2_CASELESS;
    return 0;
}

/* Respells the escapes that mean something else to PCRE2. */
static void translate(struct buffer *out, const struct text *pattern) {
    static const char letters[] = "yYmMZbBuU";
    static const char *const spellings[] = {"\\b", "\\B",   "\\b(?=\\w)", "\\b(?<=\\w)",
                                            "\\z", "\\x08", "\\\\"};
    buffer_text(out, "(?C)"); /* Calls heed_interrupt. */
    for (const char *at = text_data(pattern), *end = at + pattern->size; at < end; at++) {
        if (*at != '\\' || at + 1 == end) {
            buffer_u8(out, (uint8_t)*at);
            continue;
        }
        const char *letter = strchr(letters, *++at);
        int digits = *at == 'u' ? 4 : 8;
        if (letter && (size_t)(letter - letters) < ARRAY_COUNT(spellings)) {
            buffer_text(out, spellings[letter - letters]);
        } else if (letter && end - at > digits) {
            buffer_format(out, "\\x{%.*s}", digits, at + 1);
            at += digits;
        } else {
            buffer_put(out, at - 1, 2);
        }
    }
}

static int fail_with(int code, const char *what, struct error *err) {
    PCRE2_UCHAR reason[sizeof err->message / 2];
    pcre2_get_error_message(code, reason, sizeof reason);
    return FAIL(err, SQLSTATE_INVALID_REGEX, "%s: %s", what, (const char *)reason);
}

/* The match limit holds for each place where a match may start, and a text has any number. */
static int heed_interrupt(pcre2_callout_block *block UNUSED, void *context UNUSED) {
    return effort_is_in_vain(EFFORT_OF_CALL) ? PCRE2_ERROR_CALLOUT : 0;
}

static int compile(struct compiled *compiled, const struct text *pattern, uint32_t options,
                   struct error *err) {
    struct buffer source = {0};
    (options & PCRE2_LITERAL ? buffer_put_text : translate)(&source, pattern);
    int code;
    size_t offset;
    const char *text = buffer_terminate(&source);
    compiled->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                      options & PCRE2_LITERAL ? options : options | PCRE2_NEVER_BACKSLASH_C, &code,
                      &offset, NULL);
    bool is_whole = !source.failed;
    buffer_release(&source);
    if (!compiled->code)
        return fail_with(code, "invalid regular expression", err);
    buffer_put_text(&compiled->pattern, pattern);
    compiled->options = options;
    compiled->match = pcre2_match_data_create_from_pattern(compiled->code, NULL);
    compiled->limits = pcre2_match_context_create(NULL);
    if (!is_whole || compiled->pattern.failed || !compiled->match || !compiled->limits) {
        release(compiled);
        return FAIL(err, SQLSTATE_OUT_OF_MEMORY, "out of memory for a regular expression");
    }
    pcre2_set_match_limit(compiled->limits, MATCH_LIMIT);
    pcre2_set_callout(compiled->limits, heed_interrupt, NULL);
    pcre2_set_heap_limit(compiled->limits, HEAP_LIMIT_KB);
    return 0;
}

static int find_compiled(const struct text *pattern, uint32_t options, struct compiled **out,
                         struct error *err) {
    struct cache *cache = thread_cache();
    for (*out = cache->entries; *out < cache->entries + KEPT_PATTERNS; ++*out) {
        struct text kept = text_of((const char *)(*out)->pattern.data, (*out)->pattern.size);
        if ((*out)->options == options && text_equal(&kept, pattern))
            return 0;
    }
    *out = &cache->entries[cache->next_victim++ % KEPT_PATTERNS];
    release(*out);
    return compile(*out, pattern, options, err);
}

int matcher_start(struct matcher *matcher, const struct text *subject, const struct text *pattern,
                  const struct text *flags, struct error *err) {
    *matcher = (struct matcher){.subject = text_data(subject), .size = subject->size};
    uint32_t options;
    PROPAGATE(read_flags(flags, &options, &matcher->is_global, err));
    PROPAGATE(find_compiled(pattern, options, &matcher->compiled, err));
    struct compiled *compiled = matcher->compiled;
    if (++compiled->uses == USES_BEFORE_JIT)
        pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
    matcher->group_count = pcre2_get_ovector_count(compiled->match) - 1;
    matcher->bounds = pcre2_get_ovector_pointer(compiled->match);
    return 0;
}

static int search(const struct matcher *matcher, uint32_t options) {
    const struct compiled *compiled = matcher->compiled;
    return pcre2_match(compiled->code, (PCRE2_SPTR)matcher->subject, matcher->size, matcher->next,
                       options | PCRE2_NO_UTF_CHECK, compiled->match, compiled->limits);
}

int matcher_next(struct matcher *matcher, bool *is_found, struct error *err) {
    int code = matcher->next > matcher->size ? PCRE2_ERROR_NOMATCH : search(matcher, 0);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = search(matcher, PCRE2_NO_JIT);
    if (code == PCRE2_ERROR_CALLOUT)
        PROPAGATE(effort_check(err));
    *is_found = code >= 0;
    if (!*is_found)
        return code == PCRE2_ERROR_NOMATCH
                   ? 0
                   : fail_with(code, "regular expression is too complex", err);
    size_t end = matcher->bounds[1];
    if (end == matcher->bounds[0])
        end += end < matcher->size ? utf8_width(matcher->subject[end]) : 1;
    matcher->next = end;
    return 0;
}

struct value matcher_group(const struct matcher *matcher, uint32_t group) {
    const size_t *bounds = matcher->bounds + 2 * (size_t)MIN(group, matcher->group_count);
    if (group > matcher->group_count || bounds[0] == NO_MATCH)
        return NULL_VALUE;
    return (struct value){.text = text_of(matcher->subject + bounds[0], bounds[1] - bounds[0])};
}
