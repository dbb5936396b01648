#include "ops/gen/input/inputs.h"

#include "formats/perf/unsymbolized.h"
#include "ops/gen/input/collector.h"
#include "ops/gen/input/stacks.h"
#include "ops/gen/input/unsymbolized.h"
#include "ops/gen/input/vtables.h"

#include <inttypes.h>

enum { START_SIZE = 256 << 10 };

/* What the inputs so far gave one binary. */
struct yield {
    uint32_t modes; /* a bit for each pk_gen_mode of the inputs that gave counts */
    VEC(pk_error *) misses;
};

struct input_reading {
    struct counting *binaries;
    struct perf_selection wanted;
    /* These three are for each binary. */
    struct perf_target *targets;
    struct collector *collectors;
    struct yield *yields;
    VEC(uint32_t) pids;
    VEC(pk_input) profiles;
    struct arena arena;
};

static void free_reading(struct input_reading *reading)
{
    for (size_t i = 0; i < reading->wanted.target_count; i++) {
        collector_free(&reading->collectors[i]);
        for (size_t j = 0; j < reading->yields[i].misses.count; j++)
            pk_error_free(reading->yields[i].misses.items[j]);
        free((void *)reading->yields[i].misses.items);
    }
    free(reading->pids.items);
    free(reading->profiles.items);
    arena_free(&reading->arena);
}

static pk_error *start_reading(struct input_reading *reading, size_t count)
{
    const pk_gen_options *options = reading->binaries->options;
    TRY_ALLOC(reading->targets = ARENA_ARRAY(&reading->arena, struct perf_target, count));
    TRY_ALLOC(reading->collectors = ARENA_ZEROED(&reading->arena, struct collector, count));
    TRY_ALLOC(reading->yields = ARENA_ZEROED(&reading->arena, struct yield, count));
    for (size_t i = 0; i < count; i++) {
        reading->targets[i] = reading->binaries[i].binary->target;
        reading->collectors[i].counting = &reading->binaries[i];
    }
    if (options->pid.is_set)
        TRY_ALLOC(vec_push(&reading->pids, options->pid.value));
    for (size_t i = 0; i < options->more_pid_count; i++)
        TRY_ALLOC(vec_push(&reading->pids, options->more_pids[i]));
    reading->wanted = (struct perf_selection){reading->targets,    count,
                                              reading->pids.items, reading->pids.count,
                                              options->on_mapping, options->user};
    return NULL;
}

static pk_error *explain_miss(const struct counting *counting, const struct recording *recording,
                              uint32_t target, uint64_t samples)
{
    struct str name = counting->binary->target.name;
    if (!samples) {
        pk_error *error = error_new(PK_EMPTY, "there are no samples in it%s",
                                    recording->map.wanted->pid_count ? " from that process" : "");
        return error_remedy(error, "give a perf.data file with samples, or the output of perf "
                                   "script -F ip,brstack --show-mmap-events");
    }
    pk_error *error = address_map_explain_miss(&recording->map, target);
    if (!error && !counting->binary->symbolizer.ranges.count)
        error = binary_lacks_debug_info();
    if (!error)
        error = error_remedy(
            error_new(PK_EMPTY,
                      "it was loaded, but none of the %" PRIu64
                      " samples is at one of its instructions",
                      samples),
            "give the very binary that was recorded, and record it while it does work");
    if (!recording->data && !recording->has_branches && recording->map.statuses[target].is_mapped)
        error = error_note(error, "perf script may print call chains as offsets in files; give "
                                  "the perf.data file, or add -G");
    return error_headline(error, "no sample falls in %.*s", STR_ARG(name));
}

static bool wants_contexts(const struct counting *counting)
{
    return !counting->options->ignore_stacks && !counting->options->for_gcc;
}

