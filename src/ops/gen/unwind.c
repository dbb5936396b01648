/* Running a sample's branches backwards from its call stack, to learn the stack at each of them. */
#include "ops/gen/collector.h"

/*
 * In a function's first two instructions, and in a return and the instruction before it, the frame
 * pointer is the caller's, so the recorded stack lacks a frame.
 */
static bool is_in_prologue_or_epilogue(const struct binary *binary, code_pos pos)
{
    const struct code *code = &binary->code;
    if (code_kind(code, pos) == INSTRUCTION_RETURN ||
        code_kind(code, code_next(code, pos, code->end)) == INSTRUCTION_RETURN)
        return true;
    size_t after = binary_part_from(binary, pos) + (binary_part_at(binary, pos) != NULL);
    code_pos start = after ? binary->parts.items[after - 1].start : NOT_CODE;
    return start && (pos == start || pos == code_next(code, start, code->end));
}

pk_error *unwind_read_stack(const struct binary *binary, struct collector_worker *worker,
                            const struct perf_sample *sample, bool *is_usable)
{
    path_items *frames = &worker->frames;
    frames->count = 0;
    TRY_ALLOC(vec_reserve(frames, sample->frames.count));
    for (size_t i = 0; i < sample->frames.count; i++) {
        code_pos pos = code_instruction(&binary->code, sample->frames.items[i]);
        if (pos && i && !(pos = code_call_before(&binary->code, pos))) {
            worker->statistics.truncated_stacks++;
            TRY_ALLOC(u64_map_insert(&worker->bad_returns, sample->frames.items[i], 0));
            break;
        }
        if (pos || !i || frames->items[frames->count - 1] != OUTSIDE_FRAME)
            frames->items[frames->count++] = pos;
    }
    if (frames->count > 1 && frames->items[frames->count - 1] == OUTSIDE_FRAME)
        frames->count--;
    bool is_outside = frames->count && frames->items[0] == OUTSIDE_FRAME;
    worker->statistics.outside_leaves += is_outside;
    *is_usable =
        is_outside || (frames->count && !is_in_prologue_or_epilogue(binary, frames->items[0]));
    return NULL;
}

/* Changes the callers of a branch's target into those of its source. */
static pk_error *undo_branch(const struct code *code, struct paths *stacks,
                             struct code_branch branch, path_id *callers)
{
    enum instruction_kind kind = code_kind(code, branch.from);
    code_pos call = NOT_CODE;
    if (branch.to && (kind == INSTRUCTION_RETURN || !branch.from))
        call = code_call_before(code, branch.to);
    if (!branch.from)
        kind = call ? INSTRUCTION_RETURN : INSTRUCTION_CALL;
    if (kind == INSTRUCTION_RETURN)
        return paths_extend(stacks, callers, call || !branch.to ? call : UNKNOWN_CALL);
    /* A call that is not on the stack was sampled before its callee had made a frame. */
    if (kind == INSTRUCTION_CALL && *callers && paths_last(stacks, *callers).item == branch.from)
        *callers = paths_last(stacks, *callers).parent;
    return NULL;
}

/* A sample's counts are added together at its end, so that their cache misses overlap. */
static pk_error *hold(const struct tally *tally, count_list *found, struct count count)
{
    hash_index_prefetch(&tally->index, tally_hash(count.owner, count.from, count.to));
    TRY_ALLOC(vec_push(found, count));
    return NULL;
}

static pk_error *add_held(struct tally *tally, count_list *found)
{
    for (const struct count *item = found->items; found->count; item++, found->count--)
        TRY(tally_add(tally, item->owner, item->from, item->to, item->count));
    return NULL;
}

pk_error *unwind_trace(const struct code *code, struct collector_worker *worker, uint64_t count)
{
    path_id callers = EMPTY_PATH;
    for (size_t i = worker->frames.count; --i;)
        TRY(paths_extend(&worker->stacks, &callers, worker->frames.items[i]));
    bool is_lost = false; /* after a gap in the trace, the stack says nothing of older branches */
    for (size_t i = 0; i < worker->trace.count; i++) {
        struct code_branch branch = worker->trace.items[i];
        code_pos last = i ? worker->trace.items[i - 1].from : NOT_CODE;
        if (branch.to && last && code_falls_through(code, branch.to, last)) {
            TRY(hold(&worker->ranges, &worker->found.ranges,
                     (struct count){callers, branch.to, last, count}));
        } else if (i && (branch.to || last)) {
            is_lost = true;
            if (branch.to && last)
                worker->statistics.impossible_ranges =
                    saturating_add(worker->statistics.impossible_ranges, count);
        }
        if (is_lost)
            callers = EMPTY_PATH;
        else
            TRY(undo_branch(code, &worker->stacks, branch, &callers));
        if (branch.to)
            TRY(hold(
                &worker->branches, &worker->found.branches,
                (struct count){branch.from ? callers : EMPTY_PATH, branch.from, branch.to, count}));
    }
    TRY(add_held(&worker->ranges, &worker->found.ranges));
    return add_held(&worker->branches, &worker->found.branches);
}
