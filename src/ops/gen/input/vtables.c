#include "ops/gen/input/vtables.h"

#include "formats/perf/data_accesses.h"
#include "ops/gen/counts/tally.h"

struct vtable_counting {
    const struct binary *binary;
    VEC(struct keyed) vtables; /* address -> index of the symbol */
    struct tally uses;         /* (instruction, symbol, 0) */
};

struct access_counting {
    VEC(struct vtable_counting) binaries;
    uint64_t uses;
};

static void free_counting(struct access_counting *all)
{
    for (size_t i = 0; i < all->binaries.count; i++) {
        free(all->binaries.items[i].vtables.items);
        tally_free(&all->binaries.items[i].uses);
    }
    free(all->binaries.items);
}

static pk_error *list_vtables(const struct counting *counting, struct access_counting *all)
{
    const struct binary *binary = counting->binary;
    pk_gen_mode mode = counting->report->mode;
    if ((binary->has_probes && mode != PK_GEN_ADDRESSES && !counting->is_skipped) ||
        mode == PK_GEN_CONTEXTS || mode == PK_GEN_PROFILE)
        return error_remedy(error_new(PK_UNSUPPORTED,
                                      "vtable counts need a line-based profile from "
                                      "a recording, without calling contexts"),
                            "add " SETTING(ignore_stacks) " and " SETTING(ignore_probes));
    TRY_ALLOC(vec_push(&all->binaries, (struct vtable_counting){.binary = binary}));
    struct vtable_counting *job = &all->binaries.items[all->binaries.count - 1];
    for (size_t i = 0; i < binary->symbols.count; i++)
        if (str_starts_with(str_of(binary->symbols.items[i].name), STR("_ZTV")))
            TRY_ALLOC(vec_push(&job->vtables, (struct keyed){binary->symbols.items[i].address, i}));
    TRY_ALLOC(sort_keyed(job->vtables.items, job->vtables.count));
    return NULL;
}

static pk_error *count_access(void *context, uint32_t target, uint64_t instruction, uint64_t data)
{
    struct access_counting *all = context;
    struct vtable_counting *job = &all->binaries.items[target];
    size_t after = COUNT_UP_TO(job->vtables.items, job->vtables.count, key, data);
    code_pos pos = code_instruction(&job->binary->code, instruction);
    if (!after || !pos)
        return NULL;
    struct keyed vtable = job->vtables.items[after - 1];
    if (data - vtable.key >= job->binary->symbols.items[vtable.value].size)
        return NULL;
    all->uses++;
    return tally_add(&job->uses, pos, (uint32_t)vtable.value, 0, 1);
}

static int compare_uses(const void *left, const void *right)
{
    return COMPARE(((const struct vtable_use *)left)->load,
                   ((const struct vtable_use *)right)->load);
}

static pk_error *name_uses(const struct counting *counting, const struct tally *uses)
{
    struct address_counts *counts = counting->counts;
    for (size_t i = 0; i < uses->entries.count; i++) {
        struct tally_entry entry = uses->entries.items[i];
        struct vtable_use use = {.load = entry.a, .count = entry.count};
        TRY(name_pool_intern(counting->names, 0,
                             str_of(counting->binary->symbols.items[entry.b].name), &use.vtable));
        TRY_ALLOC(vec_push(&counts->vtable_uses, use));
    }
    if (uses->entries.count)
        qsort(counts->vtable_uses.items, uses->entries.count, sizeof(struct vtable_use),
              compare_uses);
    return NULL;
}

pk_error *vtables_count_uses(const struct counting *binaries, const struct perf_selection *wanted)
{
    const pk_gen_options *options = binaries->options;
    if (!options->data_accesses && !options->more_data_access_count)
        return NULL;
    SCOPED(free_counting) struct access_counting all = {0};
    for (size_t i = 0; i < wanted->target_count; i++)
        TRY(list_vtables(&binaries[i], &all));
    for (size_t i = !options->data_accesses; i <= options->more_data_access_count; i++) {
        const char *path = i ? options->more_data_accesses[i - 1] : options->data_accesses;
        all.uses = 0;
        TRY(data_accesses_read(&(const pk_input){.path = path}, wanted, count_access, &all));
        if (!all.uses)
            TRY(warn(
                binaries->env,
                error_in_file(error_new(PK_NOTICE, "no access in it is to a vtable of the binary"),
                              path)));
    }
    for (size_t i = 0; i < wanted->target_count; i++)
        TRY(name_uses(&binaries[i], &all.binaries.items[i].uses));
    return NULL;
}
