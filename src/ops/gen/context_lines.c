/* Contexts by DWARF: each inlined call is a context of its own. */
#include "ops/gen/contexts.h"

/* Where an instruction is in the source. It can move upwards through the code. */
struct source_cursor {
    const struct part *part; /* NULL, as is `place`, for code without DWARF */
    const struct part_source *source;
    const struct place *place;
};

static void move_cursor(const struct gen *gen, struct source_cursor *cursor, code_pos pos)
{
    if (cursor->part && pos >= cursor->place->start && pos < cursor->part->end) {
        cursor->place = source_advance(cursor->source, cursor->place, pos);
        return;
    }
    *cursor = (struct source_cursor){.part = binary_part_at(&gen->binary, pos)};
    if (cursor->part) {
        cursor->source = &gen->source[cursor->part - gen->binary.parts.items];
        cursor->place = source_place(cursor->source, pos);
    }
}

static struct source_cursor cursor_at(const struct gen *gen, code_pos pos)
{
    struct source_cursor cursor = {0};
    move_cursor(gen, &cursor, pos);
    return cursor;
}

static const struct inline_scope *scope_at(const struct source_cursor *cursor)
{
    return &cursor->source->scopes[cursor->place->scope];
}

static void mark_parts(const struct binary *binary, bool *marks, code_pos first, code_pos last)
{
    for (size_t i = binary_part_from(binary, first);
         i < binary->parts.count && binary->parts.items[i].start <= last; i++)
        marks[i] = true;
}

static pk_error *load_sources(struct gen *gen)
{
    const struct binary *binary = &gen->binary;
    AUTO_FREE bool *is_needed = NEW_ZEROED(bool, binary->parts.count);
    TRY_ALLOC(is_needed);
    for (size_t i = 0; i < gen->stacks.steps.count; i++)
        mark_parts(binary, is_needed, gen->stacks.steps.items[i].item,
                   gen->stacks.steps.items[i].item);
    const count_list *lists[] = {&gen->by_stack.ranges, &gen->by_context.ranges};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            mark_parts(binary, is_needed, lists[list]->items[i].from, lists[list]->items[i].to);
    return source_load_profiled(gen, is_needed);
}

#define BROKEN_CHAIN UINT32_MAX

/* The start-up code's call through the GOT leads to the C library, never into the binary. */
static bool is_call_to_c_library(const struct binary *binary, code_pos call)
{
    const struct code *code = &binary->code;
    code_pos entry = code_instruction(code, binary->object.entry);
    return entry && code_falls_through(code, entry, call) && !code_target(code, call);
}

/*
 * The chain of each stack. It starts anew after a frame without DWARF. A stack that has lost the C
 * library's frames was unwound wrongly, and gets no contexts.
 */
static pk_error *expand_stacks(struct chains *chains, path_id *chain_of)
{
    const struct gen *gen = chains->gen;
    for (path_id stack = 1; stack < paths_count(&gen->stacks); stack++) {
        struct path_step step = paths_last(&gen->stacks, stack);
        struct source_cursor call = cursor_at(gen, step.item);
        if (!call.part) {
            chain_of[stack] =
                is_call_to_c_library(&gen->binary, step.item) ? BROKEN_CHAIN : EMPTY_PATH;
            continue;
        }
        chain_of[stack] = chain_of[step.parent];
        if (chain_of[stack] == BROKEN_CHAIN)
            continue;
        TRY(chain_enter(chains, &chain_of[stack], call.source->scopes, call.place->scope));
        TRY(chain_call(chains, &chain_of[stack], scope_at(&call)->name,
                       source_base_loc(&gen->binary, call.place->loc)));
    }
    return NULL;
}

/* Replaces the count's owner, a chain, by the context of its first instruction, and files it. */
static pk_error *file_count(struct chains *chains, const struct source_cursor *first,
                            struct count count, count_list *list)
{
    path_id chain = count.owner;
    count.owner = ROOT_CONTEXT;
    if (first->part && chain != BROKEN_CHAIN) {
        struct context_samples *samples;
        TRY(chain_context(chains, chain, first->source->scopes, first->place->scope, &count.owner));
        TRY(context_touch(chains->gen, count.owner, &samples));
        if (first->place->scope)
            samples->node.attributes |= PK_SAMPLE_WAS_INLINED;
    }
    TRY_ALLOC(vec_push(list, count));
    return NULL;
}

