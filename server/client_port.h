/* server/client_port.h: the socket on which a module accepts clients. */
#pragma once

#include "base/config.h"

/* The socket never blocks. A port that is taken gives SQLSTATE_OBJECT_IN_USE. */
MUST_CHECK int client_port_open(const char *host, uint16_t number, int *out, struct error *err);
/* Returns a blocking socket, or -1 with errno set. */
int client_port_accept(int port);
