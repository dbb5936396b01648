#include "formats/perf/script.h"

#include "base/per_worker.h"
#include "formats/perf/script_branch.h"

#include <inttypes.h>

enum { CHUNK_SIZE = 256 << 10, MAX_CHUNK_SIZE = 16 << 20 };

/* Lines that cannot be parsed. */
struct bad_lines {
    uint64_t count, first_offset;
};

struct script_worker {
    struct buffer scratch;
    struct str text; /* of the current chunk */
    uint64_t offset;
    VEC(struct str) events;
    bool may_have_branches;
    struct perf_sample sample;
    struct bad_lines bad;
};

struct script_job {
    struct recording *recording;
    perf_sample_visitor *visit;
    void *context;
    struct text_chunks chunks;
    PER_WORKER(struct script_worker) workers;
};

static void free_worker(struct script_worker *own)
{
    buffer_free(&own->scratch);
    free(own->events.items);
    perf_sample_free(&own->sample);
}

static void free_job(struct script_job *job)
{
    per_worker_free(&job->workers, free_worker);
    text_chunks_free(&job->chunks);
}

pk_error *script_cut(const pk_env *env, const struct input_file *infile, cut_predicate *may_cut,
                     struct text_chunks *chunks)
{
    TRY(text_chunks_cut(env, infile, CHUNK_SIZE, may_cut, chunks));
    for (size_t i = 0; i < chunks->count; i++)
        if (chunks->starts[i + 1] - chunks->starts[i] > MAX_CHUNK_SIZE)
            return error_at_byte(
                error_remedy(
                    error_new(PK_LIMIT, "no sample ends within %d MiB", MAX_CHUNK_SIZE >> 20),
                    "give a perf.data file, or the output of perf script"),
                chunks->starts[i]);
    return NULL;
}

/* A blank line or a line of branches ends a sample. A frame, which starts with a tab, does not. */
static bool follows_branch_sample(struct str previous, struct str line)
{
    return !str_trim(previous).size ||
           (*previous.data != '\t' && str_find(previous, '/') < previous.size);
}

/* Without branches, each line but a frame starts a sample. Branches stay with their frames. */
static bool follows_any_sample(struct str previous, struct str line)
{
    return !str_starts_with(line, STR("\t")) &&
           (str_find(line, '/') == line.size || follows_branch_sample(previous, line));
}

static pk_error *start_job(const pk_env *env, struct script_job *job)
{
    TRY_ALLOC(per_worker_reserve(&job->workers, env));
    return script_cut(env, job->recording->infile,
                      job->recording->has_branches ? follows_branch_sample : follows_any_sample,
                      &job->chunks);
}

static pk_error *load_chunk(const struct script_job *job, size_t index, struct script_worker *own)
{
    own->offset = job->chunks.starts[index];
    return text_chunk_read(job->recording->infile, &job->chunks, index, &own->scratch, &own->text);
}

static uint64_t offset_of(const struct script_worker *own, struct str part)
{
    return own->offset + (uint64_t)(part.data - own->text.data);
}

static void add_bad_lines(struct bad_lines *bad, uint64_t count, uint64_t first_offset)
{
    if (count && (!bad->count || first_offset < bad->first_offset))
        bad->first_offset = first_offset;
    bad->count += count;
}

static pk_error *warn_of_bad_lines(const pk_env *env, const struct script_job *job,
                                   const char *headline)
{
    struct bad_lines bad = {0};
    FOR_EACH_WORKER (own, &job->workers)
        add_bad_lines(&bad, own->bad.count, own->bad.first_offset);
    if (!bad.count)
        return NULL;
    const struct input_file *infile = job->recording->infile;
    pk_error *warning = error_new(
        PK_MALFORMED, "the rest of the line is left out (%" PRIu64 " such lines)", bad.count);
    warning = error_remedy(error_headline(warning, "%s", headline), "run perf script again");
    warning = error_at_line_of_offset(warning, infile, bad.first_offset);
    return warn(env, error_as_loss(error_in_file(warning, infile->path)));
}

