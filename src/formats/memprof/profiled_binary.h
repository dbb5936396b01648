/* The program that wrote raw MemProf profiles: turns its addresses into frames, each only once. */
#ifndef FORMATS_MEMPROF_PROFILED_BINARY_H
#define FORMATS_MEMPROF_PROFILED_BINARY_H

#include "base/u64_map.h"
#include "dwarf/symbolizer.h"
#include "formats/memprof/raw.h"
#include "model/memprof/stacks.h"

struct named_frame {
    struct memprof_frame frame;
    struct str name;
};

/* The frames at one address, innermost first. There are none outside the program's own code. */
struct place {
    const struct named_frame *frames;
    size_t count;
};

/* {0} is closed. It must not be moved while open. */
struct profiled_binary {
    pk_env env;
    struct object object;
    struct debug_info debug_info;
    struct symbolizer symbolizer;

    struct os_rwlock lock;
    struct u64_map place_of_address;
    VEC(struct place) places;
    struct arena arena;
};

/* profiled_binary_close() is needed even if this fails. */
MUST_USE pk_error *profiled_binary_open(struct profiled_binary *binary, const pk_env *env,
                                        const char *path);
void profiled_binary_close(struct profiled_binary *binary);

/*
 * Gives the place of each key of `addresses`, which are those of the process that wrote `raw`.
 * Frames live as long as the binary is open. May run on many threads at once.
 */
MUST_USE pk_error *profiled_binary_places(struct profiled_binary *binary,
                                          const struct raw_memprof *raw,
                                          const struct u64_map *addresses, struct place *places);

/* Asks for the binary that has one of the profile's build ids. */
ERROR_MAKER pk_error *profiled_binary_missing(const struct raw_memprof *raw);

#endif
