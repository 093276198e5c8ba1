/* sql/ddl/relations.h: what the statements of sql/ddl/ share: finding relations and schemas, and
 * naming new ones. A definition from the catalog is out of date once it is put again, so code that
 * changes several keeps ids. */
#pragma once

#include "sql/ddl/ddl.h"

/* PostgreSQL's limit. */
#define MAX_NAME_SIZE 63

#define OBJECT_TYPE(name) PG_QUERY__OBJECT_TYPE__OBJECT_##name
#define CASCADES(statement) ((statement)->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE)

/* Adds a notice for the client. */
#define DDL_NOTICE(ddl, ...)                               \
    do {                                                   \
        struct error notice;                               \
        error_set(&notice, __VA_ARGS__);                   \
        ARRAY_PUSH((ddl)->arena, &(ddl)->notices, notice); \
    } while (0)

/* As the transaction now has it, or NULL. */
const struct table_def *ddl_table(const struct ddl *ddl, uint64_t id);
/* A new binder on the transaction's present catalog, which takes no parameters. */
struct binder ddl_binder(const struct ddl *ddl);
MUST_CHECK int ddl_new_id(struct ddl *ddl, uint64_t *out, struct error *err);
/* Locks the relation exclusively, and brings in what its earlier holders have committed. */
MUST_CHECK int ddl_lock(struct ddl *ddl, const struct table_def *table, struct error *err);

/* As in messages: "table". */
const char *relation_kind_name(struct relation relation);
/* The same for a type of object, or NULL if it is neither a relation nor a schema. */
const char *relation_type_name(PgQuery__ObjectType type);
/* Reads a dotted name of at most three parts. */
MUST_CHECK int relation_read_name(PgQuery__Node *const *parts, size_t count, PgQuery__RangeVar *out,
                                  struct error *err);
/* Finds a relation of any kind. With missing_ok, a missing one gives a notice and no table. */
MUST_CHECK int relation_find_any(struct ddl *ddl, const PgQuery__RangeVar *name, bool missing_ok,
                                 struct relation *out, struct error *err);
/* Fails unless the relation is what a statement with this type of object may name. */
MUST_CHECK int relation_check_type(struct relation relation, PgQuery__ObjectType type,
                                   struct error *err);
/* The same two for ALTER, where TABLE stands for any kind. The role must own it. */
MUST_CHECK int relation_find_altered(struct ddl *ddl, const PgQuery__RangeVar *name,
                                     PgQuery__ObjectType type, bool missing_ok,
                                     struct relation *out, struct error *err);
MUST_CHECK int relation_find_table(struct ddl *ddl, const PgQuery__RangeVar *name,
                                   const struct table_def **out, struct error *err);
MUST_CHECK int relation_find_column(const struct table_def *table, const char *name,
                                    uint32_t *position, struct error *err);

/* Starts a definition with an id, in the schema that the name asks for, and keeps the name from
 * other transactions. If the name is taken it fails; or with if_not_exists, it gives a notice and
 * NULL. */
MUST_CHECK int relation_start(struct ddl *ddl, const PgQuery__RangeVar *name, enum table_kind kind,
                              bool if_not_exists, struct table_def **out, struct error *err);
/* Keeps the name from other transactions, and fails if it is taken. */
MUST_CHECK int relation_claim_name(struct ddl *ddl, uint64_t schema_id, const char *name,
                                   struct error *err);
/* A free name, as PostgreSQL would choose it for a part of the table: "orders_day_check". */
const char *relation_choose_name(const struct ddl *ddl, const struct table_def *table,
                                 const char *columns, const char *label);

/* schemas.c */

/* Fails if there is none, or if it is the system's. */
MUST_CHECK int schema_find(struct ddl *ddl, const char *name, const struct table_def **out,
                           struct error *err);
/* Where a new relation of this name goes. Keeps the schema from being dropped. */
MUST_CHECK int schema_for_new(struct ddl *ddl, const PgQuery__RangeVar *name,
                              const struct table_def **out, struct error *err);
/* Fails unless a new or renamed schema may have the name, which it keeps from others. */
MUST_CHECK int schema_claim_name(struct ddl *ddl, const char *name, struct error *err);

/* drop.c */

/* With what goes with it; and with cascades, what depends on it. */
MUST_CHECK int drop_relation(struct ddl *ddl, uint64_t id, bool cascades, struct error *err);
/* The same for several, which may depend on each other. */
MUST_CHECK int drop_relations(struct ddl *ddl, const struct id_list *ids, bool cascades,
                              struct error *err);
/* Fails because of a dependent. Both are described, as in "table t". */
MUST_CHECK int drop_refuse(const char *object, const char *dependent, struct error *err);
/* Drops the foreign keys that rely on the index, or refuses to. */
MUST_CHECK int drop_index_dependents(struct ddl *ddl, uint64_t table_id, uint64_t index_id,
                                     bool cascades, struct error *err);

/* truncate.c */

MUST_CHECK int truncate_table(struct ddl *ddl, uint64_t id, struct error *err);

MUST_CHECK ddl_runner ddl_create_table, ddl_create_table_as, ddl_create_view, ddl_refresh_view,
    ddl_create_index, ddl_create_schema, ddl_create_sequence, ddl_alter_sequence, ddl_alter_table,
    ddl_rename, ddl_set_schema, ddl_comment, ddl_drop, ddl_truncate;
