/*
 * Each kind of profile is looked up as the compiler does it: counters by name and hash (LLVM's
 * IndexedInstrProfReader::getInstrProfRecord), probes by name and checksum, lines by name and
 * offset. Where a binary has none of that, a function that still has its name counts as applied.
 */
#include "ops/check/staleness.h"

#include "base/atomics.h"
#include "base/md5.h"
#include "symbol/name.h"

/* One of the profile's names. The ids are those of the program, or NO_INDEX. */
struct fate {
    uint32_t function;
    uint32_t respelled; /* FILE;NAME for an IR profile's older FILE:NAME */
    uint32_t bare;      /* without its file and its clone suffixes */
    _Atomic uint64_t lost, by_name;
    bool is_gone;
};

struct matching {
    struct weights *profile;
    struct program program;
    struct fate *fates; /* by name */
    bool has_mislabeled_hashes;
    struct anchors anchors;
    bool *has_stale_lines; /* by function id */
};

static void matching_free(struct matching *job)
{
    program_free(&job->program);
    anchors_free(&job->anchors);
    free(job->fates);
    free(job->has_stale_lines);
}

static pk_error *want(struct program *program, uint64_t key, uint32_t *function)
{
    TRY_ALLOC(u64_map_insert(&program->functions, key, 0));
    *function = program_find(program, key);
    return NULL;
}

/* clang 18 and newer try the old spelling, but only if the profile lacks the new one. */
static pk_error *want_respelled(const pk_env *env, struct matching *job, struct str name,
                                struct fate *fate)
{
    struct named_records *records = &job->profile->instr;
    if (job->profile->samples || !(records->profile->flags & PK_INSTR_IR) ||
        split_name(name).separator != ':')
        return NULL;
    uint64_t key;
    TRY(key_of_other_spelling(name, &key));
    TRY(unexecuted_index(env, &records->unexecuted));
    return weights_have_key(job->profile, key) ? NULL : want(&job->program, key, &fate->respelled);
}

static pk_error *want_functions(const pk_env *env, struct matching *job)
{
    struct weights *profile = job->profile;
    TRY_ALLOC(job->fates = NEW_ZEROED(struct fate, profile->names.count));
    /* A sampled function without weight of its own may still hold inlinees. */
    size_t count = profile->samples ? profile->ranking.count : profile->covered;
    for (size_t rank = 0; rank < count; rank++) {
        name_id name = weights_ranked(profile, rank);
        struct str text = profile->names.texts[name];
        struct str bare = strip_clone_suffixes(without_file_prefix(text));
        struct fate *fate = &job->fates[name];
        TRY(want(&job->program, profile->names.keys[name], &fate->function));
        fate->bare = fate->function;
        fate->respelled = NO_INDEX;
        if (bare.size < text.size) {
            TRY(want(&job->program, md5_key(bare), &fate->bare));
            TRY(want_respelled(env, job, text, fate));
        }
    }
    return NULL;
}

/* ---- Instrumentation profiles ---- */

static bool is_for_uncut_hashes(const pk_instr_profile *profile)
{
    return profile->format == INSTR_INDEXED &&
           oldest_llvm_for((uint32_t)profile->version) < LLVM_WITH_CUT_HASHES;
}

static struct hash_evidence look_at_hashes(const struct instr_record *records, size_t count)
{
    struct version_evidence evidence = {0};
    for (size_t i = 0; i < count; i++)
        version_observe(&evidence, &(struct observed_function){.hash = records[i].hash});
    return evidence.object;
}

/*
 * clang picks its front-end hash function by the file's version. If the cut hashes of clang 22 were
 * written in an older version, those of long functions equal the binary's but not what clang seeks.
 */
static bool has_mislabeled_hashes(const pk_instr_profile *profile)
{
    if (profile->flags & PK_INSTR_IR || !is_for_uncut_hashes(profile))
        return false;
    struct hash_evidence hashes = look_at_hashes(profile->records.items, profile->records.count);
    return !hashes.has_top_bits && hashes.digests.count >= DIGESTS_THAT_SUGGEST_V4;
}

static bool has_shape(const struct matching *job, uint32_t function,
                      const struct instr_record *record)
{
    const pk_instr_profile *profile = job->profile->instr.profile;
    const struct u64_map *shapes = &job->program.shapes;
    if (profile->flags & PK_INSTR_IR)
        return u64_map_find(shapes, shape_key(function, record->hash, record->counter_count));
    /* clang 22 cuts the hashes that it writes, but not those that it looks up in an older file. */
    bool may_be_uncut = profile->format != INSTR_INDEXED || is_for_uncut_hashes(profile);
    return u64_map_find(shapes, shape_key(function, record->hash, 0)) ||
           (may_be_uncut && u64_map_find(shapes, shape_key(function, cut_hash(record->hash), 0)));
}

