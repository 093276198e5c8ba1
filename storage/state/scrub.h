/* storage/state/scrub.h: checking files that nobody reads, before their other copies rot too. */
#pragma once

#include "storage/internal.h"

/* Starts a scrub that pauses between files, unless the last one is still going. */
void scrub_slowly(struct store *store);
