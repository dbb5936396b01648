/* The samples of each context by DWARF line, from its counts by address. */
#include "ops/gen/contexts/contexts.h"
#include "ops/gen/symbolize/even_out.h"

/* Calls that make a context exist, which tasks cannot do while others read the tree. */
struct late_entry {
    context_id caller;
    name_id callee;
    sample_loc site;
    uint64_t count;
};

struct first_line {
    sample_loc loc;
    uint64_t count;
};
#define NO_LINE ((struct first_line){UINT64_MAX, 0})

struct line_worker {
    struct run_counts runs;
    struct line_cursor cursor;
    sample_records records;
    VEC(struct late_entry) late;
};

struct line_filling {
    struct contexts *contexts;
    PER_WORKER(struct line_worker) workers;
    struct first_line *first_lines; /* for each context */
};

static void free_worker(struct line_worker *own)
{
    run_counts_free(&own->runs);
    free(own->records.items);
    free(own->late.items);
}

static void free_filling(struct line_filling *job)
{
    per_worker_free(&job->workers, free_worker);
    free(job->first_lines);
}

static int compare_lines(const void *left, const void *right)
{
    const struct sample_record *a = left, *b = right;
    return a->loc != b->loc ? COMPARE(a->loc, b->loc) : COMPARE(b->count, a->count);
}

/* A line ran as often as its hottest instruction, and the total adds up all instructions. */
static pk_error *list_lines(const struct contexts *contexts, struct line_worker *own,
                            uint64_t *total)
{
    const struct binary *binary = contexts->binary;
    sample_records *lines = &own->records;
    for (size_t i = 0; i + 1 < own->runs.steps.count; i++) {
        const struct run_step *step = &own->runs.steps.items[i];
        const struct place *listed = NULL;
        code_pos end = step->count ? step[1].start : step->start;
        for (code_pos pos = code_align(&binary->code, step->start, end); pos < end;
             pos = code_next(&binary->code, pos, end)) {
            line_cursor_move(contexts->locator, &own->cursor, pos);
            if (!own->cursor.fragment)
                continue;
            *total = saturating_add(*total, step->count);
            if (own->cursor.place == listed)
                continue;
            listed = own->cursor.place;
            uint64_t runs = saturating_mul(step->count, duplication_factor(binary, listed->loc));
            TRY_ALLOC(vec_push(lines, (struct sample_record){.loc = base_loc(binary, listed->loc),
                                                             .count = runs}));
        }
    }
    if (lines->count > 1)
        qsort(lines->items, lines->count, sizeof *lines->items, compare_lines);
    for (size_t i = 1; i < lines->count; i++)
        if (lines->items[i].loc == lines->items[i - 1].loc)
            lines->items[i].count = 0;
    return NULL;
}

/*
 * Only its caller's task writes a context's head count. The callee's context keeps the call's whole
 * discriminator, as it does in llvm-profgen.
 */
static pk_error *count_call(const struct line_filling *job, unsigned worker,
                            const struct count *branch)
{
    struct contexts *contexts = job->contexts;
    struct line_worker *own = per_worker_at(&job->workers, worker);
    struct late_entry entry = {branch->owner, .count = branch->count};
    TRY(locator_callee(contexts->locator, worker, branch->to, &entry.callee));
    if (entry.callee == NO_NAME)
        return NULL;
    line_cursor_move(contexts->locator, &own->cursor, entry.caller ? branch->from : NOT_CODE);
    if (own->cursor.fragment) {
        entry.site = own->cursor.place->loc;
        TRY(records_add_call(&own->records, base_loc(contexts->binary, entry.site), entry.callee,
                             entry.count, 0));
    }
    context_id callee = context_find(contexts->tree, entry.caller, entry.site, entry.callee);
    uint64_t *head = &contexts->samples.items[callee].node.head;
    if (callee && entry.count)
        *head = saturating_add(*head, entry.count);
    else
        TRY_ALLOC(vec_push(&own->late, entry));
    return NULL;
}

static bool starts_in_inlined_call(const struct contexts *contexts, struct line_cursor *cursor,
                                   struct count_slice counts)
{
    for (size_t i = 0; i < counts.count; i++) {
        line_cursor_move(contexts->locator, cursor, counts.items[i].from);
        if (cursor->fragment && cursor->place->scope)
            return true;
    }
    return false;
}

static pk_error *fill_body(const struct line_filling *job, unsigned worker,
                           struct context_samples *samples, struct count_slice ranges,
                           struct count_slice branches)
{
    const struct contexts *contexts = job->contexts;
    struct line_worker *own = per_worker_at(&job->workers, worker);
    samples->exists = true;
    if (!contexts->counts->given_contexts.count &&
        (starts_in_inlined_call(contexts, &own->cursor, ranges) ||
         starts_in_inlined_call(contexts, &own->cursor, branches)))
        samples->node.attributes |= PK_SAMPLE_WAS_INLINED;
    TRY(run_counts_of(&own->runs, ranges));
    return list_lines(contexts, own, &samples->node.total);
}

