/* packet/signature.h: Ed25519 over a packet's charter, start-up code and code items. The key is
 * derived from the system's secret and id, so it signs for one system alone. Any thread. */
#pragma once

#include "base/config.h"
#include "packet/packet.h"

/* Makes a draft the first version of a new family, whose items come from the named module. */
MUST_CHECK int packet_sign(struct packet *packet, const struct config *config, const char *module,
                           int64_t now_us, struct error *err);
/* Fails with SQLSTATE_INSUFFICIENT_PRIVILEGE unless this system signed that charter and code. */
MUST_CHECK int packet_verify(const struct packet *packet, const struct config *config,
                             struct error *err);
/* The same unless every item is as it was signed, as it must be when a packet enters the system. */
MUST_CHECK int packet_verify_unchanged(const struct packet *packet, struct error *err);
