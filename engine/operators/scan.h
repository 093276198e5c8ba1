/* engine/operators/scan.h: what a join may ask of a scan below it. */
#pragma once

#include "engine/operators/key_filter.h"
#include "engine/operators/operator.h"

/* Lets the scan drop rows whose column is not among the keys. Borrows keys, which may change
 * between tasks. */
void scan_add_keys(struct op *op, uint32_t column, const struct key_filter *keys);
