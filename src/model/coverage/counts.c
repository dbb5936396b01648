#include "model/coverage/counts.h"

pk_error *coverage_new(const struct cov_map *map, pk_coverage **coverage)
{
    pk_coverage *made = NEW_ZEROED(pk_coverage, 1);
    struct cov_counts *counts = NEW_ZEROED(struct cov_counts, map->functions.count);
    if (!made || !counts) {
        free(made);
        free(counts);
        return error_no_memory();
    }
    *made = (pk_coverage){.map = map, .counts = counts};
    *coverage = made;
    return NULL;
}

void pk_coverage_free(pk_coverage *coverage)
{
    if (!coverage)
        return;
    if (coverage->own_map)
        cov_map_free(coverage->own_map);
    free(coverage->own_map);
    free(coverage->counts);
    vec_free(&coverage->files);
    vec_free(&coverage->binary_ids);
    vec_free(&coverage->suspects);
    arena_free(&coverage->arena);
    free(coverage);
}

/* Values that are not used directly may be negative on the way to a right result. */
static bool evaluate_wide(const struct cov_body *body, uint64_t *values, __int128 *wide)
{
    const __int128 limit = (__int128)1 << 100;
    for (uint32_t i = 0; i < body->first_counter + body->counter_count; i++)
        wide[i] = i && i < body->first_counter ? 0 : values[i];
    for (uint32_t i = 0; i < body->step_count; i++) {
        const struct cov_step *step = &body->steps[i];
        __int128 value = wide[step->left] + (step->subtracts ? -1 : 1) * wide[step->right];
        wide[step->target] = MAX(MIN(value, limit), -limit);
        values[step->target] = value < 0 ? 0 : (uint64_t)MIN(value, UINT64_MAX);
    }
    bool is_negative = false;
    for (uint32_t i = 0; i < body->scopes[body->scope_count].first_region; i++)
        is_negative |= wide[body->regions[i].value] < 0;
    for (uint32_t i = 0; i < body->scopes[body->scope_count].first_branch; i++)
        is_negative |=
            wide[body->branches[i].values[0]] < 0 || wide[body->branches[i].values[1]] < 0;
    return is_negative;
}

static pk_error *evaluate(const struct cov_body *body, const struct instr_record *record,
                          struct arena *arena, struct cov_counts *counts)
{
    size_t value_count = (size_t)body->first_counter + body->counter_count;
    uint64_t *values = ARENA_ARRAY(arena, uint64_t, value_count);
    TRY_ALLOC(values);
    values[0] = 0;
    for (uint32_t i = 0; i < body->counter_count; i++)
        values[body->first_counter + i] = record->counters[i];
    bool wrapped = false;
    for (uint32_t i = 0; i < body->step_count; i++) {
        const struct cov_step *step = &body->steps[i];
        uint64_t *target = &values[step->target];
        wrapped |= step->subtracts
                       ? __builtin_sub_overflow(values[step->left], values[step->right], target)
                       : __builtin_add_overflow(values[step->left], values[step->right], target);
    }
    if (wrapped) {
        AUTO_FREE __int128 *wide = NEW_ARRAY(__int128, value_count);
        TRY_ALLOC(wide);
        counts->went_negative = evaluate_wide(body, values, wide);
    }
    counts->values = values;
    counts->entries = values[body->entry_value];
    if (body->decision_count && record->bitmap_size) {
        TRY_ALLOC(counts->bitmap = arena_copy(arena, record->bitmap, record->bitmap_size));
        counts->bitmap_size = record->bitmap_size;
    }
    return NULL;
}

static bool fits(const struct cov_function *function, const struct instr_record *record)
{
    return function->hash == record->hash && !function->is_placeholder &&
           (!function->body || function->body->counter_count <= record->counter_count);
}

/* Whether the record is that of another version in the same file. Those lie side by side. */
static bool fits_a_sibling(const struct cov_function *first, const struct cov_function *end,
                           const struct cov_function *function, const struct instr_record *record)
{
    while (function > first && function[-1].file == function->file)
        function--;
    for (uint32_t file = function->file; function < end && function->file == file; function++)
        if (fits(function, record))
            return true;
    return false;
}

