/* The questions that a compiler asks of a loaded module. */
#include "base/md5.h"
#include "ops/lookup/sample_module.h"

static void *probe_function(const void *place, name_id name)
{
    const pk_sample_profile *profile = place;
    struct sample_frame base = {.name = name};
    struct sample_function key = {.node.name = name, .frames = &base};
    key.frame_count = profile->flags & PK_SAMPLE_CONTEXTS ? 1 : 0;
    struct sample_function *function = sample_find_function(&profile->functions, &key);
    return function ? &function->node : NULL;
}

const pk_sample_node *pk_sample_find(const pk_sample_module *module, pk_symbol function)
{
    return module_search(module, function, probe_function, module->profile);
}

struct call_site {
    const pk_sample_node *caller;
    sample_loc site;
};

static void *probe_inlinee(const void *place, name_id name)
{
    const struct call_site *call = place;
    return sample_find_inlinee(call->caller, call->site, name);
}

/* Of equally hot callees, the last by name, as LLVM picks. */
static const pk_sample_node *hottest_inlinee(const pk_sample_node *caller, sample_loc site)
{
    const pk_sample_node *hottest = NULL;
    for (size_t i = sample_first_inlinee_at(caller, site);
         i < caller->inlinee_count && caller->inlinees[i].site == site; i++)
        if (!hottest || caller->inlinees[i].total >= hottest->total)
            hottest = &caller->inlinees[i];
    return hottest;
}

const pk_sample_node *pk_sample_callee_at(const pk_sample_module *module,
                                          const pk_sample_node *caller, pk_sample_location site,
                                          pk_symbol callee)
{
    if (!caller)
        return NULL;
    struct call_site call = {caller, sample_loc_from_public(site)};
    return symbol_is_hottest(callee) ? hottest_inlinee(caller, call.site)
                                     : module_search(module, callee, probe_inlinee, &call);
}

const pk_sample_node *pk_sample_follow(const pk_sample_module *module,
                                       const pk_sample_node *function, const pk_call *calls,
                                       size_t count)
{
    const pk_sample_node *node = function;
    for (size_t i = 0; i < count; i++)
        node = pk_sample_callee_at(module, node, calls[i].site, calls[i].callee);
    return node;
}

bool pk_sample_count_at(const pk_sample_node *node, pk_sample_location location, uint64_t *count)
{
    const struct sample_record *line = line_at(node, location);
    *count = line ? line->count : 0;
    return line != NULL;
}

/* Keeps the hottest of the targets seen so far. Of equally hot ones, the earlier stays ahead. */
static void rank_target(pk_sample_record *targets, size_t seen, size_t capacity,
                        pk_sample_record target)
{
    size_t at = MIN(seen, capacity);
    for (; at && targets[at - 1].count < target.count; at--)
        if (at < capacity)
            targets[at] = targets[at - 1];
    if (at < capacity)
        targets[at] = target;
}

size_t pk_sample_targets_at(const pk_sample_module *module, const pk_sample_node *node,
                            pk_sample_location location, pk_sample_record *targets, size_t capacity)
{
    const struct sample_record *line = line_at(node, location);
    if (!line)
        return 0;
    size_t seen = 0;
    for (size_t i = (size_t)(line - node->records) + 1;
         i < node->record_count && node->records[i].kind == PK_SAMPLE_CALL; i++)
        rank_target(targets, seen++, capacity, pk_sample_record_at(module->profile, node, i));
    return seen;
}

uint64_t pk_sample_entry_estimate(const pk_sample_module *module, const pk_sample_node *node)
{
    return node ? sample_head_estimate(node, module->profile->flags & PK_SAMPLE_CONTEXTS) : 0;
}

bool pk_sample_is_hot(const pk_sample_module *module, const pk_sample_node *callee)
{
    return callee && callee->total >= module->hot_total;
}

bool pk_sample_checksum_matches(const pk_sample_node *node, uint64_t checksum)
{
    return node && node->checksum == checksum;
}

static int by_text(const void *a, const void *b)
{
    return str_compare(*(const struct str *)a, *(const struct str *)b);
}

static bool has_key(const struct str *names, size_t count, uint64_t key)
{
    uint64_t keys[256];
    for (size_t start = 0; start < count; start += COUNT_OF(keys)) {
        size_t batch = MIN(count - start, COUNT_OF(keys));
        md5_keys(names + start, batch, keys);
        for (size_t i = 0; i < batch; i++)
            if (keys[i] == key)
                return true;
    }
    return false;
}

bool pk_sample_is_listed(const pk_sample_module *module, pk_symbol function)
{
    const struct str *symbols = module->profile->symbols.items;
    size_t count = module->profile->symbols.count;
    if (!function.text)
        return has_key(symbols, count, function.md5);
    struct str name = symbol_text(function);
    return count && bsearch(&name, symbols, count, sizeof name, by_text);
}
