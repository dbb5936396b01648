#include "ops/check/debug_survey.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "dwarf/symbolizer.h"

enum { RANGES_PER_TASK = 64 };

struct scope {
    uint64_t key;
    uint32_t function; /* NO_INDEX if its lines are of no interest */
};

struct survey_worker {
    struct u64_map index_of_name; /* by the name's address: hashing each inlined copy's is slow */
    VEC(struct scope) names;
    VEC(struct scope) scopes; /* of the current source map */
    VEC(char) code;
};

struct survey {
    const struct object *object;
    struct survey_options options;
    struct program *program;
    struct symbolizer symbolizer;
    PER_WORKER(struct survey_worker) workers;
};

/* One function's code, as a worker goes through it. */
struct range_survey {
    const struct survey *survey;
    const struct function_range *range;
    struct survey_worker *own;
    unsigned worker;
    struct source_map map;
};

static pk_error *look_up(const struct range_survey *job, const char *name, struct scope *scope)
{
    struct survey_worker *own = job->own;
    const uint64_t *index = u64_map_insert(&own->index_of_name, (uintptr_t)name, own->names.count);
    TRY_ALLOC(index);
    if (*index == own->names.count) {
        uint64_t key = md5_key(str_of(name ? name : ""));
        TRY_ALLOC(
            vec_push(&own->names, (struct scope){key, program_find(job->survey->program, key)}));
    }
    *scope = own->names.items[*index];
    return NULL;
}

static pk_error *name_scopes(const struct range_survey *job, bool *has_wanted_lines)
{
    job->own->scopes.count = 0;
    for (size_t i = 0; i < job->map.scope_count; i++) {
        struct scope scope;
        TRY(look_up(job, job->map.scopes[i].name, &scope));
        bool has_lines = job->survey->options.wants_lines && job->map.scopes[i].start_line;
        uint32_t other = job->range->lacks_start_line ? LACKS_START_LINE : 0;
        program_set_flags(job->survey->program, scope.function,
                          HAS_NAME | (has_lines ? HAS_LINES : other));
        if (!has_lines)
            scope.function = NO_INDEX;
        *has_wanted_lines |= scope.function != NO_INDEX;
        TRY_ALLOC(vec_push(&job->own->scopes, scope));
    }
    return NULL;
}

static pk_error *add_anchor(const struct range_survey *job, uint32_t scope, uint32_t line,
                            anchor_feature feature)
{
    uint32_t function = job->own->scopes.items[scope].function;
    if (function == NO_INDEX || !line)
        return NULL;
    return anchors_add(&job->survey->program->anchors, job->worker, function,
                       line - job->map.scopes[scope].start_line, feature);
}

static pk_error *add_location(const struct range_survey *job, uint32_t scope, uint32_t line,
                              uint32_t discriminator)
{
    /* LLVM's prefix code: bit 0 says that the base is 0, and bit 6 that it is over 31. */
    if (job->survey->options.discriminators == DISCRIMINATORS_ENCODED)
        discriminator = discriminator & 0x41 ? 0 : discriminator >> 1 & 0x1f;
    TRY(add_anchor(job, scope, line, FEATURE_CODE));
    anchor_feature feature = discriminator_feature(discriminator);
    return feature && job->survey->options.discriminators ? add_anchor(job, scope, line, feature)
                                                          : NULL;
}

/*
 * Where a direct call or jump at `code` would lead, or 0. Nothing is decoded: other bytes that look
 * like a call hardly ever lead to the very start of a function.
 */
static uint64_t call_target(enum architecture architecture, const char *code, uint64_t address)
{
    enum { X86_CALL = 0xe8, X86_JUMP = 0xe9, ARM_MASK = 0x7c000000, ARM_BRANCH = 0x14000000 };
    if (architecture != ARCH_AARCH64) {
        bool is_call = (uint8_t)*code == X86_CALL || (uint8_t)*code == X86_JUMP;
        return is_call ? address + 5 + (uint64_t)(int32_t)load_u32(code + 1) : 0;
    }
    uint32_t word = load_u32(code);
    return (word & ARM_MASK) == ARM_BRANCH ? address + (uint64_t)((int32_t)(word << 6) / 16) : 0;
}

