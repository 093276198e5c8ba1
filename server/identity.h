/* server/identity.h: what a module tells its clients about itself. */
#pragma once

#include "sql/access/access.h"

/* The PostgreSQL whose behaviour Omega follows. Clients choose their features by it. */
#define SERVER_VERSION "15.0 (Omega " PACKAGE_VERSION ")"
#define SERVER_VERSION_NUM "150000"

/* Of each module. */
#define MAX_CONNECTIONS 900
