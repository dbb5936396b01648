/* The key of a name in every profile format: the first 8 bytes of its MD5, little-endian. */
#ifndef BASE_MD5_H
#define BASE_MD5_H

#include "base/cpu.h"
#include "base/str.h"

void md5_digest(struct str text, uint8_t digest[16]);
uint64_t md5_key(struct str text);

/* Several times faster per name than md5_key(): it hashes 16 or 32 side by side. */
void md5_keys_at_level(enum cpu_level level, const struct str *texts, size_t count, uint64_t *keys);

static inline void md5_keys(const struct str *texts, size_t count, uint64_t *keys)
{
    md5_keys_at_level(cpu_level(), texts, count, keys);
}

#endif
