/*
 * Decides exactly what a writer will write. The caller's options are fitted to the profile, the
 * format and the target LLVM. What a compiler would misread is an error, and what is only left out
 * is a warning.
 */
#include "ops/sample/fit.h"

#include "base/md5.h"
#include "base/sort.h"
#include "formats/sample/gcc.h"
#include "formats/sample/read.h"
#include "formats/sample/text_line.h"
#include "symbol/name.h"

#include <inttypes.h>

#define GCOV_3 SETTING(gcc_format) " " SETTING(gcov_version) "=3"

enum { NAMES_PER_TASK = 4096 };

/* What the names that are used have among them. */
enum name_trait {
    NAME_IS_KEY = 1,
    NAME_HAS_NUL = 2,
    NAME_BREAKS_LINE = 4,
    NAME_LOOKS_LIKE_SYNTAX = 8,
    NAME_IS_UNIQUE = 16,
};

struct name_survey {
    const struct sample_writing *writing;
    _Atomic uint32_t traits;
};

/* A list of calls would end the name at "NAME:1 ", and a context at " @ ". */
static bool looks_like_syntax(struct str name, bool has_contexts)
{
    if (str_find(name, ' ') == name.size)
        return false;
    struct str target;
    uint64_t count;
    struct str rest = name;
    return (text_take_target(&rest, &target, &count) && rest.size) ||
           str_starts_with(name, STR("vtables ")) ||
           (has_contexts && str_contains(name, STR(" @ ")));
}

static uint32_t traits_in_text(struct str name, bool has_contexts)
{
    if (!name.size || str_find(name, '\n') < name.size || str_trim(name).size != name.size)
        return NAME_BREAKS_LINE;
    return looks_like_syntax(name, has_contexts) ? NAME_LOOKS_LIKE_SYNTAX : 0;
}

static pk_error *survey_names(void *context, size_t begin, size_t end, unsigned worker)
{
    struct name_survey *survey = context;
    const struct sample_writing *writing = survey->writing;
    uint32_t traits = 0;
    for (size_t i = begin; i < end; i++) {
        struct str name = writing->profile->names[i];
        if (!writing->usage->names[i])
            continue;
        if (sample_name_is_key(writing->profile, (name_id)i))
            traits |= NAME_IS_KEY;
        else if (writing->options.format == PK_SAMPLE_TEXT)
            traits |= traits_in_text(name, writing->profile->flags & PK_SAMPLE_CONTEXTS);
        else
            traits |= (str_find(name, '\0') < name.size ? NAME_HAS_NUL : 0) |
                      (has_unique_mark(name) ? NAME_IS_UNIQUE : 0);
    }
    survey->traits |= traits;
    return NULL;
}

static pk_error *cannot_write(const struct sample_writing *writing, const char *what,
                              const char *remedy)
{
    pk_error *error = error_new(PK_UNSUPPORTED, "the %s format cannot hold %s",
                                sample_format_name(writing->options.format), what);
    error = error_headline(error, "Profile encoding format unsupported for writing operations");
    return error_in_file(error_remedy(error, "%s", remedy), output_path(writing->output));
}

static pk_error *check_target(const pk_sample_write_options *options, bool is_used, uint32_t since,
                              const char *feature)
{
    if (!is_used || sample_target_reads(options, since))
        return NULL;
    return error_remedy(
        error_new(PK_UNSUPPORTED, "LLVM %" PRIu32 " cannot read %s", options->target_llvm, feature),
        "write for LLVM %" PRIu32 " or newer", since);
}

static uint32_t first_llvm_with_metadata(const struct sample_writing *writing)
{
    bool is_simple_text = writing->options.format == PK_SAMPLE_TEXT && !writing->usage->inlinees;
    return is_simple_text ? LLVM_WITH_CONTEXT_TEXT : LLVM_WITH_METADATA;
}

static pk_error *check_kind(const struct sample_writing *writing)
{
    const pk_sample_write_options *options = &writing->options;
    uint32_t flags = writing->profile->flags;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    if (options->format >= PK_SAMPLE_COMPACT)
        return error_new(PK_INVALID_ARGUMENT, "there is no writer for that format");
    if (!is_ext && options->format != PK_SAMPLE_TEXT &&
        flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES))
        return cannot_write(writing,
                            flags & PK_SAMPLE_PROBES ? "pseudo-probes" : "calling contexts",
                            "write ext-binary or text");
    if (options->format == PK_SAMPLE_GCC && !gcc_version_is_known(options->gcov_version))
        return error_remedy(error_new(PK_INVALID_ARGUMENT, "there is no gcov version %" PRIu32,
                                      options->gcov_version),
                            "use 1, 2, 3 or *704");
    TRY(check_target(options, is_ext, LLVM_WITH_EXT_BINARY, "the ext-binary format"));
    TRY(check_target(options, is_ext && options->md5, LLVM_WITH_MD5, "MD5 names"));
    TRY(check_target(options, is_ext && flags & PK_SAMPLE_FLOW_SENSITIVE, LLVM_WITH_FLOW_SENSITIVE,
                     "flow-sensitive discriminators"));
    bool text_would_do =
        is_ext && options->target_llvm == LLVM_WITH_CONTEXT_TEXT && !writing->usage->inlinees;
    if (text_would_do && flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES))
        return error_remedy(
            error_new(
                PK_UNSUPPORTED,
                "LLVM 13 cannot read calling contexts or pseudo-probes in today's ext-binary"),
            "write text");
    return check_target(options, flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES),
                        first_llvm_with_metadata(writing), "calling contexts or pseudo-probes");
}

