/*
 * The stages of a generation. Each has a directory, and uses only those before it:
 *
 *     binary     the code, and the functions that it belongs to
 *     counts     ranges and branches by address, which all inputs come down to
 *     estimate   such counts from samples without branch records
 *     input      reading the inputs, once for all binaries
 *     symbolize  from addresses to lines or probes, and to a profile without contexts
 *     contexts   from call stacks to samples on a tree of contexts
 *     preinline  keeping the contexts that the compiler will inline
 *     finish     trimming and nesting, and the density
 */
#include "model/sample/normalize.h"
#include "ops/gen/finish/finish.h"
#include "ops/gen/input/inputs.h"
#include "ops/gen/input/unsymbolized.h"
#include "ops/gen/symbolize/flat.h"
#include "ops/sample/losses.h"

/* What the stages make for one binary. */
struct generation {
    struct binary binary;
    struct address_counts counts;
    struct locator locator;
    struct contexts contexts;
    pk_sample_profile *given, *profile;
    pk_gen_report report;
};

struct generations {
    pk_env env; /* with a fixed number of threads, by which the stages size their tables */
    pk_gen_options options;
    struct generation *items;
    struct counting *countings;
    size_t count;
};

/* Leaves the profile. */
static void generation_close(struct generation *gen)
{
    vec_free(&gen->contexts.samples);
    name_pool_free(gen->locator.names);
    locator_free(&gen->locator);
    address_counts_free(&gen->counts);
    binary_close(&gen->binary);
    pk_sample_free(gen->given);
    *gen = (struct generation){.profile = gen->profile, .report = gen->report};
}

static void generations_free(struct generations *all)
{
    for (size_t i = 0; i < all->count; i++) {
        generation_close(&all->items[i]);
        pk_sample_free(all->items[i].profile);
    }
    free(all->items);
    free(all->countings);
}

static pk_error *open_binary(struct generations *all, size_t index, pk_gen_binary files)
{
    const pk_env *env = &all->env;
    const pk_gen_options *options = &all->options;
    struct generation *gen = &all->items[index];
    if (!files.path)
        return error_new(PK_INVALID_ARGUMENT, "no binary is given");
    files.debug_file = files.debug_file ? files.debug_file : options->debug_file;
    files.dwp = files.dwp ? files.dwp : options->dwp;
    gen->binary.label = all->count > 1 ? files.path : NULL;
    TRY(binary_open(env, &gen->binary, &files, options));
    gen->locator = (struct locator){env, &gen->binary, .names = name_pool_new()};
    TRY_ALLOC(gen->locator.names);
    TRY(sample_profile_new(&gen->profile));
    gen->contexts =
        (struct contexts){env,          options,           &gen->binary,           &gen->locator,
                          &gen->counts, &gen->counts.tree, .profile = gen->profile};
    all->countings[index] =
        (struct counting){env,          options,      &gen->binary,        gen->locator.names,
                          &gen->counts, &gen->report, .given = &gen->given};
    return context_tree_start(&gen->counts.tree);
}

static pk_error *start(struct generations *all, const pk_env *env, const pk_gen_binary *binaries,
                       size_t count, const pk_gen_options *options)
{
    all->env = env ? *env : (pk_env){0};
    all->env.threads = parallel_workers(env);
    TRY(OPTIONS_LOAD(&all->options, options));
    if (!count)
        return error_new(PK_INVALID_ARGUMENT, "no binary is given");
    if (count > 1 && all->options.kernel)
        return error_new(PK_INVALID_ARGUMENT, SETTING(kernel) " takes one binary");
    if (count > 1 && (all->options.debug_file || all->options.dwp))
        return error_new(PK_INVALID_ARGUMENT, "each of several binaries names its own debug files");
    TRY_ALLOC(all->items = NEW_ZEROED(struct generation, count));
    TRY_ALLOC(all->countings = NEW_ARRAY(struct counting, count));
    all->count = count;
    for (size_t i = 0; i < count; i++)
        TRY(open_binary(all, i, binaries[i]));
    return NULL;
}

/* Leaves the counts under the owners that an unsymbolized profile has. */
static pk_error *resolve_owners(struct generation *gen)
{
    if (gen->report.mode == PK_GEN_ADDRESSES)
        gen->binary.has_probes = false;
    TRY(locator_start(&gen->locator, &gen->counts));
    return gen->report.mode == PK_GEN_CONTEXTS && !gen->binary.has_probes
               ? contexts_resolve_lines(&gen->contexts)
               : NULL;
}

static pk_error *nothing_counted(const struct generation *gen)
{
    const char *path = gen->binary.object.path;
    if (!gen->binary.symbolizer.ranges.count)
        return error_in_file(binary_lacks_debug_info(), path);
    const char *cause = "no sample falls in a function that has debug information";
    const char *remedy = "build all of it with -g, or with -gline-tables-only "
                         "-fdebug-info-for-profiling, and record it while it does work";
    if (!gen->report.samples) {
        remedy = "check that the counts are of this binary, and the " SETTING(
            absolute_addresses) " that wrote them";
    } else if (gen->report.mode == PK_GEN_CONTEXTS) {
        cause = "no sample with a usable call stack falls in a function that has debug information";
        remedy = "build all of it with -g -fno-omit-frame-pointer, or record without -g";
    }
    return error_in_file(error_remedy(error_new(PK_EMPTY, "%s", cause), "%s", remedy), path);
}

