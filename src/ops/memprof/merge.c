#include "ops/memprof/merge.h"

#include "formats/memprof/section.h"
#include "formats/memprof/symbolize.h"
#include "formats/memprof/yaml_read.h"

/* LLVM calls rand(). This lagged Fibonacci generator gives glibc's numbers on every system. */
enum { LONG_LAG = 31, SHORT_LAG = 3 };

struct generator {
    uint32_t words[LONG_LAG], oldest;
};

static uint32_t next_random(struct generator *random)
{
    uint32_t at = random->oldest;
    random->oldest = (at + 1) % LONG_LAG;
    return (random->words[(at + SHORT_LAG) % LONG_LAG] += random->words[at]) >> 1;
}

static void seed_random(struct generator *random, uint32_t seed)
{
    int64_t word = (int32_t)seed;
    for (size_t i = 0; i < LONG_LAG; i++) {
        random->words[i] = (uint32_t)word;
        word = ((word * 16807 % INT32_MAX) + INT32_MAX) % INT32_MAX;
    }
    for (int i = 0; i < 10 * LONG_LAG; i++)
        next_random(random);
}

struct memprof_merge {
    pk_env env;
    pk_memprof_options options;
    struct memprof *sum; /* NULL before the first part */
    bool has_dropped_fields;

    struct os_mutex lock; /* for opening the binary, which waits for the first raw input */
    char *binary_path;
    struct profiled_binary *binary;
    pk_error *binary_error;

    struct generator random;
};

static pk_error *set_up(struct memprof_merge *merge, const pk_memprof_options *theirs)
{
    pk_memprof_options *options = &merge->options;
    TRY(OPTIONS_LOAD(options, theirs));
    if (options->version &&
        (options->version < MEMPROF_FIRST_VERSION || options->version > MEMPROF_LAST_VERSION))
        return error_new(PK_INVALID_ARGUMENT, "MemProf version %u is not among %d to %d",
                         options->version, MEMPROF_FIRST_VERSION, MEMPROF_LAST_VERSION);
    if (options->profiled_binary && *options->profiled_binary)
        TRY_ALLOC(merge->binary_path = strdup(options->profiled_binary));
    if (options->random_seed)
        seed_random(&merge->random, options->random_seed);
    return NULL;
}

pk_error *memprof_merge_new(const pk_env *env, const pk_memprof_options *options,
                            struct memprof_merge **merge)
{
    TRY_ALLOC(*merge = malloc(sizeof **merge));
    **merge = (struct memprof_merge){.env = env ? *env : (pk_env){0}};
    pk_error *error = set_up(*merge, options);
    if (error) {
        memprof_merge_free(*merge);
        *merge = NULL;
    }
    return error;
}

void memprof_merge_free(struct memprof_merge *merge)
{
    if (!merge)
        return;
    if (merge->binary)
        profiled_binary_close(merge->binary);
    free(merge->binary);
    free(merge->binary_path);
    pk_error_free(merge->binary_error);
    memprof_delete(merge->sum);
    free(merge);
}

static pk_error *open_binary_once(struct memprof_merge *merge)
{
    os_lock(&merge->lock);
    if (!merge->binary && !merge->binary_error) {
        merge->binary = malloc(sizeof *merge->binary);
        merge->binary_error =
            merge->binary ? profiled_binary_open(merge->binary, &merge->env, merge->binary_path)
                          : error_no_memory();
    }
    os_unlock(&merge->lock);
    return merge->binary_error ? error_copy(merge->binary_error) : NULL;
}

static pk_error *read_raw(const pk_env *env, struct memprof_merge *merge, struct str file,
                          struct memprof *part)
{
    SCOPED(raw_memprof_free) struct raw_memprof raw = {0};
    TRY(raw_memprof_parse(&raw, file, false));
    if (!merge->binary_path)
        return profiled_binary_missing(&raw);
    TRY(open_binary_once(merge));
    return memprof_symbolize(env, &raw, merge->binary, part, NULL);
}

static pk_error *read_part(const pk_env *env, struct memprof_merge *merge,
                           struct input_file *infile, uint64_t offset, struct memprof *part)
{
    if (offset) {
        struct memprof_section section;
        TRY(memprof_section_open_in(env, &section, infile, offset));
        return memprof_section_read(env, &section, part);
    }
    uint32_t schema;
    if (!is_raw_memprof(input_file_head(infile)))
        return memprof_read_yaml(env, infile, part, &schema);
    struct str bytes;
    TRY(input_file_view_all(env, infile, &bytes));
    return read_raw(env, merge, bytes, part);
}

