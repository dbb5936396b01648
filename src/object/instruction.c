#include "object/instruction.h"

#include <Zydis/Decoder.h>

enum { LOCK_PREFIX = 0xf0 };
#define AARCH64_NOP 0xd503201f

static enum instruction_kind x86_kind(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSRET:
        return INSTRUCTION_RETURN;
    case ZYDIS_CATEGORY_COND_BR:
        return INSTRUCTION_CONDITIONAL_JUMP;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return decoded->raw.imm[0].is_relative ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static struct instruction decode_x86_64(struct str code)
{
    /* LLVM takes a leading lock prefix for an instruction, and counts add up by instruction. */
    if ((uint8_t)code.data[0] == LOCK_PREFIX)
        return (struct instruction){.size = 1, .is_valid = true};
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
        return (struct instruction){.size = 1};
    /* With these bits, a displacement has no base register. */
    bool has_no_base = decoded.raw.disp.size == 32 && !decoded.raw.modrm.mod;
    bool is_relative = decoded.raw.modrm.rm == 5;
    return (struct instruction){
        .is_padding =
            decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
        .address_kind = !has_no_base || (is_relative && decoded.mnemonic != ZYDIS_MNEMONIC_LEA)
                            ? NO_ADDRESS
                        : is_relative ? RELATIVE_ADDRESS
                                      : ABSOLUTE_ADDRESS,
        .address = decoded.raw.disp.value + (is_relative ? decoded.length : 0),
        .kind = x86_kind(&decoded),
        .size = decoded.length,
        .is_valid = true,
        .has_target = decoded.raw.imm[0].is_relative,
        .target = decoded.raw.imm[0].is_relative ? decoded.length + decoded.raw.imm[0].value.s : 0,
    };
}

static struct instruction decode_aarch64(struct str code)
{
    static const struct {
        uint32_t mask, bits;
        enum instruction_kind kind;
        uint8_t offset_shift, offset_width;
    } branches[] = {
        {0xfc000000, 0x14000000, INSTRUCTION_JUMP, 0, 26},             /* b */
        {0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26},             /* bl */
        {0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* b.cond, bc.cond */
        {0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* cbz, cbnz */
        {0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 14}, /* tbz, tbnz */
        {0xfefff000, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, 0, 0},     /* br, braa... */
        {0xfefff000, 0xd63f0000, INSTRUCTION_CALL, 0, 0},              /* blr, blraa... */
        {0xfffff000, 0xd65f0000, INSTRUCTION_RETURN, 0, 0},            /* ret, retaa... */
        {0xffdff000, 0xd69f0000, INSTRUCTION_RETURN, 0, 0},            /* eret, drps */
    };
    if (code.size < 4)
        return (struct instruction){.size = (uint8_t)code.size};
    uint32_t word = load_u32(code.data);
    struct instruction instruction = {
        .size = 4, .is_valid = true, .is_padding = word == AARCH64_NOP || !word};
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        if ((word & branches[i].mask) != branches[i].bits)
            continue;
        int64_t span = INT64_C(1) << branches[i].offset_width;
        int64_t offset = (word >> branches[i].offset_shift) & (span - 1);
        instruction.kind = branches[i].kind;
        instruction.has_target = branches[i].offset_width;
        instruction.target = 4 * (2 * offset >= span ? offset - span : offset);
        break;
    }
    return instruction;
}

instruction_decoder *instruction_decoder_for(enum architecture architecture)
{
    if (architecture == ARCH_X86_64)
        return decode_x86_64;
    return architecture == ARCH_AARCH64 ? decode_aarch64 : NULL;
}
