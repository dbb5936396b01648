#include "formats/perf/script.h"

#include "base/parallel.h"
#include "formats/perf/script_branch.h"
#include "formats/perf/text_pieces.h"

#include <inttypes.h>

/* Lines that cannot be parsed. */
struct bad_lines {
    uint64_t count, first_offset;
};

struct script_worker {
    struct buffer room;
    struct text_piece piece;
    VEC(struct str) events;
    bool may_have_branches; /* in the piece */
    struct perf_sample sample;
    struct bad_lines bad;
    char cache_line_gap[64];
};

struct script_job {
    const struct recording *recording;
    struct recording *surveyed; /* the same, in the first pass */
    perf_sample_visitor *visit;
    void *context;
    struct script_worker *workers;
    unsigned worker_count;
};

static pk_error *start_job(const pk_env *env, struct script_job *job)
{
    TRY_ALLOC(job->workers = NEW_ZEROED(struct script_worker, parallel_workers(env)));
    job->worker_count = parallel_workers(env);
    return NULL;
}

static void free_job(struct script_job *job)
{
    for (unsigned i = 0; i < job->worker_count; i++) {
        buffer_free(&job->workers[i].room);
        free(job->workers[i].events.items);
        perf_sample_free(&job->workers[i].sample);
    }
    free(job->workers);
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
    for (unsigned i = 0; i < job->worker_count; i++)
        add_bad_lines(&bad, job->workers[i].bad.count, job->workers[i].bad.first_offset);
    if (!bad.count)
        return NULL;
    const struct input_file *infile = job->recording->infile;
    pk_error *warning = error_new(
        PK_MALFORMED, "the rest of the line is left out (%" PRIu64 " such lines)", bad.count);
    warning = error_remedy(error_headline(warning, "%s", headline), "run perf script again");
    return warn(env,
                error_in_file(error_at_line_of(warning, infile, bad.first_offset), infile->path));
}

