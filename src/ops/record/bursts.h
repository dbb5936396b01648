/* The bursts of a recording, as the tracer sent them. */
#ifndef OPS_RECORD_BURSTS_H
#define OPS_RECORD_BURSTS_H

#include "base/memory.h"
#include "ops/record/messages.h"
#include "profkit/record.h"

struct kept_mapping {
    struct mapping_message about;
    char *path;
};

struct kept_burst {
    struct burst_message about;
    uint8_t *addresses;
    size_t size;
};

/* {0} is empty. */
struct bursts {
    VEC(struct kept_mapping) mappings; /* by their number less 1 */
    VEC(struct kept_burst) kept;
};

/* `about` holds a struct mapping_message, which need not be aligned. */
MUST_USE pk_error *bursts_add_mapping(struct bursts *bursts, const void *about, struct str path);
/* Takes a message without its header. */
MUST_USE pk_error *bursts_add(struct bursts *bursts, struct str message);
void bursts_free(struct bursts *bursts);

/*
 * Turns weights into whole numbers of copies, each worth `unit`, with as little chance as can be:
 * what one burst has left over is carried to the next.
 */
struct resampler {
    double unit, carried;
};

/* The copies of all bursts will be about `count`. */
struct resampler resampler_for(const struct bursts *bursts, size_t count);

static inline size_t resample(struct resampler *resampler, double weight)
{
    resampler->carried += weight / resampler->unit;
    size_t copies = (size_t)resampler->carried;
    resampler->carried -= (double)copies;
    return copies;
}

typedef VEC(pk_record_binary) record_binaries;

/* Lists the files whose code ran, with paths that live as long as `bursts`. */
MUST_USE pk_error *bursts_summarize(const struct bursts *bursts, record_binaries *binaries);

MUST_USE pk_error *bursts_write_perf_data(const struct bursts *bursts, bool with_frames,
                                          pk_output *output);

#endif
