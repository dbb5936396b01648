/* The emulator against the processor: a child is emulated, and then single-stepped the same way. */
#include "support.h"

#include "ops/record/machine.h"

#if CAN_RECORD

#include "base/hash.h"
#include "ops/record/x86_64/emulator.h"

#include <immintrin.h>
#include <math.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BURSTS = 24, STEPS = 1500, ITEMS = 64, ARITHMETIC_FLAGS = 0xc501 };

/* The child's work must not call into a sanitizer, which would read clocks and take locks. */
#define PLAIN __attribute__((noinline, no_sanitize("address", "thread", "undefined")))

static volatile uint64_t sink;
static _Thread_local volatile uint64_t per_thread;

/* What compilers seldom emit. */
static PLAIN void rare_instructions(uint64_t *words, uint64_t random)
{
    uint64_t a = random, b = random >> 7, bit = random % 200;
    __asm__ volatile(
        "lock btcq %[bit], (%[words]); adc %[b], %[a]; rcl $3, %[b]; shld $9, %[a], %[b];"
        "lock xadd %[a], 8(%[words]); xchg %[b], 16(%[words]); bswap %[a];"
        "lea -128(%%rsp), %%rsp; pushq 8(%[words]); popq 24(%[words]); push $-5;"
        "pop %[bit]; lea 128(%%rsp), %%rsp; mov $3, %%ecx; 1: add %[bit], %[a]; loop 1b;"
        "jrcxz 2f; ud2; 2: cmp %[a], %[b]; jp 3f; stc; 3: jo 4f; cmc; 4: sbb %[a], %[b]"
        : [a] "+r"(a), [b] "+r"(b), [bit] "+r"(bit)
        : [words] "r"(words)
        : "rcx", "memory", "cc");
    char *bytes = (char *)words, *from = bytes + (random % 9), *to = bytes + 5 + (random % 90);
    size_t count = random % 150;
    __asm__ volatile("rep movsb; mov $9, %%ecx; rep stosw; mov $20, %%ecx; repne scasb;"
                     "mov $20, %%ecx; repe cmpsb; std; mov $2, %%ecx; rep movsq; lodsl; cld"
                     : "+S"(from), "+D"(to), "+c"(count), "+a"(a)
                     :
                     : "memory", "cc");
    sink = a + b + count;
}

static PLAIN __attribute__((target("avx2,fma,bmi2"))) void avx2(uint64_t *words, uint64_t random)
{
    __m256i loaded = _mm256_loadu_si256((const void *)words);
    __m256i index = _mm256_and_si256(loaded, _mm256_set1_epi32(31));
    __m256i found = _mm256_mask_i32gather_epi32(loaded, (const int *)words, index, loaded, 4);
    __m128i pairs = _mm256_i64gather_epi32((const int *)words, _mm256_srli_epi64(found, 59), 4);
    __m256 sum = _mm256_fmadd_ps(_mm256_cvtepi32_ps(found), _mm256_cvtepi32_ps(index),
                                 _mm256_cvtepi32_ps(_mm256_broadcastsi128_si256(pairs)));
    _mm256_maskstore_ps((float *)words + 9, found, sum);
    sink = _pext_u64(words[5], random) + (uint32_t)_mm256_movemask_epi8(found);
}

static PLAIN __attribute__((target("avx512bw"))) void avx512(uint64_t *words, uint64_t random)
{
    __m512i loaded = _mm512_maskz_loadu_epi8(random, words);
    __m512i index = _mm512_srli_epi64(loaded, 59);
    __m512i found = _mm512_mask_i64gather_epi64(loaded, (__mmask8)random, index, words, 8);
    __mmask16 less = _mm512_cmplt_epi32_mask(found, _mm512_set1_epi32((int)words[3]));
    _mm512_mask_i64scatter_epi64(words, (__mmask8)less, index, found, 8);
    _mm512_mask_compressstoreu_epi32(words + 20, less, found);
    sink = less;
}

static PLAIN int compare_words(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static PLAIN void work(uint64_t *words, uint64_t random)
{
    char text[200];
    switch (random % 8) {
    case 0:
        (void)snprintf(text, sizeof text, "%g %lx", (double)random / 7, (unsigned long)random);
        sink = strlen(text) + (uint64_t)strtod(text, NULL);
        break;
    case 1:
        qsort(words, 8, sizeof *words, compare_words);
        break;
    case 2:
        sink = (uint64_t)(sqrtl((long double)random) / 3 + sin((double)(random % 100)) + 2);
        break;
    case 3:
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
            avx2(words, random);
        break;
    case 4:
        if (__builtin_cpu_supports("avx512bw"))
            avx512(words, random);
        break;
    case 5:
        per_thread += (uint64_t)(((uint128)random << 40) / (words[1] | 1));
        break;
    default:
        rare_instructions(words, random);
    }
}

static PLAIN _Noreturn void run_child(void)
{
    uint64_t words[ITEMS] = {0}, state = 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t round = 0;; round++) {
        /* By then, the functions are bound. */
        if (round == 200 && (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP)))
            _exit(1);
        state = (state * UINT64_C(6364136223846793005)) + 1;
        words[round % ITEMS] = state;
        work(words, state >> 9);
    }
}

