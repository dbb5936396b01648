/* pk_remap_profile(): the same renaming applied to either kind of profile. */
#include "formats/identify.h"
#include "formats/sample/ext.h"
#include "formats/sample/read.h"
#include "model/sample/normalize.h"
#include "ops/instr/merge.h"
#include "ops/remap/renaming.h"
#include "ops/sample/losses.h"

struct rewrite {
    const pk_env *env;
    pk_input input;
    pk_remap_options options;
    struct renaming *renaming;
    pk_name_map *renames;
    pk_output *output;
};

static pk_error *heap_data_is_not_renamed(const char *path)
{
    pk_error *notice =
        error_new(PK_NOTICE, "MemProf data knows functions only by MD5, and is kept as it is");
    return error_in_file(error_remedy(notice, "record it again with the new build"), path);
}

static pk_error *rewrite_instr(const struct rewrite *job)
{
    SCOPED(instr_profile_release) pk_instr_profile *old = NULL;
    TRY(pk_instr_load(job->env, &job->input, &old));
    const struct names *names = &old->dictionary->names;
    TRY(renaming_match(job->renaming, job->env, names->texts.items, names_count(names)));
    if (job->options.list_renames)
        return renaming_list(job->renaming, job->env, job->output);
    TRY(renaming_fill_map(job->renaming, names->keys.items, job->renames));

    if (old->memprof)
        TRY(warn(job->env, heap_data_is_not_renamed(job->input.path)));
    pk_instr_merge_options keep_all =
        PK_OPTIONS(pk_instr_merge_options, .renames = job->renames, .keep_vtable_names = true,
                   .has_max_traces = true, .max_traces = old->traces.count,
                   .has_max_trace_length = true, .max_trace_length = UINT64_MAX);
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *renamed = NULL;
    TRY(pk_instr_merge_new(job->env, &keep_all, &merge));
    TRY(pk_instr_merge_add_profile(merge, old, 1));
    pk_instr_write_options writing =
        PK_OPTIONS(pk_instr_write_options, .target_llvm = job->options.target_llvm,
                   .text = old->format == INSTR_TEXT);
    pk_instr_free(old);
    old = NULL;
    TRY(pk_instr_merge_result(merge, &renamed));
    return pk_instr_write(job->env, renamed, &writing, job->output);
}

static pk_error *rename_sample_name(void *renames, struct str *text, uint64_t key)
{
    *text = name_map_apply(renames, *text, key);
    return NULL;
}

/* The symbol list is renamed too, but the report is about the names that have samples. */
static pk_error *rename_symbol_list(const struct rewrite *job, pk_sample_profile *profile)
{
    pk_remap_report report = job->renaming->report;
    TRY(renaming_match(job->renaming, job->env, profile->symbols.items, profile->symbols.count));
    job->renaming->report = report;
    for (size_t i = 0; i < profile->symbols.count; i++)
        if (job->renaming->new_names[i].data)
            profile->symbols.items[i] = job->renaming->new_names[i];
    return sample_sort_symbols(job->env, profile);
}

static pk_error *copy_compression(struct input_file *infile, pk_sample_write_options *writing)
{
    SCOPED(ext_close) struct ext_file file = {0};
    TRY(ext_open(infile, &file));
    for (size_t i = 0; i < file.count; i++)
        writing->compress |= (file.sections[i].flags & EXT_COMPRESSED) != 0;
    return NULL;
}

static pk_error *copy_format(struct input_file *infile, pk_sample_write_options *writing)
{
    TRY(sample_format_of(infile, &writing->format));
    if (writing->format == PK_SAMPLE_GCC)
        writing->gcov_version = load_u32(input_file_head(infile).data + sizeof(uint32_t));
    return writing->format == PK_SAMPLE_EXT_BINARY ? copy_compression(infile, writing) : NULL;
}

static pk_error *rewrite_sample(const struct rewrite *job, struct input_file *infile)
{
    SCOPED(sample_profile_release) pk_sample_profile *profile = NULL;
    TRY(pk_sample_read(job->env, &job->input, NULL, &profile));
    if (profile->flags & PK_SAMPLE_MD5)
        return error_in_file(remap_needs_names(PK_UNSUPPORTED), infile->path);
    TRY(renaming_match(job->renaming, job->env, profile->names, profile->name_count));
    if (job->options.list_renames)
        return renaming_list(job->renaming, job->env, job->output);
    TRY(renaming_fill_map(job->renaming, profile->keys, job->renames));

    pk_sample_write_options writing =
        PK_OPTIONS(pk_sample_write_options, .target_llvm = job->options.target_llvm);
    for (size_t i = 0; i < profile->functions.count; i++)
        writing.split_layout |= (profile->functions.items[i].flags & SAMPLE_IS_FLAT) != 0;
    TRY(sample_rename(job->env, profile, rename_sample_name, job->renames));
    TRY(sample_report_flagged((struct loss_listener){.env = job->env}, infile->path, profile));
    TRY(rename_symbol_list(job, profile));
    TRY(copy_format(infile, &writing));
    return pk_sample_write(job->env, profile, &writing, job->output);
}

static bool is_plain_file(const pk_input *input, const struct input_file *infile)
{
    struct os_status status;
    return !input->data && strcmp(input->path, "-") != 0 && !os_stat(input->path, &status) &&
           os_is_regular_file(input->path) && status.size == infile->size;
}

static pk_error *rewrite_profile(struct rewrite *job, const pk_input *input)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    pk_kind kind;
    TRY(input_file_open(&infile, input));
    TRY(identify_input(&infile, &kind));
    job->input = (pk_input){.path = infile.path};
    /* It is opened again, so a pipe or a compressed file is held in memory. */
    if (!is_plain_file(input, &infile)) {
        struct str bytes;
        TRY(input_file_view_all(job->env, &infile, &bytes));
        job->input = (pk_input){.path = infile.path, .data = bytes.data, .size = bytes.size};
    }
    return kind == PK_KIND_SAMPLE ? rewrite_sample(job, &infile) : rewrite_instr(job);
}

static void name_map_release(pk_name_map **map)
{
    pk_name_map_free(*map);
}

pk_error *pk_remap_profile(const pk_env *env, const pk_remapper *remapper, const pk_input *profile,
                           const pk_input *symbols, const pk_remap_options *options,
                           pk_output *output, pk_remap_report *report)
{
    SCOPED(renaming_free) struct renaming renaming = {0};
    SCOPED(name_map_release) pk_name_map *renames = NULL;
    TRY(pk_name_map_new(&renames));
    struct rewrite job = {.env = env, .renaming = &renaming, .renames = renames, .output = output};
    TRY(OPTIONS_LOAD(&job.options, options));
    TRY(renaming_start(&renaming, env, remapper, symbols));
    TRY(rewrite_profile(&job, profile));
    if (report)
        *report = renaming.report;
    return NULL;
}
