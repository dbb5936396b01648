/*
 * MD5 as RFC 1321 defines it. Profiles key every function by the MD5 of its name, and each of a
 * block's 64 steps needs the result of the step before, so one hash cannot be made faster. Many
 * can: each lane of a vector hashes a different name.
 */
#include "base/md5.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK = 64, WORDS = 16, LANES = 16, MAX_GROUPS = 2, LENGTH_AT = 56 };

typedef uint32_t lanes __attribute__((vector_size(4 * LANES)));

static const uint32_t initial[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};
static const uint8_t rotations[4][4] = {
    {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
static const uint8_t first_word[4] = {0, 1, 5, 0};
static const uint8_t word_stride[4] = {1, 5, 3, 7};

/*
 * The same operators serve scalars and vectors. Unrolling turns each table access into a constant.
 * Each step waits for the one before, so `count` states take their steps in turn.
 *
 * The RFC rotates the roles of the words A, B, C and D after each step. Here the words stay put:
 * A is state[-step % 4], and B, C and D follow. The four branches are the RFC's F, G, H and I, and
 * first_word and word_stride give the order in which each round reads the block's 16 words.
 */
#define DEFINE_COMPRESS(name, type)                                                                \
    static ALWAYS_INLINE void name(size_t count, type states[][4], type words[][WORDS])            \
    {                                                                                              \
        type working[MAX_GROUPS][4] = {0};                                                         \
        _Pragma("GCC unroll 8") for (size_t i = 0; i < 4 * count; i++) working[i / 4][i % 4] =     \
            states[i / 4][i % 4];                                                                  \
        _Pragma("GCC unroll 128") for (size_t turn = 0; turn < 64 * count; turn++)                 \
        {                                                                                          \
            size_t step = turn / count, round = step / 16;                                         \
            type *state = working[turn % count];                                                   \
            type b = state[(1 - step) % 4], c = state[(2 - step) % 4], d = state[(3 - step) % 4];  \
            type sum =                                                                             \
                state[-step % 4] + sines[step] +                                                   \
                words[turn % count][(first_word[round] + word_stride[round] * step) % WORDS];      \
            if (round == 0)                                                                        \
                sum += d ^ (b & (c ^ d));                                                          \
            else if (round == 1)                                                                   \
                sum += c ^ (d & (b ^ c));                                                          \
            else if (round == 2)                                                                   \
                sum += b ^ (c ^ d);                                                                \
            else                                                                                   \
                sum += c ^ (b | ~d);                                                               \
            unsigned bits = rotations[round][step % 4];                                            \
            state[-step % 4] = b + (sum << bits | sum >> (32 - bits));                             \
        }                                                                                          \
        _Pragma("GCC unroll 8") for (size_t i = 0; i < 4 * count; i++) states[i / 4][i % 4] +=     \
            working[i / 4][i % 4];                                                                 \
    }
DEFINE_COMPRESS(compress_one, uint32_t)
DEFINE_COMPRESS(compress_lanes, lanes)

/* Copies the padded text's block at `offset`, and tells whether it is the last. */
static inline bool fetch_block(struct str text, size_t offset, void *block)
{
    uint8_t *bytes = block;
    if (offset + BLOCK <= text.size) {
        memcpy(bytes, text.data + offset, BLOCK);
        return false;
    }
    memset(bytes, 0, BLOCK);
    if (offset <= text.size) {
        if (offset < text.size)
            memcpy(bytes, text.data + offset, text.size - offset);
        bytes[text.size - offset] = 0x80;
    }
    if (text.size >= offset + LENGTH_AT)
        return false;
    store_u64(bytes + LENGTH_AT, (uint64_t)text.size * 8);
    return true;
}

#ifdef __x86_64__
/* The same without a branch: a masked load reads nothing past the text's end. */
TARGET_AVX512 static inline bool fetch_block_masked(struct str text, size_t offset, void *block)
{
    size_t taken = MIN(text.size - MIN(offset, text.size), BLOCK);
    uint64_t end_bit = (uint64_t)(taken < BLOCK) << taken % BLOCK;
    bool is_last = taken < LENGTH_AT;
    __m512i bytes = _mm512_maskz_loadu_epi8(end_bit - 1, text.data + MIN(offset, text.size));
    bytes = _mm512_mask_set1_epi8(bytes, offset <= text.size ? end_bit : 0, (char)0x80);
    _mm512_storeu_si512(
        block, _mm512_mask_set1_epi64(bytes, (__mmask8)(is_last << 7), (long long)text.size * 8));
    return is_last;
}
#else
#define fetch_block_masked fetch_block
#endif

void md5_digest(struct str text, uint8_t digest[16])
{
    uint32_t state[4];
    memcpy(state, initial, sizeof state);
    bool last = false;
    for (size_t offset = 0; !last; offset += BLOCK) {
        uint32_t words[WORDS];
        last = fetch_block(text, offset, words);
        compress_one(1, &state, &words);
    }
    memcpy(digest, state, sizeof state);
}

uint64_t md5_key(struct str text)
{
    uint8_t digest[16];
    md5_digest(text, digest);
    return load_u64(digest);
}

/* Turns a block in each row into a block in each lane: four rounds of interleaving. */
static ALWAYS_INLINE void transpose_wide(const lanes rows[LANES], lanes words[WORDS])
{
    memcpy(words, rows, LANES * sizeof *rows);
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        lanes mixed[LANES];
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = __builtin_shufflevector(words[i], words[i + 8], 0, 16, 1, 17, 2, 18, 3,
                                                   19, 4, 20, 5, 21, 6, 22, 7, 23);
            mixed[(2 * i) + 1] =
                __builtin_shufflevector(words[i], words[i + 8], 8, 24, 9, 25, 10, 26, 11, 27, 12,
                                        28, 13, 29, 14, 30, 15, 31);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < LANES; i++)
            words[i] = mixed[i];
    }
}

