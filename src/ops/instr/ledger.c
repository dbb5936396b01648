#include "ops/instr/ledger.h"

#include "model/instr/table_order.h"

pk_error *receipt_fill(struct receipt *receipt, const pk_instr_profile *profile,
                       bool with_vtable_names)
{
    TRY(instr_profile_new(profile->dictionary, &receipt->rest));
    pk_instr_profile *rest = receipt->rest;
    rest->flags = profile->flags;
    rest->format = profile->format;
    rest->versions = profile->versions;
    rest->traces_seen = profile->traces_seen;
    for (size_t i = 0; i < profile->binary_ids.count; i++) {
        pk_bytes id = profile->binary_ids.items[i];
        TRY_ALLOC((id.data = arena_copy(&rest->arena, id.data, id.size)) &&
                  vec_push(&rest->binary_ids, id));
    }
    for (size_t i = 0; with_vtable_names && i < profile->vtable_names.count; i++)
        TRY_ALLOC(vec_push(&rest->vtable_names, profile->vtable_names.items[i]));
    for (size_t i = 0; i < profile->traces.count; i++) {
        struct instr_trace trace = profile->traces.items[i];
        trace.keys = arena_copy(&rest->arena, trace.keys, trace.count * sizeof *trace.keys);
        TRY_ALLOC(trace.keys && vec_push(&rest->traces, trace));
    }
    receipt->outcome.format = instr_format_name(profile->format);
    receipt->outcome.kind = instr_kind_name(profile->flags);
    receipt->outcome.version = profile->version;
    receipt->outcome.binary_ids = rest->binary_ids.items;
    receipt->outcome.binary_id_count = rest->binary_ids.count;
    return NULL;
}

pk_error *receipt_note_values(struct receipt *receipt, const struct instr_record *record)
{
    size_t i = 0;
    while (i < record->value_count && !is_unknown_target(&record->values[i]))
        i++;
    if (i == record->value_count)
        return NULL;
    /* Of the counters, only the first matters: it tells a pseudo record from a real one. */
    struct instr_record copy = *record;
    copy.counters = arena_copy(&receipt->rest->arena, record->counters, sizeof *record->counters);
    copy.values = arena_copy(&receipt->rest->arena, record->values,
                             record->value_count * sizeof *record->values);
    TRY_ALLOC(copy.counters && copy.values && vec_push(&receipt->rest->records, copy));
    return NULL;
}

void receipt_delete(struct receipt *receipt)
{
    if (!receipt)
        return;
    pk_error_free(receipt->skipped);
    pk_error_free(receipt->damage);
    pk_instr_free(receipt->rest);
    free(receipt);
}

pk_error *ledger_open(struct ledger *ledger, const pk_input *inputs, size_t count,
                      uint32_t *first_number)
{
    *first_number = (uint32_t)ledger->paths.count;
    TRY_ALLOC(ledger->paths.count + count < UINT32_MAX && vec_reserve(&ledger->paths, count));
    for (size_t i = 0; i < count; i++) {
        const char *path = inputs[i].path ? inputs[i].path : "<memory>";
        TRY_ALLOC(ledger->paths.items[ledger->paths.count++] =
                      arena_string(&ledger->arena, path, strlen(path)));
    }
    TRY_ALLOC(ledger->waiting = NEW_ZEROED(struct receipt *, count));
    ledger->count = count;
    ledger->committed = 0;
    ledger->policy = (struct failure_policy){ledger->env, ledger->options->failure_mode,
                                             .stops_at_first = false};
    return NULL;
}

static pk_error *commit_kind(struct ledger *ledger, const struct receipt *receipt)
{
    uint64_t flags = receipt->rest->flags;
    if (!receipt->has_functions) {
        ledger->flags |=
            ledger->path_of_kind ? flags & (PK_INSTR_MEMPROF | PK_INSTR_TEMPORAL) : flags;
        return NULL;
    }
    if (!ledger->path_of_kind) {
        ledger->path_of_kind = receipt->outcome.path;
        ledger->flags &= PK_INSTR_MEMPROF | PK_INSTR_TEMPORAL;
    } else if (!instr_kinds_mix(ledger->flags, flags)) {
        pk_error *error =
            error_new(PK_INCOMPATIBLE, "its counters (%s) do not mean the same as those of %s (%s)",
                      instr_kind_name(flags), ledger->path_of_kind, instr_kind_name(ledger->flags));
        if ((ledger->flags ^ flags) & PK_INSTR_IR)
            error =
                error_headline(error, "Merge IR generated profile with Clang generated profile.");
        return error_in_file(error_remedy(error, "merge each kind by itself"),
                             receipt->outcome.path);
    }
    ledger->flags |= flags;
    return NULL;
}

