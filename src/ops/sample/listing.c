#include "ops/sample/show.h"

#include "base/json.h"
#include "base/sort.h"
#include "formats/sample/render.h"
#include "model/sample/usage.h"

#include <inttypes.h>

struct listing_job {
    const pk_sample_profile *profile;
    const uint32_t *order;
    const size_t *cuts;
    pk_sample_listing listing;
};

struct lister {
    const struct str *names;
    struct buffer *to;
    struct json json;
    struct buffer stack;
    sample_records calls;
};

static void put_line(struct buffer *to, size_t indent, struct str text)
{
    buffer_repeat(to, ' ', indent);
    buffer_str(to, text);
}

static void start_location(struct buffer *to, size_t indent, sample_loc loc)
{
    buffer_repeat(to, ' ', indent);
    sample_render_loc(to, loc);
    buffer_str(to, STR(": "));
}

static void list_lines(struct lister *lister, const pk_sample_node *node, size_t indent)
{
    struct buffer *to = lister->to;
    bool started = false;
    for (size_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        bool vtables = record->kind == PK_SAMPLE_VTABLE && sample_vtables_start_in_body(node, i);
        if (!vtables && record->kind != PK_SAMPLE_LINE)
            continue;
        if (!started)
            put_line(to, indent, STR("Samples collected in the function's body {\n"));
        started = true;
        if (vtables) {
            sample_render_vtables(to, lister->names, node, record->loc, indent + 2, "vtables: ");
            continue;
        }
        start_location(to, indent + 2, record->loc);
        buffer_decimal(to, record->count);
        if (i + 1 < node->record_count && record[1].kind == PK_SAMPLE_CALL) {
            buffer_str(to, STR(", calls:"));
            sample_render_calls(to, lister->names, node, i, &lister->calls);
        }
        buffer_char(to, '\n');
    }
    put_line(to, indent,
             started ? STR("}\n") : STR("No samples collected in the function's body\n"));
}

static void list_as_text(struct lister *lister, const pk_sample_node *node, size_t indent)
{
    struct buffer *to = lister->to;
    size_t lines = 0;
    bool has_vtables = false;
    for (size_t i = 0; i < node->record_count; i++) {
        lines += node->records[i].kind == PK_SAMPLE_LINE;
        has_vtables |= node->records[i].kind == PK_SAMPLE_VTABLE;
    }
    if (node->checksum) {
        buffer_str(to, STR("CFG checksum "));
        buffer_decimal(to, node->checksum);
        buffer_char(to, '\n');
    }
    buffer_decimal(to, node->total);
    buffer_str(to, STR(", "));
    buffer_decimal(to, node->head);
    buffer_str(to, STR(", "));
    buffer_decimal(to, lines);
    buffer_str(to, STR(" sampled lines\n"));
    list_lines(lister, node, indent);
    if (!node->inlinee_count) {
        put_line(to, indent, STR("No inlined callsites in this function\n"));
        return;
    }
    put_line(to, indent, STR("Samples collected in inlined callsites {\n"));
    for (size_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        start_location(to, indent + 2, inlinee->site);
        buffer_str(to, STR("inlined callee: "));
        buffer_str(to, lister->names[inlinee->name]);
        buffer_str(to, STR(": "));
        list_as_text(lister, inlinee, indent + 4);
        if (has_vtables && (i + 1 == node->inlinee_count || inlinee[1].site != inlinee->site))
            sample_render_vtables(to, lister->names, node, inlinee->site, indent + 2, "vtables: ");
    }
    put_line(to, indent, STR("}\n"));
}

void sample_list_absent_function(struct buffer *to)
{
    buffer_str(to, STR("Function: : "));
    list_as_text(&(struct lister){.to = to}, &(pk_sample_node){0}, 0);
}

struct caller_search {
    const struct str *names;
    name_id wanted;
    struct buffer path, lines;
    VEC(struct keyed) found; /* the inverted total, and where the line starts */
};

