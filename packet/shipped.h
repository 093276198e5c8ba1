/* packet/shipped.h: the packets that come with Omega. Their folders are in shipped/. */
#pragma once

#include "packet/packet.h"

enum shipped_packet { SHIPPED_BUNDLE, SHIPPED_STATS, SHIPPED_SET };

/* As draft_begin. */
MUST_CHECK int shipped_draft(enum shipped_packet which, struct packet *out, struct error *err);
