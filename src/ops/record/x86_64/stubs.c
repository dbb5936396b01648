#include "ops/record/machine.h"
#if CAN_RECORD

#include "ops/record/x86_64/stubs.h"

#include <sys/mman.h>

enum { DATA_SIZE = 2 * PAGE_BYTES, CODE_SIZE = 32 << 20, MAX_STUB_SIZE = 2048 };
enum { CALLEE_SAVED = (1 << RBX) | (1 << RSP) | (1 << RBP) | 0xf000 };

bool stubs_open(struct stubs *stubs)
{
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): stubs are added between two steps
    uint8_t *memory = mmap(NULL, DATA_SIZE + CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    uint8_t *code = memory + DATA_SIZE;
    *stubs = (struct stubs){(struct cpu *)memory, code, code, code + CODE_SIZE};
    return true;
}

bool stubs_are_full(const struct stubs *stubs)
{
    return stubs->end - stubs->next < MAX_STUB_SIZE;
}

static void emit(struct stubs *stubs, const uint8_t *bytes, size_t size)
{
    memcpy(stubs->next, bytes, size);
    stubs->next += size;
}

#define EMIT(stubs, ...)                                                                           \
    emit(stubs, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

/* The ModRM byte and displacement that end a move between a register and a field. */
static void emit_operands(struct stubs *stubs, unsigned reg, const void *field)
{
    EMIT(stubs, (uint8_t)(((reg & 7) << 3) | 5), 0, 0, 0, 0);
    store_u32(stubs->next - 4, (uint32_t)((const uint8_t *)field - stubs->next));
}

static void move_word(struct stubs *stubs, unsigned reg, const uint64_t *field, bool stores)
{
    EMIT(stubs, reg & 8 ? 0x4c : 0x48, stores ? 0x89 : 0x8b); /* mov */
    emit_operands(stubs, reg, field);
}

/* movups, in its legacy, VEX or EVEX encoding. */
static void move_vector(struct stubs *stubs, unsigned reg, uint8_t size, bool stores)
{
    uint8_t not_bit_3 = reg & 8 ? 0 : 0x80, not_bit_4 = reg & 16 ? 0 : 0x10;
    if (size == 16)
        EMIT(stubs, reg & 8 ? 0x44 : 0x40, 0x0f);
    else if (size == 32)
        EMIT(stubs, 0xc5, not_bit_3 | 0x7c);
    else
        EMIT(stubs, 0x62, not_bit_3 | not_bit_4 | 0x61, 0x7c, 0x48);
    EMIT(stubs, stores ? 0x11 : 0x10);
    emit_operands(stubs, reg, stubs->cpu->vectors[reg]);
}

static void move_registers(struct stubs *stubs, uint64_t registers, uint8_t vector_size,
                           bool stores)
{
    for (; registers; registers &= registers - 1) {
        unsigned reg = (unsigned)__builtin_ctzll(registers);
        if (reg < FIRST_VECTOR) {
            move_word(stubs, reg, &stubs->cpu->words[reg], stores);
        } else if (reg < FIRST_MASK) {
            move_vector(stubs, reg - FIRST_VECTOR, vector_size, stores);
        } else if (reg < FLAGS) {
            EMIT(stubs, 0xc4, 0xe1, 0xf8, stores ? 0x91 : 0x90); /* kmovq */
            emit_operands(stubs, reg - FIRST_MASK, &stubs->cpu->masks[reg - FIRST_MASK]);
        }
    }
}

static void move_host_registers(struct stubs *stubs, uint64_t used, bool stores)
{
    for (used &= CALLEE_SAVED; used; used &= used - 1) {
        unsigned reg = (unsigned)__builtin_ctzll(used);
        move_word(stubs, reg, &stubs->cpu->host_words[reg], stores);
    }
}

void (*stubs_add(struct stubs *stubs, const struct stub_request *request))(void)
{
    void (*entry)(void);
    memcpy((void *)&entry, (const void *)&stubs->next, sizeof entry);
    move_host_registers(stubs, request->used, true);
    if ((request->used >> FLAGS) & 1) {
        EMIT(stubs, 0x0f, 0xb7); /* movzwl flags, %eax */
        emit_operands(stubs, RAX, &stubs->cpu->flags);
        EMIT(stubs, 0x04, 0x7f, 0x9e); /* add $127, %al, which overflows from 1; sahf */
    }
    move_registers(stubs, request->used, request->vector_size, false);

    emit(stubs, request->bytes, request->length);
    if (request->displacement_at)
        store_u32(stubs->next - request->length + request->displacement_at,
                  (uint32_t)(stubs->cpu->operand - stubs->next));

    move_registers(stubs, request->written, request->vector_size, true);
    if ((request->written >> FLAGS) & 1) {
        EMIT(stubs, 0x9f, 0x0f, 0x90, 0xc0, 0x66, 0x89); /* lahf; seto %al; mov %ax, flags */
        emit_operands(stubs, RAX, &stubs->cpu->flags);
    }
    move_host_registers(stubs, request->used, false);
    if (request->vector_size > 16 && (uint32_t)(request->used >> FIRST_VECTOR))
        EMIT(stubs, 0xc5, 0xf8, 0x77); /* vzeroupper */
    EMIT(stubs, 0xc3);                 /* ret */
    return entry;
}

#endif