static void free_caller_search(struct caller_search *search)
{
    buffer_free(&search->path);
    buffer_free(&search->lines);
    vec_free(&search->found);
}

static bool contains(const pk_sample_node *node, name_id name)
{
    for (size_t i = 0; i < node->inlinee_count; i++)
        if (contains(&node->inlinees[i], name))
            return true;
    return node->name == name;
}

static pk_error *find_callers(struct caller_search *search, const pk_sample_node *node)
{
    if (node->name == search->wanted) {
        TRY_ALLOC(vec_push(&search->found, (struct keyed){~node->total, search->lines.size}));
        buffer_str(&search->lines, buffer_text(&search->path));
        buffer_char(&search->lines, '\0');
    }
    for (size_t i = 0, above = search->path.size; i < node->inlinee_count; i++) {
        search->path.size = above;
        buffer_char(&search->path, ':');
        sample_render_loc(&search->path, node->inlinees[i].site);
        buffer_str(&search->path, STR(" @ "));
        buffer_str(&search->path, search->names[node->inlinees[i].name]);
        TRY(find_callers(search, &node->inlinees[i]));
    }
    return NULL;
}

pk_error *sample_list_callers(const pk_sample_profile *profile, name_id name, const char *asked_for,
                              struct buffer *to)
{
    SCOPED(free_caller_search) struct caller_search search = {profile->names, .wanted = name};
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct sample_function *function = &profile->functions.items[i];
        if (!contains(&function->node, name))
            continue;
        search.path.size = 0;
        sample_render_function_name(&search.path, profile->names, function);
        TRY(find_callers(&search, &function->node));
    }
    TRY_ALLOC(!search.path.failed && !search.lines.failed &&
              sort_keyed(search.found.items, search.found.count));
    if (search.found.count)
        buffer_printf(
            to, "Function: %s has no profile of its own. Its samples, by %s:\n", asked_for,
            profile->flags & PK_SAMPLE_CONTEXTS ? "calling context" : "where it is inlined");
    for (size_t i = 0; i < search.found.count; i++)
        buffer_printf(to, "  %" PRIu64 " in %s\n", ~search.found.items[i].key,
                      search.lines.data + search.found.items[i].value);
    return NULL;
}

static void start_json_location(struct json *json, sample_loc loc)
{
    json_object(json, NULL);
    json_u64(json, "line", sample_loc_line(loc));
    if (sample_loc_discriminator(loc))
        json_u64(json, "discriminator", sample_loc_discriminator(loc));
}

static void list_json_line(struct lister *lister, const pk_sample_node *node, size_t line)
{
    struct json *json = &lister->json;
    start_json_location(json, node->records[line].loc);
    json_u64(json, "samples", node->records[line].count);
    lister->to->failed |= !sample_calls_by_count(node, line, &lister->calls);
    if (lister->calls.count)
        json_array(json, "calls");
    for (size_t i = 0; i < lister->calls.count; i++) {
        json_object(json, NULL);
        json_str(json, "function", lister->names[lister->calls.items[i].name]);
        json_u64(json, "samples", lister->calls.items[i].count);
        json_end_object(json);
    }
    if (lister->calls.count)
        json_end_array(json);
    json_end_object(json);
}

static void list_as_json(struct lister *lister, const pk_sample_node *node, bool is_top)
{
    struct json *json = &lister->json;
    json_object(json, NULL);
    json_str(json, "name", lister->names[node->name]);
    json_u64(json, "total", node->total);
    if (is_top)
        json_u64(json, "head", node->head);
    bool has_lines = false;
    for (size_t i = 0; i < node->record_count; i++) {
        if (node->records[i].kind != PK_SAMPLE_LINE)
            continue;
        if (!has_lines)
            json_array(json, "body");
        has_lines = true;
        list_json_line(lister, node, i);
    }
    if (has_lines)
        json_end_array(json);
    if (node->inlinee_count)
        json_array(json, "callsites");
    for (size_t i = 0; i < node->inlinee_count; i++) {
        start_json_location(json, node->inlinees[i].site);
        json_array(json, "samples");
        list_as_json(lister, &node->inlinees[i], false);
        json_end_array(json);
        json_end_object(json);
    }
    if (node->inlinee_count)
        json_end_array(json);
    json_end_object(json);
}