static pk_error *fill_bodies(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct line_filling *job = context;
    struct contexts *contexts = job->contexts;
    sample_records *records = &per_worker_at(&job->workers, worker)->records;
    struct count_slice all_ranges =
        counts_from_owner(&contexts->counts->by_context.ranges, (context_id)begin);
    struct count_slice all_branches =
        counts_from_owner(&contexts->counts->by_context.branches, (context_id)begin);
    for (context_id i = (context_id)begin; i < end; i++) {
        struct count_slice ranges = counts_take_owner(&all_ranges, i);
        struct count_slice branches = counts_take_owner(&all_branches, i);
        struct context_samples *samples = &contexts->samples.items[i];
        records->count = 0;
        if (i != ROOT_CONTEXT && (ranges.count || branches.count))
            TRY(fill_body(job, worker, samples, ranges, branches));
        for (size_t j = 0; j < branches.count; j++)
            TRY(count_call(job, worker, &branches.items[j]));
        TRY(context_add_records(sample_work_of(contexts->profile, worker), samples, records));
        job->first_lines[i] = records->count
                                  ? (struct first_line){records->items->loc, records->items->count}
                                  : NO_LINE;
    }
    return NULL;
}

static pk_error *add_late_entries(struct line_filling *job)
{
    struct contexts *contexts = job->contexts;
    size_t old_count = contexts->samples.count;
    FOR_EACH_WORKER (own, &job->workers) {
        for (size_t j = 0; j < own->late.count; j++) {
            struct late_entry entry = own->late.items[j];
            struct context_samples *samples;
            TRY(context_descend(contexts->tree, &entry.caller, entry.site, entry.callee));
            TRY(context_touch(contexts, entry.caller, &samples));
            samples->node.head = saturating_add(samples->node.head, entry.count);
        }
    }
    struct first_line *grown = mem_resize(job->first_lines, contexts->samples.count, sizeof *grown);
    TRY_ALLOC(grown);
    for (job->first_lines = grown; old_count < contexts->samples.count; old_count++)
        grown[old_count] = NO_LINE;
    return NULL;
}

/*
 * No branch leads into an inlined call, so its first line tells how often its caller made it. That
 * may in turn be the caller's first line. Each first line is replaced by that call, or by NO_LINE.
 */
static void infer_entries(const struct line_filling *job)
{
    const struct contexts *contexts = job->contexts;
    for (context_id i = (context_id)contexts->samples.count; --i;) {
        struct context_samples *callee = &contexts->samples.items[i];
        const struct context_node *node = &contexts->tree->nodes.items[i];
        struct first_line *line = &job->first_lines[i];
        callee->exists |= callee->node.head != 0;
        if (!callee->exists || callee->node.head || node->parent == ROOT_CONTEXT) {
            *line = NO_LINE;
            continue;
        }
        /* As in llvm-profgen, a callee with samples, or with no line at all, was entered once. */
        uint64_t count = line->count;
        if (!count && (callee->node.total || line->loc == NO_LINE.loc))
            count = 1;
        *line = (struct first_line){node->site, count};
        struct context_samples *caller = &contexts->samples.items[node->parent];
        struct first_line *first = &job->first_lines[node->parent];
        caller->exists = true;
        caller->node.total = saturating_add(caller->node.total, count);
        if (node->site <= first->loc)
            *first = (struct first_line){
                node->site, saturating_add(count, node->site == first->loc ? first->count : 0)};
    }
}

static pk_error *add_inferred_calls(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct line_filling *job = context;
    const struct contexts *contexts = job->contexts;
    const struct context_node *nodes = contexts->tree->nodes.items;
    sample_records *records = &per_worker_at(&job->workers, worker)->records;
    for (size_t i = MAX(begin, 1); i < end; i++) {
        records->count = 0;
        for (context_id child = nodes[i].first_child; child; child = nodes[child].next) {
            struct first_line call = job->first_lines[child];
            if (call.loc != NO_LINE.loc)
                TRY(records_add_call(records, call.loc, nodes[child].name, call.count, call.count));
        }
        TRY(context_add_records(sample_work_of(contexts->profile, worker),
                                &contexts->samples.items[i], records));
        even_out(contexts->options, true, &contexts->samples.items[i].node);
    }
    return NULL;
}

pk_error *contexts_fill_lines(struct contexts *contexts)
{
    TRY(context_cover_tree(contexts));
    for (size_t i = 0; i < contexts->counts->given_contexts.count; i++)
        contexts->samples.items[contexts->counts->given_contexts.items[i]].exists = true;
    SCOPED(free_filling)
    struct line_filling job = {contexts, .first_lines =
                                             NEW_ARRAY(struct first_line, contexts->samples.count)};
    TRY_ALLOC(job.first_lines && per_worker_reserve(&job.workers, contexts->env));
    TRY(parallel_ranges(contexts->env, contexts->samples.count, CONTEXTS_GRAIN, fill_bodies, &job));
    counts_free(&contexts->counts->by_context);
    TRY(add_late_entries(&job));
    infer_entries(&job);
    return parallel_ranges(contexts->env, contexts->samples.count, CONTEXTS_GRAIN,
                           add_inferred_calls, &job);
}
