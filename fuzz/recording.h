/* Reading a recording to its end, for the targets of both its forms. */
#ifndef FUZZ_RECORDING_H
#define FUZZ_RECORDING_H

#include "formats/perf/recording.h"

static const struct perf_segment fuzz_segments[] = {{0, 0, 0x600, false},
                                                    {0x1600, 0x600, 0x4000, true}};

/* The size of the input chooses among the kinds of target. */
static inline struct perf_target fuzz_target(size_t size)
{
    return (struct perf_target){.name = STR("app"),
                                .real_name = STR("app"),
                                .build_id = STR("01234567"),
                                .segments = fuzz_segments,
                                .segment_count = COUNT_OF(fuzz_segments),
                                .is_kernel = size % 7 == 0,
                                .inode = 1};
}

static inline struct perf_selection fuzz_selection(const struct perf_target *target, size_t size)
{
    static const uint32_t pid = 7;
    return (struct perf_selection){target, 1, &pid, .pid_count = size % 5 == 0};
}

static inline pk_error *check_sample(void *context, const struct perf_sample *sample,
                                     unsigned worker)
{
    const struct recording *recording = context;
    if (!sample->frames.count || (recording->has_branches && !sample->branches.count))
        abort();
    struct address_space space = address_map_space(&recording->map, sample->pid, sample->time);
    const struct placement *place = address_space_find(&space, sample->frames.items[0]);
    if (place && (place->target || sample->frames.items[0] >= place->end))
        abort();
    return NULL;
}

static inline pk_error *read_recording(const pk_input *input)
{
    const pk_env env = {.threads = 1};
    const struct perf_target target = fuzz_target(input->size);
    const struct perf_selection wanted = fuzz_selection(&target, input->size);
    SCOPED(input_file_close) struct input_file file = {0};
    SCOPED(recording_close) struct recording recording = {0};
    TRY(input_file_open(&file, input));
    TRY(recording_open(&env, &recording, &file, &wanted));
    TRY(recording_read(&env, &recording, check_sample, &recording));
    return address_map_explain_miss(&recording.map, 0);
}

#endif
