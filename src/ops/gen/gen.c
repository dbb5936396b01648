/* The passes of a generation, in order. */
#include "model/sample/settle.h"
#include "ops/gen/contexts.h"
#include "ops/sample/losses.h"

static void gen_free(struct gen *gen)
{
    for (unsigned i = 0; gen->workers && i < gen->env->threads; i++) {
        u64_map_free(&gen->workers[i].name_ids);
        arena_free(&gen->workers[i].arena);
    }
    free(gen->workers);
    free((void *)gen->is_profiled);
    free((void *)gen->is_sampled);
    free(gen->source);
    free(gen->probe_scopes);
    free(gen->samples.items);
    free(gen->vtable_uses.items);
    probes_free(&gen->probes);
    paths_free(&gen->stacks);
    counts_free(&gen->by_stack);
    counts_free(&gen->by_context);
    context_tree_free(&gen->tree);
    name_pool_free(gen->names);
    binary_close(&gen->binary);
    pk_sample_free(gen->given);
    pk_sample_free(gen->profile);
}

/* The passes size their tables by `threads`. */
static pk_env with_fixed_threads(const pk_env *env)
{
    pk_env fixed = env ? *env : (pk_env){0};
    fixed.threads = parallel_workers(env);
    return fixed;
}

static pk_error *start(struct gen *gen, const char *binary, const pk_gen_options *options)
{
    TRY(OPTIONS_LOAD(&gen->options, options));
    if (!binary)
        return error_new(PK_INVALID_ARGUMENT, "no binary is given");
    TRY(binary_open(gen->env, &gen->binary, binary, &gen->options));
    TRY_ALLOC(gen->names = name_pool_new());
    TRY_ALLOC(gen->workers = NEW_ZEROED(struct source_worker, gen->env->threads));
    TRY_ALLOC(gen->is_profiled = NEW_ZEROED(atomic_bool, gen->binary.functions.count));
    TRY_ALLOC(gen->is_sampled = NEW_ZEROED(atomic_bool, gen->binary.parts.count));
    TRY(context_tree_start(&gen->tree));
    return sample_profile_new(&gen->profile);
}

/* Leaves the counts under the owners that an unsymbolized profile has. */
static pk_error *read_counts(struct gen *gen, const pk_input *inputs, size_t count)
{
    TRY(gen_read_inputs(gen, inputs, count));
    if (gen->report.mode == PK_GEN_ADDRESSES)
        gen->binary.has_probes = false;
    TRY(source_mark_profiled(gen));
    return gen->report.mode == PK_GEN_CONTEXTS && !gen->binary.has_probes
               ? contexts_resolve_lines(gen)
               : NULL;
}

static pk_error *nothing_counted(const struct gen *gen)
{
    const char *path = gen->binary.object.infile.path;
    if (!gen->binary.symbolizer.ranges.count)
        return error_in_file(lacks_debug_info(), path);
    const char *cause = "no sample falls in a function that has debug information";
    const char *remedy = "build all of it with -g, and record it while it does work";
    if (!gen->report.samples) {
        remedy = "check that the counts are of this binary, and the --use-offset that wrote them";
    } else if (gen->report.mode == PK_GEN_CONTEXTS) {
        cause = "no sample with a usable call stack falls in a function that has debug information";
        remedy = "build all of it with -g -fno-omit-frame-pointer, or record without -g";
    }
    return error_in_file(error_remedy(error_new(PK_EMPTY, "%s", cause), "%s", remedy), path);
}

static pk_error *profile_from_counts(struct gen *gen)
{
    if (gen->options.zero_all_functions && !gen->by_stack.ranges.count &&
        gen->report.mode != PK_GEN_CONTEXTS)
        for (size_t i = 0; i < gen->binary.functions.count; i++)
            gen->is_profiled[i] = true;
    if (gen->binary.has_probes)
        TRY(source_load_probes(gen));
    if (gen->report.mode != PK_GEN_CONTEXTS) {
        TRY(gen_make_functions(gen));
        return gen->profile->functions.count ? gen_finish_functions(gen) : nothing_counted(gen);
    }
    TRY(gen->binary.has_probes ? contexts_fill_probes(gen) : contexts_fill_lines(gen));
    return gen->tree.nodes.count > 1 ? gen_finish_contexts(gen) : nothing_counted(gen);
}

static pk_error *profile_from_given(struct gen *gen)
{
    SCOPED(sample_profile_release) pk_sample_profile *read = sample_profile_move(&gen->given);
    if (!(read->flags & PK_SAMPLE_CONTEXTS)) {
        pk_sample_free(gen->profile);
        gen->profile = sample_profile_move(&read);
        return gen_finish_functions(gen);
    }
    TRY(contexts_import(gen, read));
    if (gen->binary.has_probes && read->flags & PK_SAMPLE_PROBES)
        TRY(source_load_probes(gen));
    for (size_t i = 0; i < read->symbols.count; i++)
        TRY_ALLOC(vec_push(&gen->profile->symbols, read->symbols.items[i]));
    arena_adopt(&gen->profile->texts, &read->texts);
    return gen_finish_contexts(gen);
}

static pk_error *add_symbol_list(struct gen *gen)
{
    pk_sample_profile *profile = gen->profile;
    for (size_t i = 0; i < gen->binary.functions.count; i++) {
        struct str name = gen->binary.functions.items[i].name;
        TRY_ALLOC(name.data = arena_string(&profile->texts, name.data, name.size));
        TRY_ALLOC(vec_push(&profile->symbols, name));
    }
    return sample_symbols_settle(gen->env, profile);
}

pk_error *pk_gen(const pk_env *env, const char *binary, const pk_input *inputs, size_t count,
                 const pk_gen_options *options, pk_sample_profile **profile, pk_gen_report *report)
{
    const pk_env fixed = with_fixed_threads(env);
    SCOPED(gen_free) struct gen gen = {.env = &fixed};
    *profile = NULL;
    TRY(start(&gen, binary, options));
    TRY(read_counts(&gen, inputs, count));
    if (gen.options.data_accesses)
        TRY(gen_read_vtable_uses(&gen));
    TRY(gen.given ? profile_from_given(&gen) : profile_from_counts(&gen));
    TRY(sample_report_marked((struct loss_listener){.env = &fixed}, NULL, gen.profile));
    if (gen.binary.is_flow_sensitive)
        gen.profile->flags |= PK_SAMPLE_FLOW_SENSITIVE;
    if (gen.options.symbol_list)
        TRY(add_symbol_list(&gen));
    if (report)
        *report = gen.report;
    *profile = sample_profile_move(&gen.profile);
    return NULL;
}

pk_error *pk_gen_unsymbolized(const pk_env *env, const char *binary, const pk_input *inputs,
                              size_t count, const pk_gen_options *options, pk_output *output,
                              pk_gen_report *report)
{
    const pk_env fixed = with_fixed_threads(env);
    SCOPED(gen_free) struct gen gen = {.env = &fixed};
    TRY(start(&gen, binary, options));
    TRY(read_counts(&gen, inputs, count));
    if (gen.report.mode == PK_GEN_PROFILE)
        return error_new(PK_INVALID_ARGUMENT, "a sample profile has no addresses to write");
    if (report)
        *report = gen.report;
    return gen_write_unsymbolized(&gen, output);
}