/* Samples have no capital F, so looking for that letter finds the events at the speed of memchr. */
static pk_error *find_mapping_lines(void *context, size_t index, unsigned worker)
{
    const struct script_job *job = context;
    struct script_worker *own = &job->workers[worker];
    TRY(text_piece_read(job->recording->infile, index, &own->room, &own->piece));
    own->may_have_branches = str_contains(own->piece.text, STR("/0x"));
    own->events.count = 0;
    size_t lead = strlen("PER");
    for (struct str rest = own->piece.text; rest.size > lead;) {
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

static bool names_target(const struct perf_target *target, struct str line)
{
    struct str name = str_trim_end(str_from(line, MIN(str_find_last(line, '/') + 1, line.size)));
    return str_equal(name, target->name) || str_equal(name, target->real_name);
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
    struct script_worker *own = &job->workers[worker];
    if (own->may_have_branches)
        detect_content(job->surveyed, own->piece.text);
    for (size_t i = 0; i < own->events.count; i++) {
        uint64_t offset = text_piece_offset(&own->piece, own->events.items[i].data);
        struct perf_mapping mapping;
        char id[MAX_RECORDED_BUILD_ID];
        if (script_line_mapping(own->events.items[i], &mapping, id))
            TRY(address_map_add(&job->surveyed->map, offset, &mapping));
        else if (names_target(job->surveyed->map.target, own->events.items[i]))
            return error_at_line_of(unplaced_binary(), job->recording->infile, offset);
        else
            add_bad_lines(&own->bad, 1, offset);
    }
    return NULL;
}

pk_error *script_survey(const pk_env *env, struct recording *recording)
{
    SCOPED(free_job) struct script_job job = {.recording = recording, .surveyed = recording};
    TRY(start_job(env, &job));
    recording->map.ignores_pids = true;
    TRY(parallel_pipeline(env, text_piece_count(recording->infile), find_mapping_lines,
                          add_mappings, &job));
    return warn_of_bad_lines(env, &job, "Cannot parse mmap event");
}

static pk_error *parse_branches(struct script_worker *own, const struct address_space *space,
                                struct str text)
{
    struct perf_sample *sample = &own->sample;
    sample->branches.count = 0;
    TRY_ALLOC(vec_reserve(&sample->branches, (text.size / strlen("0/0")) + 1));
    struct perf_branch *next = sample->branches.items;
    struct perf_branch branch;
    while (text.size) {
        if (!take_usual_branch(&text, &branch) && !take_branch(&text, &branch)) {
            add_bad_lines(&own->bad, 1, text_piece_offset(&own->piece, text.data));
            break;
        }
        *next++ = (struct perf_branch){address_space_translate(space, branch.from),
                                       address_space_translate(space, branch.to)};
    }
    sample->branches.count = (size_t)(next - sample->branches.items);
    return NULL;
}

static struct address_space space_at(const struct script_job *job, unsigned worker, struct str line)
{
    return address_map_space(&job->recording->map, 0,
                             text_piece_offset(&job->workers[worker].piece, line.data));
}

static struct script_line parse_line(struct script_worker *own, struct str text)
{
    struct script_line line = script_line_parse(text);
    if (UNLIKELY(line.is_damaged))
        add_bad_lines(&own->bad, 1, text_piece_offset(&own->piece, text.data));
    return line;
}

/* [REPEAT COUNT], a line for each frame, and a line of branches. */
static pk_error *read_branch_samples(const struct script_job *job, unsigned worker)
{
    struct script_worker *own = &job->workers[worker];
    struct perf_sample *sample = &own->sample;
    sample->count = 1;
    sample->frames.count = 0;
    for (struct str rest = own->piece.text; rest.size;) {
        struct str text = str_take_until(&rest, '\n');
        if (!sample->frames.count && text.size && is_digit(*text.data)) {
            uint64_t count;
            if (str_to_u64(str_trim_end(text), &count)) {
                sample->count = count;
                continue;
            }
        }
        struct script_line line = parse_line(own, text);
        if (line.kind == LINE_ADDRESS && job->recording->has_stacks) {
            TRY_ALLOC(vec_push(&sample->frames, line.address));
            continue;
        }
        if (line.kind == LINE_BRANCHES) {
            struct address_space space = space_at(job, worker, text);
            if (!sample->frames.count) /* its branches count all the same, without callers */
                TRY_ALLOC(vec_push(&sample->frames, OUTSIDE_BINARY));
            for (size_t i = 0; i < sample->frames.count; i++)
                sample->frames.items[i] = address_space_translate(&space, sample->frames.items[i]);
            TRY(parse_branches(own, &space, line.branches));
            if (sample->branches.count && sample->count)
                TRY(job->visit(job->context, sample, worker));
        }
        sample->count = 1;
        sample->frames.count = 0;
    }
    return NULL;
}

/* An address to a line. Of a call chain, whose lines start with a tab, only the first counts. */
static pk_error *read_plain_samples(const struct script_job *job, unsigned worker)
{
    struct script_worker *own = &job->workers[worker];
    struct perf_sample *sample = &own->sample;
    sample->count = 1;
    const struct address_map *map = &job->recording->map;
    bool is_in_chain = false;
    for (struct str rest = own->piece.text; rest.size;) {
        struct str text = str_take_until(&rest, '\n');
        struct script_line line = parse_line(own, text);
        bool is_frame = line.kind == LINE_ADDRESS && *text.data == '\t';
        if (is_frame && str_equal(line.file, STR("inlined")))
            continue;
        if (line.kind == LINE_ADDRESS && !(is_frame && is_in_chain)) {
            struct address_space space = space_at(job, worker, text);
            uint64_t address = address_space_translate(&space, line.address);
            /* Some versions of perf print a frame as an offset in its file. */
            if (is_frame && line.file.size && (address == OUTSIDE_BINARY || !map->is_mapped))
                address = address_map_at_offset(map, line.file, line.address);
            sample->frames.count = 0;
            TRY_ALLOC(vec_push(&sample->frames, address));
            TRY(job->visit(job->context, sample, worker));
        }
        is_in_chain = is_frame;
    }
    return NULL;
}

static pk_error *read_piece(void *context, size_t index, unsigned worker)
{
    const struct script_job *job = context;
    struct script_worker *own = &job->workers[worker];
    TRY(text_piece_read(job->recording->infile, index, &own->room, &own->piece));
    return job->recording->has_branches ? read_branch_samples(job, worker)
                                        : read_plain_samples(job, worker);
}

pk_error *script_read(const pk_env *env, const struct recording *recording,
                      perf_sample_visitor *visit, void *context)
{
    SCOPED(free_job)
    struct script_job job = {.recording = recording, .visit = visit, .context = context};
    TRY(start_job(env, &job));
    TRY(parallel_for(env, text_piece_count(recording->infile), read_piece, &job));
    TRY(input_file_check_unchanged(recording->infile));
    return warn_of_bad_lines(env, &job, "Invalid address in LBR record");
}