static pk_error *check_locations(const struct sample_writing *writing)
{
    const struct sample_usage *usage = writing->usage;
    bool is_gcc = writing->options.format == PK_SAMPLE_GCC;
    if (writing->options.format != PK_SAMPLE_TEXT &&
        (usage->wide_lines || (is_gcc && usage->wide_call_sites)))
        return cannot_write(writing, "a line offset over 65535", "write text");
    if (is_gcc && usage->wide_discriminators)
        return cannot_write(writing, "a discriminator over 65535",
                            "shorten them with " SETTING(flow_sensitive) " " SETTING(pass) "=Base");
    return NULL;
}

static bool holds_origins(const pk_sample_write_options *options)
{
    return options->format == PK_SAMPLE_GCC && options->gcov_version == GCC_VERSION_WITH_FILES;
}

static pk_error *check_namesakes(const struct sample_writing *writing)
{
    const pk_sample_profile *profile = writing->profile;
    if (!profile->origins.has_files || holds_origins(&writing->options))
        return NULL;
    for (size_t i = 0; i < profile->name_count; i++) {
        struct str name =
            sample_unqualified(&profile->origins, profile->names[i], profile->keys[i]);
        if (!writing->usage->names[i] || name.size == profile->names[i].size)
            continue;
        struct str first = sample_origin_of(&profile->origins, name, md5_key(name)).file;
        struct str other =
            sample_origin_of(&profile->origins, profile->names[i], profile->keys[i]).file;
        pk_error *error = error_new(
            PK_UNSUPPORTED, "only gcov version 3 can tell %.*s in %.*s from its namesake in %.*s",
            STR_EXCERPT(name), STR_EXCERPT(first), STR_EXCERPT(other));
        return error_remedy(error, "write " GCOV_3 ", or convert each input first to add them up");
    }
    return NULL;
}

/* Text that would read back as something else. */
static bool breaks_text_header(const struct sample_function *function, struct str name)
{
    return !function->frame_count && name.size && (*name.data == '#' || text_strip_brackets(&name));
}

static pk_error *check_names(const struct sample_writing *writing, uint32_t traits)
{
    const pk_sample_profile *profile = writing->profile;
    bool is_text = writing->options.format == PK_SAMPLE_TEXT;
    if (traits & NAME_BREAKS_LINE)
        return cannot_write(writing,
                            "a name that is empty, has a line break, or has a space at an end",
                            "write ext-binary");
    if (traits & NAME_LOOKS_LIKE_SYNTAX)
        return cannot_write(writing, "a name that would be read as a count, a context or vtables",
                            "write ext-binary");
    if (traits & NAME_HAS_NUL && !writing->options.md5)
        return cannot_write(writing, "a name with a NUL byte", "rename it, or write text");
    if (traits & NAME_IS_KEY && !is_text && !writing->options.md5)
        return cannot_write(writing, "names that are known only by their MD5", "write ext-binary");

    for (size_t i = 0; is_text && i < profile->functions.count; i++)
        if (breaks_text_header(&profile->functions.items[i],
                               profile->names[profile->functions.items[i].node.name]))
            return cannot_write(writing, "a function whose name starts with # or [",
                                "write ext-binary");
    return NULL;
}

static pk_error *check_keys_differ(const struct sample_writing *writing)
{
    const pk_sample_profile *profile = writing->profile;
    SCOPED(hash_index_free) struct hash_index seen = {0};
    TRY_ALLOC(hash_index_reserve(&seen, profile->name_count));
    for (name_id name = 0; name < profile->name_count; name++) {
        if (!writing->usage->names[name])
            continue;
        struct hash_probe probe = hash_index_probe(&seen, profile->keys[name]);
        name_id other;
        if (HASH_SEARCH(&probe, other, profile->keys[other] == profile->keys[name]))
            return error_remedy(
                error_new(PK_CONFLICT, "%.*s and %.*s have one MD5, and would be read as one",
                          STR_EXCERPT(profile->names[other]), STR_EXCERPT(profile->names[name])),
                "write plain names, or rename one");
        hash_index_insert(&seen, &probe, name);
    }
    return NULL;
}

/*
 * LLVM's ext-binary has none but for contexts and a pre-inliner. We match it where nesting made
 * them.
 */
