/* server/simple_query.h: the Query message. Its statements are one transaction, unless they say
 * otherwise. */
#pragma once

#include "server/connection.h"

MUST_CHECK int simple_query(struct connection *connection, struct reader *body, struct error *err);
