#include "base/hash.h"

/* Inlined, or the linker could pick the older copy inside libpg_query. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t hash_memory(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}
