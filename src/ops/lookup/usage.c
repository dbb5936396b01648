/* Which of a module's records a consumer has applied. */
#include "base/u64_map.h"
#include "ops/lookup/sample_module.h"

struct pk_usage {
    const pk_sample_module *module;
    struct u64_map used; /* by the address of the record */
};

pk_error *pk_usage_new(const pk_sample_module *module, pk_usage **usage)
{
    TRY_ALLOC(*usage = NEW_ZEROED(pk_usage, 1));
    (*usage)->module = module;
    return NULL;
}

void pk_usage_free(pk_usage *usage)
{
    if (usage)
        u64_map_free(&usage->used);
    free(usage);
}

pk_error *pk_usage_mark(pk_usage *usage, const pk_sample_node *node, pk_sample_location location)
{
    const struct sample_record *line = line_at(node, location);
    if (line)
        TRY_ALLOC(u64_map_insert(&usage->used, (uintptr_t)line, 0));
    return NULL;
}

static void add_usage(const pk_usage *usage, const pk_sample_node *node, pk_usage_report *report)
{
    for (size_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind != PK_SAMPLE_LINE)
            continue;
        report->records++;
        report->samples = saturating_add(report->samples, record->count);
        if (u64_map_find(&usage->used, (uintptr_t)record)) {
            report->used_records++;
            report->used_samples = saturating_add(report->used_samples, record->count);
        }
    }
    for (size_t i = 0; i < node->inlinee_count; i++)
        if (pk_sample_is_hot(usage->module, &node->inlinees[i]))
            add_usage(usage, &node->inlinees[i], report);
}

pk_usage_report pk_usage_of(const pk_usage *usage, const pk_sample_node *function)
{
    pk_usage_report report = {0};
    if (function)
        add_usage(usage, function, &report);
    return report;
}
