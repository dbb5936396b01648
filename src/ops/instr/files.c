/* Loading and writing a whole instrumentation profile. */
#include "formats/instr/indexed.h"
#include "formats/instr/read.h"
#include "formats/instr/text.h"
#include "formats/memprof/section.h"
#include "ops/instr/merge.h"

static pk_error *load(const pk_env *env, const pk_input *input, pk_instr_profile *profile)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    enum instr_format format;
    uint64_t heap_section;
    TRY(input_file_open(&infile, input));
    TRY(instr_detect(&infile, &format));
    TRY(instr_read(env, &infile, format, profile, &heap_section));
    return heap_section ? memprof_section_load(env, &infile, heap_section, &profile->memprof)
                        : NULL;
}

pk_error *pk_instr_load(const pk_env *env, const pk_input *input, pk_instr_profile **profile)
{
    TRY(pk_instr_new(0, profile));
    pk_error *error = load(env, input, *profile);
    if (error) {
        pk_instr_free(*profile);
        *profile = NULL;
    }
    return error;
}

static pk_error *write_merged(const pk_env *env, const pk_instr_profile *profile,
                              const pk_instr_write_options *options, pk_output *output)
{
    if (options->text)
        return instr_text_write(env, profile, output);
    uint32_t version;
    TRY(version_choose(env, &profile->versions, options->target_llvm, &version));
    return indexed_write(env, profile, version, options->target_llvm, output);
}

pk_error *pk_instr_write(const pk_env *env, const pk_instr_profile *profile,
                         const pk_instr_write_options *given, pk_output *output)
{
    pk_instr_write_options options;
    TRY(OPTIONS_LOAD(&options, given));
    if (profile->is_merged)
        return write_merged(env, profile, &options, output);
    const pk_instr_merge_options keep_all = PK_OPTIONS(
        pk_instr_merge_options, .keep_vtable_names = true, .has_max_traces = true,
        .max_traces = UINT64_MAX, .has_max_trace_length = true, .max_trace_length = UINT64_MAX);
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *merged = NULL;
    TRY(pk_instr_merge_new(env, &keep_all, &merge));
    merge->borrows_names = true;
    TRY(pk_instr_merge_add_profile(merge, profile, 1));
    TRY(pk_instr_merge_result(merge, &merged));
    return write_merged(env, merged, &options, output);
}
