/* Every sample format: what is read must survive each transform, and what is written reads back. */
#include "support.h"

#include <stdlib.h>

static const pk_env env = {.threads = 1};

static void write_and_read_back(const pk_sample_profile *profile, size_t choice)
{
    pk_sample_write_options options = PK_OPTIONS(
        pk_sample_write_options, .format = (pk_sample_format)(choice % PK_SAMPLE_COMPACT),
        .md5 = choice & 4, .split_layout = choice & 8, .gcov_version = choice / 4 % 4);
    pk_output *output;
    if (!succeeds(pk_output_open_memory(&output)))
        return;
    if (succeeds(pk_sample_write(&env, profile, &options, output)) &&
        options.format != PK_SAMPLE_TEXT) {
        pk_input input = {0};
        input.data = pk_output_data(output, &input.size);
        pk_sample_profile *again;
        if (!succeeds(pk_sample_read(&env, &input, NULL, &again)))
            abort();
        pk_sample_free(again);
    }
    pk_output_free(output);
}

static void show(const pk_input *input, size_t choice)
{
    pk_sample_show_options options =
        PK_OPTIONS(pk_sample_show_options, .listing = (pk_sample_listing)(choice % 4),
                   .function = choice & 4 ? "main" : NULL, .hot_functions = choice & 8);
    pk_output *output;
    if (succeeds(pk_output_open_memory(&output)))
        succeeds(pk_sample_show(&env, input, &options, output));
    pk_output_free(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    size_t choice = size;
    for (size_t i = 0; i < size; i++)
        choice += data[i];
    const pk_input inputs[] = {{.data = data, .size = size},
                               {.data = data, .size = size, .weight = 3}};
    show(inputs, choice);
    pk_sample_profile *profile;
    if (!succeeds(pk_sample_merge(&env, inputs, 1 + (choice / 16 % 2), NULL, &profile)))
        return 0;
    pk_sample_transform_options options =
        PK_OPTIONS(pk_sample_transform_options, .layout = (pk_sample_layout)(choice % 3),
                   .merge_cold_contexts = choice & 32, .trim_cold_contexts = choice & 64,
                   .copy_nested_to_base = choice & 128);
    if (succeeds(pk_sample_transform(&env, profile, &options)))
        write_and_read_back(profile, choice);
    pk_sample_free(profile);
    return 0;
}
