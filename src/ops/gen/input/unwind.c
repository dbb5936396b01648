#include "ops/gen/input/unwind.h"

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
    size_t after = binary_fragment_from(binary, pos) + (binary_fragment_at(binary, pos) != NULL);
    code_pos start = after ? binary->fragments.items[after - 1].start : NOT_CODE;
    return start && (pos == start || pos == code_next(code, start, code->end));
}

pk_error *unwind_check_stack(const struct binary *binary, struct unwinder *unwinder,
                             bool *is_usable)
{
    path_items *frames = &unwinder->frames;
    size_t count = frames->count;
    frames->count = 0;
    for (size_t i = 0; i < count; i++) {
        code_pos pos = frames->items[i];
        if (pos && i && !(pos = code_call_before(&binary->code, pos))) {
            unwinder->truncated_stacks++;
            TRY_ALLOC(u64_map_insert(&unwinder->bad_returns,
                                     code_address(&binary->code, frames->items[i]), 0));
            break;
        }
        if (pos || !i || frames->items[frames->count - 1] != OUTSIDE_FRAME)
            frames->items[frames->count++] = pos;
    }
    if (frames->count > 1 && frames->items[frames->count - 1] == OUTSIDE_FRAME)
        frames->count--;
    bool is_outside = frames->items[0] == OUTSIDE_FRAME;
    unwinder->inside_leaves += !is_outside;
    *is_usable = is_outside || !is_in_prologue_or_epilogue(binary, frames->items[0]);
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

pk_error *unwind_trace(const struct code *code, struct unwinder *unwinder, uint64_t samples,
                       uint64_t count, struct stack_tallies *to)
{
    path_id callers = EMPTY_PATH;
    for (size_t i = unwinder->frames.count; --i;)
        TRY(paths_extend(&to->stacks, &callers, unwinder->frames.items[i]));
    bool is_lost = false; /* after a gap in the trace, the stack says nothing of older branches */
    for (size_t i = 0; i < unwinder->trace.count; i++) {
        struct code_branch branch = unwinder->trace.items[i];
        code_pos last = i ? unwinder->trace.items[i - 1].from : NOT_CODE;
        if (branch.to && last && code_falls_through(code, branch.to, last)) {
            TRY(tally_add(&to->ranges, callers, branch.to, last, count));
        } else if (i && (branch.to || last)) {
            is_lost = true;
            if (branch.to && last)
                unwinder->impossible_ranges = saturating_add(unwinder->impossible_ranges, samples);
        }
        if (is_lost)
            callers = EMPTY_PATH;
        else
            TRY(undo_branch(code, &to->stacks, branch, &callers));
        if (branch.to)
            TRY(tally_add(&to->branches, branch.from ? callers : EMPTY_PATH, branch.from, branch.to,
                          count));
    }
    return NULL;
}
