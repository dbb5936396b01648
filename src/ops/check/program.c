#include "ops/check/program.h"

#include "base/md5.h"
#include "formats/correlate/correlation.h"
#include "object/container.h"
#include "object/probes.h"
#include "ops/check/debug_survey.h"
#include "ops/instr/producers.h"
#include "symbol/name.h"

struct reading {
    const pk_env *env;
    const struct weights *profile;
    struct program *program;
};

void program_free(struct program *program)
{
    u64_map_free(&program->functions);
    u64_map_free(&program->shapes);
    anchors_free(&program->anchors);
}

static pk_error *add_shape(struct program *program, uint64_t key, uint32_t kind, uint64_t hash,
                           uint32_t counter_count)
{
    uint32_t function = program_find(program, key);
    program->hash_kinds |= kind;
    program_set_flags(program, function, kind);
    if (function != NO_INDEX)
        TRY_ALLOC(u64_map_insert(&program->shapes, shape_key(function, hash, counter_count), 0));
    return NULL;
}

/* Adds nothing if the binary is not instrumented. */
static pk_error *add_hashes(const struct reading *job, const struct object *object, bool *found)
{
    SCOPED(correlation_free) struct correlation correlation = {0};
    pk_error *error = correlation_read_any(job->env, object, &correlation);
    if (error && pk_error_code(error) != PK_NOT_FOUND)
        return error;
    pk_error_free(error);
    bool is_ir = job->profile->instr.profile->flags & PK_INSTR_IR;
    for (size_t i = 0; i < correlation.functions.count; i++) {
        const struct correlated_function *function = &correlation.functions.items[i];
        bool has_context =
            is_ir && instr_has_context_bit(&(struct instr_record){.hash = function->hash});
        TRY(add_shape(job->program, function->key, has_context ? HAS_CONTEXT_HASH : HAS_HASH,
                      function->hash, is_ir ? function->counter_count : 0));
    }
    for (size_t i = 0; i < correlation.names.count; i++) {
        struct split_name name = split_name(correlation.names.items[i]);
        if (name.separator)
            program_set_flags(job->program, program_find(job->program, md5_key(name.symbol)),
                              IS_STATIC_SOMEWHERE);
    }
    *found = correlation.functions.count;
    return NULL;
}

static pk_error *add_probes(struct program *program, const struct object *object, bool *found)
{
    SCOPED(probes_free) struct probes probes = {0};
    TRY(probes_read_descriptors(&probes, object));
    for (size_t i = 0; i < probes.descriptors.count; i++)
        TRY(add_shape(program, probes.descriptors.items[i].guid, HAS_HASH,
                      probes.descriptors.items[i].checksum, 0));
    *found = probes.descriptors.count;
    return NULL;
}

/* Compilers give copies of a function suffixes such as ".llvm.123", which profiles leave out. */
static pk_error *add_symbols(struct program *program, struct object *object)
{
    AUTO_FREE object_symbols symbols = {0};
    TRY(object_read_symbols(object, &symbols));
    for (size_t i = 0; i < symbols.count; i++) {
        if (symbols.items[i].kind != SYMBOL_FUNCTION &&
            symbols.items[i].kind != SYMBOL_INDIRECT_FUNCTION)
            continue;
        struct str name = str_of(symbols.items[i].name);
        for (size_t size = SIZE_MAX; name.size < size; name.size = str_find_last(name, '.')) {
            program_set_flags(program, program_find(program, md5_key(name)), HAS_NAME);
            size = name.size;
        }
    }
    return NULL;
}

static pk_error *read_by_names(const struct reading *job, struct object *object, bool is_all_gcc)
{
    const pk_sample_profile *samples = job->profile->samples;
    struct survey_options options = {.wants_lines =
                                         samples && !(samples->flags & PK_SAMPLE_PROBES)};
    if (options.wants_lines && !is_all_gcc)
        options.discriminators = samples->flags & PK_SAMPLE_FLOW_SENSITIVE ? DISCRIMINATORS_PLAIN
                                                                           : DISCRIMINATORS_ENCODED;
    bool has_dwarf = false;
    pk_error *error = survey_debug_info(job->env, object, options, job->program, &has_dwarf);
    /* A build without DWARF support can still compare symbols. */
    if (error && (options.wants_lines || pk_error_code(error) != PK_UNSUPPORTED))
        return error;
    pk_error_free(error);
    if (!has_dwarf && object->is_stripped)
        return error_remedy(
            error_new(PK_UNSUPPORTED, "the binary is stripped, so its functions are unknown"),
            "give the binary as it was before stripping");
    enum match_method method = options.wants_lines ? MATCH_LINES : MATCH_DEBUG_NAMES;
    job->program->used[has_dwarf ? method : MATCH_SYMBOLS] = true;
    return add_symbols(job->program, object);
}

static pk_error *read_slice(void *context, struct object *object)
{
    const struct reading *job = context;
    const pk_sample_profile *samples = job->profile->samples;
    struct producers producers;
    TRY(read_producers(object, &producers));
    job->program->clang = MAX(job->program->clang, producers.clang);
    bool has_shapes = false;
    if (!samples)
        TRY(add_hashes(job, object, &has_shapes));
    else if (samples->flags & PK_SAMPLE_PROBES)
        TRY(add_probes(job->program, object, &has_shapes));
    if (!has_shapes)
        return read_by_names(job, object, producers.is_all_gcc);
    job->program->used[samples ? MATCH_PROBES : MATCH_HASHES] = true;
    return NULL;
}

pk_error *program_read(const pk_env *env, const char *path, const struct weights *profile,
                       struct program *program)
{
    return visit_program(path, read_slice, &(struct reading){env, profile, program});
}

static pk_error *require_kind_of_slice(void *context, struct object *object)
{
    const struct reading *job = context;
    AUTO_FREE object_symbols symbols = {0};
    uint64_t theirs, ours = job->profile->instr.profile->flags;
    TRY(object_read_symbols(object, &symbols));
    TRY(read_version_word(object, &symbols, &theirs));
    if (!theirs || !((theirs ^ ours) & PK_INSTR_IR))
        return NULL;
    return error_remedy(error_new(PK_INCOMPATIBLE,
                                  "its instrumentation (%s) is not the profile's (%s), so their "
                                  "hashes cannot be compared",
                                  instr_kind_name(theirs), instr_kind_name(ours)),
                        "give a build with the flags of the training build");
}

pk_error *program_require_kind(const char *path, const struct weights *profile)
{
    return visit_program(path, require_kind_of_slice, &(struct reading){.profile = profile});
}