static bool needs_attributes(const struct sample_writing *writing)
{
    return writing->usage->attributes &
           ~(writing->profile->was_nested ? (uint32_t)PK_SAMPLE_WAS_INLINED : 0);
}

static pk_error *omission(const struct sample_writing *writing, const char *what,
                          const char *remedy)
{
    pk_error *warning = error_new(PK_NOTICE, "the %s output leaves out %s",
                                  sample_format_name(writing->options.format), what);
    return error_remedy(warning, "%s", remedy);
}

static pk_error *warn_if(const struct sample_writing *writing, bool is_left_out, const char *what,
                         const char *remedy)
{
    return is_left_out ? warn(writing->env, omission(writing, what, remedy)) : NULL;
}

static pk_error *warn_of_omissions(const struct sample_writing *writing,
                                   const pk_sample_write_options *asked)
{
    const pk_sample_profile *profile = writing->profile;
    const pk_sample_write_options *options = &writing->options;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    for (size_t i = 0; i < profile->unkept.count; i++)
        TRY(warn(writing->env, error_as_loss(error_new(PK_NOTICE, "the output leaves out %.*s",
                                                       STR_ARG(profile->unkept.items[i])))));
    if (!is_ext && profile->symbols.count)
        TRY(warn(writing->env,
                 error_new(PK_UNSUPPORTED,
                           "Profile Symbol list is not empty but the output format is "
                           "not ExtBinary format. The list will be lost in the output. ")));
    if (writing->usage->vtables && options->drop_vtables && !(is_ext && asked->drop_vtables))
        TRY(warn(writing->env, error_as_loss(omission(
                                   writing, "the vtable counts",
                                   "only ext-binary and text for LLVM 22 or newer hold them"))));
    TRY(warn_if(writing, !is_ext && profile->flags & PK_SAMPLE_PARTIAL,
                "that the profile is partial", "only ext-binary says so"));
    TRY(warn_if(writing, !is_ext && profile->flags & PK_SAMPLE_FLOW_SENSITIVE,
                "that discriminators are flow-sensitive", "read it with " SETTING(flow_sensitive)));
    TRY(warn_if(writing, needs_attributes(writing) && !writing->with_attributes, "the attributes",
                "only ext-binary and text for LLVM 14 or newer hold them"));

    TRY(warn_if(writing, profile->origins.by_name.count && !holds_origins(options),
                "the source files and timestamps of functions", "only " GCOV_3 " holds them"));
    return warn_if(writing, asked->split_layout && !options->split_layout, "the split layout",
                   "ext-binary has it from LLVM 12, and text from LLVM 20");
}

bool sample_writes_vtables(const pk_sample_write_options *asked)
{
    return (asked->format == PK_SAMPLE_TEXT ||
            (asked->format == PK_SAMPLE_EXT_BINARY && !asked->drop_vtables)) &&
           sample_target_reads(asked, LLVM_WITH_VTABLES);
}

static void resolve_options(struct sample_writing *writing, uint32_t traits)
{
    pk_sample_write_options *options = &writing->options;
    uint32_t flags = writing->profile->flags;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    bool is_text = options->format == PK_SAMPLE_TEXT;
    options->gcov_version = options->gcov_version ? options->gcov_version : GCC_DEFAULT_VERSION;
    options->md5 = is_ext && (options->md5 || flags & PK_SAMPLE_MD5 || traits & NAME_IS_KEY);
    options->force_vtables =
        sample_writes_vtables(options) && (writing->usage->vtables || options->force_vtables);
    options->drop_vtables = !options->force_vtables;
    options->split_layout &=
        (is_ext || is_text) &&
        sample_target_reads(options, is_ext ? LLVM_WITH_SPLIT_SECTIONS : LLVM_WITH_FLAT_LINES);
    writing->has_unique_names = traits & NAME_IS_UNIQUE;
    writing->with_attributes =
        sample_target_reads(options, first_llvm_with_metadata(writing)) &&
        (is_text || (is_ext && (flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PRE_INLINED) ||
                                needs_attributes(writing))));
}

pk_error *sample_fit(struct sample_writing *writing)
{
    const pk_sample_write_options asked = writing->options;
    struct name_survey survey = {.writing = writing};
    TRY(parallel_ranges(writing->env, writing->profile->name_count, NAMES_PER_TASK, survey_names,
                        &survey));
    resolve_options(writing, survey.traits);
    TRY(check_kind(writing));
    TRY(check_locations(writing));
    TRY(check_names(writing, survey.traits));
    TRY(check_namesakes(writing));
    if (writing->options.md5)
        TRY(check_keys_differ(writing));
    /* Without a target, text is for people and for reading back. */
    if (asked.format == PK_SAMPLE_TEXT && asked.target_llvm && survey.traits & NAME_IS_KEY)
        TRY(warn(writing->env,
                 error_remedy(error_new(PK_NOTICE, "names known only by their MD5 are written "
                                                   "as numbers, which no compiler will match"),
                              "write ext-binary")));
    return warn_of_omissions(writing, &asked);
}