/* Cuts a range wherever it enters or leaves an inlined call. */
static pk_error *file_range(struct chains *chains, struct count range)
{
    struct gen *gen = chains->gen;
    const struct code *code = &gen->binary.code;
    struct source_cursor cursor = cursor_at(gen, range.from), first = cursor;
    struct count piece = {range.owner, range.from, range.from, range.count};
    for (code_pos pos = range.from; (pos = code_next(code, pos, range.to + 1)) <= range.to;) {
        move_cursor(gen, &cursor, pos);
        if (!first.part || !cursor.part ||
            scope_at(&first)->callers != scope_at(&cursor)->callers) {
            TRY(file_count(chains, &first, piece, &gen->by_context.ranges));
            first = cursor;
            piece.from = pos;
        }
        piece.to = pos;
    }
    return file_count(chains, &first, piece, &gen->by_context.ranges);
}

/* Stack by stack, so that a branch finds the context that its range has just looked up. */
static pk_error *file_counts(struct gen *gen, uint64_t *broken, uint64_t *total)
{
    SCOPED(chains_free) struct chains chains = {.gen = gen};
    AUTO_FREE path_id *chain_of = NEW_ZEROED(path_id, paths_count(&gen->stacks));
    TRY_ALLOC(chain_of);
    TRY(expand_stacks(&chains, chain_of));
    struct count_slice ranges = counts_from_owner(&gen->by_stack.ranges, EMPTY_PATH);
    struct count_slice branches = counts_from_owner(&gen->by_stack.branches, EMPTY_PATH);
    for (path_id stack = 0; stack < paths_count(&gen->stacks); stack++) {
        struct count_slice own = counts_take_owner(&ranges, stack);
        for (size_t i = 0; i < own.count; i++) {
            struct count range = own.items[i];
            range.owner = chain_of[stack];
            *total = saturating_add(*total, range.count);
            *broken = saturating_add(*broken, range.owner == BROKEN_CHAIN ? range.count : 0);
            TRY(file_range(&chains, range));
        }
        own = counts_take_owner(&branches, stack);
        for (size_t i = 0; i < own.count; i++) {
            struct count branch = own.items[i];
            struct source_cursor from = cursor_at(gen, branch.from);
            branch.owner = chain_of[stack];
            TRY(file_count(&chains, &from, branch, &gen->by_context.branches));
        }
    }
    return NULL;
}

pk_error *contexts_resolve_lines(struct gen *gen)
{
    TRY(counts_settle(gen->env, &gen->by_stack));
    TRY(load_sources(gen));
    uint64_t broken = 0, total = 0;
    TRY(file_counts(gen, &broken, &total));
    counts_free(&gen->by_stack);
    TRY(counts_settle(gen->env, &gen->by_context));
    return warn_of_share(
        gen, broken, total,
        "samples are from ranges whose call stack lacks the C library's frames, and are left out.");
}

/* The callee's context keeps the call's whole discriminator, as it does in llvm-profgen. */
static pk_error *add_head_counts(struct gen *gen)
{
    for (size_t i = 0; i < gen->by_context.branches.count; i++) {
        const struct count *branch = &gen->by_context.branches.items[i];
        name_id callee;
        TRY(source_callee(gen, 0, branch->to, &callee));
        if (callee == NO_NAME)
            continue;
        context_id context = branch->owner;
        struct source_cursor from = cursor_at(gen, context ? branch->from : NOT_CODE);
        struct context_samples *samples;
        TRY(context_descend(&gen->tree, &context, from.part ? from.place->loc : 0, callee));
        TRY(context_touch(gen, context, &samples));
        samples->node.head = saturating_add(samples->node.head, branch->count);
    }
    return NULL;
}

struct body {
    struct coverage coverage;
    sample_records records;
};

static void free_body(struct body *body)
{
    coverage_free(&body->coverage);
    free(body->records.items);
}

static int compare_lines(const void *left, const void *right)
{
    const struct sample_record *a = left, *b = right;
    return a->loc != b->loc ? COMPARE(a->loc, b->loc) : COMPARE(b->count, a->count);
}

