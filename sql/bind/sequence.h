/* sql/bind/sequence.h: calls of nextval, currval and setval, which take a sequence's name. */
#pragma once

#include "sql/bind.h"

bool call_takes_sequence(const PgQuery__FuncCall *call);
/* The name, if the call is of that kind and writes it as a literal; or NULL. */
PgQuery__String *sequence_literal(const PgQuery__FuncCall *call);
/* A literal is looked up now; any other name when the call runs. */
MUST_CHECK int bind_sequence_call(struct binder *binder, struct scope *scope,
                                  const PgQuery__FuncCall *call, struct expr **out,
                                  struct error *err);
MUST_CHECK int sequence_find(const struct catalog *catalog, const struct search_path *path,
                             const char *text, struct arena *arena, const struct table_def **out,
                             struct error *err);
