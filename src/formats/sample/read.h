/* Reading one sample profile of any format into trees whose names are in a shared pool. */
#ifndef FORMATS_SAMPLE_READ_H
#define FORMATS_SAMPLE_READ_H

#include "base/input_file.h"
#include "model/sample/normalize.h"

struct sample_reading {
    /* Given. Worker N uses the Nth of `workers`, and is worker first_worker + N to the pool. */
    const pk_env *env;
    const pk_sample_read_options *options;
    struct input_file *infile;
    struct name_pool *pool;
    sample_workers workers;
    unsigned first_worker;
    bool is_alone; /* no other input uses the pool, so a name table need not go through it */

    /* Found. Functions may repeat. Trees are tidy, unless the input is alone and has no `names`.
     * Texts are in the workers' arenas. */
    sample_functions functions;
    sample_texts symbols, unkept;
    sample_texts names; /* if there are any, the ids are indices here and not the pool's */
    struct sample_origins origins;
    uint32_t flags;
    pk_sample_format format;
    uint64_t version;
    bool has_summary;
    pk_summary summary;
};

/* sample_reading_free() is needed even if this fails. An empty file gives PK_EMPTY. */
MUST_USE pk_error *sample_read(struct sample_reading *reading);
void sample_reading_free(struct sample_reading *reading);

/* The last two steps for the profile that the functions of readings went into. */
MUST_USE pk_error *sample_reading_take_names(sample_texts *own_names, struct name_pool *pool,
                                             pk_sample_profile *profile);
MUST_USE pk_error *sample_reading_normalize(const pk_env *env, bool has_own_names,
                                            pk_sample_profile *profile);

/* Copies and checks a caller's options, which may be NULL. */
MUST_USE pk_error *sample_load_options(const pk_sample_read_options *given,
                                       pk_sample_read_options *options);

/* Reads and normalizes, but applies neither weights nor renames.  */
MUST_USE pk_error *sample_load(const pk_env *env, struct input_file *infile,
                               const pk_sample_read_options *options, pk_sample_profile **profile);

/* Fails if the file is no sample profile. */
MUST_USE pk_error *sample_format_of(struct input_file *infile, pk_sample_format *format);
const char *sample_format_name(pk_sample_format format);

/* ---- For the readers ---- */

MUST_USE pk_error *sample_read_text(struct sample_reading *reading);
MUST_USE pk_error *sample_read_binary(struct sample_reading *reading);
MUST_USE pk_error *sample_read_ext(struct sample_reading *reading);
MUST_USE pk_error *sample_read_gcc(struct sample_reading *reading);

static inline struct sample_work *sample_reading_work(const struct sample_reading *reading,
                                                      unsigned worker)
{
    return per_worker_at(&reading->workers, worker);
}

static inline MUST_USE pk_error *sample_intern(const struct sample_reading *reading,
                                               unsigned worker, struct str text, name_id *name)
{
    return name_pool_intern(reading->pool, reading->first_worker + worker, text, name);
}

/* The bits of a location that the options keep, in a profile with these flags. */
sample_loc sample_loc_mask(const pk_sample_read_options *options, uint32_t flags);

/* Gives a fault LLVM's headline for its code, and the file's name. */
MUST_USE pk_error *sample_read_error(pk_error *error, const char *path);

#endif
