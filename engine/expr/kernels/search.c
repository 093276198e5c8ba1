/* engine/expr/kernels/search.c: finding a short text in another. */
#include "engine/expr/kernels/lanes.h"

#if HAS_LANES
/* A bit for each place where the needle's first, middle and last bytes stand. */
SPECIALISED_AVX2 uint64_t candidates_at(const char *text, const char *needle, size_t last) {
    __m256i all = _mm256_set1_epi8(-1);
    const size_t places[] = {0, last / 2, last};
#pragma GCC unroll 3
    for (size_t i = 0; i < ARRAY_COUNT(places); i++)
        all = _mm256_and_si256(all,
                               _mm256_cmpeq_epi8(lanes_load(text + places[i], LAYOUT_I8, LAYOUT_I8),
                                                 _mm256_set1_epi8(needle[places[i]])));
    return (uint32_t)_mm256_movemask_epi8(all);
}

/* Takes two registers a step, so that most texts need one step and no branch is mispredicted. */
TARGET_AVX2 static const char *search_avx2(const char *text, size_t size, const char *needle,
                                           size_t needle_size) {
    size_t last = needle_size - 1;
    for (size_t start = 0; start + last < size; start += 2 * LANES_SIZE) {
        uint64_t candidates = candidates_at(text + start, needle, last) |
                              candidates_at(text + start + LANES_SIZE, needle, last) << LANES_SIZE;
        candidates = _bzhi_u64(candidates, (unsigned)MIN(size - last - start, 2 * LANES_SIZE));
        for (; candidates != 0; candidates = _blsr_u64(candidates)) {
            const char *at = text + start + _tzcnt_u64(candidates);
            if (memcmp(at, needle, needle_size) == 0)
                return at + needle_size;
        }
    }
    return NULL;
}
#endif

const char *text_search(enum isa isa UNUSED, const char *text, size_t size, const char *needle,
                        size_t needle_size) {
#if HAS_LANES
    if (isa >= ISA_AVX2)
        return search_avx2(text, size, needle, needle_size);
#endif
    const char *found = memmem(text, size, needle, needle_size);
    return found ? found + needle_size : NULL;
}
