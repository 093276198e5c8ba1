/* sql/dml/keyed.h: the keyed path. A SELECT, UPDATE or DELETE that names its row by key, or an
 * INSERT of one row, is bound once, found again by its text, and run as one request.
 *
 * A cache belongs to one connection. Ask it before parsing: NULL means that the statement takes the
 * general path, which also reports any mistake in it. What it gives is valid until it is next
 * asked, so a prepared statement asks each time. After SQLSTATE_STALE_PLAN, ask again with the
 * fresh catalog. */
#pragma once

#include "sql/dml/dml.h"

struct keyed_cache;

struct keyed_statement {
    struct dml_description description;
    bool locks; /* It writes or locks, so it is refused if read-only, and never reads locally. */
    const enum type_id *parameter_types; /* Those that were unknown are inferred. */
    uint32_t parameter_count;
};

struct keyed_cache *keyed_cache_create(const struct system_objects *system);
/* Accepts NULL. */
void keyed_cache_destroy(struct keyed_cache *cache);

/* Due before each search. Copies the path and the zone. */
void keyed_cache_set_context(struct keyed_cache *cache, const struct search_path *path,
                             const struct zone *zone);

/* For the extended protocol, with the types that the client declared. */
const struct keyed_statement *keyed_find(struct keyed_cache *cache, const struct catalog *catalog,
                                         const char *text, const enum type_id *declared_types,
                                         uint32_t declared_count);
/* For the simple protocol, where the literals become parameters. Their values live in the arena.
 * Text of several statements is never keyed. */
const struct keyed_statement *keyed_find_literal(struct keyed_cache *cache,
                                                 const struct catalog *catalog, const char *text,
                                                 struct arena *arena,
                                                 const struct value **parameters);

/* Between txn_statement_begin and txn_statement_end. The result lives in the arena. */
MUST_CHECK int keyed_run(const struct write_context *context,
                         const struct keyed_statement *statement, const struct value *client_values,
                         struct arena *arena, struct dml_result *out, struct error *err);