/* Leaves the code empty if calls cannot be told in it, or if the file has only its debug info. */
static pk_error *read_code(const struct range_survey *job)
{
    const struct object *object = job->survey->object;
    uint64_t size = job->range->end - job->range->start;
    job->own->code.count = 0;
    if (object->architecture != ARCH_X86_64 && object->architecture != ARCH_X86 &&
        object->architecture != ARCH_AARCH64)
        return NULL;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        uint64_t within = job->range->start - section->address;
        if (!section_is_code(section) || saturating_add(within, size) > section->file_size ||
            size > object->size)
            continue;
        TRY_ALLOC(vec_reserve(&job->own->code, size));
        job->own->code.count = size;
        return input_file_read(object->file, object->start + section->offset + within,
                               job->own->code.items, size);
    }
    return NULL;
}

static pk_error *add_calls(const struct range_survey *job)
{
    const struct symbolizer *symbolizer = &job->survey->symbolizer;
    enum architecture architecture = job->survey->object->architecture;
    size_t step = architecture == ARCH_AARCH64 ? 4 : 1, size = step == 4 ? 4 : 5;
    const struct source_span *span = job->map.spans, *last = span + job->map.span_count - 1;
    TRY(read_code(job));
    for (size_t at = 0; at + size <= job->own->code.count; at += step) {
        uint64_t address = job->range->start + at;
        uint64_t target = call_target(architecture, job->own->code.items + at, address);
        const struct function_range *callee = target ? symbolizer_find(symbolizer, target) : NULL;
        if (!callee || callee->start != target)
            continue;
        while (span < last && span[1].address <= address)
            span++;
        struct scope called;
        TRY(look_up(job, callee->name, &called));
        TRY(add_anchor(job, span->scope, span->line, callee_feature(called.key)));
    }
    return NULL;
}

static pk_error *add_lines(const struct range_survey *job)
{
    for (size_t i = 1; i < job->map.scope_count; i++) {
        const struct source_scope *call = &job->map.scopes[i];
        TRY(add_location(job, call->parent, call->call_line, call->call_discriminator));
        TRY(add_anchor(job, call->parent, call->call_line,
                       callee_feature(job->own->scopes.items[i].key)));
    }
    for (size_t i = 0; i < job->map.span_count; i++) {
        const struct source_span *span = &job->map.spans[i];
        if (!i || span->line != span[-1].line || span->scope != span[-1].scope ||
            span->discriminator != span[-1].discriminator)
            TRY(add_location(job, span->scope, span->line, span->discriminator));
    }
    return add_calls(job);
}

static pk_error *survey_ranges(void *context, size_t begin, size_t end, unsigned worker)
{
    struct survey *survey = context;
    for (size_t i = begin; i < end; i++) {
        struct range_survey job = {survey, &survey->symbolizer.ranges.items[i],
                                   per_worker_at(&survey->workers, worker), .worker = worker};
        bool has_wanted_lines = false;
        TRY(symbolizer_map(&survey->symbolizer, worker, job.range, &job.map));
        TRY(name_scopes(&job, &has_wanted_lines));
        if (has_wanted_lines)
            TRY(add_lines(&job));
    }
    return NULL;
}

static void free_worker(struct survey_worker *worker)
{
    u64_map_free(&worker->index_of_name);
    vec_free(&worker->names);
    vec_free(&worker->scopes);
    vec_free(&worker->code);
}

static void survey_free(struct survey *survey)
{
    per_worker_free(&survey->workers, free_worker);
    symbolizer_close(&survey->symbolizer);
}

pk_error *survey_debug_info(const pk_env *env, const struct object *object,
                            struct survey_options options, struct program *program, bool *has_dwarf)
{
    SCOPED(debug_info_close) struct debug_info info = {0};
    TRY(debug_info_open(env, &info, object, (struct debug_files){0}));
    *has_dwarf = info.units.count;
    if (!*has_dwarf)
        return NULL;
    SCOPED(survey_free) struct survey survey = {object, options, .program = program};
    TRY(symbolizer_open(env, &survey.symbolizer, &info));
    /* With line tables alone, only the functions that have inlined calls get an entry at all. */
    bool has_source = false;
    for (size_t i = 0; i < info.units.count; i++)
        has_source |= !info.units.items[i].is_assembly && info.units.items[i].sections;
    program->lacks_start_lines |= has_source && !survey.symbolizer.ranges.count;
    for (size_t i = 0; i < survey.symbolizer.ranges.count; i++)
        program->lacks_start_lines |= survey.symbolizer.ranges.items[i].lacks_start_line;
    TRY_ALLOC(per_worker_reserve(&survey.workers, env) &&
              per_worker_reserve(&program->anchors.found, env));
    return parallel_ranges(env, survey.symbolizer.ranges.count, RANGES_PER_TASK, survey_ranges,
                           &survey);
}
