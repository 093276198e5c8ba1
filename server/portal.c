#include "server/portal.h"

#include <stdlib.h>

#include "server/connection.h"

struct portal *portal_create(struct connection *connection, const char *name,
                             struct statement *statement) {
    portal_close(connection, portal_find(connection, name));
    struct portal *portal = connection->spare_portal ?: NEW(struct portal);
    connection->spare_portal = NULL;
    portal->arena.budget = &connection->parts->memory.budget;
    portal->statement = statement;
    portal->references = 1;
    portal->statement_count = connection->transaction.statement_count;
    if (statement)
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

void portal_release(struct connection *connection, struct portal *portal) {
    if (--portal->references > 0)
        return;
    result_release(&portal->result);
    if (portal->statement)
        statement_release(portal->statement);
    connection_recycle_arena(&portal->arena);
    *portal = (struct portal){.arena = portal->arena};
    free_spare_portal(connection);
    connection->spare_portal = portal;
}

void portal_close(struct connection *connection, struct portal *portal) {
    if (!portal)
        return;
    name_table_remove(&connection->portals, &portal->named);
    portal_release(connection, portal);
}

void portals_commit(struct connection *connection) {
    LIST_FOR_EACH (portal, &connection->portals.all, struct portal, named.link) {
        portal->is_held = portal->is_holdable;
        if (!portal->is_held)
            portal_close(connection, portal);
    }
}

void portals_roll_back(struct connection *connection, uint64_t statement_count) {
    LIST_FOR_EACH (portal, &connection->portals.all, struct portal, named.link)
        if (!portal->is_held && portal->statement_count >= statement_count)
            portal_close(connection, portal);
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