static void match_record(struct matching *job, const struct instr_record *record, uint64_t weight,
                         struct staleness *staleness)
{
    const struct program *program = &job->program;
    struct fate *fate = &job->fates[record->name];
    bool has_context =
        job->profile->instr.profile->flags & PK_INSTR_IR && instr_has_context_bit(record);
    uint32_t kind = has_context ? HAS_CONTEXT_HASH : HAS_HASH;
    uint32_t function =
        program_flags(program, fate->function) & kind ? fate->function : fate->respelled;
    if (program_flags(program, function) & kind) {
        bool is_mislabeled = job->has_mislabeled_hashes && look_at_hashes(record, 1).has_long;
        staleness->mislabeled = saturating_add(staleness->mislabeled, is_mislabeled ? weight : 0);
        if (is_mislabeled || !has_shape(job, function, record))
            atomic_saturating_add(&fate->lost, weight);
    } else if (program->hash_kinds && !(program->hash_kinds & kind)) {
        staleness->unchecked[has_context] =
            saturating_add(staleness->unchecked[has_context], weight);
    } else if (program_flags(program, fate->bare) & HAS_NAME) {
        atomic_saturating_add(&fate->by_name, weight);
    } else {
        atomic_saturating_add(&fate->lost, weight);
        fate->is_gone =
            !((program_flags(program, fate->function) | program_flags(program, fate->respelled)) &
              (HAS_HASH | HAS_CONTEXT_HASH));
    }
}

static void match_records(struct matching *job, struct staleness *staleness)
{
    const pk_instr_profile *profile = job->profile->instr.profile;
    job->has_mislabeled_hashes = has_mislabeled_hashes(profile);
    for (size_t i = 0; i < profile->records.count; i++) {
        uint64_t weight = instr_record_total(&profile->records.items[i]);
        if (weight)
            match_record(job, &profile->records.items[i], weight, staleness);
    }
}

/* ---- Sample profiles ---- */

static uint64_t tree_weight(const pk_sample_node *node)
{
    uint64_t weight = own_weight(node);
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            weight = saturating_add(weight, tree_weight(&node->inlinees[i]));
    return weight;
}

static pk_error *add_location(struct matching *job, unsigned worker, uint32_t function,
                              sample_loc loc, name_id callee)
{
    uint32_t line = sample_loc_line(loc);
    anchor_feature discriminator = discriminator_feature(sample_loc_discriminator(loc));
    TRY(anchors_add(&job->anchors, worker, function, line, FEATURE_CODE));
    if (discriminator)
        TRY(anchors_add(&job->anchors, worker, function, line, discriminator));
    if (callee == NO_NAME)
        return NULL;
    return anchors_add(&job->anchors, worker, function, line,
                       callee_feature(job->profile->names.keys[callee]));
}

static pk_error *add_anchors(struct matching *job, unsigned worker, const pk_sample_node *node)
{
    uint32_t function = job->fates[node->name].function;
    if (!(program_flags(&job->program, function) & HAS_LINES))
        return NULL;
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        TRY(add_location(job, worker, function, record->loc,
                         record->kind == PK_SAMPLE_CALL ? record->name : NO_NAME));
    }
    for (uint32_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        TRY(add_location(job, worker, function, inlinee->site, inlinee->name));
        if (!is_counted_elsewhere(inlinee))
            TRY(add_anchors(job, worker, inlinee));
    }
    return NULL;
}

static pk_error *add_anchors_of_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    struct matching *job = context;
    for (size_t i = begin; i < end; i++)
        TRY(add_anchors(job, worker, &job->profile->samples->functions.items[i].node));
    return NULL;
}

static bool is_stale(const struct matching *job, uint32_t function, sample_loc loc)
{
    return job->has_stale_lines[function] &&
           line_is_stale(&job->anchors, function, sample_loc_line(loc));
}

/* A total is not the sum of its lines, so it is divided in their proportion. */
static uint64_t weight_on_stale_lines(const struct matching *job, uint32_t function,
                                      const pk_sample_node *node)
{
    uint64_t stale = 0;
    for (uint32_t i = 0; job->has_stale_lines[function] && i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_LINE && is_stale(job, function, record->loc))
            stale = saturating_add(stale, record->count);
    }
    return stale ? (uint64_t)((uint128)own_weight(node) * stale / sum_own_lines(node).sum) : 0;
}

/* What is inlined at a place that no longer matches is lost with that place, as in the compiler. */
static void match_tree(const struct matching *job, const pk_sample_node *node)
{
    struct fate *fate = &job->fates[node->name];
    uint32_t function = fate->function, flags = program_flags(&job->program, function);
    if (fate->is_gone ||
        (flags & HAS_HASH &&
         !u64_map_find(&job->program.shapes, shape_key(function, node->checksum, 0)))) {
        atomic_saturating_add(&fate->lost, tree_weight(node));
        return;
    }
    if (!(flags & (HAS_HASH | HAS_LINES))) {
        atomic_saturating_add(&fate->by_name, tree_weight(node));
        return;
    }
    atomic_saturating_add(&fate->lost, weight_on_stale_lines(job, function, node));
    for (uint32_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        if (is_counted_elsewhere(inlinee))
            continue;
        if (is_stale(job, function, inlinee->site))
            atomic_saturating_add(&fate->lost, tree_weight(inlinee));
        else
            match_tree(job, inlinee);
    }
}

