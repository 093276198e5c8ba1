/* engine/expr/entry_cache.c: a node's value for each value that its one column can have: for the
 * entries of a dictionary, or for a short range of integers, which then serves as one. */
#include "engine/expr/node.h"
#include "types/datetime.h"
#include "types/integers.h"

/* A dictionary is worth evaluating once it has come with this share of as many rows as entries. */
#define ENTRIES_PER_ROW 4
/* A range may have gaps, and may grow, so it must wait longer. */
#define ROWS_PER_INTEGER 2
#define MAX_INTEGERS 16384

enum cache_state {
    CACHE_WAITING,
    CACHE_FILLED,
    CACHE_FAILED, /* Some entry raises an error, though perhaps no row has that entry. */
};

struct entry_cache {
    uint64_t dictionary_id;
    int128 first_integer;
    uint8_t scale;
    uint32_t count;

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

static struct vector list_integers(const struct entry_cache *cache, enum type_id type,
                                   struct arena *arena) {
    int128 first = cache->first_integer, last = first + cache->count - 1;
    struct vector list = vector_allocate(type, layout_for_range(first, last), cache->count, arena);
    for (uint32_t i = 0; i < cache->count; i++)
        integer_set(list.values, list.layout, i, first + i);
    list.min = first;
    list.max = last;
    list.scale = cache->scale;
    return list;
}

static int fill(const struct node_rows *frame, struct node *node, const struct vector *column) {
    struct entry_cache *cache = node->entry_cache;
    struct vector results, entries = column->dictionary
                                         ? column->dictionary->entries
                                         : list_integers(cache, column->type, frame->run.arena);
    struct node_rows all = *frame;
    all.run.count = cache->count;
    all.entries = &entries;
    all.rows = NULL;
    all.id = ++frame->program->last_frame_id;
    PROPAGATE(node_evaluate(&all, node, &results));
    return keep(cache, vector_spread(&all.run, &results), cache->count, frame->program->arena,
                frame->err);
}

static void restart(struct entry_cache *cache) {
    cache->state = CACHE_WAITING;
    cache->rows_seen = 0;
}

/* Each of these two makes the cache stand for the column, and tells if it is worth filling. */
static bool follow_dictionary(struct entry_cache *cache, const struct dictionary *dictionary,
                              uint32_t rows) {
    if (cache->dictionary_id != dictionary->id)
        restart(cache);
    cache->dictionary_id = dictionary->id;
    cache->count = dictionary->count;
    cache->rows_seen += rows;
    return cache->rows_seen * ENTRIES_PER_ROW >= cache->count;
}

static bool follow_range(struct entry_cache *cache, const struct vector *column, uint32_t rows) {
    int128 first = MIN(cache->first_integer, column->min);
    int128 last = MAX(cache->first_integer + cache->count - 1, column->max);
    if (cache->count == 0 || cache->scale != column->scale || last - first >= MAX_INTEGERS) {
        first = column->min;
        last = column->max;
        restart(cache);
    } else if (last - first >= cache->count && cache->state != CACHE_WAITING) {
        restart(cache);
    }
    cache->first_integer = first;
    cache->count = (uint32_t)(last - first + 1);
    cache->scale = column->scale;
    cache->rows_seen += rows;
    return cache->rows_seen >= (uint64_t)cache->count * ROWS_PER_INTEGER;
}

/* Every integer within the bounds must be a valid value of the type. */
static bool has_short_range(const struct vector *column) {
    if (column->layout > LAYOUT_I64 || column->is_constant || column->display_scales ||
        column->max - column->min >= MAX_INTEGERS)
        return false;
    if (column->type == TYPE_DATE)
        return column->min >= DATE_FIRST && column->max < DATE_END;
    return column->type == TYPE_NUMERIC ||
           (type_is_integer(column->type) && integer_fits_type(column->min, column->type) &&
            integer_fits_type(column->max, column->type));
}

const struct vector *node_entry_results(const struct node_rows *frame, struct node *node) {
    struct entry_cache *cache = node->entry_cache;
    if (!cache || frame->entries)
        return NULL;
    const struct vector *column = &frame->batch->columns[node->column->expr->column].source;
    uint32_t rows = frame->run.count;
    if (column->dictionary ? !follow_dictionary(cache, column->dictionary, rows)
                           : !has_short_range(column) || !follow_range(cache, column, rows))
        return NULL;
    if (cache->state == CACHE_WAITING)
        cache->state = fill(frame, node, column) == 0 ? CACHE_FILLED : CACHE_FAILED;
    return cache->state == CACHE_FILLED ? &cache->results : NULL;
}

int node_entry_codes(const struct node_rows *frame, struct node *node, struct vector *out) {
    struct vector column;
    PROPAGATE(node_evaluate(frame, node->column, &column));
    *out = column;
    if (!column.dictionary) {
        struct vector first = vector_of_integer(&frame->run, node->entry_cache->first_integer);
        ASSERT(combine_integers(&frame->run, SUBTRACT, column, first, out));
        out->nulls = column.nulls;
    }
    out->max = MIN(out->max, node->entry_cache->count - 1);
    return 0;
}

struct vector gather_entry_results(const struct kernel_run *run, const struct vector *results,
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
