/* Emulating one instruction. No floating-point code may run here: the x87 holds the thread's. */
#include "ops/record/machine.h"
#if CAN_RECORD

#include "ops/record/x86_64/decode.h"
#include "ops/record/x86_64/emulator.h"

static bool starts_with_instruction(const uint8_t *code, const struct decoded *decoded)
{
    uint128 ours, theirs;
    memcpy(&ours, (const uint8_t *)decoded + offsetof(struct decoded, bytes), sizeof ours);
    memcpy(&theirs, code, sizeof theirs);
    return !((ours ^ theirs) << (128 - (8 * decoded->length)));
}

const struct decoded *emulator_decode(struct machine *machine, uint64_t address)
{
    struct overlay_page *page = overlay_page(&machine->memory, address);
    if (UNLIKELY(!page || !address))
        return NULL;
    page->is_code = true;
    uint8_t joined[16];
    const uint8_t *code = page->bytes + (address % PAGE_BYTES);
    if (UNLIKELY(address % PAGE_BYTES > PAGE_BYTES - sizeof joined)) {
        code = memset(joined, 0, sizeof joined);
        overlay_read(&machine->memory, address, joined, sizeof joined);
    }
    uint32_t *slot = &machine->slots[(address + ((address >> 21) * 40503)) % DECODED_SLOTS];
    struct decoded *decoded = &machine->decoded[*slot];
    if (LIKELY(decoded->address == address && starts_with_instruction(code, decoded)))
        return decoded;
    if (machine->decoded_count == MAX_DECODED || stubs_are_full(&machine->stubs)) {
        memset(machine->slots, 0, sizeof machine->slots);
        machine->decoded_count = 0;
        machine->stubs.next = machine->stubs.start;
    }
    decoded = &machine->decoded[ *slot = machine->decoded_count++];
    decode(&machine->stubs, machine->vector_size, address, code, decoded);
    return decoded;
}

static uint64_t address_with(const struct cpu *cpu, const struct decoded *op, uint64_t index)
{
    uint64_t offset = cpu->words[op->base] + (index * op->scale) + op->displacement;
    return cpu->words[op->segment] + (op->has_short_address ? (uint32_t)offset : offset);
}

static uint64_t operand_address(const struct cpu *cpu, const struct decoded *op)
{
    return address_with(cpu, op, cpu->words[op->index]);
}

