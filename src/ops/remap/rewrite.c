/* pk_remap_profile(): the same renaming applied to either kind of profile. */
#include "base/md5.h"
#include "base/sort.h"
#include "formats/identify.h"
#include "formats/sample/ext.h"
#include "formats/sample/read.h"
#include "model/instr/profile.h"
#include "model/sample/settle.h"
#include "ops/remap/renaming.h"
#include "ops/sample/losses.h"

struct rewrite {
    const pk_env *env;
    pk_input input;
    pk_remap_options options;
    struct renaming *renaming;
    pk_output *output;
};

/* A dictionary's order depends on the threads that filled it. */
static pk_error *match_in_order(const struct rewrite *job, const struct names *names)
{
    size_t count = names_count(names);
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    AUTO_FREE struct str *sorted = NEW_ARRAY(struct str, count);
    TRY_ALLOC(order && sorted);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    TRY(sort_by_text(job->env, order, count, names->texts.items));
    for (size_t i = 0; i < count; i++)
        sorted[i] = names_text(names, order[i]);
    return renaming_match(job->renaming, job->env, sorted, count);
}

static pk_error *heap_data_is_not_renamed(const char *path)
{
    pk_error *notice =
        error_new(PK_NOTICE, "MemProf data knows functions only by MD5, and is kept as it is");
    return error_in_file(error_remedy(notice, "record it again with the new build"), path);
}

static void merge_release(pk_instr_merge **merge)
{
    pk_instr_merge_free(*merge);
}

static pk_error *rewrite_instr(const struct rewrite *job)
{
    SCOPED(instr_profile_release) pk_instr_profile *old = NULL;
    TRY(pk_instr_load(job->env, &job->input, &old));
    TRY(match_in_order(job, &old->dictionary->names));
    if (job->options.list_renames)
        return renaming_list(job->renaming, job->output);

    if (old->memprof)
        TRY(warn(job->env, heap_data_is_not_renamed(job->input.path)));
    pk_instr_merge_options keep_all = PK_OPTIONS(
        pk_instr_merge_options, .renames = job->renaming->renames, .keep_vtable_names = true,
        .has_max_traces = true, .max_traces = old->traces.count, .has_max_trace_length = true,
        .max_trace_length = UINT64_MAX);
    SCOPED(merge_release) pk_instr_merge *merge = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *renamed = NULL;
    TRY(pk_instr_merge_new(job->env, &keep_all, &merge));
    TRY(pk_instr_merge_add_profile(merge, old, 1));
    TRY(pk_instr_merge_result(merge, &renamed));
    pk_instr_write_options writing =
        PK_OPTIONS(pk_instr_write_options, .target_llvm = job->options.target_llvm,
                   .text = old->format == INSTR_TEXT);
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
    for (size_t i = 0; i < profile->symbols.count; i++) {
        struct str *symbol = &profile->symbols.items[i];
        *symbol = name_map_apply(job->renaming->renames, *symbol, md5_key(*symbol));
    }
    return sample_symbols_settle(job->env, profile);
}

static pk_error *copy_compression(struct source *source, pk_sample_write_options *writing)
{
    SCOPED(ext_close) struct ext_file file = {0};
    TRY(ext_open(source, &file));
    for (size_t i = 0; i < file.count; i++)
        writing->compress |= (file.sections[i].flags & EXT_COMPRESSED) != 0;
    return NULL;
}

static pk_error *copy_format(struct source *source, pk_sample_write_options *writing)
{
    TRY(sample_format_of(source, &writing->format));
    if (writing->format == PK_SAMPLE_GCC)
        writing->gcov_version = load_u32(source_head(source).data + sizeof(uint32_t));
    return writing->format == PK_SAMPLE_EXT_BINARY ? copy_compression(source, writing) : NULL;
}

static pk_error *rewrite_sample(const struct rewrite *job, struct source *source)
{
    SCOPED(sample_profile_release) pk_sample_profile *profile = NULL;
    TRY(pk_sample_read(job->env, &job->input, NULL, &profile));
    if (profile->flags & PK_SAMPLE_MD5)
        return error_in_file(remap_needs_names(PK_UNSUPPORTED), source->path);
    TRY(renaming_match(job->renaming, job->env, profile->names, profile->name_count));
    if (job->options.list_renames)
        return renaming_list(job->renaming, job->output);

    pk_sample_write_options writing =
        PK_OPTIONS(pk_sample_write_options, .target_llvm = job->options.target_llvm);
    for (size_t i = 0; i < profile->functions.count; i++)
        writing.split_layout |= (profile->functions.items[i].marks & SAMPLE_IS_FLAT) != 0;
    TRY(sample_rename(job->env, profile, rename_sample_name, job->renaming->renames));
    TRY(sample_report_marked((struct loss_listener){.env = job->env}, source->path, profile));
    TRY(rename_symbol_list(job, profile));
    TRY(copy_format(source, &writing));
    return pk_sample_write(job->env, profile, &writing, job->output);
}

static pk_error *rewrite_profile(struct rewrite *job, const pk_input *input)
{
    /* Held in memory, because it is read twice and may be a pipe. */
    SCOPED(source_close) struct source source = {0};
    struct str bytes;
    pk_kind kind;
    TRY(source_open(&source, input));
    TRY(source_view_all(job->env, &source, &bytes));
    TRY(identify_source(&source, &kind));
    job->input = (pk_input){.path = source.path, .data = bytes.data, .size = bytes.size};
    return kind == PK_KIND_SAMPLE ? rewrite_sample(job, &source) : rewrite_instr(job);
}

pk_error *pk_remap_profile(const pk_env *env, const pk_remapper *remapper, const pk_input *profile,
                           const pk_input *symbols, const pk_remap_options *options,
                           pk_output *output, pk_remap_report *report)
{
    SCOPED(renaming_free) struct renaming renaming = {0};
    struct rewrite job = {.env = env, .renaming = &renaming, .output = output};
    TRY(options_load(&job.options, sizeof job.options, options));
    TRY(renaming_start(&renaming, env, remapper, symbols));
    TRY(rewrite_profile(&job, profile));
    if (report)
        *report = renaming.report;
    return NULL;
}