/* Among the recordings of a fleet, some may well lack the binary. None may have another build. */
static pk_error *note_yield(struct input_reading *reading, const struct recording *recording,
                            uint32_t target)
{
    const struct counting *counting = &reading->binaries[target];
    const struct collector *collector = &reading->collectors[target];
    const struct target_status *status = &recording->map.statuses[target];
    struct yield *yield = &reading->yields[target];
    if (!collector->last_in_binary) {
        TRY_ALLOC(vec_reserve(&yield->misses, 1));
        pk_error *miss =
            error_in_file(explain_miss(counting, recording, target, collector->last_samples),
                          recording->infile->path);
        if (pk_error_code(miss) == PK_INCOMPATIBLE)
            return miss;
        yield->misses.items[yield->misses.count++] = miss;
        return NULL;
    }
    pk_gen_mode mode = recording->has_branches ? PK_GEN_BRANCHES : PK_GEN_ADDRESSES;
    yield->modes |=
        1U << (recording->has_stacks && wants_contexts(counting) ? PK_GEN_CONTEXTS : mode);
    if (status->is_mapped)
        return NULL;
    return warn(counting->env,
                error_new(PK_NOTICE,
                          "No relevant mmap event is matched for %.*s, will use preferred "
                          "address (%#" PRIx64 ") as the base loading address!",
                          STR_ARG(counting->binary->target.name),
                          counting->binary->first_code_page));
}

static pk_error *read_recording(struct input_reading *reading, const struct input_file *file,
                                uint64_t weight)
{
    SCOPED(recording_close) struct recording recording = {0};
    TRY(recording_open(reading->binaries->env, &recording, file, &reading->wanted));
    recording.has_stacks &= !reading->binaries->options->for_gcc;
    TRY(collectors_read(reading->collectors, &recording, weight));
    for (uint32_t i = 0; i < reading->wanted.target_count; i++)
        TRY(note_yield(reading, &recording, i));
    return NULL;
}

/* A view of the file itself would reserve memory for all of a recording. */
static pk_error *identify_start(const struct input_file *file, pk_kind *kind)
{
    size_t size = MIN(file->size, START_SIZE);
    AUTO_FREE char *start = NEW_ARRAY(char, size);
    TRY_ALLOC(start);
    TRY(input_file_read(file, 0, start, size));
    return pk_input_identify(&(const pk_input){file->path, start, size, 0}, kind);
}

/* Profiles are merged at the end, when a pipe can no longer be read. */
static pk_error *list_profile(struct input_reading *reading, pk_input input,
                              const struct input_file *file)
{
    if (file->is_spooled) {
        char *copy = ARENA_ARRAY(&reading->arena, char, file->size);
        TRY_ALLOC(copy);
        TRY(input_file_read(file, 0, copy, file->size));
        input = (pk_input){input.path, copy, file->size, input.weight};
    }
    reading->yields->modes |= 1U << PK_GEN_PROFILE;
    TRY_ALLOC(vec_push(&reading->profiles, input));
    return NULL;
}

static pk_error *read_input(struct input_reading *reading, const pk_input *input)
{
    SCOPED(input_file_close) struct input_file file = {0};
    TRY(recording_file_open(&file, input));
    uint64_t weight = input->weight ? input->weight : 1;
    struct str head = input_file_head(&file);
    pk_kind kind;
    TRY(identify_start(&file, &kind));
    if (kind != PK_KIND_SAMPLE && !is_unsymbolized_profile(head))
        return read_recording(reading, &file, weight);
    if (reading->wanted.target_count > 1)
        return error_in_file(
            error_remedy(error_new(PK_INVALID_ARGUMENT, "a profile belongs to one binary"),
                         "give only that binary, or give recordings"),
            file.path);
    if (kind == PK_KIND_SAMPLE)
        return list_profile(reading, *input, &file);
    bool has_contexts;
    TRY(unsymbolized_read(reading->binaries, &file, weight, &has_contexts));
    reading->yields->modes |=
        1U << (has_contexts && wants_contexts(reading->binaries) ? PK_GEN_CONTEXTS
                                                                 : PK_GEN_BRANCHES);
    return NULL;
}

