#include "formats/instr/raw.h"

#include "base/wordwise.h"
#include "formats/instr/raw_targets.h"
#include "formats/instr_errors.h"

enum { COUNTERS_PER_READ = 32768, PADDING_PER_READ = 4096 };

struct reading {
    struct raw_reader *reader;
    const struct input_file *infile;
    struct raw_hooks hooks;
    struct raw_runs *runs;
    pk_instr_profile *profile;
    VEC(struct keyed) first_calls; /* timestamp and name key */
    raw_stray_list strays;
    bool has_handed_out;
};

static pk_error *take_timestamps(struct reading *job, const struct raw_header *header,
                                 const struct raw_layout *layout, uint8_t *stored)
{
    for (size_t i = 0; i < layout->function_count; i++) {
        uint8_t *at = stored + ((size_t)layout->functions[i].first_counter * header->counter_size) -
                      sizeof(uint64_t);
        uint64_t time = raw_number(header, at, sizeof time);
        if (time && time != UINT64_MAX)
            TRY_ALLOC(vec_push(&job->first_calls, (struct keyed){time, layout->functions[i].key}));
    }
    return NULL;
}

pk_error *raw_check_counts(struct dictionary *dictionary, const struct raw_run *run,
                           const struct raw_function *function, const uint64_t *counters)
{
    for (size_t slot = function->first_counter;
         slot < function->first_counter + function->counter_count; slot++) {
        if (counters[slot] <= RAW_MAX_COUNT)
            continue;
        struct str name = dictionary_text(dictionary, function->name);
        pk_error *error = error_new(PK_MALFORMED, "it belongs to '%.*s'", STR_EXCERPT(name));
        error = error_headline(
            error, "excessively large counter value suggests corrupted profile data: %" PRIu64,
            counters[slot]);
        return error_at_byte(error, run->header.counters + (slot * sizeof *counters));
    }
    return NULL;
}

/* A program's counters are all zero, or in single bytes all 0xff, until their code runs. */
static bool has_counts(const struct raw_header *header, const uint8_t *stored, struct raw_span span)
{
    if (header->counter_size != 1)
        return words_or(cpu_level(), (const uint64_t *)stored + span.first, span.count);
    /* Padding is zero too, but it has no 0xff beside it, unless it aligns a timestamp. */
    return !(header->flags & PK_INSTR_TEMPORAL) && memchr(stored + span.first, 0, span.count) &&
           memchr(stored + span.first, 0xff, span.count);
}

static pk_error *check_unclaimed(const struct raw_header *header, const struct raw_layout *layout,
                                 const uint8_t *stored)
{
    for (size_t i = 0; i < layout->unclaimed.count; i++) {
        struct raw_span span = layout->unclaimed.items[i];
        if (!has_counts(header, stored, span))
            continue;
        pk_error *error = error_new(PK_INCOMPATIBLE,
                                    "it has counts that belong to no function's record, as when "
                                    "only a part of the program is built with -profile-correlate");
        error =
            error_remedy(error, "merge it with " SETTING(debug_info_files) "=PROGRAM or " SETTING(
                                    binary_files) "=PROGRAM");
        return error_at_byte(error,
                             header->counters + ((uint64_t)span.first * header->counter_size));
    }
    return NULL;
}

static pk_error *read_counters(struct reading *job, struct raw_run *run)
{
    const struct raw_header *header = &run->header;
    size_t count = header->shape.counter_count;
    TRY_ALLOC(vec_reserve(&job->runs->counters, count));
    run->first_counter = job->runs->counters.count;
    job->runs->counters.count += count;
    uint64_t *counters = job->runs->counters.items + run->first_counter;
    uint8_t *stored = (uint8_t *)counters;
    size_t skew = run->layout->counter_skew;
    uint64_t bits = 0;
    counters[count - 1] = 0;
    for (size_t done = 0; done < count; done += COUNTERS_PER_READ) {
        size_t step = MIN(count - done, COUNTERS_PER_READ);
        size_t offset = done * header->counter_size;
        size_t size = (step * header->counter_size) - (done + step == count ? skew : 0);
        TRY(input_file_read(job->infile, header->counters + skew + offset, stored + offset, size));
        if (header->counter_size == sizeof *counters)
            bits |= words_or(cpu_level(), counters + done, step);
    }
    TRY(check_unclaimed(header, run->layout, stored));
    if (header->flags & PK_INSTR_TEMPORAL)
        TRY(take_timestamps(job, header, run->layout, stored));
    if (header->counter_size == 1) {
        /* A byte is cleared when its block runs. Widening goes backwards, in place. */
        for (size_t i = count; i--;)
            counters[i] = stored[i] == 0;
    } else if (header->big_endian) {
        for (size_t i = 0; i < count; i++)
            counters[i] = __builtin_bswap64(counters[i]);
        bits = __builtin_bswap64(bits);
    }
    if (bits < RAW_MAX_COUNT)
        return NULL;
    run->has_impossible_count = job->reader->tolerates_impossible_counts;
    for (size_t i = 0; !run->has_impossible_count && i < run->layout->function_count; i++)
        TRY(raw_check_counts(job->reader->dictionary, run, &run->layout->functions[i], counters));
    return NULL;
}

static pk_error *adopt_kind(struct reading *job, const struct raw_header *header,
                            const struct raw_layout *layout)
{
    pk_instr_profile *profile = job->profile;
    if (job->runs->runs.count && !instr_kinds_mix(profile->flags, header->flags)) {
        pk_error *error =
            error_new(PK_INCOMPATIBLE, "the file holds profiles of two kinds, %s and %s",
                      instr_kind_name(profile->flags), instr_kind_name(header->flags));
        return error_at_byte(
            error_remedy(error, "give each build its own LLVM_PROFILE_FILE, for example with %%m"),
            header->start);
    }
    profile->flags =
        (job->runs->runs.count ? profile->flags : 0) | (header->flags & INSTR_ALL_FLAGS);
    version_range_combine(&profile->versions, &layout->versions);
    TRY_ALLOC(vec_reserve(&profile->vtable_names, layout->vtable_names.count));
    for (size_t i = 0; i < layout->vtable_names.count; i++)
        profile->vtable_names.items[profile->vtable_names.count++] = layout->vtable_names.items[i];
    return NULL;
}

