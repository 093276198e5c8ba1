#include "server/admin/functions.h"

#include "admin/checkpoints.h"
#include "server/admin/mutexes.h"
#include "server/connection.h"

void connection_release_admin(struct connection *connection) {
    connection_unlock_mutexes(connection);
    checkpoint_end(connection->checkpoint);
    connection->checkpoint = NULL;
}
