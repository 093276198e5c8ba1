/* server/allocator.h: how a module's memory relates to memory_limit.
 *
 * Freed pages are kept for a while, so that a query reuses the last one's memory instead of
 * faulting it in anew. They count as resident, so they are given back whenever the module is over
 * its limit. */
#pragma once

#include "base/common.h"

/* What budgets may hold. The rest is for code, stacks and bookkeeping. */
size_t allocator_budget_size(uint64_t memory_limit);

/* Lets an idle module give its freed pages back. */
void allocator_start(void);
/* Gives back the freed memory that this thread keeps for itself, as it may now be idle for long. */
void allocator_rest_thread(void);
/* Called every ALLOCATOR_CHECK_MS. */
void allocator_check(uint64_t memory_limit);
#define ALLOCATOR_CHECK_MS 50
