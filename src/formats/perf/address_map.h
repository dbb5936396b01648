/*
 * Where the wanted binaries were loaded, in each process and at each time of a recording.
 *
 * perf writes one buffer for each core, so mmap, fork and exec events arrive out of order. They are
 * gathered first (mappings.c decides which file is which binary) and then replayed in order of
 * time (address_map.c).
 */
#ifndef FORMATS_PERF_ADDRESS_MAP_H
#define FORMATS_PERF_ADDRESS_MAP_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/search.h"
#include "formats/perf/placements.h"

struct perf_segment {
    uint64_t address, offset, size;
    bool is_code;
};

/* Each is 0 if it is not known. A file system uses an inode again, with another generation. */
struct perf_file {
    uint64_t device, inode, generation;
};

struct perf_mapping {
    uint32_t pid;
    uint64_t start, size, offset;
    struct str path, build_id; /* the build id may be empty */
    struct perf_file file;     /* perf leaves it out if the event itself has the build id */
    bool is_code;
};

/* A binary whose samples are wanted. */
struct perf_target {
    struct str name, real_name; /* without directories; the second with symlinks resolved */
    struct str build_id;
    uint64_t inode;
    uint64_t modified;
    const struct perf_segment *segments;
    size_t segment_count;
    bool is_kernel;
    uint64_t kernel_text, kernel_stext; /* the addresses of _text and _stext */
};

struct perf_selection {
    const struct perf_target *targets;
    size_t target_count;
    const uint32_t *pids; /* none stands for all processes */
    size_t pid_count;
    /* May be NULL. It hears of the mappings of all files, in the order of the recording. */
    void (*on_mapping)(void *user, const char *path, uint64_t address);
    void *user;
};

static inline bool perf_selection_has_pid(const struct perf_selection *selection, uint32_t pid)
{
    for (size_t i = 0; i < selection->pid_count; i++)
        if (selection->pids[i] == pid)
            return true;
    return !selection->pid_count;
}

struct map_event {
    enum { MAP_TARGET, MAP_OTHER_FILE, FORK, EXEC } kind;
    uint32_t parent;
    uint64_t time;
    struct placement place;
    struct str path, build_id;
    struct perf_file file;
};

/* What the mappings tell of one target. */
struct target_status {
    struct str mapped_path, other_build_id;
    bool is_mapped;
    bool is_unconfirmed; /* some mapping was matched without a build id */
};

/* Start with the first four fields set, add the events in any order, then finish. */
struct address_map {
    const struct perf_selection *wanted;
    uint64_t modified; /* when the recording was written */
    bool ignores_pids; /* the samples do not say which process they are from */
    bool maps_data;    /* all segments are wanted, not only those with code */

    VEC(struct map_event) events;
    struct target_status *statuses; /* for each target */
    struct placements placements;
    VEC(struct map_version) versions; /* by process, then time */
    bool has_kernel;
    struct buffer other_names;
    struct arena arena;
};

MUST_USE pk_error *address_map_add(struct address_map *map, uint64_t time,
                                   const struct perf_mapping *mapping);
MUST_USE pk_error *address_map_fork(struct address_map *map, uint64_t time, uint32_t parent,
                                    uint32_t child);
MUST_USE pk_error *address_map_exec(struct address_map *map, uint64_t time, uint32_t pid);
/* With ignores_pids, an only target is where it was linked until it is first mapped. */
MUST_USE pk_error *address_map_finish(struct address_map *map);
void address_map_free(struct address_map *map);

/* A step of address_map_finish(): fills the statuses, once the events are in order of time. */
MUST_USE pk_error *address_map_identify(struct address_map *map);
/* Widens a placement to all segments of its target. */
void placement_cover_segments(const struct perf_target *target, struct placement *place);

/* Why no sample lay in a target, if the mappings tell; otherwise NULL. */
MUST_USE pk_error *address_map_explain_miss(const struct address_map *map, uint32_t index);

enum { OUTSIDE_BINARY = 0 };

/* The address at an offset in a mapped file, or OUTSIDE_BINARY if that is not the target's code. */
uint64_t address_map_at_offset(const struct address_map *map, uint32_t index, struct str path,
                               uint64_t offset);

/* One process at one time. */
struct address_space {
    const struct placements *placements;
    placement_set user, kernel;
    const struct placement *recent;
};

struct address_space address_map_space(const struct address_map *map, uint32_t pid, uint64_t time);

/* NULL if no target, and no other build of one, is loaded there. */
static inline const struct placement *address_space_find(struct address_space *space,
                                                         uint64_t address)
{
    const struct placement *place = space->recent;
    if (LIKELY(address - place->start < place->end - place->start))
        return place;
    place = placements_from(space->placements, space->user, address);
    if (!place || place->start > address)
        place = placements_from(space->placements, space->kernel, address);
    return place && place->start <= address ? space->recent = place : NULL;
}

/* The address as the target was linked, or OUTSIDE_BINARY. */
static inline uint64_t address_space_translate(struct address_space *space, uint32_t target,
                                               uint64_t address)
{
    const struct placement *place = address_space_find(space, address);
    return place && place->target == target && !place->is_other_build ? address + place->bias
                                                                      : OUTSIDE_BINARY;
}

#endif
