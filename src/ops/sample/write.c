/* Writing a sample profile, within a size limit if there is one. */
#include "ops/sample/fit.h"

#include <inttypes.h>
#include <math.h>

static struct sample_usage usage_for(const pk_sample_write_options *options, bool with_vtables)
{
    return (struct sample_usage){.with_vtables = with_vtables,
                                 .with_sizes = true,
                                 .with_summary = options->format != PK_SAMPLE_TEXT,
                                 .by_context = options->summary_by_context};
}

static pk_error *write_format(const struct sample_writing *writing)
{
    switch (writing->options.format) {
    case PK_SAMPLE_TEXT:
        return sample_write_text(writing);
    case PK_SAMPLE_BINARY:
        return sample_write_binary(writing);
    case PK_SAMPLE_GCC:
        return sample_write_gcc(writing);
    default:
        return sample_write_ext(writing);
    }
}

static pk_error *write_hottest(struct sample_writing writing, size_t count, pk_output *output)
{
    const sample_functions *all = writing.functions;
    AUTO_FREE bool *kept = NEW_ZEROED(bool, all->count);
    AUTO_FREE sample_functions hottest = {0};
    TRY_ALLOC(kept);
    for (size_t i = 0; i < count; i++)
        kept[writing.order[i]] = true;
    for (size_t i = 0; i < all->count; i++)
        if (kept[i])
            TRY_ALLOC(vec_push(&hottest, all->items[i]));
    AUTO_FREE uint32_t *order = NULL;
    TRY(sample_order_by_total(&hottest, &order));
    SCOPED(sample_usage_free)
    struct sample_usage usage = usage_for(&writing.options, writing.options.force_vtables);
    TRY(sample_find_usage(writing.env, &hottest, writing.profile->name_count, &usage));
    writing.functions = &hottest;
    writing.order = order;
    writing.usage = &usage;
    writing.output = output;
    return write_format(&writing);
}

/* Cold functions are small, so LLVM's guess at how many fit falls with the square of the excess. */
static pk_error *write_within_limit(const struct sample_writing *writing)
{
    uint64_t limit = writing->options.size_limit;
    size_t count = writing->functions->count;
    do {
        SCOPED(output_release) pk_output *trial = NULL;
        TRY(pk_output_open_memory(&trial));
        TRY(write_hottest(*writing, count, trial));
        size_t size;
        const void *bytes = pk_output_data(trial, &size);
        if (size <= limit)
            return pk_output_write(writing->output, bytes, size);
        double share = (double)limit / (double)size;
        size_t guess = (size_t)round((double)count * share * share);
        count = count ? MIN(guess, count - 1) : 0;
    } while (count);
    pk_error *error = error_new(PK_LIMIT, "no function is left within %" PRIu64 " bytes", limit);
    return error_remedy(error_headline(error, "Too much profile data"), "raise the size limit");
}

pk_error *pk_sample_write(const pk_env *env, const pk_sample_profile *profile,
                          const pk_sample_write_options *options, pk_output *output)
{
    pk_sample_write_options asked;
    TRY(OPTIONS_LOAD(&asked, options));
    SCOPED(sample_usage_free)
    struct sample_usage usage = usage_for(&asked, sample_writes_vtables(&asked));

    TRY(sample_find_usage(env, &profile->functions, profile->name_count, &usage));
    AUTO_FREE uint32_t *order = NULL;
    TRY(sample_order_by_total(&profile->functions, &order));
    struct sample_writing writing = {.env = env,
                                     .profile = profile,
                                     .functions = &profile->functions,
                                     .order = order,
                                     .usage = &usage,
                                     .options = asked,
                                     .output = output};
    TRY(sample_fit(&writing));

    return asked.size_limit ? write_within_limit(&writing) : write_format(&writing);
}
