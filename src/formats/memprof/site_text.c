#include "formats/memprof/site_text.h"

enum { ITEMS_PER_CHUNK = 128 };

void memprof_put_summary(const struct memprof_summary *summary, struct buffer *to)
{
    static const char *const labels[MEMPROF_SUMMARY_FIELDS] = {"Total contexts",
                                                               "Total cold contexts",
                                                               "Total hot contexts",
                                                               "Maximum cold context total size",
                                                               "Maximum warm context total size",
                                                               "Maximum hot context total size"};
    buffer_c_str(to, "---\n# MemProfSummary:\n");
    for (size_t i = 0; i < MEMPROF_SUMMARY_FIELDS; i++) {
        buffer_printf(to, "#   %s: ", labels[i]);
        buffer_decimal(to, summary->fields[i]);
        buffer_char(to, '\n');
    }
}

void site_text_stack(const struct site_text *text, uint32_t stack, struct str lead,
                     struct buffer *to)
{
    struct memprof_stack frames = text->profile->stacks.all.items[stack];
    for (size_t i = 0; i < frames.depth; i++) {
        const size_t *start = &text->frame_starts[frames.frames[i]];
        buffer_str(to, lead);
        buffer_bytes(to, text->frames.data + start[0], start[1] - start[0]);
    }
}

/* The items are each function's heading, allocations and calls, so a large one is split up too. */
static size_t first_item(const struct memprof_sites *sites, size_t function)
{
    return function + sites->contexts.starts[function] + sites->calls.starts[function];
}

static uint32_t function_of_item(const struct site_text *text, size_t item)
{
    size_t low = 0;
    for (size_t high = memprof_function_count(text->profile); high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(first_item(&text->sites, middle) <= item ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

static void put_site(const struct site_text *text, uint32_t function, size_t site,
                     struct buffer *to)
{
    const struct distribution *contexts = &text->sites.contexts;
    const struct distribution *calls = &text->sites.calls;
    size_t context_count = contexts->starts[function + 1] - contexts->starts[function];
    if (site < context_count) {
        if (site == 0)
            buffer_c_str(to, "    AllocSites:\n");
        text->context(text, contexts->items[contexts->starts[function] + site], to);
    } else {
        if (site == context_count)
            buffer_c_str(to, "    CallSites:\n");
        text->call(text, calls->items[calls->starts[function] + site - context_count], to);
    }
}

static pk_error *put_items(void *context, size_t begin, size_t end, unsigned worker,
                           struct buffer *to)
{
    const struct site_text *text = context;
    uint32_t function = function_of_item(text, begin);
    for (size_t item = begin; item < end; item++) {
        function += item == first_item(&text->sites, function + 1);
        size_t first = first_item(&text->sites, function);
        if (item == first)
            text->function(text, function, to);
        else
            put_site(text, function, item - first - 1, to);
    }
    return NULL;
}

static pk_error *prepare(struct site_text *text)
{
    size_t count = text->profile->stacks.frames.count;
    TRY_ALLOC(text->frame_starts = NEW_ARRAY(size_t, count + 1));
    text->frame_starts[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        text->frame(text, i, &text->frames);
        text->frame_starts[i + 1] = text->frames.size;
    }
    TRY(buffer_check(&text->frames));
    return memprof_sites_group(text->profile, &text->sites);
}

pk_error *site_text_write(const pk_env *env, struct site_text *text, pk_output *output)
{
    pk_error *error = prepare(text);
    if (!error) {
        size_t count = first_item(&text->sites, memprof_function_count(text->profile));
        error = output_render(env, output, count, ITEMS_PER_CHUNK, put_items, text);
    }
    memprof_sites_free(&text->sites);
    buffer_free(&text->frames);
    free(text->frame_starts);
    return error;
}
