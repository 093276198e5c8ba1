#include "engine/operators/listing.h"

#include "engine/expr/kernels/lanes.h"

static uint32_t mask_to_rows_portable(const uint8_t *mask, uint32_t count, uint32_t first,
                                      uint32_t *rows) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        rows[found] = first + i;
        found += mask[i];
    }
    return found;
}

static uint32_t bands_to_rows_portable(const struct band *bands, uint32_t band_count,
                                       uint32_t start, uint32_t end, uint32_t *rows) {
    uint32_t found = 0;
    for (uint32_t row = start; row < end; row++) {
        bool passes = true;
        for (const struct band *band = bands; band < bands + band_count; band++) {
            int64_t value = (int64_t)integer_at(band->values, band->layout, row);
            passes &= (value >= band->low) & (value <= band->high);
        }
        rows[found] = row;
        found += passes;
    }
    return found;
}

#if HAS_LANES
#define WORD_ROWS 64
/* How far ahead of its reading each array is asked for. */
#define PREFETCHED_ROWS 1024

/* Writes the positions of a byte's set bits, and some junk after them. */
SPECIALISED_AVX2 uint32_t list_eight(uint8_t bits, uint32_t first, uint32_t *rows) {
    uint64_t chosen = _pdep_u64(bits, 0x0101010101010101) * 0xFF;
    uint64_t positions = _pext_u64(0x0706050403020100, chosen);
    __m256i wide = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)positions));
    _mm256_storeu_si256((__m256i *)rows, _mm256_add_epi32(wide, _mm256_set1_epi32((int)first)));
    return (uint32_t)__builtin_popcount(bits);
}

SPECIALISED_AVX2 uint32_t list_word(uint64_t bits, uint32_t first, uint32_t *rows) {
    enum { FEW = 4 };
    uint32_t set = (uint32_t)__builtin_popcountll(bits);
    if (set <= FEW) { /* Always FEW steps, since a loop to the last bit would be mispredicted. */
#pragma GCC unroll 4
        for (uint32_t k = 0; k < FEW; k++, bits = _blsr_u64(bits))
            rows[k] = first + (uint32_t)_tzcnt_u64(bits);
    } else {
#pragma GCC unroll 8
        for (uint32_t k = 0; k < WORD_ROWS; k += 8)
            rows += list_eight((uint8_t)(bits >> k), first + k, rows);
    }
    return set;
}

SPECIALISED_AVX2 uint64_t top_bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

TARGET_AVX2 static uint32_t mask_to_rows_avx2(const uint8_t *mask, uint32_t count, uint32_t first,
                                              uint32_t *rows) {
    uint32_t found = 0, i = 0;
    for (; i + WORD_ROWS <= count; i += WORD_ROWS) {
        const __m256i *flags = (const __m256i *)(mask + i);
        uint64_t bits = top_bits(_mm256_slli_epi16(_mm256_loadu_si256(flags), 7),
                                 _mm256_slli_epi16(_mm256_loadu_si256(flags + 1), 7));
        found += list_word(bits, first + i, rows + found);
    }
    return found + mask_to_rows_portable(mask + i, count - i, first + i, rows + found);
}

/* The bias moves the band to the bottom of the lane, where one comparison tests both ends. */
struct band_lanes {
    __m256i bias, limit;
    const char *values;
    enum layout layout;
};

SPECIALISED_AVX2 __m256i outside_lanes(enum layout layout, const struct band_lanes *band,
                                       const __m256i *at) {
    return LANES_OF(cmpgt, layout, LANES_OF(add, layout, _mm256_loadu_si256(at), band->bias),
                    band->limit);
}

/* A bit for each of WORD_ROWS rows. */
SPECIALISED_AVX2 uint64_t outside_bits(enum layout layout, const struct band_lanes *band,
                                       size_t row) {
    const __m256i *at = (const __m256i *)(band->values + (row << layout));
    for (size_t line = 0; line < (size_t)1 << layout; line++)
        __builtin_prefetch((const char *)(at + 2 * line) + (PREFETCHED_ROWS << layout));
    if (layout == LAYOUT_I8)
        return top_bits(outside_lanes(layout, band, at), outside_lanes(layout, band, at + 1));
    if (layout == LAYOUT_I16) {
        __m256i halves[2];
        for (size_t i = 0; i < 2; i++)
            halves[i] =
                UNPACK_HALVES(_mm256_packs_epi16(outside_lanes(layout, band, at + 2 * i),
                                                 outside_lanes(layout, band, at + 2 * i + 1)));
        return top_bits(halves[0], halves[1]);
    }
    uint64_t bits = 0;
    size_t lane_count = LANES_SIZE >> layout, register_count = WORD_ROWS / lane_count;
#pragma GCC unroll 16
    for (size_t i = 0; i < register_count; i++) {
        __m256i outside = outside_lanes(layout, band, at + i);
        bits |= (uint64_t)(layout == LAYOUT_I32 ? _mm256_movemask_ps((__m256)outside)
                                                : _mm256_movemask_pd((__m256d)outside))
                << i * lane_count;
    }
    return bits;
}