/* A line ran as often as its hottest instruction, and the total adds up all instructions. */
static pk_error *list_lines(const struct gen *gen, struct body *body, uint64_t *total)
{
    const struct binary *binary = &gen->binary;
    sample_records *lines = &body->records;
    struct source_cursor cursor = {0};
    for (size_t i = 0; i + 1 < body->coverage.steps.count; i++) {
        const struct coverage_step *step = &body->coverage.steps.items[i];
        const struct place *listed = NULL;
        code_pos end = step->count ? step[1].start : step->start;
        for (code_pos pos = code_align(&binary->code, step->start, end); pos < end;
             pos = code_next(&binary->code, pos, end)) {
            move_cursor(gen, &cursor, pos);
            if (!cursor.part)
                continue;
            *total = saturating_add(*total, step->count);
            if (cursor.place == listed)
                continue;
            listed = cursor.place;
            uint64_t runs = saturating_mul(step->count, source_duplication(binary, listed->loc));
            TRY_ALLOC(
                vec_push(lines, (struct sample_record){.loc = source_base_loc(binary, listed->loc),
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

static pk_error *list_call(sample_records *records, sample_loc loc, name_id callee, uint64_t count,
                           uint64_t line_count)
{
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, line_count, 0, PK_SAMPLE_LINE}));
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, count, callee, PK_SAMPLE_CALL}));
    return NULL;
}

static pk_error *list_calls(struct gen *gen, unsigned worker, struct count_slice branches,
                            sample_records *records)
{
    for (size_t i = 0; i < branches.count; i++) {
        name_id callee;
        TRY(source_callee(gen, worker, branches.items[i].to, &callee));
        struct source_cursor from =
            cursor_at(gen, callee == NO_NAME ? NOT_CODE : branches.items[i].from);
        if (from.part)
            TRY(list_call(records, source_base_loc(&gen->binary, from.place->loc), callee,
                          branches.items[i].count, 0));
    }
    return NULL;
}

static pk_error *fill_bodies(void *context, size_t begin, size_t end, unsigned worker)
{
    struct gen *gen = context;
    SCOPED(free_body) struct body body = {0};
    context_id first = (context_id)MAX(begin, 1);
    struct count_slice ranges = counts_from_owner(&gen->by_context.ranges, first);
    struct count_slice branches = counts_from_owner(&gen->by_context.branches, first);
    for (context_id i = first; i < end; i++) {
        struct context_samples *samples = &gen->samples.items[i];
        if (!samples->exists)
            continue;
        body.records.count = 0;
        TRY(coverage_of(&body.coverage, counts_take_owner(&ranges, i)));
        TRY(list_lines(gen, &body, &samples->node.total));
        TRY(list_calls(gen, worker, counts_take_owner(&branches, i), &body.records));
        TRY(context_add_records(&gen->profile->work[worker], samples, &body.records));
    }
    return NULL;
}

/* No branch leads into an inlined call, so its first line tells how often its caller made it. */
static pk_error *infer_calls(struct gen *gen, context_id caller, sample_records *records)
{
    struct context_samples *samples = &gen->samples.items[caller];
    const struct context_node *nodes = gen->tree.nodes.items;
    records->count = 0;
    for (context_id child = nodes[caller].first_child; child; child = nodes[child].next) {
        const struct context_samples *callee = &gen->samples.items[child];
        if (!callee->exists || callee->node.head)
            continue;
        uint64_t count = callee->node.record_count ? sample_head_estimate(&callee->node, true) : 1;
        TRY(list_call(records, nodes[child].site, nodes[child].name, count, count));
        samples->node.total = saturating_add(samples->node.total, count);
        samples->exists = true;
    }
    return context_add_records(gen->profile->work, samples, records);
}

pk_error *contexts_fill_lines(struct gen *gen)
{
    TRY(add_head_counts(gen));
    TRY(context_cover_tree(gen));
    TRY(parallel_ranges(gen->env, gen->samples.count, (size_t)16 * SAMPLE_GRAIN, fill_bodies, gen));
    counts_free(&gen->by_context);
    AUTO_FREE sample_records records = {0};
    for (context_id i = (context_id)gen->samples.count; --i;)
        TRY(infer_calls(gen, i, &records));
    for (size_t i = 1; i < gen->samples.count; i++) {
        if (gen->options.totals_from_lines)
            total_from_lines(&gen->samples.items[i].node);
        raise_lines_to_calls(&gen->samples.items[i].node);
    }
    return NULL;
}
