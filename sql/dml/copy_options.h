/* sql/dml/copy_options.h: the options of COPY, with PostgreSQL's defaults and rules. */
#pragma once

#include "engine/write/copy/format.h"
#include "sql/parse.h"

/* The caller has filled in format->columns; this sets the rest. */
MUST_CHECK int copy_read_options(const PgQuery__CopyStmt *statement, struct arena *arena,
                                 struct copy_format *format, struct error *err);