struct snapshot {
    uint64_t rip, words[16], vectors;
    uint16_t flags;
};

struct trace {
    size_t count;
    struct snapshot after[STEPS];
};

static struct snapshot snapshot_of(const struct machine *machine)
{
    const struct cpu *cpu = machine->cpu;
    struct snapshot shot = {cpu->rip, .flags = cpu->flags & ARITHMETIC_FLAGS};
    memcpy(shot.words, cpu->words, sizeof shot.words);
    for (size_t i = 0; i < sizeof cpu->vectors; i += 8)
        shot.vectors = (31 * shot.vectors) + load_u64(cpu->vectors[i / 64] + (i % 64));
    for (size_t i = 0; i < COUNT_OF(cpu->masks); i++)
        shot.vectors = (31 * shot.vectors) + cpu->masks[i];
    return shot;
}

static void emulate(struct machine *machine, void *context)
{
    struct trace *trace = context;
    for (trace->count = 0; trace->count < STEPS;) {
        uint64_t rip = machine->cpu->rip;
        if (emulator_step(machine) > STEP_BRANCHED)
            return;
        if (machine->cpu->rip != rip)
            trace->after[trace->count++] = snapshot_of(machine);
    }
}

static struct snapshot load(struct machine *machine, pid_t child)
{
    struct user_regs_struct registers;
    assert_int_equal(ptrace(PTRACE_GETREGS, child, NULL, &registers), 0);
    assert_true(emulator_load(machine, child, 0, &registers));
    return snapshot_of(machine);
}

