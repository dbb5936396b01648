#include "formats/perf/perf_data.h"

#include "formats/perf/perf_abi.h"
#include "formats/perf/record_stream.h"

#include <inttypes.h>

enum { BRANCH_SIZE = 24, MAPPING_ID_SIZE = 24 };

struct record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
    uint64_t position; /* in the decompressed stream */
};

/* Takes the first of some whole records, and moves *position past it. */
static ALWAYS_INLINE void take_record(struct str *records, uint64_t *position,
                                      struct record *record)
{
    size_t size = record_size(records->data);
    record->type = load_u32(records->data);
    record->misc = load_u16(records->data + 4);
    record->body = cursor_over(records->data + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);
    record->position = *position;
    *records = str_from(*records, size);
    *position += size;
}

/* How many of these one-word fields a layout has. */
static size_t words(uint64_t fields, uint64_t among)
{
    size_t count = 0;
    for (uint64_t left = fields & among; left; left &= left - 1)
        count++;
    return count;
}

/* perf puts an event's id at the same place in the records of all events. */
static const struct event_layout *layout_of(const struct perf_data *data,
                                            const struct record *record)
{
    const struct event_layout *first = data->layouts.items;
    if (data->layouts.count < 2 || !(first->fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    uint64_t fields = first->fields & PERF_SAMPLE_IDENTIFIER ? 0 : first->fields;
    size_t before =
        words(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    size_t after = words(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    struct cursor in = record->body;
    cursor_seek(&in, record->type == PERF_RECORD_SAMPLE ? 8 * before : in.size - (8 * (after + 1)));
    const uint64_t *index = u64_map_find(&data->layout_of_id, cursor_u64(&in));
    return index ? &first[*index] : first;
}

struct raw_sample {
    const struct event_layout *layout;
    uint64_t ip, time, period, frame_count, branch_count;
    const uint8_t *frames, *branches;
    uint32_t pid;
    bool has_pid;
};

static void skip_counter_values(struct cursor *in, uint64_t format)
{
    uint64_t counters = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
    cursor_take(in, words(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
                8);
    cursor_take(in, counters, 8 * (1 + words(format, PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

static bool parse_sample(const struct perf_data *data, const struct record *record,
                         struct raw_sample *sample)
{
    *sample = (struct raw_sample){.layout = layout_of(data, record)};
    if (!sample->layout)
        return false;
    uint64_t fields = sample->layout->fields;
    struct cursor in = cursor_over(record->body.data, record->body.size);
    cursor_take(&in, words(fields, PERF_SAMPLE_IDENTIFIER), 8);
    sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&in) : 0;
    sample->has_pid = fields & PERF_SAMPLE_TID;
    sample->pid = sample->has_pid ? (uint32_t)cursor_u64(&in) : 0;
    uint64_t time = fields & PERF_SAMPLE_TIME ? cursor_u64(&in) : 0;
    sample->time = data->is_timed ? time : record->position;
    cursor_take(
        &in,
        words(fields, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU),
        8);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&in) : sample->layout->period;
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(&in, sample->layout->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->frame_count = cursor_u64(&in);
        sample->frames = cursor_take(&in, sample->frame_count, 8);
    }
    if (fields & PERF_SAMPLE_RAW)
        cursor_take(&in, cursor_u32(&in), 1);
    if (sample->layout->traces_branches) {
        sample->branch_count = cursor_u64(&in);
        cursor_take(&in, words(sample->layout->branch_filter, PERF_SAMPLE_BRANCH_HW_INDEX), 8);
        sample->branches = cursor_take(&in, sample->branch_count, BRANCH_SIZE);
    }
    return !in.failed;
}

/* The time of a record that is not a sample. */
static uint64_t trailer_time(const struct perf_data *data, const struct record *record)
{
    if (!data->is_timed)
        return record->position;
    size_t after =
        words(layout_of(data, record)->fields,
              PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    struct cursor in = record->body;
    cursor_seek(&in, in.size - (8 * (after + 1)));
    return cursor_u64(&in);
}

static pk_error *survey_mapping(struct recording *recording, struct record *record)
{
    struct cursor *in = &record->body;
    struct perf_mapping mapping = {.pid = (uint32_t)cursor_u64(in)};
    mapping.start = cursor_u64(in);
    mapping.size = cursor_u64(in);
    mapping.offset = cursor_u64(in);
    mapping.is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        struct str id = cursor_str(in, MAPPING_ID_SIZE);
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID && id.size)
            mapping.build_id = (struct str){id.data + 4, MIN((uint8_t)*id.data, id.size - 4)};
        else if (id.size)
            mapping.file = (struct perf_file){load_u64(id.data), load_u64(id.data + 8),
                                              load_u64(id.data + 16)};
        cursor_u64(in); /* protection and flags */
    }
    mapping.path = cursor_c_string(in);
    if (in->failed)
        return NULL;
    if (!mapping.build_id.size)
        mapping.build_id = perf_data_build_id(recording->data, mapping.path);
    return address_map_add(&recording->map, trailer_time(recording->data, record), &mapping);
}

struct survey {
    struct recording *recording;
    uint64_t samples;
    /* When it ends, perf adds up the kernel's overruns once more, in records that have no time. */
    uint64_t overruns, overruns_again, lost_in_hardware;
};

static void survey_sample(struct survey *survey, struct record *record)
{
    struct recording *recording = survey->recording;
    struct raw_sample sample;
    record->body.failed = !parse_sample(recording->data, record, &sample);
    if (record->body.failed)
        return;
    survey->samples++;
    recording->map.ignores_pids |= !sample.has_pid;
    recording->has_branches |= sample.branch_count > 0;
    recording->has_stacks |= sample.branch_count && sample.layout->has_stacks;
}

/* A record that is too short comes back with its cursor failed. */
static pk_error *survey_record(struct survey *survey, struct record *record)
{
    struct recording *recording = survey->recording;
    struct perf_data *data = recording->data;
    struct cursor *in = &record->body;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        survey_sample(survey, record);
        return NULL;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return survey_mapping(recording, record);
    case PERF_RECORD_COMM:
        if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
            return NULL;
        return address_map_exec(&recording->map, trailer_time(data, record), cursor_u32(in));
    case PERF_RECORD_FORK: {
        uint32_t child = cursor_u32(in);
        uint32_t parent = cursor_u32(in);
        if (child == parent || record->misc & PERF_RECORD_MISC_FORK_EXEC)
            return NULL;
        return address_map_fork(&recording->map, trailer_time(data, record), parent, child);
    }
    case PERF_RECORD_LOST:
        cursor_u64(in);
        survey->overruns = saturating_add(survey->overruns, cursor_u64(in));
        return NULL;
    case PERF_RECORD_LOST_SAMPLES: {
        uint64_t *sum = data->is_timed && trailer_time(data, record) ? &survey->lost_in_hardware
                                                                     : &survey->overruns_again;
        if (!(record->misc & PERF_RECORD_MISC_LOST_SAMPLES_BPF)) /* the user's own filter */
            *sum = saturating_add(*sum, cursor_u64(in));
        return NULL;
    }
    case PERF_RECORD_HEADER_ATTR:
        return perf_data_add_piped_event(data, *in);
    case PERF_RECORD_HEADER_BUILD_ID:
        return perf_data_add_build_id(data, record->misc, *in);
    default:
        return NULL;
    }
}

static pk_error *survey_records(void *context, struct str records, uint64_t position,
                                unsigned worker)
{
    struct survey *survey = context;
    while (records.size) {
        struct record record;
        take_record(&records, &position, &record);
        TRY(survey_record(survey, &record));
        if (record.body.failed)
            return error_remedy(error_new(PK_MALFORMED,
                                          "a record of type %" PRIu32
                                          " is too short for its fields, %" PRIu64
                                          " bytes into the decompressed records",
                                          record.type, record.position),
                                "copy the recording again, or record again");
    }
    return NULL;
}

static pk_error *warn_of_loss(const pk_env *env, const struct recording *recording,
                              pk_error *warning)
{
    return warn(env, error_as_loss(error_in_file(warning, recording->infile->path)));
}

static pk_error *report_unusable(const pk_env *env, const struct survey *survey)
{
    const struct recording *recording = survey->recording;
    if (recording->data->records.has_trace) {
        pk_error *error =
            error_remedy(error_new(PK_UNSUPPORTED,
                                   "its hardware trace (Intel PT, Arm ETM or SPE) is not decoded"),
                         "turn that into samples with perf inject --itrace=i1000il64 --strip");
        TRY(survey->samples ? warn_of_loss(env, recording, error) : error);
    }
    if (recording->has_branches && recording->data->defers_stacks)
        TRY(warn_of_loss(
            env, recording,
            error_remedy(error_new(PK_UNSUPPORTED, "deferred call stacks are not read, so "
                                                   "there are no calling contexts"),
                         "record with --call-graph=fp, without defer")));
    uint64_t lost =
        saturating_add(MAX(survey->overruns, survey->overruns_again), survey->lost_in_hardware);
    uint64_t all = saturating_add(lost, survey->samples);
    if (!lost)
        return NULL;
    return warn_of_loss(
        env, recording,
        error_remedy(error_new(PK_NOTICE, "perf lost %" PRIu64 " of %" PRIu64 " samples (%.3g%%)",
                               lost, all, 100 * (double)lost / (double)all),
                     "give perf record a larger -m or a lower rate"));
}

pk_error *perf_data_survey(const pk_env *env, struct recording *recording)
{
    TRY_ALLOC(recording->data = NEW_ZEROED(struct perf_data, 1));
    TRY(perf_data_read_header(recording->data, recording->infile));
    struct survey survey = {.recording = recording};
    TRY(record_files_survey(env, &recording->data->records, survey_records, &survey));
    return report_unusable(env, &survey);
}

static pk_error *copy_sample(const struct recording *recording, const struct raw_sample *raw,
                             struct perf_sample *sample)
{
    sample->period = MAX(raw->period, 1);
    sample->event = raw->layout->event;
    sample->time = raw->time;
    sample->pid = raw->pid;
    sample->frames.count = sample->branches.count = 0;
    TRY_ALLOC(vec_reserve(&sample->frames, raw->frame_count + 1));
    TRY_ALLOC(vec_reserve(&sample->branches, raw->branch_count));
    for (size_t i = 0; recording->has_stacks && i < raw->frame_count; i++) {
        uint64_t address = load_u64(raw->frames + (8 * i));
        if (address < PERF_CONTEXT_MAX)
            sample->frames.items[sample->frames.count++] = address;
    }
    if (!sample->frames.count)
        sample->frames.items[sample->frames.count++] = raw->ip;
    for (size_t i = 0; i < raw->branch_count; i++)
        memcpy(&sample->branches.items[i], raw->branches + (BRANCH_SIZE * i),
               sizeof(struct perf_branch));
    sample->branches.count = raw->branch_count;
    return NULL;
}

static bool is_wanted(const struct recording *recording, const struct raw_sample *sample)
{
    return (sample->branch_count || !recording->has_branches) &&
           (!sample->has_pid || perf_selection_has_pid(recording->map.wanted, sample->pid));
}

struct sample_reading {
    const struct recording *recording;
    perf_sample_visitor *visit;
    void *context;
};

static pk_error *read_samples(void *context, struct str records, uint64_t position, unsigned worker)
{
    const struct sample_reading *job = context;
    SCOPED(perf_sample_free) struct perf_sample sample = {.count = 1};
    while (records.size) {
        struct record record;
        take_record(&records, &position, &record);
        struct raw_sample raw;
        if (record.type != PERF_RECORD_SAMPLE ||
            !parse_sample(job->recording->data, &record, &raw) || !is_wanted(job->recording, &raw))
            continue;
        TRY(copy_sample(job->recording, &raw, &sample));
        TRY(job->visit(job->context, &sample, worker));
    }
    return NULL;
}

pk_error *perf_data_read(const pk_env *env, const struct recording *recording,
                         perf_sample_visitor *visit, void *context)
{
    struct sample_reading job = {recording, visit, context};
    return record_files_read(env, &recording->data->records, read_samples, &job);
}
