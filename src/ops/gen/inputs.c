/* Telling the inputs apart, and reading them all into one set of counts. */
#include "formats/perf/unsymbolized.h"
#include "ops/gen/collector.h"
#include "ops/gen/stacks.h"

#include <inttypes.h>

enum { START_SIZE = 256 << 10 };

struct input_reading {
    struct gen *gen;
    struct collector collector;
    uint32_t modes; /* a bit for each pk_gen_mode of the inputs that gave counts */
    VEC(pk_error *) misses;
    VEC(pk_input) profiles;
    struct arena copies;
};

static void free_reading(struct input_reading *reading)
{
    collector_free(&reading->collector);
    for (size_t i = 0; i < reading->misses.count; i++)
        pk_error_free(reading->misses.items[i]);
    free((void *)reading->misses.items);
    free(reading->profiles.items);
    arena_free(&reading->copies);
}

pk_error *lacks_debug_info(void)
{
    return error_remedy(error_new(PK_EMPTY, "the binary has no debug information for any function"),
                        "build it with -g, or give its debug file as --debug-binary");
}

static pk_error *explain_miss(const struct gen *gen, const struct recording *recording,
                              uint64_t samples)
{
    struct str name = gen->binary.target.name;
    if (!samples) {
        pk_error *error = error_new(PK_EMPTY, "there are no samples in it%s",
                                    gen->options.pid.is_set ? " from that process" : "");
        return error_remedy(error, "give a perf.data file with samples, or the output of perf "
                                   "script -F ip,brstack --show-mmap-events");
    }
    pk_error *error = address_map_explain_miss(&recording->map);
    if (!error && !gen->binary.symbolizer.ranges.count)
        error = lacks_debug_info();
    if (!error)
        error = error_remedy(
            error_new(PK_EMPTY,
                      "it was loaded, but none of the %" PRIu64
                      " samples is at one of its instructions",
                      samples),
            "give the very binary that was recorded, and record it while it does work");
    if (!recording->data && !recording->has_branches && recording->map.is_mapped)
        error = error_note(error, "perf script may print call chains as offsets in files; give "
                                  "the perf.data file, or add -G");
    return error_headline(error, "no sample falls in %.*s", STR_ARG(name));
}

static bool wants_contexts(const struct gen *gen)
{
    return !gen->options.ignore_stacks && !gen->options.for_gcc;
}

static pk_error *read_recording(struct input_reading *reading, const struct input_file *source,
                                uint64_t weight)
{
    struct gen *gen = reading->gen;
    SCOPED(recording_close) struct recording recording = {0};
    TRY(recording_open(gen->env, &recording, source, &gen->binary.target));
    recording.has_stacks &= !gen->options.for_gcc;
    uint64_t earlier = gen->report.samples, in_binary;
    TRY(collector_read(&reading->collector, &recording, weight, &in_binary));
    if (!in_binary) {
        TRY_ALLOC(vec_reserve(&reading->misses, 1));
        reading->misses.items[reading->misses.count++] = error_in_file(
            explain_miss(gen, &recording, gen->report.samples - earlier), source->path);
        return NULL;
    }
    pk_gen_mode mode = recording.has_branches ? PK_GEN_BRANCHES : PK_GEN_ADDRESSES;
    reading->modes |= 1U << (recording.has_stacks && wants_contexts(gen) ? PK_GEN_CONTEXTS : mode);
    if (recording.map.is_mapped)
        return NULL;
    return warn(gen->env,
                error_new(PK_NOTICE,
                          "No relevant mmap event is matched for %.*s, will use preferred "
                          "address (%#" PRIx64 ") as the base loading address!",
                          STR_ARG(gen->binary.target.name), gen->binary.first_code_page));
}

/* A view of the source itself would reserve memory for all of a recording. */
static pk_error *identify_start(const struct input_file *source, pk_kind *kind)
{
    size_t size = MIN(source->size, START_SIZE);
    AUTO_FREE char *start = NEW_ARRAY(char, size);
    TRY_ALLOC(start);
    TRY(input_file_read(source, 0, start, size));
    return pk_input_identify(&(const pk_input){source->path, start, size, 0}, kind);
}

