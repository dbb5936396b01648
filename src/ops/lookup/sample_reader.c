/* Opening a sample profile, and loading the functions that one module defines. */
#include "base/md5.h"
#include "base/u64_map.h"
#include "formats/sample/lazy.h"
#include "ops/lookup/sample_module.h"
#include "ops/sample/losses.h"

struct pk_sample_reader {
    struct sample_file *file;
};

pk_error *pk_sample_reader_open(const pk_env *env, const pk_input *input, pk_sample_pass pass,
                                pk_sample_reader **reader)
{
    TRY_ALLOC(*reader = NEW_ZEROED(pk_sample_reader, 1));
    pk_sample_read_options options = PK_OPTIONS(pk_sample_read_options, .pass = pass);
    pk_error *error = sample_file_open(env, input, &options, &(*reader)->file);
    if (error) {
        pk_sample_reader_free(*reader);
        *reader = NULL;
    }
    return error;
}

void pk_sample_reader_free(pk_sample_reader *reader)
{
    if (reader)
        sample_file_close(reader->file);
    free(reader);
}

const pk_summary *pk_sample_reader_summary(const pk_sample_reader *reader)
{
    return &sample_file_info(reader->file)->summary;
}

/* A module's functions, in the forms that a profile's names can be compared with. */
struct defined_functions {
    VEC(struct str) names;
    struct arena digits;
    struct u64_map keys; /* those given by MD5, if the profile has plain names */
    struct equivalents renamed;
};

static void defined_functions_free(struct defined_functions *defined)
{
    vec_free(&defined->names);
    arena_free(&defined->digits);
    u64_map_free(&defined->keys);
    equivalents_free(&defined->renamed);
}

static pk_error *define(struct defined_functions *defined, pk_symbol function, bool md5_profile)
{
    struct str name = symbol_text(function);
    if (!function.text && !md5_profile)
        TRY_ALLOC(u64_map_insert(&defined->keys, function.md5, 0));
    if (!function.text) {
        char *digits = ARENA_ARRAY(&defined->digits, char, MAX_DECIMAL_SIZE);
        TRY_ALLOC(digits);
        name = (struct str){digits, (size_t)(put_decimal(digits, function.md5) - digits)};
    }
    TRY_ALLOC(vec_push(&defined->names, name));
    return NULL;
}

static bool is_defined(void *context, struct str name)
{
    const struct defined_functions *defined = context;
    return (defined->keys.entries.count && u64_map_find(&defined->keys, md5_key(name))) ||
           equivalents_find(&defined->renamed, name) != NO_INDEX;
}

static pk_error *load_functions(const pk_env *env, struct sample_file *file,
                                const pk_sample_module_options *options, pk_sample_module *module)
{
    SCOPED(defined_functions_free) struct defined_functions defined = {0};
    bool md5_profile = sample_file_info(file)->flags & PK_SAMPLE_MD5;
    for (size_t i = 0; options->functions && i < options->function_count; i++)
        TRY(define(&defined, symbol_stripped(module->suffixes, options->functions[i]),
                   md5_profile));
    TRY(equivalents_build(&defined.renamed, env, options->remapper, defined.names.items,
                          defined.names.count));
    struct sample_selection selection = {
        .names = defined.names.items,
        .name_count = defined.names.count,
        .wanted = options->remapper || defined.keys.entries.count ? is_defined : NULL,
        .context = &defined,
        .everything = !options->functions,
        .skip_flat = options->skip_flat,
        .symbols = !options->ignore_symbol_list,
    };
    TRY(sample_file_load(env, file, &selection, &module->profile));
    return sample_report_flagged((struct loss_listener){.env = env}, sample_file_info(file)->path,
                                 module->profile);
}

static pk_error *find_hot_total(const pk_summary *summary, const pk_hotness *hotness,
                                pk_sample_module *module)
{
    uint64_t cold = 0;
    TRY(pk_summary_thresholds(summary, hotness, &module->hot_total, &cold));
    if (module->profile->symbols.count)
        module->hot_total = saturating_add(cold, 1);
    return NULL;
}

static pk_error *load_module(const pk_env *env, struct sample_file *file,
                             pk_sample_module_options options, pk_sample_module *module)
{
    const struct sample_file_info *info = sample_file_info(file);
    if (options.remapper && info->flags & PK_SAMPLE_MD5) {
        options.remapper = NULL;
        TRY(warn(env, remap_needs_names(PK_NOTICE)));
    }
    module->suffixes = (struct suffix_rules){options.suffixes, info->has_uniq_suffix};
    TRY(load_functions(env, file, &options, module));
    TRY(find_hot_total(&info->summary, &options.hotness, module));
    return module_index_names(env, module, options.remapper);
}

pk_error *pk_sample_module_load(const pk_env *env, const pk_sample_reader *reader,
                                const pk_sample_module_options *options, pk_sample_module **module)
{
    *module = NULL;
    pk_sample_module_options chosen;
    TRY(OPTIONS_LOAD(&chosen, options));
    TRY_ALLOC(*module = NEW_ZEROED(pk_sample_module, 1));
    pk_error *error = load_module(env, reader->file, chosen, *module);
    if (error) {
        pk_sample_module_free(*module);
        *module = NULL;
    }
    return error;
}
