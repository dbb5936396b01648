/* The functions that a program's debug info has probes for. */
#include "base/md5.h"
#include "base/output.h"
#include "base/parallel.h"
#include "formats/correlate/probe.h"
#include "formats/correlate/reader.h"

#include <inttypes.h>

struct scan_worker {
    _Alignas(64) counter_probes probes;
    struct buffer text;
};

struct scan {
    struct correlation_reader *reader;
    struct counters_section counters;
    pk_output *yaml;
    struct scan_worker workers[MAX_WORKERS];
};

static pk_error *scan_unit(void *context, size_t unit, unsigned worker)
{
    struct scan *scan = context;
    struct debug_info *info = &scan->reader->debug_info;
    struct scan_worker *own = &scan->workers[worker];
    TRY(find_counter_probes(info, worker, unit, &own->probes));
    if (!scan->yaml || !own->probes.count)
        return NULL;
    return describe_counter_probes(info, unit, &own->probes, scan->counters, &own->text);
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

static pk_error *add_probe(struct scan *scan, const struct counter_probe *probe)
{
    struct correlation_reader *reader = scan->reader;
    struct correlation *result = reader->result;
    if (!probe->has_code && !probe->address.is_set)
        return NULL; /* the linker dropped it */
    if (!counter_probe_is_complete(probe))
        return correlation_warn(reader, incomplete(probe));
    uint64_t start = reader->counters_address;
    if (!counter_probe_lies_in(probe, scan->counters))
        return correlation_warn(
            reader,
            error_new(PK_NOTICE,
                      "CounterPtr out of range for function %s: Actual=0x%" PRIx64
                      " Expected=[0x%" PRIx64 ", 0x%" PRIx64 ")",
                      probe->name, probe->address.value, start, start + result->counters_size));
    if (!probe->has_code)
        TRY(correlation_warn(
            reader, error_new(PK_NOTICE, "Could not find address of function %s", probe->name)));
    TRY(correlation_add(reader, (struct correlated_function){
                                    .hash = probe->hash.value,
                                    .counter_offset = probe->address.value - start,
                                    .counter_count = (uint32_t)probe->counter_count.value}));
    if (!scan->yaml && result->names.count < result->functions.count) {
        struct str name = str_of(probe->name);
        TRY_ALLOC((name.data = arena_copy(&result->arena, name.data, name.size)) &&
                  vec_push(&result->names, name));
    }
    return NULL;
}

static pk_error *add_unit(void *context, size_t unit, unsigned worker)
{
    struct scan *scan = context;
    struct scan_worker *own = &scan->workers[worker];
    static const char heading[] = "---\nProbes:\n";
    if (own->text.size && !scan->reader->result->functions.count)
        TRY(pk_output_write(scan->yaml, heading, strlen(heading)));
    for (size_t i = 0; i < own->probes.count; i++)
        TRY(add_probe(scan, &own->probes.items[i]));
    return scan->yaml ? output_drain(scan->yaml, &own->text) : NULL;
}

static pk_error *set_keys(struct correlation *result)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, result->names.count);
    TRY_ALLOC(keys);
    md5_keys(result->names.items, result->names.count, keys);
    for (size_t i = 0; i < result->names.count; i++)
        result->functions.items[i].key = keys[i];
    return NULL;
}

/* A missing .dwo file matters only if some counters, of one byte or eight, have no function. */
static pk_error *check_no_unit_is_missed(const struct correlation_reader *reader)
{
    const struct correlation *result = reader->result;
    uint64_t counters = 0;
    for (size_t i = 0; i < result->functions.count; i++)
        counters += result->functions.items[i].counter_count;
    if (counters == result->counters_size || counters * sizeof(uint64_t) == result->counters_size)
        return NULL;
    for (size_t i = 0; i < reader->debug_info.units.count; i++) {
        const struct debug_unit *unit = &reader->debug_info.units.items[i];
        if (!unit->sections)
            return error_headline(error_new(PK_NOT_FOUND,
                                            "the counts of the functions in %s would be lost; put "
                                            "that file beside the program",
                                            unit->split_name),
                                  UNABLE_TO_CORRELATE);
    }
    return NULL;
}

pk_error *read_debug_probes(struct correlation_reader *reader, pk_output *yaml)
{
    TRY(debug_info_open(reader->env, &reader->debug_info, &reader->object,
                        (struct debug_files){0}));
    struct scan scan = {.reader = reader,
                        .counters = {reader->counters_address, reader->result->counters_size},
                        .yaml = yaml};
    pk_error *error =
        parallel_pipeline(reader->env, reader->debug_info.units.count, scan_unit, add_unit, &scan);
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        vec_free(&scan.workers[i].probes);
        buffer_free(&scan.workers[i].text);
    }
    TRY(error);
    TRY(check_no_unit_is_missed(reader));
    TRY(correlation_finish(reader, yaml ? "debug info" : "correlated file"));
    return yaml ? pk_output_write(yaml, "...\n", strlen("...\n")) : set_keys(reader->result);
}
