/* Reading only some functions of a sample profile. */
#ifndef FORMATS_SAMPLE_LAZY_H
#define FORMATS_SAMPLE_LAZY_H

#include "model/sample/profile.h"

/*
 * An open profile of any format, which any number of threads may load from. An ext-binary file is
 * decoded on demand through its offset table; every other is read whole when it is opened.
 */
struct sample_file;

struct sample_file_info {
    uint32_t flags;       /* pk_sample_flag */
    bool has_uniq_suffix; /* names keep their ".__uniq." suffix; only ext-binary can deny it */
    pk_summary summary;   /* as stored, or else computed */
    const char *path;     /* for messages */
};

/* `options` may be NULL; only `pass` and `flow_sensitive` count. Close even if this fails. */
MUST_USE pk_error *sample_file_open(const pk_env *env, const pk_input *input,
                                    const pk_sample_read_options *options,
                                    struct sample_file **file);
/* Accepts NULL. */
void sample_file_close(struct sample_file *file);

const struct sample_file_info *sample_file_info(const struct sample_file *file);

/* A function is loaded if its name is listed or `wanted` accepts it. */
struct sample_selection {
    const struct str *names; /* plain, or the decimal MD5 */
    size_t name_count;
    bool (*wanted)(void *context, struct str name); /* may be NULL; runs on any thread */
    void *context;
    bool everything;
    bool skip_flat; /* leave out what a split layout set apart */
    bool symbols;   /* load the symbol list too */
};

/*
 * Gives a normalized profile, for pk_sample_free(). Of a
 * context-sensitive profile it has each context whose leaf is selected, and all beneath those.
 */
MUST_USE pk_error *sample_file_load(const pk_env *env, struct sample_file *file,
                                    const struct sample_selection *selection,
                                    pk_sample_profile **profile);

#endif
