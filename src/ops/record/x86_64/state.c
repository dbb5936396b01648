/* Setting the emulator up: this processor's registers, a thread's values in them, and traps. */
#include "ops/record/machine.h"
#if CAN_RECORD

#include "ops/record/x86_64/emulator.h"

#include <cpuid.h>
#include <elf.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Components of the XSAVE area, and places in its fixed part. */
enum { YMM_UPPER = 2, MASKS = 5, ZMM_UPPER = 6, HIGH_ZMM = 7 };
enum { MXCSR_AT = 24, XMM_AT = 160, FXSAVE_SIZE = 512 };
enum { MXCSR_MASK_ALL = 0x1f80 };

static sigjmp_buf trap_exit;
static volatile sig_atomic_t is_running;

static void on_trap(int number)
{
    if (is_running)
        siglongjmp(trap_exit, 1);
    (void)signal(number, SIG_DFL);
}

/* The handler needs a stack of its own, since a stub may hold the thread's stack pointer. */
static void catch_traps(void)
{
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int traps[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(traps); i++) {
        sigaction(traps[i], &(struct sigaction){.sa_handler = on_trap, .sa_flags = SA_ONSTACK},
                  NULL);
        sigaddset(&set, traps[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

struct machine *machine_new(void)
{
    struct machine *machine =
        mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (machine == MAP_FAILED || !stubs_open(&machine->stubs))
        return NULL;
    machine->cpu = machine->stubs.cpu;
    machine->vector_size = __builtin_cpu_supports("avx") ? 32 : 16;
    if (__builtin_cpu_supports("avx512bw"))
        machine->vector_size = 64;
    for (unsigned part = YMM_UPPER; machine->vector_size > 16 && part <= HIGH_ZMM; part++) {
        unsigned size, unused[2];
        __cpuid_count(0xd, part, size, machine->xsave_offsets[part], unused[0], unused[1]);
        machine->xsave_size = MAX(machine->xsave_size, machine->xsave_offsets[part] + size);
    }
    catch_traps();
    return machine;
}

static bool load_vectors(struct machine *machine, pid_t tid)
{
    bool has_xsave = machine->vector_size > 16;
    struct iovec area = {machine->xsave,
                         has_xsave ? MIN(machine->xsave_size, sizeof machine->xsave) : FXSAVE_SIZE};
    if (ptrace(PTRACE_GETREGSET, tid, (long)(has_xsave ? NT_X86_XSTATE : NT_PRFPREG), &area))
        return false;
    struct cpu *cpu = machine->cpu;
    const uint8_t *xsave = machine->xsave;
    const uint32_t *at = machine->xsave_offsets;
    for (size_t i = 0; i < 16; i++) {
        memcpy(cpu->vectors[i], xsave + XMM_AT + (16 * i), 16);
        if (machine->vector_size >= 32)
            memcpy(cpu->vectors[i] + 16, xsave + at[YMM_UPPER] + (16 * i), 16);
        if (machine->vector_size == 64)
            memcpy(cpu->vectors[i] + 32, xsave + at[ZMM_UPPER] + (32 * i), 32);
    }
    if (machine->vector_size == 64) {
        memcpy(cpu->vectors[16], xsave + at[HIGH_ZMM], 16 * sizeof *cpu->vectors);
        memcpy(cpu->masks, xsave + at[MASKS], sizeof cpu->masks);
    }
    store_u32(machine->xsave + MXCSR_AT, load_u32(xsave + MXCSR_AT) | MXCSR_MASK_ALL);
    return true;
}

bool emulator_load(struct machine *machine, pid_t tid, uint64_t vdso,
                   const struct user_regs_struct *registers)
{
    const struct user_regs_struct *r = registers;
    const uint64_t words[WORD_COUNT] = {r->rax,
                                        r->rcx,
                                        r->rdx,
                                        r->rbx,
                                        r->rsp,
                                        r->rbp,
                                        r->rsi,
                                        r->rdi,
                                        r->r8,
                                        r->r9,
                                        r->r10,
                                        r->r11,
                                        r->r12,
                                        r->r13,
                                        r->r14,
                                        r->r15,
                                        [FS_BASE] = r->fs_base,
                                        r->gs_base};
    struct cpu *cpu = machine->cpu;
    memcpy(cpu->words, words, sizeof words);
    cpu->rip = r->rip;
    cpu_set_eflags(cpu, r->eflags);
    overlay_reset(&machine->memory, tid, vdso);
    pipeline_start(&machine->pipeline);
    return load_vectors(machine, tid);
}

/* This also loads the low vector registers, which no caller keeps across a call. */
static __attribute__((noinline)) void load_x87(const uint8_t *area)
{
    __asm__ volatile("fxrstor64 (%0)"
                     :
                     : "r"(area)
                     : "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

bool emulator_run(struct machine *machine, void (*run)(struct machine *, void *), void *context)
{
    static _Alignas(16) uint8_t ours[FXSAVE_SIZE];
    __asm__ volatile("fxsave64 %0" : "=m"(ours));
    if (sigsetjmp(trap_exit, 1)) {
        is_running = false;
        load_x87(ours);
        return false;
    }
    is_running = true;
    load_x87(machine->xsave);
    run(machine, context);
    is_running = false;
    load_x87(ours);
    return true;
}

#endif