TARGET_AVX2 static uint32_t bands_to_rows_avx2(const struct band *bands, uint32_t band_count,
                                               uint32_t count, uint32_t *rows) {
    struct band_lanes lanes[MOST_BANDS];
    for (uint32_t i = 0; i < band_count; i++) {
        enum layout layout = bands[i].layout;
        int128 bottom = -((int128)1 << (8 * layout_size(layout) - 1));
        lanes[i] = (struct band_lanes){lanes_repeat(bottom - bands[i].low, layout),
                                       lanes_repeat(bottom + bands[i].high - bands[i].low, layout),
                                       bands[i].values, layout};
    }
    uint32_t found = 0, row = 0;
    for (; row + WORD_ROWS <= count; row += WORD_ROWS) {
        uint64_t outside = 0;
        for (const struct band_lanes *band = lanes; band < lanes + band_count; band++)
            outside |= WITH_LAYOUT(outside_bits, band->layout, band, row);
        found += list_word(~outside, row, rows + found);
    }
    return found + bands_to_rows_portable(bands, band_count, row, count, rows + found);
}

/* Writes the positions of the set bits, and up to ROWS_SLACK numbers after them. */
SPECIALISED_AVX512 uint32_t compress_word(uint64_t bits, uint32_t first, uint32_t *rows) {
    const __m512i positions = _mm512_set_epi64(
        0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i chosen = _mm512_maskz_compress_epi8(bits, positions);
    __m512i base = _mm512_set1_epi32((int)first);
    uint32_t set = (uint32_t)__builtin_popcountll(bits), written = 0;
    do {
        __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(chosen));
        _mm512_storeu_si512(rows + written, _mm512_add_epi32(wide, base));
        chosen = _mm512_alignr_epi32(chosen, chosen, 4);
        written += ROWS_SLACK;
    } while (written < set);
    return set;
}

TARGET_AVX512 static uint32_t mask_to_rows_avx512(const uint8_t *mask, uint32_t count,
                                                  uint32_t first, uint32_t *rows) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i += WORD_ROWS) {
        __m512i flags =
            _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, MIN(count - i, WORD_ROWS)), mask + i);
        found += compress_word(_mm512_test_epi8_mask(flags, flags), first + i, rows + found);
    }
    return found;
}

/* Subtracting wraps, so a value below the band lands above it. */
struct wide_band {
    __m512i low, span;
    const char *values;
    enum layout layout;
};

SPECIALISED_AVX512 __m512i repeat_wide(uint64_t integer, enum layout layout) {
    return layout == LAYOUT_I8    ? _mm512_set1_epi8((char)integer)
           : layout == LAYOUT_I16 ? _mm512_set1_epi16((short)integer)
           : layout == LAYOUT_I32 ? _mm512_set1_epi32((int)integer)
                                  : _mm512_set1_epi64((long long)integer);
}

#define INSIDE(bits) \
    _mm512_cmple_epu##bits##_mask(_mm512_sub_epi##bits(lanes, band->low), band->span)

SPECIALISED_AVX512 uint64_t inside_bits(enum layout layout, const struct wide_band *band,
                                        size_t row) {
    const __m512i *at = (const __m512i *)(band->values + (row << layout));
    uint64_t bits = 0;
    size_t register_count = (size_t)1 << layout;
#pragma GCC unroll 8
    for (size_t i = 0; i < register_count; i++) {
        __builtin_prefetch((const char *)(at + i) + (PREFETCHED_ROWS << layout));
        __m512i lanes = _mm512_loadu_si512(at + i);
        uint64_t inside = layout == LAYOUT_I8    ? INSIDE(8)
                          : layout == LAYOUT_I16 ? INSIDE(16)
                          : layout == LAYOUT_I32 ? INSIDE(32)
                                                 : INSIDE(64);
        bits |= inside << i * (WORD_ROWS >> layout);
    }
    return bits;
}

TARGET_AVX512 static uint32_t bands_to_rows_avx512(const struct band *bands, uint32_t band_count,
                                                   uint32_t count, uint32_t *rows) {
    struct wide_band wide[MOST_BANDS];
    for (uint32_t i = 0; i < band_count; i++) {
        uint64_t low = (uint64_t)bands[i].low, span = (uint64_t)bands[i].high - low;
        enum layout layout = bands[i].layout;
        wide[i] = (struct wide_band){repeat_wide(low, layout), repeat_wide(span, layout),
                                     bands[i].values, layout};
    }
    uint32_t found = 0, row = 0;
    for (; row + WORD_ROWS <= count; row += WORD_ROWS) {
        uint64_t inside = UINT64_MAX;
        for (const struct wide_band *band = wide; band < wide + band_count; band++)
            inside &= WITH_LAYOUT(inside_bits, band->layout, band, row);
        found += compress_word(inside, row, rows + found);
    }
    return found + bands_to_rows_portable(bands, band_count, row, count, rows + found);
}
#endif

uint32_t mask_to_rows(enum isa isa UNUSED, const uint8_t *mask, uint32_t count, uint32_t first,
                      uint32_t *rows) {
#if HAS_LANES
    if (isa == ISA_AVX512)
        return mask_to_rows_avx512(mask, count, first, rows);
    if (isa == ISA_AVX2)
        return mask_to_rows_avx2(mask, count, first, rows);
#endif
    return mask_to_rows_portable(mask, count, first, rows);
}

uint32_t bands_to_rows(enum isa isa UNUSED, const struct band *bands, uint32_t band_count,
                       uint32_t count, uint32_t *rows) {
    ASSERT(band_count <= MOST_BANDS);
#if HAS_LANES
    if (isa == ISA_AVX512)
        return bands_to_rows_avx512(bands, band_count, count, rows);
    if (isa == ISA_AVX2)
        return bands_to_rows_avx2(bands, band_count, count, rows);
#endif
    return bands_to_rows_portable(bands, band_count, 0, count, rows);
}
