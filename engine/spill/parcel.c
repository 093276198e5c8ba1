/* A row count, then for each column its layout, scale and flags, its byte arrays and its values.
 * Numbers go as they lie in memory, little-endian; text goes as all the sizes, then all the bytes.
 * Coded text goes as its codes, then its dictionary's length and texts. */
#include "engine/spill/parcel.h"

#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "columns are sent as they lie in memory");

enum { HAS_NULLS = 1, HAS_DISPLAY_SCALES = 2, HAS_DICTIONARY = 4 };

struct parcel *parcel_of(struct row_set *rows) {
    struct parcel *parcel = NEW(struct parcel);
    struct vector *columns = NEW_ARRAY(struct vector, rows->ids->count);
    for (uint32_t i = 0; i < rows->ids->count; i++)
        columns[i] = rows->columns[i].vector;
    parcel->chunk = (struct row_chunk){.count = rows->count, .columns = columns};
    parcel->rows = *rows;
    *rows = (struct row_set){0};
    return parcel;
}

static void encode_texts(struct buffer *out, const struct text *texts, uint32_t count) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += sizeof(uint32_t) + texts[i].size;
    uint8_t *sizes = buffer_reserve(out, total);
    if (!sizes)
        return;
    uint8_t *next = sizes + count * sizeof(uint32_t);
    for (uint32_t i = 0; i < count; i++) {
        store_be32(sizes + i * sizeof(uint32_t), texts[i].size);
        next = mempcpy(next, text_data(&texts[i]), texts[i].size);
    }
    out->size += total;
}

void parcel_encode(struct buffer *out, const struct row_set *rows) {
    buffer_varint(out, rows->count);
    for (uint32_t i = 0; i < rows->ids->count; i++) {
        const struct vector *column = &rows->columns[i].vector;
        buffer_varint(out, column->layout);
        buffer_varint(out, column->scale);
        buffer_u8(out, (column->nulls ? HAS_NULLS : 0) |
                           (column->display_scales ? HAS_DISPLAY_SCALES : 0) |
                           (column->dictionary ? HAS_DICTIONARY : 0));
        if (column->nulls)
            buffer_put(out, column->nulls, rows->count);
        if (column->display_scales)
            buffer_put(out, column->display_scales, rows->count);
        if (column->layout == LAYOUT_TEXT)
            encode_texts(out, column->values, rows->count);
        else
            buffer_put(out, column->values, rows->count * layout_size(column->layout));
        if (column->dictionary) {
            buffer_varint(out, column->dictionary->count);
            encode_texts(out, column->dictionary->entries.values, column->dictionary->count);
        }
    }
}

static int malformed(struct error *err) {
    return FAIL(err, SQLSTATE_PROTOCOL_VIOLATION, "received malformed rows from another module");
}

/* A copy of the next bytes, or NULL with err set. */
static void *take_copy(struct reader *in, size_t size, struct arena *arena, struct error *err) {
    const uint8_t *bytes = reader_take(in, size);
    if (!bytes) {
        malformed(err);
        return NULL;
    }
    void *copy = arena_alloc(arena, size, err);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static int decode_texts(struct reader *in, uint32_t count, struct arena *arena,
                        struct vector *column, struct error *err) {
    const uint8_t *sizes = reader_take(in, count * sizeof(uint32_t));
    if (!sizes)
        return malformed(err);
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += load_be32(sizes + i * sizeof(uint32_t));
    const char *next = take_copy(in, total, arena, err);
    struct text *texts = next ? arena_alloc(arena, count * sizeof *texts, err) : NULL;
    if (!texts)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        texts[i] = text_of(next, load_be32(sizes + i * sizeof(uint32_t)));
        next += texts[i].size;
    }
    column->values = texts;
    return 0;
}

static int decode_dictionary(struct reader *in, struct arena *arena, struct vector *codes,
                             struct error *err) {
    struct dictionary *dictionary = ARENA_NEW(arena, struct dictionary);
    *dictionary = (struct dictionary){
        {.type = codes->type, .layout = LAYOUT_TEXT}, reader_count(in), dictionary_new_id()};
    codes->dictionary = dictionary;
    return decode_texts(in, dictionary->count, arena, &dictionary->entries, err);
}

static int decode_column(struct reader *in, uint32_t count, struct arena *arena,
                         struct vector *column, struct error *err) {
    column->layout = reader_below(in, LAYOUT_COUNT);
    column->scale = (uint8_t)reader_below(in, NUMERIC_MAX_DIGITS + 1);
    uint8_t flags = reader_u8(in);
    if ((flags & HAS_NULLS) && !(column->nulls = take_copy(in, count, arena, err)))
        return -1;
    if ((flags & HAS_DISPLAY_SCALES) &&
        !(column->display_scales = take_copy(in, count, arena, err)))
        return -1;
    if (column->layout == LAYOUT_TEXT)
        PROPAGATE(decode_texts(in, count, arena, column, err));
    else if (!(column->values = take_copy(in, count * layout_size(column->layout), arena, err)))
        return -1;
    vector_tighten(column, count);
    if (flags & HAS_DICTIONARY)
        PROPAGATE(decode_dictionary(in, arena, column, err));
    return vector_is_sound(column, count) ? 0 : malformed(err);
}

int parcel_decode(struct reader *in, const struct plan *plan, const struct id_list *ids,
                  struct budget *budget, struct parcel **out, struct error *err) {
    int rc = 0;
    struct parcel *parcel = NEW(struct parcel);
    struct vector *columns = NEW_ARRAY(struct vector, ids->count);
    parcel->arena.budget = budget;
    parcel->chunk = (struct row_chunk){.count = reader_below(in, INT32_MAX), .columns = columns};
    for (uint32_t i = 0; i < ids->count; i++) {
        columns[i].type = plan->column_types.items[ids->items[i]].id;
        TRY(decode_column(in, parcel->chunk.count, &parcel->arena, &columns[i], err));
    }
    TRY(reader_done(in) ? 0 : malformed(err));
    *out = parcel;
    parcel = NULL;
out:
    parcel_free(parcel);
    return rc;
}

void parcel_free(struct parcel *parcel) {
    if (!parcel)
        return;
    row_set_release(&parcel->rows);
    arena_release(&parcel->arena);
    free((void *)parcel->chunk.columns);
    free(parcel);
}
