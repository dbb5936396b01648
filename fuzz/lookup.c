/*
 * Look-ups in a profile of either kind, which read parts of a file that nothing has checked whole.
 */
#include "support.h"

static const char *const names[] = {"main", "_ZN5fresh1fEv", "g", "absent"};
enum { NAMES = sizeof names / sizeof *names };
static const pk_env env = {.threads = 1};
static volatile uint64_t sink;

static void touch(const pk_instr_counts *counts)
{
    for (size_t i = 0; i < counts->counter_count; i++)
        sink = counts->counters[i];
    for (size_t i = 0; i < counts->bitmap_size; i++)
        sink = counts->bitmap[i * counts->bitmap_stride];
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        pk_value_sites sites = counts->sites[kind];
        for (size_t site = 0; site < sites.count; site++)
            for (unsigned i = 0; i < sites.sizes[site]; i++)
                sink = sites.values++->count;
    }
}

static void ask_for_counters(const pk_input *input, const pk_remapper *remapper)
{
    pk_instr_reader *reader;
    if (!succeeds(pk_instr_reader_open(&env, input, remapper, &reader)))
        return;
    for (size_t i = 0; i < 2 * NAMES; i++) {
        pk_symbol name = pk_named(names[i / 2]);
        pk_instr_counts counts;
        if (succeeds(pk_instr_find(reader, i % 2 ? pk_hashed(pk_symbol_md5(name)) : name, 1, 0,
                                   &counts)))
            touch(&counts);
    }
    pk_instr_reader_free(reader);
}

static void ask_module(const pk_sample_module *module)
{
    pk_call hottest[] = {{{1, 0}, PK_HOTTEST}, {{1, 0}, PK_HOTTEST}};
    pk_contexts *contexts;
    bool has_contexts = succeeds(pk_contexts_new(module, &contexts));
    for (size_t i = 0; i < NAMES; i++) {
        pk_symbol name = pk_named(names[i]);
        pk_context *base;
        sink = pk_sample_entry_estimate(
            module, pk_sample_follow(module, pk_sample_find(module, name), hottest, i % 3));
        if (!has_contexts)
            continue;
        pk_context_mark_inlined(pk_context_find(contexts, name, hottest, 2));
        has_contexts = succeeds(pk_contexts_promote_all(&env, contexts, name, &base));
    }
    pk_contexts_free(contexts);
}

static void ask_for_samples(const pk_input *input, const pk_remapper *remapper)
{
    pk_symbol defined[] = {pk_named(names[0]), pk_named(names[1])};
    pk_sample_module_options options = PK_OPTIONS(pk_sample_module_options, .functions = defined,
                                                  .function_count = 2, .remapper = remapper);
    pk_sample_reader *reader;
    pk_sample_module *module;
    if (!succeeds(pk_sample_reader_open(&env, input, PK_SAMPLE_PASS_BASE, &reader)))
        return;
    if (succeeds(pk_sample_module_load(&env, reader, &options, &module)))
        ask_module(module);
    pk_sample_module_free(module);
    pk_sample_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char rules[] = "name 3old 5fresh";
    pk_remapper *remapper;
    if (!size || !succeeds(pk_remapper_open(&(pk_input){.data = rules, .size = sizeof rules - 1},
                                            &remapper)))
        return 0;
    pk_input input = {.data = data, .size = size};
    for (int remap = 0; remap < 2; remap++) {
        ask_for_counters(&input, remap ? remapper : NULL);
        ask_for_samples(&input, remap ? remapper : NULL);
    }
    pk_remapper_free(remapper);
    return 0;
}
