/*
 * A perf.data file, or the text that `perf script` makes of one. It is read twice, in chunks: a
 * survey learns where the binaries were loaded, and then all cores read the samples.
 */
#ifndef FORMATS_PERF_RECORDING_H
#define FORMATS_PERF_RECORDING_H

#include "base/input_file.h"
#include "formats/perf/address_map.h"

struct perf_branch {
    uint64_t from, to;
};

/* Addresses are those of the running process, for recording->map to translate. */
struct perf_sample {
    uint64_t count;  /* of equal samples */
    uint64_t period; /* the events since the last sample; 1 if that is not known */
    uint64_t event;  /* see perf_event_key() */
    uint64_t time;
    uint32_t pid;
    /* The leaf, which is always there, then return addresses. */
    VEC(uint64_t) frames;
    /* Newest first. There is at least one, if the recording has any. */
    VEC(struct perf_branch) branches;
    /* Some versions of perf script print the leaf as an offset in this file. Mostly empty. */
    struct str leaf_file;
};

typedef pk_error *perf_sample_visitor(void *context, const struct perf_sample *sample,
                                      unsigned worker);

/* {0} is closed. */
struct recording {
    const struct input_file *infile;
    bool has_branches, has_stacks;
    struct address_map map;

    struct perf_data *data; /* NULL for text */
};

bool is_perf_data(struct str start);
/* input_file_open_spooled(), or the main file of a directory that perf record wrote. */
MUST_USE pk_error *recording_file_open(struct input_file *infile, const pk_input *input);

/* The file and the selection must outlive it. recording_close() is needed even if this fails. */
MUST_USE pk_error *recording_open(const pk_env *env, struct recording *recording,
                                  const struct input_file *infile,
                                  const struct perf_selection *wanted);
/* Visits the samples in any order. */
MUST_USE pk_error *recording_read(const pk_env *env, struct recording *recording,
                                  perf_sample_visitor *visit, void *context);
void recording_close(struct recording *recording);

static inline void perf_sample_free(struct perf_sample *sample)
{
    vec_free(&sample->frames);
    vec_free(&sample->branches);
}

#endif
