/*
 * Choosing vector code at run time. A kernel is one ALWAYS_INLINE body, compiled once more under
 * each TARGET_* attribute. NEON is part of every AArch64, so there the baseline uses it.
 */
#ifndef BASE_CPU_H
#define BASE_CPU_H

enum cpu_level { CPU_BASELINE, CPU_AVX2, CPU_AVX512 };

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2")))
#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl")))
#else
#define TARGET_AVX2
#define TARGET_AVX512
#endif

/* The highest level that this machine runs; it also runs all below. */
static inline enum cpu_level cpu_level(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return CPU_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return CPU_AVX2;
#endif
    return CPU_BASELINE;
}

#endif
