#include "storage/segment/segment.h"

#include <stdlib.h>

#include "storage/segment/chunk.h"

/* The parts that follow the columns, counted from the end. */
enum { DIGEST_FROM_END = 1, FILTER_FROM_END };

struct segment *segment_create(const struct segment_info *info, const struct table_def *table,
                               struct disk *disk, struct cache *cache) {
    struct segment *segment = NEW(struct segment);
    segment->info = *info;
    segment->info.min_key.data = memory_copy(info->min_key.data, info->min_key.size);
    segment->info.max_key.data = memory_copy(info->max_key.data, info->max_key.size);
    segment->table = table;
    segment->disk = disk;
    segment->cache = cache;
    return segment;
}

void segment_destroy(struct segment *segment) {
    if (!segment)
        return;
    struct footer *footer = segment->footer;
    /* Backwards, because chunks pin the dictionary that precedes them. */
    for (uint32_t part = footer ? footer->parts.count : 0; part-- > 0;) {
        cache_evict(segment->cache, &footer->cached[part].decoded);
        cache_evict(segment->cache, &footer->cached[part].stored);
        ASSERT(!cache_is_filled(&footer->cached[part].decoded));
    }
    if (footer)
        arena_release(&footer->arena);
    free((void *)segment->info.min_key.data);
    free((void *)segment->info.max_key.data);
    free(segment);
}

bool error_is_damage(const struct error *err) {
    return error_is(err, SQLSTATE_DATA_CORRUPTED) || error_is(err, SQLSTATE_UNDEFINED_FILE) ||
           error_is(err, SQLSTATE_IO_ERROR);
}

int segment_open_file(const struct segment *segment, struct file **out, struct error *err) {
    return disk_open_file(segment->disk, file_name_of(FILE_SEGMENT, segment->info.file_id).text,
                          out, err);
}

/* After a failed read. Returns 0 if the file was repaired, so that it is worth another try. */
static int recover(const struct segment *segment, struct access *access, bool is_first_failure,
                   struct error *err) {
    if (!error_is_damage(err))
        return -1;
    struct error repair_error;
    if (is_first_failure && access->repair &&
        access->repair(access->context, segment->info.file_id, &repair_error) == 0)
        return 0;
    access->met_damage = true;
    access->damaged_file_id = segment->info.file_id;
    struct error cause = *err;
    error_set(err, SQLSTATE_DATA_CORRUPTED, "segment %s of table \"%s\" is damaged",
              file_name_of(FILE_SEGMENT, segment->info.file_id).text, segment->table->name);
    error_detail(err, "No other module could supply a good copy. The fault: %s.", cause.message);
    return -1;
}

static void bounds_decode(struct reader *in, struct footer *footer) {
    struct block_bounds *bounds = footer->bounds;
    for (uint32_t column = 0; column < footer->column_count; column++) {
        footer->scales[column] = reader_u8(in);
        in->failed |= footer->scales[column] > NUMERIC_MAX_DIGITS;
        for (uint32_t block = 0; block < footer->block_count; block++, bounds++) {
            bounds->null_count = (uint16_t)reader_below(in, VECTOR_ROWS + 1);
            bounds->is_known = reader_u8(in);
            if (bounds->is_known) {
                bounds->min = (int64_t)reader_varint(in);
                bounds->max = (int64_t)((uint64_t)bounds->min + reader_varint(in));
            }
        }
    }
}

static int footer_decode(const struct segment *segment, const struct envelope *envelope,
                         struct footer *footer, struct error *err) {
    struct arena *arena = &footer->arena;
    struct reader in = reader_of(envelope->owner_footer);
    uint32_t width = segment->table->columns.count, columns = reader_count(&in);
    footer->column_count = columns;
    footer->unit_count = count_units(segment->info.row_count);
    footer->block_count = count_blocks(segment->info.row_count);
    footer->parts = envelope->parts;
    if ((columns != width && columns != width + VERSION_COLUMN_COUNT) ||
        footer->parts.count != columns * (footer->unit_count + 1) + FILTER_FROM_END)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file does not match its table");
    footer->cached = ARENA_ARRAY(arena, struct cached_part, footer->parts.count);
    footer->scales = ARENA_ARRAY(arena, uint8_t, columns);
    footer->bounds = ARENA_ARRAY(arena, struct block_bounds, (size_t)columns * footer->block_count);
    footer->first_keys = ARENA_ARRAY(arena, struct bytes, footer->unit_count);
    bounds_decode(&in, footer);
    for (uint32_t unit = 0; unit < footer->unit_count; unit++)
        footer->first_keys[unit] = reader_bytes(&in);
    return reader_done(&in) ? 0 : FAIL(err, SQLSTATE_DATA_CORRUPTED, "file has a malformed footer");
}

