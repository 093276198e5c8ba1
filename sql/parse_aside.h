/* sql/parse_aside.h: the library's parser cannot be interrupted, so a long text is parsed on
 * another thread, which a cancel or a timeout leaves to finish unheard. */
#pragma once

#include <pg_query.h>

#include "sql/parse.h"

/* These heed the thread's interrupt (engine/expr/effort.h) if the text is long. */

/* *out is set only on success. */
MUST_CHECK int parse_aside(const char *text, size_t size, PgQueryProtobufParseResult *out,
                           struct error *err);
/* To unpack what the library made of a text of this size. */
ProtobufCAllocator parse_aside_allocator(struct arena *arena, size_t size);
/* After unpacking has failed. */
int parse_aside_fail(struct error *err);
