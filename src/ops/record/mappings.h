/* Which file each address of code belongs to. */
#ifndef OPS_RECORD_MAPPINGS_H
#define OPS_RECORD_MAPPINGS_H

#include "base/buffer.h"
#include "base/u64_map.h"
#include "ops/record/machine.h"

struct code_mapping {
    uint64_t start, end;
    uint64_t base; /* its address in messages */
};

/* The files that one process has mapped as code. {0} knows none. */
struct code_map {
    VEC(struct code_mapping) mappings; /* rising */
    struct u64_map page_hashes;        /* of the code that bursts have run */
    uint64_t vdso;
    size_t last_hit;
};

/*
 * Reads a stopped thread's mappings again if its burst ran a page of code that is new or changed,
 * as after exec or dlopen. Mappings that are not in `numbers` are added, and announced in `outbox`.
 * False if memory ran out.
 */
MUST_USE bool code_map_update(struct code_map *map, pid_t tid, const struct burst *burst,
                              struct u64_map *numbers, struct buffer *outbox);

/* The address as messages have it. */
uint64_t code_map_translate(struct code_map *map, uint64_t address);

void code_map_free(struct code_map *map);

#endif