static bool holds(uint16_t flags, unsigned condition)
{
    bool overflow = flags & FLAG_OVERFLOW, carry = flags & FLAG_CARRY, zero = flags & FLAG_ZERO;
    bool sign = flags & FLAG_SIGN, parity = flags & FLAG_PARITY, less = sign != overflow;
    const bool tests[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return tests[condition / 2] != (condition & 1);
}

/* The operand is copied in even if it is only written, because a mask may spare parts of it. */
static bool run_on_memory(struct machine *machine, const struct decoded *op, uint64_t address)
{
    struct cpu *cpu = machine->cpu;
    if (!overlay_read(&machine->memory, address, cpu->operand, op->size) && !op->is_masked)
        return false;
    uint32_t loaded = op->loads ? pipeline_load(&machine->pipeline, &op->cost, address) : 0;
    uint32_t ready = pipeline_execute(&machine->pipeline, &op->cost, loaded);
    op->stub();
    if (op->stores) {
        overlay_write(&machine->memory, address, cpu->operand, op->size);
        pipeline_store(&machine->pipeline, address, ready);
    }
    return true;
}

static int64_t sign_extend(uint64_t value, unsigned size)
{
    return (int64_t)(value << (64 - (8 * size))) >> (64 - (8 * size));
}

/* The bit's number may lead far beyond the operand; the stub gets the word that has the bit. */
static bool test_bit(struct machine *machine, const struct decoded *op)
{
    uint64_t *reg = &machine->cpu->words[op->reg], number = *reg;
    uint64_t offset = (uint64_t)(sign_extend(number, op->size) >> 3) & ~(op->size - UINT64_C(1));
    uint64_t address = operand_address(machine->cpu, op) + offset;
    *reg = number % (8U * op->size);
    bool is_done = run_on_memory(machine, op, address);
    *reg = number;
    return is_done;
}

/* The stub runs on the two operand buffers, for as many elements as fit. */
static bool step_string(struct machine *machine, const struct decoded *op)
{
    struct cpu *cpu = machine->cpu;
    uint64_t left = cpu->words[RCX], source = cpu->words[RSI], destination = cpu->words[RDI];
    pipeline_execute(&machine->pipeline, &op->cost, 0);
    if (op->repeats && !left)
        return true;
    bool overlaps = op->uses_source && destination - source < VECTOR_SIZE;
    bool goes_singly = !op->repeats || op->compares || overlaps || cpu->is_backwards;
    uint64_t count = goes_singly ? 1 : MIN(left, VECTOR_SIZE / (uint64_t)op->size);
    size_t size = count * op->size;
    if ((op->uses_source && !overlay_read(&machine->memory, source, cpu->second_operand, size)) ||
        (op->uses_destination && !overlay_read(&machine->memory, destination, cpu->operand, size)))
        return false;
    cpu->words[RCX] = count;
    cpu->words[RSI] = (uintptr_t)cpu->second_operand;
    cpu->words[RDI] = (uintptr_t)cpu->operand;
    op->stub();
    if (op->stores)
        overlay_write(&machine->memory, destination, cpu->operand, size);
    uint64_t advance = cpu->is_backwards ? -size : size;
    cpu->words[RSI] = source + (op->uses_source ? advance : 0);
    cpu->words[RDI] = destination + (op->uses_destination ? advance : 0);
    cpu->words[RCX] = op->repeats ? left - count : left;
    bool is_equal = cpu->flags & FLAG_ZERO;
    if (op->repeats && left > count && (!op->compares || is_equal == op->repeats_while_equal))
        cpu->rip = op->address;
    return true;
}

static bool gather_or_scatter(struct machine *machine, const struct decoded *op)
{
    struct cpu *cpu = machine->cpu;
    uint32_t loaded = 0;
    for (size_t lane = 0; lane < op->lanes; lane++) {
        if (op->is_masked ? !((cpu->masks[op->mask] >> lane) & 1)
                          : cpu->vectors[op->mask][((lane + 1) * op->size) - 1] < 0x80)
            continue;
        uint64_t index = 0;
        memcpy(&index, cpu->vectors[op->index] + (lane * op->index_size), op->index_size);
        uint64_t address = address_with(cpu, op, (uint64_t)sign_extend(index, op->index_size));
        uint8_t *element = cpu->vectors[op->reg] + (lane * op->size);
        if (op->stores ? !overlay_write(&machine->memory, address, element, op->size)
                       : !overlay_read(&machine->memory, address, element, op->size))
            return false;
        uint32_t time = pipeline_load(&machine->pipeline, &op->cost, address);
        loaded = MAX(loaded, time);
    }
    size_t filled = (size_t)op->lanes * op->size;
    if (!op->stores)
        memset(cpu->vectors[op->reg] + filled, 0, VECTOR_SIZE - filled);
    if (op->is_masked)
        cpu->masks[op->mask] = 0;
    else
        memset(cpu->vectors[op->mask], 0, VECTOR_SIZE);
    pipeline_execute(&machine->pipeline, &op->cost, loaded);
    return true;
}

/* The operand of a push, jump or call. */
static bool read_value(struct machine *machine, const struct decoded *op, uint64_t *value,
                       uint32_t *ready)
{
    uint64_t address = operand_address(machine->cpu, op);
    uint32_t loaded = op->size ? pipeline_load(&machine->pipeline, &op->cost, address) : 0;
    *ready = pipeline_execute(&machine->pipeline, &op->cost, loaded);
    *value = op->target ? op->target : machine->cpu->words[op->reg] + op->immediate;
    return !op->size || overlay_read(&machine->memory, address, value, sizeof *value);
}

static bool push(struct machine *machine, uint64_t value, uint32_t ready)
{
    uint64_t top = machine->cpu->words[RSP] -= sizeof value;
    pipeline_store(&machine->pipeline, top, ready);
    return overlay_write(&machine->memory, top, &value, sizeof value);
}

static bool pop(struct machine *machine, const struct decoded *op, uint64_t *value)
{
    uint64_t top = machine->cpu->words[RSP];
    machine->cpu->words[RSP] += sizeof *value;
    pipeline_execute(&machine->pipeline, &op->cost,
                     pipeline_load(&machine->pipeline, &op->cost, top));
    return overlay_read(&machine->memory, top, value, sizeof *value);
}

static enum step branch(struct machine *machine, const struct decoded *op)
{
    struct cpu *cpu = machine->cpu;
    uint64_t target;
    uint32_t ready;
    if (op->operation == OP_RETURN) {
        if (!pop(machine, op, &target))
            return STEP_FAULT;
        cpu->words[RSP] += op->immediate;
    } else if (op->operation == OP_JUMP || op->operation == OP_CALL) {
        if (!read_value(machine, op, &target, &ready) ||
            (op->operation == OP_CALL && !push(machine, cpu->rip, 0)))
            return STEP_FAULT;
        if (!op->target)
            pipeline_indirect(&machine->pipeline, op->address, target, ready);
    } else {
        bool is_taken = op->operation == OP_LOOP
                            ? ((cpu->words[RCX] -= op->immediate) != 0) == op->immediate
                            : holds(cpu->flags, op->condition);
        ready = pipeline_execute(&machine->pipeline, &op->cost, 0);
        pipeline_conditional(&machine->pipeline, op->address, is_taken, ready);
        if (!is_taken)
            return STEP_DONE;
        target = op->target;
    }
    pipeline_jump(&machine->pipeline, target);
    cpu->rip = target;
    return STEP_BRANCHED;
}

/* Any instruction but a branch. False if it would fault. */
static bool execute(struct machine *machine, const struct decoded *op)
{
    struct cpu *cpu = machine->cpu;
    uint64_t value;
    uint32_t ready;
    switch (op->operation) {
    case OP_NATIVE:
        if (op->size)
            return run_on_memory(machine, op, operand_address(cpu, op));
        op->stub();
        break;
    case OP_BIT_TEST:
        return test_bit(machine, op);
    case OP_STRING:
        return step_string(machine, op);
    case OP_GATHER:
        return gather_or_scatter(machine, op);
    case OP_PUSH:
        return read_value(machine, op, &value, &ready) && push(machine, value, ready);
    case OP_POP:
        if (!op->size)
            return pop(machine, op, &cpu->words[op->reg]);
        return pop(machine, op, &value) &&
               overlay_write(&machine->memory, operand_address(cpu, op), &value, sizeof value);
    case OP_PUSH_FLAGS:
        return push(machine, cpu_eflags(cpu), pipeline_execute(&machine->pipeline, &op->cost, 0));
    case OP_POP_FLAGS:
        if (!pop(machine, op, &value))
            return false;
        cpu_set_eflags(cpu, value);
        return true;
    case OP_LEAVE:
        cpu->words[RSP] = cpu->words[RBP];
        return pop(machine, op, &cpu->words[RBP]);
    case OP_PREFETCH:
        pipeline_load(&machine->pipeline, &op->cost, operand_address(cpu, op));
        break;
    case OP_LOAD_CONSTANT:
        cpu->words[op->reg] = op->displacement;
        break;
    case OP_SET_DIRECTION:
        cpu->is_backwards = op->immediate;
        break;
    case OP_ZERO_VECTORS:
        for (size_t i = 0; i < 16; i++)
            memset(cpu->vectors[i] + op->immediate, 0, VECTOR_SIZE - op->immediate);
        break;
    default:
        break;
    }
    pipeline_execute(&machine->pipeline, &op->cost, 0);
    return true;
}

enum step emulator_step(struct machine *machine)
{
    const struct decoded *op = machine->last = emulator_decode(machine, machine->cpu->rip);
    if (UNLIKELY(!op))
        return STEP_FAULT;
    machine->cpu->rip += op->length;
    switch (op->operation) {
    case OP_UNSUPPORTED:
        return STEP_UNSUPPORTED;
    case OP_SYSTEM_CALL:
        return STEP_SYSTEM_CALL;
    case OP_JUMP:
    case OP_CONDITIONAL:
    case OP_LOOP:
    case OP_CALL:
    case OP_RETURN:
        return branch(machine, op);
    default:
        return execute(machine, op) ? STEP_DONE : STEP_FAULT;
    }
}

#endif
