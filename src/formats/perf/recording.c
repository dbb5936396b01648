#include "formats/perf/recording.h"

#include "formats/perf/perf_data.h"
#include "formats/perf/script.h"

bool is_perf_data(struct str start)
{
    return str_starts_with(start, STR("PERFILE2")) || str_starts_with(start, STR("2ELIFREP"));
}

pk_error *recording_open(const pk_env *env, struct recording *recording,
                         const struct source *source, const struct perf_target *target)
{
    *recording = (struct recording){.source = source, .map.target = target};
    pk_error *error = is_perf_data(source_head(recording->source))
                          ? perf_data_survey(env, recording)
                          : script_survey(env, recording);
    TRY(error_in_file(error, recording->source->path));
    return address_map_finish(&recording->map);
}

pk_error *recording_read(const pk_env *env, struct recording *recording, perf_sample_visitor *visit,
                         void *context)
{
    pk_error *error = recording->data ? perf_data_read(env, recording, visit, context)
                                      : script_read(env, recording, visit, context);
    TRY(error_in_file(error, recording->source->path));
    return source_check_unchanged(recording->source);
}

void recording_close(struct recording *recording)
{
    perf_data_free(recording->data);
    recording->data = NULL;
    address_map_free(&recording->map);
}