/* A repeated string instruction stops after each element. */
static struct snapshot step(struct machine *machine, pid_t child, uint64_t rip)
{
    for (;;) {
        int status;
        assert_int_equal(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
        struct snapshot shot = load(machine, child);
        if (shot.rip != rip)
            return shot;
    }
}

static void emulation_matches_single_steps(void **state)
{
    pid_t child = fork();
    if (!child)
        run_child();
    assert_int_equal(waitpid(child, NULL, 0), child);
    struct machine *machine = machine_new();
    assert_non_null(machine);
    static struct trace trace;
    size_t compared = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        uint64_t rip = load(machine, child).rip;
        assert_true(emulator_run(machine, emulate, &trace));
        for (size_t i = 0; i < trace.count; i++, compared++) {
            struct snapshot real = step(machine, child, rip), *ours = &trace.after[i];
            if (real.rip != ours->rip || real.flags != ours->flags ||
                real.vectors != ours->vectors ||
                memcmp(real.words, ours->words, sizeof real.words) != 0)
                fail_msg("step %zu differs, after the instruction %016llx (backwards)", compared,
                         (unsigned long long)load_u64(emulator_decode(machine, rip)->bytes));
            rip = real.rip;
        }
        if (trace.count < STEPS)
            step(machine, child, rip);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_in_range(compared, (BURSTS - 2) * STEPS, BURSTS * STEPS);
}

static void step_once(struct machine *machine, void *result)
{
    *(enum step *)result = emulator_step(machine);
}

/* No bytes may make a stub change the tracer's own state, jump away or end the tracer. */
static void random_code_cannot_escape(void **state)
{
    struct machine *machine = machine_new();
    assert_non_null(machine);
    static const uint8_t starts[][2] = {{0x0f}, {0x48, 0x0f}, {0x66, 0x0f}, {0xf3, 0x0f}, {0xc4},
                                        {0xc5}, {0x62},       {0x4d},       {0x67, 0x41}, {0}};
    uint64_t seed = 1, memory[2 * ITEMS];
    size_t executed = 0, trapped = 0;
    per_thread = 7;
    for (int i = 0; i < 40000; i++) {
        for (size_t j = 0; j < COUNT_OF(memory); j++)
            memory[j] = next_random(&seed) & (j < 2 ? UINT64_MAX : 0xff);
        const uint8_t *start = starts[next_random(&seed) % COUNT_OF(starts)];
        memcpy(memory, start, (size_t)!!start[0] + !!start[1]);
        uint64_t before = hash_bytes(memory, sizeof memory);
        for (size_t j = 0; j < 16; j++)
            machine->cpu->words[j] = next_random(&seed) % 4 ? (uintptr_t)&memory[ITEMS] : 0;
        machine->cpu->rip = (uintptr_t)memory;
        overlay_reset(&machine->memory, getpid(), 0);
        enum step result = STEP_FAULT;
        trapped += !emulator_run(machine, step_once, &result);
        executed += result == STEP_DONE;
        assert_int_equal(hash_bytes(memory, sizeof memory), before);
    }
    assert_int_equal(per_thread, 7);
    assert_true(executed > 5000 && trapped > 0);
}

static void step_to_the_end(struct machine *machine, void *result)
{
    while ((*(enum step *)result = emulator_step(machine)) == STEP_DONE)
        continue;
}

/* Single steps cannot judge these: pushf would show the trap flag, and movabs needs an address. */
static void idioms_of_generated_code_are_followed(void **state)
{
    struct machine *machine = machine_new();
    assert_non_null(machine);
    /* clang-format off */
    uint8_t code[64] = {
        0x48, 0xa1, 0, 0, 0, 0, 0, 0, 0, 0, /* movabs words, %rax */
        0x48, 0x01, 0xc0,                   /* add %rax, %rax */
        0x9c, 0x31, 0xc9, 0x9d,             /* pushf; xor %ecx, %ecx; popf */
        0xa2, 0, 0, 0, 0, 0, 0, 0, 0,       /* movabs %al, words + 8 */
        0x0f, 0xae, 0x3c, 0x24, 0x0f, 0x05, /* clflush (%rsp); syscall */
    };
    /* clang-format on */
    uint64_t words[3] = {UINT64_C(0x8000000000000021), 0x7700};
    store_u64(code + 2, (uintptr_t)&words[0]);
    store_u64(code + 18, (uintptr_t)&words[1]);
    machine->cpu->words[RSP] = (uintptr_t)(words + 3);
    machine->cpu->rip = (uintptr_t)code;
    overlay_reset(&machine->memory, getpid(), 0);
    enum step result = STEP_FAULT;
    assert_true(emulator_run(machine, step_to_the_end, &result));
    assert_int_equal(result, STEP_SYSTEM_CALL);
    assert_int_equal(machine->cpu->flags & ARITHMETIC_FLAGS,
                     FLAG_OVERFLOW | FLAG_CARRY | FLAG_PARITY);
    assert_true(overlay_read(&machine->memory, (uintptr_t)words, words, sizeof words));
    assert_int_equal(words[1], 0x7742);
    assert_int_equal(words[2], 0xa07);
}

static uint32_t time_of_loads(uint64_t spread, bool is_chain)
{
    static struct pipeline pipeline;
    const struct cost load = {.outputs = 1, .address_inputs = is_chain};
    uint64_t seed = 1;
    pipeline = (struct pipeline){0};
    pipeline_start(&pipeline);
    for (int i = 0; i < 2000; i++)
        pipeline_execute(&pipeline, &load,
                         pipeline_load(&pipeline, &load, next_random(&seed) % spread));
    return pipeline.retired;
}

static void misses_cost_most_when_each_waits_for_the_last(void **state)
{
    uint32_t chain = time_of_loads(1 << 30, true), independent = time_of_loads(1 << 30, false);
    assert_true(chain > 3 * independent && independent > 10 * time_of_loads(4096, true));
}

static void the_other_lines_of_a_cold_page_miss_too(void **state)
{
    static struct pipeline pipeline;
    const struct cost load = {0};
    uint32_t first = pipeline_load(&pipeline, &load, 0x10000);
    pipeline_start(&pipeline);
    assert_int_equal(pipeline_load(&pipeline, &load, 0x10800), first);
}

static void a_command_is_recorded_through_the_api(void **state)
{
    char *argv[] = {"sh", "-c", "i=0; while [ $i != 50000 ]; do i=$((i+1)); done; exit 3", NULL};
    pk_record *record;
    int32_t pid;
    const pk_record_report *report;
    assert_ok(pk_record_start(NULL, argv, NULL, &record, &pid));
    assert_ok(pk_record_wait(record, &report));
    assert_int_equal(report->status, 3);
    assert_true(report->bursts && report->binary_count && report->processes == 1);
    pk_output *output;
    size_t size;
    assert_ok(pk_output_open_memory(&output));
    assert_ok(pk_record_write(record, output));
    assert_memory_equal(pk_output_data(output, &size), "PERFILE2", 8);
    pk_output_free(output);
    pk_record_free(record);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);

    pk_record_options options = PK_OPTIONS(pk_record_options, .overhead = -1);
    assert_error(pk_record_start(NULL, argv, &options, &record, &pid), PK_INVALID_ARGUMENT,
                 "overhead");
    assert_null(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(emulation_matches_single_steps),
        cmocka_unit_test(random_code_cannot_escape),
        cmocka_unit_test(idioms_of_generated_code_are_followed),
        cmocka_unit_test(misses_cost_most_when_each_waits_for_the_last),
        cmocka_unit_test(the_other_lines_of_a_cold_page_miss_too),
        cmocka_unit_test(a_command_is_recorded_through_the_api),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

static void other_machines_are_refused(void **state)
{
    pk_record *record;
    assert_error(pk_record_attach(NULL, 1, NULL, &record), PK_UNSUPPORTED, "only on x86-64 Linux");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(other_machines_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
