#include "model/sample/transform.h"

#include "ops/sample/losses.h"

static pk_error *trim(const pk_env *env, pk_sample_profile *profile,
                      const pk_sample_transform_options *options)
{
    struct sample_trimming trimming = {.merge = options->merge_cold_contexts,
                                       .trim = options->trim_cold_contexts,
                                       .frames = options->cold_context_frames};
    if (!trimming.merge && !trimming.trim)
        return NULL;
    pk_summary summary;
    uint64_t hot;
    TRY(sample_summarize(env, &profile->functions, options->summary_by_context, &summary));
    TRY(pk_summary_thresholds(&summary, &options->hotness, &hot, &trimming.threshold));
    return sample_trim_cold_contexts(env, profile, trimming);
}

pk_error *pk_sample_transform(const pk_env *env, pk_sample_profile *profile,
                              const pk_sample_transform_options *options)
{
    pk_sample_transform_options known;
    TRY(OPTIONS_LOAD(&known, options));
    if (known.layout > PK_SAMPLE_LAYOUT_FLAT)
        return error_new(PK_INVALID_ARGUMENT, "there is no such layout");
    struct loss_listener listener = {env, known.events};
    TRY(trim(env, profile, &known));
    TRY(sample_report_flagged(listener, NULL, profile));
    if (known.layout == PK_SAMPLE_LAYOUT_NEST)
        TRY(error_remedy(sample_nest(env, profile, known.copy_nested_to_base),
                         "keep the contexts, or flatten them"));
    if (known.layout == PK_SAMPLE_LAYOUT_FLAT)
        TRY(sample_flatten(env, profile));
    TRY(sample_report_flagged(listener, NULL, profile));
    return sample_filter(env, profile, known.function, known.no_function);
}

pk_error *pk_sample_add_symbols(const pk_env *env, pk_sample_profile *profile, const pk_input *list)
{
    AUTO_FREE char *text = NULL;
    TRY(pk_input_read_text(list, &text));
    struct lines lines = {.rest = str_of(text)};
    for (struct str line; lines_next(&lines, &line);)
        if (line.size)
            TRY_ALLOC(sample_texts_add(&profile->symbols, &profile->texts, str_trim(line)));
    return sample_sort_symbols(env, profile);
}

pk_error *pk_sample_summarize(const pk_env *env, const pk_sample_profile *profile,
                              pk_summary *summary)
{
    return sample_summarize(env, &profile->functions, false, summary);
}
