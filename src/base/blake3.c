/* From the BLAKE3 specification; Debian has no C library for it. */
#include "base/blake3.h"

enum { BLOCK_SIZE = 64, CHUNK_SIZE = 1024, ROUNDS = 7 };
enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

struct digest {
    uint32_t words[8];
};

static const struct digest initial = {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                       0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};

static ALWAYS_INLINE uint32_t rotate(uint32_t value, unsigned bits)
{
    return value >> bits | value << (32 - bits);
}

/* One column of the state, or with `slant` 1, one diagonal. */
static ALWAYS_INLINE void mix(uint32_t *state, unsigned column, unsigned slant,
                              const uint32_t *words)
{
    uint32_t *a = &state[column];
    uint32_t *b = &state[4 + (column + slant) % 4];
    uint32_t *c = &state[8 + (column + 2 * slant) % 4];
    uint32_t *d = &state[12 + (column + 3 * slant) % 4];
    *d = rotate(*d ^ (*a += *b + words[0]), 16);
    *b = rotate(*b ^ (*c += *d), 12);
    *d = rotate(*d ^ (*a += *b + words[1]), 8);
    *b = rotate(*b ^ (*c += *d), 7);
}

static void compress(struct digest *digest, const void *block, size_t size, uint64_t chunk,
                     uint32_t flags)
{
    static const uint8_t permutation[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    uint32_t words[16] = {0};
    copy_bytes(words, block, size);
    uint32_t state[16] = {[12] = (uint32_t)chunk, (uint32_t)(chunk >> 32), (uint32_t)size, flags};
    memcpy(state, digest, sizeof *digest);
    memcpy(state + 8, &initial, 4 * sizeof *state);
#pragma GCC unroll 7
    for (unsigned round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            mix(state, i % 4, i / 4, words + 2 * i);
        uint32_t permuted[16];
#pragma GCC unroll 16
        for (unsigned i = 0; i < 16; i++)
            permuted[i] = words[permutation[i]];
        memcpy(words, permuted, sizeof words);
    }
    for (unsigned i = 0; i < 8; i++)
        digest->words[i] = state[i] ^ state[i + 8];
}

/* The left subtree takes the largest power of two, so the depth is under 64. */
static struct digest hash_tree(const char *data, size_t size, uint64_t chunk, uint32_t root_flag)
{
    struct digest digest = initial;
    if (size > CHUNK_SIZE) {
        size_t left = power_of_two_at_least(size) / 2;
        struct digest halves[] = {
            hash_tree(data, left, chunk, 0),
            hash_tree(data + left, size - left, chunk + left / CHUNK_SIZE, 0)};
        compress(&digest, halves, sizeof halves, 0, PARENT | root_flag);
        return digest;
    }
    uint32_t flags = CHUNK_START;
    for (; size > BLOCK_SIZE; data += BLOCK_SIZE, size -= BLOCK_SIZE, flags = 0)
        compress(&digest, data, BLOCK_SIZE, chunk, flags);
    compress(&digest, data, size, chunk, flags | CHUNK_END | root_flag);
    return digest;
}

uint64_t blake3_key(const void *data, size_t size)
{
    struct digest digest = hash_tree(data, size, 0, ROOT);
    return load_u64(digest.words);
}
