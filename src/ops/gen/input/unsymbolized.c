#include "ops/gen/input/unsymbolized.h"

#include "base/output.h"
#include "formats/perf/script_line.h"
#include "formats/perf/unsymbolized.h"
#include "ops/gen/input/checks.h"

#include <inttypes.h>

/* How the text spells an address outside the binary. */
enum { OUTSIDE_ADDRESS = 1 };

static uint64_t base_address(const struct counting *counting)
{
    if (counting->options->absolute_addresses)
        return 0;
    return counting->options->offsets_from_start ? counting->binary->first_page
                                                 : counting->binary->first_code_page;
}

struct count_reading {
    const struct counting *counting;
    uint64_t weight;
    bool has_contexts;
    struct counts *counts; /* where the current block goes */
    uint32_t owner;
    struct fit fit;
};

/* The next of "A @ B @ C". */
static struct str take_frame(struct str *context)
{
    const char *gap = os_memmem(context->data, context->size, " @ ", 3);
    struct str frame = gap ? str_before(*context, (size_t)(gap - context->data)) : *context;
    *context = str_from(*context, gap ? frame.size + 3 : frame.size);
    return str_trim(frame);
}

static pk_error *bad_frame(struct str frame, const char *expected)
{
    return error_remedy(error_new(PK_MALFORMED, "expected %s in the context, not '%.*s'", expected,
                                  STR_EXCERPT(frame)),
                        "use the same " SETTING(ignore_probes) " as when the file was written");
}

static pk_error *read_stack(struct count_reading *job, struct str context)
{
    const struct counting *counting = job->counting;
    job->counts = &counting->counts->by_stack;
    for (job->owner = EMPTY_PATH; context.size;) {
        struct str frame = take_frame(&context), rest = frame;
        uint64_t offset;
        if (!str_skip(&rest, STR("0x")) || !take_hex(&rest, &offset) || rest.size)
            return bad_frame(frame, "an address");
        code_pos call = code_instruction(&counting->binary->code, offset + base_address(counting));
        if (call)
            TRY(paths_extend(&counting->counts->stacks, &job->owner, call));
        else
            job->owner = EMPTY_PATH;
    }
    return NULL;
}

/* Takes ":LINE" or ":LINE.DISCRIMINATOR" from the end of a frame. */
static bool take_site(struct str *frame, sample_loc *site)
{
    size_t colon = str_find_last(*frame, ':');
    struct str rest = str_from(*frame, MIN(colon + 1, frame->size));
    uint64_t line, discriminator = 0;
    if (!str_take_u64(&rest, &line) || line > UINT32_MAX ||
        (rest.size && !(str_skip(&rest, STR(".")) && str_to_u64(rest, &discriminator))) ||
        discriminator > UINT32_MAX)
        return false;
    *site = sample_loc_of((uint32_t)line, (uint32_t)discriminator);
    *frame = str_before(*frame, colon);
    return true;
}

static pk_error *read_context(struct count_reading *job, struct str context)
{
    const struct counting *counting = job->counting;
    job->counts = &counting->counts->by_context;
    job->owner = ROOT_CONTEXT;
    for (sample_loc site = 0, next_site = 0; context.size; site = next_site) {
        struct str frame = take_frame(&context);
        if ((!take_site(&frame, &next_site) && context.size) || !frame.size)
            return bad_frame(frame, "FUNCTION:LINE");
        name_id name;
        TRY(name_pool_intern(counting->names, 0, frame, &name));
        TRY(context_descend(&counting->counts->tree, &job->owner, site, name));
    }
    TRY_ALLOC(vec_push(&counting->counts->given_contexts, job->owner));
    return NULL;
}

static pk_error *start_block(void *context, struct str text)
{
    struct count_reading *job = context;
    job->has_contexts |= text.data != NULL;
    return !text.size || job->counting->binary->has_probes ? read_stack(job, text)
                                                           : read_context(job, text);
}

static pk_error *add_count(void *context, bool is_branch, struct address_count found)
{
    struct count_reading *job = context;
    const struct code *code = &job->counting->binary->code;
    uint64_t base = base_address(job->counting);
    struct count count = {job->owner, .count = saturating_mul(found.count, job->weight)};
    if (is_branch) {
        fit_test_branch(&job->fit, code, found.from + base, found.to + base);
        count.from = code_instruction(code, found.from + base);
        count.to = code_instruction(code, found.to + base);
        if (count.to)
            TRY_ALLOC(vec_push(&job->counts->branches, count));
        return NULL;
    }
    count.from = code_from(code, saturating_add(found.from, base));
    count.to = code_from(code, saturating_add(found.to, base + 1)) - 1;
    if (count.from <= count.to)
        TRY_ALLOC(vec_push(&job->counts->ranges, count));
    return NULL;
}

