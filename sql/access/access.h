/* sql/access/access.h: what a role may do, by one catalog. A role is given by its id; one that has
 * been dropped may do nothing. Every refusal is SQLSTATE_INSUFFICIENT_PRIVILEGE. */
#pragma once

#include "storage/catalog.h"

#define ADMINISTRATOR_NAME "omega"
#define DATABASE_NAME "omega"

/* Each gives NULL if there is none. The built-in administrator is in every catalog. */
const struct table_def *access_role(const struct catalog *catalog, uint64_t id);
const struct table_def *access_find_role(const struct catalog *catalog, const char *name);
/* The catalog holds it only once its grants have been changed. */
const struct table_def *access_database(const struct catalog *catalog);

bool access_is_administrator(const struct catalog *catalog, uint64_t role);
/* Whether the one role is the other, or in it at any remove. */
bool access_is_member(const struct catalog *catalog, uint64_t inner, uint64_t outer);
/* The same, or an administrator. */
bool access_can_act_as(const struct catalog *catalog, uint64_t role, uint64_t group);

/* Sets of enum right: those that a kind of object has, and those of them that a role has. */
uint32_t access_all_rights(enum table_kind kind);
uint32_t access_rights(const struct catalog *catalog, uint64_t role,
                       const struct table_def *object);

/* Fails unless it has at least one of the rights. */
MUST_CHECK int access_require(const struct catalog *catalog, uint64_t role,
                              const struct table_def *object, uint32_t rights, struct error *err);
MUST_CHECK int access_require_owner(const struct catalog *catalog, uint64_t role,
                                    const struct table_def *object, struct error *err);
/* action is as in "permission denied to create role". */
MUST_CHECK int access_require_administrator(const struct catalog *catalog, uint64_t role,
                                            const char *action, struct error *err);

/* The detail of a violated constraint shows a row. Removes it if the role may not read that. */
void access_censor(const struct catalog *catalog, uint64_t role, struct error *err);

/* As in messages: "table orders". */
const char *access_kind_name(enum table_kind kind);
const char *access_object_name(const struct table_def *object);

struct right_name {
    const char *word;
    enum right right;
    char letter; /* In PostgreSQL's access control lists. */
};

/* It ends with a NULL word. */
extern const struct right_name right_names[];
