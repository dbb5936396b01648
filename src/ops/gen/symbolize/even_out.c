#include "ops/gen/symbolize/even_out.h"

/* A trace that starts at a call leaves its line below the call. */
static void raise_lines_to_calls(pk_sample_node *node)
{
    struct sample_record *line = NULL;
    uint64_t calls = 0;
    for (size_t i = 0; i < node->record_count; i++) {
        struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_LINE) {
            line = record;
            calls = 0;
        } else if (record->kind == PK_SAMPLE_CALL && line) {
            calls = saturating_add(calls, record->count);
            line->count = MAX(line->count, calls);
        }
    }
}

static void total_from_lines(pk_sample_node *node)
{
    node->total = 0;
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            node->total = saturating_add(node->total, node->records[i].count);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        total_from_lines(&node->inlinees[i]);
        node->total = saturating_add(node->total, node->inlinees[i].total);
    }
}

void even_out(const pk_gen_options *options, bool has_contexts, pk_sample_node *node)
{
    /* The order is llvm-profgen's. */
    if (options->totals_from_lines && has_contexts)
        total_from_lines(node);
    raise_lines_to_calls(node);
    if (options->totals_from_lines && !has_contexts)
        total_from_lines(node);
}
