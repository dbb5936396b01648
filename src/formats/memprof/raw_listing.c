#include "formats/memprof/listing.h"
#include "formats/memprof/site_text.h"

#include <inttypes.h>

static void put_number(struct buffer *to, const char *before, uint64_t value)
{
    buffer_c_str(to, before);
    buffer_decimal(to, value);
}

static void put_frame(const struct site_text *text, uint32_t index, struct buffer *to)
{
    const struct raw_details *details = text->user;
    const struct memprof_frame *frame = &text->profile->stacks.frames.items[index];
    put_number(to, "      -\n        Function: ", frame->function);
    buffer_c_str(to, "\n        SymbolName: ");
    buffer_str(to, details->frame_names.items[index]);
    put_number(to, "\n        LineOffset: ", frame->line_offset);
    put_number(to, "\n        Column: ", frame->column);
    put_number(to, "\n        Inline: ", frame->is_inline);
    buffer_char(to, '\n');
}

static void put_function(const struct site_text *text, uint32_t function, struct buffer *to)
{
    put_number(to, "  -\n    FunctionGUID: ", memprof_function_key(text->profile, function));
    buffer_char(to, '\n');
}

static void put_context(const struct site_text *text, uint32_t context, struct buffer *to)
{
    const struct raw_details *details = text->user;
    buffer_c_str(to, "    -\n      Callstack:\n");
    site_text_stack(text, text->profile->context_stacks.items[context], STR(""), to);
    buffer_c_str(to, "      MemInfoBlock:");
    struct memprof_block block;
    memprof_stats(text->profile, context, &block);
    for (enum memprof_field field = 0; field < MEMPROF_FIELD_COUNT; field++) {
        buffer_c_str(to, "\n        ");
        buffer_str(to, memprof_fields[field].name);
        put_number(to, ": ", memprof_get(&block, field));
    }
    for (size_t i = 0; i < memprof_get(&block, MEMPROF_HISTOGRAM_SIZE); i++)
        put_number(to, i ? " " : "\n        AccessHistogramValues: ",
                   details->histograms.items[context][i]);
    buffer_char(to, '\n');
}

static void put_call(const struct site_text *text, uint32_t call, struct buffer *to)
{
    site_text_stack(text, text->profile->calls.items[call].stack, STR("    -\n"), to);
}

/* They are numbered before all others. */
static size_t allocating_functions(const struct memprof *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->allocations.count; i++)
        count = MAX(count, profile->allocations.items[i].function + 1);
    return count;
}

static void put_segment(const struct raw_segment *segment, struct buffer *to)
{
    buffer_printf(to, "  -\n    BuildId: %s", segment->build_id.size ? "" : "<None>");
    buffer_hex(to, segment->build_id.data, segment->build_id.size);
    buffer_printf(to,
                  "\n    Start: 0x%" PRIX64 "\n    End: 0x%" PRIX64 "\n    Offset: 0x%" PRIX64 "\n",
                  segment->start, segment->end, segment->offset);
}

pk_error *memprof_write_raw_listing(const pk_env *env, const struct memprof *profile,
                                    const struct memprof_summary *summary,
                                    const struct raw_memprof *raw,
                                    const struct raw_details *details, pk_output *output)
{
    SCOPED(buffer_free) struct buffer head = {0};
    memprof_put_summary(summary, &head);
    put_number(&head, "MemprofProfile:\n  Summary:\n    Version: ", raw->version);
    put_number(&head, "\n    NumSegments: ", raw->segments.count);
    put_number(&head, "\n    NumMibInfo: ", profile->allocations.count);
    put_number(&head, "\n    NumAllocFunctions: ", allocating_functions(profile));
    put_number(&head, "\n    NumStackOffsets: ", details->stack_count);
    buffer_c_str(&head, "\n  Segments:\n");
    for (size_t i = 0; i < raw->segments.count; i++)
        put_segment(&raw->segments.items[i], &head);
    buffer_c_str(&head, "  Records:\n");
    TRY(output_drain(output, &head));
    struct site_text text = {.profile = profile,
                             .frame = put_frame,
                             .function = put_function,
                             .context = put_context,
                             .call = put_call,
                             .user = details};
    return site_text_write(env, &text, output);
}