static int load_footer(struct segment *segment, struct error *err) {
    int rc = 0;
    struct file *file = NULL;
    struct envelope envelope;
    struct arena arena = {.budget = segment->cache->budget};
    struct footer *footer = ARENA_NEW(&arena, struct footer), *absent = NULL;
    footer->arena = arena;
    TRY(segment_open_file(segment, &file, err));
    TRY(envelope_read(file, FILE_SEGMENT, &footer->arena, &envelope, err));
    TRY(footer_decode(segment, &envelope, footer, err));
    if (atomic_compare_exchange_strong(&segment->footer, &absent, footer))
        footer = NULL;
out:
    if (footer)
        arena_release(&footer->arena);
    file_close(file);
    return rc;
}

int segment_footer(struct segment *segment, struct access *access, const struct footer **out,
                   struct error *err) {
    for (bool is_first = true; !(*out = segment->footer); is_first = false) {
        if (!access->may_block)
            return WOULD_BLOCK;
        if (load_footer(segment, err) != 0)
            PROPAGATE(recover(segment, access, is_first, err));
    }
    return 0;
}

/* A part to be put in the cache, and how to decode it. */
struct load {
    uint32_t part;
    enum { LOAD_BYTES, LOAD_DICTIONARY, LOAD_CHUNK } form;
    enum type_id type;
    uint32_t row_count;            /* Of a chunk. */
    struct cache_slot *dictionary; /* Of a coded chunk: pinned. */
};

static bool decode_chunk(const struct load *load, struct bytes encoded, struct chunk *chunk) {
    uint32_t count = chunk_decode(encoded, load->type, chunk);
    if (load->form == LOAD_DICTIONARY) {
        chunk->dictionary = (struct dictionary){chunk->vector, count, dictionary_new_id()};
        return count > 0 && chunk->vector.layout == LAYOUT_TEXT && !chunk->vector.nulls;
    }
    if (load->dictionary)
        chunk->vector.dictionary = &((const struct chunk *)load->dictionary->item)->dictionary;
    return count == load->row_count && vector_is_sound(&chunk->vector, count);
}

static int fill_slot(struct cache *cache, const struct load *load, struct bytes encoded,
                     struct cache_slot *slot, struct error *err) {
    size_t size = load->form == LOAD_BYTES ? encoded.size : chunk_size(encoded);
    void *item = cache_allocate(cache, size, err);
    if (!item)
        return -1;
    if (load->form == LOAD_BYTES) {
        memcpy(item, encoded.data, size);
    } else if (!decode_chunk(load, encoded, item)) {
        cache_discard(cache, item, size);
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "file has a malformed column");
    }
    cache_fill(cache, slot, item, size, load->dictionary);
    return 0;
}

static int try_load(struct segment *segment, const struct load *load, struct error *err) {
    int rc = 0;
    const struct footer *footer = segment->footer;
    const struct part *part = &footer->parts.items[load->part];
    struct cached_part *cached = &footer->cached[load->part];
    struct arena scratch = {0};
    struct file *file = NULL;
    struct bytes encoded;
    bool was_read_ahead = cache_pin(&cached->stored);
    /* Damaged bytes that were read ahead may be from before a repair. */
    if (!was_read_ahead || part_expand(part, cached->stored.item, &scratch, &encoded, err) != 0) {
        TRY(segment_open_file(segment, &file, err));
        TRY(part_read(file, part, &scratch, &encoded, err));
    }
    TRY(fill_slot(segment->cache, load, encoded, &cached->decoded, err));
out:
    if (was_read_ahead) {
        cache_unpin(&cached->stored);
        cache_evict(segment->cache, &cached->stored);
    }
    file_close(file);
    arena_release(&scratch);
    return rc;
}

/* The footer has been read. The pin on the dictionary passes to the cache only if it loads. */
static int load_part(struct segment *segment, const struct load *load, struct access *access,
                     struct error *err) {
    if (!access->may_block)
        return WOULD_BLOCK;
    access->misses++;
    for (bool is_first = true; try_load(segment, load, err) != 0; is_first = false)
        PROPAGATE(recover(segment, access, is_first, err));
    return 0;
}