/* Puts distinct names in the order of one of LLVM's name tables. */
static pk_error *order_vtable_names(struct dictionary *dictionary, struct keyed *names,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct str text = dictionary_text(dictionary, (name_id)names[i].key);
        names[i] = (struct keyed){hash_bytes(text.data, text.size), names[i].key};
    }
    TRY_ALLOC(order_as_name_table(names, count));
    return NULL;
}

static pk_error *commit_vtable_names(struct ledger *ledger, const pk_instr_profile *rest)
{
    size_t known = 0;
    while (known < rest->vtable_names.count &&
           u64_map_find(&ledger->vtable_names, rest->vtable_names.items[known]))
        known++;
    if (known == rest->vtable_names.count)
        return NULL;
    SCOPED(u64_map_free) struct u64_map distinct = {0};
    for (size_t i = 0; i < rest->vtable_names.count; i++)
        TRY_ALLOC(u64_map_insert(&distinct, rest->vtable_names.items[i], 0));
    TRY(order_vtable_names(ledger->dictionary, distinct.entries.items, distinct.entries.count));
    for (size_t i = 0; i < distinct.entries.count; i++)
        TRY_ALLOC(u64_map_insert(&ledger->vtable_names, distinct.entries.items[i].value, 0));
    return NULL;
}

static pk_error *commit_memprof(struct ledger *ledger, const struct receipt *receipt)
{
    const pk_instr_merge_options *options = ledger->options;
    const char *path = receipt->outcome.path;
    if (receipt->outcome.weight > 1 || options->renames || options->function ||
        options->no_function)
        TRY(warn(ledger->env,
                 error_in_file(error_new(PK_NOTICE, "weights, new names and filters do not apply "
                                                    "to MemProf data, which is merged as it is"),
                               path)));
    struct memprof *heap = receipt->rest->memprof;
    receipt->rest->memprof = NULL;
    return error_in_file(memprof_merge_add(ledger->memprof, heap), path);
}

static pk_error *commit_unknown_targets(struct ledger *ledger, const pk_instr_profile *rest,
                                        uint64_t weight)
{
    SCOPED(adder_close) struct adder adder = {0};
    TRY(adder_open(&adder, ledger->totals));
    for (size_t i = 0; i < rest->records.count; i++)
        TRY(adder_add_unknown_targets(&adder, &rest->records.items[i], weight));
    return NULL;
}

pk_error *ledger_report_loss(const struct ledger *ledger, name_id function, pk_error *warning)
{
    const pk_merge_events *events = ledger->options->events;
    if (!events || !events->on_loss || pk_error_code(warning) == PK_NO_MEMORY)
        return warn(ledger->env, warning);
    AUTO_FREE char *name = str_duplicate(dictionary_text(ledger->dictionary, function));
    if (name)
        events->on_loss(events->user, name, warning);
    TRY(warn(ledger->env, warning));
    return name ? NULL : error_no_memory();
}

static pk_error *commit_accepted(struct ledger *ledger, struct receipt *receipt)
{
    pk_instr_profile *rest = receipt->rest;
    uint64_t weight = receipt->outcome.weight;
    ledger->policy.merged++;
    TRY(commit_kind(ledger, receipt));
    pk_error *damage = receipt->damage;
    receipt->damage = NULL;
    if (damage)
        TRY(ledger_report_loss(ledger, receipt->first_damaged,
                               error_in_file(damage, receipt->outcome.path)));
    version_range_combine(&ledger->versions, &rest->versions);
    for (size_t i = 0; i < rest->binary_ids.count; i++) {
        struct str id = {(const char *)rest->binary_ids.items[i].data,
                         rest->binary_ids.items[i].size};
        name_id unused;
        TRY(names_intern(&ledger->binary_ids, id, hash_bytes(id.data, id.size), &ledger->arena,
                         &unused));
    }
    TRY(commit_vtable_names(ledger, rest));
    /* As in LLVM, a trace that already has a weight of its own keeps it. */
    TRY(reservoir_add(&ledger->reservoir, rest, rest->format == INSTR_RAW ? weight : 1));
    if (rest->records.count)
        TRY(commit_unknown_targets(ledger, rest, weight));
    return rest->memprof ? commit_memprof(ledger, receipt) : NULL;
}

