/* engine/expr/functions/matcher.h: PostgreSQL's regular expressions, run by PCRE2. Each thread
 * keeps the last few that it compiled. */
#pragma once

#include "types/value.h"

#define NO_MATCH SIZE_MAX

struct matcher {
    struct compiled *compiled; /* Valid until the thread's next matcher_start. */
    const char *subject;
    size_t size, next; /* Where the next search starts. */
    uint32_t group_count;
    /* After a match: the start and the end of the whole, then those of each group, or NO_MATCH. */
    const size_t *bounds;
    bool is_global; /* The flag g was given. */
};

/* flags holds PostgreSQL's letters. Borrows the subject. */
MUST_CHECK int matcher_start(struct matcher *matcher, const struct text *subject,
                             const struct text *pattern, const struct text *flags,
                             struct error *err);
/* Finds the next match. Fails if that takes too many steps. */
MUST_CHECK int matcher_next(struct matcher *matcher, bool *is_found, struct error *err);
/* What a group took in the last match, or NULL. Group 0 is the whole match. */
struct value matcher_group(const struct matcher *matcher, uint32_t group);