pk_error *memprof_merge_read(const pk_env *env, struct memprof_merge *merge,
                             struct input_file *infile, uint64_t section, struct memprof **part)
{
    TRY_ALLOC(*part = memprof_new(merge->options.full_schema));
    pk_error *error = read_part(env, merge, infile, section, *part);
    if (error) {
        memprof_delete(*part);
        *part = NULL;
    }
    return error_in_file(error, infile->path);
}

void memprof_describe(const struct memprof *part, const struct input_file *infile,
                      pk_input_outcome *outcome)
{
    struct str head = input_file_head(infile);
    outcome->format = is_raw_memprof(head) ? "raw" : "YAML";
    outcome->kind = "MemProf";
    outcome->version = is_raw_memprof(head) ? load_u64(head.data + sizeof(uint64_t)) : 0;
    outcome->total_count = 0;
    for (size_t i = 0; i < part->context_stacks.count; i++) {
        struct memprof_block block;
        memprof_stats(part, i, &block);
        outcome->total_count += memprof_get(&block, MEMPROF_ALLOC_COUNT);
    }
}

static pk_error *add_random_site(struct generator *random, const struct memprof *old,
                                 uint32_t function, uint32_t context, struct memprof *part)
{
    uint32_t number = next_random(random);
    struct memprof_block block;
    memprof_stats(old, context, &block);
    memprof_set(&block, MEMPROF_LIFETIME_DENSITY, number % 2 ? 0 : UINT64_MAX);
    memprof_set(&block, MEMPROF_TOTAL_LIFETIME, number % 2 ? UINT64_MAX : 0);
    TRY(memprof_add_context(part, old->context_stacks.items[context], &context));
    memprof_set_stats(part, context, &block);
    return memprof_add_allocation(part, function, context);
}

/* Each function's sites get their own draws, so each needs its own copy of a context. */
static pk_error *randomize(struct generator *random, struct memprof *part)
{
    SCOPED(memprof_sites_free) struct memprof_sites sites = {0};
    TRY(memprof_sites_group(part, &sites));
    SCOPED(memprof_free) struct memprof old = {.full = part->full};
    old.context_stats = part->context_stats;
    memcpy(&old.context_stacks, &part->context_stacks, sizeof old.context_stacks);
    memset(&part->context_stacks, 0, sizeof part->context_stacks);
    part->context_stats = (struct buffer){0};
    part->allocations.count = 0;
    for (uint32_t function = 0; function < memprof_function_count(part); function++)
        for (size_t i = sites.contexts.starts[function]; i < sites.contexts.starts[function + 1];
             i++)
            TRY(add_random_site(random, &old, function, sites.contexts.items[i], part));
    return NULL;
}

static pk_error *own_alone(struct memprof **sum)
{
    if (!(*sum)->other_owners)
        return NULL;
    struct memprof *copy;
    TRY(memprof_copy(*sum, &copy));
    memprof_delete(*sum);
    *sum = copy;
    return NULL;
}

static pk_error *dropped_fields(void)
{
    pk_error *loss = error_new(PK_NOTICE, "only some inputs have the full MemProf schema, so the "
                                          "statistics that compilers do not use are left out");
    return error_as_loss(error_remedy(loss, SETTING(full_schema) " keeps them"));
}

/* Unless all statistics were asked for, they stay only while every input has them. */
static pk_error *add_to_sum(struct memprof_merge *merge, struct memprof *part)
{
    TRY(own_alone(&merge->sum));
    if (merge->sum->full != part->full) {
        if (!merge->has_dropped_fields)
            TRY(warn(&merge->env, dropped_fields()));
        merge->has_dropped_fields = true;
        TRY(memprof_change_schema(merge->sum->full ? merge->sum : part, false));
    }
    return memprof_append(merge->sum, part);
}

pk_error *memprof_merge_add(struct memprof_merge *merge, struct memprof *part)
{
    pk_error *error = memprof_change_schema(part, part->full || merge->options.full_schema);
    if (!error && merge->options.random_seed)
        error = randomize(&merge->random, part);
    if (!error && !merge->sum) {
        merge->sum = part;
        return NULL;
    }
    if (!error)
        error = add_to_sum(merge, part);
    memprof_delete(part);
    return error;
}

struct memprof *memprof_merge_result(struct memprof_merge *merge)
{
    /* An earlier result may be in use on another thread, and has the same settings. */
    if (merge->sum && !merge->sum->other_owners++) {
        merge->sum->version = merge->options.version;
        if (merge->options.thresholds)
            merge->sum->thresholds = *merge->options.thresholds;
    }
    return merge->sum;
}