pk_error *unsymbolized_read(const struct counting *counting, struct input_file *file,
                            uint64_t weight, bool *has_contexts)
{
    struct str text;
    TRY(input_file_view_all(counting->env, file, &text));
    struct count_reading job = {.counting = counting, .weight = weight};
    const struct unsymbolized_visitor visitor = {start_block, add_count, &job};
    TRY(error_in_file(unsymbolized_parse(text, &visitor), file->path));
    *has_contexts = job.has_contexts;
    return check_fit(counting, job.fit, file->path);
}

struct count_writing {
    const struct counting *counting;
    const struct counts *counts;
    bool has_contexts;
    VEC(uint32_t) owners;
    struct str *labels; /* by owner */
    struct str *names;
    struct arena arena;
};

static void free_writing(struct count_writing *job)
{
    free(job->owners.items);
    free(job->labels);
    free(job->names);
    arena_free(&job->arena);
}

static uint64_t written_address(const struct counting *counting, code_pos pos)
{
    return (pos ? code_address(&counting->binary->code, pos) : OUTSIDE_ADDRESS) -
           base_address(counting);
}

static pk_error *render_stack(const struct counting *counting, path_id stack, struct buffer *to)
{
    AUTO_FREE path_items calls = {0};
    TRY(paths_items(&counting->counts->stacks, stack, &calls));
    for (size_t i = 0; i < calls.count; i++)
        buffer_printf(to, "%s0x%" PRIx64, i ? " @ " : "",
                      written_address(counting, calls.items[i]));
    return buffer_check(to);
}

static pk_error *render_context(const struct count_writing *job, context_id context,
                                struct buffer *to)
{
    const struct counting *counting = job->counting;
    AUTO_FREE context_frames frames = {0};
    TRY(context_to_frames(&counting->counts->tree, context, &frames));
    struct sample_function function = {.frames = frames.items,
                                       .frame_count = (uint32_t)frames.count};
    function.node.name = counting->counts->tree.nodes.items[context].name;
    if (frames.count)
        sample_render_function_name(to, job->names, &function);
    return buffer_check(to);
}

static pk_error *list_owners(struct count_writing *job, size_t owner_count)
{
    const struct counting *counting = job->counting;
    SCOPED(buffer_free) struct buffer label = {0};
    TRY_ALLOC(job->labels = NEW_ZEROED(struct str, owner_count));
    for (uint32_t owner = 0; owner < owner_count; owner++) {
        if (job->has_contexts && !counts_of_owner(&job->counts->ranges, owner).count &&
            !counts_of_owner(&job->counts->branches, owner).count)
            continue;
        label.size = 0;
        TRY(job->counts == &counting->counts->by_stack ? render_stack(counting, owner, &label)
                                                       : render_context(job, owner, &label));
        job->labels[owner].size = label.size;
        TRY_ALLOC(job->labels[owner].data =
                      arena_string(&job->arena, buffer_text(&label).data, label.size));
        TRY_ALLOC(vec_push(&job->owners, owner));
    }
    return sort_by_text(counting->env, job->owners.items, job->owners.count, job->labels);
}

static pk_error *render_blocks(void *context, size_t begin, size_t end, unsigned worker,
                               struct buffer *to)
{
    const struct count_writing *job = context;
    AUTO_FREE VEC(struct address_count) counts = {0};
    for (size_t i = begin; i < end; i++) {
        uint32_t owner = job->owners.items[i];
        if (job->has_contexts)
            buffer_printf(to, "[%.*s]\n", STR_ARG(job->labels[owner]));
        for (int is_branch = 0; is_branch < 2; is_branch++) {
            struct count_slice own =
                counts_of_owner(is_branch ? &job->counts->branches : &job->counts->ranges, owner);
            TRY_ALLOC(vec_reserve(&counts, own.count));
            for (size_t j = 0; j < own.count; j++)
                counts.items[j] = (struct address_count){
                    written_address(job->counting, own.items[j].from),
                    written_address(job->counting, own.items[j].to), own.items[j].count};
            unsymbolized_render(to, job->has_contexts, is_branch, counts.items, own.count);
        }
    }
    return NULL;
}

pk_error *unsymbolized_write(const struct counting *counting, pk_output *output)
{
    SCOPED(free_writing)
    struct count_writing job = {counting, &counting->counts->by_stack,
                                .has_contexts = counting->report->mode == PK_GEN_CONTEXTS};
    size_t owner_count = job.has_contexts ? paths_count(&counting->counts->stacks) : 1;
    if (job.has_contexts && !counting->binary->has_probes) {
        size_t name_count;
        TRY(name_pool_take(counting->names, &job.arena, &job.names, &name_count));
        job.counts = &counting->counts->by_context;
        owner_count = counting->counts->tree.nodes.count;
    }
    TRY(list_owners(&job, owner_count));
    return output_render(counting->env, output, job.owners.count, SAMPLE_GRAIN, render_blocks,
                         &job);
}
