/*
 * Runs a stopped thread's next instructions on a copy of its registers and memory.
 *
 * A single step under ptrace takes many microseconds, most of all in a virtual machine, and shows
 * in the thread's flags and signals. Emulating takes nanoseconds and shows nowhere. The thread then
 * executes the same instructions itself. Where another thread or the clock makes it go another way,
 * the emulated way is as good a sample.
 */
#ifndef OPS_RECORD_X86_64_EMULATOR_H
#define OPS_RECORD_X86_64_EMULATOR_H

#include "ops/record/overlay.h"
#include "ops/record/x86_64/stubs.h"

#include <sys/user.h>

enum { MAX_DECODED = 1 << 18, DECODED_SLOTS = 1 << 21 };
enum step { STEP_DONE, STEP_BRANCHED, STEP_SYSTEM_CALL, STEP_FAULT, STEP_UNSUPPORTED };

struct machine {
    struct cpu *cpu;
    const struct decoded *last; /* the instruction of the latest step */
    struct stubs stubs;
    uint8_t vector_size;
    uint32_t xsave_offsets[8], xsave_size; /* by state component */
    _Alignas(64) uint8_t xsave[4096];
    struct pipeline pipeline;
    struct overlay memory;
    /* Each use checks an entry against the code, which may be another process's or have changed. */
    uint32_t decoded_count, slots[DECODED_SLOTS];
    struct decoded decoded[MAX_DECODED];
};

/* Copies the state of a thread that has these registers. */
bool emulator_load(struct machine *machine, pid_t tid, uint64_t vdso,
                   const struct user_regs_struct *registers);

/* Calls `run`, which alone may step. False if it was cut short because an instruction trapped. */
bool emulator_run(struct machine *machine, void (*run)(struct machine *, void *), void *context);

/* NULL if the code cannot be read. */
const struct decoded *emulator_decode(struct machine *machine, uint64_t address);

/* A long repeated string instruction takes several steps. */
enum step emulator_step(struct machine *machine);

#endif
