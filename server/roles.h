/* server/roles.h: the role that a connection signs in as, and the one that it acts as. Both are
 * settings, whose numbers are the roles' ids, so they roll back as other settings do. */
#pragma once

#include "server/protocol/scram.h"
#include "server/settings.h"

struct connection;

/* What a sign-in is checked against. */
struct account {
    bool exists; /* And has a password. Otherwise the verifier is a decoy that nothing matches. */
    struct scram_verifier verifier;
    uint64_t role_id;
    bool is_administrator, can_sign_in, can_connect;
};

/* Needs a quorum in this module's cluster, except for the built-in administrator. */
MUST_CHECK int account_find(struct connection *connection, const char *name, struct account *out,
                            struct error *err);
/* Once the client has shown its password. */
MUST_CHECK int account_enter(struct connection *connection, const char *name,
                             const struct account *account, struct error *err);

/* Its text is the role's name. */
const struct setting_value *connection_role(const struct connection *connection);
/* SET ROLE and SET SESSION AUTHORIZATION. A NULL name means the default. */
MUST_CHECK int connection_set_role(struct connection *connection, enum setting_id id,
                                   const char *name, enum setting_scope scope, struct error *err);

/* action is as in "permission denied to take a checkpoint". */
MUST_CHECK int connection_require_administrator(struct connection *connection, const char *action,
                                                struct error *err);

/* Who may see a connection's statements, or interrupt them: its role, or EVERYONE_ID for an
 * administrator, who may do so for all. */
uint32_t connection_overseer(struct connection *connection);
bool oversees(uint32_t overseer, uint32_t role_id);
