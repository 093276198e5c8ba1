/* sql/ddl/relations.h: what the statements of sql/ddl/ share: finding tables and views, and storing
 * or dropping them together with their hidden tables. */
#pragma once

#include "sql/ddl/ddl.h"

/* Adds a notice for the client. */
#define DDL_NOTICE(ddl, ...)                               \
    do {                                                   \
        struct error notice;                               \
        error_set(&notice, __VA_ARGS__);                   \
        ARRAY_PUSH((ddl)->arena, &(ddl)->notices, notice); \
    } while (0)

/* Checks that a relation of this name may be made, and keeps the name from other transactions.
 * *existing gets the relation that has it already, or NULL. */
MUST_CHECK int relation_claim_name(struct ddl *ddl, const PgQuery__RangeVar *name,
                                   const struct table_def **existing, struct error *err);
MUST_CHECK int relation_exists_error(const char *name, struct error *err);
/* Fails unless the relation is of this kind. With missing_ok, a missing one gives NULL. */
MUST_CHECK int relation_find(struct ddl *ddl, const PgQuery__RangeVar *name, enum table_kind kind,
                             bool missing_ok, const struct table_def **out, struct error *err);
MUST_CHECK int relation_new_id(struct ddl *ddl, uint64_t *out, struct error *err);

/* Stores a new or changed table with no rows, and new hidden tables in place of any that its
 * constraints name. Gives the stored definition. */
MUST_CHECK int relation_put_empty(struct ddl *ddl, struct table_def *table,
                                  const struct table_def **out, struct error *err);
MUST_CHECK int relation_drop_hidden_table(struct ddl *ddl, const struct index_def *unique,
                                          struct error *err);

MUST_CHECK ddl_runner ddl_create_table, ddl_create_table_as, ddl_create_view, ddl_drop,
    ddl_truncate, ddl_alter_table;
