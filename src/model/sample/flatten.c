/*
 * Turns inlinees into calls, as LLVM's ProfileConverter::flattenProfile does. Every node of every
 * tree is an instance that adds to the function of its name. Chunks of the functions deal their
 * instances into buckets of names, by a counting sort that walks the trees twice, and then each
 * bucket is summed on its own. Instances keep the order of the functions, so the same one always
 * gives the checksum.
 */
#include "model/sample/transform.h"

#include "base/sort.h"
#include "model/sample/record_sum.h"

enum { MAX_CHUNKS = 256, MAX_BUCKETS = 512, LOOKAHEAD = 8, PREFETCHED_ITEMS = 6 };

struct instance {
    const pk_sample_node *node;
    name_id name;
    bool is_top;
};

struct flattening {
    pk_sample_profile *profile;
    size_t chunks, buckets;
    unsigned bucket_shift;
    size_t *places; /* by chunk, then bucket: a count, and later the next free instance */
    struct instance *instances;
    sample_functions *results; /* by bucket */
};

/*
 * While it counts, it also leaves each node's head estimate in `head`, where its parent's finds it.
 */
static void deal_node(const struct flattening *job, size_t *places, pk_sample_node *node,
                      bool is_top)
{
    size_t place = places[node->name >> job->bucket_shift]++;
    if (job->instances)
        job->instances[place] = (struct instance){node, node->name, is_top};
    for (size_t i = 0; i < node->inlinee_count; i++)
        deal_node(job, places, &node->inlinees[i], false);
    if (!job->instances) {
        node->head = 0;
        node->head = sample_head_estimate(node, true);
    }
}

/* Only counts, until there is an array of instances. */
static pk_error *deal_chunk(void *context, size_t chunk, unsigned worker)
{
    const struct flattening *job = context;
    const sample_functions *functions = &job->profile->functions;
    size_t end = functions->count * (chunk + 1) / job->chunks;
    for (size_t i = functions->count * chunk / job->chunks; i < end; i++)
        deal_node(job, &job->places[chunk * job->buckets], &functions->items[i].node, true);
    return NULL;
}

static size_t counts_to_places(const struct flattening *job)
{
    size_t total = 0;
    for (size_t bucket = 0; bucket < job->buckets; bucket++) {
        for (size_t chunk = 0; chunk < job->chunks; chunk++) {
            size_t *place = &job->places[(chunk * job->buckets) + bucket];
            size_t count = *place;
            *place = total;
            total += count;
        }
    }
    return total;
}

/* Each inlinee becomes a call, and its share of the total shrinks to that call. */
static void add_instance(struct record_sum *sum, pk_sample_node *flat, const pk_sample_node *node)
{
    record_sum_add_node(sum, node);
    uint64_t total = node->total;
    for (size_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        uint64_t calls = inlinee->head;
        record_sum_add(sum, &(struct sample_record){.loc = inlinee->site, .count = calls});
        record_sum_add(
            sum, &(struct sample_record){inlinee->site, calls, inlinee->name, PK_SAMPLE_CALL});
        total -= MIN(total, inlinee->total);
        sample_count_add(sum->work, &total, calls, 1);
    }
    sample_count_add(sum->work, &flat->total, total, 1);
}

/* The instances of a name lie all over memory: first fetch a node, and later what it points to. */
static ALWAYS_INLINE void prefetch_ahead(const struct flattening *job, const struct keyed *at,
                                         const struct keyed *end)
{
    if (end - at <= 2 * LOOKAHEAD)
        return;
    __builtin_prefetch(job->instances[at[2 * LOOKAHEAD].value].node);
    __builtin_prefetch(&job->instances[at[2 * LOOKAHEAD].value].node->attributes);
    const pk_sample_node *soon = job->instances[at[LOOKAHEAD].value].node;
    for (size_t i = 0; i < MIN(soon->record_count, PREFETCHED_ITEMS); i += 2)
        __builtin_prefetch(&soon->records[i].kind);
    for (size_t i = 0; i < MIN(soon->inlinee_count, PREFETCHED_ITEMS); i++) {
        __builtin_prefetch(&soon->inlinees[i].site);
        __builtin_prefetch(&soon->inlinees[i].name);
    }
}