/* Samples have no capital F, so looking for that letter finds the events at the speed of memchr. */
static pk_error *find_mapping_lines(void *context, size_t index, unsigned worker)
{
    const struct script_job *job = context;
    struct script_worker *own = per_worker_at(&job->workers, worker);
    TRY(load_chunk(job, index, own));
    own->may_have_branches = str_contains(own->text, STR("/0x"));
    own->events.count = 0;
    size_t lead = strlen("PER");
    for (struct str rest = own->text; rest.size > lead;) {
        rest = str_from(rest, str_find(str_from(rest, lead), 'F'));
        if (str_starts_with(rest, STR("PERF_RECORD_MMAP")))
            TRY_ALLOC(vec_push(&own->events, str_take_until(&rest, '\n')));
        else
            rest = str_from(rest, 1);
    }
    return NULL;
}

/* The first sample with branches tells whether call chains were recorded too. */
static void detect_content(struct recording *recording, struct str text)
{
    enum script_line_kind previous = LINE_OTHER;
    while (text.size && !recording->has_branches) {
        struct script_line line = script_line_parse(str_take_until(&text, '\n'));
        recording->has_branches = line.kind == LINE_BRANCHES;
        recording->has_stacks =
            recording->has_branches && previous == LINE_ADDRESS && !line.has_address;
        previous = line.kind;
    }
}

static bool names_target(const struct perf_selection *wanted, struct str line)
{
    struct str name = str_trim_end(str_from(line, MIN(str_find_last(line, '/') + 1, line.size)));
    for (size_t i = 0; i < wanted->target_count; i++)
        if (str_equal(name, wanted->targets[i].name) ||
            str_equal(name, wanted->targets[i].real_name))
            return true;
    return false;
}

static pk_error *unplaced_binary(void)
{
    pk_error *error = error_new(PK_MALFORMED, "so it is not known where the binary was loaded");
    return error_remedy(error_headline(error, "Cannot parse mmap event"),
                        "give the perf.data file, or run perf script again");
}

static pk_error *add_mappings(void *context, size_t index, unsigned worker)
{
    const struct script_job *job = context;
    struct script_worker *own = per_worker_at(&job->workers, worker);
    if (own->may_have_branches)
        detect_content(job->recording, own->text);
    for (size_t i = 0; i < own->events.count; i++) {
        uint64_t offset = offset_of(own, own->events.items[i]);
        struct perf_mapping mapping;
        char id[MAX_RECORDED_BUILD_ID];
        if (script_line_mapping(own->events.items[i], &mapping, id))
            TRY(address_map_add(&job->recording->map, offset, &mapping));
        else if (names_target(job->recording->map.wanted, own->events.items[i]))
            return error_at_line_of_offset(unplaced_binary(), job->recording->infile, offset);
        else
            add_bad_lines(&own->bad, 1, offset);
    }
    return NULL;
}

pk_error *script_survey(const pk_env *env, struct recording *recording)
{
    SCOPED(free_job) struct script_job job = {.recording = recording};
    TRY(start_job(env, &job));
    recording->map.ignores_pids = true;
    TRY(parallel_pipeline(env, job.chunks.count, find_mapping_lines, add_mappings, &job));
    return warn_of_bad_lines(env, &job, "Cannot parse mmap event");
}

static pk_error *parse_branches(struct script_worker *own, struct str text)
{
    struct perf_sample *sample = &own->sample;
    sample->branches.count = 0;
    TRY_ALLOC(vec_reserve(&sample->branches, (text.size / strlen("0/0")) + 1));
    struct perf_branch *next = sample->branches.items;
    for (struct perf_branch branch; text.size; *next++ = branch) {
        if (!take_usual_branch(&text, &branch) && !take_branch(&text, &branch)) {
            add_bad_lines(&own->bad, 1, offset_of(own, text));
            break;
        }
    }
    sample->branches.count = (size_t)(next - sample->branches.items);
    return NULL;
}

