/* server/status/status.h: a module's HTTP port: the status page, /metrics and /health. The library
 * gives each HTTP connection a thread. */
#pragma once

#include "server/parts.h"

struct status_server;

/* Takes the listening socket, and borrows parts. The module's loop must run for as long. */
MUST_CHECK int status_server_start(struct module_parts *parts, int socket,
                                   struct status_server **out, struct error *err);
/* Waits for the requests that are being answered. Accepts NULL. */
void status_server_stop(struct status_server *server);
