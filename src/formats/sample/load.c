#include "formats/sample/load.h"

pk_error *sample_load_options(const pk_sample_read_options *given, pk_sample_read_options *options)
{
    TRY(OPTIONS_LOAD(options, given));
    if (options->pass > PK_SAMPLE_PASS_3)
        return error_new(PK_INVALID_ARGUMENT, "there is no such discriminator pass");
    return NULL;
}

pk_error *sample_load(const pk_env *env, struct input_file *infile,
                      const pk_sample_read_options *options, pk_sample_profile **profile)
{
    SCOPED(sample_profile_release) pk_sample_profile *loaded = NULL;
    SCOPED(name_pool_release) struct name_pool *pool = name_pool_new();
    TRY_ALLOC(pool);
    TRY(sample_profile_new(&loaded));
    SCOPED(sample_reading_free)
    struct sample_reading reading = {.env = env,
                                     .options = options,
                                     .infile = infile,
                                     .pool = pool,
                                     .work = loaded->work,
                                     .is_alone = true};
    TRY(sample_read(&reading));
    loaded->functions = reading.functions;
    loaded->symbols = reading.symbols;
    loaded->unkept = reading.unkept;
    loaded->origins = reading.origins;
    loaded->flags = reading.flags;
    loaded->has_stored_summary = reading.has_summary;
    loaded->stored_summary = reading.summary;
    reading = (struct sample_reading){.names = reading.names};
    TRY(sample_sort_symbols(env, loaded));
    bool has_own_names = reading.names.count > 0;
    TRY(sample_reading_take_names(&reading.names, pool, loaded));
    TRY(sample_reading_normalize(env, has_own_names, loaded));
    *profile = sample_profile_move(&loaded);
    return NULL;
}
