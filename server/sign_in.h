/* server/sign_in.h: a connection's first messages, up to where it may send statements. */
#pragma once

#include "server/connection.h"

/* Leaves *is_signed_in false if the client only came to cancel a statement or to probe. */
MUST_CHECK int sign_in(struct connection *connection, bool *is_signed_in, struct error *err);
