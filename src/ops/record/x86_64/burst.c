/* One burst: how long it lasts, what it weighs, and the call stack at its end. */
#include "ops/record/machine.h"
#if CAN_RECORD

#include "base/hash.h"
#include "ops/record/x86_64/emulator.h"
#include "ops/record/x86_64/system_calls.h"

#include <sys/ptrace.h>

/* A burst of slow code goes on past its time and weighs less for it, since a stop is dear. */
enum { BURST_TIME = 2000 * CYCLE, ENOUGH_INSTRUCTIONS = 8000, LONGEST_TIME = 32 * BURST_TIME };
enum { MAX_INSTRUCTIONS = 80000 };
enum { EXTRA_BRANCHES = 32, USER_64_BIT_CODE = 0x33, EFLAGS_RESUME = 0x10000 };

/*
 * A stop takes a few microseconds to reach a thread, and a system call that returns meanwhile takes
 * the stop instead. Code between calls in quick succession is thus seen only from stops in the
 * kernel. Their bursts go on longer, to the next call, and weigh less, since time in the kernel
 * executes none of the program. Where no call follows soon, other stops see nearly all the code.
 */
enum { DENSE_DISCOUNT = 4, SPARSE_DISCOUNT = 64 };

struct tracing {
    struct burst *burst;
    uint32_t duration;
    bool with_frames;
    /* The calls that the burst has made and that are still open, outermost first. */
    size_t depth;
    struct {
        uint64_t slot, return_address;
    } calls[MAX_BURST_BRANCHES];
};

static void note_branch(struct tracing *job, const struct decoded *op, const struct cpu *cpu)
{
    job->burst->branches[job->burst->branch_count++] = (struct branch){op->address, cpu->rip};
    while (job->depth && job->calls[job->depth - 1].slot < cpu->words[RSP])
        job->depth--;
    if (op->operation == OP_CALL) {
        job->calls[job->depth].slot = cpu->words[RSP];
        job->calls[job->depth++].return_address = op->address + op->length;
    }
}

/* gen leaves out a stack that ends in a function's first or last two instructions. */
static bool is_inside_function(struct machine *machine)
{
    if (machine->last->operation != OP_CONDITIONAL)
        return false;
    uint64_t address = machine->cpu->rip;
    for (int i = 0; i < 2; i++) {
        const struct decoded *op = emulator_decode(machine, address);
        if (!op || op->operation == OP_RETURN)
            return false;
        address += op->length;
    }
    return true;
}

static bool is_long_enough(const struct tracing *job, uint32_t time)
{
    return time >= (job->burst->instructions < ENOUGH_INSTRUCTIONS ? LONGEST_TIME : job->duration);
}

/*
 * Code is counted from one taken branch to the next. The piece before the first is left out, so
 * the piece in which the time runs out is finished.
 */
static void follow(struct machine *machine, void *context)
{
    struct tracing *job = context;
    struct burst *burst = job->burst;
    for (unsigned extra = 0;
         burst->branch_count < MAX_BURST_BRANCHES && burst->instructions < MAX_INSTRUCTIONS;) {
        enum step step = emulator_step(machine);
        if (step > STEP_BRANCHED) {
            static const enum burst_end ends[] = {[STEP_SYSTEM_CALL] = BURST_AT_SYSTEM_CALL,
                                                  [STEP_FAULT] = BURST_AT_FAULT,
                                                  [STEP_UNSUPPORTED] = BURST_UNSUPPORTED};
            burst->end = ends[step];
            return;
        }
        burst->instructions++;
        if (step == STEP_DONE)
            continue;
        note_branch(job, machine->last, machine->cpu);
        if (is_long_enough(job, machine->pipeline.retired) &&
            (!job->with_frames || extra++ == EXTRA_BRANCHES || is_inside_function(machine)))
            return;
    }
}

/* The burst's own calls are known. Older ones are found by frame pointers. */
static void list_frames(struct machine *machine, const struct tracing *job)
{
    struct burst *burst = job->burst;
    for (size_t i = job->depth; i-- && burst->frame_count < MAX_BURST_FRAMES;)
        burst->frames[burst->frame_count++] = job->calls[i].return_address;
    uint64_t lowest = machine->cpu->words[RSP], frame[2] = {machine->cpu->words[RBP]};
    while (frame[0] >= lowest && burst->frame_count < MAX_BURST_FRAMES) {
        lowest = frame[0] + sizeof frame;
        bool is_older = !job->depth || frame[0] > job->calls[0].slot;
        if (!overlay_read(&machine->memory, frame[0], frame, sizeof frame))
            break;
        if (is_older)
            burst->frames[burst->frame_count++] = frame[1];
    }
}

static void list_code_pages(const struct overlay *memory, struct burst *burst)
{
    for (const struct overlay_page *page = memory->pages; page < memory->pages + memory->page_count;
         page++) {
        if (!page->is_code)
            continue;
        burst->code_pages[burst->page_count].address = page->address;
        burst->code_pages[burst->page_count++].hash = hash_bytes(page->bytes, PAGE_BYTES);
    }
}

/* The resume flag is set after a fault, and within a repeated string instruction. */
static bool was_in_page_fault(struct machine *machine, const struct user_regs_struct *registers)
{
    const struct decoded *op = emulator_decode(machine, registers->rip);
    return registers->eflags & EFLAGS_RESUME && op && !op->repeats;
}

bool machine_trace(struct machine *machine, pid_t tid, uint64_t vdso, bool with_frames,
                   struct burst *burst)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || system_call_is_unfinished(&registers))
        return false;
    memset(burst, 0, offsetof(struct burst, branches));
    if (registers.cs != USER_64_BIT_CODE) {
        burst->end = BURST_UNSUPPORTED;
        return true;
    }
    if (!emulator_load(machine, tid, vdso, &registers) || was_in_page_fault(machine, &registers))
        return false;
    bool follows_call = is_in_system_call(&registers);
    static struct tracing job;
    job.burst = burst;
    job.duration = follows_call ? DENSE_DISCOUNT * BURST_TIME : BURST_TIME;
    job.with_frames = with_frames;
    job.depth = 0;
    if (!emulator_run(machine, follow, &job))
        burst->end = BURST_AT_FAULT;
    burst->weight = (double)job.duration / MAX(machine->pipeline.retired, job.duration);
    if (follows_call)
        burst->weight /= burst->end == BURST_AT_SYSTEM_CALL ? DENSE_DISCOUNT : SPARSE_DISCOUNT;
    if (with_frames)
        list_frames(machine, &job);
    list_code_pages(&machine->memory, burst);
    return true;
}

#endif
