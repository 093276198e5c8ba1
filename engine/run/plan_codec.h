/* engine/run/plan_codec.h: a plan as it travels to the modules. Of a stage at the gateway, only
 * what it reads and what it gives are sent. */
#pragma once

#include "engine/plan.h"

void plan_encode(struct buffer *out, const struct plan *plan);
/* Fails the reader if the plan is malformed. */
struct plan *plan_decode(struct reader *in, struct arena *arena);

void ids_encode(struct buffer *out, const struct id_list *ids);
struct id_list ids_decode(struct reader *in, uint64_t bound, struct arena *arena);