static pk_error *match_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct matching *job = context;
    for (size_t i = begin; i < end; i++)
        match_tree(job, &job->profile->samples->functions.items[i].node);
    return NULL;
}

static pk_error *require_start_lines(const struct matching *job)
{
    uint64_t with = 0, without = 0;
    for (size_t rank = 0; rank < job->profile->covered; rank++) {
        name_id name = weights_ranked(job->profile, rank);
        uint32_t flags = program_flags(&job->program, job->fates[name].function);
        if (flags & HAS_LINES)
            with = saturating_add(with, job->profile->of[name].weight);
        else if (flags & LACKS_START_LINE)
            without = saturating_add(without, job->profile->of[name].weight);
    }
    /* Without linkage names, the functions of C++ are not even found. */
    if (with >= without && (with || !job->program.lacks_start_lines))
        return NULL;
    return error_remedy(error_new(PK_UNSUPPORTED,
                                  "the binary's debug info does not say where its functions start, "
                                  "so the profile's line offsets cannot be compared with it"),
                        "add -fdebug-info-for-profiling to -gline-tables-only; a profile that was "
                        "made from such a binary must be made again");
}

static pk_error *match_samples(const pk_env *env, struct matching *job)
{
    const uint32_t known = HAS_HASH | HAS_NAME;
    for (size_t rank = 0; rank < job->profile->ranking.count; rank++) {
        struct fate *fate = &job->fates[weights_ranked(job->profile, rank)];
        if (!(program_flags(&job->program, fate->function) & known))
            fate->function = fate->bare;
        fate->is_gone = !(program_flags(&job->program, fate->function) & known);
    }
    size_t tree_count = job->profile->samples->functions.count;
    size_t function_count = job->program.functions.entries.count;
    TRY_ALLOC(job->has_stale_lines = NEW_ZEROED(bool, function_count));
    if (job->program.used[MATCH_LINES]) {
        TRY(require_start_lines(job));
        TRY_ALLOC(per_worker_reserve(&job->anchors.found, env));
        TRY(parallel_ranges(env, tree_count, SAMPLE_GRAIN, add_anchors_of_trees, job));
        TRY(align_lines(env, &job->anchors, &job->program.anchors, function_count,
                        job->has_stale_lines));
    }
    return parallel_ranges(env, tree_count, SAMPLE_GRAIN, match_trees, job);
}

/* ---- Both ---- */

static pk_error *sum_up(const struct matching *job, struct staleness *staleness)
{
    const struct weights *profile = job->profile;
    AUTO_FREE VEC(struct keyed) order = {0};
    for (size_t rank = 0; rank < profile->ranking.count; rank++) {
        name_id name = weights_ranked(profile, rank);
        staleness->by_name = saturating_add(staleness->by_name, job->fates[name].by_name);
        if (job->fates[name].lost)
            TRY_ALLOC(vec_push(&order, (struct keyed){~job->fates[name].lost, name}));
    }
    TRY_ALLOC(sort_keyed(order.items, order.count));
    for (size_t i = 0; i < order.count; i++) {
        const struct fate *fate = &job->fates[order.items[i].value];
        struct stale_function function = {profile->names.texts[order.items[i].value], fate->lost,
                                          fate->is_gone};
        bool has_moved = fate->is_gone && fate->bare != fate->function &&
                         program_flags(&job->program, fate->bare) & IS_STATIC_SOMEWHERE;
        staleness->lost = saturating_add(staleness->lost, function.lost);
        staleness->gone = saturating_add(staleness->gone, fate->is_gone ? function.lost : 0);
        staleness->moved = saturating_add(staleness->moved, has_moved ? function.lost : 0);
        TRY_ALLOC(vec_push(&staleness->functions, function));
    }
    return NULL;
}

pk_error *staleness_measure(const pk_env *env, struct weights *profile, const char *const *binaries,
                            size_t binary_count, struct staleness *staleness)
{
    SCOPED(matching_free) struct matching job = {.profile = profile};
    TRY(want_functions(env, &job));
    for (size_t i = 0; i < binary_count; i++)
        TRY(program_read(env, binaries[i], profile, &job.program));
    memcpy(staleness->used, job.program.used, sizeof staleness->used);
    staleness->clang = job.program.clang;
    if (profile->samples)
        TRY(error_in_file(match_samples(env, &job), binary_count == 1 ? binaries[0] : NULL));
    else
        match_records(&job, staleness);
    TRY(sum_up(&job, staleness));
    /* Reading the symbols takes time, so this waits for a sign. */
    bool is_mostly_changed =
        !profile->samples && staleness->lost - staleness->gone >
                                 (profile->total - MIN(staleness->gone, profile->total)) / 2;
    for (size_t i = 0; is_mostly_changed && i < binary_count; i++)
        TRY(program_require_kind(binaries[i], profile));
    return NULL;
}
