#include "storage/segment/chunk.h"

#include "storage/scan.h"
#include "storage/segment/packing.h"
#include "types/integers.h"

#define ARRAY_ALIGNMENT 64

struct header {
    uint32_t count;
    enum layout layout;
    uint8_t scale;
    bool has_nulls, has_display_scales;
    uint64_t text_size;
};

static void header_encode(struct buffer *out, const struct header *header) {
    buffer_varint(out, header->count);
    buffer_varint(out, header->layout);
    buffer_varint(out, header->scale);
    buffer_u8(out, header->has_nulls);
    buffer_u8(out, header->has_display_scales);
    buffer_varint(out, header->text_size);
}

static struct header header_decode(struct reader *in) {
    struct header header = {.count = reader_below(in, UNIT_ROWS + 1)};
    header.layout = reader_below(in, LAYOUT_COUNT);
    header.scale = (uint8_t)reader_below(in, NUMERIC_MAX_DIGITS + 1);
    header.has_nulls = reader_u8(in);
    header.has_display_scales = reader_u8(in);
    header.text_size = reader_count(in);
    return header;
}

/* Gives each NULL its neighbour's value, which packs best and widens no bound. */
static void fill_nulls(int64_t *block, const uint8_t *nulls, uint32_t count) {
    const uint8_t *first_value = memchr(nulls, 0, count);
    int64_t last = block[first_value ? first_value - nulls : 0];
    for (uint32_t i = 0; i < count; i++)
        block[i] = last = nulls[i] ? last : block[i];
}

static void integers_encode(struct buffer *out, const void *values, enum layout layout,
                            const uint8_t *nulls, uint32_t count) {
    int64_t block[VECTOR_ROWS];
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t rows = MIN(count - start, VECTOR_ROWS);
        integers_copy(block, LAYOUT_I64, (const char *)values + start * layout_size(layout), layout,
                      NULL, rows);
        if (nulls)
            fill_nulls(block, nulls + start, rows);
        block_pack(out, block, rows);
    }
}

static void integers_decode(struct reader *in, void *values, enum layout layout, uint32_t count) {
    int64_t block[VECTOR_ROWS];
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t rows = MIN(count - start, VECTOR_ROWS);
        block_unpack(in, block, rows);
        integers_copy((char *)values + start * layout_size(layout), layout, block, LAYOUT_I64, NULL,
                      rows);
    }
}

static void pairs_encode(struct buffer *out, const char *pairs, uint32_t count) {
    int64_t block[VECTOR_ROWS];
    for (size_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t rows = (uint32_t)MIN(count - start, VECTOR_ROWS);
        for (size_t half = 0; half < 2; half++) {
            for (size_t i = 0; i < rows; i++)
                memcpy(&block[i], pairs + (2 * (start + i) + half) * sizeof *block, sizeof *block);
            block_pack(out, block, rows);
        }
    }
}

static void pairs_decode(struct reader *in, char *pairs, uint32_t count) {
    int64_t block[VECTOR_ROWS];
    for (size_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t rows = (uint32_t)MIN(count - start, VECTOR_ROWS);
        for (size_t half = 0; half < 2; half++) {
            block_unpack(in, block, rows);
            for (size_t i = 0; i < rows; i++)
                memcpy(pairs + (2 * (start + i) + half) * sizeof *block, &block[i], sizeof *block);
        }
    }
}

static void texts_encode(struct buffer *out, const struct text *texts, uint32_t count,
                         size_t text_size) {
    uint8_t *next = buffer_reserve(out, text_size);
    if (!next)
        return;
    out->size += text_size;
    for (uint32_t i = 0; i < count; i++) { /* Both sides are padded, so fixed sizes do for most. */
        if (texts[i].size <= TEXT_INLINE_SIZE)
            memcpy(next, text_data(&texts[i]), TEXT_INLINE_SIZE);
        else if (texts[i].size <= MEMORY_PADDING)
            memcpy(next, texts[i].pointer, MEMORY_PADDING);
        else
            memcpy(next, texts[i].pointer, texts[i].size);
        next += texts[i].size;
    }
    int64_t sizes[VECTOR_ROWS];
    for (uint32_t start = 0; start < count; start += VECTOR_ROWS) {
        uint32_t rows = MIN(count - start, VECTOR_ROWS);
        for (uint32_t i = 0; i < rows; i++)
            sizes[i] = texts[start + i].size;
        block_pack(out, sizes, rows);
    }
}

