/* engine/expr/entry_cache.c: a node's value for each entry of the dictionary that it last met. */
#include "engine/expr/node.h"

/* A dictionary is worth evaluating once it has come with this share of as many rows as entries. */
#define ENTRIES_PER_ROW 4

enum cache_state {
    CACHE_WAITING,
    CACHE_FILLED,
    CACHE_FAILED, /* Some entry raises an error, though perhaps no row has that entry. */
};

struct entry_cache {
    uint64_t dictionary_id;
    enum cache_state state;
    uint64_t rows_seen;
    struct vector results;
    char *memory; /* In the program's arena. Holds all that the results borrow. */
    size_t capacity;
};

struct entry_cache *entry_cache_create(struct arena *arena) {
    return ARENA_NEW(arena, struct entry_cache);
}

static size_t borrowed_size(const struct text *text) {
    return text->size > TEXT_INLINE_SIZE ? text->size : 0;
}

static size_t size_of(const struct vector *vector, uint32_t count) {
    size_t size = count * (layout_size(vector->layout) + 2 * sizeof(uint8_t));
    for (uint32_t i = 0; vector->layout == LAYOUT_TEXT && i < count; i++)
        size += borrowed_size((const struct text *)vector->values + i);
    return size;
}

static void *move_to(char **next, const void *array, size_t size) {
    if (!array)
        return NULL;
    *next = mempcpy(*next, array, size);
    return *next - size;
}

static int keep(struct entry_cache *cache, struct vector results, uint32_t count,
                struct arena *arena, struct error *err) {
    size_t size = size_of(&results, count);
    if (size > cache->capacity) {
        char *memory = arena_alloc(arena, 2 * size, err);
        if (!memory)
            return -1;
        cache->memory = memory;
        cache->capacity = 2 * size;
    }
    char *next = cache->memory;
    results.values = move_to(&next, results.values, count * layout_size(results.layout));
    results.nulls = move_to(&next, results.nulls, count);
    results.display_scales = move_to(&next, results.display_scales, count);
    for (uint32_t i = 0; results.layout == LAYOUT_TEXT && i < count; i++) {
        struct text *text = (struct text *)results.values + i;
        if (borrowed_size(text) > 0)
            text->pointer = move_to(&next, text->pointer, text->size);
    }
    cache->results = results;
    return 0;
}

static int fill(const struct frame *frame, struct node *node, const struct dictionary *dictionary) {
    struct frame entries = *frame;
    entries.run.count = dictionary->count;
    entries.entries = &dictionary->entries;
    entries.rows = NULL;
    entries.id = ++frame->program->last_frame_id;
    struct vector results;
    PROPAGATE(node_evaluate(&entries, node, &results));
    return keep(node->entry_cache, vector_spread(&entries.run, &results), dictionary->count,
                frame->program->arena, frame->err);
}

const struct vector *node_entry_results(const struct frame *frame, struct node *node) {
    struct entry_cache *cache = node->entry_cache;
    if (!cache || frame->entries)
        return NULL;
    const struct dictionary *dictionary =
        frame->batch->columns[node->column->expr->column].source.dictionary;
    if (!dictionary)
        return NULL;
    if (cache->dictionary_id != dictionary->id) {
        cache->dictionary_id = dictionary->id;
        cache->state = CACHE_WAITING;
        cache->rows_seen = 0;
    }
    cache->rows_seen += frame->run.count;
    if (cache->state == CACHE_WAITING && cache->rows_seen * ENTRIES_PER_ROW >= dictionary->count)
        cache->state = fill(frame, node, dictionary) == 0 ? CACHE_FILLED : CACHE_FAILED;
    return cache->state == CACHE_FILLED ? &cache->results : NULL;
}

struct vector gather_entry_results(const struct run *run, const struct vector *results,
                                   const struct vector *codes) {
    struct vector out;
    if (results->type == TYPE_BOOL && results->layout == LAYOUT_I8 && !results->nulls) {
        out = mask_as_vector(mask_filled(run, true));
        test_lookup(run, codes, results->values, true, out.values);
    } else {
        out = vector_gather(results,
                            vector_to_layout(codes, run->count, LAYOUT_I32, run->arena).values,
                            run->count, run->arena);
    }
    vector_add_nulls(run, &out, codes);
    return out;
}
