#include "ops/check/compilers.h"

#include "formats/memprof/section.h"
#include "formats/sample/read.h"
#include "formats/sample/write.h"
#include "model/sample/usage.h"

enum { LAST_LLVM_WITH_COMPACT = 16, FIRST_LLVM_WITH_COMPACT = 7 };

/* Releases of clang. With no oldest, none loads the file; with no newest, all later ones do. */
struct readers {
    uint32_t oldest, newest;
    const char *remark; /* or NULL */
};

static struct readers instr_readers(const pk_instr_profile *profile)
{
    if (profile->format != INSTR_INDEXED)
        return (struct readers){.remark = "merging it makes a file that they load"};
    struct readers readers = {.oldest = oldest_llvm_for((uint32_t)profile->version)};
    if (profile->memprof)
        readers.oldest = MAX(readers.oldest, oldest_llvm_for_memprof(profile->memprof->version));
    uint32_t ceiling = version_range_of(profile).ceiling;
    if (ceiling && profile->version > ceiling)
        readers.remark =
            "its hashes are older than its version says, which suits llvm-cov but makes "
            "-fprofile-instr-use miss functions";
    return readers;
}

static bool has_format(const struct weights *profile, pk_sample_format format)
{
    return strcmp(profile->format, sample_format_name(format)) == 0;
}

static uint32_t oldest_for_content(const struct weights *profile, const struct sample_usage *usage)
{
    uint32_t flags = profile->samples->flags;
    if (usage->vtables)
        return LLVM_WITH_VTABLES;
    if (usage->attributes ||
        flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES | PK_SAMPLE_PRE_INLINED))
        return has_format(profile, PK_SAMPLE_TEXT) && !usage->inlinees ? LLVM_WITH_CONTEXT_TEXT
                                                                       : LLVM_WITH_METADATA;
    if (flags & PK_SAMPLE_FLOW_SENSITIVE)
        return LLVM_WITH_FLOW_SENSITIVE;
    return flags & PK_SAMPLE_MD5 ? LLVM_WITH_FIXED_MD5 : OLDEST_TARGET_LLVM;
}

static struct readers sample_readers(const struct weights *profile,
                                     const struct sample_usage *usage)
{
    static const char *const gcc_releases[] = {[1] = "it is for GCC 11 and older",
                                               [2] = "it is for GCC 12 to 15",
                                               [3] = "it is for GCC 16"};
    if (has_format(profile, PK_SAMPLE_GCC) && profile->version < COUNT_OF(gcc_releases))
        return (struct readers){.remark = gcc_releases[profile->version]};
    if (has_format(profile, PK_SAMPLE_COMPACT))
        return (struct readers){FIRST_LLVM_WITH_COMPACT, LAST_LLVM_WITH_COMPACT,
                                "merging it converts it"};
    uint32_t oldest = oldest_for_content(profile, usage);
    return (struct readers){.oldest = has_format(profile, PK_SAMPLE_EXT_BINARY)
                                          ? MAX(oldest, LLVM_WITH_EXT_BINARY)
                                          : oldest};
}

pk_error *check_compilers(const pk_env *env, const struct weights *profile, uint32_t target_llvm,
                          uint32_t binary_llvm, struct finding *finding)
{
    struct sample_usage usage = {0};
    if (profile->samples)
        TRY(sample_find_usage(env, &profile->samples->functions, 0, &usage));
    struct readers readers =
        profile->samples ? sample_readers(profile, &usage) : instr_readers(profile->instr.profile);
    struct buffer *to = &finding->message;
    uint32_t wanted = target_llvm || !readers.oldest ? target_llvm : binary_llvm;
    finding->failed = wanted && (!readers.oldest || wanted < readers.oldest ||
                                 (readers.newest && wanted > readers.newest));
    if (finding->failed && readers.oldest)
        buffer_printf(to, "clang %u%s cannot load it; only ", wanted,
                      target_llvm ? "" : ", which built the binary,");
    if (!readers.oldest)
        buffer_c_str(to, "no clang and no rustc loads it as it is");
    else if (readers.newest)
        buffer_printf(to, "clang %u to %u load it", readers.oldest, readers.newest);
    else
        buffer_printf(to, "clang %u and newer load it", readers.oldest);
    if (readers.remark)
        buffer_printf(to, "; %s", readers.remark);
    return NULL;
}
