/* bench/bandwidth.h: how fast this machine reads its memory. */
#pragma once

#include "base/error.h"

/* In bytes a second, with a thread on every processor, over far more than the caches hold. */
MUST_CHECK int bandwidth_measure(double *out, struct error *err);
