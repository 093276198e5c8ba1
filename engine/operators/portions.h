/* engine/operators/portions.h: the batches of an op's first child, cut to a program's pace. */
#pragma once

#include "engine/operators/operator.h"

struct portions {
    struct batch slice;
    uint32_t left; /* Of the child's batch. The owner sets it to 0 when it is rewound. */
};

/* The child must not mask rows if the program makes text. What is computed from a slice lives in
 * the op's scratch. *out is empty at the end. */
MUST_CHECK int portions_next(struct portions *portions, struct op *op,
                             const struct program *program, struct batch **out, struct error *err);
