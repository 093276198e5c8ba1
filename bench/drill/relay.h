/* bench/drill/relay.h: a thread that carries the bytes between a scratch system's modules, so that
 * a drill can cut them apart without privileges, and without their knowing. */
#pragma once

#include "client/local/system.h"

struct relay;

/* Gives each module a configuration in which the others' ports are the relay's. So it comes before
 * the modules start. Borrows the system. */
MUST_CHECK int relay_start(struct local_system *system, struct relay **out, struct error *err);
/* While cut, what one module sends to the other is held up, as by a network that drops it. */
void relay_cut(struct relay *relay, uint32_t from, uint32_t to);
void relay_mend(struct relay *relay);
/* Accepts NULL. */
void relay_stop(struct relay *relay);
