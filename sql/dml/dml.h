/* sql/dml/dml.h: INSERT, UPDATE, DELETE and SELECT with a locking clause. All run on the client's
 * thread, between txn_statement_begin and txn_statement_end, and take their own snapshots. The
 * caller refuses them in a read-only transaction, and binds again after SQLSTATE_STALE_PLAN.
 *
 * To run one: dml_bind, bind_finish, bind_parameter_values, then dml_run. */
#pragma once

#include "engine/write/context.h"
#include "sql/origin.h"
#include "sql/planner.h"

struct dml_context {
    struct write_context write;
    const struct planner_context *planner;
    const struct system_objects *system; /* For defaults and checks. */
    struct search_path search_path;
    const struct zone *zone;
    struct deferred_checks *deferred_checks; /* See sql/dml/references.h. */
};

/* For stored text and other work of Omega's own: on the transaction's catalog, with no parameters.
 */
static inline struct binder dml_binder(const struct dml_context *context, struct arena *arena) {
    return (struct binder){.arena = arena,
                           .catalog = txn_catalog(context->write.txn),
                           .system = context->system,
                           .search_path = context->search_path,
                           .zone = context->zone};
}

/* The values of such a binder's calls, like now(). */
MUST_CHECK static inline int dml_parameter_values(const struct dml_context *context,
                                                  const struct binder *binder,
                                                  const struct value **out, struct error *err) {
    return bind_parameter_values(binder, NULL, context->write.query_options.connection, true,
                                 binder->arena, out, err);
}

enum dml_kind { DML_SELECT, DML_INSERT, DML_UPDATE, DML_DELETE };

struct dml_column {
    const char *name;
    struct type type;
    struct column_origin origin;
};

/* What a client is told before the statement runs. */
struct dml_description {
    enum dml_kind kind;
    bool returns_rows;
    ARRAY(struct dml_column) columns;
};

struct dml_result {
    uint64_t row_count;                /* For the command tag. */
    ARRAY(struct result_rows) batches; /* The rows that it returns. None is empty. */
};

struct dml;

bool dml_handles(const PgQuery__Node *statement);
/* The result lives in the binder's arena, and may be run or explained once. */
MUST_CHECK int dml_bind(struct binder *binder, const PgQuery__Node *statement, struct dml **out,
                        struct error *err);
const struct dml_description *dml_describe(const struct dml *dml);
/* The result lives in the binder's arena, and borrows nothing from the catalog. */
MUST_CHECK int dml_run(const struct dml_context *context, struct dml *dml,
                       const struct value *parameters, struct dml_result *out, struct error *err);
/* The plan of the query that feeds the statement, for EXPLAIN. */
MUST_CHECK int dml_plan(const struct dml_context *context, struct dml *dml,
                        const struct value *parameters, struct plan **out, struct error *err);

/* The rest is for DDL, which has locked the table. It is the definition that txn_catalog gives once
 * it and its hidden tables are put. */

/* CREATE TABLE AS: stores the query's results, which have the types of the table's columns. */
MUST_CHECK int dml_fill_table(const struct dml_context *context, struct binder *binder,
                              const struct logical_query *query, const struct value *parameters,
                              const struct table_def *table, uint64_t *row_count,
                              struct error *err);

/* ALTER COLUMN ... TYPE. {0} is none. */
struct conversion {
    bool is_wanted;
    uint32_t column;
    const PgQuery__Node *using; /* Or NULL. */
};

/* Copies the latest rows of the definition that table has replaced into its new store, and checks
 * its own constraints. A column that the old one lacks gets its default. */
MUST_CHECK int dml_rewrite_table(const struct dml_context *context, const struct table_def *old,
                                 const struct table_def *table, const struct conversion *conversion,
                                 struct error *err);
/* The index's hidden table is new. */
MUST_CHECK int dml_fill_index(const struct dml_context *context, const struct table_def *table,
                              const struct index_def *index, struct error *err);

/* Each fails if one of the table's latest rows breaks the rule. */
MUST_CHECK int dml_check_not_null(const struct dml_context *context, const struct table_def *table,
                                  uint32_t column, struct error *err);
MUST_CHECK int dml_check_constraint(const struct dml_context *context,
                                    const struct table_def *table, const struct check_def *check,
                                    struct error *err);
MUST_CHECK int dml_check_foreign_key(const struct dml_context *context,
                                     const struct table_def *child,
                                     const struct foreign_key_def *key, struct error *err);
