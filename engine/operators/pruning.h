/* engine/operators/pruning.h: passing over blocks whose least and greatest values show that no row
 * can pass a scan's filters. */
#pragma once

#include "engine/operators/key_filter.h"
#include "engine/plan.h"
#include "storage/scan.h"

/* The block starts at this row of the unit. */
bool block_may_pass(const struct plan_scan *scan, const struct expr *filter,
                    const struct unit *unit, uint32_t row);
bool block_may_have_keys(const struct plan_scan *scan, uint32_t column,
                         const struct key_filter *keys, const struct unit *unit, uint32_t row);
