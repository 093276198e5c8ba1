#include "server/portal.h"

#include <stdlib.h>

#include "base/hash.h"
#include "server/connection.h"

static uint64_t hash_name(const char *name) {
    return hash_memory(name, strlen(name));
}

static struct named *name_table_find(const struct name_table *table, const char *name) {
    HASH_TABLE_FOR_MATCHES (named, &table->by_name, hash_name(name), struct named, by_name)
        if (strcmp(named->name, name) == 0)
            return named;
    return NULL;
}

static void name_table_add(struct name_table *table, struct named *named, const char *name) {
    named->name = name;
    hash_table_insert(&table->by_name, &named->by_name, hash_name(name));
    list_append(&table->all, &named->link);
}

static void name_table_remove(struct name_table *table, struct named *named) {
    hash_table_remove(&table->by_name, &named->by_name);
    list_remove(&table->all, &named->link);
}

struct statement *statement_create(struct budget *budget) {
    struct statement *statement = NEW(struct statement);
    statement->arena.budget = budget;
    statement->references = 1;
    return statement;
}

void statement_publish(struct connection *connection, struct statement *statement,
                       const char *name) {
    statement_close(connection, statement_find(connection, name));
    statement->references++;
    name_table_add(&connection->statements, &statement->named,
                   arena_string(&statement->arena, name));
}

void statement_release(struct statement *statement) {
    if (--statement->references > 0)
        return;
    arena_release(&statement->arena);
    free(statement);
}

struct statement *statement_find(struct connection *connection, const char *name) {
    struct named *named = name_table_find(&connection->statements, name);
    return named ? CONTAINER_OF(named, struct statement, named) : NULL;
}

int statement_require(struct connection *connection, const char *name, struct statement **out,
                      struct error *err) {
    *out = statement_find(connection, name);
    if (*out)
        return 0;
    return FAIL(err, SQLSTATE_UNDEFINED_STATEMENT, "prepared statement \"%s\" does not exist",
                name);
}

void statement_close(struct connection *connection, struct statement *statement) {
    if (!statement)
        return;
    name_table_remove(&connection->statements, &statement->named);
    statement_release(statement);
}

void statements_close_all(struct connection *connection) {
    LIST_FOR_EACH (statement, &connection->statements.all, struct statement, named.link)
        statement_close(connection, statement);
}

struct portal *portal_create(struct connection *connection, const char *name,
                             struct statement *statement) {
    portal_close(connection, portal_find(connection, name));
    struct portal *portal = connection->spare_portal ?: NEW(struct portal);
    connection->spare_portal = NULL;
    portal->arena.budget = &connection->parts->budget;
    portal->statement = statement;
    statement->references++;
    name_table_add(&connection->portals, &portal->named, arena_string(&portal->arena, name));
    return portal;
}

struct portal *portal_find(struct connection *connection, const char *name) {
    struct named *named = name_table_find(&connection->portals, name);
    return named ? CONTAINER_OF(named, struct portal, named) : NULL;
}

static void free_spare_portal(struct connection *connection) {
    if (connection->spare_portal)
        arena_release(&connection->spare_portal->arena);
    free(connection->spare_portal);
}

void portal_close(struct connection *connection, struct portal *portal) {
    if (!portal)
        return;
    name_table_remove(&connection->portals, &portal->named);
    result_release(&portal->result);
    statement_release(portal->statement);
    connection_recycle_arena(&portal->arena);
    *portal = (struct portal){.arena = portal->arena};
    free_spare_portal(connection);
    connection->spare_portal = portal;
}

void portals_close_all(struct connection *connection) {
    LIST_FOR_EACH (portal, &connection->portals.all, struct portal, named.link)
        portal_close(connection, portal);
}

void portals_and_statements_release(struct connection *connection) {
    portals_close_all(connection);
    statements_close_all(connection);
    free_spare_portal(connection);
    hash_table_release(&connection->portals.by_name);
    hash_table_release(&connection->statements.by_name);
}
