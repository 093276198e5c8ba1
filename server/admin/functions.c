#include "server/admin/functions.h"

#include "server/admin/mutexes.h"

void connection_release_admin(struct connection *connection) {
    connection_unlock_mutexes(connection);
}
