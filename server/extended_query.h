/* server/extended_query.h: the messages of the extended protocol. Each takes its message's body. */
#pragma once

#include "server/connection.h"

typedef int message_answerer(struct connection *connection, struct reader *body, struct error *err);

MUST_CHECK message_answerer extended_parse, extended_bind, extended_describe, extended_execute,
    extended_close;