/*
 * llvm-cov leaves a placeholder out if the profile knows the function, so that a report for each
 * program does not call it uncovered. Its look-up passes over hashes with the context bit.
 */
static bool outranks_placeholder(const struct instr_record *record)
{
    return record->hash ? !instr_has_context_bit(record) : record->counters[0] != 0;
}

pk_error *coverage_add_record(pk_coverage *coverage, uint32_t first,
                              const struct instr_record *record, struct arena *arena)
{
    const struct cov_function *functions = coverage->map->functions.items;
    size_t end = first;
    bool is_claimed = false; /* then a `main` in another file has merely not run */
    for (; end < coverage->map->functions.count && functions[end].key == functions[first].key;
         end++)
        is_claimed |= fits(&functions[end], record);
    for (size_t i = first; i < end; i++) {
        const struct cov_function *function = &functions[i];
        struct cov_counts *counts = &coverage->counts[i];
        if (fits(function, record)) {
            uint64_t any = 0;
            for (uint32_t counter = 0; counter < record->counter_count; counter++)
                any |= record->counters[counter];
            *counts = (struct cov_counts){
                .match = COV_MATCHED, .has_run = any != 0, .is_hidden = counts->is_hidden};
            if (any && function->body)
                TRY(evaluate(function->body, record, arena, counts));
        } else if (function->is_placeholder) {
            if (outranks_placeholder(record))
                *counts = (struct cov_counts){.match = COV_RAN_OUTSIDE, .is_hidden = true};
        } else if (counts->match == COV_ABSENT &&
                   (!is_claimed ||
                    fits_a_sibling(functions + first, functions + end, function, record))) {
            counts->match = COV_MISMATCHED;
        }
    }
    return NULL;
}

bool cov_file_is_visible(const pk_coverage *coverage, uint32_t file)
{
    const struct cov_file *entry = &coverage->map->files[file];
    for (uint32_t i = 0; i < entry->function_count; i++)
        if (cov_is_visible(coverage, entry->functions[i]))
            return true;
    return false;
}

pk_error *coverage_find_files(pk_coverage *coverage)
{
    coverage->files.count = 0;
    for (uint32_t file = 0; file < coverage->map->file_count; file++)
        if (cov_file_is_visible(coverage, file))
            TRY_ALLOC(vec_push(&coverage->files, file));
    return NULL;
}

size_t pk_coverage_file_count(const pk_coverage *coverage)
{
    return coverage->files.count;
}

const char *pk_coverage_file_path(const pk_coverage *coverage, size_t file)
{
    return file < coverage->files.count
               ? coverage->map->files[coverage->files.items[file]].path.data
               : NULL;
}

const char *pk_coverage_file_local_path(const pk_coverage *coverage, size_t file)
{
    return file < coverage->files.count
               ? coverage->map->files[coverage->files.items[file]].local_path
               : NULL;
}

size_t pk_coverage_program_count(const pk_coverage *coverage)
{
    return coverage->map->programs.count;
}

struct program_tally {
    const pk_coverage *coverage;
    pk_coverage_program program;
};

static void tally_function(void *context, uint32_t function)
{
    struct program_tally *tally = context;
    const struct cov_counts *counts = &tally->coverage->counts[function];
    tally->program.functions++;
    tally->program.matched += counts->match == COV_MATCHED;
    tally->program.executed += counts->has_run;
    tally->program.mismatched += counts->match == COV_MISMATCHED;
}

bool coverage_has_binary_id(const pk_coverage *coverage, pk_bytes id)
{
    for (size_t i = 0; i < coverage->binary_ids.count && id.size; i++) {
        pk_bytes listed = coverage->binary_ids.items[i];
        if (listed.size == id.size && memcmp(listed.data, id.data, id.size) == 0)
            return true;
    }
    return false;
}

pk_coverage_program pk_coverage_program_at(const pk_coverage *coverage, size_t index)
{
    if (index >= coverage->map->programs.count)
        return (pk_coverage_program){0};
    const struct cov_program *program = &coverage->map->programs.items[index];
    struct program_tally tally = {
        coverage,
        {.path = program->path,
         .binary_id = program->binary_id,
         .is_in_profile = coverage_has_binary_id(coverage, program->binary_id)}};
    cov_program_visit(coverage->map, index, tally_function, &tally);
    return tally.program;
}