/* A semicolon would split the frame, and a line break the stack. */
static void push_frame(struct lister *lister, name_id name)
{
    struct buffer *stack = &lister->stack;
    if (stack->size)
        buffer_char(stack, ';');
    size_t start = stack->size;
    buffer_str(stack, lister->names[name]);
    for (size_t i = start; i < stack->size; i++)
        if (stack->data[i] == ';' || stack->data[i] == '\n' || stack->data[i] == '\r')
            stack->data[i] = '_';
}

/* An inlinee that was copied to its function's own profile is counted there. */
static void list_as_stacks(struct lister *lister, const pk_sample_node *node)
{
    size_t above = lister->stack.size;
    push_frame(lister, node->name);
    uint64_t own = node->total;
    for (size_t i = 0; i < node->inlinee_count; i++)
        own -= MIN(own, node->inlinees[i].total);
    if (own) {
        buffer_str(lister->to, buffer_text(&lister->stack));
        buffer_char(lister->to, ' ');
        buffer_decimal(lister->to, own);
        buffer_char(lister->to, '\n');
    }
    for (size_t i = 0; i < node->inlinee_count; i++)
        if (!(node->inlinees[i].attributes & PK_SAMPLE_COPIED_TO_BASE))
            list_as_stacks(lister, &node->inlinees[i]);
    lister->stack.size = above;
}

static void list_function(struct lister *lister, const struct sample_function *function,
                          pk_sample_listing listing)
{
    if (listing == PK_SAMPLE_LIST_JSON) {
        list_as_json(lister, &function->node, true);
    } else if (listing == PK_SAMPLE_LIST_FOLDED) {
        lister->stack.size = 0;
        for (size_t i = 0; i + 1 < function->frame_count; i++)
            push_frame(lister, function->frames[i].name);
        list_as_stacks(lister, &function->node);
    } else {
        buffer_str(lister->to, STR("Function: "));
        sample_render_function_name(lister->to, lister->names, function);
        buffer_str(lister->to, STR(": "));
        list_as_text(lister, &function->node, 0);
    }
}

static pk_error *render_functions(void *context, size_t chunk, size_t next, unsigned worker,
                                  struct buffer *to)
{
    const struct listing_job *job = context;
    struct lister lister = {.names = job->profile->names,
                            .to = to,
                            .json = {.to = to, .depth = 1, .has_items = chunk > 0}};
    for (size_t i = job->cuts[chunk]; i < job->cuts[next]; i++)
        list_function(&lister, &job->profile->functions.items[job->order[i]], job->listing);
    to->failed |= lister.stack.failed;
    buffer_free(&lister.stack);
    vec_free(&lister.calls);
    return NULL;
}

pk_error *sample_list_functions(const pk_env *env, const pk_sample_profile *profile,
                                const uint32_t *order, size_t count, pk_sample_listing listing,
                                pk_output *output)
{
    SCOPED(sample_usage_free) struct sample_usage usage = {.with_sizes = true};
    AUTO_FREE sample_cuts cuts = {0};
    TRY(sample_find_usage(env, &profile->functions, 0, &usage));
    TRY(sample_cut_by_size(&usage, order, count, &cuts));
    struct listing_job job = {profile, order, cuts.items, listing};
    bool is_json = listing == PK_SAMPLE_LIST_JSON;
    if (is_json)
        TRY(pk_output_write(output, "[", 1));
    TRY(output_render(env, output, cuts.count - 1, 1, render_functions, &job));
    struct str end = count ? STR("\n]\n") : STR("]\n");
    return is_json ? pk_output_write(output, end.data, end.size) : NULL;
}
