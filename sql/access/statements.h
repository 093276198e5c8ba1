/* sql/access/statements.h: the statements that change roles, rights and owners. They run as those
 * of sql/ddl/ do. */
#pragma once

#include "sql/access/access.h"
#include "sql/ddl/edit.h"

static inline uint64_t ddl_role(const struct ddl *ddl) {
    return ddl->context->search_path.role_id;
}

/* Those of access.h, for the statement's role and catalog. */
MUST_CHECK static inline int ddl_require(const struct ddl *ddl, const struct table_def *object,
                                         uint32_t rights, struct error *err) {
    return access_require(txn_catalog(ddl->txn), ddl_role(ddl), object, rights, err);
}

MUST_CHECK static inline int ddl_require_owner(const struct ddl *ddl,
                                               const struct table_def *object, struct error *err) {
    return access_require_owner(txn_catalog(ddl->txn), ddl_role(ddl), object, err);
}

/* roles.c */

/* PUBLIC is not a role. */
MUST_CHECK int role_find(const struct ddl *ddl, const PgQuery__RoleSpec *written, uint64_t *out,
                         struct error *err);
/* The same, and fails unless the statement's role may act as that one. */
MUST_CHECK int role_find_own(const struct ddl *ddl, const PgQuery__RoleSpec *written, uint64_t *out,
                             struct error *err);
MUST_CHECK int role_rename(struct ddl *ddl, const char *from, const char *to, struct error *err);

/* grants.c */

/* Gives a new definition its owner, and the grants of ALTER DEFAULT PRIVILEGES. */
void grants_start(const struct ddl *ddl, struct table_def *object, uint64_t owner_id);
/* Gives a new version to each relation on which a role had more rights in the earlier catalog. */
MUST_CHECK int access_outdate_plans(struct ddl *ddl, const struct catalog *earlier,
                                    struct error *err);
/* Whether a grant or a default of the object names the role. */
bool grants_name(const struct table_def *object, uint64_t role_id);
MUST_CHECK int grants_remove_role(struct ddl *ddl, uint64_t object_id, uint64_t role_id,
                                  struct error *err);

/* owners.c */

/* Of a relation, with its sequences, or of a schema. */
MUST_CHECK int owner_change(struct ddl *ddl, uint64_t id, const PgQuery__RoleSpec *owner,
                            struct error *err);

MUST_CHECK ddl_runner ddl_create_role, ddl_alter_role, ddl_drop_role, ddl_grant_role, ddl_grant,
    ddl_alter_default_grants, ddl_alter_owner, ddl_reassign_owned, ddl_drop_owned;
