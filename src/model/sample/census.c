#include "model/sample/settle.h"

struct census_job {
    const sample_functions *functions;
    struct sample_census *census;
};

/* Reading first keeps the cache line shared between the cores. */
static void raise_flag(atomic_bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}

static void note_widths(struct sample_census *census, sample_loc loc, atomic_bool *wide_line)
{
    if (UNLIKELY(sample_loc_line(loc) > SAMPLE_MAX_LINE))
        raise_flag(wide_line);
    if (UNLIKELY(sample_loc_discriminator(loc) > UINT16_MAX))
        raise_flag(&census->wide_discriminators);
}

static void count_node(struct sample_census *census, const pk_sample_node *node)
{
    raise_flag(&census->names[node->name]);
    note_widths(census, node->site, &census->wide_call_sites);
    if (node->attributes)
        raise_flag(&census->attributes);
    for (size_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (LIKELY(record->kind == PK_SAMPLE_LINE)) {
            note_widths(census, record->loc, &census->wide_lines);
            continue;
        }
        if (record->kind == PK_SAMPLE_VTABLE)
            raise_flag(&census->vtables);
        if (record->kind == PK_SAMPLE_CALL || census->with_vtables)
            raise_flag(&census->names[record->name]);
    }
    for (size_t i = 0; i < node->inlinee_count; i++)
        count_node(census, &node->inlinees[i]);
}

static pk_error *count_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct census_job *job = context;
    for (size_t i = begin; i < end; i++) {
        const struct sample_function *function = &job->functions->items[i];
        count_node(job->census, &function->node);
        for (size_t j = 0; j < function->frame_count; j++) {
            raise_flag(&job->census->names[function->frames[j].name]);
            note_widths(job->census, function->frames[j].site, &job->census->wide_lines);
        }
    }
    return NULL;
}

pk_error *sample_take_census(const pk_env *env, const sample_functions *functions,
                             size_t name_count, struct sample_census *census)
{
    TRY_ALLOC(census->names = NEW_ZEROED(atomic_bool, name_count));
    struct census_job job = {functions, census};
    return parallel_ranges(env, functions->count, SAMPLE_GRAIN, count_functions, &job);
}
