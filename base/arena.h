/* base/arena.h: memory that is released all at once. One thread uses an arena at a time.
 * An arena is embedded in its owner; {0} is an empty one with no budget. */
#pragma once

#include "base/memory.h"

struct arena {
    struct budget *budget; /* Borrowed, and must outlive the arena. */
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t size; /* Of all blocks. */
};

/* Data: uninitialised, padded, aligned to 64 bytes if it is that large and to 16 otherwise; or
 * NULL with err set. */
MUST_CHECK void *arena_alloc(struct arena *arena, size_t size, struct error *err);
/* The same for a bounded size, such as one batch of values: it overdraws instead of failing. */
__attribute__((returns_nonnull)) void *arena_take(struct arena *arena, size_t size);
/* Like arena_take, but zeroed. For nodes of trees and the like. */
__attribute__((returns_nonnull)) void *arena_new(struct arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data,
                                                  size_t size);
__attribute__((returns_nonnull)) char *arena_string(struct arena *arena, const char *text);
__attribute__((returns_nonnull))
PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
#define ARENA_NEW(arena, type) ((type *)arena_new(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_new(arena, count, sizeof(type)))

/* For work that takes a little at a time without end: fails if the arena has grown large, and its
 * budget is overdrawn. */
MUST_CHECK int arena_check(const struct arena *arena, struct error *err);

/* With what its earlier blocks have left over. It only grows, until a reset. */
static inline size_t arena_used(const struct arena *arena) {
    return arena->size - arena->left;
}

/* Ends every allocation but keeps a block, so that a loop that resets settles on one. */
void arena_reset(struct arena *arena);
/* Frees every block and refunds the budget. The arena is then empty, and may be used again. */
void arena_release(struct arena *arena);
