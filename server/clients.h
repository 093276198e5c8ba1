/* server/clients.h: a module's client connections, and the threads that serve them. Each connection
 * borrows a thread for its whole life. Threads are kept until the module stops, because the parser
 * leaks a pthread key for each one. Any thread may call these. */
#pragma once

#include "base/error.h"

struct clients;
struct connection;
struct module_parts;

/* Borrows parts. */
struct clients *clients_create(struct module_parts *parts);
/* Takes the socket, and serves it on some thread; or refuses it, if there are too many. */
void clients_serve(struct clients *clients, int socket);

/* Counts a connection that has signed in against max_connections, and gives it its cancel key. */
MUST_CHECK int clients_admit(struct clients *clients, struct connection *connection,
                             struct error *err);

/* Ends idle connections at once, and the others when their transactions end or the time is up.
 * Returns once all are gone, and frees clients. */
void clients_stop(struct clients *clients, uint32_t grace_ms);