static pk_error *commit_skipped(struct ledger *ledger, struct receipt *receipt)
{
    pk_error *reason = receipt->skipped;
    receipt->skipped = NULL;
    return failure_policy_skip(&ledger->policy, reason, receipt->is_other_kind);
}

static pk_error *commit(struct ledger *ledger, struct receipt *receipt)
{
    const pk_merge_events *events = ledger->options->events;
    pk_input_outcome *outcome = &receipt->outcome;
    outcome->index += ledger->paths.count - ledger->count;
    outcome->path = ledger->paths.items[outcome->index];
    if (receipt->skipped)
        *outcome = (pk_input_outcome){.index = outcome->index,
                                      .path = outcome->path,
                                      .weight = outcome->weight,
                                      .skipped = receipt->skipped};
    if (events && events->on_input)
        events->on_input(events->user, outcome);
    return receipt->skipped ? commit_skipped(ledger, receipt) : commit_accepted(ledger, receipt);
}

pk_error *ledger_hand_in(struct ledger *ledger, struct receipt *receipt)
{
    pk_error *error = NULL;
    os_lock(&ledger->lock);
    ledger->waiting[receipt->outcome.index] = receipt;
    /* After an error its slot stays empty, so nothing further is committed. */
    while (ledger->committed < ledger->count && (receipt = ledger->waiting[ledger->committed])) {
        ledger->waiting[ledger->committed] = NULL;
        error = commit(ledger, receipt);
        receipt_delete(receipt);
        if (error)
            break;
        ledger->committed++;
    }
    if (ledger->env->on_progress)
        ledger->env->on_progress(ledger->env->user, ledger->committed, ledger->count);
    os_unlock(&ledger->lock);
    return error;
}

pk_error *ledger_close(struct ledger *ledger, pk_error *error)
{
    for (size_t i = 0; ledger->waiting && i < ledger->count; i++)
        receipt_delete(ledger->waiting[i]);
    free((void *)ledger->waiting);
    ledger->waiting = NULL;
    return error ? error : failure_policy_conclude(&ledger->policy);
}

static int by_bytes(const void *a, const void *b)
{
    const pk_bytes *ids[] = {a, b};
    return str_compare((struct str){(const char *)ids[0]->data, ids[0]->size},
                       (struct str){(const char *)ids[1]->data, ids[1]->size});
}

pk_error *ledger_copy_to(struct ledger *ledger, pk_instr_profile *result)
{
    result->flags = ledger->flags;
    result->versions = ledger->versions;
    result->memprof = memprof_merge_result(ledger->memprof);
    for (name_id i = 0; i < names_count(&ledger->binary_ids); i++) {
        struct str id = names_text(&ledger->binary_ids, i);
        pk_bytes copy = {arena_copy(&result->arena, id.data, id.size), id.size};
        TRY_ALLOC(copy.data && vec_push(&result->binary_ids, copy));
    }
    if (result->binary_ids.count)
        qsort(result->binary_ids.items, result->binary_ids.count, sizeof(pk_bytes), by_bytes);

    size_t count = ledger->vtable_names.entries.count;
    AUTO_FREE struct keyed *names = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(names && vec_reserve(&result->vtable_names, count));
    copy_bytes(names, ledger->vtable_names.entries.items, count * sizeof *names);
    TRY(order_vtable_names(ledger->dictionary, names, count));
    for (size_t i = 0; i < count; i++)
        result->vtable_names.items[result->vtable_names.count++] = (name_id)names[i].value;
    return reservoir_copy_to(&ledger->reservoir, result);
}

void ledger_free(struct ledger *ledger)
{
    memprof_merge_free(ledger->memprof);
    vec_free(&ledger->paths);
    arena_free(&ledger->arena);
    names_free(&ledger->binary_ids);
    u64_map_free(&ledger->vtable_names);
    reservoir_free(&ledger->reservoir);
}