static void texts_decode(struct reader *in, struct text *texts, const struct header *header,
                         char *bytes) {
    size_t left = header->text_size;
    const uint8_t *stored = reader_take(in, left);
    if (in->failed)
        return;
    memcpy(bytes, stored, left);
    int64_t sizes[VECTOR_ROWS];
    for (uint32_t start = 0; start < header->count; start += VECTOR_ROWS) {
        uint32_t rows = MIN(header->count - start, VECTOR_ROWS);
        block_unpack(in, sizes, rows);
        for (uint32_t i = 0; i < rows; i++) {
            size_t size = MIN((size_t)sizes[i], left);
            in->failed |= size != (size_t)sizes[i];
            texts[start + i] = text_of(bytes, size);
            bytes += size;
            left -= size;
        }
    }
}

void chunk_encode(struct buffer *out, const struct vector *vector, uint32_t count) {
    struct vector tight = *vector;
    vector_tighten(&tight, count);
    struct header header = {
        .count = count,
        .layout = layout_is_integer(vector->layout) ? layout_for_range(tight.min, tight.max)
                                                    : vector->layout,
        .scale = vector->scale,
        .has_nulls = vector->nulls && memchr(vector->nulls, 1, count),
        .has_display_scales = vector->display_scales != NULL,
    };
    for (uint32_t i = 0; vector->layout == LAYOUT_TEXT && i < count; i++)
        header.text_size += ((const struct text *)vector->values)[i].size;
    header_encode(out, &header);

    const uint8_t *nulls = header.has_nulls ? vector->nulls : NULL;
    if (header.layout == LAYOUT_TEXT)
        texts_encode(out, vector->values, count, header.text_size);
    else if (header.layout == LAYOUT_DOUBLE)
        integers_encode(out, vector->values, LAYOUT_I64, nulls, count);
    else if (header.layout <= LAYOUT_I64)
        integers_encode(out, vector->values, vector->layout, nulls, count);
    else
        pairs_encode(out, vector->values, count);
    if (header.has_nulls)
        integers_encode(out, nulls, LAYOUT_I8, NULL, count);
    if (header.has_display_scales)
        integers_encode(out, vector->display_scales, LAYOUT_I8, NULL, count);
}

static size_t aligned(size_t size) {
    return (size + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
}

size_t chunk_size(struct bytes encoded) {
    struct reader in = reader_of(encoded);
    struct header header = header_decode(&in);
    size_t byte_arrays = (size_t)header.has_nulls + header.has_display_scales;
    return aligned(sizeof(struct chunk)) + aligned(header.count * layout_size(header.layout)) +
           byte_arrays * aligned(header.count) + header.text_size;
}

uint32_t chunk_decode(struct bytes encoded, enum type_id type, struct chunk *out) {
    struct reader in = reader_of(encoded);
    struct header header = header_decode(&in);
    uint8_t *next = (uint8_t *)out + aligned(sizeof *out);
    *out = (struct chunk){
        .vector = {.values = next, .type = type, .layout = header.layout, .scale = header.scale}};
    struct vector *vector = &out->vector;
    next += aligned(header.count * layout_size(header.layout));
    if (header.has_nulls) {
        vector->nulls = next;
        next += aligned(header.count);
    }
    if (header.has_display_scales) {
        vector->display_scales = next;
        next += aligned(header.count);
    }

    if (header.layout == LAYOUT_TEXT)
        texts_decode(&in, vector->values, &header, (char *)next);
    else if (header.layout == LAYOUT_DOUBLE)
        integers_decode(&in, vector->values, LAYOUT_I64, header.count);
    else if (header.layout <= LAYOUT_I64)
        integers_decode(&in, vector->values, header.layout, header.count);
    else
        pairs_decode(&in, vector->values, header.count);
    if (header.has_nulls)
        integers_decode(&in, vector->nulls, LAYOUT_I8, header.count);
    if (header.has_display_scales)
        integers_decode(&in, vector->display_scales, LAYOUT_I8, header.count);
    vector_tighten(vector, header.count);
    return reader_done(&in) ? header.count : 0;
}
