/*
 * Sorts instructions into the few that the emulator carries out itself and the many that run in a
 * stub. The traced program must not be able to reach the tracer through a stub, so an instruction
 * gets one only if it is of a listed category, names only registers that struct cpu holds, and
 * touches no memory but the operand that is replaced.
 */
#include "ops/record/machine.h"
#if CAN_RECORD

#include "ops/record/x86_64/decode.h"

#include <Zydis/Zydis.h>

#define BIT(reg) (UINT64_C(1) << (reg))
#define CATEGORY(name) ZYDIS_CATEGORY_##name
#define MNEMONIC(name) ZYDIS_MNEMONIC_##name

enum { NO_REGISTER = 62, FORBIDDEN_REGISTER = 63 };

struct parsed {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t register_number(ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        return (uint8_t)ZydisRegisterGetId(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return (uint8_t)(FIRST_VECTOR + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_MASK:
        return (uint8_t)(FIRST_MASK + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
        return X87;
    default:
        break;
    }
    if (reg == ZYDIS_REGISTER_FLAGS || reg == ZYDIS_REGISTER_EFLAGS || reg == ZYDIS_REGISTER_RFLAGS)
        return FLAGS;
    bool is_harmless = reg == ZYDIS_REGISTER_NONE || reg == ZYDIS_REGISTER_MXCSR ||
                       reg == ZYDIS_REGISTER_XCR0 || reg == ZYDIS_REGISTER_RIP ||
                       (reg >= ZYDIS_REGISTER_X87CONTROL && reg <= ZYDIS_REGISTER_X87TAG);
    return is_harmless ? NO_REGISTER : FORBIDDEN_REGISTER;
}

static bool only_computes(ZydisInstructionCategory category)
{
    /* clang-format off */
    static const ZydisInstructionCategory categories[] = {
        CATEGORY(DATAXFER), CATEGORY(BINARY), CATEGORY(LOGICAL), CATEGORY(SHIFT), CATEGORY(ROTATE),
        CATEGORY(BITBYTE), CATEGORY(CMOV), CATEGORY(SETCC), CATEGORY(CONVERT), CATEGORY(SEMAPHORE),
        CATEGORY(FLAGOP), CATEGORY(BMI1), CATEGORY(BMI2), CATEGORY(LZCNT), CATEGORY(ADOX_ADCX),
        CATEGORY(X87_ALU), CATEGORY(FCMOV), CATEGORY(MMX), CATEGORY(SSE), CATEGORY(STTNI),
        CATEGORY(LOGICAL_FP), CATEGORY(AVX), CATEGORY(AVX2), CATEGORY(VEX), CATEGORY(VFMA),
        CATEGORY(BROADCAST), CATEGORY(AVX512), CATEGORY(AVX512_BITALG), CATEGORY(AVX512_VBMI),
        CATEGORY(VBMI2), CATEGORY(BLEND), CATEGORY(COMPRESS), CATEGORY(EXPAND), CATEGORY(CONFLICT),
        CATEGORY(KMASK), CATEGORY(IFMA), CATEGORY(FP16), CATEGORY(AES), CATEGORY(VAES),
        CATEGORY(SHA), CATEGORY(GFNI), CATEGORY(PCLMULQDQ), CATEGORY(VPCLMULQDQ), CATEGORY(RDRAND),
        CATEGORY(RDSEED), CATEGORY(RDPID),
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (categories[i] == category)
            return true;
    return false;
}

static enum operation operation_of_category(const ZydisDecodedInstruction *is)
{
    switch (is->meta.category) {
    case CATEGORY(NOP):
    case CATEGORY(WIDENOP):
        return OP_NOTHING;
    case CATEGORY(PREFETCH):
        return OP_PREFETCH;
    case CATEGORY(COND_BR): /* jcc is 7x or 0f 8x; the others are loop, jrcxz and xbegin */
        return is->opcode >> 4 == 7 || is->opcode >> 4 == 8 ? OP_CONDITIONAL : OP_UNSUPPORTED;
    case CATEGORY(STRINGOP):
        return is->address_width == 64 ? OP_STRING : OP_UNSUPPORTED;
    case CATEGORY(AVX2GATHER):
    case CATEGORY(GATHER):
    case CATEGORY(SCATTER):
        return OP_GATHER;
    default:
        return only_computes(is->meta.category) ? OP_NATIVE : OP_UNSUPPORTED;
    }
}

static enum operation operation_of(const struct parsed *parsed)
{
    const ZydisDecodedOperand *operands = parsed->operands;
    bool is_near = parsed->is.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
    bool is_wide = parsed->is.operand_width == 64;
    switch (parsed->is.mnemonic) {
    case MNEMONIC(JMP):
        return is_near ? OP_JUMP : OP_UNSUPPORTED;
    case MNEMONIC(CALL):
        return is_near ? OP_CALL : OP_UNSUPPORTED;
    case MNEMONIC(RET):
        return is_near ? OP_RETURN : OP_UNSUPPORTED;
    case MNEMONIC(LOOP):
    case MNEMONIC(JRCXZ):
        return OP_LOOP;
    case MNEMONIC(PUSH):
        return is_wide ? OP_PUSH : OP_UNSUPPORTED;
    case MNEMONIC(POP):
        return is_wide ? OP_POP : OP_UNSUPPORTED;
    case MNEMONIC(PUSHFQ):
        return OP_PUSH_FLAGS;
    case MNEMONIC(POPFQ):
        return OP_POP_FLAGS;
    case MNEMONIC(LEAVE):
        return OP_LEAVE;
    case MNEMONIC(LEA):
        if (operands[1].mem.base == ZYDIS_REGISTER_RIP)
            return is_wide ? OP_LOAD_CONSTANT : OP_UNSUPPORTED;
        return OP_NATIVE;
    case MNEMONIC(BT):
    case MNEMONIC(BTS):
    case MNEMONIC(BTR):
    case MNEMONIC(BTC):
        return operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER
                   ? OP_BIT_TEST
                   : OP_NATIVE;
    case MNEMONIC(CLD):
    case MNEMONIC(STD):
        return OP_SET_DIRECTION;
    case MNEMONIC(VZEROUPPER):
    case MNEMONIC(VZEROALL):
        return OP_ZERO_VECTORS;
    case MNEMONIC(ENDBR64):
    case MNEMONIC(RDSSPQ):
    case MNEMONIC(PAUSE):
    case MNEMONIC(LFENCE):
    case MNEMONIC(SFENCE):
    case MNEMONIC(MFENCE):
    case MNEMONIC(CLFLUSH):
    case MNEMONIC(CLFLUSHOPT):
    case MNEMONIC(CLWB):
        return OP_NOTHING;
    case MNEMONIC(CPUID):
    case MNEMONIC(XGETBV):
    case MNEMONIC(RDTSC):
    case MNEMONIC(RDTSCP):
        return OP_NATIVE;
    case MNEMONIC(SYSCALL):
        return OP_SYSTEM_CALL;
    default:
        return operation_of_category(&parsed->is);
    }
}

/* Typical cycles, for the pipeline model. */
static void estimate_latency(const struct parsed *parsed, struct cost *cost)
{
    static const struct {
        const char *prefix;
        uint8_t latency, stall;
    } slow[] = {
        {"div", 13, 2},     {"idiv", 14, 3},  {"sqrt", 18, 4},  {"fdiv", 15, 5},
        {"fsqrt", 22, 8},   {"mul", 3, 0},    {"imul", 3, 0},   {"pmul", 4, 0},
        {"pmadd", 4, 0},    {"crc32", 3, 0},  {"aes", 4, 0},    {"cvt", 5, 0},
        {"pcmpistr", 9, 2}, {"pause", 1, 65}, {"rdtsc", 1, 35}, {"mfence", 1, 30},
        {"cpuid", 1, 255},  {"f", 4, 0},
    };
    const ZydisDecodedInstruction *is = &parsed->is;
    const char *name = ZydisMnemonicGetString(is->mnemonic);
    name += *name == 'v';
    ZydisElementType type = parsed->operands[0].element_type;
    bool is_float = type == ZYDIS_ELEMENT_TYPE_FLOAT32 || type == ZYDIS_ELEMENT_TYPE_FLOAT64;
    cost->latency = is_float && is->meta.category != CATEGORY(LOGICAL_FP) ? 3 : 1;
    if (is->meta.category == CATEGORY(DATAXFER))
        cost->latency = 0;
    for (size_t i = 0; i < COUNT_OF(slow); i++) {
        if (strncmp(name, slow[i].prefix, strlen(slow[i].prefix)) == 0) {
            cost->latency = slow[i].latency;
            cost->stall = slow[i].stall;
            break;
        }
    }
    if (is->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        cost->stall = 15;
    /* x ^ x does not wait for x. */
    if (strstr(name, "xor") && is->raw.modrm.mod == 3 && is->raw.modrm.reg == is->raw.modrm.rm &&
        __builtin_popcountll(cost->inputs) == 1)
        cost->inputs = 0;
}

static uint8_t word_or_zero(ZydisRegister reg)
{
    uint8_t number = register_number(reg);
    return number < FIRST_VECTOR ? number : ZERO;
}

static void decode_memory(const ZydisDecodedOperand *operand, struct decoded *to)
{
    to->size = (uint8_t)(operand->size / 8);
    to->base = word_or_zero(operand->mem.base);
    to->index = word_or_zero(operand->mem.index);
    to->scale = operand->mem.scale;
    to->displacement = (uint64_t)operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        to->displacement += to->address + to->length;
    if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        to->segment = operand->mem.segment == ZYDIS_REGISTER_FS ? FS_BASE : GS_BASE;
    to->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    to->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    to->cost.address_inputs =
        BIT(register_number(operand->mem.base)) | BIT(register_number(operand->mem.index));
}

static void decode_string_operand(const ZydisDecodedOperand *operand, struct decoded *to)
{
    to->size = (uint8_t)(operand->size / 8);
    to->uses_source |= operand->mem.base == ZYDIS_REGISTER_RSI;
    to->uses_destination |= operand->mem.base == ZYDIS_REGISTER_RDI;
    to->stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

/* movabs has a whole address in place of ModRM. It ignores REX.R, which its stub would not. */
static bool moves_at_address(const ZydisDecodedInstruction *is)
{
    return is->mnemonic == MNEMONIC(MOV) && is->opcode >= 0xa0 && is->opcode <= 0xa3 &&
           !is->raw.rex.R;
}

/* Collects the registers and the memory operand. False if there is one that cannot be emulated. */
static bool decode_operands(const struct parsed *parsed, struct decoded *to,
                            struct stub_request *stub)
{
    bool has_stub = to->operation == OP_NATIVE || to->operation == OP_BIT_TEST;
    for (size_t i = 0; i < parsed->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &parsed->operands[i];
        bool is_visible = i < parsed->is.operand_count_visible;
        bool is_memory =
            operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size <= 8 * VECTOR_SIZE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint8_t reg = register_number(operand->reg.value);
            if (is_visible && reg < FIRST_VECTOR)
                to->reg = reg;
            stub->used |= BIT(reg);
            if (operand->actions &
                (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
                to->cost.inputs |= BIT(reg);
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                stub->written |= BIT(reg);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            to->immediate = operand->imm.value.u;
            if (operand->imm.is_relative)
                to->target = to->address + to->length + to->immediate;
        } else if (is_memory && to->operation == OP_STRING) {
            decode_string_operand(operand, to);
        } else if (is_memory && (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM ||
                                 moves_at_address(&parsed->is))) {
            decode_memory(operand, to);
        } else if (has_stub || is_visible) {
            return false;
        }
    }
    /* Zydis 4.0 lists the flags of cmc as only read. */
    if (parsed->is.mnemonic == MNEMONIC(CMC))
        stub->written |= BIT(FLAGS);
    if (parsed->is.mnemonic == MNEMONIC(LEA)) {
        stub->used |= to->cost.inputs |= to->cost.address_inputs;
        to->size = 0;
    }
    return !(stub->used & BIT(FORBIDDEN_REGISTER));
}

static bool is_address_prefix(uint8_t byte)
{
    return (byte & 0xe7) == 0x26 || byte == 0x64 || byte == 0x65 || byte == 0x67;
}

static void add_relative_operand(struct stub_request *stub, uint8_t modrm)
{
    stub->bytes[stub->length++] = (modrm & 0x38) | 5;
    stub->displacement_at = stub->length;
    stub->length += 4;
}

/* Copies the instruction, with a memory operand changed to one that is relative to %rip. */
static bool copy_for_stub(const ZydisDecodedInstruction *is, const struct decoded *decoded,
                          struct stub_request *stub)
{
    bool has_modrm = is->attributes & ZYDIS_ATTRIB_HAS_MODRM;
    bool is_replaced = has_modrm && is->raw.modrm.mod != 3 && is->mnemonic != MNEMONIC(LEA);
    if (is_replaced && !decoded->size)
        return false;
    for (size_t i = 0; i < is->length; i++) {
        uint8_t byte = decoded->bytes[i];
        if (i < is->raw.prefix_count) {
            /* A REX prefix that another follows is void, and must not become the last. */
            if (byte >> 4 == 4 && i + 1 < is->raw.prefix_count)
                continue;
            if (decoded->size && is_address_prefix(byte))
                continue;
        }
        if (moves_at_address(is) && i + 1 == is->raw.disp.offset) {
            stub->bytes[stub->length++] = byte ^ 0xa0 ^ 0x8a; /* the same move, with ModRM */
            add_relative_operand(stub, 0);
            break;
        }
        if (is_replaced && i == is->raw.modrm.offset) {
            add_relative_operand(stub, byte);
            i += (is->attributes & ZYDIS_ATTRIB_HAS_SIB ? 1U : 0U) + (is->raw.disp.size / 8U);
        } else {
            stub->bytes[stub->length++] = byte;
        }
    }
    return true;
}

static bool decode_gather(const struct parsed *parsed, struct decoded *to)
{
    const ZydisDecodedOperand *operands = parsed->operands;
    if (parsed->is.operand_count_visible != 3)
        return false;
    const ZydisDecodedOperand *data = &operands[to->stores ? 2 : 0];
    const ZydisDecodedOperand *memory = &operands[to->stores ? 0 : 1 + to->is_masked];
    uint8_t mask = register_number(operands[to->is_masked ? 1 : 2].reg.value);
    to->mask = (uint8_t)(mask - (to->is_masked ? FIRST_MASK : FIRST_VECTOR));
    to->reg = (uint8_t)(register_number(data->reg.value) - FIRST_VECTOR);
    to->index = (uint8_t)(register_number(memory->mem.index) - FIRST_VECTOR);
    to->size = (to->is_masked ? parsed->is.raw.evex.W : parsed->is.raw.vex.W) ? 8 : 4;
    to->index_size = parsed->is.opcode & 1 ? 8 : 4;
    to->lanes = (uint8_t)(parsed->is.avx.vector_length / 8 / MAX(to->size, to->index_size));
    to->cost.stall = to->lanes;
    return to->reg < 32 && to->index < 32 && to->mask < (to->is_masked ? 8 : 32);
}

/* What only some operations need. */
static bool decode_details(const struct parsed *parsed, struct decoded *to,
                           struct stub_request *stub)
{
    const ZydisDecodedInstruction *is = &parsed->is;
    switch (to->operation) {
    case OP_LOOP:
        to->immediate = is->mnemonic == MNEMONIC(LOOP);
        return true;
    case OP_SET_DIRECTION:
        to->immediate = is->mnemonic == MNEMONIC(STD);
        return true;
    case OP_ZERO_VECTORS:
        to->immediate = is->mnemonic == MNEMONIC(VZEROUPPER) ? 16 : 0;
        return true;
    case OP_GATHER:
        return decode_gather(parsed, to);
    case OP_STRING:
        to->repeats = is->attributes &
                      (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
        to->repeats_while_equal = is->attributes & ZYDIS_ATTRIB_HAS_REPE;
        to->compares = is->cpu_flags->modified;
        to->cost.stall = to->compares ? 2 : 1;
        stub->used |= BIT(RCX) | BIT(RSI) | BIT(RDI);
        return !(is->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)) &&
               copy_for_stub(is, to, stub);
    case OP_NATIVE:
    case OP_BIT_TEST:
        return copy_for_stub(is, to, stub);
    default:
        /* The processor tracks the stack pointer without waiting. */
        to->cost.outputs &= ~BIT(RSP);
        return true;
    }
}

void decode(struct stubs *stubs, uint8_t vector_size, uint64_t address, const uint8_t *bytes,
            struct decoded *decoded)
{
    *decoded = (struct decoded){
        .address = address, .reg = ZERO, .base = ZERO, .index = ZERO, .segment = ZERO};
    memcpy(decoded->bytes, bytes, decoded->length = MAX_INSTRUCTION_SIZE);
    ZydisDecoder decoder;
    struct parsed parsed;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, MAX_INSTRUCTION_SIZE, &parsed.is,
                                             parsed.operands)) ||
        parsed.is.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX)
        return;
    const ZydisDecodedInstruction *is = &parsed.is;
    decoded->length = is->length;
    decoded->operation = (uint8_t)operation_of(&parsed);
    decoded->condition = is->opcode & 15;
    decoded->has_short_address = is->address_width == 32;
    decoded->is_masked = is->avx.mask.reg > ZYDIS_REGISTER_K0;
    bool is_legacy = is->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    struct stub_request stub = {.vector_size = is_legacy ? 16 : vector_size};
    bool has_operands = decoded->operation != OP_NOTHING && decoded->operation != OP_SYSTEM_CALL;
    bool is_known = !has_operands || decode_operands(&parsed, decoded, &stub);
    decoded->cost.outputs = stub.written & ~BIT(NO_REGISTER);
    estimate_latency(&parsed, &decoded->cost);
    if (!is_known || !decode_details(&parsed, decoded, &stub))
        decoded->operation = OP_UNSUPPORTED;
    else if (stub.length)
        decoded->stub = stubs_add(stubs, &stub);
}

#endif
