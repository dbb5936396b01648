/* Counting which vtables each instruction loads from. */
#include "formats/perf/data_accesses.h"
#include "ops/gen/gen.h"
#include "ops/gen/tally.h"

struct vtable_counting {
    const struct binary *binary;
    VEC(struct keyed) vtables; /* address -> index of the symbol */
    struct tally uses;         /* (instruction, symbol, 0) */
};

static void free_counting(struct vtable_counting *job)
{
    free(job->vtables.items);
    tally_free(&job->uses);
}

static pk_error *count_access(void *context, uint64_t instruction, uint64_t data)
{
    struct vtable_counting *job = context;
    size_t after = COUNT_UP_TO(job->vtables.items, job->vtables.count, key, data);
    code_pos pos = code_instruction(&job->binary->code, instruction);
    if (!after || !pos)
        return NULL;
    struct keyed vtable = job->vtables.items[after - 1];
    if (data - vtable.key >= job->binary->symbols.items[vtable.value].size)
        return NULL;
    return tally_add(&job->uses, pos, (uint32_t)vtable.value, 0, 1);
}

static int compare_uses(const void *left, const void *right)
{
    return COMPARE(((const struct count *)left)->from, ((const struct count *)right)->from);
}

pk_error *gen_read_vtable_uses(struct gen *gen)
{
    const struct binary *binary = &gen->binary;
    const char *path = gen->options.data_accesses;
    if (binary->has_probes || gen->report.mode == PK_GEN_CONTEXTS ||
        gen->report.mode == PK_GEN_PROFILE)
        return error_remedy(error_new(PK_UNSUPPORTED,
                                      "vtable counts need a line-based profile from "
                                      "a recording, without calling contexts"),
                            "add --ignore-stack-samples and --use-dwarf-correlation");
    SCOPED(free_counting) struct vtable_counting job = {.binary = binary};
    for (size_t i = 0; i < binary->symbols.count; i++)
        if (str_starts_with(str_of(binary->symbols.items[i].name), STR("_ZTV")))
            TRY_ALLOC(vec_push(&job.vtables, (struct keyed){binary->symbols.items[i].address, i}));
    TRY_ALLOC(sort_keyed(job.vtables.items, job.vtables.count));
    TRY(data_accesses_read(&(const pk_input){.path = path}, &binary->target, count_access, &job));
    if (!job.uses.entries.count)
        return warn(
            gen->env,
            error_in_file(error_new(PK_NOTICE, "no access in it is to a vtable of the binary"),
                          path));
    for (size_t i = 0; i < job.uses.entries.count; i++) {
        struct tally_entry entry = job.uses.entries.items[i];
        struct count use = {.from = entry.a, .count = entry.count};
        TRY(name_pool_intern(gen->names, 0, str_of(binary->symbols.items[entry.b].name), &use.to));
        TRY_ALLOC(vec_push(&gen->vtable_uses, use));
    }
    qsort(gen->vtable_uses.items, gen->vtable_uses.count, sizeof(struct count), compare_uses);
    return NULL;
}
