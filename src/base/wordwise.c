#include "base/wordwise.h"

/*
 * The three loops for one vector width. Compilers split a vector wider than the machine's into
 * scalars, so each level has its own type.
 */
#define DEFINE_KERNELS(level, target, lanes)                                                       \
    typedef uint64_t level##_vector                                                                \
        __attribute__((vector_size(8 * (lanes)), aligned(8), may_alias));                          \
                                                                                                   \
    target static void add_##level(uint64_t *sums, const uint64_t *words, size_t count)            \
    {                                                                                              \
        size_t i = 0;                                                                              \
        for (; i + (lanes) <= count; i += (lanes)) {                                               \
            level##_vector a = *(const level##_vector *)(sums + i);                                \
            level##_vector b = *(const level##_vector *)(words + i);                               \
            level##_vector carry = ((a & b) | ((a | b) & ~(a + b))) >> 63;                         \
            *(level##_vector *)(sums + i) = (a + b) | -carry;                                      \
        }                                                                                          \
        for (; i < count; i++)                                                                     \
            sums[i] = saturating_add(sums[i], words[i]);                                           \
    }                                                                                              \
                                                                                                   \
    target static uint64_t or_##level(const uint64_t *words, size_t count)                         \
    {                                                                                              \
        level##_vector bits = {0};                                                                 \
        uint64_t all = 0;                                                                          \
        size_t i = 0;                                                                              \
        for (; i + (lanes) <= count; i += (lanes))                                                 \
            bits |= *(const level##_vector *)(words + i);                                          \
        for (; i < count; i++)                                                                     \
            all |= words[i];                                                                       \
        for (size_t lane = 0; lane < (lanes); lane++)                                              \
            all |= bits[lane];                                                                     \
        return all;                                                                                \
    }                                                                                              \
                                                                                                   \
    target static bool match_##level(const uint64_t *a, const uint64_t *b, size_t count,           \
                                     const uint64_t *mask, size_t period)                          \
    {                                                                                              \
        level##_vector differing = {0};                                                            \
        for (size_t start = 0; start < count; start += period)                                     \
            for (size_t i = 0; i < period; i += (lanes))                                           \
                differing |= (*(const level##_vector *)(a + start + i) ^                           \
                              *(const level##_vector *)(b + start + i)) &                          \
                             *(const level##_vector *)(mask + i);                                  \
        uint64_t any = 0;                                                                          \
        for (size_t lane = 0; lane < (lanes); lane++)                                              \
            any |= differing[lane];                                                                \
        return !any;                                                                               \
    }

DEFINE_KERNELS(baseline, , 2)
DEFINE_KERNELS(avx2, TARGET_AVX2, 4)
DEFINE_KERNELS(avx512, TARGET_AVX512, 8)

static const struct {
    void (*add)(uint64_t *, const uint64_t *, size_t);
    uint64_t (*or_all)(const uint64_t *, size_t);
    bool (*match)(const uint64_t *, const uint64_t *, size_t, const uint64_t *, size_t);
} kernels[] = {
    [CPU_BASELINE] = {add_baseline, or_baseline, match_baseline},
    [CPU_AVX2] = {add_avx2, or_avx2, match_avx2},
    [CPU_AVX512] = {add_avx512, or_avx512, match_avx512},
};

void words_add(enum cpu_level level, uint64_t *sums, const uint64_t *words, size_t count)
{
    kernels[level].add(sums, words, count);
}

uint64_t words_or(enum cpu_level level, const uint64_t *words, size_t count)
{
    return kernels[level].or_all(words, count);
}

bool words_match(enum cpu_level level, const uint64_t *a, const uint64_t *b, size_t count,
                 const uint64_t *mask, size_t period)
{
    return kernels[level].match(a, b, count, mask, period);
}
