/* engine/spill/division.h: how a join or an aggregate copes with more rows than fit.
 *
 * The operator gives up before its first row. Its inputs are then read again, and divided on disk
 * by the hash of their keys; and it runs on each part in turn, as if that were all there is. A part
 * that is still too large is divided again, until that gains nothing. */
#pragma once

#include "engine/operators/operator.h"

/* After the op has returned OUTGROWN: divides its input, and starts it on the first part. */
MUST_CHECK int division_divide(struct op *op, struct error *err);
/* Starts the op on the next part. False if none is left. */
bool division_advance(struct op *op);
void division_end(struct op *op);
/* Whether the part that the op is on cannot be divided further. */
bool division_is_final(const struct op *op);

/* What stands in for a child of a divided op. */
void replay_rewind(struct replay *replay);
MUST_CHECK int replay_next(struct op *child, struct error *err);
