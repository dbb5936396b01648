/* The MemProf side of an instrumentation merge. */
#ifndef OPS_MEMPROF_MERGE_H
#define OPS_MEMPROF_MERGE_H

#include "base/input_file.h"
#include "model/memprof/profile.h"
#include "profkit/memprof.h"

struct memprof_merge;

/* Cheap, and copies env and the options, which may be NULL. Freeing accepts NULL. */
MUST_USE pk_error *memprof_merge_new(const pk_env *env, const pk_memprof_options *options,
                                     struct memprof_merge **merge);
void memprof_merge_free(struct memprof_merge *merge);

/*
 * Reads a raw or YAML input if `section` is 0, else the section at that offset of an indexed file.
 * It changes no counts, and may run on many threads at once. See memprof_delete().
 */
MUST_USE pk_error *memprof_merge_read(const pk_env *env, struct memprof_merge *merge,
                                      struct input_file *infile, uint64_t section,
                                      struct memprof **part);
/* Sets the format, kind, version and total count (of allocations) for a part from that file. */
void memprof_describe(const struct memprof *part, const struct input_file *infile,
                      pk_input_outcome *outcome);

/* Takes the part, also if it fails. Call it in the order of the inputs. Weights do not apply. */
MUST_USE pk_error *memprof_merge_add(struct memprof_merge *merge, struct memprof *part);

/* Shares the sum so far, or gives NULL if nothing was added. End with memprof_delete(). */
struct memprof *memprof_merge_result(struct memprof_merge *merge);

#endif