/* Shuffles across registers compile badly, so narrower machines move single words. */
static ALWAYS_INLINE void transpose_narrow(const lanes rows[LANES], lanes words[WORDS])
{
    for (size_t word = 0; word < WORDS; word++)
        for (size_t lane = 0; lane < LANES; lane++)
            words[word][lane] = rows[lane][word];
}

/* A lane takes the next text as soon as its own ends, so uneven lengths waste nothing. */
static ALWAYS_INLINE void hash_in_lanes(const struct str *texts, size_t count, uint64_t *keys,
                                        bool wide, bool (*fetch)(struct str, size_t, void *))
{
    const size_t groups = wide ? MAX_GROUPS : 1;
    const uint64_t all = (UINT64_C(1) << (groups * LANES)) - 1;
    lanes states[MAX_GROUPS][4] = {{{0}}};
    lanes rows[MAX_GROUPS * LANES] = {{0}};
    size_t text_of[MAX_GROUPS * LANES] = {0};
    size_t offset_of[MAX_GROUPS * LANES] = {0};
    unsigned busy = 0;
    for (size_t next = 0; next < count || busy;) {
        unsigned starting = 0;
        for (unsigned idle = ~busy & (unsigned)all; idle && next < count; idle &= idle - 1) {
            int lane = __builtin_ctz(idle);
            text_of[lane] = next++;
            offset_of[lane] = 0;
            starting |= 1U << lane;
        }
        busy |= starting;
        unsigned ending = 0;
        for (unsigned left = busy; left; left &= left - 1) {
            int lane = __builtin_ctz(left);
            ending |= (unsigned)fetch(texts[text_of[lane]], offset_of[lane], &rows[lane]) << lane;
            offset_of[lane] += BLOCK;
        }
        lanes words[MAX_GROUPS][WORDS];
        for (size_t group = 0; group < groups; group++) {
            const lanes numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
            lanes fresh = -(starting >> (group * LANES) >> numbers & 1);
            for (size_t i = 0; i < 4; i++)
                states[group][i] = (states[group][i] & ~fresh) | (initial[i] & fresh);
            if (wide)
                transpose_wide(rows + (group * LANES), words[group]);
            else
                transpose_narrow(rows, words[group]);
        }
        compress_lanes(groups, states, words);
        busy &= ~ending;
        for (; ending; ending &= ending - 1) {
            unsigned lane = (unsigned)__builtin_ctz(ending);
            const lanes *state = states[lane / LANES];
            keys[text_of[lane]] = (uint64_t)state[1][lane % LANES] << 32 | state[0][lane % LANES];
        }
    }
}

TARGET_AVX512 static void hash_avx512(const struct str *texts, size_t count, uint64_t *keys)
{
    hash_in_lanes(texts, count, keys, true, fetch_block_masked);
}

TARGET_AVX2 static void hash_avx2(const struct str *texts, size_t count, uint64_t *keys)
{
    hash_in_lanes(texts, count, keys, false, fetch_block);
}

void md5_keys_at_level(enum cpu_level level, const struct str *texts, size_t count, uint64_t *keys)
{
    if (level == CPU_AVX512)
        hash_avx512(texts, count, keys);
    else if (level == CPU_AVX2)
        hash_avx2(texts, count, keys);
    else
        hash_in_lanes(texts, count, keys, false, fetch_block);
}