static int pin_part(struct segment *segment, const struct load *load, struct access *access,
                    struct cache_slot **out, struct error *err) {
    struct cache_slot *slot = &segment->footer->cached[load->part].decoded;
    if (!cache_pin(slot))
        PROPAGATE(load_part(segment, load, access, err));
    *out = slot;
    return 0;
}

int segment_chunk(struct segment *segment, uint32_t column, uint32_t unit, struct access *access,
                  struct cache_slot **out, struct error *err) {
    const struct footer *footer;
    PROPAGATE(segment_footer(segment, access, &footer, err));
    ASSERT(unit < footer->unit_count);
    if (UNLIKELY(column >= footer->column_count))
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "a segment of table \"%s\" lacks its versions",
                    segment->table->name);
    uint32_t part = footer_chunk_part(footer, column, unit);
    struct cache_slot *slot = &footer->cached[part].decoded;
    if (UNLIKELY(!cache_pin(slot))) {
        const struct table_def *table = segment->table;
        struct load dictionary = {
            .part = footer_chunk_part(footer, column, 0) - 1,
            .form = LOAD_DICTIONARY,
            .type =
                column < table->columns.count ? table->columns.items[column].type.id : TYPE_INT8,
        };
        struct load chunk = {part, LOAD_CHUNK, dictionary.type,
                             MIN(segment->info.row_count - unit * UNIT_ROWS, UNIT_ROWS), NULL};
        if (footer->parts.items[dictionary.part].size > 0)
            PROPAGATE(pin_part(segment, &dictionary, access, &chunk.dictionary, err));
        int rc = load_part(segment, &chunk, access, err);
        if (rc != 0) {
            cache_unpin(chunk.dictionary);
            return rc;
        }
    }
    *out = slot;
    return 0;
}

void segment_prefetch(const struct segment *segment, uint32_t column, uint32_t unit) {
    const struct footer *footer = segment->footer;
    if (unit + 1 >= footer->unit_count)
        return;
    const struct cached_part *next = &footer->cached[footer_chunk_part(footer, column, unit + 1)];
    cache_prefetch(&next->decoded, sizeof(struct chunk) + 2 * CACHE_LINE_SIZE);
    __builtin_prefetch(next + 1, 1, 2);
    __builtin_prefetch(
        &footer->bounds[column * footer->block_count + (unit + 1) * (UNIT_ROWS / VECTOR_ROWS)], 0,
        2);
}

static int pin_from_end(struct segment *segment, uint32_t from_end, struct access *access,
                        struct cache_slot **out, struct error *err) {
    const struct footer *footer;
    PROPAGATE(segment_footer(segment, access, &footer, err));
    struct load load = {.part = footer->parts.count - from_end, .form = LOAD_BYTES};
    return pin_part(segment, &load, access, out, err);
}

int segment_filter(struct segment *segment, struct access *access, struct cache_slot **out,
                   struct error *err) {
    return pin_from_end(segment, FILTER_FROM_END, access, out, err);
}

int segment_digest(struct segment *segment, struct access *access, struct cache_slot **out,
                   struct error *err) {
    return pin_from_end(segment, DIGEST_FROM_END, access, out, err);
}

static struct value bound_value(int64_t bound, enum type_id type, uint8_t scale) {
    struct value value = {.integer = bound, .scale = scale};
    if (type == TYPE_FLOAT4 || type == TYPE_FLOAT8)
        memcpy(&value.real, &bound, sizeof bound);
    return value;
}

struct column_summary segment_summary(const struct segment *segment, uint32_t column,
                                      uint32_t row) {
    const struct footer *footer = segment->footer;
    if (!footer)
        return (struct column_summary){.has_nulls = true};
    const struct block_bounds *bounds =
        &footer->bounds[column * footer->block_count + row / VECTOR_ROWS];
    if (bounds->null_count == MIN(segment->info.row_count - row, VECTOR_ROWS))
        return (struct column_summary){true, true, NULL_VALUE, NULL_VALUE};
    enum type_id type = segment->table->columns.items[column].type.id;
    return (struct column_summary){
        .has_bounds = bounds->is_known,
        .has_nulls = bounds->null_count > 0,
        .min = bound_value(bounds->min, type, footer->scales[column]),
        .max = bound_value(bounds->max, type, footer->scales[column]),
    };
}
