/* types/vector.h: a run of one column's values. A vector only borrows its arrays, which are padded
 * (base/memory.h) and never changed once it is handed on. Its length is known from where it
 * stands. */
#pragma once

#include "types/value.h"

/* The most rows that operators and kernels take at a time. */
#define VECTOR_ROWS 2048

struct vector {
    void *values;
    uint8_t *nulls; /* 1 for each NULL; or no array if there are none. The slot of a NULL still
                       holds a usable value: within the bounds, a valid code, a valid text. */
    /* If set, the values are integer codes of its entries, from 0 up. */
    const struct dictionary *dictionary;
    /* A numeric in an integer layout is value / 10^scale. If rows print with different numbers of
     * digits after the point, display_scales has each one's, at most scale. A vector with any wide
     * numeric has LAYOUT_TEXT, and holds them all as text. */
    uint8_t *display_scales;
    int128 min, max; /* For integer layouts: no slot is outside them, though they may be loose. */
    enum type_id type;
    enum layout layout;
    uint8_t scale;
    bool is_constant; /* Slot 0 of each array stands for every row. Never with a dictionary. */
};

struct dictionary {
    struct vector entries; /* Text, with no NULL and no entry twice. */
    uint32_t count;
    uint64_t id; /* Never reused in this process, so that results per entry can be kept. */
};

uint64_t dictionary_new_id(void);

/* The narrowest layout that holds this range. */
enum layout layout_for_range(int128 min, int128 max);

/* Uninitialised values for count rows, with no NULLs, and the layout's whole range as bounds. */
struct vector vector_allocate(enum type_id type, enum layout layout, uint32_t count,
                              struct arena *arena);
/* Both borrow what the values borrow, and choose the narrowest form. */
struct vector vector_constant(enum type_id type, const struct value *value, struct arena *arena);
struct vector vector_from_values(enum type_id type, const struct value *values, uint32_t count,
                                 struct arena *arena);

/* Borrows what the vector borrows. A numeric is wide only if it must be. */
struct value vector_get(const struct vector *vector, uint32_t row);
/* Asks the processor for the named rows, which are about to be read one by one. */
void vector_prefetch(const struct vector *vector, const uint32_t *rows, uint32_t count);
/* The rows from start on. */
struct vector vector_slice(const struct vector *vector, uint32_t start);
/* The named rows, in that order. Keeps the dictionary; a constant stays one. */
struct vector vector_gather(const struct vector *vector, const uint32_t *rows, uint32_t count,
                            struct arena *arena);
/* The same values, neither constant nor coded. */
struct vector vector_flatten(const struct vector *vector, uint32_t count, struct arena *arena);
/* The same integers in another layout, which must hold them. */
struct vector vector_to_layout(const struct vector *vector, uint32_t count, enum layout layout,
                               struct arena *arena);
/* Makes the bounds of an integer vector exact. */
void vector_tighten(struct vector *vector, uint32_t count);

/* Whether a vector from a disk or a peer keeps the rules of struct vector. It has been tightened.
 */
bool vector_is_sound(const struct vector *vector, uint32_t count);

/* For those who fill vectors. to[i] = from[rows[i]], or from[i] if rows is NULL. */
void slots_copy(void *to, const void *from, enum layout layout, const uint32_t *rows, size_t count);
/* Stores a value, or a stand-in for NULL, in a vector whose layout is not an integer one. */
void vector_set_slot(struct vector *vector, uint32_t slot, const struct value *value,
                     struct arena *arena);
/* Whether a numeric's integer stays narrow when its scale grows by this much. */
bool numeric_fits_scale(int128 integer, uint8_t added_digits);

static inline bool vector_is_null(const struct vector *vector, uint32_t row) {
    return vector->nulls && vector->nulls[vector->is_constant ? 0 : row];
}

/* One slot of an integer array. */
static inline int128 integer_at(const void *values, enum layout layout, size_t slot) {
    switch (layout) {
    case LAYOUT_I8:
        return ((const int8_t *)values)[slot];
    case LAYOUT_I16:
        return ((const int16_t *)values)[slot];
    case LAYOUT_I32:
        return ((const int32_t *)values)[slot];
    case LAYOUT_I64:
        return ((const int64_t *)values)[slot];
    default:
        return ((const int128 *)values)[slot];
    }
}

/* Expands to macro(layout, C type) for each integer layout. */
#define FOR_NARROW_LAYOUTS(macro)                                                  \
    macro(LAYOUT_I8, int8_t) macro(LAYOUT_I16, int16_t) macro(LAYOUT_I32, int32_t) \
        macro(LAYOUT_I64, int64_t)
#define FOR_INTEGER_LAYOUTS(macro) FOR_NARROW_LAYOUTS(macro) macro(LAYOUT_I128, int128)