static pk_error *mixed_inputs(const char *kinds)
{
    return error_remedy(error_new(PK_INCOMPATIBLE, "the inputs mix %s", kinds),
                        "make a profile of each kind, and merge those with weights");
}

static pk_error *choose_mode(const struct counting *counting, uint32_t modes)
{
    counting->report->mode = (pk_gen_mode)__builtin_ctz(modes);
    if (!(modes & (modes - 1)))
        return NULL;
    if (modes >> PK_GEN_PROFILE & 1)
        return mixed_inputs("sample profiles and recordings");
    if (modes >> PK_GEN_ADDRESSES & 1)
        return mixed_inputs(
            "recordings with and without branch records, whose counts differ in scale");
    return error_remedy(error_new(PK_INCOMPATIBLE, "only some inputs have call stacks"),
                        "give one kind, or do without calling contexts by " SETTING(ignore_stacks));
}

/* Files all counts under the empty stack, also those that an unsymbolized profile had elsewhere. */
static pk_error *drop_contexts(const struct counting *counting)
{
    size_t owner_count =
        MAX(paths_count(&counting->counts->stacks), counting->counts->tree.nodes.count);
    AUTO_FREE path_id *no_stack = NEW_ZEROED(path_id, owner_count);
    TRY_ALLOC(no_stack);
    TRY(counts_append(counting->env, &counting->counts->by_stack, &counting->counts->by_context));
    return counts_sort_and_sum_as(counting->env, &counting->counts->by_stack, no_stack);
}

static pk_error *finish_binary(struct input_reading *reading, size_t index)
{
    struct counting *counting = &reading->binaries[index];
    const struct yield *yield = &reading->yields[index];
    counting->is_skipped = !yield->modes && counting->options->skip_unsampled_binaries;
    bool is_fatal = !yield->modes && !counting->is_skipped;
    for (size_t i = is_fatal; i < yield->misses.count; i++) {
        pk_error *miss = error_copy(yield->misses.items[i]);
        TRY(warn(counting->env, counting->binary->label ? miss : error_as_loss(miss)));
    }
    if (is_fatal && counting->binary->label)
        return error_note(error_copy(yield->misses.items[0]),
                          SETTING(skip_unsampled_binaries) " makes the profiles of the others");
    if (!yield->modes)
        return is_fatal ? error_copy(yield->misses.items[0]) : NULL;
    TRY(choose_mode(counting, yield->modes));
    if (counting->report->mode == PK_GEN_PROFILE)
        return pk_sample_merge(counting->env, reading->profiles.items, reading->profiles.count,
                               NULL, counting->given);
    uint64_t impossible_ranges;
    TRY(collector_finish(&reading->collectors[index], &impossible_ranges));
    TRY(counting->report->mode == PK_GEN_CONTEXTS ? stacks_normalize(counting)
                                                  : drop_contexts(counting));
    return counting->report->mode == PK_GEN_ADDRESSES ? NULL
                                                      : check_ranges(counting, impossible_ranges);
}

pk_error *inputs_read(struct counting *binaries, size_t binary_count, const pk_input *inputs,
                      size_t count)
{
    if (!count)
        return error_new(PK_INVALID_ARGUMENT, "there are no inputs");
    SCOPED(free_reading) struct input_reading reading = {.binaries = binaries};
    TRY(start_reading(&reading, binary_count));
    for (size_t i = 0; i < count; i++)
        TRY(read_input(&reading, &inputs[i]));
    bool has_counts = false;
    for (size_t i = 0; i < binary_count; i++) {
        TRY(finish_binary(&reading, i));
        has_counts |= !binaries[i].is_skipped;
    }
    if (!has_counts)
        return error_new(PK_EMPTY, "no sample falls in any of the binaries");
    return vtables_count_uses(binaries, &reading.wanted);
}
