/* Where one binary was loaded, in each process and at each time of a recording. */
#ifndef FORMATS_PERF_ADDRESS_MAP_H
#define FORMATS_PERF_ADDRESS_MAP_H

#include "base/buffer.h"
#include "base/memory.h"
#include "base/search.h"

struct perf_segment {
    uint64_t address, offset, size;
    bool is_code;
};

struct perf_mapping {
    uint32_t pid;
    uint64_t start, size, offset;
    struct str path, build_id; /* the build id may be empty */
    bool is_code;
};

/* The binary whose samples are wanted. */
struct perf_target {
    struct str name, real_name; /* without folders; the second with symlinks resolved */
    struct str build_id;
    const struct perf_segment *segments;
    size_t segment_count;
    bool is_kernel, has_pid;
    uint64_t kernel_text, kernel_stext; /* the addresses of _text and _stext */
    uint32_t pid;
    /* May be NULL. It hears of the mappings of all files, in the order of the recording. */
    void (*on_mapping)(void *user, const char *path, uint64_t address);
    void *user;
};

/* From `since` up to `until`, an address in start..end plus the bias is the binary's own. */
struct placement {
    uint64_t start, end, bias, since, until;
    uint32_t pid;
};

/* Start with the first three fields set, add the events in any order, then finish. */
struct address_map {
    const struct perf_target *target;
    bool ignores_pids; /* the samples do not say which process they are from */
    bool maps_data;    /* all segments are wanted, not only those with code */

    VEC(struct map_event) events;
    VEC(struct placement) placements; /* by pid, then start */
    uint64_t widest;
    bool is_mapped;
    bool is_unconfirmed; /* some mapping was matched by its name alone */
    struct buffer mapped_path, other_build_id, other_names;
};

MUST_USE pk_error *address_map_add(struct address_map *map, uint64_t time,
                                   const struct perf_mapping *mapping);
MUST_USE pk_error *address_map_fork(struct address_map *map, uint64_t time, uint32_t parent,
                                    uint32_t child);
MUST_USE pk_error *address_map_exec(struct address_map *map, uint64_t time, uint32_t pid);
/* With ignores_pids, a binary is where it was linked until it is first mapped. */
MUST_USE pk_error *address_map_finish(struct address_map *map);
void address_map_free(struct address_map *map);

/* Why no sample lay in the binary, if the mappings tell; otherwise NULL. */
MUST_USE pk_error *address_map_explain_miss(const struct address_map *map);

/* The address at an offset in a mapped file, or OUTSIDE_BINARY if that is not the binary's code. */
uint64_t address_map_at_offset(const struct address_map *map, struct str path, uint64_t offset);

/* One process at one time. */
struct address_space {
    const struct placement *placements;
    size_t count;
    uint64_t time, widest;
};

struct address_space address_map_space(const struct address_map *map, uint32_t pid, uint64_t time);

enum { OUTSIDE_BINARY = 0 };

uint64_t address_space_search(const struct address_space *space, uint64_t address);

/* The address as the binary was linked, or OUTSIDE_BINARY. */
static inline uint64_t address_space_translate(const struct address_space *space, uint64_t address)
{
    if (space->count != 1)
        return address_space_search(space, address);
    const struct placement *only = space->placements;
    return address - only->start < only->end - only->start ? address + only->bias : OUTSIDE_BINARY;
}

#endif
