/* engine/expr/kernels/lanes.h: how a loop is written once and built for each instruction set and
 * layout. Inlining with constant arguments does the specialising. */
#pragma once

#include "engine/expr/kernels/kernels.h"

#define SPECIALISED static inline __attribute__((always_inline))

/* Makes the table name[isa] from the SPECIALISED function name##_loop. */
#define FOR_EACH_ISA(result, name, parameters, arguments)      \
    TARGET_PORTABLE static result name##_portable parameters { \
        return name##_loop arguments;                          \
    }                                                          \
    TARGET_AVX2 static result name##_avx2 parameters {         \
        return name##_loop arguments;                          \
    }                                                          \
    static result(*const name[ISA_COUNT]) parameters = {name##_portable, name##_avx2, name##_avx2}

/* Calls function(layout, ...) with a constant for the layout, which is at most LAYOUT_I64. */
#define WITH_LAYOUT(function, layout, ...)                        \
    ((layout) == LAYOUT_I8    ? function(LAYOUT_I8, __VA_ARGS__)  \
     : (layout) == LAYOUT_I16 ? function(LAYOUT_I16, __VA_ARGS__) \
     : (layout) == LAYOUT_I32 ? function(LAYOUT_I32, __VA_ARGS__) \
                              : function(LAYOUT_I64, __VA_ARGS__))

#ifdef __x86_64__
#include <immintrin.h>

#define HAS_LANES 1
#define LANES_SIZE sizeof(__m256i)
#define SPECIALISED_AVX2 SPECIALISED TARGET_AVX2
#define SPECIALISED_AVX512 SPECIALISED TARGET_AVX512

/* Evaluates to _mm256_<operation>_epi<bits of the layout>(...). */
#define LANES_OF(operation, layout, ...)                                \
    ((layout) == LAYOUT_I8    ? _mm256_##operation##_epi8(__VA_ARGS__)  \
     : (layout) == LAYOUT_I16 ? _mm256_##operation##_epi16(__VA_ARGS__) \
     : (layout) == LAYOUT_I32 ? _mm256_##operation##_epi32(__VA_ARGS__) \
                              : _mm256_##operation##_epi64(__VA_ARGS__))

/* Packing works on each half of a register alone, so a permutation must follow it. */
#define UNPACK_HALVES(packed) _mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0))

/* A register of integers in one layout, from an array in that or a narrower one. */
SPECIALISED_AVX2 __m256i lanes_load(const void *at, enum layout from, enum layout to) {
    if (from >= to)
        return _mm256_loadu_si256(at);
    __m128i narrow = to - from == 1   ? _mm_loadu_si128(at)
                     : to - from == 2 ? _mm_loadl_epi64(at)
                                      : _mm_loadu_si32(at);
    if (from == LAYOUT_I32)
        return _mm256_cvtepi32_epi64(narrow);
    if (from == LAYOUT_I16)
        return to == LAYOUT_I32 ? _mm256_cvtepi16_epi32(narrow) : _mm256_cvtepi16_epi64(narrow);
    return to == LAYOUT_I16   ? _mm256_cvtepi8_epi16(narrow)
           : to == LAYOUT_I32 ? _mm256_cvtepi8_epi32(narrow)
                              : _mm256_cvtepi8_epi64(narrow);
}

/* The low bits of the integer in every lane. */
SPECIALISED_AVX2 __m256i lanes_repeat(int128 integer, enum layout layout) {
    return layout == LAYOUT_I8    ? _mm256_set1_epi8((char)integer)
           : layout == LAYOUT_I16 ? _mm256_set1_epi16((short)integer)
           : layout == LAYOUT_I32 ? _mm256_set1_epi32((int)integer)
                                  : _mm256_set1_epi64x((long long)integer);
}
#else
#define HAS_LANES 0
#endif
