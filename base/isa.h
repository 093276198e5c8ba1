/* base/isa.h: instruction sets that kernels are built for. One is chosen at run time. */
#pragma once

/* Each has all of the one before, whose loops it uses unless it has faster ones. */
enum isa { ISA_PORTABLE, ISA_AVX2, ISA_AVX512, ISA_COUNT };

/* Marks a loop for the vectoriser, which -O2 alone leaves scalar. */
#ifdef __clang__
#define TARGET_PORTABLE
#else
#define TARGET_PORTABLE __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic")))
#endif

#ifdef __x86_64__
#define TARGET_AVX2 TARGET_PORTABLE __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TARGET_AVX512 \
    TARGET_PORTABLE   \
    __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512vbmi2")))
#else
#define TARGET_AVX2 TARGET_PORTABLE
#endif

/* The best that this processor has. */
static inline enum isa isa_detect(void) {
#ifdef __x86_64__
    /* Processors that slow down for wide registers lack VBMI2. */
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return ISA_AVX2;
#endif
    return ISA_PORTABLE;
}