/* A heading gives the period of the sample that is on its line or follows it. */
static struct script_line parse_line(struct script_worker *own, struct str text)
{
    struct script_line line = script_line_parse(text);
    if (UNLIKELY(line.is_damaged))
        add_bad_lines(&own->bad, 1, offset_of(own, text));
    if (line.event) {
        own->sample.period = MAX(line.period, 1);
        own->sample.event = line.event;
    }
    own->sample.time = offset_of(own, text);
    return line;
}

static pk_error *visit_sample(const struct script_job *job, unsigned worker)
{
    struct perf_sample *sample = &per_worker_at(&job->workers, worker)->sample;
    if (sample->count && (sample->branches.count || !job->recording->has_branches))
        TRY(job->visit(job->context, sample, worker));
    sample->period = 1;
    sample->event = 0;
    return NULL;
}

/* [REPEAT COUNT], a line for each frame, and a line of branches. */
static pk_error *read_branch_samples(const struct script_job *job, unsigned worker)
{
    struct script_worker *own = per_worker_at(&job->workers, worker);
    struct perf_sample *sample = &own->sample;
    for (struct str rest = own->text; rest.size;) {
        struct str text = str_take_until(&rest, '\n');
        uint64_t count;
        if (!sample->frames.count && text.size && is_digit(*text.data) &&
            str_to_u64(str_trim_end(text), &count)) {
            sample->count = count;
            continue;
        }
        struct script_line line = parse_line(own, text);
        if (line.kind == LINE_ADDRESS && job->recording->has_stacks) {
            TRY_ALLOC(vec_push(&sample->frames, line.address));
            continue;
        }
        if (line.kind == LINE_BRANCHES) {
            if (!sample->frames.count) /* its branches count all the same, without callers */
                TRY_ALLOC(vec_push(&sample->frames, OUTSIDE_BINARY));
            TRY(parse_branches(own, line.branches));
            TRY(visit_sample(job, worker));
        }
        sample->count = 1;
        sample->frames.count = 0;
    }
    return NULL;
}

/* An address to a line. Of a call chain, whose lines start with a tab, only the first counts. */
static pk_error *read_plain_samples(const struct script_job *job, unsigned worker)
{
    struct script_worker *own = per_worker_at(&job->workers, worker);
    struct perf_sample *sample = &own->sample;
    bool is_in_chain = false;
    for (struct str rest = own->text; rest.size;) {
        struct str text = str_take_until(&rest, '\n');
        struct script_line line = parse_line(own, text);
        bool is_frame = line.kind == LINE_ADDRESS && *text.data == '\t';
        if (is_frame && str_equal(line.file, STR("inlined")))
            continue;
        if (line.kind == LINE_ADDRESS && !(is_frame && is_in_chain)) {
            sample->leaf_file = is_frame ? line.file : STR("");
            sample->frames.count = 0;
            TRY_ALLOC(vec_push(&sample->frames, line.address));
            TRY(visit_sample(job, worker));
        }
        is_in_chain = is_frame;
    }
    return NULL;
}

static pk_error *read_chunk(void *context, size_t index, unsigned worker)
{
    const struct script_job *job = context;
    struct script_worker *own = per_worker_at(&job->workers, worker);
    TRY(load_chunk(job, index, own));
    own->sample.count = own->sample.period = 1;
    own->sample.event = own->sample.frames.count = 0;
    return job->recording->has_branches ? read_branch_samples(job, worker)
                                        : read_plain_samples(job, worker);
}

pk_error *script_read(const pk_env *env, struct recording *recording, perf_sample_visitor *visit,
                      void *context)
{
    SCOPED(free_job) struct script_job job = {recording, visit, .context = context};
    TRY(start_job(env, &job));
    TRY(parallel_for(env, job.chunks.count, read_chunk, &job));
    TRY(input_file_check_unchanged(recording->infile));
    return warn_of_bad_lines(env, &job, "Invalid address in LBR record");
}
