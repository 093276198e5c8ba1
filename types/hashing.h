/* types/hashing.h: hashes of values, and the fragment that a key belongs to. Values that compare
 * equal agree in both, whatever their types and layouts. Part of the stored format. */
#pragma once

#include "base/hash.h"
#include "types/vector.h"

uint64_t value_hash(enum type_id type, const struct value *value);
/* Hashes count rows, of any length, of key_count columns. One column hashes as value_hash. */
void vectors_hash(const struct vector *keys, uint32_t key_count, uint32_t count, uint64_t *out);

/* fragment_count is a power of two. */
uint32_t values_fragment(const struct type *types, const struct value *keys, uint32_t key_count,
                         uint32_t fragment_count);
void vectors_fragments(const struct vector *keys, uint32_t key_count, uint32_t count,
                       uint32_t fragment_count, uint32_t *out);
/* A short hash of each of up to VECTOR_ROWS values, by which a plan can name some of them. */
void vector_tags(const struct vector *values, uint32_t count, uint32_t *out);

/* One word that the same bytes share. It is not yet well mixed. */
static inline uint64_t text_word(const struct text *text) {
    if (text->size > TEXT_INLINE_SIZE)
        return hash_memory(text->pointer, text->size);
    uint64_t halves[2];
    memcpy(halves, text, sizeof halves);
    return hash_mix(halves[0]) ^ halves[1];
}
