#include "ops/check/program.h"

#include "base/md5.h"
#include "dwarf/symbolizer.h"
#include "formats/correlate/correlation.h"
#include "object/probes.h"

enum { RANGES_PER_TASK = 64 };

struct line_worker {
    struct program found;
    struct u64_map key_of_name; /* by the name's address: hashing each inlined copy's is slow */
    VEC(uint64_t) scope_keys;
};

struct line_survey {
    struct symbolizer symbolizer;
    struct line_worker *workers;
    size_t worker_count;
    bool wants_lines;
};

void program_free(struct program *program)
{
    u64_map_free(&program->functions);
    u64_map_free(&program->traits);
}

static pk_error *add_function(struct program *program, uint64_t key, bool has_traits)
{
    uint64_t *known = u64_map_insert(&program->functions, key, false);
    TRY_ALLOC(known);
    *known |= has_traits;
    return NULL;
}

static pk_error *add_trait(struct program *program, uint64_t key, uint64_t trait)
{
    TRY_ALLOC(u64_map_insert(&program->traits, trait_key(key, trait), 0));
    return add_function(program, key, true);
}

/* Adds nothing if the program is not instrumented. */
static pk_error *add_hashes(const pk_env *env, const struct object *object, struct program *program)
{
    SCOPED(correlation_free) struct correlation correlation = {0};
    pk_error *error = correlation_read_any(env, object, &correlation);
    if (error && pk_error_code(error) != PK_NOT_FOUND)
        return error;
    pk_error_free(error);
    for (size_t i = 0; i < correlation.functions.count; i++) {
        const struct correlated_function *function = &correlation.functions.items[i];
        TRY(add_trait(program, function->key,
                      shape_trait(function->hash, function->counter_count)));
    }
    return NULL;
}

static pk_error *add_probes(const struct object *object, struct program *program)
{
    SCOPED(probes_free) struct probes probes = {0};
    TRY(probes_read_descriptors(&probes, object));
    for (size_t i = 0; i < probes.descriptors.count; i++)
        TRY(add_trait(program, probes.descriptors.items[i].guid,
                      probes.descriptors.items[i].checksum));
    return NULL;
}

/* Compilers give copies of a function suffixes such as ".llvm.123", which profiles leave out. */
static pk_error *add_symbols(struct object *object, struct program *program)
{
    AUTO_FREE object_symbols symbols = {0};
    TRY(object_read_symbols(object, &symbols));
    for (size_t i = 0; i < symbols.count; i++) {
        if (symbols.items[i].kind != SYMBOL_FUNCTION &&
            symbols.items[i].kind != SYMBOL_INDIRECT_FUNCTION)
            continue;
        struct str name = str_of(symbols.items[i].name);
        TRY(add_function(program, md5_key(name), false));
        for (size_t dot; (dot = str_find_last(name, '.')) < name.size;) {
            name = str_before(name, dot);
            TRY(add_function(program, md5_key(name), false));
        }
    }
    return NULL;
}

static pk_error *name_scopes(struct line_worker *worker, const struct source_map *map)
{
    worker->scope_keys.count = 0;
    for (size_t i = 0; i < map->scope_count; i++) {
        const char *name = map->scopes[i].name ? map->scopes[i].name : "";
        uint64_t *key = u64_map_insert(&worker->key_of_name, (uintptr_t)name, 0);
        TRY_ALLOC(key);
        if (!*key) {
            *key = md5_key(str_of(name));
            TRY(add_function(&worker->found, *key, false));
        }
        TRY_ALLOC(vec_push(&worker->scope_keys, *key));
    }
    return NULL;
}

static pk_error *add_line(struct line_worker *worker, const struct source_map *map, uint32_t scope,
                          uint32_t line)
{
    uint32_t start = map->scopes[scope].start_line;
    return start ? add_trait(&worker->found, worker->scope_keys.items[scope],
                             (line - start) & SAMPLE_MAX_LINE)
                 : NULL;
}

static pk_error *survey_ranges(void *context, size_t begin, size_t end, unsigned index)
{
    struct line_survey *survey = context;
    struct line_worker *worker = &survey->workers[index];
    for (size_t i = begin; i < end; i++) {
        struct source_map map;
        TRY(symbolizer_map(&survey->symbolizer, index, &survey->symbolizer.ranges.items[i], &map));
        TRY(name_scopes(worker, &map));
        for (size_t j = 1; survey->wants_lines && j < map.scope_count; j++)
            TRY(add_line(worker, &map, map.scopes[j].parent, map.scopes[j].call_line));
        for (size_t j = 0; survey->wants_lines && j < map.span_count; j++)
            TRY(add_line(worker, &map, map.spans[j].scope, map.spans[j].line));
    }
    return NULL;
}

static void line_survey_free(struct line_survey *survey)
{
    for (size_t i = 0; i < survey->worker_count; i++) {
        program_free(&survey->workers[i].found);
        u64_map_free(&survey->workers[i].key_of_name);
        vec_free(&survey->workers[i].scope_keys);
    }
    free(survey->workers);
    symbolizer_close(&survey->symbolizer);
}

static pk_error *absorb(struct program *program, const struct program *other)
{
    for (size_t i = 0; i < other->functions.entries.count; i++)
        TRY(add_function(program, other->functions.entries.items[i].key,
                         other->functions.entries.items[i].value));
    for (size_t i = 0; i < other->traits.entries.count; i++)
        TRY_ALLOC(u64_map_insert(&program->traits, other->traits.entries.items[i].key, 0));
    return NULL;
}

/* DWARF also knows the functions that exist only inlined. */
static pk_error *add_debug_info(const pk_env *env, const struct object *object, bool wants_lines,
                                struct program *program)
{
    SCOPED(debug_info_close) struct debug_info info = {0};
    TRY(debug_info_open(env, &info, object, (struct debug_files){0}));
    if (!info.units.count)
        return NULL;
    SCOPED(line_survey_free) struct line_survey survey = {.wants_lines = wants_lines};
    TRY(symbolizer_open(env, &survey.symbolizer, &info));
    TRY_ALLOC(survey.workers = NEW_ZEROED(struct line_worker, info.worker_count));
    survey.worker_count = info.worker_count;
    TRY(parallel_ranges(env, survey.symbolizer.ranges.count, RANGES_PER_TASK, survey_ranges,
                        &survey));
    for (size_t i = 0; i < survey.worker_count; i++)
        TRY(absorb(program, &survey.workers[i].found));
    return NULL;
}

pk_error *program_read(const pk_env *env, const char *path, const struct weights *profile,
                       struct program *program)
{
    SCOPED(object_close) struct object object = {0};
    TRY(object_open(&object, &(pk_input){.path = path}));
    bool has_probes = profile->samples && profile->samples->flags & PK_SAMPLE_PROBES;
    program->method = profile->samples ? MATCH_PROBES : MATCH_HASHES;
    if (!profile->samples)
        TRY(add_hashes(env, &object, program));
    else if (has_probes)
        TRY(add_probes(&object, program));
    if (program->traits.entries.count)
        return NULL;

    TRY(error_in_file(add_debug_info(env, &object, profile->samples && !has_probes, program),
                      path));
    program->method = program->functions.entries.count ? MATCH_DEBUG_NAMES : MATCH_SYMBOLS;
    if (program->traits.entries.count)
        program->method = MATCH_LINES;
    if (program->method == MATCH_SYMBOLS && object.is_stripped)
        return error_in_file(
            error_remedy(
                error_new(PK_UNSUPPORTED, "the binary is stripped, so its functions are unknown"),
                "give the binary as it was before stripping"),
            path);
    return add_symbols(&object, program);
}