static pk_error *profile_from_counts(const pk_env *env, const pk_gen_options *options,
                                     struct generation *gen)
{
    bool has_contexts = gen->report.mode == PK_GEN_CONTEXTS;
    if (options->zero_all_functions && !gen->counts.by_stack.ranges.count && !has_contexts)
        for (size_t i = 0; i < gen->binary.functions.count; i++)
            gen->locator.is_profiled[i] = true;
    if (gen->binary.has_probes) {
        TRY(locator_load_probes(&gen->locator));
        gen->profile->flags |= PK_SAMPLE_PROBES;
    }
    if (!has_contexts) {
        TRY(flat_make_functions(&gen->locator, &gen->counts, options->zero_all_functions,
                                gen->profile));
        return gen->profile->functions.count
                   ? finish_functions(env, options, gen->locator.names, gen->profile)
                   : nothing_counted(gen);
    }
    TRY(gen->binary.has_probes ? contexts_fill_probes(&gen->contexts)
                               : contexts_fill_lines(&gen->contexts));
    return gen->counts.tree.nodes.count > 1 ? finish_contexts(&gen->contexts)
                                            : nothing_counted(gen);
}

static pk_error *profile_from_given(const pk_env *env, const pk_gen_options *options,
                                    struct generation *gen)
{
    SCOPED(sample_profile_release) pk_sample_profile *read = sample_profile_move(&gen->given);
    if (!(read->flags & PK_SAMPLE_CONTEXTS)) {
        pk_sample_free(gen->profile);
        gen->profile = sample_profile_move(&read);
        return finish_functions(env, options, NULL, gen->profile);
    }
    TRY(contexts_import(&gen->contexts, read));
    if (gen->binary.has_probes && read->flags & PK_SAMPLE_PROBES)
        TRY(locator_load_probes(&gen->locator));
    for (size_t i = 0; i < read->symbols.count; i++)
        TRY_ALLOC(vec_push(&gen->profile->symbols, read->symbols.items[i]));
    arena_adopt(&gen->profile->texts, &read->texts);
    return finish_contexts(&gen->contexts);
}

static pk_error *make_profile(const pk_env *env, const pk_gen_options *options,
                              struct generation *gen)
{
    TRY(resolve_owners(gen));
    TRY(gen->given ? profile_from_given(env, options, gen)
                   : profile_from_counts(env, options, gen));
    pk_sample_profile *profile = gen->profile;
    TRY(finish_profile(env, options, profile, &gen->report.density));
    TRY(sample_report_flagged((struct loss_listener){.env = env}, NULL, profile));
    if (gen->binary.is_flow_sensitive)
        profile->flags |= PK_SAMPLE_FLOW_SENSITIVE;
    if (!options->symbol_list)
        return NULL;
    for (size_t i = 0; i < gen->binary.functions.count; i++)
        TRY_ALLOC(sample_texts_add(&profile->symbols, &profile->texts,
                                   gen->binary.functions.items[i].name));
    return sample_sort_symbols(env, profile);
}

pk_error *pk_gen_check_binaries(const pk_env *env, const pk_gen_binary *binaries, size_t count,
                                const pk_gen_options *options)
{
    SCOPED(generations_free) struct generations all = {0};
    TRY(start(&all, env, binaries, count, options));
    for (size_t i = 0; i < count; i++) {
        const struct binary *binary = &all.items[i].binary;
        const struct function_range *first = binary->symbolizer.ranges.items;
        if (!binary->symbolizer.ranges.count)
            return error_in_file(binary_lacks_debug_info(), binaries[i].path);
        if (!binary->functions.count && first->lacks_start_line)
            return binary_lacks_start_line(binary, first->name);
    }
    return NULL;
}

pk_error *pk_gen_each(const pk_env *env, const pk_gen_binary *binaries, size_t binary_count,
                      const pk_input *inputs, size_t count, const pk_gen_options *options,
                      pk_sample_profile **profiles, pk_gen_report *reports)
{
    SCOPED(generations_free) struct generations all = {0};
    for (size_t i = 0; i < binary_count; i++)
        profiles[i] = NULL;
    TRY(start(&all, env, binaries, binary_count, options));
    TRY(inputs_read(all.countings, all.count, inputs, count));
    for (size_t i = 0; i < all.count; i++) {
        if (!all.countings[i].is_skipped)
            TRY(make_profile(&all.env, &all.options, &all.items[i]));
        generation_close(&all.items[i]);
    }
    for (size_t i = 0; i < all.count; i++) {
        if (reports)
            reports[i] = all.items[i].report;
        if (!all.countings[i].is_skipped)
            profiles[i] = sample_profile_move(&all.items[i].profile);
    }
    return NULL;
}

pk_error *pk_gen(const pk_env *env, const char *binary, const pk_input *inputs, size_t count,
                 const pk_gen_options *options, pk_sample_profile **profile, pk_gen_report *report)
{
    return pk_gen_each(env, &(const pk_gen_binary){.path = binary}, 1, inputs, count, options,
                       profile, report);
}

pk_error *pk_gen_unsymbolized(const pk_env *env, const char *binary, const pk_input *inputs,
                              size_t count, const pk_gen_options *options, pk_output *output,
                              pk_gen_report *report)
{
    SCOPED(generations_free) struct generations all = {0};
    TRY(start(&all, env, &(const pk_gen_binary){.path = binary}, 1, options));
    TRY(inputs_read(all.countings, 1, inputs, count));
    if (all.items->report.mode == PK_GEN_PROFILE)
        return error_new(PK_INVALID_ARGUMENT, "a sample profile has no addresses to write");
    TRY(resolve_owners(all.items));
    if (report)
        *report = all.items->report;
    return unsymbolized_write(all.countings, output);
}