static pk_error *sum_instances(const struct flattening *job, struct record_sum *sum,
                               const struct keyed *run, size_t count, const struct keyed *end,
                               sample_functions *results)
{
    struct sample_function flat = {.node.name = (name_id)run->key};
    for (size_t i = 0; i < count; i++) {
        prefetch_ahead(job, run + i, end);
        const struct instance *instance = &job->instances[run[i].value];
        if (!i || instance->is_top) {
            flat.node.checksum = instance->node->checksum;
            flat.node.attributes = instance->node->attributes;
        }
        add_instance(sum, &flat.node, instance->node);
    }
    record_sum_take(sum, &flat.node);
    TRY(sample_take_flags(sum->work, &flat.flags));
    flat.node.head = sample_head_estimate(&flat.node, false);
    TRY_ALLOC(vec_push(results, flat));
    return NULL;
}

static pk_error *sum_bucket(void *context, size_t bucket, unsigned worker)
{
    const struct flattening *job = context;
    const size_t *ends = &job->places[(job->chunks - 1) * job->buckets];
    size_t first = bucket ? ends[bucket - 1] : 0;
    size_t count = ends[bucket] - first;
    AUTO_FREE struct keyed *by_name = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(by_name);
    for (size_t i = 0; i < count; i++)
        by_name[i] = (struct keyed){job->instances[first + i].name, first + i};
    TRY_ALLOC(sort_keyed(by_name, count));
    SCOPED(record_sum_free) struct record_sum sum = {.work = sample_work_of(job->profile, worker)};
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && by_name[end].key == by_name[start].key;)
            end++;
        TRY(sum_instances(job, &sum, by_name + start, end - start, by_name + count,
                          &job->results[bucket]));
    }
    return NULL;
}

static pk_error *sum_by_name(const pk_env *env, struct flattening *job)
{
    TRY_ALLOC(job->places = NEW_ZEROED(size_t, job->chunks * job->buckets));
    TRY(parallel_for(env, job->chunks, deal_chunk, job));
    TRY_ALLOC(job->instances = NEW_ARRAY(struct instance, counts_to_places(job)));
    TRY(parallel_for(env, job->chunks, deal_chunk, job));
    TRY(parallel_for(env, job->buckets, sum_bucket, job));
    sample_functions *functions = &job->profile->functions;
    functions->count = 0;
    for (size_t bucket = 0; bucket < job->buckets; bucket++)
        for (size_t i = 0; i < job->results[bucket].count; i++)
            TRY_ALLOC(vec_push(functions, job->results[bucket].items[i]));
    return NULL;
}

static pk_error *flatten_inlinees(const pk_env *env, pk_sample_profile *profile)
{
    struct flattening job = {
        .profile = profile,
        .chunks = MIN((profile->functions.count / SAMPLE_GRAIN) + 1, MAX_CHUNKS),
        .bucket_shift = 6,
    };
    while (profile->name_count >> job.bucket_shift >= MAX_BUCKETS)
        job.bucket_shift++;
    job.buckets = (profile->name_count >> job.bucket_shift) + 1;
    TRY_ALLOC(job.results = NEW_ZEROED(sample_functions, job.buckets));
    pk_error *error = sum_by_name(env, &job);
    for (size_t i = 0; i < job.buckets; i++)
        vec_free(&job.results[i]);
    free(job.results);
    free(job.places);
    free(job.instances);
    return error;
}

pk_error *sample_flatten(const pk_env *env, pk_sample_profile *profile)
{
    profile->has_stored_summary = false;
    if (!(profile->flags & PK_SAMPLE_CONTEXTS))
        return flatten_inlinees(env, profile);
    profile->flags &= ~(uint32_t)PK_SAMPLE_CONTEXTS;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct sample_function *function = &profile->functions.items[i];
        *function = (struct sample_function){.node = function->node, .flags = function->flags};
        function->node.attributes = 0;
    }
    return sample_functions_sort_and_sum(env, &profile->functions, &profile->workers);
}
