/* A raw file's records, one run at a time. */
#include "formats/instr/raw.h"

struct run_scan {
    const pk_env *env;
    const struct instr_scan *scan;
    struct raw_reader reader;
    struct raw_layout layout;
    struct raw_runs runs;
    VEC(struct instr_record) records;
};

/* Unless the names are kept, each run has a dictionary of its own. */
static pk_error *decode_layout(void *context, struct raw_reader *reader,
                               const struct input_file *infile, const struct raw_header *header,
                               const pk_instr_profile *profile, const struct raw_layout **layout)
{
    struct run_scan *job = context;
    raw_layout_free(&job->layout);
    dictionary_release(reader->dictionary);
    reader->dictionary =
        job->scan->keeps ? dictionary_retain(profile->dictionary) : dictionary_new();
    TRY_ALLOC(reader->dictionary);
    *layout = &job->layout;
    return raw_layout_decode(reader, infile, header, profile, &job->layout);
}

static pk_error *hand_out_run(void *context, pk_instr_profile *profile)
{
    struct run_scan *job = context;
    const struct raw_run *run = &job->runs.runs.items[job->runs.runs.count - 1];
    uint64_t *counters = job->runs.counters.items;
    if (job->scan->keeps)
        TRY_ALLOC(counters = arena_copy(&profile->arena, counters,
                                        job->runs.counters.count * sizeof *counters));
    job->runs.counters.count = 0;
    size_t count = job->layout.function_count;
    TRY_ALLOC(vec_reserve(&job->records, count));
    struct instr_record *records = job->records.items;
    for (size_t i = 0; i < count; i++)
        records[i] = raw_function_record(&job->layout.functions[i], counters, run->bitmap);
    for (size_t i = 0; i < run->value_list_count; i++) {
        records[run->values[i].function].values = run->values[i].items;
        records[run->values[i].function].value_count = run->values[i].count;
    }
    raw_layout_free(&job->layout);
    return scan_records(
        job->env,
        (struct instr_chunk){records, count, job->reader.dictionary->names.texts.items, NULL},
        job->scan);
}

pk_error *raw_scan(const pk_env *env, const struct input_file *infile, pk_instr_profile *profile,
                   const struct instr_scan *scan)
{
    struct run_scan job = {.env = env, .scan = scan, .reader = {.env = env}};
    pk_error *error =
        raw_read_runs(&job.reader, infile, (struct raw_hooks){decode_layout, hand_out_run, &job},
                      &job.runs, profile);
    if (!scan->keeps)
        profile->vtable_names.count = 0;
    dictionary_release(job.reader.dictionary);
    raw_reader_free(&job.reader);
    raw_layout_free(&job.layout);
    raw_runs_free(&job.runs);
    vec_free(&job.records);
    return error;
}
