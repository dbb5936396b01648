/* Processor families, and what each object format and LLVM's triples call them. */
#ifndef OBJECT_ARCHITECTURE_H
#define OBJECT_ARCHITECTURE_H

#include "base/common.h"

enum architecture {
    ARCH_UNKNOWN,
    ARCH_X86,
    ARCH_X86_64,
    ARCH_ARM,
    ARCH_AARCH64,
    ARCH_ARM64_32,
    ARCH_POWERPC,
    ARCH_POWERPC64,
    ARCH_RISCV,
    ARCH_MIPS,
    ARCH_S390X,
    ARCH_SPARC,
    ARCH_LOONGARCH,
    ARCH_WASM,
    ARCH_COUNT
};

enum architecture architecture_of_elf(uint16_t machine);
enum architecture architecture_of_macho(uint32_t cpu_type);
enum architecture architecture_of_coff(uint16_t machine);
/* From a triple or its first part, such as "arm64e" or "i686-linux-gnu". */
enum architecture architecture_named(const char *name);

const char *architecture_name(enum architecture architecture);
/* The name that lipo gives to a slice of a universal file, such as "x86_64h". */
const char *macho_slice_name(uint32_t cpu_type, uint32_t cpu_subtype);

#endif
