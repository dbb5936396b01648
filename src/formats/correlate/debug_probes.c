/* The functions that a program's debug info has probes for. */
#include "base/md5.h"
#include "base/output.h"
#include "base/per_worker.h"
#include "formats/correlate/probe.h"
#include "formats/correlate/reader.h"

#include <inttypes.h>

struct scan_worker {
    counter_probes probes;
    str_list names; /* of each probe, as are the keys */
    VEC(uint64_t) keys;
    struct probe_description description;
};

struct scan {
    struct correlation_reader *reader;
    struct address_span counters;
    pk_output *yaml;
    PER_WORKER(struct scan_worker) workers;
};

static pk_error *scan_unit(void *context, size_t unit, unsigned worker)
{
    struct scan *scan = context;
    struct debug_info *info = &scan->reader->debug_info;
    struct scan_worker *own = per_worker_at(&scan->workers, worker);
    TRY(find_counter_probes(info, worker, unit, scan->yaml, &own->probes));
    if (scan->yaml && own->probes.count)
        TRY(describe_counter_probes(info, unit, &own->probes, scan->counters, &own->description));
    size_t count = scan->yaml ? 0 : own->probes.count;
    TRY_ALLOC(vec_reserve(&own->names, count) && vec_reserve(&own->keys, count));
    for (size_t i = 0; i < count; i++)
        own->names.items[i] = str_of(own->probes.items[i].name ? own->probes.items[i].name : "");
    md5_keys(own->names.items, count, own->keys.items);
    return NULL;
}

static void put_maybe(struct buffer *to, const char *label, struct maybe number)
{
    buffer_c_str(to, label);
    if (number.is_set)
        buffer_decimal(to, number.value);
    else
        buffer_c_str(to, "None");
}

static pk_error *incomplete(const struct counter_probe *probe)
{
    SCOPED(buffer_free) struct buffer text = {0};
    put_maybe(&text, "CFGHash=", probe->hash);
    put_maybe(&text, "  CounterPtr=", probe->address);
    put_maybe(&text, "  NumCounters=", probe->counter_count);
    TRY(buffer_check(&text));
    return error_new(PK_NOTICE, "Incomplete DIE for function %s: %.*s",
                     probe->name ? probe->name : "None", STR_ARG(buffer_text(&text)));
}

static pk_error *add_probe(struct scan *scan, const struct scan_worker *own, size_t index)
{
    const struct counter_probe *probe = &own->probes.items[index];
    struct correlation_reader *reader = scan->reader;
    struct correlation *result = reader->result;
    if (!probe->has_code && !probe->address.is_set)
        return NULL; /* the linker dropped it */
    if (!counter_probe_is_complete(probe))
        return correlation_warn_of_loss(reader, incomplete(probe));
    uint64_t start = reader->counters_address;
    if (!counter_probe_lies_in(probe, scan->counters))
        return correlation_warn_of_loss(
            reader,
            error_new(PK_NOTICE,
                      "CounterPtr out of range for function %s: Actual=0x%" PRIx64
                      " Expected=[0x%" PRIx64 ", 0x%" PRIx64 ")",
                      probe->name, probe->address.value, start, start + result->counters_size));
    if (!probe->has_code)
        TRY(correlation_warn(
            reader, error_new(PK_NOTICE, "Could not find address of function %s", probe->name)));
    TRY(correlation_add(reader, (struct correlated_function){
                                    .key = scan->yaml ? 0 : own->keys.items[index],
                                    .hash = probe->hash.value,
                                    .counter_offset = probe->address.value - start,
                                    .counter_count = (uint32_t)probe->counter_count.value}));
    if (!scan->yaml && result->names.count < result->functions.count) {
        struct str name = own->names.items[index];
        TRY_ALLOC((name.data = arena_copy(&result->arena, name.data, name.size)) &&
                  vec_push(&result->names, name));
    }
    return NULL;
}

static pk_error *add_unit(void *context, size_t unit, unsigned worker)
{
    struct scan *scan = context;
    struct scan_worker *own = per_worker_at(&scan->workers, worker);
    static const char heading[] = "---\nProbes:\n";
    if (own->description.text.size && !scan->reader->result->functions.count)
        TRY(pk_output_write(scan->yaml, heading, strlen(heading)));
    for (size_t i = 0; i < own->probes.count; i++)
        TRY(add_probe(scan, own, i));
    return scan->yaml ? output_drain(scan->yaml, &own->description.text) : NULL;
}

/* Counters take eight bytes each, or one for coverage, where only timestamps leave gaps. */
static uint64_t unclaimed_counters(const struct correlation *result)
{
    uint64_t claimed = 0, offsets = 0;
    for (size_t i = 0; i < result->functions.count; i++) {
        claimed += result->functions.items[i].counter_count;
        offsets |= result->functions.items[i].counter_offset;
    }
    uint64_t size = result->counters_size, words = size / sizeof(uint64_t);
    bool is_aligned = offsets % sizeof(uint64_t) == 0;
    if (is_aligned && claimed <= words)
        return words - claimed;
    uint64_t padding = is_aligned ? (result->functions.count - 1) * (sizeof(uint64_t) - 1) : 0;
    return size - MIN(size, claimed + padding);
}

/* A missing .dwo file can be supplied. A function without any debug info has no name to be had. */
static pk_error *check_all_counters_are_claimed(const struct correlation_reader *reader)
{
    uint64_t unclaimed = unclaimed_counters(reader->result);
    for (size_t i = 0; unclaimed && i < reader->debug_info.units.count; i++) {
        const struct debug_unit *unit = &reader->debug_info.units.items[i];
        if (!unit->sections)
            return error_headline(error_new(PK_NOT_FOUND,
                                            "the counts of the functions in %s would be lost; put "
                                            "that file beside the program",
                                            unit->split_name),
                                  UNABLE_TO_CORRELATE);
    }
    if (!unclaimed || !reader->result->functions.count)
        return NULL;
    pk_error *warning = error_new(
        PK_NOTICE,
        "%" PRIu64
        " counters are of functions that its debug info does not describe, which get no profile",
        unclaimed);
    warning = error_remedy(
        warning, "build every instrumented file with -g -mllvm -profile-correlate=debug-info");
    return warn(reader->env, error_in_file(error_as_loss(warning), reader->result->path));
}

static void free_worker(struct scan_worker *worker)
{
    vec_free(&worker->probes);
    vec_free(&worker->names);
    vec_free(&worker->keys);
    probe_description_free(&worker->description);
}

pk_error *read_debug_probes(struct correlation_reader *reader, pk_output *yaml)
{
    TRY(debug_info_open(reader->env, &reader->debug_info, reader->object, (struct debug_files){0}));
    struct scan scan = {.reader = reader,
                        .counters = {reader->counters_address, reader->result->counters_size},
                        .yaml = yaml};
    TRY_ALLOC(per_worker_reserve(&scan.workers, reader->env));
    pk_error *error =
        parallel_pipeline(reader->env, reader->debug_info.units.count, scan_unit, add_unit, &scan);
    per_worker_free(&scan.workers, free_worker);
    TRY(error);
    TRY(check_all_counters_are_claimed(reader));
    TRY(correlation_finish(reader, yaml ? "debug info" : "correlated file"));
    return yaml ? pk_output_write(yaml, "...\n", strlen("...\n")) : NULL;
}
