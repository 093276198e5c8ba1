/* sql/dml/references.h: enforcing foreign keys once a statement has made its changes: first their
 * actions, and the actions that those set off, and then the checks. The checks of deferred keys
 * wait for the commit. */
#pragma once

#include "engine/write/reference_log.h"
#include "sql/dml/dml.h"

/* Accepts a NULL log. */
MUST_CHECK int references_enforce(const struct dml_context *context,
                                  const struct reference_log *log, struct error *err);

/* A connection's deferred checks, and what SET CONSTRAINTS has said in its transaction. */
struct deferred_checks *deferred_checks_create(void);
/* Accepts NULL. */
void deferred_checks_destroy(struct deferred_checks *checks);
bool deferred_checks_are_due(const struct deferred_checks *checks);
/* For the end of the transaction. */
void deferred_checks_clear(struct deferred_checks *checks);
/* Inside a statement, before the commit. */
MUST_CHECK int deferred_checks_run(const struct dml_context *context, struct error *err);
/* SET CONSTRAINTS, which runs the checks that it makes immediate. */
MUST_CHECK int deferred_checks_set(const struct dml_context *context,
                                   const PgQuery__ConstraintsSetStmt *statement,
                                   struct arena *arena, struct error *err);
