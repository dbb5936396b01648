/* The first 8 bytes of BLAKE3, little-endian: the ids of MemProf frames and call stacks. */
#ifndef BASE_BLAKE3_H
#define BASE_BLAKE3_H

#include "base/common.h"

uint64_t blake3_key(const void *data, size_t size);

#endif
