#include "formats/identify.h"
#include "formats/instr/indexed.h"
#include "formats/memprof/listing.h"
#include "formats/memprof/section.h"
#include "formats/memprof/yaml_read.h"
#include "profkit/memprof.h"

static pk_error *summarize(const pk_env *env, struct memprof *profile,
                           const pk_memprof_options *options, bool ignore_inlining,
                           struct memprof_summary *summary)
{
    if (options->thresholds)
        profile->thresholds = *options->thresholds;
    return memprof_summarize(env, profile, ignore_inlining, summary);
}

static pk_error *show_raw(const pk_env *env, struct str file, const pk_memprof_options *options,
                          pk_output *output)
{
    SCOPED(raw_memprof_free) struct raw_memprof raw = {0};
    TRY(raw_memprof_parse(&raw, file, true));
    if (!options->profiled_binary || !*options->profiled_binary)
        return profiled_binary_missing(&raw);
    SCOPED(profiled_binary_close) struct profiled_binary binary = {0};
    TRY(profiled_binary_open(&binary, env, options->profiled_binary));
    SCOPED(memprof_free) struct memprof profile = EMPTY_MEMPROF(true);
    SCOPED(raw_details_free) struct raw_details details = {0};
    TRY(memprof_symbolize(env, &raw, &binary, &profile, &details));
    struct memprof_summary summary;
    TRY(summarize(env, &profile, options, false, &summary));
    return memprof_write_raw_listing(env, &profile, &summary, &raw, &details, output);
}

static pk_error *show_yaml(const pk_env *env, const struct input_file *infile,
                           const pk_memprof_options *options, pk_output *output)
{
    SCOPED(memprof_free) struct memprof profile = EMPTY_MEMPROF(true);
    uint32_t schema;
    TRY(memprof_read_yaml(env, infile, &profile, &schema));
    struct memprof_summary summary;
    TRY(summarize(env, &profile, options, true, &summary));
    return memprof_write_yaml(env, &profile, &summary, schema, output);
}

static pk_error *no_memprof_data(void)
{
    pk_error *error = error_new(PK_UNRECOGNIZED, "no memprof data available in profile");
    return error_remedy(error,
                        "do not use " OPERATION(pk_memprof_show) " for another kind of profile");
}

static pk_error *show_indexed(const pk_env *env, struct input_file *infile,
                              const pk_memprof_options *options, pk_output *output)
{
    struct indexed_header header;
    TRY(indexed_read_header(infile, &header));
    uint64_t offset = header.offsets[SECTION_MEMPROF];
    if (!offset)
        return no_memprof_data();
    struct memprof_section section;
    TRY(memprof_section_open_in(env, &section, infile, offset));
    SCOPED(memprof_free) struct memprof profile = EMPTY_MEMPROF(false);
    TRY(memprof_section_read(env, &section, &profile));
    if (section.version < MEMPROF_DATA_VERSION)
        TRY(summarize(env, &profile, options, true, &section.summary));
    return memprof_write_yaml(env, &profile, &section.summary, section.schema, output);
}

static pk_error *show(const pk_env *env, struct input_file *infile,
                      const pk_memprof_options *options, pk_output *output)
{
    if (is_indexed_profile(input_file_head(infile)))
        return show_indexed(env, infile, options, output);
    pk_kind kind;
    TRY(identify_input(infile, &kind));
    if (kind == PK_KIND_EMPTY)
        return error_new(PK_EMPTY, "the file is empty");
    if (kind == PK_KIND_UNKNOWN)
        return error_new(PK_UNRECOGNIZED, "it is no raw or indexed profile, nor YAML that starts "
                                          "with '---' or 'HeapProfileRecords:'");
    if (kind != PK_KIND_MEMPROF)
        return no_memprof_data();
    if (!is_raw_memprof(input_file_head(infile)))
        return show_yaml(env, infile, options, output);
    struct str bytes;
    TRY(input_file_view_all(env, infile, &bytes));
    return show_raw(env, bytes, options, output);
}

pk_error *pk_memprof_show(const pk_env *env, const pk_input *input, const pk_memprof_options *given,
                          pk_output *output)
{
    pk_memprof_options options;
    TRY(OPTIONS_LOAD(&options, given));
    SCOPED(input_file_close) struct input_file infile = {0};
    TRY(input_file_open(&infile, input));
    return error_in_file(show(env, &infile, &options, output), infile.path);
}
