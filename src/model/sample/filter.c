#include "model/sample/transform.h"

#include "base/md5.h"
#include "model/name_filter.h"

enum { FUNCTIONS_PER_TASK = 2048 };

struct filtering {
    const pk_sample_profile *profile;
    const char *keep, *drop;
    uint64_t keep_key, drop_key;
    bool *kept;
};

/* No expression can match the name behind an MD5, but a plain name has the same MD5. */
static bool keeps(const struct filtering *job, const struct name_filter *filter,
                  const struct sample_function *function, struct str text)
{
    if (function->frame_count > 1 || !sample_name_is_key(job->profile, function->node.name))
        return name_filter_keeps(filter, text);
    uint64_t key = job->profile->keys[function->node.name];
    if (filter->drop && key == job->drop_key)
        return false;
    struct name_filter rest = *filter;
    rest.keep = key == job->keep_key ? NULL : filter->keep;
    return name_filter_keeps(&rest, text);
}

static pk_error *test_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct filtering *job = context;
    SCOPED(name_filter_free) struct name_filter filter = {0};
    TRY(name_filter_init(&filter, job->keep, job->drop));
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = begin; i < end; i++) {
        const struct sample_function *function = &job->profile->functions.items[i];
        text.size = 0;
        sample_render_function_name(&text, job->profile->names, function);
        job->kept[i] = keeps(job, &filter, function, buffer_text(&text));
    }
    return buffer_check(&text);
}

pk_error *sample_filter(const pk_env *env, pk_sample_profile *profile, const char *keep,
                        const char *drop)
{
    keep = keep ? keep : "";
    drop = drop ? drop : "";
    if (!*keep && !*drop)
        return NULL;
    sample_functions *functions = &profile->functions;
    AUTO_FREE bool *kept = NEW_ARRAY(bool, functions->count);
    TRY_ALLOC(kept);
    struct filtering job = {profile, keep, drop, md5_key(str_of(keep)), md5_key(str_of(drop)),
                            kept};
    TRY(parallel_ranges(env, functions->count, FUNCTIONS_PER_TASK, test_functions, &job));
    size_t count = 0;
    for (size_t i = 0; i < functions->count; i++)
        if (kept[i])
            functions->items[count++] = functions->items[i];
    size_t before = functions->count;
    functions->count = count;
    profile->has_stored_summary = false;
    return name_filter_report(env, before - count, before);
}
