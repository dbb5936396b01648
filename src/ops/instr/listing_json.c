/* An instrumentation profile as JSON. docs/instrumentation.md has an example. */
#include "ops/instr/listing.h"

#include "base/json.h"

enum { FUNCTION_DEPTH = 2 };

/* As text, because JavaScript rounds numbers this large. */
static void json_hash(struct json *json, const char *key, uint64_t hash)
{
    uint64_t digits = __builtin_bswap64(hash);
    json_hex(json, key, &digits, sizeof digits);
}

static void json_name_of_key(struct json *json, const char *key, const pk_instr_profile *profile,
                             uint64_t name_key)
{
    struct str name = instr_name_of_key(profile, name_key);
    if (name.size)
        json_str(json, key, name);
    else
        json_c_str(json, key, NULL);
}

static void json_sites(struct json *json, const pk_instr_profile *profile,
                       const struct instr_record *record, uint32_t kind)
{
    static const char *const keys[PK_VALUE_KINDS] = {"call_targets", "memop_sizes", "vtables"};
    json_array(json, keys[kind]);
    for (uint32_t index = 0; index < record->site_counts[kind]; index++) {
        struct site_values site = instr_site(record, kind, index);
        json_array(json, NULL);
        for (size_t i = 0; i < site.count; i++) {
            json_object(json, NULL);
            if (instr_value_is_name(kind)) {
                json_name_of_key(json, "name", profile, site.items[i].value);
                json_hash(json, "key", site.items[i].value);
            } else {
                json_u64(json, "size", site.items[i].value);
            }
            json_u64(json, "count", site.items[i].count);
            json_end_object(json);
        }
        json_end_array(json);
    }
    json_end_array(json);
}

void listing_json_function(const struct listing *listing, struct str name,
                           const struct instr_record *record, struct buffer *to)
{
    struct json json = {.to = to, .depth = FUNCTION_DEPTH, .has_items = true};
    json_object(&json, NULL);
    json_str(&json, "name", name);
    json_hash(&json, "hash", record->hash);
    json_array(&json, "counters");
    for (size_t i = 0; i < record->counter_count; i++)
        json_u64(&json, NULL, record->counters[i]);
    json_end_array(&json);
    if (record->bitmap_size)
        json_hex(&json, "bitmap", record->bitmap, record->bitmap_size);
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        if (record->site_counts[kind])
            json_sites(&json, listing->profile, record, kind);
    json_end_object(&json);
}

void listing_json_start(const struct listing *listing, struct buffer *to)
{
    const pk_instr_profile *profile = listing->profile;
    struct json json = {.to = to};
    json_object(&json, NULL);
    json_c_str(&json, "format", instr_format_name(profile->format));
    json_u64(&json, "version", profile->version);
    json_c_str(&json, "kind", instr_kind_name(profile->flags));
    json_binary_ids(&json, profile->binary_ids.items, profile->binary_ids.count);
    json_array(&json, "functions");
}

static void json_traces(struct json *json, const pk_instr_profile *profile)
{
    json_u64(json, "traces_seen", profile->traces_seen);
    json_array(json, "traces");
    for (size_t t = 0; t < profile->traces.count; t++) {
        json_object(json, NULL);
        json_u64(json, "weight", profile->traces.items[t].weight);
        json_array(json, "functions");
        for (size_t i = 0; i < profile->traces.items[t].count; i++)
            json_name_of_key(json, NULL, profile, profile->traces.items[t].keys[i]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

void listing_json_end(const struct listing *listing, const pk_summary *summary, bool has_functions,
                      struct buffer *to)
{
    struct json json = {.to = to, .depth = FUNCTION_DEPTH, .has_items = has_functions};
    json_end_array(&json);
    if (listing->profile->flags & PK_INSTR_TEMPORAL)
        json_traces(&json, listing->profile);
    json_object(&json, "summary");
    json_u64(&json, "functions", summary->functions);
    json_u64(&json, "counters", summary->counts);
    json_u64(&json, "total_count", summary->total_count);
    json_u64(&json, "max_function_count", summary->max_function_count);
    json_u64(&json, "max_internal_count", summary->max_internal_count);
    json_array(&json, "cutoffs");
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        json_object(&json, NULL);
        json_u64(&json, "cutoff", summary->cutoffs[i].cutoff);
        json_u64(&json, "min_count", summary->cutoffs[i].min_count);
        json_u64(&json, "counters", summary->cutoffs[i].counts);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    json_end_object(&json);
    buffer_char(to, '\n');
}
