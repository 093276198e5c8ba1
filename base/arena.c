#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FIRST_BLOCK_SIZE 4096
/* Blocks double up to this size, so that what the last one wastes stays small. */
#define GROWN_BLOCK_SIZE (256 * 1024)
#define KEPT_BLOCK_SIZE (4 * 1024 * 1024)
/* A smaller arena is not what has filled a budget. */
#define LARGE_SIZE (2 << 20)
#define WIDE_ALIGNMENT 64
#define NARROW_ALIGNMENT 16

struct arena_block {
    struct arena_block *previous;
    size_t size;
};

static size_t next_block_size(const struct arena *arena, size_t needed) {
    size_t usual = MIN(MAX(arena->size, FIRST_BLOCK_SIZE), GROWN_BLOCK_SIZE);
    /* With its header and padding, a usual block fills one of the allocator's size classes. */
    usual -= WIDE_ALIGNMENT + MEMORY_PADDING;
    return MAX(usual, needed);
}

static void start_block(struct arena *arena, struct arena_block *block) {
    arena->next = (uint8_t *)block + WIDE_ALIGNMENT;
    arena->left = block->size;
}

/* The caller has charged the budget. */
static int add_block(struct arena *arena, size_t size, struct error *err) {
    struct arena_block *block = data_alloc_charged(MAX(size, size + WIDE_ALIGNMENT), err);
    if (!block)
        return -1;
    *block = (struct arena_block){.previous = arena->blocks, .size = size};
    arena->blocks = block;
    arena->size += size;
    start_block(arena, block);
    return 0;
}

static void *take_from_block(struct arena *arena, size_t size) {
    size_t alignment = size >= WIDE_ALIGNMENT ? WIDE_ALIGNMENT : NARROW_ALIGNMENT;
    size_t skipped = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || size > arena->left || skipped > arena->left - size)
        return NULL;
    uint8_t *start = arena->next + skipped;
    arena->next = start + size;
    arena->left -= skipped + size;
    return start;
}

void *arena_alloc(struct arena *arena, size_t size, struct error *err) {
    void *memory = take_from_block(arena, size);
    if (LIKELY(memory))
        return memory;
    size_t block_size = next_block_size(arena, size);
    if (budget_charge(arena->budget, block_size, err) != 0)
        return NULL;
    if (add_block(arena, block_size, err) != 0) {
        budget_refund(arena->budget, block_size);
        return NULL;
    }
    return take_from_block(arena, size);
}

static void overdraw_block(struct arena *arena, size_t size) {
    struct error err;
    budget_overdraw(arena->budget, size);
    bool machine_has_memory = add_block(arena, size, &err) == 0;
    ASSERT(machine_has_memory);
}

void *arena_take(struct arena *arena, size_t size) {
    void *memory = take_from_block(arena, size);
    if (UNLIKELY(!memory)) {
        overdraw_block(arena, next_block_size(arena, size));
        memory = take_from_block(arena, size);
        ASSERT(memory);
    }
    return memory;
}

void *arena_new(struct arena *arena, size_t count, size_t size) {
    ASSERT(!__builtin_mul_overflow(count, size, &size));
    return memset(arena_take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_take(arena, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

int arena_check(const struct arena *arena, struct error *err) {
    return arena->size > LARGE_SIZE ? budget_charge(arena->budget, 0, err) : 0;
}

void arena_reset(struct arena *arena) {
    size_t size = arena->size;
    if (size > KEPT_BLOCK_SIZE) {
        arena_release(arena);
    } else if (arena->blocks && arena->blocks->previous) {
        arena_release(arena);
        overdraw_block(arena, size);
    } else if (arena->blocks) {
        start_block(arena, arena->blocks);
    }
}

void arena_release(struct arena *arena) {
    /* Copied first, because an arena may live in one of its own blocks. */
    struct arena ended = *arena;
    *arena = (struct arena){.budget = ended.budget};
    for (struct arena_block *block = ended.blocks, *previous; block; block = previous) {
        previous = block->previous;
        data_free(NULL, block, block->size);
    }
    if (ended.size > 0)
        budget_refund(ended.budget, ended.size);
}