static pk_error *read_run(struct reading *job, uint64_t *offset)
{
    pk_instr_profile *profile = job->profile;
    struct raw_run run = {0};
    const struct raw_header *header = &run.header;
    TRY(raw_read_header(job->infile, *offset, &run.header, profile));
    TRY(job->hooks.find_layout(job->hooks.context, job->reader, job->infile, header, profile,
                               &run.layout));
    profile->version = MAX(profile->version, header->version);
    *offset = header->values;
    /* A library with nothing instrumented writes a bare header, whose kind means nothing. */
    if (run.layout->function_count || !job->runs->runs.count)
        TRY(adopt_kind(job, header, run.layout));
    if (!run.layout->function_count)
        return NULL;
    TRY(read_counters(job, &run));
    TRY_ALLOC(run.bitmap = ARENA_ARRAY(&profile->arena, uint8_t, header->shape.bitmap_size));
    TRY(input_file_read(job->infile, header->bitmap, run.bitmap, header->shape.bitmap_size));
    if (run.layout->with_sites.count)
        TRY(raw_read_values(job->reader, job->infile, &profile->arena, &run, offset));
    if (run.value_list_count)
        TRY(raw_name_targets(job->reader, job->infile, &run, (uint32_t)job->runs->runs.count,
                             &job->strays));
    TRY_ALLOC(vec_push(&job->runs->runs, run));
    if (!job->hooks.after_run)
        return NULL;
    TRY(input_file_check_unchanged(job->infile));
    job->has_handed_out = true;
    return job->hooks.after_run(job->hooks.context, profile);
}

static pk_error *skip_padding(const struct input_file *infile, uint64_t *offset)
{
    while (*offset < infile->size) {
        uint8_t bytes[PADDING_PER_READ];
        size_t size = MIN(infile->size - *offset, sizeof bytes);
        TRY(input_file_read(infile, *offset, bytes, size));
        for (size_t i = 0; i < size; i++, ++*offset)
            if (bytes[i])
                return NULL;
    }
    return NULL;
}

static int by_time_then_key(const void *a, const void *b)
{
    const struct keyed *first = a;
    const struct keyed *second = b;
    return first->key != second->key ? COMPARE(first->key, second->key)
                                     : COMPARE(first->value, second->value);
}

static pk_error *build_trace(struct reading *job)
{
    struct instr_trace trace = {.weight = 1, .count = job->first_calls.count};
    qsort(job->first_calls.items, trace.count, sizeof *job->first_calls.items, by_time_then_key);
    TRY_ALLOC(trace.keys = ARENA_ARRAY(&job->profile->arena, uint64_t, trace.count));
    for (size_t i = 0; i < trace.count; i++)
        trace.keys[i] = job->first_calls.items[i].value;
    TRY_ALLOC(vec_push(&job->profile->traces, trace));
    job->profile->traces_seen = 1;
    return NULL;
}

static pk_error *read_runs(struct reading *job)
{
    job->runs->runs.count = job->runs->counters.count = 0;
    job->first_calls.count = job->strays.count = 0;
    job->profile->format = INSTR_RAW;
    for (uint64_t offset = 0; offset < job->infile->size;) {
        TRY(read_run(job, &offset));
        TRY(skip_padding(job->infile, &offset));
    }
    TRY(raw_name_strays(job->infile, job->runs, &job->strays));
    /* Runs that are handed out are checked one by one. */
    if (!job->has_handed_out)
        TRY(input_file_check_unchanged(job->infile));
    return job->first_calls.count ? build_trace(job) : NULL;
}

/* Leaves *error as it is unless the file has changed and a program is counting in it. */
static pk_error *read_again_if_live(struct reading *job, pk_error **error)
{
    pk_error *change = input_file_check_unchanged(job->infile);
    if (!change)
        return NULL;
    pk_error_free(*error);
    *error = change;
    AUTO_FREE uint64_t *content = NULL;
    TRY(raw_copy_live_file(job->infile, &content));
    if (!content)
        return NULL;
    SCOPED(input_file_close) struct input_file copy = {0};
    TRY(input_file_open(&copy, &(pk_input){job->infile->path, content, job->infile->size, 0}));
    pk_error_free(*error);
    instr_profile_reset(job->profile);
    job->infile = &copy;
    *error = read_runs(job);
    job->infile = NULL;
    return NULL;
}

pk_error *raw_read_runs(struct raw_reader *reader, const struct input_file *infile,
                        struct raw_hooks hooks, struct raw_runs *runs, pk_instr_profile *profile)
{
    struct reading job = {
        .reader = reader, .infile = infile, .hooks = hooks, .runs = runs, .profile = profile};
    pk_error *error = read_runs(&job);
    pk_error *worse = error && !job.has_handed_out ? read_again_if_live(&job, &error) : NULL;
    if (worse) {
        pk_error_free(error);
        error = worse;
    }
    vec_free(&job.first_calls);
    vec_free(&job.strays);
    return error_in_file(error, infile->path);
}

void raw_runs_free(struct raw_runs *runs)
{
    vec_free(&runs->runs);
    vec_free(&runs->counters);
}

void raw_reader_free(struct raw_reader *reader)
{
    buffer_free(&reader->chunk);
    vec_free(&reader->addresses);
}