/* Profiles are merged at the end, when a pipe can no longer be read. */
static pk_error *list_profile(struct input_reading *reading, pk_input input,
                              const struct input_file *source)
{
    if (source->is_spooled) {
        char *copy = ARENA_ARRAY(&reading->copies, char, source->size);
        TRY_ALLOC(copy);
        TRY(input_file_read(source, 0, copy, source->size));
        input = (pk_input){input.path, copy, source->size, input.weight};
    }
    reading->modes |= 1U << PK_GEN_PROFILE;
    TRY_ALLOC(vec_push(&reading->profiles, input));
    return NULL;
}

static pk_error *read_input(struct input_reading *reading, const pk_input *input)
{
    SCOPED(input_file_close) struct input_file source = {0};
    TRY(recording_source_open(&source, input));
    uint64_t weight = input->weight ? input->weight : 1;
    struct str head = input_file_head(&source);
    pk_kind kind;
    TRY(identify_start(&source, &kind));
    if (kind == PK_KIND_SAMPLE)
        return list_profile(reading, *input, &source);
    if (is_unsymbolized_profile(head)) {
        bool has_contexts;
        TRY(gen_read_unsymbolized(reading->gen, &source, weight, &has_contexts));
        reading->modes |= 1U << (has_contexts && wants_contexts(reading->gen) ? PK_GEN_CONTEXTS
                                                                              : PK_GEN_BRANCHES);
        return NULL;
    }
    return read_recording(reading, &source, weight);
}

static pk_error *mixed_inputs(const char *kinds)
{
    return error_remedy(error_new(PK_INCOMPATIBLE, "the inputs mix %s", kinds),
                        "make a profile of each kind, and merge those with weights");
}

static pk_error *choose_mode(struct input_reading *reading)
{
    struct gen *gen = reading->gen;
    uint32_t modes = reading->modes;
    gen->report.mode = (pk_gen_mode)__builtin_ctz(modes);
    if (!(modes & (modes - 1)))
        return NULL;
    if (modes >> PK_GEN_PROFILE & 1)
        return mixed_inputs("sample profiles and recordings");
    if (modes >> PK_GEN_ADDRESSES & 1)
        return mixed_inputs(
            "recordings with and without branch records, whose counts differ in scale");
    return error_remedy(error_new(PK_INCOMPATIBLE, "only some inputs have call stacks"),
                        "give one kind, or do without calling contexts by --ignore-stack-samples");
}

/* Files all counts under the empty stack, also those that an unsymbolized profile had elsewhere. */
static pk_error *drop_contexts(struct gen *gen)
{
    size_t owner_count = MAX(paths_count(&gen->stacks), gen->tree.nodes.count);
    AUTO_FREE path_id *no_stack = NEW_ZEROED(path_id, owner_count);
    TRY_ALLOC(no_stack);
    struct counts_part given = {.counts = gen->by_context};
    pk_error *error = counts_gather(gen->env, &gen->by_stack, &(struct counts_parts){&given, 1});
    gen->by_context = given.counts;
    TRY(error);
    return counts_settle_as(gen->env, &gen->by_stack, no_stack);
}

pk_error *gen_read_inputs(struct gen *gen, const pk_input *inputs, size_t count)
{
    SCOPED(free_reading) struct input_reading reading = {gen, .collector.gen = gen};
    for (size_t i = 0; i < count; i++)
        TRY(read_input(&reading, &inputs[i]));
    /* Among the recordings of a fleet, some may well lack the binary. */
    for (size_t i = reading.modes ? 0 : 1; i < reading.misses.count; i++)
        TRY(warn(gen->env, error_copy(reading.misses.items[i])));
    if (!reading.modes)
        return reading.misses.count ? error_copy(reading.misses.items[0])
                                    : error_new(PK_INVALID_ARGUMENT, "there are no inputs");
    TRY(choose_mode(&reading));
    if (gen->report.mode == PK_GEN_PROFILE)
        return pk_sample_merge(gen->env, reading.profiles.items, reading.profiles.count, NULL,
                               &gen->given);
    TRY(collector_finish(&reading.collector));
    TRY(gen->report.mode == PK_GEN_CONTEXTS ? stacks_settle(gen) : drop_contexts(gen));
    return gen->report.mode == PK_GEN_ADDRESSES ? NULL : check_ranges(gen);
}
