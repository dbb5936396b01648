#include "object/architecture.h"

#include "base/str.h"

enum { MACHO_64 = 0x01000000, MACHO_64_32 = 0x02000000 };

/* 0 ends each list, and stands for a format that lacks the architecture. */
static const struct {
    const char *name;
    const char *prefixes[4]; /* of triples */
    uint16_t elf[2], coff[3];
    uint32_t macho;
} known[ARCH_COUNT] = {
    [ARCH_UNKNOWN] = {.name = "an unknown processor"},
    [ARCH_X86] = {"i386", {"i386", "i486", "i586", "i686"}, {3}, {0x14c}, 7},
    [ARCH_X86_64] = {"x86_64", {"x86_64", "amd64"}, {62}, {0x8664}, MACHO_64 | 7},
    [ARCH_ARM] = {"arm", {"arm", "thumb"}, {40}, {0x1c0, 0x1c4}, 12},
    [ARCH_AARCH64] =
        {"arm64", {"arm64", "aarch64"}, {183}, {0xaa64, 0xa641, 0xa64e}, MACHO_64 | 12},
    [ARCH_ARM64_32] = {"arm64_32", {"arm64_32", "aarch64_32"}, {0}, {0}, MACHO_64_32 | 12},
    [ARCH_POWERPC] = {"ppc", {"ppc", "powerpc"}, {20}, {0}, 18},
    [ARCH_POWERPC64] = {"ppc64", {"ppc64", "powerpc64"}, {21}, {0}, MACHO_64 | 18},
    [ARCH_RISCV] = {"riscv", {"riscv"}, {243}, {0}, 0},
    [ARCH_MIPS] = {"mips", {"mips"}, {8}, {0}, 0},
    [ARCH_S390X] = {"s390x", {"s390x", "systemz"}, {22}, {0}, 0},
    [ARCH_SPARC] = {"sparc", {"sparc"}, {2, 43}, {0}, 0},
    [ARCH_LOONGARCH] = {"loongarch", {"loongarch"}, {258}, {0}, 0},
    [ARCH_WASM] = {"wasm", {"wasm"}, {0}, {0}, 0},
};

enum architecture architecture_of_elf(uint16_t machine)
{
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        if (known[each].elf[0] == machine || known[each].elf[1] == machine)
            return each;
    return ARCH_UNKNOWN;
}

enum architecture architecture_of_macho(uint32_t cpu_type)
{
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        if (known[each].macho == cpu_type)
            return each;
    return ARCH_UNKNOWN;
}

enum architecture architecture_of_coff(uint16_t machine)
{
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        for (size_t i = 0; i < COUNT_OF(known->coff); i++)
            if (known[each].coff[i] == machine)
                return each;
    return ARCH_UNKNOWN;
}

/* Where one prefix continues another, as "arm64" does "arm", the longer stands later. */
enum architecture architecture_named(const char *name)
{
    enum architecture found = ARCH_UNKNOWN;
    for (enum architecture each = 0; each < ARCH_COUNT; each++)
        for (size_t i = 0; i < COUNT_OF(known->prefixes) && known[each].prefixes[i]; i++)
            if (str_starts_with(str_of(name), str_of(known[each].prefixes[i])))
                found = each;
    return found;
}

const char *architecture_name(enum architecture architecture)
{
    return known[architecture].name;
}

const char *macho_slice_name(uint32_t cpu_type, uint32_t cpu_subtype)
{
    static const struct {
        enum architecture architecture;
        uint32_t subtype;
        const char *name;
    } variants[] = {
        {ARCH_X86_64, 8, "x86_64h"}, {ARCH_AARCH64, 2, "arm64e"}, {ARCH_ARM, 5, "armv4t"},
        {ARCH_ARM, 6, "armv6"},      {ARCH_ARM, 7, "armv5e"},     {ARCH_ARM, 9, "armv7"},
        {ARCH_ARM, 11, "armv7s"},    {ARCH_ARM, 12, "armv7k"},    {ARCH_ARM, 14, "armv6m"},
        {ARCH_ARM, 15, "armv7m"},    {ARCH_ARM, 16, "armv7em"},
    };
    enum { SUBTYPE_MASK = 0xffffff }; /* the top byte holds capabilities */
    enum architecture architecture = architecture_of_macho(cpu_type);
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (variants[i].architecture == architecture &&
            variants[i].subtype == (cpu_subtype & SUBTYPE_MASK))
            return variants[i].name;
    return architecture_name(architecture);
}
