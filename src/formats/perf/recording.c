#include "formats/perf/recording.h"

#include "formats/perf/perf_data.h"
#include "formats/perf/script.h"

bool is_perf_data(struct str start)
{
    return str_starts_with(start, STR("PERFILE2")) || str_starts_with(start, STR("2ELIFREP"));
}

pk_error *recording_file_open(struct input_file *infile, const pk_input *input)
{
    if (input->data || !input->path || !os_is_directory(input->path))
        return input_file_open_spooled(infile, input);
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_printf(&path, "%s/data%c", input->path, 0);
    TRY(buffer_check(&path));
    if (os_exists(path.data))
        return input_file_open_spooled(infile, &(const pk_input){.path = path.data});
    pk_error *error = error_new(PK_UNRECOGNIZED, "this directory has no file named data");
    return error_in_file(error_remedy(error, "give files, or a directory that perf record wrote"),
                         input->path);
}

pk_error *recording_open(const pk_env *env, struct recording *recording,
                         const struct input_file *infile, const struct perf_selection *wanted)
{
    *recording =
        (struct recording){.infile = infile, .map = {wanted, .modified = infile->opened.modified}};
    pk_error *error = is_perf_data(input_file_head(recording->infile))
                          ? perf_data_survey(env, recording)
                          : script_survey(env, recording);
    TRY(error_in_file(error, recording->infile->path));
    return error_in_file(address_map_finish(&recording->map), infile->path);
}

pk_error *recording_read(const pk_env *env, struct recording *recording, perf_sample_visitor *visit,
                         void *context)
{
    pk_error *error = recording->data ? perf_data_read(env, recording, visit, context)
                                      : script_read(env, recording, visit, context);
    return error_in_file(error, recording->infile->path);
}

void recording_close(struct recording *recording)
{
    perf_data_free(recording->data);
    recording->data = NULL;
    address_map_free(&recording->map);
}
